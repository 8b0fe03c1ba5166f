mod faults;
mod limits;
mod providers;
mod saved;
mod spellings;

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use tamis_hash::{Change, Entry, Kind};

use super::*;

/// Seeded hashes. The first starts with zeros, which count.
fn hashes(kind: Kind, count: usize) -> Vec<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(7);
    let mut hashes = vec![vec![0; kind.width()]; count];
    hashes.iter_mut().for_each(|hash| random.fill(hash));
    hashes[0][..2].fill(0);
    hashes
}

fn hex(hash: &[u8]) -> String {
    const_hex::encode(hash)
}

fn base64(hash: &[u8]) -> String {
    base64::Engine::encode(&base64::engine::general_purpose::STANDARD, hash)
}

fn decimals(hash: &[u8], separator: &str) -> String {
    hash.iter().map(u8::to_string).collect::<Vec<_>>().join(separator)
}

fn read(
    options: &ListOptions,
    name: &str,
    bytes: &[u8],
) -> Result<(Vec<Change>, ListReport), ListError> {
    let mut changes = Vec::new();
    let list = options.read(name, bytes, Some(bytes.len() as u64))?;
    let report = list.for_each_change(|change| {
        changes.push(change);
        Ok::<_, ListError>(())
    })?;
    Ok((changes, report))
}

fn changes(text: &str) -> Vec<Change> {
    read(&ListOptions::new(), "list", text.as_bytes()).unwrap().0
}

fn entry(hash: &[u8], id: &str, labels: &[&str]) -> Entry {
    Entry::new(hash).unwrap().with_id(id).with_labels(labels.iter().copied())
}

fn add(hash: &[u8], id: &str, labels: &[&str]) -> Change {
    Change::Add(entry(hash, id, labels))
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// `text` as other programs save it.
fn saved(text: &str) -> [Vec<u8>; 6] {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        text.into(),
        text.replace('\n', "\r").into(),
        gzip(text.as_bytes()),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
    ]
}

fn npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}
