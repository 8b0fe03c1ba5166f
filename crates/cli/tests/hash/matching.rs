use std::{
    io::{BufRead, BufReader, Write},
    os::unix::fs::PermissionsExt,
    process::Stdio,
};

use super::*;

#[test]
fn a_list_and_its_index_answer_alike_in_any_batches() {
    let folder = Folder::new();
    folder.ok("tamis hash build list.txt -o list.idx");
    let expected = folder.ok("tamis hash match list.txt queries.txt --json").out;
    assert!(expected.starts_with(concat!(
        r#"{"query":"0","outcome":"no_match","matches":[]}"#,
        "\n",
        r#"{"query":"1","outcome":"match","matches":[{"id":"17","distance":15.588,"distance_squared":243}]}"#
    )));
    for options in ["queries.txt", "--batch 3 - <queries.txt", "--threads 1 <queries.txt"] {
        assert_eq!(folder.ok(&format!("tamis hash match list.idx --json {options}")).out, expected);
    }
}

#[test]
fn queries_past_a_full_batch_go_in_the_next() {
    let folder = Folder::new();
    folder.write("l", "00".repeat(32) + "\n" + &"ff".repeat(32));
    for count in [8192, 8193] {
        let queries = (0..count).map(|at| ["00", "ff"][at % 2].repeat(32) + "\n");
        folder.write("q", String::from_iter(queries));
        let expected = Vec::from_iter((0..count).map(|at| ["0", "1"][at % 2]));
        assert_eq!(folder.hits("l q"), expected.join("|"));
    }
}

#[test]
fn thresholds_are_inclusive_and_ties_go_to_the_earliest() {
    let folder = Folder::new();
    folder.write("l", lines([[220, 1], [220, 0], [0, 220], [3, 4]]));
    folder.write("q", lines([[0, 0]]));
    for (options, expected) in [
        ("", "3"),
        ("--all", "3 1 2"),
        ("--nearest 2", "3 1"),
        ("--all --threshold-squared 48401", "3 1 2 0"),
        ("--all --threshold none", "3 1 2 0"),
        ("--threshold 5", "3"),
        ("--threshold 4.99", ""),
    ] {
        assert_eq!(folder.hits(&format!("l q {options}")), expected, "{options}");
    }
    folder.refused("tamis hash match l q --threshold -1", "from 0 up");
    folder.refused("tamis hash match partner.csv uploads --threshold-squared 9", "bits");
}

#[test]
fn a_bad_query_stops_the_run_after_the_results_before_it() {
    let folder = Folder::new();
    let good = hash(&[]);
    folder.write("q", format!("{good}\n{}\n{good}\n", &good[..144]));
    let ran =
        folder.refused("tamis hash match list.txt q --json", "q, line 2: 72 bytes, expected 144");
    assert_eq!(ran.out.lines().count(), 1);
    let typed = folder.refused(&format!("tamis hash match list.txt {good}"), "not a hash");
    assert!(!(ran.err + &typed.err).contains(&good[..16]));
    let ran = folder.ok("tamis hash match list.txt q --json --skip-invalid");
    assert!(ran.out.lines().count() == 2 && ran.err.contains("1 invalid record skipped"));
}

#[test]
fn kinds_are_never_mixed() {
    let folder = Folder::new();
    folder.write("raw.bin", [7; 288]);
    folder.refused("tamis hash match partner.csv queries.txt", "this hash is l2-144, not pdq");
    folder.refused("tamis hash match list.txt partner.csv", "the hashes are pdq, expected l2-144");
    folder.refused("tamis hash match list.txt uploads", "cannot compute");
    folder.refused("tamis hash match partner.csv raw.bin", "--kind");
    assert_eq!(folder.hits("raw.bin raw.bin"), "0|0");
    assert_eq!(folder.hits("partner.csv raw.bin --kind pdq"), "|".repeat(8));
}

#[test]
fn the_advice_on_a_doubtful_format_works() {
    let folder = Folder::new();
    folder.write("pairs", vec!["12"; 144].join(" "));
    folder.write("hex", "0c".repeat(144));
    folder.refused("tamis hash match pairs hex", "--format hex or --format decimal");
    assert_eq!(folder.hits("pairs hex pairs --format decimal"), "0|0");
    folder.refused("tamis hash match hex pairs", "--query-format decimal");
    assert_eq!(folder.hits("hex pairs --query-format decimal"), "0");
    folder.ok("tamis hash build hex -o hex.idx");
    assert_eq!(folder.hits("hex.idx pairs --format decimal"), "0");
}

#[test]
fn a_pipe_is_answered_query_by_query_from_the_latest_intact_index() {
    let folder = Folder::new();
    folder.write("l", lines([[0, 0], [9, 0]]));
    folder.ok("tamis hash build l -o l.idx");
    let mut command = folder.command("tamis hash match l.idx --batch 1 --json 2>err");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    for (change, id) in
        [("true", "0"), ("tamis hash remove l.idx 0", "1"), ("echo x >x; mv x l.idx", "1")]
    {
        folder.ok(change);
        child.stdin.as_ref().unwrap().write_all(lines([[0, 0]]).as_bytes()).unwrap();
        assert_eq!(json_lines(&answers.next().unwrap().unwrap())[0]["matches"][0]["id"], id);
    }
    assert!(child.wait().unwrap().success());
    assert!(folder.ok("cat err").out.contains("still using the last version"));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::new();
    let ran =
        folder.ok("tamis hash match list.txt list.txt --all --threshold none --csv | head -n 1");
    assert_eq!(ran.err, "list.txt: 100 hashes read as hex\n");
}

#[test]
fn ids_and_labels_stay_text() {
    let folder = Folder::new();
    folder.write("l", format!("id,hash,label\n=1+1,{},\"\x1b[2J;@x\"\n", hash(&[])));
    let csv = folder.ok("tamis hash match l l --csv").out;
    assert_eq!(csv.lines().nth(1), Some("'=1+1,match,l,'=1+1,0.000,0,\"\x1b[2J;'@x\",,,,,l"));
    assert!(folder.ok("tamis hash match l l").out.contains(r"\u{1b}[2J"));
}

#[test]
fn the_audit_log_is_private_and_holds_every_decision_but_no_hash() {
    let folder = Folder::new();
    folder.ok("tamis hash build list.txt -o l.idx --audit-log log");
    folder.ok(&format!("tamis hash remove l.idx 42 {} --audit-log log", hash(&[])));
    folder.ok("tamis hash match l.idx queries.txt --allow list.txt,name=ok --audit-log log");
    folder.refused("tamis hash add l.idx missing --audit-log log", "missing");
    let log = String::from_utf8(folder.read("log")).unwrap();
    let events = json_lines(&log);
    let names: Vec<_> = events.iter().map(|event| event["event"].as_str().unwrap()).collect();
    assert_eq!(
        names,
        [&["change", "change", "load", "load"][..], &["decision"; 8], &["failure"]].concat()
    );
    assert_eq!(events[1]["list"]["digest"], events[5]["lists"][0]["digest"]);
    assert_eq!(events[5]["allowed_by"][0]["list"], "ok");
    assert!(log.split(|c: char| !c.is_ascii_hexdigit()).all(|digits| digits.len() <= 32));
    assert_eq!(folder.path("log").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_bad_picture_does_not_stop_the_batch() {
    let ran = Folder::new().refused(
        "tamis hash match partner.csv gone.jpg uploads/g.jpg uploads/c.webp --json",
        "2 undecodable",
    );
    let outcomes: Vec<_> =
        json_lines(&ran.out).iter().map(|line| line["outcome"].clone()).collect();
    assert_eq!(outcomes, ["undecodable", "undecodable", "match"]);
}

#[test]
fn what_image_prints_is_a_list() {
    let folder = Folder::new();
    let ran = folder
        .refused("tamis hash image uploads --json", "uploads/g.jpg: the JPEG file is cut short");
    let found = json_lines(&ran.out);
    assert_eq!((&found[0]["file"], &found[5]["quality"]), (&"uploads/a.jpg".into(), &0.into()));
    assert_eq!(found[6]["outcome"], "undecodable");
    assert_eq!(
        json_lines(&folder.ok("tamis hash image --json <uploads/a.jpg").out)[0]["pdq"],
        found[0]["pdq"]
    );
    for style in ["", "--json", "--csv", "--rotations", "--rotations --json", "--rotations --csv"] {
        folder.ok(&format!("tamis hash image uploads/[a-f].* {style} >listed"));
        assert_eq!(folder.hits("listed reviewed uploads/f.png"), "uploads/d.jpg|", "{style}");
    }
}
