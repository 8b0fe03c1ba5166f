//! The index file through damage, interruptions and rival writers.

use std::{fs, path::PathBuf};

use tempfile::TempDir;

use super::*;
use crate::BadFile;

const PAGE: usize = 4096;

fn saved() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("list.tamis");
    index_of([add("a", 1), add("b", 2)]).save(&path).unwrap();
    (folder, path)
}

fn many() -> Changes {
    changes((0..5000).map(|_| add("", 9)))
}

fn refusal(path: &PathBuf, bytes: &[u8]) -> BadFile {
    fs::write(path, bytes).unwrap();
    match HashIndex::open_file(path) {
        Err(bad) => bad,
        _ => panic!("expected a refusal"),
    }
}

#[test]
fn every_altered_byte_and_every_other_length_is_refused() {
    let (_folder, path) = saved();
    HashIndex::update(&path, changes([add("c", 3)])).unwrap();
    let good = fs::read(&path).unwrap();
    for at in (0..good.len()).filter(|&at| at < 80 || at % 7 == 0) {
        let mut bad = good.clone();
        bad[at] ^= 1 << (at % 8);
        assert!(
            matches!(refusal(&path, &bad), BadFile::Checksum(_) | BadFile::TextMode),
            "byte {at}"
        );
        assert!(HashIndex::is_index_file(&path), "byte {at}");
    }
    for len in [1, 8, 63].into_iter().chain((64..good.len()).step_by(64)) {
        assert!(matches!(refusal(&path, &good[..len]), BadFile::Truncated { .. }), "{len} bytes");
    }
    assert!(matches!(refusal(&path, &[&good[..], b"x"].concat()), BadFile::Trailing(1)));
    assert!(matches!(refusal(&path, b""), BadFile::NotAnIndex));
    assert!(matches!(refusal(&path, &[7; 288]), BadFile::NotAnIndex));
}

#[test]
fn an_append_cut_short_anywhere_leaves_the_old_index_and_can_be_redone() {
    let (_folder, path) = saved();
    let old = fs::read(&path).unwrap();
    HashIndex::update(&path, changes((0..20).map(|_| add("", 3)))).unwrap();
    let new = fs::read(&path).unwrap();
    assert_eq!(old[PAGE..], new[PAGE..old.len()], "an append alters no mapped byte");

    let under_way = under_way(&old, &new);
    for len in [old.len(), old.len() + 1, old.len() + 640, new.len()] {
        fs::write(&path, &under_way[..len]).unwrap();
        assert_eq!(ids(&HashIndex::open(&path).unwrap()), ["a", "b"]);
        HashIndex::update(&path, changes([add("d", 4)])).unwrap();
        assert_eq!(ids(&HashIndex::open(&path).unwrap()), ["a", "b", "d"]);
    }
}

#[test]
fn a_reader_keeps_its_version_until_it_reloads() {
    let (_folder, path) = saved();
    let mut reader = HashIndex::open(&path).unwrap();
    let base = Arc::clone(&reader.base);
    HashIndex::update(&path, changes([Change::Remove("a".into())])).unwrap();
    assert_eq!(matching(&reader, 1), ["a"]);
    assert!(reader.reload().unwrap() && !reader.reload().unwrap());
    assert!(matching(&reader, 1).is_empty() && Arc::ptr_eq(&base, &reader.base));

    HashIndex::update(&path, many()).unwrap();
    assert_eq!(ids(&reader), ["b"]);
    assert!(reader.reload().unwrap());
    assert_eq!((reader.len(), reader.pending()), (5001, 0));

    fs::remove_file(&path).unwrap();
    fs::write(&path, "not an index").unwrap();
    assert!(reader.reload().is_err());
    assert_eq!(matching(&reader, 2), ["b"]);
}

#[test]
fn writers_lose_nothing_and_readers_never_see_a_torn_file() {
    let (_folder, path) = saved();
    let path = &path;
    std::thread::scope(|scope| {
        let write = |writer: u8| {
            scope.spawn(move || {
                for turn in 0..8 {
                    let mut update = if turn == 4 { many() } else { changes([]) };
                    update.push(add(&format!("{writer}-{turn}"), 5)).unwrap();
                    HashIndex::update(path, update).unwrap();
                }
            })
        };
        let (writers, mut seen) = ([0, 1, 2].map(write), 0);
        while !writers.iter().all(|writer| writer.is_finished()) {
            let len = HashIndex::open(path).unwrap().len();
            assert!(len >= std::mem::replace(&mut seen, len));
        }
    });
    let index = HashIndex::open(path).unwrap();
    assert_eq!((matching(&index, 5).len(), index.len()), (24, 2 + 24 + 15_000));
}

#[test]
fn saving_over_another_writers_change_is_refused() {
    let (_folder, path) = saved();
    let mut index = HashIndex::open(&path).unwrap();
    for id in ["c", "d"] {
        index
            .apply(changes([add(id, 3), Change::Disable("a".into()), Change::Remove("c".into())]))
            .unwrap();
        index.save(&path).unwrap();
    }
    assert_eq!(HashIndex::open(&path).unwrap().digest(), index.digest());
    HashIndex::update(&path, changes([add("theirs", 4)])).unwrap();
    assert!(matches!(index.save(&path), Err(Error::Conflict { .. })));
    assert_eq!(ids(&HashIndex::open(&path).unwrap()), ["a", "b", "d", "theirs"]);
}

#[test]
fn a_killed_writers_draft_is_cleared_away() {
    let (folder, path) = saved();
    fs::write(folder.path().join(".list.tamis.x1y2z3.tamis-draft"), "half an index").unwrap();
    index_of([]).save(&path).unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_file_starts_owner_only_and_a_rebuild_keeps_its_mode_and_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let (folder, path) = saved();
    let mode = || fs::metadata(&path).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(), 0o600);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    let link = folder.path().join("link");
    symlink(&path, &link).unwrap();
    HashIndex::update(&link, many()).unwrap();
    assert_eq!(
        (mode(), link.is_symlink(), HashIndex::open(&path).unwrap().len()),
        (0o640, true, 5002)
    );
    assert!(matches!(index_of([]).save(&folder), Err(Error::Io { .. })));
}

/// The file with a field of its header changed, and the header's checksum made to hold.
fn resealed(file: &[u8], at: usize, field: &[u8]) -> Vec<u8> {
    let mut file = file.to_vec();
    file[at..][..field.len()].copy_from_slice(field);
    let sum = xxhash_rust::xxh3::xxh3_64(&file[..56]);
    file[56..64].copy_from_slice(&sum.to_le_bytes());
    file
}

/// The file as it is while a record is being written: the old header, with room reserved.
pub(super) fn under_way(old: &[u8], new: &[u8]) -> Vec<u8> {
    resealed(&[&old[..PAGE], &new[PAGE..]].concat(), 48, &(new.len() as u64).to_le_bytes())
}

#[test]
fn a_transfer_in_text_mode_is_named() {
    let (_folder, path) = saved();
    let good = fs::read(&path).unwrap();
    let latin: String = good.iter().map(|&byte| char::from(byte)).collect();
    let recoded = |text: String| text.chars().map(|c| c as u8).collect::<Vec<_>>();
    for bytes in [
        recoded(latin.replace("\r\n", "\n")),
        recoded(latin.replace('\n', "\r\n")),
        recoded(latin.replace("\r\n", "\r")),
        good.iter().map(|byte| byte & 0x7F).collect(),
        String::from_utf8_lossy(&good).into_owned().into(),
        format!("\u{feff}{latin}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        latin.into(),
    ] {
        assert!(matches!(refusal(&path, &bytes), BadFile::TextMode), "{:?}", &bytes[..16]);
        assert!(HashIndex::is_index_file(&path));
    }
    assert!(matches!(refusal(&path, "\u{feff}TAMIS\r\n0123".as_bytes()), BadFile::NotAnIndex));
}

#[test]
fn sizes_that_a_file_only_claims_are_refused() {
    let (_folder, path) = saved();
    let good = fs::read(&path).unwrap();
    let huge = (1_u64 << 60).to_le_bytes();
    let long = resealed(&resealed(&good, 32, &huge), 48, &huge);
    assert!(matches!(
        refusal(&path, &long),
        BadFile::Truncated { expected: 0x1000_0000_0000_0000, .. }
    ));

    // The length of the array of hashes, which follows that of the digest.
    let mut many = good.clone();
    many[PAGE + 128..][..8].copy_from_slice(&huge);
    let end = u64::from_le_bytes(*good[16..].first_chunk().unwrap()) as usize;
    let sum = xxhash_rust::xxh3::xxh3_64(&many[PAGE..end]);
    assert!(matches!(
        refusal(&path, &resealed(&many, 24, &sum.to_le_bytes())),
        BadFile::Malformed("array")
    ));
}

#[test]
fn saving_replaces_neither_a_newer_index_nor_any_other_file() {
    let (_folder, path) = saved();
    let good = fs::read(&path).unwrap();
    let newer = resealed(&good, 8, &[2]);
    assert!(matches!(refusal(&path, &newer), BadFile::Newer(2)));
    for (bytes, cause) in [(&newer[..], "needs a newer version"), (b"notes", "is not an index")] {
        fs::write(&path, bytes).unwrap();
        for error in
            [index_of([]).save(&path).err(), index_of([]).save_keeping_disabled(&path).err()]
        {
            assert!(error.unwrap().to_string().contains(cause));
        }
        assert_eq!(fs::read(&path).unwrap(), bytes);
    }
    for replaceable in [0, 3, PAGE] {
        fs::write(&path, &good[..replaceable]).unwrap();
        index_of([]).save(&path).unwrap();
    }
}
