//! The arguments that give rules their indexes of pictures.

use std::{collections::HashSet, path::PathBuf, sync::Mutex};

use anyhow::{Context, ensure};
use tamis::{Compiler, ImageIndex, hash::Threshold};

use crate::terminal::{Plain, note};

#[derive(clap::Args)]
#[command(next_help_heading = "Images in rules")]
pub struct ImageArguments {
    /// A PDQ index or list, for image_listed(bytes, "NAME"); repeatable
    #[arg(long, value_name = "NAME=FILE", value_parser = named_file)]
    pub image_index: Vec<(String, PathBuf)>,

    /// How near a picture must be to an entry
    #[arg(long, value_name = "BITS", default_value_t = 31, requires = "image_index")]
    image_threshold: u8,

    /// The indexes that had entries at an earlier load, which a reload must not find empty.
    #[arg(skip)]
    filled: Mutex<HashSet<String>>,
}

fn named_file(argument: &str) -> anyhow::Result<(String, PathBuf)> {
    let (name, path) = argument.split_once('=').context("expected NAME=FILE")?;
    Ok((name.into(), path.into()))
}

impl ImageArguments {
    pub fn offer(&self, compiler: &mut Compiler) -> anyhow::Result<()> {
        let threshold = Threshold::distance(self.image_threshold.into())?;
        let mut names = HashSet::new();
        for (name, path) in &self.image_index {
            ensure!(names.insert(name), "the index `{name}` is given twice");
            let index = ImageIndex::load(path)?.with_threshold(threshold)?;
            let mut filled = self.filled.lock().unwrap_or_else(|it| it.into_inner());
            if !index.is_empty() {
                filled.insert(name.clone());
            } else {
                let emptied = "is now empty; restart if no picture is meant to be listed";
                ensure!(!filled.contains(name), "error: {} {emptied}", path.display());
                note(Plain(&format!(
                    "warning: {} is empty, so nothing will match it",
                    path.display()
                )));
            }
            compiler.image_index(name, &index);
        }
        Ok(())
    }
}
