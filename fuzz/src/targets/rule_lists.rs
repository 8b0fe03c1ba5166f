//! The readers of rules' lists and of schemes. The input is a file, which each of them is given.

use tamis_diagnostic::Source;
use tamis_filter::{Scheme, expr::Members, is_list_name, read_list, read_lists, read_scheme};

use crate::{Target, checks, material};

pub const TARGET: Target = Target { name: "rule_lists", run, seeds, words };

fn run(file: &[u8]) {
    let decode = |name, file| Source::decode(name, file).inspect_err(checks::diagnostic);
    let Ok(source) = decode("list.json", file) else { return };
    for (name, _) in read_lists(&source).inspect_err(checks::diagnostic).unwrap_or_default() {
        assert!(is_list_name(&name), "{name}");
    }
    let mut scheme = Scheme::empty();
    _ = read_scheme(&source, &mut scheme).inspect_err(checks::diagnostic);
    assert!(scheme.fields().all(|(name, field)| scheme.field(name) == Some(field)));

    let text = source.text();
    for name in ["list.txt", "list.csv"] {
        let read = |text: &str| {
            let members = read_list(&Source::new(name, text)).inspect_err(checks::diagnostic);
            members.ok().map(entries)
        };
        let found = read(text);
        // Inside quotes, a line end is part of an entry.
        if !text.contains(['\r', '"']) {
            assert_eq!(read(&text.replace('\n', "\r\n")), found, "{name} with CRLF");
            assert_eq!(read(&format!("{text}\n\n")), found, "{name} with a blank line");
        }
    }
}

fn entries(members: Members) -> String {
    match members {
        Members::Texts { texts, .. } => {
            format!("{:?}", texts.iter().collect::<std::collections::BTreeSet<_>>())
        }
        others => format!("{others:?}"),
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let lists = [
        "# office\n192.0.2.0/24 first floor\n10.0.0.1-10.0.0.9\n; old\n2001:db8::..2001:db8::ff\n",
        "*.example.com # all\n\"80\"\nexample.org\n",
        "1\n-5..7\nAS64496\n",
        "note;ip\n\"a;b\";192.0.2.1\n",
        r#"/* export */ {"result": [{"ip": "192.0.2.1", "comment": "a"}]}"#,
        r#"[{"hostname": {"url_hostname": "a"}}, "b"] // two"#,
    ];
    let files = ["lists", "scheme"].map(|it| format!("corpora/conformance/{it}.json"));
    let files = files.iter().map(|path| material::file(path));
    files.chain(lists.map(Vec::from)).chain([material::utf16(lists[0].as_bytes())]).collect()
}

fn words() -> String {
    r#""fields" "Array" "Map" "Bytes" "Int" "Bool" "Ip" "result" "items" "ip" "asn" "hostname" "value"
    "redirect" value sep= :: ::ffff: /0 /32 /128 .. 255.255.255.255 9223372036854775807 // /* */ \u"#
        .into()
}
