//! Fields that the proxy cannot work out by itself.

use crate::{
    support::{Proxy, RULES, folder, tamis},
    upstream::Upstream,
};

const LOW_SCORE: &str = "[{id: bots, action: block, expression: cf.bot_management.score lt 30}]";

#[test]
fn it_does_not_start_with_rules_that_cannot_do_their_job() {
    let header = ["--trusted-proxy=10.0.0.1", "--field-header=no.such=X-A"];
    for (rules, options, words) in [
        (LOW_SCORE, &[][..], &["rule bots", "`cf.bot_management.score`", "--field-header"][..]),
        (r#"not ip.src.country in {"NZ"}"#, &[], &["`ip.src.country`", "--geoip"]),
        ("not cf.client.bot", &[], &["`cf.client.bot`", "--verified-bots"]),
        (r#"cf.tls_version eq "TLSv1""#, &[], &["`cf.tls_version`"]),
        ("cf.colo.id eq 1", &[], &["`cf.colo.id`"]),
        ("SecRuleRemoveById 1", &[], &["only edit or skip"]),
        ("SecRule ARGS a id:1,pass,ctl:ruleRemoveById=2", &[], &["only edit or skip"]),
        (
            "[{action: skip, action_parameters: {ruleset: current}, expression: ssl}]",
            &[],
            &["only edit or skip"],
        ),
        ("ssl", &header, &["no field `no.such`"]),
        (LOW_SCORE, &["--field-header=cf.bot_management.score=X-Score"], &["--trusted-proxy"]),
    ] {
        let folder = folder(&[("rules", rules)]);
        // Were the rules accepted, it would stop at this log, with another message.
        let usual =
            ["proxy", "rules", "--listen=0", "--upstream=http://127.0.0.1:1", "--log=no/such/log"];
        let output = tamis(folder.path()).args(usual).args(options).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{message}");
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
}

#[test]
fn a_reload_that_needs_an_unset_field_keeps_the_old_rules() {
    let proxy = Proxy::start(&Upstream::start().url, RULES, &[]);
    proxy.write("rules", LOW_SCORE);
    proxy.expect_message("the old rules stay");
    proxy.expect_message("cf.bot_management.score");
    assert_eq!(proxy.status("/admin"), 403);
}

#[test]
fn a_field_comes_from_a_value_or_from_a_trusted_header() {
    let (upstream, header) = (Upstream::start(), "--field-header=cf.bot_management.score=X-Score");
    for (options, expected) in [
        (&["--field=cf.bot_management.score=1"][..], [403, 403, 403]),
        (&[header, "--trusted-proxy=127.0.0.1"], [403, 200, 200]),
        (&[header, "--trusted-proxy=10.0.0.1"], [200, 200, 200]),
    ] {
        let proxy = Proxy::start(&upstream.url, LOW_SCORE, options);
        let status =
            |score| proxy.curl("/", &["-H", "X-Score: 1", "-H", &format!("X-Score: {score}")]).0;
        assert_eq!(["5", "50", "junk"].map(status), expected, "{options:?}");
    }
}
