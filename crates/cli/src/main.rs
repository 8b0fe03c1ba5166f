//! The `tamis` command: arguments and printing over the `tamis` library.

#![forbid(unsafe_code)]

#[cfg(feature = "hash")]
mod hash;
mod help;
mod input;
mod numbers;
mod progress;
#[cfg(feature = "proxy")]
mod proxy;
#[cfg(feature = "rules")]
mod rules;
mod terminal;

use std::{io, num::NonZeroUsize, process::ExitCode};

use clap::{CommandFactory as _, FromArgMatches as _, Parser, Subcommand};

/// Checks requests against firewall rules, and perceptual hashes against a list.
#[derive(Parser)]
#[command(name = "tamis", version, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// Threads to use [default: every core]
    #[arg(long, global = true, value_name = "N", value_parser = numbers::positive)]
    threads: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
enum Command {
    #[cfg(feature = "rules")]
    #[command(flatten)]
    Rules(Box<rules::Command>),
    /// Protect a site, as a reverse proxy in front of it
    #[cfg(feature = "proxy")]
    Proxy(Box<proxy::Arguments>),
    /// Match perceptual hashes against a list
    #[cfg(feature = "hash")]
    #[command(subcommand)]
    Hash(hash::Command),
    /// Print a script that completes these commands in a shell
    Completions(help::Completions),
    /// Print the man page, or write one for every command
    Man(help::man::Arguments),
}

/// How a command ended; the number is its exit status.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Done = 0,
    CheckFailed = 1,
    BadInput = 2,
}

fn run(arguments: Arguments) -> anyhow::Result<Status> {
    if let Some(threads) = arguments.threads {
        rayon::ThreadPoolBuilder::new().num_threads(threads.get()).build_global()?;
    }
    match arguments.command {
        #[cfg(feature = "rules")]
        Command::Rules(command) => command.run(),
        #[cfg(feature = "proxy")]
        Command::Proxy(arguments) => arguments.run(),
        #[cfg(feature = "hash")]
        Command::Hash(command) => command.run(),
        Command::Completions(arguments) => arguments.run(Arguments::command()),
        Command::Man(arguments) => arguments.run(Arguments::command()),
    }
}

/// Exits on bad usage, or after printing the help.
fn parse_arguments() -> Arguments {
    let mut tamis = help::with_examples(Arguments::command());
    let parsed = Arguments::from_arg_matches(&tamis.get_matches_mut());
    parsed.unwrap_or_else(|error| error.format(&mut tamis).exit())
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        let direct = cause.downcast_ref::<io::Error>().map(io::Error::kind);
        let in_json = cause.downcast_ref().and_then(serde_json::Error::io_error_kind);
        direct.or(in_json) == Some(io::ErrorKind::BrokenPipe)
    })
}

fn main() -> ExitCode {
    let status = match run(parse_arguments()) {
        Ok(status) => status,
        Err(error) if is_closed_pipe(&error) => Status::Done,
        // These come laid out, and already safe to print.
        #[cfg(feature = "rules")]
        Err(error) if error.downcast_ref().is_some_and(rules::has_diagnostics) => {
            terminal::note(error);
            Status::BadInput
        }
        Err(error) => {
            terminal::note(format_args!("error: {}", terminal::Plain(&format!("{error:#}"))));
            Status::BadInput
        }
    };
    ExitCode::from(status as u8)
}
