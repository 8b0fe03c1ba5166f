//! Opens, locks and appends to index files, in an order that keeps them valid through crashes and
//! with several writers.

mod header;
mod replace;

use std::{
    fs::{self, File, OpenOptions},
    io::{self, Seek, SeekFrom, Write},
    path::Path,
};

use header::Part;
pub(crate) use header::{HEADER_BYTES, Header, resembles_index};
pub(crate) use replace::replace;
use same_file::Handle;

use crate::{BadFile, store::Writer};

/// Opens an index file for reading. This waits for no writer unless the file looks damaged.
pub(crate) fn open(path: &Path) -> Result<(File, Header), BadFile> {
    let file = open_regular(path, OpenOptions::new().read(true))?;
    let header = Header::read(&file).or_else(|_| {
        // An append may have fallen between reading the header and the length. With the lock, none
        // can.
        file.lock_shared()?;
        let header = Header::read(&file);
        file.unlock()?;
        header
    })?;
    Ok((file, header))
}

pub(crate) fn same_file(a: &Path, b: &Path) -> bool {
    same_file::is_same_file(a, b).unwrap_or(false)
}

/// Opening a pipe could block for ever, and renaming over a device would remove it.
fn open_regular(path: &Path, options: &OpenOptions) -> io::Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "an index must be a regular file"));
    }
    options.open(path)
}

/// An index file that is locked against other writers.
pub(crate) struct Locked(File);

impl Locked {
    pub fn for_writing(path: &Path) -> Result<Locked, BadFile> {
        Ok(Locked::wait(path, OpenOptions::new().read(true).write(true))?)
    }

    /// Locks the file, if there is one, unless replacing it would lose something that is not an
    /// index of this version.
    pub fn for_replacing(path: &Path) -> Result<Option<Locked>, BadFile> {
        match Locked::wait(path, OpenOptions::new().read(true)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            locked => {
                let locked = locked?;
                match locked.header() {
                    Err(BadFile::NotAnIndex) if locked.0.metadata()?.len() > 0 => {
                        Err(BadFile::Occupied)
                    }
                    Err(failure @ (BadFile::Newer(_) | BadFile::Io(_))) => Err(failure),
                    _ => Ok(Some(locked)),
                }
            }
        }
    }

    fn wait(path: &Path, options: &OpenOptions) -> io::Result<Locked> {
        loop {
            let file = open_regular(path, options)?;
            file.lock()?;
            // The writer before may have renamed a new file over the one that was opened.
            if Handle::from_file(file.try_clone()?)? == Handle::from_path(path)? {
                return Ok(Locked(file));
            }
        }
    }

    pub fn file(&self) -> &File {
        &self.0
    }

    pub fn header(&self) -> Result<Header, BadFile> {
        Header::read(&self.0)
    }

    /// Adds a record to the log. The header first allows the file to grow, and takes the record in
    /// only once that is on disk; a stop at any point leaves a file that opens.
    pub fn append(
        &self,
        old: Header,
        record: impl FnOnce(&mut Writer) -> io::Result<()>,
    ) -> Result<Header, BadFile> {
        let (mut file, mut bytes) = (&self.0, Vec::new());
        let mut out = Writer::after(&old.map_log(file)?, &mut bytes);
        record(&mut out)?;
        let (_, sum) = out.finish();
        let end = old.log.end + bytes.len() as u64;

        let mut header = old;
        header.reserved = old.reserved.max(end);
        header.commit(file)?;
        file.seek(SeekFrom::Start(old.log.end))?;
        if let Err(cause) =
            file.write_all(&bytes).and_then(|()| file.set_len(end)).and_then(|()| file.sync_data())
        {
            // This only tidies up. The file holds the old index whether or not it succeeds.
            _ = file
                .set_len(old.log.end)
                .and_then(|()| file.sync_data())
                .and_then(|()| old.commit(file));
            return Err(cause.into());
        }
        (header.log, header.reserved) = (Part { end, sum }, end);
        Ok(header.commit(file)?)
    }
}

impl Drop for Locked {
    /// Closing is not enough, since a mapping of the file keeps its lock alive.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}
