//! What several targets hold true.

use std::{fmt::Display, io::Read};

use tamis_diagnostic::Diagnostic;

/// A message for people says something, and cannot steer their terminal.
#[track_caller]
pub fn message(message: &impl Display) {
    let text = message.to_string();
    assert!(!text.is_empty() && !text.contains(['\x1b', '\x07', '\u{9b}']), "{text:?}");
}

/// It can be shown, and has a place.
pub fn diagnostic(found: &Diagnostic) {
    message(found);
    let (bytes, characters) = (found.span(), found.char_span());
    assert!(bytes.start <= bytes.end && characters.start <= characters.end, "{found}");
    assert!(found.line() >= 1 && found.column() >= 1, "{found}");
}

/// Gives a few bytes at a time, as a pipe may.
pub struct Trickle<R>(pub R, pub usize);

impl<R: Read> Read for Trickle<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let most = buffer.len().min(self.1);
        self.0.read(&mut buffer[..most])
    }
}
