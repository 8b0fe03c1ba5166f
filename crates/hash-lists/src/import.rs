//! Gathering lists and folders into one set of changes.

use tamis_hash::{Change, Changes, Entry, Error, HashIndex, Kind};
use tamis_picture::{ImageError, Pdq};

use crate::{ListError, ListOptions, ListReader, ListReport, record::Record};

/// The entries and withdrawals of several lists, read in full before any index is touched.
///
/// The first hash sets the kind, unless the options name one. Drop an import that has failed.
#[derive(Debug)]
pub struct Import {
    options: ListOptions,
    changes: Option<Changes>,
    /// Withdrawals that came before the first hash, while the kind was unknown.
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
    pub fn read(&mut self, list: ListReader) -> Result<&ListReport, ListError> {
        let name = list.name.clone();
        self.changes.iter_mut().for_each(Changes::start_list);
        let report = list.for_each_record(false, |record, kind| {
            self.add(record, kind).map_err(|error| ListError::new(error).in_list(&name))
        })?;
        // Even a list with no entries can tell the kind.
        report.kind.inspect(|&kind| _ = self.changes_of(kind));
        Ok(self.finish(report))
    }

    #[inline]
    fn add(&mut self, record: Record, kind: Option<Kind>) -> Result<(), Error> {
        if let Record::Hashes(kind, hashes) = record {
            self.changes_of(kind).kind().require(kind)?;
            return self.changes_of(kind).add_hashes(hashes);
        }
        record.for_each_change(kind, |change| {
            match kind.or(self.kind()) {
                Some(kind) => self.changes_of(kind).push(change)?,
                None => self.early_removals.push(change),
            }
            Ok(())
        })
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
                    .and_then(|it| self.add(Record::Entry(it.with_id(id), None), Some(Kind::Pdq)))
                    .map_err(|error| ListError::new(error).in_list(name))?,
                Err(error) if self.options.skip_invalid => {
                    report.skip(ListError::new(error).in_list(&id));
                    continue;
                }
                Err(error) => return Err(ListError::new(error).in_list(&id)),
            }
            report.hashes += 1;
        }
        Ok(self.finish(report))
    }

    fn changes_of(&mut self, kind: Kind) -> &mut Changes {
        self.changes.get_or_insert_with(|| {
            let mut changes = Changes::new(kind);
            // Only the withdrawal of a hash of the other kind is refused, and it withdraws nothing.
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
