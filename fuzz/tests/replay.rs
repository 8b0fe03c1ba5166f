//! Runs each target on its seeds, and on the inputs that once showed a fault.

use std::{collections::BTreeSet, fs, panic::catch_unwind, path::Path};

use tamis_fuzz::targets::ALL;

fn folder(name: &str) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap().map(Result::unwrap)
}

#[test]
fn seeds() {
    for target in ALL {
        let seeds = (target.seeds)();
        assert!(seeds.len() > 5, "{} has few seeds", target.name);
        for (number, seed) in seeds.iter().enumerate() {
            assert!(catch_unwind(|| (target.run)(seed)).is_ok(), "{}: seed {number}", target.name);
        }
        (target.words)();
    }
}

#[test]
fn regressions() {
    for name in folder("regressions").map(|entry| entry.file_name().into_string().unwrap()) {
        let target = ALL.iter().find(|target| target.name == name).expect("no such target");
        for path in folder(&format!("regressions/{name}")).map(|entry| entry.path()) {
            let input = fs::read(&path).unwrap();
            assert!(catch_unwind(|| (target.run)(&input)).is_ok(), "{}", path.display());
        }
    }
}

#[test]
fn each_target_has_a_binary() {
    let files = folder("fuzz_targets").map(|entry| entry.file_name().into_string().unwrap());
    let expected = ALL.iter().map(|target| format!("{}.rs", target.name));
    assert_eq!(files.collect::<BTreeSet<_>>(), expected.collect());
}
