//! The committed header is the one that the source gives.

use std::{env, fs, path::Path};

use regex_automata::meta::Regex;

/// In the order of the header.
const MODULES: &str = "status pointers compiler list store message field rules policy inspection \
                       transaction verdict index changes image uploads";

/// cbindgen would show these wrappers as typedefs, so it is given the pointers that they stand for.
const POINTERS: [(&str, &str); 3] = [
    (r"\bText<'\w+>", "*const c_char"),
    (r"\bArray<'\w+, (\w+<'\w+>|\*const c_char)>", "*const $1"),
    (r"\bArrayOut<'\w+, (\w+)>", "*mut $1"),
];

fn replace_all(text: &str, pattern: &str, replacement: &str) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for captures in Regex::new(pattern).unwrap().captures_iter(text) {
        let span = captures.get_match().unwrap().span();
        result += &text[copied..span.start];
        captures.interpolate_string_into(text, replacement, &mut result);
        copied = span.end;
    }
    result + &text[copied..]
}

fn generate(root: &Path) -> String {
    let read = |module| fs::read_to_string(root.join(format!("src/{module}.rs"))).unwrap();
    let mut source: String =
        MODULES.split(' ').map(|it| format!("mod {it} {{\n{}}}\n", read(it))).collect();
    source = replace_all(&source, r"pub struct (Text|Array|ArrayOut)<", "struct Unused$1<");
    source = replace_all(&source, r"(impl<[^>]*>) (Text|Array|ArrayOut)<", "$1 Unused<");
    for (wrapper, pointer) in POINTERS {
        source = replace_all(&source, wrapper, pointer);
    }
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tamis_h.rs");
    fs::write(&path, source).unwrap();

    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let mut header = Vec::new();
    let builder = cbindgen::Builder::new().with_config(config).with_src(path);
    builder.generate().unwrap().write(&mut header);
    let header = String::from_utf8(header).unwrap();
    // The statuses have the library's prefix alone.
    replace_all(&header, r"(?m)^  (?:TAMIS_)?([A-Z_]+ = )", "  TAMIS_$1")
}

#[test]
fn the_header_has_not_drifted() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (path, header) = (root.join("include/tamis.h"), generate(root));
    if env::var_os("UPDATE_HEADER").is_some() {
        fs::write(&path, &header).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == header,
        "tamis.h is out of date: run `UPDATE_HEADER=1 cargo test -p tamis-c`"
    );
}
