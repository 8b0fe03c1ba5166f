//! Providers' files and files of ids, as people and programs save them.

use tamis_hash::Hash;

use super::*;

/// `text` with its keys, which are in `«»`, in either case, and with its line ends rearranged.
fn retyped(text: &str) -> [String; 5] {
    let keys = |recase: fn(&str) -> String| -> String {
        let parts = text.split(['«', '»']).enumerate();
        parts.map(|(at, part)| if at % 2 == 1 { recase(part) } else { part.into() }).collect()
    };
    let plain = keys(str::to_owned);
    [
        keys(str::to_uppercase),
        keys(str::to_lowercase),
        plain.trim_end().into(),
        format!("\n{}", plain.replace('\n', "\n\n")),
        plain,
    ]
}

#[test]
fn every_providers_format_gives_the_same_changes_however_it_is_saved() {
    let hash = &hashes(Kind::Pdq, 1)[0];
    let remove = |id: &str| Change::Remove(id.into());
    for (text, expected) in [
        (
            "<«queryResult»><«images»>\n<«image»><«member» «id»='7'>É</«member»><«id»>e1</«id»>\n\
             <«fingerprints»><«pdq»>@</«pdq»></«fingerprints»></«image»>\n\
             <«deletedImage»><«member» «id»='7'/><«id»>e0</«id»></«deletedImage»></«images»></«queryResult»>\n",
            vec![add(hash, "7:e1", &["member=É"]), remove("7:e0")],
        ),
        (
            "{'«id»':'7','«type»':'«HASH_PDQ»','«indicator»':'@'}\n{'«id»':9,'«should_delete»':true}\n",
            vec![add(hash, "7", &[]), remove("9")],
        ),
        (
            "{'«hashRecords»':[\n{'«signalType»':'«ImagePDQ»','«hashValue»':'@','«hashStatus»':'«Withdrawn»'}\n]}\n",
            vec![Change::RemoveHash(Hash::new(hash).unwrap())],
        ),
        (
            "{'«odata.metadata»':'«ProjectVic»','«value»':[\n{'«MediaID»':1.0,'«Category»':0.0,'«PDQ»':'@'}\n]}\n",
            vec![add(hash, "1", &["category=0"])],
        ),
        ("«Image Id»;«Pdq»;«Category»\né;@;A1\n", vec![add(hash, "é", &["category=A1"])]),
        ("«hash»=@,«quality»=9,«filename»=a,é.jpg\n", vec![remove("a,é.jpg")]),
        ("«hash»=@, «quality»=90, «filename»=é.jpg\n", vec![add(hash, "é.jpg", &[])]),
        ("@, 90, é.jpg\n", vec![add(hash, "é.jpg", &[])]),
        ("«url» http://example.com\n«pdq» @ A1\n", vec![add(hash, "", &["A1"])]),
        // Two files joined end to end.
        ("@\n\u{feff}# more\n\u{feff}@\n", vec![add(hash, "", &[]); 2]),
    ] {
        for text in retyped(&text.replace('@', &hex(hash)).replace('\'', "\"")) {
            for bytes in saved(&text) {
                let found = read(&ListOptions::new(), "list", &bytes);
                assert_eq!(
                    found.unwrap_or_else(|error| panic!("{error}\n{text}")).0,
                    expected,
                    "{text}"
                );
            }
        }
    }
}

#[test]
fn ids_are_the_same_however_they_are_saved() {
    for text in retyped("é 1\n #2 \n") {
        for bytes in saved(&text).iter().filter(|bytes| !bytes.starts_with(b"\x1f\x8b")) {
            assert_eq!(read_ids("ids", &bytes[..]).unwrap(), ["é 1", "#2"], "{bytes:?}");
        }
    }
    for bytes in [&b"a\n\xe9\n"[..], b"a\n\0b\0"] {
        let error = read_ids("ids", bytes).unwrap_err().to_string();
        assert_eq!(error, "ids, line 2: ids must be UTF-8, or UTF-16 with a byte-order mark");
    }
}

#[test]
fn a_query_whose_hash_is_empty_keeps_its_place() {
    let hash = hex(&hashes(Kind::Pdq, 1)[0]);
    for (text, expected) in [
        ("id,pdq\na,@\nb,\nc,@\n", "a b! c"),
        ("{'id':'a','hash':''}\n{'id':'b','pdq':null}\n{'pdq':'@'}\n", "a! b! 2"),
        ("['@','',null,'@']", "0 1! 2! 3"),
        ("{'md5':'','hashes':['@']}", "0"),
        ("signal_type,signal_str\nvideo_md5,00\npdq,\npdq,@\n", "0! 1"),
    ] {
        let text = text.replace('@', &hash).replace('\'', "\"");
        let mut names = Vec::new();
        let list = ListOptions::new().read("queries", text.as_bytes(), None).unwrap();
        let report = list.for_each_query(|it| {
            names.push(format!("{}{}", it.name(), it.error().map_or("", |_| "!")));
            Ok::<_, ListError>(())
        });
        assert!(report.is_ok() && names.join(" ") == expected, "{names:?}\n{text}");
    }
}
