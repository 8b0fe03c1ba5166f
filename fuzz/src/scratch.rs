//! A folder for the files that targets write, and that rules may name.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

const FILES: [(&str, &str); 5] = [
    ("words", "# phrases\nab\nunion select\n"),
    ("nets", "10.0.0.0/8, ::1\n192.0.2.7 # one\n"),
    ("map", "20127 (US-ASCII)\n0141:4c 00e9:65\n"),
    ("more.conf", "SecRule ARGS \"@pmFromFile words\" id:70001,pass\n"),
    ("loop.conf", "Include loop.conf\n"),
];

/// A path in this process's own folder.
pub fn path(name: &str) -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        // A fuzzer never unwinds, so nothing could remove a folder under /tmp.
        let all = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/scratch");
        let folder = all.join(std::process::id().to_string());
        fs::create_dir_all(&folder).unwrap();
        FILES.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
        folder
    });
    FOLDER.join(name)
}

/// Whether SecLang text might name a file. Only letters are compared, so that no continued line or
/// encoding hides a directive.
pub fn names_files(rules: &[u8]) -> bool {
    holds_any(rules, u8::is_ascii_alphabetic, &["include", "pmf", "matchf", "mapfile"])
}

/// Whether it might name one outside the folder.
pub fn may_leave(rules: &[u8]) -> bool {
    let is_mark = |byte: &u8| byte.is_ascii_graphic() && *byte != b'\\';
    names_files(rules) && holds_any(rules, is_mark, &["/", "..", "~", "${"])
}

fn holds_any(text: &[u8], keep: fn(&u8) -> bool, words: &[&str]) -> bool {
    let kept = text.iter().copied().filter(keep).map(|byte| char::from(byte.to_ascii_lowercase()));
    let kept: String = kept.collect();
    words.iter().any(|word| kept.contains(word))
}

#[test]
fn paths_out_of_the_folder_are_seen() {
    for rules in ["Inc\\\nlude /a", "SecRule A \"@pmF .\\\n.\"", "I\0n\0c\0l\0u\0d\0e\0 \0/\0"] {
        assert!(may_leave(rules.as_bytes()), "{rules}");
    }
    assert!(!may_leave(b"Include *.conf") && !may_leave(b"SecRule A \"@rx /../\""));
}
