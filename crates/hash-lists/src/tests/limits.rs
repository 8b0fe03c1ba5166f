//! Each limit on a list, just under and just over, and input that never ends.

use std::io::{self, Read};

use super::*;

const LIMIT: usize = 4096;

fn options() -> ListOptions {
    ListOptions::new().max_record_bytes(LIMIT)
}

/// Checks that `list(most)` holds one hash, and that `list(most + step)` is refused.
fn check(most: usize, step: usize, cause: &str, list: impl Fn(usize) -> String) {
    let hash = hex(&hashes(Kind::Pdq, 1)[0]);
    let read = |size| {
        read(&options(), "list", list(size).replace('@', &hash).replace('\'', "\"").as_bytes())
    };
    assert_eq!(read(most).unwrap().1.hashes, 1, "{cause}");
    let error = read(most + step).unwrap_err();
    assert!(error.to_string().contains(cause), "{error}");
    let can_be_raised = !cause.contains("nested");
    assert_eq!(error.setting(), can_be_raised.then_some(ListSetting::MaxRecordBytes), "{error}");
}

fn page(inside: &str) -> String {
    format!(
        "<queryResult><images><image><member id='7'/><id>e</id>{inside}\
         <fingerprints><pdq>@</pdq></fingerprints></image></images></queryResult>"
    )
}

#[test]
fn lines_rows_and_records_end_at_the_limit() {
    let x = |count| "x".repeat(count);
    let line = "line 2: the line is over the limit of 4096 bytes";
    check(LIMIT, 1, line, |size| format!("@\n#{}", x(size - 1)));
    check(LIMIT - 65, 1, line, |size| format!("pdq,md5\n@,{}", x(size)));
    check(LIMIT - 68, 1, "the row is over", |size| format!("pdq,md5\n@,'x\n{}'\n", x(size)));
    check(LIMIT - 69, 1, "the record is over", |size| format!("{{'pdq':'@','id':'{}'}}", x(size)));
    let tags = |count| format!("{{'pdq':'@','tag':[{}]}}", vec!["1"; count].join(","));
    check((LIMIT - 67) / 4, 1, "the record is over", tags);
}

#[test]
fn markup_may_be_far_longer_than_what_is_kept_of_it() {
    let (x, most) = (|count| "x".repeat(count), 64 * LIMIT);
    let cause = "the markup of one record is over the limit of 262144 bytes";
    check(most - 2048, 4096, cause, |size| page(&format!("<note>{}</note>", x(size))));
    check(most - 2048, 4096, cause, |size| format!("{{\n'md5':'{}','pdq':'@'}}", x(size)));
    check(most - 83, 1, "the line is over", |size| {
        format!("{{'data':[]}}\n{{'pdq':'@','md5':'{}'}}", x(size))
    });
    let many = format!("[\n{}null]", "null,".repeat(most));
    assert_eq!(read(&options(), "list", many.as_bytes()).unwrap().1.without_hash, most as u64 + 1);
}

#[test]
fn nesting_ends_at_the_limit() {
    let cause = "nested over the limit of 128 deep";
    check(128, 1, cause, |depth| format!("{}\n'@'{}", "[".repeat(depth), "]".repeat(depth)));
    check(128, 1, cause, |depth| page(&("<a>".repeat(depth - 3) + &"</a>".repeat(depth - 3))));
}

#[test]
fn a_pdq_tools_line_has_few_hashes() {
    let line = |count| format!("{}90,a.jpg", format!("{},", "5a".repeat(32)).repeat(count));
    assert_eq!(changes(&line(16)).len(), 16);
    let error = read(&options(), "list", line(17).as_bytes()).unwrap_err();
    assert_eq!(error.to_string(), "list, line 1: 17 hashes on one line, expected 1 or 8");
}

/// Reads a list in bulk, and gives the number of its hashes.
fn import(options: ListOptions, name: &str, source: impl Read + Send) -> Result<u64, ListError> {
    Ok(Import::new(options.clone()).read(options.read(name, source, None)?)?.hashes)
}

#[test]
fn an_endless_record_is_refused_after_little_of_it() {
    let columns = npy("|u1", "True", "(9, 144)", &[]);
    for (start, filler, cause) in [
        (&b""[..], b'a', "the line is over"),
        (b"#", b'a', "the line is over"),
        (b"id,pdq\n\"a", b'\n', "the row is over"),
        (b"[\"", b'a', "the markup of one record"),
        (b"[", b'1', "the markup of one record"),
        (b"[", b'[', "nested over"),
        (b"<queryResult>", b'a', "the markup of one record"),
        (b"<queryResult><!--", b'a', "the markup of one record"),
        (&columns, 0, "not what its header says"),
    ] {
        let mut rest = io::repeat(filler).take(1 << 20);
        let error = import(options(), "list", start.chain(&mut rest)).unwrap_err().to_string();
        assert!(error.contains(cause) && rest.limit() > 0, "{error}");
    }
}

#[test]
fn an_array_that_only_claims_many_rows_is_refused() {
    for order in ["True", "False"] {
        let array = npy("|u1", order, &format!("({}, 144)", u64::MAX), &[0; 144]);
        assert!(
            import(options(), "a", &array[..]).unwrap_err().to_string().contains("header says")
        );
    }
}

#[test]
fn gzip_unpacks_16_mib_at_any_ratio_and_more_at_a_lists() {
    let mut best = GzEncoder::new(Vec::new(), Compression::best());
    best.write_all(&[0; 1 << 20]).unwrap();
    let mebibyte = best.finish().unwrap();
    let unpack = |packed: &[u8]| import(options().kind(Kind::Pdq), "a.bin.gz", packed);
    assert_eq!(unpack(&mebibyte.repeat(16)).unwrap(), 1 << 19);
    let error = unpack(&[mebibyte.repeat(16), gzip(&[0; 32])].concat()).unwrap_err();
    assert!(error.to_string().contains("unpacks to over 200 times its size"), "{error}");

    // Hashes that do not compress bring the ratio to about 190, or 215.
    let mixed = |ratio: usize| {
        let count = ((17 << 20) / ratio - 17 * mebibyte.len()) / 32;
        [gzip(&hashes(Kind::Pdq, count).concat()), mebibyte.repeat(17)].concat()
    };
    assert!(unpack(&mixed(190)).is_ok() && unpack(&mixed(215)).is_err());
}

#[test]
fn a_numpy_header_ends_at_the_limit() {
    let array = |len: usize| {
        let header = "{'descr': '|u1', 'fortran_order': False, 'shape': (1, 144), }";
        let header = format!("{header}{}\n", " ".repeat(len - header.len() - 1));
        [b"\x93NUMPY\x02\0", &(len as u32).to_le_bytes()[..], header.as_bytes(), &[7; 144]].concat()
    };
    assert_eq!(import(options(), "a", &array(64 << 10)[..]).unwrap(), 1);
    let error = import(options(), "a", &array((64 << 10) + 1)[..]).unwrap_err();
    assert!(error.to_string().contains("at most 64 KiB"), "{error}");
}
