//! An error or warning with a span, which becomes a diagnostic once its file is known.

use std::{ops::Range, sync::Arc};

use tamis_diagnostic::{Diagnostic, Source, nearest, pasted};

pub type Span = Range<usize>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
}

impl Fault {
    pub fn new(span: &Span, message: impl Into<String>) -> Self {
        Self { span: span.clone(), message: message.into(), help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Suggests the one of `names` that `typed` was likely meant to be, if there is one.
    pub fn suggest<'a>(self, typed: &str, names: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(typed, names) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// Adds a hint if `written` has a curly quote or an invisible character.
    pub fn hint_pasted(self, written: &str) -> Self {
        pasted(written).take(1).fold(self, |fault, found| fault.help(found.help))
    }

    pub fn error(self, source: &Arc<Source>) -> Diagnostic {
        let diagnostic = Diagnostic::error(source, self.span, self.message);
        self.help.into_iter().fold(diagnostic, Diagnostic::with_help)
    }

    pub fn warning(self, source: &Arc<Source>) -> Diagnostic {
        let diagnostic = Diagnostic::warning(source, self.span, self.message);
        self.help.into_iter().fold(diagnostic, Diagnostic::with_help)
    }
}
