//! Gathering lists and folders into one set of changes.

use tamis_hash::{Change, Changes, Entry, Error, HashIndex, Kind};
use tamis_picture::{ImageError, Pdq};

use crate::{ListError, ListOptions, ListReader, ListReport};

/// The entries and withdrawals of several lists, read in full before any index is touched.
///
/// The first hash sets the kind, unless the options name one. Drop an import that has failed.
#[derive(Debug)]
pub struct Import {
    options: ListOptions,
    changes: Option<Changes>,
    /// Withdrawals by id that came before the first hash, while the kind was unknown.
    early_removals: Vec<Change>,
    reports: Vec<ListReport>,
}

impl Import {
    /// Nothing read yet.
    pub fn new(options: ListOptions) -> Self {
        let changes = options.named_kind().map(Changes::new);
        Self { options, changes, early_removals: Vec::new(), reports: Vec::new() }
    }

    /// The kind of the hashes, once that is known.
    pub fn kind(&self) -> Option<Kind> {
        self.changes.as_ref().map(Changes::kind)
    }

    /// The options to open the next list with.
    pub fn options(&self) -> ListOptions {
        self.options.clone().expected_kind(self.kind())
    }

    /// What each list held.
    pub fn reports(&self) -> &[ListReport] {
        &self.reports
    }

    /// Reads a list to its end.
    pub fn read(&mut self, mut list: ListReader) -> Result<&ListReport, ListError> {
        if let Some(kind) = list.kind()? {
            list.read_into(self.changes_of(kind))?;
        }
        while let Some(change) = list.next_change()? {
            self.early_removals.push(change);
        }
        Ok(self.finish(list.report().clone()))
    }

    /// Takes hashed pictures, each with its id, as a list called `name`.
    pub fn read_images(
        &mut self,
        name: &str,
        images: impl IntoIterator<Item = (String, Result<Pdq, ImageError>)>,
    ) -> Result<&ListReport, ListError> {
        let mut report = ListReport { name: name.into(), ..ListReport::default() };
        for (id, hashed) in images {
            match hashed {
                Ok(pdq) if pdq.quality() < self.options.min_quality => report.low_quality += 1,
                Ok(pdq) => Entry::new(&pdq.to_bytes())
                    .and_then(|entry| {
                        self.changes_of(Kind::Pdq).push(Change::Add(entry.with_id(id)))
                    })
                    .map_err(|error| ListError::about(name, error))?,
                Err(error) if self.options.skip_invalid => {
                    report.skip(ListError::about(&id, error));
                    continue;
                }
                Err(error) => return Err(ListError::about(&id, error)),
            }
            report.hashes += 1;
        }
        Ok(self.finish(report))
    }

    fn changes_of(&mut self, kind: Kind) -> &mut Changes {
        self.changes.get_or_insert_with(|| {
            let mut changes = Changes::new(kind);
            // Only a hash of the wrong kind is refused, and these have none.
            self.early_removals.drain(..).for_each(|change| _ = changes.push(change));
            changes
        })
    }

    fn finish(&mut self, report: ListReport) -> &ListReport {
        self.reports.push(report);
        &self.reports[self.reports.len() - 1]
    }

    /// Everything read, for [`apply`](tamis_hash::HashIndex::apply) or
    /// [`update`](tamis_hash::HashIndex::update). With no hash to tell the kind, it is `l2-144`.
    pub fn into_changes(mut self) -> Changes {
        std::mem::replace(self.changes_of(Kind::L2), Changes::new(Kind::L2))
    }

    /// A new index of everything read.
    pub fn into_index(self) -> Result<HashIndex, Error> {
        let changes = self.into_changes();
        let mut index = HashIndex::new(changes.kind());
        index.apply(changes)?;
        Ok(index)
    }
}
