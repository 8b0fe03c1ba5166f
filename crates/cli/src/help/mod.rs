//! What the command says of itself: examples in `--help`, shell completions and man pages.

mod examples;
pub mod man;

use std::io::{self, Write as _};

use clap::{Args, Command};
use clap_complete::Shell;

use crate::Status;

/// Ends the help of `tamis`, and of each command under it, with its examples.
pub fn with_examples(tamis: Command) -> Command {
    add_examples(tamis, "tamis")
}

fn add_examples(command: Command, words: &str) -> Command {
    let mut text = command.get_after_help().map(|notes| format!("{notes}\n\n")).unwrap_or_default();
    let style = command.get_styles().get_header();
    text += &format!("{style}Examples:{style:#}");
    for (purpose, line) in examples::of(words) {
        text += &format!("\n  # {purpose}\n  {line}\n");
    }
    command.after_help(text).mut_subcommands(|inner| {
        let words = format!("{words} {}", inner.get_name());
        add_examples(inner, &words)
    })
}

#[derive(Args)]
pub struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut tamis: Command) -> anyhow::Result<Status> {
        // `generate` would panic on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut tamis, "tamis", &mut script);
        io::stdout().write_all(&script)?;
        Ok(Status::Done)
    }
}
