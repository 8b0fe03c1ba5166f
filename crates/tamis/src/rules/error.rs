//! What goes wrong when files are loaded.

use std::{
    fmt, io,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use tamis_diagnostic::{Plain, Source};

/// An error or a warning about a place in a file.
///
/// It displays as the line with the place underlined, and is safe to print on a terminal.
#[derive(Clone)]
pub struct Diagnostic(pub(crate) tamis_diagnostic::Diagnostic);

impl Diagnostic {
    /// False for a warning.
    pub fn is_error(&self) -> bool {
        self.0.is_error()
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        self.0.message()
    }

    /// How it might be mended.
    pub fn help(&self) -> Option<&str> {
        self.0.help()
    }

    /// The id of the rule that it is about.
    pub fn rule(&self) -> Option<&str> {
        self.0.rule()
    }

    /// The name of the file.
    pub fn file(&self) -> &str {
        self.0.file()
    }

    /// From 1.
    pub fn line(&self) -> usize {
        self.0.line()
    }

    /// In characters, from 1.
    pub fn column(&self) -> usize {
        self.0.column()
    }

    /// In bytes of the file's text, as UTF-8 with no byte-order mark.
    pub fn span(&self) -> Range<usize> {
        self.0.span()
    }

    /// The [span](Self::span) in characters.
    pub fn char_span(&self) -> Range<usize> {
        self.0.char_span()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Rules, a list, a scheme or a database could not be loaded.
///
/// It displays every fault that was found, and is safe to print on a terminal.
pub struct LoadError(Cause);

enum Cause {
    Unreadable(PathBuf, io::Error),
    Faulty(Vec<Diagnostic>),
}

impl LoadError {
    pub(crate) fn unreadable(path: &Path, error: io::Error) -> Self {
        Self(Cause::Unreadable(path.into(), error))
    }

    pub(crate) fn faulty(
        diagnostics: impl IntoIterator<Item = tamis_diagnostic::Diagnostic>,
    ) -> Self {
        Self(Cause::Faulty(diagnostics.into_iter().map(Diagnostic).collect()))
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

impl fmt::Debug for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for LoadError {}

pub(super) fn read(path: &Path) -> Result<Vec<u8>, LoadError> {
    tamis_diagnostic::read_file(path).map_err(|error| LoadError::unreadable(path, error))
}

/// Reads a text file, and what it holds.
pub(super) fn read_with<T>(
    path: &Path,
    parse: impl FnOnce(&Arc<Source>) -> Result<T, tamis_diagnostic::Diagnostic>,
) -> Result<T, LoadError> {
    let source = Source::decode(&path.display().to_string(), &read(path)?);
    source.and_then(|source| parse(&source)).map_err(|fault| LoadError::faulty([fault]))
}
