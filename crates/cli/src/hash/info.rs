//! `info`: verifies an index and describes it.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    io::{self, Write},
    path::PathBuf,
};

use serde_json::json;
use tamis::hash::HashIndex;

use crate::{
    Status,
    terminal::{Plain, json_line},
};

/// How many labels are listed. A label such as a file's name can differ for every entry.
const LABELS_SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// The index file
    index: PathBuf,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<Status> {
        let index = HashIndex::open(&self.index)?;
        let bytes = self.index.metadata()?.len();
        let disabled: Vec<_> = index.disabled_ids().collect();
        let labels = label_counts(&index);
        let mut out = io::stdout().lock();
        if self.json {
            let line = json!({
                "kind": index.kind().name(),
                "entries": index.len(),
                "disabled_ids": disabled,
                "bytes": bytes,
                "digest": index.digest(),
                "labels": labels,
            });
            json_line(out, &line)?;
            return Ok(Status::Done);
        }
        writeln!(out, "kind      {}", index.kind())?;
        writeln!(out, "entries   {}", index.len())?;
        writeln!(out, "pending   {}", index.pending())?;
        writeln!(out, "method    {}", index.method())?;
        writeln!(out, "bytes     {bytes}")?;
        writeln!(out, "digest    {}", index.digest())?;
        let mut labels = Vec::from_iter(labels);
        labels.sort_by_key(|&(_, count)| Reverse(count));
        for (label, count) in labels.iter().take(LABELS_SHOWN) {
            writeln!(out, "label     {} ({count})", Plain(label))?;
        }
        if labels.len() > LABELS_SHOWN {
            writeln!(
                out,
                "label     and {} more, which --json lists",
                labels.len() - LABELS_SHOWN
            )?;
        }
        for id in disabled {
            writeln!(out, "disabled  {}", Plain(id))?;
        }
        Ok(Status::Done)
    }
}

fn label_counts(index: &HashIndex) -> BTreeMap<&str, usize> {
    let mut counts = BTreeMap::new();
    for label in index.entries().flat_map(|entry| entry.labels()) {
        *counts.entry(label).or_default() += 1;
    }
    counts
}
