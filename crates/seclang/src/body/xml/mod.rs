//! Extracts the text and the attribute values of an XML body.
//!
//! The parser is our own because it must reject all that is not well formed, expand internal
//! entities within a bound, and keep what precedes an error. It never opens a file or a connection.

mod doctype;
mod encoding;
mod tokens;

use std::ops::Range;

use super::Error;
use super::cursor::Cursor;
use doctype::Entities;
use tokens::{Reference, blanks, comment_or_instruction, name, quoted, reference};

/// libxml2's limit.
const MAX_DEPTH: usize = 257;

#[derive(Debug, Default)]
pub struct Xml {
    has_root: bool,
    text: Vec<u8>,
    values: Vec<u8>,
    attributes: Vec<Range<usize>>,
    /// The names of the open elements, and of one tag's attributes, in the text being read.
    open: Vec<Range<usize>>,
    names: Vec<Range<usize>>,
}

impl Xml {
    /// Entities may stand for four times the body's length, and `expansion` bytes more.
    pub fn parse(&mut self, body: &[u8], expansion: usize) -> Result<(), Error> {
        self.has_root = false;
        self.text.clear();
        self.values.clear();
        self.attributes.clear();
        self.open.clear();
        let source = encoding::decode(body)?;
        let valid = encoding::valid_length(&source);
        match self.read(&mut Cursor::new(&source[..valid]), expansion) {
            Err(error) if error.offset < Some(valid) => Err(error),
            _ if valid < source.len() => {
                Err(Error::at(valid, "a character is malformed, or not allowed in XML"))
            }
            result => result,
        }
    }

    /// All the text and CDATA under the root, joined. `None` if there is no root.
    pub fn text(&self) -> Option<&[u8]> {
        self.has_root.then_some(&self.text)
    }

    /// The value of every attribute that declares no namespace.
    pub fn attributes(&self) -> impl Iterator<Item = &[u8]> {
        self.attributes.iter().map(|span| &self.values[span.clone()])
    }

    fn read(&mut self, text: &mut Cursor, expansion: usize) -> Result<(), Error> {
        let mut entities = Entities::new(text.rest().len(), expansion);
        let standalone = tokens::declaration(text)?.standalone;
        skip_miscellany(text)?;
        if text.eat(b"<!DOCTYPE") {
            entities.read_doctype(text, standalone)?;
            skip_miscellany(text)?;
        }
        text.expect(b"<", "expected the XML's root element")?;
        self.start_tag(text, &entities)?;
        while !self.open.is_empty() {
            self.content(text, &entities, 0)?;
        }
        skip_miscellany(text)?;
        text.peek().map_or(Ok(()), |_| text.fail("text follows the XML's root element"))
    }

    /// Reads one piece of content. The first `outer` open elements began outside this entity.
    fn content(
        &mut self,
        text: &mut Cursor,
        entities: &Entities,
        outer: usize,
    ) -> Result<(), Error> {
        match text.rest() {
            [] => return text.fail("an XML element is never closed"),
            [b'&', ..] => match reference(text)? {
                Reference::Character(character) => tokens::push(character, &mut self.text),
                Reference::Entity(name) => entities.expand(name, text, |inner| {
                    let outer = self.open.len();
                    while inner.peek().is_some() || self.open.len() > outer {
                        self.content(inner, entities, outer)?;
                    }
                    Ok(())
                })?,
            },
            [b'<', b'/', ..] => {
                text.take(2);
                let name = name(text)?;
                blanks(text);
                let opened = self.open.pop().filter(|_| self.open.len() >= outer);
                if opened.is_none_or(|opened| text.since(opened.start)[..opened.len()] != *name) {
                    return text.fail("an XML end tag does not match its start tag");
                }
                text.expect(b">", "expected `>` in an XML end tag")?;
            }
            // libxml2, as ModSecurity drives it, keeps the line ends of CDATA.
            [b'<', ..] if text.eat(b"<![CDATA[") => self
                .text
                .extend_from_slice(text.take_until(b"]]>", "a CDATA section is never closed")?),
            [b'<', ..] if comment_or_instruction(text)? => {}
            [b'<', ..] => {
                text.take(1);
                self.start_tag(text, entities)?;
            }
            [b']', b']', b'>', ..] => return text.fail("`]]>` is not allowed in XML text"),
            [_, rest @ ..] => {
                let length = 1 + memchr::memchr3(b'<', b'&', b']', rest).unwrap_or(rest.len());
                append_lines(text.take(length), &mut self.text);
            }
        }
        Ok(())
    }

    /// Reads a tag from after its `<`.
    fn start_tag(&mut self, text: &mut Cursor, entities: &Entities) -> Result<(), Error> {
        let start = text.at;
        let span = start..start + name(text)?.len();
        let before = self.attributes.len();
        self.read_attributes(text, entities).inspect_err(|_| self.attributes.truncate(before))?;
        self.has_root = true;
        if self.open.len() == MAX_DEPTH {
            return text.fail("the XML is nested too deeply, past 257 elements");
        }
        if !text.eat(b"/>") {
            text.take(1);
            self.open.push(span);
        }
        Ok(())
    }

    fn read_attributes(&mut self, text: &mut Cursor, entities: &Entities) -> Result<(), Error> {
        self.names.clear();
        loop {
            let spaced = blanks(text);
            match text.rest() {
                [b'>', ..] | [b'/', b'>', ..] => break,
                [] => return text.fail("an XML tag is never closed"),
                _ if !spaced => return text.fail("expected a blank before an XML attribute"),
                _ => {}
            }
            let (name_start, value_start) = (text.at, self.values.len());
            let name = name(text)?;
            self.names.push(name_start..text.at);
            tokens::equals(text)?;
            let (offset, value) = (text.at, quoted(text)?);
            self.value(&mut Cursor::new(value), entities)
                .map_err(|error| Error::at(offset, error.cause))?;
            if !declares_namespace(name) {
                self.attributes.push(value_start..self.values.len());
            }
        }
        let name = |span: &Range<usize>| &text.since(span.start)[..span.len()];
        self.names.sort_unstable_by_key(name);
        match self.names.windows(2).any(|pair| name(&pair[0]) == name(&pair[1])) {
            true => text.fail("an XML attribute is repeated"),
            false => Ok(()),
        }
    }

    fn value(&mut self, text: &mut Cursor, entities: &Entities) -> Result<(), Error> {
        loop {
            let rest = text.rest();
            let run = text.take(memchr::memchr2(b'&', b'<', rest).unwrap_or(rest.len()));
            let start = self.values.len();
            append_lines(run, &mut self.values);
            for byte in &mut self.values[start..] {
                *byte = if tokens::is_blank(*byte) { b' ' } else { *byte };
            }
            match text.peek() {
                None => return Ok(()),
                Some(b'<') => return text.fail("`<` is not allowed in an XML attribute"),
                Some(_) => match reference(text)? {
                    Reference::Character(character) => tokens::push(character, &mut self.values),
                    Reference::Entity(name) if entities.is_external(name) => {
                        return text.fail("an XML attribute refers to an external entity");
                    }
                    Reference::Entity(name) => {
                        entities.expand(name, text, |inner| self.value(inner, entities))?
                    }
                },
            }
        }
    }
}

fn declares_namespace(attribute: &[u8]) -> bool {
    match attribute.strip_prefix(b"xmlns") {
        Some([b':', first, ..]) => !matches!(first, b'0'..=b'9' | b'-' | b'.' | b':'),
        rest => rest == Some(b""),
    }
}

/// Appends `text` with a line feed for each CRLF or CR.
fn append_lines(mut text: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = memchr::memchr(b'\r', text) {
        out.extend_from_slice(&text[..at]);
        text = &text[at + 1..];
        out.extend((!text.starts_with(b"\n")).then_some(b'\n'));
    }
    out.extend_from_slice(text);
}

fn skip_miscellany(text: &mut Cursor) -> Result<(), Error> {
    while blanks(text) || comment_or_instruction(text)? {}
    Ok(())
}
