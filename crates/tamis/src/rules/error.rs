//! What goes wrong when files are loaded.

use std::{
    fmt, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use tamis_diagnostic::{Diagnostic, Plain, Source};

/// Rules, a list, a scheme or a database could not be loaded.
///
/// It displays every fault that was found, and is safe to print on a terminal.
#[derive(derive_more::Debug)]
#[debug("{self}")]
pub struct LoadError(Cause);

enum Cause {
    Unreadable(PathBuf, io::Error),
    Faulty(Vec<Diagnostic>),
}

impl LoadError {
    pub(crate) fn unreadable(path: &Path, error: io::Error) -> Self {
        Self(Cause::Unreadable(path.into(), error))
    }

    pub(crate) fn faulty(diagnostics: impl IntoIterator<Item = Diagnostic>) -> Self {
        Self(Cause::Faulty(diagnostics.into_iter().collect()))
    }

    /// The errors, and the warnings found along with them. Empty if a file could not be read.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        match &self.0 {
            Cause::Unreadable(..) => &[],
            Cause::Faulty(diagnostics) => diagnostics,
        }
    }

    /// The file that could not be read, and why.
    pub fn io_error(&self) -> Option<(&Path, &io::Error)> {
        match &self.0 {
            Cause::Unreadable(path, error) => Some((path, error)),
            Cause::Faulty(_) => None,
        }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((path, error)) = self.io_error() {
            return Plain(&format!("cannot read {}: {error}", path.display())).fmt(f);
        }
        let mut errors = self.diagnostics().iter().filter(|it| it.is_error()).enumerate();
        errors.try_for_each(|(at, error)| write!(f, "{}{error}", if at > 0 { "\n\n" } else { "" }))
    }
}

impl std::error::Error for LoadError {}

pub(super) fn read(path: &Path) -> Result<Vec<u8>, LoadError> {
    tamis_diagnostic::read_file(path).map_err(|error| LoadError::unreadable(path, error))
}

/// Reads a text file, and what it holds.
pub(super) fn read_with<T>(
    path: &Path,
    parse: impl FnOnce(&Arc<Source>) -> Result<T, Diagnostic>,
) -> Result<T, LoadError> {
    let source = Source::decode(&path.display().to_string(), &read(path)?);
    source.and_then(|source| parse(&source)).map_err(|fault| LoadError::faulty([fault]))
}
