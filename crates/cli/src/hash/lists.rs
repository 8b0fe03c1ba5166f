//! The lists that `match` searches: `PATH[,SETTING=VALUE...]`.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use tamis::hash::{
    HashIndex, Kind, Threshold,
    list::{Format, ListReport},
    review::Watchlist,
};

use super::{counted, read::Reading};
use crate::terminal::{Plain, note};

#[derive(Clone, Default)]
pub struct ListArgument {
    pub path: PathBuf,
    name: Option<String>,
    threshold: Option<Threshold>,
    format: Option<Format>,
    kind: Option<Kind>,
    /// The lists that an allow-list is for.
    pub covers: Vec<String>,
}

pub fn parse_threshold(text: &str) -> anyhow::Result<Threshold> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(Threshold::UNLIMITED);
    }
    let threshold = text.parse().ok().and_then(|distance| Threshold::distance(distance).ok());
    threshold.context("expected a number from 0 up, or `none`")
}

impl ListArgument {
    pub fn parse(argument: PathBuf) -> anyhow::Result<Self> {
        let mut list = Self::default();
        let Some(mut text) = argument.to_str() else { return Ok(Self { path: argument, ..list }) };
        // A file's own name can hold commas and equals signs.
        while !Path::new(text).exists()
            && let Some((rest, setting)) = text.rsplit_once(',')
            && let Some((key, value)) = setting.split_once('=')
        {
            match key {
                "name" => list.name = Some(value.into()),
                "threshold" => list.threshold = Some(parse_threshold(value)?),
                "threshold-squared" => list.threshold = Some(Threshold::squared(value.parse()?)),
                "format" => list.format = Some(value.parse().ok().context("unknown format")?),
                "kind" => list.kind = Some(value.parse()?),
                "for" => list.covers.push(value.into()),
                _ => bail!(
                    "expected name, threshold, threshold-squared, format, kind or for before `=`"
                ),
            }
            text = rest;
        }
        Ok(Self { path: text.into(), ..list })
    }

    pub fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.path.display().to_string())
    }

    /// Opens the index, or reads the list or folder.
    pub fn load(
        &self,
        reading: &Reading,
        expected_kind: Option<Kind>,
        default_threshold: impl Fn(Kind) -> Threshold,
    ) -> anyhow::Result<(Watchlist, Vec<ListReport>)> {
        let name = self.name();
        let threshold = |kind| self.threshold.unwrap_or_else(|| default_threshold(kind));
        let kind = self.kind.or(reading.kind);
        if HashIndex::is_index_file(&self.path) {
            let index = HashIndex::open(&self.path)?;
            let found = index.kind();
            for expected in kind.into_iter().chain(expected_kind) {
                ensure!(
                    expected == found,
                    "{name}: the index holds {found} hashes, expected {expected}"
                );
            }
            return Ok((Watchlist::new(&name, index, threshold(found)).context(name)?, Vec::new()));
        }
        let options = reading
            .options()
            .format(self.format.or(reading.format))
            .kind(kind)
            .expected_kind(expected_kind);
        let import = reading.import(std::slice::from_ref(&self.path), options)?;
        let (sources, threshold) =
            (import.reports().to_vec(), threshold(import.kind().unwrap_or(Kind::L2)));
        let (list, summary) =
            Watchlist::from_import(&name, import, threshold).with_context(|| name.clone())?;
        if summary.superseded > 0 {
            let entries = counted(summary.superseded, "entry was", "entries were");
            note(format_args!(
                "{}: {entries} superseded by a later record with the same id",
                Plain(&name)
            ));
        }
        Ok((list, sources))
    }
}

pub fn warn_if_empty(list: &Watchlist) {
    if list.index().is_empty() {
        note(format_args!("warning: {} is empty, so nothing will match it", Plain(list.name())));
    }
}
