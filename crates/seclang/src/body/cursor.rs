//! A cursor over bytes, for the multipart and XML parsers.

use super::{Cause, Error};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    text: &'t [u8],
    pub at: usize,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        Self { text, at: 0 }
    }

    #[inline]
    pub fn rest(&self) -> &'t [u8] {
        &self.text[self.at..]
    }

    /// Returns the bytes from `start` up to the cursor.
    pub fn since(&self, start: usize) -> &'t [u8] {
        &self.text[start..self.at]
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    #[inline]
    pub fn next(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    #[inline]
    pub fn eat(&mut self, prefix: &[u8]) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    #[inline]
    pub fn expect(&mut self, prefix: &[u8], cause: &'static str) -> Result<(), Error> {
        if self.eat(prefix) { Ok(()) } else { self.fail(cause) }
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> &'t [u8] {
        self.at += length;
        self.since(self.at - length)
    }

    #[inline]
    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'t [u8] {
        let rest = self.rest();
        self.take(rest.iter().position(|&byte| !wanted(byte)).unwrap_or(rest.len()))
    }

    /// Returns what comes before `end`, and moves past both.
    pub fn take_until(&mut self, end: &[u8], cause: &'static str) -> Result<&'t [u8], Error> {
        let Some(length) = memchr::memmem::find(self.rest(), end) else { return self.fail(cause) };
        Ok(&self.take(length + end.len())[..length])
    }

    pub fn fail<T>(&self, cause: impl Into<Cause>) -> Result<T, Error> {
        Err(Error::at(self.at, cause))
    }
}

/// What C's `isspace` accepts.
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}
