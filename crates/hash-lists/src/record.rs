//! What the parsers of all formats give, and the sink that counts it and hands it on.

use tamis_hash::{Change, Entry, Kind};

use crate::{
    Format, ListError, ListSetting,
    error::{Place, Result, invalid},
    query::is_constant,
    spelling::HashReader,
};

/// How deep JSON and XML may nest. Providers' files go six deep.
pub(crate) const MAX_DEPTH: usize = 128;

/// How many skipped records a report describes.
const ERRORS_KEPT: usize = 10;

pub(crate) fn too_deep(what: &str) -> ListError {
    ListError::new(format!("the {what} is nested over the limit of {MAX_DEPTH} deep"))
}

/// What one record of a list says.
pub(crate) enum Record {
    /// An entry, with its PDQ quality if the list gives one.
    Entry(Entry, Option<u8>),
    /// Hashes end to end, with no ids or labels. Long lists are read fastest this way.
    Hashes(Kind, Vec<u8>),
    Change(Change),
    /// The entry with this id no longer has a usable hash of the kind being read.
    LostHash(String),
    /// The record's field for the hash is empty. It has this id, if any.
    EmptyHash(Option<String>),
    /// The record is about something else, such as a video or a hash of the other kind.
    Other,
}

/// How a list was read, and what it held.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ListReport {
    /// The list's name.
    pub name: String,
    /// Its format; `None` for pictures.
    pub format: Option<Format>,
    pub(crate) kind: Option<Kind>,
    /// Lines at the top that were taken for a title.
    pub titles: u64,
    /// Comments that have a hash in them, and so may be rows whose id starts with `#`.
    pub commented_out: u64,
    /// Hashes read, including those of low quality.
    pub hashes: u64,
    /// Hashes whose bytes are all equal, as those of blank pictures are.
    pub constant: u64,
    /// Entries left out for their low quality.
    pub low_quality: u64,
    /// Records that remove an entry.
    pub removals: u64,
    /// Records with no hash of the kind read.
    pub without_hash: u64,
    /// Malformed records skipped.
    pub skipped: u64,
    /// The first few of those.
    pub errors: Vec<ListError>,
}

impl ListReport {
    pub(crate) fn skip(&mut self, error: ListError) {
        self.skipped += 1;
        if self.errors.len() < ERRORS_KEPT {
            self.errors.push(error);
        }
    }

    fn count(&mut self, record: &Record) {
        let mut count_hash = |hash: &[u8]| {
            self.hashes += 1;
            self.constant += u64::from(is_constant(hash));
        };
        match record {
            Record::Entry(entry, _) | Record::Change(Change::AddOnce(entry)) => {
                count_hash(entry.hash())
            }
            Record::Hashes(kind, hashes) => hashes.chunks(kind.width()).for_each(count_hash),
            Record::Change(_) => self.removals += 1,
            Record::LostHash(_) | Record::EmptyHash(_) | Record::Other => self.without_hash += 1,
        }
    }
}

/// Where a parser puts its records. An error that a parser gives to [`take`](Self::take) spoils one
/// record, and may be skipped. One that it returns ends the list.
pub(crate) struct Sink<'a> {
    pub hashes: HashReader,
    pub report: ListReport,
    pub skip_invalid: bool,
    pub min_quality: u8,
    /// Whether the first record, which holds no hash, may be a title that is too large to pass over.
    pub may_have_title: bool,
    /// Takes each record with the kind of the list, once that is known, and says whether to go on.
    pub visit: &'a mut dyn FnMut(Record, Option<Kind>) -> bool,
}

impl Sink<'_> {
    #[inline]
    pub fn take(&mut self, place: Place, record: Result<Record>) -> Result<()> {
        let mut record = match record {
            Ok(record) => record,
            Err(error) => return self.skip(error.at(place)),
        };
        self.report.count(&record);
        if let Record::Entry(entry, Some(quality)) = &record
            && *quality < self.min_quality
        {
            self.report.low_quality += 1;
            // It still replaces the entry that had its id.
            record = entry.id().map_or(Record::Other, |id| Record::LostHash(id.into()));
        }
        if !(self.visit)(record, self.hashes.kind) {
            // This error only makes the parser return, so it must not be skipped on the way.
            self.skip_invalid = false;
            return invalid("the reading was stopped");
        }
        Ok(())
    }

    fn skip(&mut self, mut error: ListError) -> Result<()> {
        if std::mem::take(&mut self.may_have_title) {
            error.cause += "; if this line is a title, put # before it";
        }
        let is_in_doubt = matches!(error.setting, Some(ListSetting::Format(_) | ListSetting::Kind));
        if is_in_doubt || !self.skip_invalid {
            return Err(error);
        }
        self.report.skip(error.in_list(&self.report.name));
        Ok(())
    }
}
