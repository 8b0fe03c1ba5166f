//! The `tamis hash` commands.

mod audit;
mod change;
mod csv;
mod image;
mod info;
mod lists;
mod matching;
mod print;
mod read;

use tamis::hash::Change;

use crate::{Status, progress, terminal::counted};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Match hashes or pictures against an index or a list
    Match(Box<matching::Arguments>),
    /// Make an index from lists
    Build(change::Build),
    /// Apply lists, or a provider's updates, to an index
    Add(change::Add),
    /// Remove entries by id
    Remove(change::ById),
    /// Keep entries out of every answer, whatever later imports say
    Disable(change::ById),
    /// Undo `disable`
    Enable(change::ById),
    /// Verify an index and describe it
    Info(info::Arguments),
    /// Print the PDQ hashes of pictures
    Image(image::Arguments),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Match(arguments) => arguments.run(),
            Self::Build(arguments) => arguments.run(),
            Self::Add(arguments) => arguments.run(),
            Self::Remove(arguments) => arguments.run(Change::Remove),
            Self::Disable(arguments) => arguments.run(Change::Disable),
            Self::Enable(arguments) => arguments.run(Change::Enable),
            Self::Info(arguments) => arguments.run(),
            Self::Image(arguments) => arguments.run(),
        }
    }
}
