//! The `--audit-log` option.

use std::{io, path::Path};

use anyhow::{anyhow, ensure};
use tamis::hash::{HashIndex, review::AuditLog};

/// The audit log, if one was asked for.
pub struct Audit(Option<(AuditLog, String)>);

impl Audit {
    pub fn open(path: Option<&Path>) -> anyhow::Result<Self> {
        let Some(path) = path else { return Ok(Self(None)) };
        let name = path.display().to_string();
        ensure!(
            !HashIndex::is_index_file(path),
            "{name} is an index; give the audit log a name of its own"
        );
        Ok(Self(Some((AuditLog::open(path).map_err(|error| unwritable(&name, error))?, name))))
    }

    pub fn record(&self, write: impl FnOnce(&AuditLog) -> io::Result<()>) -> anyhow::Result<()> {
        self.0
            .as_ref()
            .map_or(Ok(()), |(log, name)| write(log).map_err(|error| unwritable(name, error)))
    }

    /// Passes on the result of loading or changing a list, having recorded a failure.
    pub fn watch<T>(&self, list: &str, result: anyhow::Result<T>) -> anyhow::Result<T> {
        if let Err(error) = &result {
            self.record(|log| log.record_failure(list, &format!("{error:#}")))?;
        }
        result
    }
}

/// The cause becomes text, since a closed pipe must not end the run quietly here.
fn unwritable(name: &str, cause: io::Error) -> anyhow::Error {
    anyhow!("cannot write the audit log {name}: {cause}")
}
