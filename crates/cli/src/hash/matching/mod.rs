//! `match`: its arguments, and the reviewer that they describe.

mod run;

use std::{num::NonZeroUsize, path::PathBuf};

use anyhow::ensure;
use clap::builder::{PathBufValueParser, TypedValueParser};
use tamis::hash::{
    HashIndex, Kind, Threshold,
    list::Format,
    review::{Reviewer, Watchlist},
};

use self::run::Run;
use super::{
    audit::Audit,
    lists::{ListArgument, parse_threshold, warn_if_empty},
    print::{Printer, Style},
    read::{Reading, formats},
};
use crate::{
    Status,
    input::or_standard_input,
    terminal::{Plain, note},
};

#[derive(clap::Args)]
#[command(after_help = "Any list may carry settings of its own, after commas:\n  \
    PATH,name=NAME,threshold=N,threshold-squared=N,format=FORMAT,kind=KIND\n\
    and an allow-list may be limited to some lists with for=NAME.")]
pub struct Arguments {
    /// An index, a list of hashes, or a folder of pictures
    #[arg(value_name = "INDEX|LIST", value_parser = lists())]
    list: ListArgument,

    /// Lists of hashes, pictures, or folders of pictures [default: standard input]
    queries: Vec<PathBuf>,

    /// The greatest Euclidean distance that matches, or bits for PDQ, or `none` [default: 220, or 31 bits]
    #[arg(long, value_name = "N", value_parser = parse_threshold, allow_negative_numbers = true)]
    threshold: Option<Threshold>,

    /// The greatest squared Euclidean distance that matches
    #[arg(long, value_name = "N", conflicts_with = "threshold", allow_negative_numbers = true)]
    threshold_squared: Option<u64>,

    /// Give every hit, not only the nearest
    #[arg(long)]
    all: bool,

    /// Give the N nearest hits
    #[arg(long, value_name = "N", conflicts_with = "all", value_parser = crate::numbers::positive)]
    nearest: Option<NonZeroUsize>,

    /// Try pictures in all eight orientations
    #[arg(long)]
    rotations: bool,

    /// Search this index or list too
    #[arg(long, value_name = "LIST", value_parser = lists())]
    also: Vec<ListArgument>,

    /// Suppress the hits of a query that matches this index, list or folder
    #[arg(long, value_name = "LIST", value_parser = lists())]
    allow: Vec<ListArgument>,

    /// The threshold of allow-lists [default: 100, or 14 bits]
    #[arg(long, value_name = "N", value_parser = parse_threshold, requires = "allow")]
    allow_threshold: Option<Threshold>,

    /// Search only entries that have one of the labels given so
    #[arg(long)]
    label: Vec<String>,

    /// Pass over entries that have this label
    #[arg(long, value_name = "LABEL")]
    exclude_label: Vec<String>,

    /// Answer N queries at a time; 1 serves a pipe
    #[arg(long, value_name = "N", value_parser = crate::numbers::positive)]
    batch: Option<NonZeroUsize>,

    #[command(flatten)]
    style: Style,

    /// Print only each query's name and outcome
    #[arg(long)]
    verdict_only: bool,

    /// Exit with status 1 if anything matches
    #[arg(long)]
    fail_on_match: bool,

    /// Append a record of every load and decision to this file
    #[arg(long, value_name = "FILE")]
    audit_log: Option<PathBuf>,

    #[command(flatten)]
    reading: Reading,

    /// The format of the queries [default: detected]
    #[arg(long, value_name = "FORMAT", value_parser = formats(), hide_possible_values = true, help_heading = "Reading")]
    query_format: Option<Format>,
}

fn lists() -> impl TypedValueParser<Value = ListArgument> {
    PathBufValueParser::new().try_map(ListArgument::parse)
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<Status> {
        let queries = or_standard_input(self.queries.clone());
        let paths = self.searched().chain(&self.allow).map(|list| &list.path).chain(&queries);
        ensure!(
            paths.clone().filter(|path| *path == "-").count() <= 1,
            "standard input can be read only once"
        );

        let audit = Audit::open(self.audit_log.as_deref(), paths)?;
        let reviewer = self.reviewer(&audit)?;
        let mut printer = Printer::new(self.style, self.verdict_only);
        printer.names_lists = !self.also.is_empty();
        printer.names_sources = queries.len() > 1;
        Run::new(&self, reviewer, printer, audit).answer(&queries)
    }

    fn searched(&self) -> impl Iterator<Item = &ListArgument> + Clone {
        std::iter::once(&self.list).chain(&self.also)
    }

    /// Whether `--format` applies to the queries, because no list is read from text.
    fn has_only_indexes(&self) -> bool {
        self.searched().chain(&self.allow).all(|list| HashIndex::is_index_file(&list.path))
    }

    fn reviewer(&self, audit: &Audit) -> anyhow::Result<Reviewer> {
        let names: Vec<_> = self.searched().map(ListArgument::name).collect();
        ensure!(
            self.searched().all(|list| list.covers.is_empty()),
            "only an allow-list takes for=NAME"
        );
        for name in self.allow.iter().flat_map(|allow| &allow.covers) {
            ensure!(
                names.contains(name),
                "for={name} names no list; the lists are {}",
                names.join(", ")
            );
        }
        let load = |list: &ListArgument, kind, threshold: &dyn Fn(Kind) -> Threshold| {
            let (list, sources) =
                audit.log_failure(&list.name(), list.load(&self.reading, kind, threshold))?;
            warn_if_empty(&list);
            audit.record(|log| log.record_load(&list, &sources)).map(|()| list)
        };
        let threshold = |_| {
            self.threshold_squared.map(Threshold::squared).or(self.threshold).unwrap_or_default()
        };
        let mut reviewer = Reviewer::new(load(&self.list, None, &threshold)?);
        for list in &self.also {
            reviewer = reviewer.also(load(list, None, &threshold)?);
        }
        let threshold = |kind| self.allow_threshold.unwrap_or(Threshold::for_allow_list(kind));
        for list in &self.allow {
            let covers: Vec<_> = list.covers.iter().map(String::as_str).collect();
            let list = load(list, only_kind(&reviewer), &threshold)?;
            reviewer = reviewer.allow(list, &covers);
        }
        let reviewer = self.label.iter().fold(reviewer, Reviewer::label);
        let reviewer = self.exclude_label.iter().fold(reviewer, Reviewer::exclude_label);
        for label in reviewer.unused_labels() {
            note(format_args!("warning: no entry has the label {}", Plain(label)));
        }
        let count = if self.all { usize::MAX } else { self.nearest.map_or(1, NonZeroUsize::get) };
        Ok(reviewer
            .nearest_k(count)
            .rotations(self.rotations)
            .min_quality(self.reading.min_quality))
    }
}

/// The kind of the lists, if they have one and the same.
fn only_kind(reviewer: &Reviewer) -> Option<Kind> {
    let mut kinds = reviewer.lists().iter().filter_map(Watchlist::kind);
    kinds.next().filter(|&first| kinds.all(|kind| kind == first))
}
