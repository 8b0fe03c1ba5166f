//! Rules as text.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use tamis_diagnostic::{Diagnostic, Source, to_utf8};
use tamis_filter::{Scheme, rules::Format};

use super::error::{LoadError, read};

/// The text of some rules: a rule set in JSON or YAML, SecLang, or one expression.
///
/// Which of these it is is told from its content.
#[derive(Clone, Debug)]
pub struct RuleFile {
    name: String,
    bytes: Vec<u8>,
    path: PathBuf,
    is_expression: bool,
}

impl RuleFile {
    /// Reads a file. Any paths in it are relative to it.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let path = path.as_ref();
        Ok(Self { path: path.into(), ..Self::new(path.display().to_string(), read(path)?) })
    }

    /// Text that messages call `name`. Any paths in it are relative to the working directory.
    pub fn new(name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        let bytes = to_utf8(text.into());
        Self { name: name.into(), bytes, path: PathBuf::new(), is_expression: false }
    }

    /// Makes any paths in it relative to `path`, as if it had been read from there.
    #[must_use]
    pub fn located_at(self, path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..self }
    }

    /// One expression, whatever it looks like. It makes a rule with the action `log`.
    pub fn expression(text: &str) -> Self {
        Self { is_expression: true, ..Self::new("expression", text) }
    }

    pub(crate) fn format(&self, scheme: &Scheme) -> Format {
        match self.is_expression {
            true => Format::Expression,
            false => Format::of(&self.bytes, scheme),
        }
    }

    pub(crate) fn source(&self) -> Result<Arc<Source>, Diagnostic> {
        Source::decode(&self.name, &self.bytes)
    }

    pub(crate) fn to_seclang(&self) -> tamis_seclang::RuleFile {
        tamis_seclang::RuleFile::from_text(&self.name, &*self.bytes).located_at(self.path.clone())
    }
}
