//! Lists and command lines that could lose an entry, leak a hash or pass for a success.

use crate::{Folder, hash, json_lines};

fn pdq(number: u8) -> String {
    format!("{number:02x}").repeat(31) + "af"
}

#[test]
fn a_label_is_never_taken_for_the_id() {
    let folder = Folder::new();
    let [a, b, c] = [1, 2, 3].map(|number| hash(&[number]));
    folder.write("q", format!("{a}\n{b}\n{c}\n"));
    for (list, ids) in [
        (format!("{a},spam\n{b},scam\n{c},fraud\n"), "0|1|2"),
        (format!("Acme,e1,{a}\nBeta,e2,{b}\nAcme,e3,{c}\n"), "e1|e2|e3"),
        (format!("ref,id,photodna,quality\nx,e1,{a},3\nx,e2,{b},3\nx,e3,{c},3\n"), "e1|e2|e3"),
    ] {
        folder.write("l.csv", list);
        assert_eq!(folder.hits("l.csv q"), ids);
    }
}

#[test]
fn an_id_that_is_the_hash_is_hidden_and_still_withdraws() {
    let (folder, hash) = (Folder::new(), pdq(0xab));
    let id = hash.to_uppercase();
    folder.write("q", &hash);
    folder.write(
        "l",
        format!(r#"{{"id": "{id}", "pdq": "{hash}", "note": "x_{hash}.jpg", "images": ["a"]}}"#),
    );
    folder.write("gone", format!(r#"{{"id": "{id}", "should_delete": true}}"#));
    folder.ok("tamis hash build l -o i && tamis hash add i l");
    let out = folder.ok("tamis hash match --json --all i q").out;
    assert!(!out.to_lowercase().contains(&hash), "{out}");
    assert_eq!(folder.hits("--all i q"), "0");
    folder.ok("tamis hash add i gone");
    assert_eq!(folder.hits("i q"), "");
}

#[test]
fn a_replacement_of_low_quality_withdraws_the_old_hash() {
    let folder = Folder::new();
    folder.write("old", format!("id,pdq,quality\na,{},100\n", pdq(1)));
    folder.write("new", format!("id,pdq,quality\na,{},10\n", pdq(0xfe)));
    folder.ok("tamis hash build old -o i && tamis hash add i new");
    assert_eq!(folder.hits("i old"), "");
}

#[test]
fn an_index_is_neither_an_audit_log_nor_an_empty_list() {
    let folder = Folder::new();
    folder.ok("tamis hash build list.txt -o a.idx");
    folder.refused("tamis hash match a.idx queries.txt --audit-log a.idx", "is an index");
    folder.ok("tamis hash info a.idx");
    folder.write("a.idx", "");
    folder.refused("tamis hash match a.idx queries.txt", "truncated");
}

#[test]
fn no_output_is_written_into_a_file_that_is_something_else() {
    let folder = Folder::new();
    folder.ok("tamis hash build list.txt -o a.idx && echo 7 >ids && ln ids link");
    for (line, file) in [
        ("build queries.txt -o list.txt", "list.txt"),
        ("build -o list.txt <list.txt", "list.txt"),
        ("build uploads -o uploads/a.jpg", "uploads/a.jpg"),
        ("match a.idx queries.txt --audit-log ./queries.txt", "queries.txt"),
        ("match a.idx --audit-log queries.txt </dev/null", "queries.txt"),
        ("match partner.csv uploads --audit-log uploads/a.jpg", "uploads/a.jpg"),
        ("remove a.idx --ids-from ids --audit-log link", "ids"),
        ("remove a.idx --ids-from - --audit-log ids <ids", "ids"),
    ] {
        let before = folder.read(file);
        folder.refused(&format!("tamis hash {line}"), "name");
        assert!(folder.read(file) == before, "{line}");
    }
    folder
        .refused("tamis hash build list.txt -o new --audit-log uploads/../new", "name of its own");
    assert!(!folder.path("new").exists());
}

#[test]
fn an_audit_log_that_all_may_read_draws_a_warning() {
    let folder = Folder::new();
    for (before, warns) in [("true", false), ("chmod 640 log", false), ("chmod 644 log", true)] {
        let ran =
            folder.ok(&format!("{before}; tamis hash match list.txt queries.txt --audit-log log"));
        assert_eq!(ran.err.contains("warning: every user may read"), warns, "{before}");
    }
}

#[test]
fn a_query_with_an_empty_hash_is_answered_and_fails_the_run() {
    let folder = Folder::new();
    folder.write("q", format!("id,hash\na,\nb,{}\n", hash(&[])));
    let lines = json_lines(&folder.refused("tamis hash match q q --json", "1 undecodable").out);
    assert_eq!(lines[0]["error"], "the record's hash is empty");
    assert_eq!([&lines[0]["outcome"], &lines[1]["outcome"]], ["undecodable", "match"]);
}

#[test]
fn paths_may_have_spaces_commas_and_accents() {
    let folder = Folder::new();
    folder.ok("mkdir 'é, d' && cp partner.csv 'é, d/l ü.csv' && echo p2 >'é, d/i ñ'");
    folder.ok("tamis hash build 'é, d/l ü.csv' -o 'é, d/x y' --audit-log 'é, d/log ç'");
    folder.ok("tamis hash remove 'é, d/x y' --ids-from 'é, d/i ñ'");
    assert_eq!(folder.hits("'é, d/x y,name=n' 'é, d/l ü.csv'"), "p1||p3");
}

#[test]
fn the_limit_on_a_record_can_be_raised() {
    let folder = Folder::new();
    let record = |id| format!("{{\"hash\":\"{}\",\"id\":\"{}\"}}", hash(&[]), "x".repeat(id));
    folder.write("under", record((1 << 20) - 294));
    folder.write("over", record((1 << 20) - 293));
    folder
        .refused("tamis hash build under over -o i", "over, line 1: the record is over the limit");
    folder.refused("tamis hash build over -o i", "bytes; --max-record-bytes raises it");
    folder.ok("tamis hash build over -o i --max-record-bytes 1048577");
}

#[test]
fn no_json_can_steer_a_terminal() {
    let folder = Folder::new();
    folder.write("l", format!("id,hash,label\na\u{9b},{},b\u{202e}c\n", hash(&[])));
    folder.ok("tamis hash build l -o i && cp uploads/a.jpg a\u{202e}.jpg");
    for line in [
        "match i l --audit-log log >/dev/null; cat log",
        "match i l --json",
        "info i --json",
        "image a*.jpg --json",
    ] {
        let out = folder.ok(&format!("tamis hash {line}")).out;
        assert!(out.is_ascii() && out.contains(r"\u202e"), "{out}");
    }
}
