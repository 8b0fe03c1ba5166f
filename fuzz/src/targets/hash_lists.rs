//! The readers of hash lists. Two bytes choose the format and the options, and the rest is a file.

use std::io::Read;

use tamis::hash::{
    Change, HashIndex, Kind,
    list::{Format, Import, ListError, ListOptions},
};

use crate::{Target, checks, material};

pub const TARGET: Target = Target { name: "hash_lists", run, seeds, words };

/// A little gzip can hold a great many.
const MOST_CHANGES: usize = 200;

fn run(input: &[u8]) {
    let Some((&[format, flags], file)) = input.split_first_chunk() else { return };
    let options = ListOptions::new()
        .format(Format::ALL.get(usize::from(format)).copied())
        .kind([None, None, Some(Kind::L2), Some(Kind::Pdq)][usize::from(flags % 4)])
        .skip_invalid(flags & 4 != 0);
    let size = Some(file.len() as u64);
    let changes = read(&options, file, size).inspect_err(checks::message).ok();
    // How much comes out of damaged gzip before the fault depends on the size of the reads.
    if file.first() == Some(&0x1f) {
        return;
    }
    let trickled = read(&options, checks::Trickle(file, 5 + file.len() / 16), size).ok();
    assert_eq!(trickled, changes, "a pipe gave other entries than a file");

    let mut import = Import::new(options);
    let report = import.options().read("list", file, size).and_then(|list| import.read(list));
    if let (Ok(report), Some(changes)) = (report, changes) {
        report.errors.iter().for_each(checks::message);
        let imported = import.into_changes();
        let mut index = HashIndex::scan_only(imported.kind());
        index.apply(imported).unwrap();
        let was_read = |hash: &[u8]| {
            let adds = |it: &Change| matches!(it, Change::Add(it) | Change::AddOnce(it) if it.hash() == hash);
            changes.len() == MOST_CHANGES || changes.iter().any(adds)
        };
        assert!(index.entries().all(|entry| was_read(entry.hash())));
    }
}

fn read(
    options: &ListOptions,
    file: impl Read + Send,
    size: Option<u64>,
) -> Result<Vec<Change>, ListError> {
    let mut changes = Vec::new();
    let read = options.read("list", file, size)?.for_each_change(|change| {
        changes.push(change);
        if changes.len() < MOST_CHANGES { Ok(()) } else { Err(None) }
    });
    read.err().flatten().map_or(Ok(changes), Err)
}

fn seeds() -> Vec<Vec<u8>> {
    let start = |name| {
        let text = material::text(&format!("corpora/hashes/{name}"));
        text.split_inclusive('\n').take(if name == "tuesday.xml" { 99 } else { 4 }).collect()
    };
    let mut texts: Vec<String> = ["list.txt", "partner.csv", "tuesday.xml"].map(start).into();
    let (pdq, base64) = ("5a0f".repeat(16), "Wg/+".repeat(48));
    let decimals = ["7", "250", "31"].repeat(48).join(", ");
    let shapes = [
        "HEX\nHEX\n",
        "BASE\n",
        "a.jpg [DECIMALS]\n",
        "Id;PDQ;Quality;Category\n\"a;1\";HEX;90;b\n",
        "HEX,100,a.jpg\n",
        "hash=HEX,quality=100,filename=a.jpg\n",
        "pdq HEX a b\n",
        r#"[{"id":"a","hash":[DECIMALS],"labels":["b"]},"BASE"]"#,
        r#"{"data":[{"id":"7","type":"HASH_PDQ","indicator":"HEX","tags":["a"]},{"id":9,"should_delete":true}]}"#,
        r#"{"hashRecords":[{"signalType":"ImagePDQ","hashValue":"HEX","hashStatus":"Withdrawn"}]}"#,
        r#"{"value":[{"MediaID":1,"Category":2,"AlternativeHashes":[{"HashName":"PhotoDNA","HashValue":"BASE"}]}]}"#,
    ];
    let fill = |it: &str| it.replace("HEX", &pdq).replace("BASE", &base64);
    texts.extend(shapes.map(|it| fill(it).replace("DECIMALS", &decimals)));
    texts.push(format!("{}\n{}\n{}\n", &base64[..76], &base64[76..152], &base64[152..]));
    texts.push(format!("{0}\n{0}\n{0}\n{0}\n{1}\n", pdq, &pdq[..32]));

    let mut files: Vec<Vec<u8>> = texts.into_iter().map(Vec::from).collect();
    let array = b"{'descr': '|u1', 'fortran_order': False, 'shape': (2, 32), }\n";
    let raw = material::noise(1, 64).concat();
    files.push([b"\x93NUMPY\x01\0", &[array.len() as u8, 0][..], array, &raw].concat());
    files.extend([raw, material::gzip(&files[3]), material::utf16(&files[3])]);
    material::tagged(&[0xff, 0], files)
}

fn words() -> String {
    material::code_words("docs/hash-lists.md") + " <![CDATA[ ]]> &amp; <!-- sep= 0x == <i8 <f4 True"
}
