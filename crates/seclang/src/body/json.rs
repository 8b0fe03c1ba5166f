//! JSON, flattened to named values.
//!
//! Written out because numbers keep their spelling, what precedes a fault counts, and strings need
//! only look like UTF-8.

use super::Error;
use super::cursor::{Cursor, is_space};

const FREE_BYTES_OF_NAME: usize = 256;

/// To pass any of them is an error.
#[derive(Clone, Copy, Debug)]
pub struct JsonLimits {
    pub depth: usize,
    /// Of scalars.
    pub values: usize,
    /// Every value repeats the keys above it, so names could add up to the square of the body's
    /// length. Past their first bytes, they may add up to its length and this many bytes.
    pub expansion: usize,
}

impl JsonLimits {
    pub const NONE: Self = Self { depth: usize::MAX, values: usize::MAX, expansion: usize::MAX };
}

#[derive(Debug)]
struct Container {
    /// The length of its own name.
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
        mut limits: JsonLimits,
        mut sink: impl FnMut(&[u8], &[u8]),
    ) -> Result<(), Error> {
        if body.is_empty() {
            return Ok(());
        }
        self.open.clear();
        self.name.clear();
        self.name.extend_from_slice(b"json");
        let mut name_limit = body.len().saturating_add(limits.expansion);
        let text = &mut Cursor::new(body);
        loop {
            text.take_while(is_space);
            let opens = matches!(text.peek(), Some(b'{' | b'['));
            if opens {
                if self.open.len() >= limits.depth {
                    return text.fail(Error::TOO_DEEP);
                }
                let elements = (text.next() == Some(b'[')).then_some(0);
                self.open.push(Container { name: self.name.len(), elements });
            } else {
                let value = scalar(text, &mut self.string)?;
                let excess = self.name.len().saturating_sub(FREE_BYTES_OF_NAME);
                if limits.values == 0 {
                    return text.fail(Error::TOO_MANY_VALUES);
                } else if excess > name_limit {
                    return text.fail(Error::NAMES_TOO_LONG);
                }
                limits.values -= 1;
                name_limit -= excess;
                sink(&self.name, value);
            }
            if !self.advance(text, opens)? {
                return text.peek().map_or(Ok(()), |_| text.fail("text follows the JSON"));
            }
        }
    }

    /// Moves to the next value and names it. Returns false if the outermost one has ended.
    fn advance(&mut self, text: &mut Cursor, mut is_first: bool) -> Result<bool, Error> {
        let container = loop {
            text.take_while(is_space);
            match self.open.last() {
                None => return Ok(false),
                Some(open) if text.eat(if open.elements.is_some() { b"]" } else { b"}" }) => {}
                Some(_) => break self.open.len() - 1,
            }
            self.open.pop();
            is_first = false;
        };
        if !is_first {
            text.expect(b",", "expected `,` or the end of a JSON container")?;
        }
        let container = &mut self.open[container];
        self.name.truncate(container.name);
        if let Some(elements) = &mut container.elements {
            self.name.extend_from_slice(b".array_");
            self.name.extend_from_slice(itoa::Buffer::new().format(*elements).as_bytes());
            *elements += 1;
        } else {
            text.take_while(is_space);
            text.expect(b"\"", "expected a JSON key")?;
            let key = string(text, &mut self.string)?;
            self.name.push(b'.');
            self.name.extend_from_slice(if key.is_empty() { b"empty-key" } else { key });
            text.take_while(is_space);
            text.expect(b":", "expected `:` after a JSON key")?;
        }
        Ok(true)
    }
}

fn scalar<'t: 'b, 'b>(text: &mut Cursor<'t>, buffer: &'b mut Vec<u8>) -> Result<&'b [u8], Error> {
    let start = text.at;
    if text.eat(b"\"") {
        string(text, buffer)
    } else if text.eat(b"null") {
        Ok(b"")
    } else if text.eat(b"true") || text.eat(b"false") || number(text) {
        Ok(text.since(start))
    } else {
        text.fail("expected a JSON value")
    }
}

fn number(text: &mut Cursor) -> bool {
    let digits = |text: &mut Cursor| !text.take_while(|byte| byte.is_ascii_digit()).is_empty();
    text.eat(b"-");
    if !(text.eat(b"0") || digits(text)) || text.eat(b".") && !digits(text) {
        return false;
    }
    if text.eat(b"e") || text.eat(b"E") {
        _ = text.eat(b"+") || text.eat(b"-");
        return digits(text);
    }
    true
}

/// Reads a string from after its opening quote. `buffer` is used only if it has escapes.
fn string<'t: 'b, 'b>(text: &mut Cursor<'t>, buffer: &'b mut Vec<u8>) -> Result<&'b [u8], Error> {
    buffer.clear();
    let mut start = text.at;
    loop {
        text.take(plain_prefix(text.rest()));
        let run = text.since(start);
        match text.next() {
            Some(b'"') if buffer.is_empty() => return Ok(run),
            Some(b'"') => {
                buffer.extend_from_slice(run);
                return Ok(buffer);
            }
            Some(b'\\') => {
                buffer.extend_from_slice(run);
                unescape(text, buffer)
                    .map_or_else(|| text.fail("bad escape in a JSON string"), Ok)?;
                start = text.at;
            }
            Some(lead @ 0x80..) => {
                let length = lead.leading_ones() as usize - 1;
                let tail = text.rest().get(..length).filter(|_| (1..=3).contains(&length));
                if !tail.is_some_and(|tail| tail.iter().all(|byte| byte & 0xc0 == 0x80)) {
                    return text.fail("malformed UTF-8 in a JSON string");
                }
                text.take(length);
            }
            Some(_) => return text.fail("control byte in a JSON string"),
            None => return text.fail("a JSON string is never closed"),
        }
    }
}

/// How many leading bytes are printable ASCII other than `"` and `\`. Tests eight at a time.
#[inline]
fn plain_prefix(text: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    let (words, tail) = text.as_chunks();
    for (index, word) in words.iter().map(|&word| u64::from_le_bytes(word)).enumerate() {
        // A borrow can mark a byte wrongly, but only after one that is marked rightly.
        let equal = |byte: u8| (word ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
        let marks =
            (word | word.wrapping_sub(ONES * 0x20) | equal(b'"') | equal(b'\\')) & (ONES * 0x80);
        if marks != 0 {
            return 8 * index + marks.trailing_zeros() as usize / 8;
        }
    }
    let is_plain = |byte: &&u8| matches!(byte, 0x20..0x80) && !matches!(byte, b'"' | b'\\');
    8 * words.len() + tail.iter().take_while(is_plain).count()
}

fn unescape(text: &mut Cursor, out: &mut Vec<u8>) -> Option<()> {
    let byte = match text.next()? {
        byte @ (b'"' | b'\\' | b'/') => byte,
        b'b' => 0x08,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'u' => return unescape_unicode(text, out),
        _ => return None,
    };
    out.push(byte);
    Some(())
}

fn unescape_unicode(text: &mut Cursor, out: &mut Vec<u8>) -> Option<()> {
    let unit = |digits: &[u8]| {
        digits
            .get(..4)?
            .iter()
            .try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
    };
    let first = unit(text.rest())?;
    text.take(4);
    let second = text.rest().strip_prefix(br"\u").and_then(unit);
    match char::decode_utf16([first].into_iter().chain(second)).next()? {
        Ok(character) => {
            text.take(6 * (character.len_utf16() - 1));
            out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        }
        Err(_) if first < 0xdc00 => out.push(b'?'),
        Err(_) => out.extend_from_slice(&[
            0xed,
            0x80 | (first >> 6) as u8 & 0x3f,
            0x80 | first as u8 & 0x3f,
        ]),
    }
    Some(())
}
