//! The `--audit-log` option.

use std::{
    io,
    path::{Path, PathBuf},
};

use anyhow::{anyhow, ensure};
use tamis::hash::{
    HashIndex,
    list::{ListError, ListOptions},
    pdq::ImageFiles,
    review::AuditLog,
};

use crate::terminal::{Plain, note};

/// The audit log, if one was asked for.
pub struct Audit(Option<(AuditLog, String)>);

impl Audit {
    /// Opens the log, unless that would write into one of the command's `files`, or into any index,
    /// list or picture.
    pub fn open<'a>(
        path: Option<&Path>,
        files: impl IntoIterator<Item = &'a PathBuf>,
    ) -> anyhow::Result<Self> {
        let Some(path) = path else { return Ok(Self(None)) };
        let (name, advice) = (path.display().to_string(), "give the audit log a name of its own");
        ensure!(!HashIndex::is_index_file(path), "{name} is an index; {advice}");
        ensure!(
            !files.into_iter().any(|file| is_same_file(path, file)),
            "{name} is one of the command's other files; {advice}"
        );
        ensure!(!holds_hashes(path), "{name} is a list or a picture; {advice}");
        let log = AuditLog::open(path).map_err(|error| unwritable(&name, error))?;
        #[cfg(unix)]
        if is_open_to_all(path) {
            note(format_args!(
                "warning: every user may read or write the audit log {}; `chmod o-rw` stops that",
                Plain(&name)
            ));
        }
        Ok(Self(Some((log, name))))
    }

    pub fn record(&self, write: impl FnOnce(&AuditLog) -> io::Result<()>) -> anyhow::Result<()> {
        self.0
            .as_ref()
            .map_or(Ok(()), |(log, name)| write(log).map_err(|error| unwritable(name, error)))
    }

    /// Passes on the result of loading or changing a list, having recorded a failure.
    pub fn log_failure<T>(&self, list: &str, result: anyhow::Result<T>) -> anyhow::Result<T> {
        if let Err(error) = &result {
            self.record(|log| log.record_failure(list, &format!("{error:#}")))?;
        }
        result
    }
}

/// The cause is turned into text, so that a closed pipe is not mistaken for the reader of the
/// results going away, which ends a run quietly.
fn unwritable(name: &str, cause: io::Error) -> anyhow::Error {
    anyhow!("cannot write the audit log {name}: {cause}")
}

fn is_same_file(log: &Path, other: &Path) -> bool {
    if log.is_file() && other == "-" {
        let handles = (same_file::Handle::from_path(log), same_file::Handle::stdin());
        matches!(handles, (Ok(log), Ok(input)) if log == input)
    } else if log.is_file() {
        other.is_file() && same_file::is_same_file(log, other).unwrap_or(false)
    } else {
        // The log does not exist yet, and the other file may not either, so compare their paths.
        let resolved = |path: &Path| {
            let path = std::path::absolute(path).ok()?;
            Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
        };
        !log.exists() && resolved(log).is_some_and(|log| Some(log) == resolved(other))
    }
}

fn holds_hashes(path: &Path) -> bool {
    // The first entry stops the reading, with `None` for an error.
    let first = || ListOptions::new().open(path)?.for_each_change(|_| Err(None::<ListError>));
    path.is_file() && (ImageFiles::is_folder_or_picture(path) || matches!(first(), Err(None)))
}

#[cfg(unix)]
fn is_open_to_all(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    path.metadata().is_ok_and(|log| log.is_file() && log.mode() & 0o006 != 0)
}
