//! Malformed and ambiguous lists.

use super::*;

impl ListError {
    fn line(&self) -> Option<u64> {
        self.detail().strip_prefix("line ")?.split_once(':')?.0.parse().ok()
    }
}

fn error(text: &str) -> ListError {
    read(&ListOptions::new(), "list", text.as_bytes()).expect_err(text)
}

#[test]
fn a_malformed_record_is_cited_by_line_and_can_be_skipped() {
    let hash = &hashes(Kind::L2, 1)[0];
    let (x, b, d) = (hex(hash), base64(hash), decimals(hash, ","));
    let json = |hash: &str| format!(r#"{{"hash":"{hash}"}}"#);
    for (good, bad, cause) in [
        (&x, x[..144].into(), "72 bytes, expected 144"),
        (&x, x[..64].into(), "32 bytes, expected 144: this hash is pdq, not l2-144"),
        (&x, x[..192].into(), "96 bytes, expected 144"),
        (&x, x[1..].into(), "an odd number of hex digits, 287"),
        (&x, format!("g{}", &x[1..]), "character 1 of the hash is not a hex digit"),
        (&b, format!("!{}", &b[1..]), "character 1 of the hash is not base64"),
        (&d, format!("256{}", &d[1..]), "value 1 is not an integer from 0 to 255"),
        (&d, format!("0.5{}", &d[1..]), "value 1 is not an integer from 0 to 255"),
        (&d, format!("{d},1"), "145 values, expected 144"),
        (&format!("a,{x}"), x[..20].into(), "1 fields, expected 2"),
        (&json(&x), json(&x[..144]), "72 bytes, expected 144"),
        (&json(&x), json(&x)[..100].into(), "bad JSON: incomplete document"),
    ] {
        let text = format!("# comment\n{good}\n\n{bad}\n{good}\n");
        assert_eq!(error(&text).to_string(), format!("list, line 4: {cause}"));
        for text in [text, format!("{bad}\n{good}\n{good}\n")] {
            let (changes, report) =
                read(&ListOptions::new().skip_invalid(true), "list", text.as_bytes()).unwrap();
            assert_eq!((changes.len(), report.skipped), (2, 1), "{text}");
        }
    }
}

#[test]
fn titles_are_passed_over_and_other_lines_are_not() {
    let x = hex(&hashes(Kind::Pdq, 1)[0]);
    for title in [
        "Blocklist",
        "BLOCKLIST",
        "Exported: 2026-03-01 12:30:45",
        "our list;;",
        "From https://example.com/lists/2026.txt",
        "一覧",
        "Our perceptual_hash_blocklist",
    ] {
        for record in [x.clone(), format!("a1,{x}"), format!("{x},90,a.jpg"), format!("pdq {x}")] {
            let text = format!("{title}\n{record}\n");
            let (changes, report) = read(&ListOptions::new(), "list", text.as_bytes()).unwrap();
            assert_eq!((changes.len(), report.titles), (1, 1), "{text}");
        }
    }
    let long = error(&format!("From hash_export_2026-03-01\n{x}\n")).to_string();
    assert!(long.ends_with("if this line is a title, put # before it"), "{long}");
    for line in ["zzzz", "not-a-hash", "DEADBEEF", "12 34", &format!("Our hash {}", &x[..24])] {
        assert_eq!(error(&format!("{line}\n{x}\n")).line(), Some(1), "{line}");
    }
}

#[test]
fn two_readings_ask_for_the_format() {
    let x = hex(&hashes(Kind::L2, 1)[0]);
    let pairs = vec!["12"; 144].join(" ");
    let at_64 = [&x[..64], &x[64..128], &x[128..192], &x[192..256], &x[256..]].join("\n");
    assert_eq!(error(&pairs).setting(), Some(ListSetting::Format(&[Format::Hex, Format::Decimal])));
    assert_eq!(
        error(&at_64).setting(),
        Some(ListSetting::Format(&[Format::WrappedHex, Format::Hex]))
    );
    let halves = error(&format!("{}\n{}\n", &x[..144], &x[144..]));
    assert!(halves.to_string().starts_with("list, line 1: 72 bytes, expected 144"), "{halves}");
    for (format, byte) in [(Format::Hex, 0x12), (Format::Decimal, 12)] {
        let (changes, _) =
            read(&ListOptions::new().format(format), "list", pairs.as_bytes()).unwrap();
        assert_eq!(changes, [add(&[byte; 144], "", &[])]);
    }
    let both_sizes = hashes(Kind::L2, 2).concat();
    assert_eq!(
        read(&ListOptions::new(), "a", &both_sizes).unwrap_err().setting(),
        Some(ListSetting::Format(&[Format::Raw]))
    );
}

#[test]
fn digests_are_not_taken_for_pdq() {
    let digest = hex(&hashes(Kind::Pdq, 1)[0]);
    for text in [format!("id,SHA-256\n1,{digest}\n"), format!("sha256\n{digest}\n")] {
        assert!(error(&text).to_string().contains("cryptographic digests"));
    }
    assert!(error(&format!("{digest},{digest}\n")).to_string().contains("several columns"));
}

#[test]
fn text_never_falls_back_to_raw_bytes() {
    assert_eq!(error(&"lorem ipsum\n".repeat(12)).line(), Some(1));
}

#[test]
fn damage_that_hides_records_is_never_skipped() {
    let x = hex(&hashes(Kind::L2, 1)[0]);
    for (text, cause) in [
        (format!("id,hash,label\n1,{x},\"open\n2,{x},\"shut\"\n"), "line 2: a quote is not closed"),
        (format!("[\n\"{x}\",\n"), "line 3: bad JSON: incomplete document"),
        ("<queryResult><images>".into(), "line 1: the XML is cut short"),
        ("[".repeat(100_000), "line 1: the JSON is nested over the limit of 128 deep"),
    ] {
        let error =
            read(&ListOptions::new().skip_invalid(true), "list", text.as_bytes()).unwrap_err();
        assert_eq!(error.to_string(), format!("list, {cause}"));
    }
}

#[test]
fn a_line_of_separators_starts_no_wrapped_hash() {
    for text in [":", "\t: :\n:\n", "Our hashes\n::\n"] {
        assert!(error(text).to_string().starts_with("list"), "{text}");
    }
}

#[test]
fn a_slip_in_hex_does_not_turn_it_into_base64() {
    for (kind, count, width) in [(Kind::Pdq, 6, 64), (Kind::L2, 2, 96), (Kind::L2, 2, 48)] {
        let digits = hex(&hashes(kind, count).concat());
        for (digits, slip) in [(digits.to_uppercase(), "O"), (digits, "l")] {
            let lines = digits.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap());
            let mut list = Vec::from_iter(lines).join("\n");
            list.replace_range(9..10, slip);
            let error = read(&ListOptions::new(), "list", list.as_bytes()).unwrap_err();
            assert_eq!(error.line(), Some(1), "{error}");
        }
    }
}

#[test]
fn a_row_that_is_taken_for_a_comment_is_counted() {
    let (pdq, l2) = (hex(&hashes(Kind::Pdq, 1)[0]), decimals(&hashes(Kind::L2, 1)[0], ","));
    for (list, expected) in [
        (format!("# Ours\nid,pdq\n#1,{pdq}\n\"#2\",{pdq}\n"), 1),
        (format!("#1,{pdq}\na,{pdq}\n#3,{pdq}\n"), 2),
        (format!("a,{l2}\n#b,{l2}\n"), 1),
        (format!("{pdq}\n# {pdq}\n"), 0),
    ] {
        let (changes, report) = read(&ListOptions::new(), "list", list.as_bytes()).unwrap();
        assert_eq!((changes.len(), report.commented_out), (1, expected), "{list}");
    }
}

#[test]
fn a_spreadsheets_error_is_not_a_comment() {
    let (pdq, l2) = (&hashes(Kind::Pdq, 1)[0], decimals(&hashes(Kind::L2, 1)[0], ","));
    assert_eq!(error(&format!("#DIV/0!{}\n{l2}\n", &l2[1..])).line(), Some(1));
    assert_eq!(error(&format!("{}\n#N/A\n", hex(pdq))).line(), Some(2));
    assert_eq!(changes(&format!("id,pdq\n#N/A,{}\n", hex(pdq))), [add(pdq, "#N/A", &[])]);
}

#[test]
fn columns_of_values_that_were_sorted_as_text_are_refused() {
    let mut names = Vec::from_iter((0..144).map(|at| format!("h{at}")));
    names.sort();
    let table = format!("{}\n{}\n", names.join(","), decimals(&hashes(Kind::L2, 1)[0], ","));
    assert_eq!(
        error(&table).to_string(),
        "list, line 1: the 144 columns of values are out of order"
    );
}

#[test]
fn a_quality_may_be_written_as_pandas_does() {
    let pdq = hex(&hashes(Kind::Pdq, 1)[0]);
    let list = format!("id,pdq,quality\na,{pdq},49.0\nb,{pdq},50.0\n");
    let expected = [Change::Remove("a".into()), add(&hashes(Kind::Pdq, 1)[0], "b", &[])];
    assert_eq!(changes(&list), expected);
}

#[test]
fn quotes_around_ids_and_hashes_must_be_plain() {
    assert_eq!(read_ids("ids", &b"\"a\"\n\"b,\"\"c\"\n"[..]).unwrap(), ["a", "b,\"c"]);
    let pdq = hex(&hashes(Kind::Pdq, 1)[0]);
    let list = format!("{pdq}\n“{pdq}”\n");
    let of_list = read(&ListOptions::new(), "list", list.as_bytes()).unwrap_err();
    for error in [of_list, read_ids("ids", "a\n“b”".as_bytes()).unwrap_err()] {
        assert!(error.to_string().contains("line 2: replace the curly quotes"), "{error}");
    }
}
