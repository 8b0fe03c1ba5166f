use serde_json::json;

use crate::Folder;

#[test]
fn a_given_value_holds_for_every_request() {
    let folder = Folder::new();
    for (option, expression, own) in [
        ("ip.geoip.country=NZ", r#"ip.src.country eq "NZ""#, json!({"ip.src.country": "FR"})),
        ("cf.waf.score=-9", "cf.waf.score eq -9", json!({"cf.waf.score": 1})),
        ("cf.client.bot=true", "cf.bot_management.verified_bot", json!({"cf.client.bot": false})),
        ("cf.zone.plan=", r#"cf.zone.plan eq """#, json!({})),
        ("cf.edge.server_ip=::1", "cf.edge.server_ip eq ::1", json!({})),
        (
            "cf.bot_management.detection_ids=4, 5",
            "cf.bot_management.detection_ids[1] eq 5",
            json!({}),
        ),
        (
            "http.request.jwt.valid=a=0,b=1",
            r#"is_jwt_valid("b") and not is_jwt_valid("a")"#,
            json!({}),
        ),
    ] {
        let traffic = format!("{{}}\n{}\n", json!({"fields": own}));
        let output = folder.run_with("eval --json --field", &[option, "-e", expression], &traffic);
        assert_eq!(output.column("matched"), json!([["1"], ["1"]]), "{option}");
        assert!(!output.stderr.contains("warning"), "{output}");
    }
    folder.run("check -e ssl --field cf.client.bot=flase").assert_refused("of type Bool");
    folder.run("check -e ssl --field no.such=1").assert_refused("no field `no.such`");
}

#[test]
fn verified_bots_are_a_list_of_addresses() {
    let folder = Folder::new();
    folder.write("bots.txt", "192.0.2.0/24\n");
    let traffic = "{\"ip\":\"192.0.2.7\"}\n{\"ip\":\"198.51.100.7\"}\n{}\n";
    let output =
        folder.run_with("eval --json --verified-bots bots.txt -e cf.client.bot", &[], traffic);
    assert_eq!(output.column("matched"), json!([["1"], [], []]));
    folder.write("names.txt", "googlebot\n");
    folder.run("check -e ssl --verified-bots names.txt").assert_refused("addresses");
}

#[test]
fn each_request_has_one_random_seed_of_its_own() {
    let folder = Folder::new();
    folder.write(
        "halves.yaml",
        r#"- {id: early, action: log, expression: 'hash_in_range(0, 2, cf.random_seed) eq 0'}
- {id: late, action: log, expression: 'hash_in_range(0, 2, cf.random_seed) eq 1 and http.response.code eq 200'}
"#,
    );
    let traffic = "{\"response\":{\"status\":200}}\n".repeat(100);
    let matched = folder.run_with("eval --json halves.yaml", &[], &traffic).column("matched");
    let count = |id| matched.as_array().unwrap().iter().filter(|it| **it == json!([id])).count();
    assert_eq!(count("early") + count("late"), 100);
    assert!(count("early") > 0 && count("late") > 0);
}

#[test]
fn check_warns_of_a_field_that_no_server_sets() {
    let check = |options: &str, expression| {
        Folder::new().run_with(&format!("check --deny-warnings {options}"), &[expression], "")
    };
    for (expression, remedy) in [
        (r#"ip.src.country eq "NZ""#, "--geoip"),
        ("cf.bot_management.score lt 30", "--field cf.bot_management.score=VALUE"),
        ("not cf.client.bot", "--verified-bots"),
    ] {
        let output = check("-e", expression);
        assert!(output.status == 1 && output.stderr.contains(remedy), "{output}");
    }
    assert_eq!(check("--field cf.client.bot=0 -e", "not cf.client.bot").status, 0);
    assert_eq!(check("-e", "cf.threat_score gt 5 or cf.edge.server_port eq 80").status, 0);
}
