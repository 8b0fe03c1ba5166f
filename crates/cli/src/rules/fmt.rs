//! `tamis fmt`: expressions in their canonical spelling.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, ensure};
use tamis::{
    RuleFile,
    analysis::{expression_from_json, expression_to_json, format_expression, format_file},
};
use tamis_diagnostic::Source;

use super::{load::read, report::Report};
use crate::{
    Status,
    input::or_standard_input,
    terminal::{Plain, note},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// Rule files. Only their expressions change, and SecLang stays as it is [default: standard input]
    #[arg(value_name = "RULES")]
    files: Vec<PathBuf>,

    /// A rule file, in place of RULES; repeatable
    #[arg(long = "rules", value_name = "FILE")]
    rule_files: Vec<PathBuf>,

    /// One expression, in place of files
    #[arg(short, long, value_name = "EXPR", allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["files", "rule_files", "write"])]
    expression: Option<String>,

    /// Name the files that would change, and exit with status 1 if there is any
    #[arg(long, group = "mode")]
    check: bool,

    /// Rewrite the files, in place of printing them
    #[arg(short, long, group = "mode")]
    write: bool,

    /// Print the syntax tree of one expression as JSON
    #[arg(long, group = "mode")]
    json: bool,

    /// Read a syntax tree in JSON, and print its expression
    #[arg(long, group = "mode")]
    from_json: bool,
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<Status> {
        if let Some(text) = &self.expression {
            return self.one_expression(text);
        }
        let paths = or_standard_input([&self.rule_files[..], &self.files].concat());
        ensure!(!self.write || paths.iter().all(|it| it != Path::new("-")), "--write needs files");
        let mut status = Status::Done;
        // No file is written unless all can be formatted.
        let mut rewrites = Vec::new();
        for path in &paths {
            let (name, bytes) = read(path)?;
            if self.json || self.from_json {
                let source = Source::decode(&name, &bytes)
                    .map_err(|fault| anyhow!("{name}:{}: {}", fault.line(), fault.message()))?;
                self.one_expression(source.text())?;
                continue;
            }
            let formatted = format_file(&RuleFile::new(&name, &*bytes))?;
            match formatted.map(|text| encoded_like(&bytes, &text)) {
                Some(_) if self.check => {
                    writeln!(Report, "{}", Plain(&name))?;
                    status = Status::CheckFailed;
                }
                Some(formatted) if self.write => rewrites.push((path, name, formatted)),
                None if self.check || self.write => {}
                formatted => Report.write_all(&formatted.unwrap_or(bytes))?,
            }
        }
        for (path, name, bytes) in rewrites {
            replace(path, &bytes).with_context(|| format!("cannot write {name}"))?;
            note(format_args!("formatted {}", Plain(&name)));
        }
        Ok(status)
    }

    fn one_expression(&self, text: &str) -> anyhow::Result<Status> {
        let result = match (self.json, self.from_json) {
            (true, _) => expression_to_json(text)?,
            (_, true) => expression_from_json(text)?,
            _ => format_expression(text)?,
        };
        if self.check {
            return Ok(if result == text.trim_end() { Status::Done } else { Status::CheckFailed });
        }
        writeln!(Report, "{result}")?;
        Ok(Status::Done)
    }
}

/// With the byte-order mark and the encoding of `original`.
fn encoded_like(original: &[u8], text: &str) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    match original {
        [0xef, 0xbb, 0xbf, ..] => marked.into(),
        [0xff, 0xfe, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xfe, 0xff, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.into(),
    }
}

/// All at once, so that a full disk cannot leave half a file.
fn replace(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    let path = path.canonicalize()?;
    let permissions = fs::metadata(&path)?.permissions();
    ensure!(!permissions.readonly(), "it is read-only");
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    new.write_all(bytes)?;
    new.as_file().set_permissions(permissions)?;
    new.as_file().sync_all()?;
    new.persist(&path)?;
    Ok(())
}
