//! A list as a stream of changes or of queries.

use std::{collections::VecDeque, fmt, fs::File, io::Read, path::Path};

use tamis_hash::{Change, Changes, Entry, Kind};

use crate::{
    Format, ListError, ListOptions,
    error::Spoils,
    open::open,
    parser::{BoxedParser, Opened, Record},
    spelling::{HashReader, hash_in},
};
use crate::{query::Query, query::is_constant};

/// How many skipped records a report describes.
const ERRORS_KEPT: usize = 10;

/// A list being read, in constant memory. [`ListOptions`] opens one.
pub struct ListReader<'a> {
    /// `None` once the list has ended or failed.
    parser: Option<BoxedParser<'a>>,
    hashes: HashReader,
    read_ahead: VecDeque<Record>,
    skip_invalid: bool,
    min_quality: u8,
    queries: u64,
    report: ListReport,
}

/// How a list was read, and what it held.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ListReport {
    /// The list's name.
    pub name: String,
    /// Its format; `None` for pictures.
    pub format: Option<Format>,
    /// Lines at the top that were taken for a title.
    pub titles: u64,
    /// Comments that have a hash in them, and so may be rows whose id starts with `#`. It is known
    /// once the list has ended.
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

    fn count_hash(&mut self, hash: &[u8]) {
        self.hashes += 1;
        self.constant += u64::from(is_constant(hash));
    }

    fn count(&mut self, record: &Record) {
        match record {
            Record::Entry(entry, _) | Record::Change(Change::AddOnce(entry)) => {
                self.count_hash(entry.hash())
            }
            Record::Change(_) => self.removals += 1,
            Record::LostHash(_) | Record::EmptyHash(_) | Record::Other => self.without_hash += 1,
        }
    }
}

impl ListOptions {
    /// Opens a file.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<ListReader<'static>, ListError> {
        let name = path.as_ref().display().to_string();
        let file = File::open(path).map_err(|error| ListError::unopened(&name, error))?;
        let size = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        self.read(&name, file, size)
    }

    /// Starts on a stream. Errors cite `name`, which marks raw bytes if it ends in `.bin`. Other
    /// raw bytes are recognised if their `size` fits one kind only.
    pub fn read<'a>(
        &self,
        name: &str,
        source: impl Read + Send + 'a,
        size: Option<u64>,
    ) -> Result<ListReader<'a>, ListError> {
        let (mut hashes, mut place) =
            (HashReader::new(self.named_kind(), self.max_record_bytes), None);
        let Opened { parser, format, titles } =
            open(self, name, Box::new(source), size, &mut hashes, &mut place)
                .map_err(|error| ListError::new(name, place, error))?;
        let (name, format, titles) = (name.into(), Some(format), titles as u64);
        Ok(ListReader {
            parser: Some(parser),
            hashes,
            read_ahead: VecDeque::new(),
            skip_invalid: self.skip_invalid,
            min_quality: self.min_quality,
            queries: 0,
            report: ListReport { name, format, titles, ..ListReport::default() },
        })
    }
}

impl ListReader<'_> {
    /// What has been read so far.
    pub fn report(&self) -> &ListReport {
        &self.report
    }

    /// The kind of the list's hashes, reading up to the first if need be; `None` if it has none.
    pub(crate) fn kind(&mut self) -> Result<Option<Kind>, ListError> {
        while self.hashes.kind.is_none()
            && let Some(record) = self.parse()?
        {
            self.read_ahead.extend(
                (!matches!(record, Record::EmptyHash(_) | Record::Other)).then_some(record),
            );
        }
        Ok(self.hashes.kind)
    }

    /// The next entry or withdrawal.
    pub fn next_change(&mut self) -> Result<Option<Change>, ListError> {
        while let Some(record) = self.next_record()? {
            match record {
                Record::Entry(entry, Some(quality)) if quality < self.min_quality => {
                    self.report.low_quality += 1;
                    // It still replaces the entry that had its id.
                    if let Some(id) = entry.id() {
                        return Ok(Some(Change::Remove(id.into())));
                    }
                }
                Record::Change(Change::Remove(id)) => {
                    // An entry whose id was its hash is known by that hash alone.
                    let by_hash = hash_in(&id).filter(|hash| Some(hash.kind()) == self.hashes.kind);
                    by_hash.inspect(|&hash| {
                        self.read_ahead.push_front(Record::Change(Change::RemoveHash(hash)))
                    });
                    return Ok(Some(Change::Remove(id)));
                }
                Record::Entry(entry, _) => return Ok(Some(Change::Add(entry))),
                Record::Change(change) => return Ok(Some(change)),
                Record::LostHash(id) => return Ok(Some(Change::Remove(id))),
                Record::EmptyHash(_) | Record::Other => {}
            }
        }
        Ok(None)
    }

    /// Appends the rest of the list to `changes`.
    pub(crate) fn read_into(&mut self, changes: &mut Changes) -> Result<(), ListError> {
        changes.start_list();
        let mut bare = Vec::new();
        while let Some(change) = self.next_change()? {
            changes.push(change).map_err(|error| self.failure(error))?;
            if self.take_bare(&mut bare) {
                changes.add_hashes(&bare[..]).map_err(|error| self.failure(error))?;
            }
        }
        Ok(())
    }

    /// Fills `bare` by the parser's fast path, and says whether that gave any hashes.
    fn take_bare(&mut self, bare: &mut Vec<u8>) -> bool {
        bare.clear();
        if let (Some(parser), Some(kind), None) =
            (&mut self.parser, self.hashes.kind, self.read_ahead.front())
        {
            parser.take_bare(&self.hashes, bare);
            bare.chunks(kind.width()).for_each(|hash| self.report.count_hash(hash));
        }
        !bare.is_empty()
    }

    /// The next hash, named by its id or else by its position from 0. Removals are passed over, as
    /// are hashes of other types. A record whose hash is empty gives a query with an
    /// [error](Query::error).
    pub fn next_query(&mut self) -> Result<Option<Query>, ListError> {
        while let Some(record) = self.next_record()? {
            match record {
                Record::Entry(entry, quality) => return Ok(Some(self.query(&entry, quality))),
                Record::Change(Change::AddOnce(entry)) => {
                    return Ok(Some(self.query(&entry, None)));
                }
                Record::EmptyHash(id) => {
                    return Ok(Some(Query::empty(self.query_name(id.as_deref()))));
                }
                _ => {}
            }
        }
        if self.report.hashes == 0 && self.hashes.saw_other_kind {
            return Err(self.only_other_kind());
        }
        Ok(None)
    }

    fn query(&mut self, entry: &Entry, quality: Option<u8>) -> Query {
        Query::from_record(self.query_name(entry.id()), entry, quality)
    }

    fn query_name(&mut self, id: Option<&str>) -> String {
        self.queries += 1;
        id.map_or_else(|| (self.queries - 1).to_string(), String::from)
    }

    #[inline]
    fn next_record(&mut self) -> Result<Option<Record>, ListError> {
        self.read_ahead.pop_front().map_or_else(|| self.parse(), |record| Ok(Some(record)))
    }

    #[inline]
    fn parse(&mut self) -> Result<Option<Record>, ListError> {
        while let Some(parser) = &mut self.parser {
            match parser.next(&mut self.hashes) {
                Ok(Some(record)) => {
                    self.report.count(&record);
                    return Ok(Some(record));
                }
                Ok(None) => {
                    self.report.commented_out = parser.commented_out();
                    self.parser = None;
                    // One page of a provider's changes may hold only the other kind. A whole list that
                    // does was given by mistake.
                    let is_page = self.report.format.is_some_and(Format::is_update);
                    if self.hashes.saw_other_kind && self.report.hashes == 0 && !is_page {
                        return Err(self.only_other_kind());
                    }
                }
                Err(error) => {
                    let skips = self.skip_invalid && error.spoils == Spoils::Record;
                    let error = ListError::new(&self.report.name, Some(parser.place()), error);
                    if !skips {
                        self.parser = None;
                        return Err(error);
                    }
                    self.report.skip(error);
                }
            }
        }
        Ok(None)
    }

    fn only_other_kind(&self) -> ListError {
        let (expected, found) = match self.hashes.kind {
            Some(Kind::Pdq) => (Kind::Pdq, Kind::L2),
            _ => (Kind::L2, Kind::Pdq),
        };
        self.failure(format!("the hashes are {found}, expected {expected}"))
    }

    fn failure(&self, cause: impl ToString) -> ListError {
        ListError::about(&self.report.name, cause)
    }
}

impl fmt::Debug for ListReader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ListReader").field("report", &self.report).finish_non_exhaustive()
    }
}
