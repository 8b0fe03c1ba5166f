//! An index as a file: the base segment, then a log of changes.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Delta, HashIndex, Segment};
use crate::{
    BadFile, Changes, Error, Summary,
    file::{self, Header, Locked},
    find::BuildMode,
    store::{Reader, ensure},
};

/// The file that an index was opened from, and what it held then.
#[derive(Clone)]
pub(super) struct Origin {
    path: PathBuf,
    header: Header,
    /// The base segment that the file held.
    base: Arc<Segment>,
}

impl HashIndex {
    /// Whether a file that starts with these bytes is an index, even a damaged one.
    pub fn is_index(start: &[u8]) -> bool {
        file::resembles_index(start)
    }

    /// Whether `path` is a regular file that starts as an index does. A pipe is left unread.
    pub fn is_index_file(path: impl AsRef<Path>) -> bool {
        let (path, mut start) = (path.as_ref(), Vec::new());
        path.is_file()
            && File::open(path)
                .and_then(|file| file.take(file::HEADER_BYTES as u64).read_to_end(&mut start))
                .is_ok()
            && file::resembles_index(&start)
    }

    /// Verifies an index file and maps it, so that processes share one copy.
    ///
    /// Writers that go through this library never disturb a reader. Any other program must replace
    /// the file by renaming another over it, as `mv` and `rsync` do: overwriting it in place, as
    /// `cp` does, can crash readers.
    pub fn open(path: impl AsRef<Path>) -> Result<HashIndex, Error> {
        HashIndex::open_file(path.as_ref()).map_err(|failure| failure.at(path.as_ref()))
    }

    pub(super) fn open_file(path: &Path) -> Result<HashIndex, BadFile> {
        let (file, header) = file::open(path)?;
        HashIndex::load(path, &file, header, None)
    }

    /// Catches up with the file that this index was opened from, and tells whether that had
    /// changed. An index that was not opened from a file never changes.
    ///
    /// Finding no change takes microseconds, and after a small change only the log is read. On
    /// failure the index stays as it was; on a change, what was [applied](Self::apply) in memory
    /// alone is dropped.
    pub fn reload(&mut self) -> Result<bool, Error> {
        let Some(origin) = &self.origin else { return Ok(false) };
        let newer = || {
            let (file, header) = file::open(&origin.path)?;
            let changed = !header.same_content(&origin.header);
            let base = header.same_base(&origin.header).then(|| Arc::clone(&origin.base));
            changed.then(|| HashIndex::load(&origin.path, &file, header, base)).transpose()
        };
        let newer = newer().map_err(|failure| failure.at(&origin.path))?;
        Ok(newer.map(|index| *self = index).is_some())
    }

    /// Writes the index to a file that only its owner can read, which replaces any index at `path`
    /// in one step. Any other file there, unless it is empty, is left alone and is an error.
    ///
    /// Fails if the index was opened from `path` and the file has changed since:
    /// [`update`](Self::update) is the way to change a file that has other writers.
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let locked = self.prepare_to_save(path)?;
        let origin = self.origin.as_ref().filter(|origin| file::same_file(&origin.path, path));
        if let (Some(locked), Some(origin)) = (&locked, origin)
            && locked.header().is_ok_and(|header| !header.same_content(&origin.header))
        {
            return Err(Error::Conflict { path: path.into() });
        }
        let header = self.write_whole(path, None).map_err(|failure| failure.at(path))?;
        if self.origin.as_ref().is_some_and(|origin| file::same_file(&origin.path, path)) {
            self.origin = Some(Origin::new(path, header, &self.base));
        }
        Ok(())
    }

    fn prepare_to_save(&mut self, path: &Path) -> Result<Option<Locked>, Error> {
        if self.build_mode == BuildMode::ScanOnly {
            self.optimize();
        }
        Locked::for_replacing(path).map_err(|failure| failure.at(path))
    }

    /// Like [`save`](Self::save), for an index that was rebuilt from its lists: whatever is disabled
    /// in the old index at `path` stays disabled. Returns how many entries that is.
    ///
    /// The file is locked throughout, so no other writer can disable an entry in between.
    pub fn save_keeping_disabled(&mut self, path: impl AsRef<Path>) -> Result<usize, Error> {
        let path = path.as_ref();
        let locked = self.prepare_to_save(path)?;
        let old = locked
            .as_ref()
            .and_then(|it| HashIndex::load(path, it.file(), it.header().ok()?, None).ok());
        let kept = old.map_or(0, |old| self.keep_disabled(&old));
        self.write_whole(path, None).map_err(|failure| failure.at(path))?;
        Ok(kept)
    }

    /// Applies changes to an index file, and returns the index as it then is.
    ///
    /// Writers take turns, so none loses another's change, and a crash or a full disk leaves the
    /// old index or the new one. A few changes are appended to the file; many cause it to be
    /// rebuilt and replaced.
    pub fn update(path: impl AsRef<Path>, changes: Changes) -> Result<(HashIndex, Summary), Error> {
        let path = path.as_ref();
        let at_path = |failure: BadFile| failure.at(path);
        let locked = Locked::for_writing(path).map_err(at_path)?;
        let header = locked.header().map_err(at_path)?;
        let mut index = HashIndex::load(path, locked.file(), header, None).map_err(at_path)?;
        let progress = Arc::clone(&changes.progress);
        let (delta, summary) = index.plan(changes)?;
        if !summary.changed() {
            return Ok((index, summary));
        }
        let header = if index.needs_rebuild_after(delta.added.len() + delta.dead.len())
            || header.log_is_long()
        {
            index.apply_delta(delta);
            index.update_finders(&*progress);
            index.write_whole(path, Some(locked.file()))
        } else {
            let header = locked.append(header, |out| delta.write(out));
            index.apply_delta(delta);
            index.index_recent();
            header
        };
        index.origin = Some(Origin::new(path, header.map_err(at_path)?, &index.base));
        Ok((index, summary))
    }

    fn load(
        path: &Path,
        file: &File,
        header: Header,
        base: Option<Arc<Segment>>,
    ) -> Result<HashIndex, BadFile> {
        let base = match base {
            Some(base) => base,
            None => Arc::new(read_base(Reader::new(header.map_base(file)?), &header)?),
        };
        let mut index = HashIndex {
            origin: Some(Origin::new(path, header, &base)),
            ..HashIndex::with_base(base)
        };
        let mut log = Reader::new(header.map_log(file)?);
        while !log.is_done() {
            index.apply_delta(Delta::read(&mut log, &index)?);
        }
        index.index_recent();
        Ok(index)
    }

    fn write_whole(&self, path: &Path, like: Option<&File>) -> Result<Header, BadFile> {
        let log = Delta::since_base(self);
        file::replace(path, like, self.kind(), |out| self.base.write(out), |out| log.write(out))
    }
}

fn read_base(mut input: Reader, header: &Header) -> Result<Segment, BadFile> {
    let base = Segment::read(&mut input, header.kind()?)?;
    ensure(input.is_done(), "search structure")?;
    Ok(base)
}

impl Origin {
    fn new(path: &Path, header: Header, base: &Arc<Segment>) -> Origin {
        // Absolute, so that a change of directory does not lose the file; links are followed afresh
        // at each reload.
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        Origin { path, header, base: Arc::clone(base) }
    }
}
