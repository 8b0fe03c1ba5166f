//! JSON, flattened to named values.
//!
//! Numbers keep their spelling, and the values that come before an error are still reported.

use tamis_http::json::{Dialect, Lexer, Scalar};

use super::{Cause, Error};

const FREE_BYTES_OF_NAME: usize = 256;

/// Limits on a JSON body. Exceeding any of them is an error.
#[derive(Clone, Copy, Debug)]
pub struct JsonLimits {
    pub depth: usize,
    /// The number of scalar values.
    pub values: usize,
    /// Each value's name repeats the keys above it, so the names could grow quadratically. Beyond
    /// the first bytes of each, they may total the body's length plus this many bytes.
    pub expansion: usize,
}

impl JsonLimits {
    pub const NONE: Self = Self { depth: usize::MAX, values: usize::MAX, expansion: usize::MAX };
}

#[derive(Debug)]
struct Container {
    /// The length of the container's name, which prefixes the names of its values.
    name: usize,
    /// For an array, how many elements it has had.
    elements: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Json {
    name: Vec<u8>,
    string: Vec<u8>,
    open: Vec<Container>,
}

impl Json {
    /// Gives `sink` each scalar under a name such as `json.items.array_0.id`. Null is empty.
    pub fn parse(
        &mut self,
        body: &[u8],
        limits: JsonLimits,
        sink: impl FnMut(&[u8], &[u8]),
    ) -> Result<(), Error> {
        if body.is_empty() {
            return Ok(());
        }
        self.open.clear();
        self.name.clear();
        self.name.extend_from_slice(b"json");
        let text = &mut Lexer::new(body, Dialect::ModSecurity);
        self.flatten(text, limits, sink).map_err(|it| Error::at(body.len() - text.remaining(), it))
    }

    fn flatten(
        &mut self,
        text: &mut Lexer,
        mut limits: JsonLimits,
        mut sink: impl FnMut(&[u8], &[u8]),
    ) -> Result<(), Cause> {
        let mut name_limit = text.remaining().saturating_add(limits.expansion);
        loop {
            let opens = matches!(text.peek(), Some(b'{' | b'['));
            if opens {
                if self.open.len() >= limits.depth {
                    return Err(Cause::TooDeep);
                }
                let elements = (!text.eat(b'{') && text.eat(b'[')).then_some(0);
                self.open.push(Container { name: self.name.len(), elements });
            } else {
                self.string.clear();
                let value = match text.scalar(|part| self.string.extend_from_slice(part))? {
                    Scalar::String(None) => &self.string[..],
                    Scalar::String(Some(value)) | Scalar::Bare(value) => value,
                    Scalar::Null => b"",
                };
                let excess = self.name.len().saturating_sub(FREE_BYTES_OF_NAME);
                if limits.values == 0 {
                    return Err(Cause::TooManyValues);
                } else if excess > name_limit {
                    return Err(Cause::NamesTooLong);
                }
                limits.values -= 1;
                name_limit -= excess;
                sink(&self.name, value);
            }
            if !self.advance(text, opens)? {
                return text.peek().map_or(Ok(()), |_| Err("text follows the JSON".into()));
            }
        }
    }

    /// Moves to the next value and names it. Returns false if the outermost one has ended.
    fn advance(&mut self, text: &mut Lexer, mut is_first: bool) -> Result<bool, &'static str> {
        let container = loop {
            match self.open.last() {
                None => return Ok(false),
                Some(open) if text.eat(if open.elements.is_some() { b']' } else { b'}' }) => {}
                Some(_) => break self.open.len() - 1,
            }
            self.open.pop();
            is_first = false;
        };
        if !is_first && !text.eat(b',') {
            return Err("expected `,` or the end of a JSON container");
        }
        let container = &mut self.open[container];
        self.name.truncate(container.name);
        if let Some(elements) = &mut container.elements {
            self.name.extend_from_slice(b".array_");
            self.name.extend_from_slice(itoa::Buffer::new().format(*elements).as_bytes());
            *elements += 1;
        } else {
            self.name.push(b'.');
            if let Some(key) = text.key(|part| self.name.extend_from_slice(part))? {
                self.name.extend_from_slice(if key.is_empty() { b"empty-key" } else { key });
            }
        }
        Ok(true)
    }
}
