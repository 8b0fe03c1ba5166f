//! The source text of a link.

use std::ops::Range;
use std::sync::Arc;

use tamis_diagnostic::Source;

#[derive(Clone, Debug)]
pub(crate) struct LinkSource {
    pub source: Arc<Source>,
    /// In a `SecAction`, this and `operator` are both the span of that word.
    pub targets: Range<usize>,
    pub operator: Range<usize>,
}

impl LinkSource {
    pub fn targets(&self) -> String {
        self.joined(&self.targets)
    }

    pub fn operator(&self) -> String {
        self.joined(&self.operator)
    }

    /// Returns the operator's name, such as `@rx`, and its argument.
    pub fn operator_parts(&self) -> (String, String) {
        let whole = self.operator();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        match crate::syntax::operator(whole.as_bytes()) {
            Ok(parts) => (format!("@{}", text(parts.name.unwrap_or(b"rx"))), text(parts.argument)),
            Err(_) => Default::default(),
        }
    }

    pub fn line(&self) -> usize {
        self.source.line(self.targets.start)
    }

    /// Returns the text of `span`, with its continued lines joined.
    fn joined(&self, span: &Range<usize>) -> String {
        let text = self.source.text().get(span.clone()).unwrap_or_default();
        let lines = text.split_inclusive('\n').map(|line| match line.ends_with('\n') {
            true => line.trim_ascii_end().strip_suffix('\\').unwrap_or(line),
            false => line,
        });
        lines.collect()
    }
}
