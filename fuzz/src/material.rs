//! What seeds are made of: `corpora/`, the manual's samples, and the property tests' generators.

use std::{fs, io::Write, path::Path};

use flate2::{Compression, write::GzEncoder};
use serde_json::Value;
use tamis_filter::Scheme;
use tamis_traffic::Record;

#[path = "../../crates/filter/tests/language/generate.rs"]
pub mod expressions;

/// A file, by its path in the repository.
pub fn file(path: &str) -> Vec<u8> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path);
    fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

pub fn text(path: &str) -> String {
    String::from_utf8(file(path)).unwrap()
}

/// The fenced blocks of a page that are in `language`.
pub fn samples(page: &str, language: &str) -> Vec<Vec<u8>> {
    let (page, fence) = (text(page), format!("```{language}"));
    let blocks = page.split(&fence).skip(1).filter_map(|rest| rest.split_once('\n'));
    blocks.filter_map(|(_, rest)| Some(rest.split_once("```")?.0.into())).collect()
}

/// The words of a page that are set as code.
pub fn code_words(page: &str) -> String {
    let page = text(page).replace("```", "");
    let spans = page.split('`').skip(1).step_by(2);
    spans.flat_map(|span| span.split(['(', ')', ','])).collect::<Vec<_>>().join(" ")
}

pub fn conformance_expressions() -> Vec<String> {
    let cases = text("corpora/conformance/cases.jsonl");
    let cases = cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    cases.filter_map(|case| Some(case["expr"].as_str()?.to_owned())).collect()
}

pub fn records(path: &str, scheme: &Scheme) -> Vec<Record> {
    text(path).lines().map(|line| Record::from_json(line, scheme).unwrap()).collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn utf16(text: &[u8]) -> Vec<u8> {
    let text = format!("\u{feff}{}", String::from_utf8_lossy(text));
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// `seeds`, each after the bytes that choose how a target reads it.
pub fn tagged(tag: &[u8], seeds: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<Vec<u8>> {
    seeds.into_iter().map(|seed| [tag, seed.as_ref()].concat()).collect()
}

/// For the targets whose input is a series of choices.
pub fn noise(count: u64, length: usize) -> Vec<Vec<u8>> {
    let seed = |number| {
        let mut bytes = vec![0; length];
        fastrand::Rng::with_seed(number).fill(&mut bytes);
        bytes
    };
    (0..count).map(seed).collect()
}
