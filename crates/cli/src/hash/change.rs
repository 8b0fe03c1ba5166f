//! `build`, `add`, `remove`, `disable` and `enable`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::ensure;
use serde_json::json;
use tamis::hash::{
    Change, Changes, HashIndex, Summary,
    list::{ListReport, read_ids},
};

use super::{audit::Audit, counted, progress, read::Reading};
use crate::{
    Status,
    input::{Input, or_standard_input},
    terminal::{Plain, note},
};

#[derive(clap::Args)]
pub struct Build {
    /// Lists of hashes, or folders of pictures [default: standard input]
    #[arg(value_name = "LIST")]
    lists: Vec<PathBuf>,

    /// The index to write
    #[arg(short, long, value_name = "INDEX")]
    output: PathBuf,

    /// Let an empty index replace one that has entries
    #[arg(long)]
    allow_empty: bool,

    #[command(flatten)]
    reporting: Reporting,

    #[command(flatten)]
    reading: Reading,
}

#[derive(clap::Args)]
pub struct Add {
    /// The index to change
    index: PathBuf,

    /// Lists, providers' updates in the order issued, or folders of pictures [default: standard input]
    #[arg(value_name = "LIST")]
    lists: Vec<PathBuf>,

    #[command(flatten)]
    reporting: Reporting,

    #[command(flatten)]
    reading: Reading,
}

#[derive(clap::Args)]
pub struct ById {
    /// The index to change
    index: PathBuf,

    /// The entries' ids
    #[arg(value_name = "ID", required_unless_present = "ids_from")]
    ids: Vec<String>,

    /// Read more ids from a file, one a line
    #[arg(long, value_name = "FILE")]
    ids_from: Option<PathBuf>,

    #[command(flatten)]
    reporting: Reporting,
}

#[derive(clap::Args)]
struct Reporting {
    /// Print the counts as JSON
    #[arg(long)]
    json: bool,

    /// Append a record of the change to this file
    #[arg(long, value_name = "FILE")]
    audit_log: Option<PathBuf>,
}

struct Changed {
    index: HashIndex,
    summary: Summary,
    sources: Vec<ListReport>,
    ids: Vec<String>,
}

impl Build {
    pub fn run(self) -> anyhow::Result<Status> {
        let lists = or_standard_input(self.lists.clone());
        self.reporting.make_change(&self.output, &lists, || self.build(&lists))
    }

    fn build(&self, lists: &[PathBuf]) -> anyhow::Result<Changed> {
        // Saving checks this too, but only after a build that may be long.
        let (name, is_index) = (self.output.display(), HashIndex::is_index_file(&self.output));
        ensure!(
            is_index || !self.output.metadata().is_ok_and(|it| it.is_file() && it.len() > 0),
            "{name} is not an index, so it is left as it is; choose another name or delete it"
        );
        let import = self.reading.import(lists, self.reading.options())?;
        let (sources, mut changes) = (import.reports().to_vec(), import.into_changes());
        let bar = progress::of_building(&mut changes);
        let mut index = HashIndex::new(changes.kind());
        let summary = index.apply(changes)?;
        bar.finish_and_clear();

        let old = is_index.then(|| HashIndex::open(&self.output));
        if let Some(Ok(old)) = &old {
            ensure!(
                self.allow_empty || old.is_empty() || !index.is_empty(),
                "the lists hold no entries, so {name} is left as it was; --allow-empty replaces it"
            );
        }
        let kept = index.save_keeping_disabled(&self.output)?;
        if let Some(Err(error)) = old {
            let cause = error.to_string();
            note(format_args!(
                "warning: {}; whatever was disabled in it is enabled again",
                Plain(&cause)
            ));
        }
        if kept > 0 {
            let entries = counted(kept, "entry stays", "entries stay");
            note(format_args!("{entries} disabled, as in the index replaced"));
        }
        Ok(Changed { index, summary, sources, ids: Vec::new() })
    }
}

impl Add {
    pub fn run(self) -> anyhow::Result<Status> {
        let lists = or_standard_input(self.lists.clone());
        self.reporting.make_change(&self.index, &lists, || {
            let options =
                self.reading.options().expected_kind(HashIndex::open(&self.index)?.kind());
            let import = self.reading.import(&lists, options)?;
            let (sources, mut changes) = (import.reports().to_vec(), import.into_changes());
            let bar = progress::of_building(&mut changes);
            let (index, summary) = HashIndex::update(&self.index, changes)?;
            bar.finish_and_clear();
            Ok(Changed { index, summary, sources, ids: Vec::new() })
        })
    }
}

impl ById {
    pub fn run(self, change: fn(String) -> Change) -> anyhow::Result<Status> {
        self.reporting.make_change(&self.index, self.ids_from.as_slice(), || {
            let mut ids = self.ids.clone();
            if let Some(path) = &self.ids_from {
                let Input { name, reader, .. } = Input::open(path)?;
                ids.extend(read_ids(&name, reader)?);
            }
            let before = HashIndex::open(&self.index)?;
            let mut changes = Changes::new(before.kind());
            ids.iter().try_for_each(|id| changes.push(change(id.clone())))?;
            let (index, summary) = HashIndex::update(&self.index, changes)?;
            // An id that names no entry is not logged, since it could be a hash given by mistake.
            ids.retain(|id| before.get(id).is_some());
            Ok(Changed { index, summary, sources: Vec::new(), ids })
        })
    }
}

impl Reporting {
    /// Opens the audit log, makes the change, and reports it.
    fn make_change(
        &self,
        path: &PathBuf,
        inputs: &[PathBuf],
        change: impl FnOnce() -> anyhow::Result<Changed>,
    ) -> anyhow::Result<Status> {
        let audit = Audit::open(self.audit_log.as_deref(), inputs.iter().chain([path]))?;
        let name = path.display().to_string();
        let Changed { index, summary, sources, ids } = audit.log_failure(&name, change())?;
        let in_words = |(name, count)| {
            let what = match name {
                "superseded" => "superseded by a later record with the same id",
                "kept_disabled" => "still disabled",
                "unknown" => "not found",
                name => name,
            };
            (count > 0).then(|| counted(count, what, what))
        };
        let counts: Vec<_> = summary.counts().into_iter().filter_map(in_words).collect();
        let counts = if counts.is_empty() { "no change".into() } else { counts.join(", ") };
        let entries = counted(index.len(), "entry", "entries");
        note(format_args!("{}: {counts}; it holds {entries} ({})", Plain(&name), index.kind()));
        if index.is_empty() {
            note(format_args!("warning: {} is empty, so nothing will match", Plain(&name)));
        }
        audit.record(|log| log.record_change(&name, &index, &summary, &sources, &ids))?;
        if self.json {
            let skipped: u64 = sources.iter().map(|source| source.skipped).sum();
            let mut line =
                json!({"kind": index.kind().name(), "entries": index.len(), "skipped": skipped});
            summary.counts().into_iter().for_each(|(key, count)| line[key] = count.into());
            writeln!(io::stdout(), "{line}")?;
        }
        Ok(Status::Done)
    }
}
