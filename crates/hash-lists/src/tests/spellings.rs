//! One list in every spelling gives the same entries.

use std::io::Read;

use tamis_hash::HashIndex;

use super::*;

struct Spelled {
    text: String,
    format: Format,
    has_ids: bool,
}

fn wrap(text: &str, width: usize) -> String {
    let lines: Vec<_> = text.as_bytes().chunks(width).map(String::from_utf8_lossy).collect();
    lines.join("\n")
}

fn spellings(kind: Kind, list: &[Vec<u8>]) -> Vec<Spelled> {
    use Format::*;
    let mut all = Vec::new();
    let mut spell = |format,
                     [before, between, after]: [&str; 3],
                     record: &str,
                     hash: &dyn Fn(&[u8]) -> String| {
        let records = list.iter().enumerate().map(|(at, bytes)| {
            record.replace("ID", &format!("p{at}.jpg")).replace('@', &hash(bytes))
        });
        let text = format!("{before}{}{after}", records.collect::<Vec<_>>().join(between));
        all.push(Spelled { text, format, has_ids: record.contains("ID") });
    };
    let lines = ["", "\n", "\n"];
    let under = |header| [header, "\n", "\n"];
    let spaced = |gap: &'static str| move |hash: &[u8]| wrap(&hex(hash), 2).replace('\n', gap);
    let commas = |hash: &[u8]| decimals(hash, ",");

    spell(Hex, lines, "@", &hex);
    spell(Hex, ["# a comment\n\n", "\n\n", ""], " 0x@ ", &|hash| hex(hash).to_uppercase());
    spell(Hex, under("Export of 1 March\n"), "\"@\"", &hex);
    spell(Hex, lines, "@", &spaced(" "));
    spell(Hex, lines, "@", &spaced(":"));
    spell(Base64, lines, "@", &base64);
    spell(Base64, lines, "@", &|hash| {
        base64(hash).replace('+', "-").replace('/', "_").replace('=', "")
    });
    spell(Csv, under("Hash\n"), "@", &hex);
    spell(Csv, under("id,hash,label\n"), "ID,@,\"two\nlines\"", &hex);
    spell(Csv, under("sep=;\nPDQ hashes;;\n;;\nID;HASH;LABEL\n;;\n"), "ID;@;a,b\n;;", &base64);
    spell(Csv, under("hash\tid\n"), "@\tID", &spaced(" "));
    spell(Csv, under("file,code\n"), "ID,@", &hex);
    spell(Csv, lines, "ID,@", &base64);
    spell(Csv, under("Our list\n"), "ID;@;same", &hex);
    spell(Csv, lines, "@,same", &base64);
    spell(Csv, lines, "ID @", &hex);
    spell(Json, ["[", ",", "]"], "\"@\"", &hex);
    spell(Json, ["[\n", ",\n", "\n]\n"], "  {\"id\": \"ID\",\n  \"hash\": \"@\"}", &base64);
    spell(Json, ["{\"version\":1,\"hashes\":[\n", ",\n", "\n]}"], "\"@\"", &hex);
    spell(Json, lines, "{\"id\":\"ID\",\"hash\":\"@\"}", &hex);
    if kind == Kind::L2 {
        let names: Vec<_> = (0..144).map(|at| format!("h{at}")).collect();
        let header = format!("id,{}\n", names.join(","));
        spell(WrappedHex, lines, "@", &|hash| wrap(&hex(hash), 72));
        spell(WrappedHex, lines, "@\n", &|hash| wrap(&hex(hash), 32));
        spell(WrappedHex, lines, "@", &|hash| wrap(&spaced(" ")(hash), 48));
        spell(WrappedBase64, lines, "@", &|hash| wrap(&base64(hash), 76));
        spell(WrappedBase64, lines, "@", &|hash| wrap(&base64(hash), 64));
        spell(Decimal, lines, "@", &commas);
        spell(Decimal, lines, "[@]", &|hash| decimals(hash, ", "));
        spell(Decimal, lines, "\"@\"", &|hash| decimals(hash, ";"));
        spell(Decimal, lines, "@", &|hash| decimals(hash, " "));
        spell(Decimal, lines, "ID: @", &commas);
        spell(Decimal, lines, "ID: @.0", &|hash| decimals(hash, ".0,"));
        spell(Decimal, under("Blocklist\n"), "@.0", &|hash| decimals(hash, ".0e+00 "));
        spell(Csv, lines, "ID,@.0", &|hash| decimals(hash, ".0,"));
        spell(Csv, lines, "ID,@", &commas);
        spell(Csv, lines, "ID|@", &commas);
        spell(Csv, under(&header), "ID,@", &commas);
        spell(Csv, under("id,hash,label\n"), "ID,@,x", &commas);
        spell(Csv, under("id,hash\n"), "ID,\"@\"", &commas);
        spell(Csv, under("MD5;SHA1;PhotoDNA;Image ID\n;;;none\n"), ";;@;ID", &hex);
        spell(Json, ["[", ",", "]"], "{\"photodna\":[@]}", &commas);
        spell(Json, ["[\n", ",\n", "\n]"], "[@]", &commas);
    } else {
        spell(PdqTool, lines, "@,100,ID", &hex);
        spell(PdqTool, lines, "@,ID", &hex);
        spell(PdqTool, lines, "hash=@,quality=100,filename=ID,", &hex);
        spell(Csv, lines, "@;100;ID", &hex);
        spell(PdqTool, lines, "hash=@,norm=128,delta=0,quality=100,filename=ID", &hex);
        spell(Signals, under("video_md5 0cc175b9c0f1b6a831c399e269772661\n"), "pdq @", &hex);
        spell(Signals, lines, "@ 'my list' POSITIVE_CLASS", &hex);
        spell(
            Csv,
            under("signal_type,signal_str,collab,category,tags\n"),
            "pdq,@,c,DISPUTED,",
            &hex,
        );
        spell(Csv, under("sha256,pdq\n"), &format!("{},@", "ab".repeat(32)), &hex);
    }
    all
}

fn hashes_and_ids(changes: &[Change]) -> Vec<(Vec<u8>, Option<String>)> {
    let parts = |change: &Change| match change {
        Change::Add(entry) => (entry.hash().to_vec(), entry.id().map(String::from)),
        other => panic!("{other:?}"),
    };
    changes.iter().map(parts).collect()
}

#[test]
fn every_text_gives_the_same_entries_however_it_is_saved() {
    for kind in [Kind::L2, Kind::Pdq] {
        let list = hashes(kind, 4);
        for Spelled { text, format, has_ids } in spellings(kind, &list) {
            let ids = (0..).map(|at| has_ids.then(|| format!("p{at}.jpg")));
            let expected: Vec<_> = list.iter().cloned().zip(ids).collect();
            for (bytes, named) in
                saved(&text).iter().zip([None, Some(format), None, None, None, None])
            {
                let (changes, report) = read(&ListOptions::new().format(named), "list", bytes)
                    .unwrap_or_else(|error| panic!("{error}\n{text}"));
                assert_eq!(report.format, Some(format), "{text}");
                assert!(hashes_and_ids(&changes) == expected, "{changes:?}\n{text}");
            }
        }
    }
}

#[test]
fn a_damaged_list_never_panics_or_shows_a_hash() {
    let mut random = fastrand::Rng::with_seed(1);
    for kind in [Kind::L2, Kind::Pdq] {
        let list = hashes(kind, 2);
        for Spelled { text, .. } in spellings(kind, &list) {
            for _ in 0..6 {
                let mut bytes = text.clone().into_bytes();
                let at = random.usize(..bytes.len());
                match random.u8(..3) {
                    0 => bytes.truncate(at),
                    1 => drop(bytes.remove(at)),
                    _ => bytes.insert(at, *random.choice(b"\",;\n[{ #\xe9\0").unwrap()),
                }
                let options = ListOptions::new().skip_invalid(random.bool());
                let shown =
                    format!("{:?}", read(&options, "list", &bytes).map(|(_, report)| report));
                let is_shown = |hash: &Vec<u8>| {
                    shown.contains(&hex(hash)[8..24]) || shown.contains(&base64(hash)[8..24])
                };
                assert!(!list.iter().any(is_shown), "{shown}");
            }
        }
    }
}

/// A first record that is lost must be reported, wherever it has a wrong character or was cut.
#[test]
fn a_damaged_first_hash_is_never_taken_for_a_title_or_a_header() {
    for kind in [Kind::L2, Kind::Pdq] {
        let list = hashes(kind, 4);
        let commas = decimals(&list[0], ",");
        for Spelled { text, .. } in spellings(kind, &list) {
            for hash in [hex(&list[0]), base64(&list[0]), commas.clone()] {
                let slips = (0..hash.len()).step_by(5).flat_map(|at| {
                    ["!", "l ", "..."]
                        .map(|slip| format!("{}{slip}{}", &hash[..at], &hash[at + 1..]))
                });
                let cuts = (hash.len() / 2..hash.len() - 4).step_by(7).map(|at| hash[..at].into());
                for damaged in slips.chain(cuts).filter(|_| text.contains(&hash)) {
                    let text = text.replacen(&hash, &damaged, 1);
                    if let Ok((changes, _)) = read(&ListOptions::new(), "list", text.as_bytes()) {
                        assert_eq!(changes.len(), list.len(), "{text}");
                    }
                }
            }
        }
    }
}

#[test]
fn binary_lists_give_the_same_entries() {
    let (wide, pdq) = (hashes(Kind::L2, 3), hashes(Kind::Pdq, 3));
    let by_column: Vec<u8> =
        (0..144).flat_map(|at| wide.iter().map(move |hash| hash[at])).collect();
    let bits =
        |byte: u8| (0..8).rev().flat_map(move |bit| i64::from(byte >> bit & 1).to_le_bytes());
    let pdq_bits: Vec<u8> = pdq.concat().into_iter().flat_map(bits).collect();
    for (name, kind, bytes, expected) in [
        ("a.bin", None, wide.concat(), &wide),
        ("a.bin.gz", None, gzip(&wide.concat()), &wide),
        ("a.bin", Some(Kind::Pdq), pdq.concat(), &pdq),
        ("a.raw", None, wide.concat(), &wide),
        ("a.raw", None, pdq.concat(), &pdq),
        ("a", None, npy("|u1", "False", "(3, 144)", &wide.concat()), &wide),
        ("a", None, gzip(&npy("|u1", "True", "(3, 144)", &by_column)), &wide),
        ("a", None, npy("<i8", "False", "(3, 256)", &pdq_bits), &pdq),
    ] {
        let (changes, _) = read(&ListOptions::new().kind(kind), name, &bytes).unwrap();
        assert_eq!(changes, expected.iter().map(|hash| add(hash, "", &[])).collect::<Vec<_>>());
    }
    let objects = npy("|O", "False", "(3, 144)", &[]);
    let error = read(&ListOptions::new(), "a", &objects).unwrap_err();
    assert_eq!(error.to_string(), "a: the array does not hold integers; save it as uint8");
}

#[test]
fn reading_in_bulk_equals_reading_record_by_record() {
    let mut random = fastrand::Rng::with_seed(2);
    for kind in [Kind::L2, Kind::Pdq] {
        let list = hashes(kind, 200_000 / kind.width() / 2);
        let mut text = String::new();
        for hash in &list {
            let (x, zeros) = (hex(hash), "0".repeat(2 * hash.len()));
            let odd = [
                format!("0x{}", &x[2..]),
                format!("{}\n{}", &x[..9], &x[10..]),
                format!("#{}", &x[1..]),
                zeros,
            ];
            text += odd.get(random.usize(..60)).unwrap_or(&x);
            text += ["\r\n", "\r", "\n\n", " \n"].get(random.usize(..12)).unwrap_or(&"\n");
        }
        let raw = [list.concat().repeat(2), vec![1]].concat();
        let array =
            npy("|u1", "False", &format!("({}, {})", list.len(), kind.width()), &list.concat());
        for (name, bytes) in [("a", text.as_bytes()), ("a.bin", &raw), ("a", &array)] {
            let options = ListOptions::new().kind(kind).skip_invalid(true);
            // No hex line is taken in bulk if it ends in a space.
            let spaced = text.replace("\r\n", "\n").replace(['\r', '\n'], " \n");
            let plain = if bytes == text.as_bytes() { spaced.as_bytes() } else { bytes };
            let (expected, report) = read(&options, name, plain).unwrap();
            let mut import = Import::new(options.clone());
            let found = import.read(options.read(name, bytes, None).unwrap()).unwrap();
            assert_eq!(format!("{found:?}"), format!("{report:?}"));
            let mut index = HashIndex::scan_only(kind);
            index.apply(import.into_changes()).unwrap();
            assert!(index.entries().map(|entry| add(entry.hash(), "", &[])).eq(expected));
            if bytes != text.as_bytes() {
                let listed =
                    list.iter().cycle().take(bytes.len() / list.concat().len() * list.len());
                assert!(index.entries().map(|entry| entry.hash()).eq(listed));
            }
        }
    }
}

#[test]
fn a_bin_file_is_not_examined() {
    for start in [&b"\x1f\x8b\x08"[..], b"\x93NUMPY", b"\xef\xbb\xbf", b"{\""] {
        let hash = [start, &[b'a'; 144][start.len()..]].concat();
        assert_eq!(read(&ListOptions::new(), "a.bin", &hash).unwrap().0, [add(&hash, "", &[])]);
    }
}

#[test]
fn an_interactive_reader_asks_for_no_more_than_one_record() {
    struct Waiting;
    impl Read for Waiting {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            panic!("the writer is waiting for its answer")
        }
    }
    for kind in [Kind::L2, Kind::Pdq] {
        for Spelled { text, format, .. } in spellings(kind, &hashes(kind, 1)) {
            let text = format!("{text}\n");
            let options = ListOptions::new().interactive(true).format_if_ambiguous(format);
            let list = options.read("pipe", text.as_bytes().chain(Waiting), None).unwrap();
            // The first query stops the reading, with `None` for an error.
            let stopped = list.for_each_query(|_| Err(None::<ListError>));
            assert!(matches!(stopped, Err(None)), "{text}");
        }
    }
}
