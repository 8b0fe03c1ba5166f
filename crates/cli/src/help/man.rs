//! `tamis man`.

use std::{
    fs,
    io::{self, Write as _},
    path::{Path, PathBuf},
};

use anyhow::Context as _;
use clap::{Args, Command};
use clap_mangen::{
    Man,
    roff::{Roff, bold, roman},
};

use super::examples;
use crate::Status;

const EXIT_STATUS: [(&str, &str); 3] = [
    ("0", "Done, with or without matches."),
    ("1", "A check that you asked for failed."),
    ("2", "Bad usage or bad input."),
];

const ENVIRONMENT: [(&str, &str); 1] =
    [("TAMIS_SIMD", "If it is \"portable\", no vector instructions are chosen.")];

#[derive(Args)]
pub struct Arguments {
    /// Write a page for every command into this folder, in place of printing the first
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self, tamis: Command) -> anyhow::Result<Status> {
        let mut tamis = tamis.disable_help_subcommand(true);
        tamis.build();
        match self.output {
            Some(folder) => write_pages(&tamis, &folder)?,
            None => io::stdout().write_all(&page(&tamis)?)?,
        }
        Ok(Status::Done)
    }
}

/// The words that run a command, such as `tamis hash add`.
fn words(command: &Command) -> &str {
    command.get_bin_name().unwrap_or(command.get_name())
}

fn write_pages(command: &Command, folder: &Path) -> anyhow::Result<()> {
    let path = folder.join(format!("{}.1", words(command).replace(' ', "-")));
    let page = page(command)?;
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(&path, page))
        .with_context(|| format!("cannot write {}", path.display()))?;
    command.get_subcommands().try_for_each(|inner| write_pages(inner, folder))
}

fn page(command: &Command) -> io::Result<Vec<u8>> {
    let man = Man::new(command.clone()).source(concat!("tamis ", env!("CARGO_PKG_VERSION")));
    let mut page = Vec::new();
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    if command.has_subcommands() {
        man.render_subcommands_section(&mut page)?;
    }

    // clap_mangen would run these lines together as one paragraph.
    let mut end = Roff::new();
    if let Some(notes) = command.get_after_help() {
        end.control("SH", ["NOTES"]).control("nf", []);
        end.text([roman(notes.to_string())]).control("fi", []);
    }
    end.control("SH", ["EXAMPLES"]);
    for (purpose, line) in examples::of(words(command)) {
        end.control("TP", []).text([roman(format!("{purpose}:"))]);
        end.control("nf", []).text([bold(*line)]).control("fi", []);
    }
    if words(command) == "tamis" {
        for (title, items) in [("EXIT STATUS", &EXIT_STATUS[..]), ("ENVIRONMENT", &ENVIRONMENT)] {
            end.control("SH", [title]);
            for &(term, meaning) in items {
                end.control("TP", []).text([bold(term)]).text([roman(meaning)]);
            }
        }
    }
    end.to_writer(&mut page)?;
    Ok(page)
}
