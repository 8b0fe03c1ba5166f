//! Runs the two programs.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::request::Request;

#[derive(clap::Args)]
pub struct Engines {
    /// The tamis binary
    #[arg(long)]
    tamis: PathBuf,
    /// The program built from reference.cc
    #[arg(long)]
    reference: PathBuf,
    /// Where each suite's rules and requests are left
    #[arg(long)]
    work: PathBuf,
}

#[derive(Debug, Deserialize)]
pub struct Verdict {
    pub action: String,
    pub matched: Vec<String>,
    #[serde(default)]
    details: Vec<Detail>,
    #[serde(default)]
    notice_codes: Vec<String>,
}

#[derive(Debug, Deserialize)]
struct Detail {
    id: String,
    #[serde(default)]
    message: String,
}

impl Verdict {
    /// The rule's message, if it matched.
    pub fn message(&self, id: &str) -> Option<&str> {
        let detail = self.details.iter().rfind(|detail| detail.id == id);
        self.matched
            .iter()
            .any(|matched| matched == id)
            .then(|| detail.map_or("", |detail| &detail.message))
    }
}

impl Engines {
    /// The verdicts of tamis and of the reference on each request.
    pub fn run(
        &self,
        name: &str,
        rules: &str,
        requests: &[Request],
    ) -> Result<Vec<(Verdict, Verdict)>> {
        fs::create_dir_all(&self.work)?;
        let files =
            ["conf", "jsonl"].map(|extension| self.work.join(format!("{name}.{extension}")));
        fs::write(&files[0], rules)?;
        write_requests(requests, File::create(&files[1])?)?;
        let ours = verdicts(
            &self.tamis,
            // libmodsecurity has one reading of a request, and refuses nothing of its own accord.
            &[
                "eval",
                "--json",
                "--backtracking-steps=1000000",
                "--normalize-urls=off",
                "--partial-request=pass",
                "--invalid-host=pass",
            ],
            &files,
            requests.len(),
        )?;
        let theirs = verdicts(&self.reference, &[], &files, requests.len())?;
        let mut pairs = Vec::from_iter(ours.into_iter().zip(theirs));
        // tamis refuses a malformed head whatever the rules say, so only their matches can be compared.
        for (ours, theirs) in &mut pairs {
            if ours.notice_codes.iter().any(|code| code == "malformed_request") {
                ensure!(ours.action == "block", "{name}: a malformed request was not refused");
                ours.action.clone_from(&theirs.action);
            }
        }
        Ok(pairs)
    }
}

pub fn write_requests(requests: &[Request], out: impl Write) -> Result<()> {
    let mut out = BufWriter::new(out);
    for request in requests {
        serde_json::to_writer(&mut out, request)?;
        writeln!(out)?;
    }
    Ok(out.flush()?)
}

fn verdicts(
    program: &Path,
    options: &[&str],
    files: &[PathBuf],
    count: usize,
) -> Result<Vec<Verdict>> {
    let name = program.display();
    let output = Command::new(program)
        .args(options)
        .args(files)
        .output()
        .with_context(|| format!("cannot run {name}"))?;
    ensure!(
        output.status.success(),
        "{name} failed ({}):\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    let verdicts = serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter()
        .collect::<Result<Vec<Verdict>, _>>()?;
    ensure!(
        verdicts.len() == count,
        "{name} gave {} verdicts for {count} requests",
        verdicts.len()
    );
    Ok(verdicts)
}
