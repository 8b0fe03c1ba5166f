//! The commands on rules, run as a user runs them.

mod bench;
mod cases;
mod check;
mod diff;
mod eval;
mod explain;
#[cfg(unix)]
mod fields;
mod format;
mod limits;
mod profile;
mod saving;
mod streaming;

use std::{fmt, fs, process::Command};

use serde_json::Value;
use tempfile::TempDir;

const RULES: &str = r#"rules:
  - id: audit
    action: log
    description: Anything under /admin
    expression: http.request.uri.path contains "/admin"
  - id: no-admin
    action: block
    expression: http.request.uri.path contains "/admin" and ip.src ne 192.0.2.1
  - id: no-curl
    action: challenge
    expression: http.user_agent contains "curl"
"#;

const SECLANG: &str = r#"SecRuleEngine On
SecRequestBodyAccess On
SecAction "id:1,phase:1,nolog,pass,setvar:tx.blocking_inbound_anomaly_score=0"
SecRule ARGS "@contains evil" "id:2,phase:2,pass,log,t:lowercase,severity:CRITICAL,tag:sample,\
    msg:'An evil argument',logdata:'%{MATCHED_VAR}',setvar:tx.blocking_inbound_anomaly_score=+5"
SecRule TX:blocking_inbound_anomaly_score "@ge 5" "id:3,phase:2,deny,log,msg:'Score exceeded'"
SecRule RESPONSE_STATUS "^5" "id:4,phase:3,deny,log"
"#;

const RATE_LIMIT: &str = r#"[{"id": "slow", "action": "block", "expression": "http.request.method eq \"GET\"",
  "ratelimit": {"characteristics": ["ip.src"], "period": 60, "requests_per_period": 2, "mitigation_timeout": 60}}]"#;

const TRAFFIC: &str = r#"{"ip":"192.0.2.9","uri":"/"}
{"ip":"192.0.2.9","uri":"/admin"}

{"ip":"192.0.2.1","uri":"/admin?q=EVIL\u001b[2J"}
{"ip":"192.0.2.9","uri":"/api","headers":{"User-Agent":"curl/8"},"response":{"status":500}}
"#;

/// A folder that holds the samples, where commands run.
struct Folder(TempDir);

struct Output {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("rules.yaml", RULES).write("rules.conf", SECLANG);
        folder.write("limit.json", RATE_LIMIT).write("traffic.jsonl", TRAFFIC);
        folder
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.0.path().join(name), content).unwrap();
        self
    }

    /// `words` are split at spaces, and `more` are added as they are.
    fn command(&self, words: &str, more: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tamis"));
        command.current_dir(self.0.path()).args(words.split(' ')).args(more);
        command
    }

    fn run(&self, words: &str) -> Output {
        self.run_with(words, &[], "")
    }

    fn run_with(&self, words: &str, more: &[&str], input: &str) -> Output {
        let mut command = assert_cmd::Command::from_std(self.command(words, more));
        let output = command.write_stdin(input).output().unwrap();
        Output {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Output {
    fn json(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// One member of each line.
    fn column(&self, member: &str) -> Value {
        self.json().iter().map(|line| line[member].clone()).collect()
    }

    #[track_caller]
    fn assert_refused(&self, cause: &str) {
        assert!(self.status == 2 && self.stderr.contains(cause), "{self}");
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "status {}\n--- stdout\n{}--- stderr\n{}", self.status, self.stdout, self.stderr)
    }
}
