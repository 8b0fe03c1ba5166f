//! Named texts, and positions in them.

use std::sync::{Arc, OnceLock};

/// The text of a file, with the name that messages call it.
#[derive(Debug)]
pub struct Source {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), line_starts: OnceLock::new() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line that holds `offset`, from 1.
    pub fn line(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset)
    }

    /// The column of `offset` in characters, from 1.
    pub fn column(&self, offset: usize) -> usize {
        let offset = self.text.floor_char_boundary(offset);
        self.text[self.line_start(offset)..offset].chars().count() + 1
    }

    /// The offset of the start of the line that holds `offset`.
    pub fn line_start(&self, offset: usize) -> usize {
        self.line_starts()[self.line(offset) - 1]
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let after_breaks = memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at + 1);
            std::iter::once(0).chain(after_breaks).collect()
        })
    }
}
