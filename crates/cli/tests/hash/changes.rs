use super::*;

#[test]
fn numbers_go_on_and_are_never_used_twice() {
    let folder = Folder::new();
    folder.write("a", lines([[0, 0], [1, 0]]));
    folder.write("b", lines([[2, 0]]));
    folder.ok(
        "tamis hash build a b -o x.idx && tamis hash remove x.idx 2 && tamis hash add x.idx <b",
    );
    assert_eq!(folder.hits("x.idx b --all"), "3 1 0");
    let again = json_lines(&folder.ok("tamis hash remove x.idx 2 --json").out);
    assert_eq!((&again[0]["unknown"], &again[0]["entries"]), (&1.into(), &3.into()));
    folder.ok("printf '0\\r\\n1\\r\\n' | tamis hash remove x.idx --ids-from -");
    assert_eq!(json_lines(&folder.ok("tamis hash info x.idx --json").out)[0]["entries"], 1);
}

#[test]
fn info_gives_every_label_as_json_and_says_how_many_it_leaves_out_for_people() {
    let folder = Folder::new();
    let rows = (0..25).map(|n| format!("{n},{},tag{n}\n", hash(&[n, 0])));
    folder.write("a.csv", format!("id,hash,label\n{}", String::from_iter(rows)));
    folder.ok("tamis hash build a.csv -o x.idx");
    let info = json_lines(&folder.ok("tamis hash info x.idx --json").out);
    assert_eq!(info[0]["labels"].as_object().unwrap().len(), 25);
    assert!(folder.ok("tamis hash info x.idx").out.contains("and 5 more"));
}

#[test]
fn a_failed_or_empty_load_leaves_the_index_as_it_was() {
    let folder = Folder::new();
    folder.ok("tamis hash build list.txt -o x.idx");
    let before = folder.read("x.idx");
    folder.write("bad", lines([[0, 0]]) + "00ff\n");
    folder.write("empty", "");
    folder.refused("tamis hash add x.idx queries.txt bad", "bad, line 2: 2 bytes, expected 144");
    folder.refused("tamis hash build bad -o x.idx", "bad, line 2");
    folder.refused("tamis hash add x.idx partner.csv", "expected l2-144");
    folder.refused("tamis hash build empty -o x.idx", "--allow-empty");
    folder.refused("tamis hash build x.idx -o y.idx", "this is an index");
    folder.refused("tamis hash build list.txt -o ./list.txt", "is not an index");
    assert!(folder.read("x.idx") == before);
    assert!(folder.ok("tamis hash build empty -o x.idx --allow-empty").err.contains("warning"));
}

#[test]
fn a_truncated_index_is_not_taken_for_a_list() {
    let folder = Folder::new();
    folder.ok("tamis hash build list.txt -o x.idx");
    let whole = folder.read("x.idx");
    for length in [0, 3, 8, 288, whole.len() - 1] {
        folder.write("x.idx", &whole[..length]);
        assert_eq!(folder.refused("tamis hash match x.idx queries.txt", "x.idx").out, "");
    }
}

#[test]
fn a_providers_update_applied_twice_changes_nothing() {
    let folder = Folder::new();
    let record = |digit: &str, status| {
        format!(
            r#"{{"signalType":"ImagePDQ","hashValue":"0{}","hashStatus":"{status}"}}"#,
            digit.repeat(63)
        )
    };
    folder.write(
        "1.json",
        format!(r#"{{"hashRecords":[{},{}]}}"#, record("1", "Active"), record("e", "Active")),
    );
    folder.write(
        "2.json",
        format!(r#"{{"hashRecords":[{},{}]}}"#, record("1", "Withdrawn"), record("7", "Active")),
    );
    folder.ok("tamis hash build 1.json monday.xml -o x.idx");
    folder.ok("tamis hash add x.idx 2.json tuesday.xml");
    let once = folder.read("x.idx");
    folder.ok("tamis hash add x.idx 2.json tuesday.xml");
    assert!(folder.read("x.idx") == once);
    assert_eq!(folder.hits("x.idx 1.json monday.xml"), "|1|7:e1||7:e3");
}

#[test]
fn a_disabled_entry_outlasts_imports_and_rebuilds() {
    let folder = Folder::new();
    folder.ok("tamis hash build partner.csv -o x.idx && tamis hash disable x.idx p2");
    for import in ["add x.idx partner.csv", "build partner.csv -o x.idx"] {
        folder.ok(&format!("tamis hash {import}"));
        assert_eq!(folder.hits("x.idx partner.csv"), "p1||p3");
    }
    folder.ok("tamis hash enable x.idx p2");
    assert_eq!(folder.hits("x.idx partner.csv"), "p1|p2|p3");
}
