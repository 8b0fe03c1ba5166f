//! The `tamis hash` commands, run as a user runs them.

#![cfg(all(unix, feature = "hash"))]

mod changes;
mod matching;
mod slips;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;
use tempfile::TempDir;

const TAMIS: &str = env!("CARGO_BIN_EXE_tamis");

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A scratch copy of `corpora/hashes`.
struct Folder(TempDir);

struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        let mut copy = Command::new("cp");
        copy.arg("-R").arg(repository().join("corpora/hashes/.")).arg(folder.0.path());
        assert!(copy.status().unwrap().success());
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// A shell command that finds `tamis` on its path.
    fn command(&self, line: &str) -> Command {
        let path = format!(
            "{}:{}",
            Path::new(TAMIS).parent().unwrap().display(),
            env::var("PATH").unwrap()
        );
        let mut command = Command::new("sh");
        command.args(["-c", line]).current_dir(&self.0).env("PATH", path);
        command
    }

    fn run(&self, line: &str) -> Ran {
        let output = self.command(line).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code().unwrap(), out, err }
    }

    fn ok(&self, line: &str) -> Ran {
        let ran = self.run(line);
        assert_eq!(ran.status, 0, "{line}\n{}", ran.err);
        ran
    }

    /// Runs a command that must be refused with `cause`.
    fn refused(&self, line: &str, cause: &str) -> Ran {
        let ran = self.run(line);
        assert!(
            ran.status == 2 && ran.err.contains(cause),
            "{line}: status {}\n{}",
            ran.status,
            ran.err
        );
        ran
    }

    /// The ids that each query matches: `a b|c|` for two hits, one and none.
    fn hits(&self, arguments: &str) -> String {
        let ids = |line: &Value| {
            let hits = line["matches"].as_array().unwrap().iter();
            hits.map(|hit| hit["id"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
        };
        let lines = json_lines(&self.ok(&format!("tamis hash match --json {arguments}")).out);
        lines.iter().map(ids).collect::<Vec<_>>().join("|")
    }
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A 144-byte hash in hex, which starts with these bytes.
fn hash(start: &[u8]) -> String {
    (0..144).map(|at| format!("{:02x}", start.get(at).copied().unwrap_or(at as u8))).collect()
}

fn lines<const N: usize>(starts: [[u8; 2]; N]) -> String {
    starts.map(|start| hash(&start) + "\n").concat()
}
