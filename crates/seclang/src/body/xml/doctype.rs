//! The document type declaration, of which only the entities matter.

use crate::body::Cause;
use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

use super::tokens::{Reference, blanks, comment_or_instruction, name, push, quoted, reference};
use crate::body::Error;
use crate::body::cursor::Cursor;

const MAX_NESTING: usize = 16;
/// How much text entities may stand for, for each byte of the document.
const EXPANSION_PER_BYTE: usize = 4;

const MALFORMED: &str = "malformed XML document type";

/// The text of each entity, or `None` if it is external.
type Table = HashMap<Vec<u8>, Option<Rc<[u8]>>>;

pub(super) struct Entities {
    general: Table,
    parameters: Table,
    /// There is an external subset or a parameter entity, so XML allows undeclared entities.
    incomplete: bool,
    budget: Cell<usize>,
    nesting: Cell<usize>,
}

impl Entities {
    pub fn new(document_length: usize, expansion: usize) -> Self {
        Self {
            general: Table::new(),
            parameters: Table::new(),
            incomplete: false,
            budget: Cell::new(
                document_length.saturating_mul(EXPANSION_PER_BYTE).saturating_add(expansion),
            ),
            nesting: Cell::new(0),
        }
    }

    pub fn is_external(&self, name: &[u8]) -> bool {
        matches!(self.general.get(name), Some(None))
    }

    /// Calls `read` on the text of an entity. Errors are placed at its reference in `outer`.
    pub fn expand(
        &self,
        name: &[u8],
        outer: &Cursor,
        read: impl FnOnce(&mut Cursor) -> Result<(), Error>,
    ) -> Result<(), Error> {
        match self.general.get(name) {
            Some(Some(text)) => {
                self.enter(text, outer)?;
                self.leave(read(&mut Cursor::new(text)), outer)
            }
            None if !self.incomplete => outer.fail("an XML entity is not declared"),
            _ => Ok(()),
        }
    }

    fn enter(&self, text: &[u8], outer: &Cursor) -> Result<(), Error> {
        if self.nesting.get() == MAX_NESTING {
            return outer.fail("the XML's entities are nested more than 16 deep");
        } else if text.len() > self.budget.get() {
            return outer.fail(Cause::EntitiesTooLong);
        }
        self.budget.update(|budget| budget - text.len());
        self.nesting.update(|nesting| nesting + 1);
        Ok(())
    }

    fn leave(&self, result: Result<(), Error>, outer: &Cursor) -> Result<(), Error> {
        self.nesting.update(|nesting| nesting - 1);
        result.or_else(|error| outer.fail(error.cause))
    }

    /// Reads from after `<!DOCTYPE`.
    pub fn read_doctype(&mut self, text: &mut Cursor, standalone: bool) -> Result<(), Error> {
        blanks(text);
        name(text)?;
        blanks(text);
        self.incomplete = external_id(text)?;
        if text.eat(b"[") {
            self.read_declarations(text)?;
            text.expect(b"]", MALFORMED)?;
            blanks(text);
        }
        self.incomplete &= !standalone;
        text.expect(b">", MALFORMED)
    }

    fn read_declarations(&mut self, text: &mut Cursor) -> Result<(), Error> {
        loop {
            if text.eat(b"<!ENTITY") {
                self.read_entity(text)?;
            } else if [&b"<!ELEMENT"[..], b"<!ATTLIST", b"<!NOTATION"]
                .iter()
                .any(|opening| text.eat(opening))
            {
                skip_declaration(text)?;
            } else if text.eat(b"%") {
                self.include(text)?;
            } else if !blanks(text) && !comment_or_instruction(text)? {
                return Ok(());
            }
        }
    }

    /// Reads the declarations in a parameter entity, from after its `%`.
    fn include(&mut self, text: &mut Cursor) -> Result<(), Error> {
        let entity = self.parameters.get(name(text)?).cloned();
        text.expect(b";", MALFORMED)?;
        match entity {
            Some(Some(included)) => {
                self.incomplete = true;
                self.enter(&included, text)?;
                let inner = &mut Cursor::new(&included);
                let result = self
                    .read_declarations(inner)
                    .and_then(|()| inner.peek().map_or(Ok(()), |_| inner.fail(MALFORMED)));
                self.leave(result, text)
            }
            None if !self.incomplete => text.fail("an XML parameter entity is not declared"),
            _ => Ok(()),
        }
    }

    fn read_entity(&mut self, text: &mut Cursor) -> Result<(), Error> {
        required_blanks(text)?;
        let is_parameter = text.eat(b"%");
        if is_parameter {
            required_blanks(text)?;
        }
        let entity = name(text)?;
        required_blanks(text)?;
        let value = match external_id(text)? {
            true => None,
            false => Some(
                replacement(&mut Cursor::new(quoted(text)?))
                    .or_else(|error| text.fail(error.cause))?,
            ),
        };
        if value.is_none() && text.eat(b"NDATA") {
            required_blanks(text)?;
            name(text)?;
        }
        blanks(text);
        let table = if is_parameter { &mut self.parameters } else { &mut self.general };
        table.entry(entity.to_vec()).or_insert(value);
        text.expect(b">", MALFORMED)
    }
}

/// Character references are replaced when an entity is declared, and the others when it is used.
fn replacement(value: &mut Cursor) -> Result<Rc<[u8]>, Error> {
    let mut out = Vec::new();
    loop {
        out.extend_from_slice(value.take_while(|byte| byte != b'&' && byte != b'%'));
        let (start, is_numeric) = (value.at, value.rest().starts_with(b"&#"));
        match value.peek() {
            None => return Ok(out.into()),
            Some(b'%') => return value.fail("`%` is not allowed in an XML entity's value"),
            Some(_) => match reference(value)? {
                Reference::Character(character) if is_numeric => push(character, &mut out),
                _ => out.extend_from_slice(value.since(start)),
            },
        }
    }
}

/// Skips `SYSTEM "..."` or `PUBLIC "..." "..."`, and returns whether it was there.
fn external_id(text: &mut Cursor) -> Result<bool, Error> {
    let literals = if text.eat(b"PUBLIC") { 2 } else { usize::from(text.eat(b"SYSTEM")) };
    for _ in 0..literals {
        required_blanks(text)?;
        quoted(text)?;
    }
    blanks(text);
    Ok(literals > 0)
}

fn skip_declaration(text: &mut Cursor) -> Result<(), Error> {
    required_blanks(text)?;
    loop {
        text.take_while(|byte| !b"<>\"'".contains(&byte));
        match text.peek() {
            Some(b'"' | b'\'') => _ = quoted(text)?,
            _ => return text.expect(b">", MALFORMED),
        }
    }
}

fn required_blanks(text: &mut Cursor) -> Result<(), Error> {
    if blanks(text) { Ok(()) } else { text.fail(MALFORMED) }
}
