//! Bodies that come in chunks, and how much of them the rules saw.

use tamis_http::{Body, Limit, Limits};

use super::inflate::{Outcome, inflate};

/// How much of a body the rules that read it were shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Coverage {
    /// All of it, or no rule reads it.
    #[default]
    Whole,
    /// Only its start: it is over a limit, or the host omitted the rest.
    Truncated,
    /// Its `Content-Encoding` is unknown, or its bytes are not so encoded.
    Undecodable,
}

/// How many bytes of a body are inspected. The two languages each have a limit.
#[derive(Clone, Copy, Debug)]
pub(super) struct BodyLimits {
    pub least: usize,
    pub most: usize,
}

impl BodyLimits {
    /// `None` if there is none, which means that no rule reads the body.
    pub fn of(limits: impl Iterator<Item = usize>) -> Option<Self> {
        limits
            .map(|limit| Self { least: limit, most: limit })
            .reduce(|a, b| Self { least: a.least.min(b.least), most: a.most.max(b.most) })
    }
}

/// The end of the notice about a body of which the rules saw so many bytes.
pub(super) fn truncation(shown: usize) -> String {
    format!("was truncated: only its first {shown} bytes were inspected")
}

/// The start of a body that comes in chunks.
#[derive(Default)]
pub(super) struct Buffer {
    /// `None` until a chunk comes; the message's own body stands in for it.
    bytes: Option<Vec<u8>>,
    /// The bytes after those, which are only counted.
    omitted: u64,
    pub coverage: Coverage,
}

impl Buffer {
    pub fn append(&mut self, own: &[u8], chunk: &[u8], limit: usize) {
        if chunk.is_empty() {
            return;
        }
        let own = if self.bytes.is_none() { own } else { &[] };
        let bytes = self.bytes.get_or_insert_default();
        for part in [own, chunk] {
            let room = if self.omitted == 0 { limit - bytes.len() } else { 0 };
            let (kept, rest) = part.split_at(part.len().min(room));
            bytes.extend_from_slice(kept);
            self.omitted = self.omitted.saturating_add(rest.len() as u64);
        }
    }

    pub fn omit(&mut self, bytes: u64) {
        self.omitted = self.omitted.saturating_add(bytes);
    }

    pub fn after<'a>(&'a self, own: &'a [u8]) -> Body<'a> {
        let bytes = self.bytes.as_deref().unwrap_or(own);
        Body { bytes, size: self.omitted.saturating_add(bytes.len() as u64) }
    }

    /// Readies it for the rules by undoing `codings`, and gives a notice unless they will see it all.
    pub fn close<'h>(
        &mut self,
        own: &[u8],
        codings: impl Iterator<Item = &'h [u8]>,
        limits: BodyLimits,
        others: &Limits,
    ) -> Option<String> {
        let sent = self.after(own);
        let most_codings = others.get(Limit::ContentCodings);
        if let Some((bytes, outcome)) = inflate(sent.bytes, codings, limits.most, most_codings) {
            let is_cut = self.omitted > 0;
            match outcome {
                Outcome::Whole if !is_cut => self.omitted = 0,
                Outcome::Damaged if !is_cut => self.coverage = Coverage::Undecodable,
                Outcome::UnknownCoding | Outcome::TooManyCodings => {
                    self.coverage = Coverage::Undecodable
                }
                // Its true size is unknown, but more than what there is.
                _ => self.omitted = sent.size.saturating_sub(bytes.len() as u64).max(1),
            }
            if self.coverage == Coverage::Undecodable {
                // The application may ignore the header, so the rules see the bytes as sent.
                let notice = "could not be inflated, and was inspected as sent";
                return Some(match outcome {
                    Outcome::TooManyCodings => others.refusal(Limit::ContentCodings, notice),
                    _ => notice.into(),
                });
            }
            self.bytes = Some(bytes);
        }
        let body = self.after(own);
        let shown = body.bytes.len().min(limits.least);
        (body.size > shown as u64).then(|| {
            self.coverage = Coverage::Truncated;
            truncation(shown)
        })
    }

    pub fn into_bytes(self) -> Option<Vec<u8>> {
        self.bytes
    }
}
