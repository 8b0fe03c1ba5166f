//! Writes a whole index beside its path and renames it into place.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::Path,
};

use super::{
    Header,
    header::{PAGE, Part},
};
use crate::{BadFile, Kind, store::Writer};

const DRAFT_SUFFIX: &str = ".tamis-draft";

/// Only its owner may read the new file, unless it takes its permissions from the file `like`: an
/// update must not lock out workers that were let in.
pub(crate) fn replace(
    path: &Path,
    like: Option<&File>,
    kind: Kind,
    base: impl FnOnce(&mut Writer) -> io::Result<()>,
    log: impl FnOnce(&mut Writer) -> io::Result<()>,
) -> Result<Header, BadFile> {
    // Through a link, it is the target that is replaced.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(io::Error::from(io::ErrorKind::InvalidFilename).into());
    };
    let prefix = OsString::from_iter([".".as_ref(), name, ".".as_ref()]);
    remove_abandoned_drafts(fs::read_dir(folder), &prefix)?;
    let draft =
        tempfile::Builder::new().prefix(&prefix).suffix(DRAFT_SUFFIX).tempfile_in(folder)?;
    let file = draft.as_file();
    file.lock()?;

    let mut out = BufWriter::new(file);
    out.write_all(&[0; PAGE as usize])?;
    let base = write_part(&mut out, PAGE, base)?;
    let log = write_part(&mut out, base.end, log)?;
    out.into_inner().map_err(io::IntoInnerError::into_error)?;
    if let Some(old) = like {
        copy_access(old, file)?;
    }
    let header = Header::new(kind, base, log).commit(file)?;

    draft.persist(&path).map_err(|failure| failure.error)?;
    // The new index is in place by now, and not every system can sync a folder.
    _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(header)
}

fn write_part(
    out: &mut dyn Write,
    start: u64,
    part: impl FnOnce(&mut Writer) -> io::Result<()>,
) -> io::Result<Part> {
    let mut out = Writer::after(&[], out);
    part(&mut out)?;
    let (len, sum) = out.finish();
    Ok(Part { end: start + len, sum })
}

fn copy_access(old: &File, new: &File) -> io::Result<()> {
    let old = old.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away. If the group cannot be kept either, its rights must not
        // pass to another.
        if fchown(new, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(new, None, Some(old.gid())))
            .is_err()
        {
            return Ok(());
        }
    }
    new.set_permissions(old.permissions())
}

/// Removes what killed writers left. A live writer locks its draft before it writes a byte.
fn remove_abandoned_drafts(folder: io::Result<fs::ReadDir>, prefix: &OsString) -> io::Result<()> {
    let entries = match folder {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Ok(()),
        folder => folder?,
    };
    for entry in entries.flatten() {
        let name = entry.file_name().into_encoded_bytes();
        if name.starts_with(prefix.as_encoded_bytes())
            && name.ends_with(DRAFT_SUFFIX.as_bytes())
            && entry.metadata().is_ok_and(|draft| draft.is_file() && draft.len() > 0)
            && File::open(entry.path()).is_ok_and(|draft| draft.try_lock().is_ok())
        {
            _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}
