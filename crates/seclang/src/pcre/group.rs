//! What starts with `(`: groups of every kind, flags, and references to groups.

use super::Error;
use super::node::{Node, NonRegular, Reference, WORD};
use super::parse::{Flags, Parser, one_of};

/// The greatest nesting of groups, which bounds all recursion over the tree.
pub(super) const MAX_DEPTH: usize = 100;

impl Parser<'_> {
    pub fn group(&mut self, start: usize) -> Result<Option<Node>, Error> {
        if self.eat(b"*FAIL)") || self.eat(b"*F)") {
            return Ok(Some(Node::FAIL));
        }
        if matches!(self.rest(), [b'*', b'A'..=b'Z' | b'a'..=b'z' | b':', ..]) {
            self.at += 1;
            return self.fail(start, "verbs and options written `(*...)` are not supported");
        }
        if !self.eat(b"?") {
            return match self.flags.no_auto_capture {
                true => self.body(start, false).map(one_of),
                false => self.capture(start, None),
            }
            .map(Some);
        }
        for (opening, behind, negated) in
            [("=", false, false), ("!", false, true), ("<=", true, false), ("<!", true, true)]
        {
            if self.eat(opening.as_bytes()) {
                let (span, body) = (start..self.at, one_of(self.body(start, false)?));
                let kind = NonRegular::LookAround { body, behind, negated };
                return Ok(Some(Node::non_regular(kind, span)));
            }
        }
        let node = if self.eat(b"|") {
            one_of(self.body(start, true)?)
        } else if self.eat(b">") {
            one_of(self.body(start, false)?).atomic(start..start + 3)
        } else if self.eat(b"<") || self.eat(b"P<") || self.eat(b"'") {
            let name = self.name(if self.text[self.at - 1] == b'<' { b">" } else { b"'" })?;
            self.capture(start, Some(name))?
        } else if self.eat(b"P=") {
            let group = self.reference(b")")?;
            self.back_reference(group, start)
        } else if self.eat(b"R)") {
            Node::non_regular(NonRegular::Call(Reference::Number(0)), start..self.at)
        } else if self.eat(b"&")
            || self.eat(b"P>")
            || matches!(self.rest(), [b'0'..=b'9', ..] | [b'+' | b'-', b'0'..=b'9', ..])
        {
            Node::non_regular(NonRegular::Call(self.reference(b")")?), start..self.at)
        } else if self.eat(b"(") {
            self.conditional(start)?
        } else {
            return self.with_flags(start);
        };
        Ok(Some(node))
    }

    /// Parses the alternatives of a group, and its `)`.
    fn body(&mut self, start: usize, share_numbers: bool) -> Result<Vec<Node>, Error> {
        let outer = self.flags;
        let alternatives = self.nested(start, |parser| parser.alternatives(share_numbers))?;
        self.flags = outer;
        self.close(start)?;
        Ok(alternatives)
    }

    fn nested<T>(
        &mut self,
        start: usize,
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.depth == MAX_DEPTH {
            return self.fail(start, &format!("groups are nested more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        read(self).inspect(|_| self.depth -= 1)
    }

    pub fn close(&mut self, start: usize) -> Result<(), Error> {
        self.eat(b")")
            .then_some(())
            .ok_or_else(|| Error::invalid(start..start + 1, "this `(` is never closed"))
    }

    fn capture(&mut self, start: usize, name: Option<Vec<u8>>) -> Result<Node, Error> {
        self.groups += 1;
        let number = self.groups;
        self.names.extend(name.map(|name| (name, number)));
        Ok(Node::Group(number, Box::new(one_of(self.body(start, false)?))))
    }

    fn with_flags(&mut self, start: usize) -> Result<Option<Node>, Error> {
        let (outer, mut on) = (self.flags, true);
        loop {
            match self.next() {
                Some(b'^') => self.flags = Flags { ungreedy: outer.ungreedy, ..Flags::default() },
                Some(b'-') if on => on = false,
                Some(b'i') => self.flags.caseless = on,
                Some(b'm') => self.flags.multi_line = on,
                Some(b's') => self.flags.dot_all = on,
                Some(b'x') if !self.rest().starts_with(b"x") => self.flags.extended = on,
                Some(b'n') => self.flags.no_auto_capture = on,
                Some(b'U') => self.flags.ungreedy = on,
                Some(b'J') => {}
                Some(b')') => return Ok(None),
                Some(b':') => break,
                _ => return self.fail(start, "unknown flag or kind of group"),
            }
        }
        let body = one_of(self.body(start, false)?);
        self.flags = outer;
        Ok(Some(body))
    }

    fn conditional(&mut self, start: usize) -> Result<Node, Error> {
        let inner = self.at - 1;
        let test = match self.rest() {
            [b'?', b'=' | b'!', ..] | [b'?', b'<', b'=' | b'!', ..] => {
                self.nested(inner, |parser| parser.group(inner))?.unwrap_or(Node::EMPTY)
            }
            _ if self.eat(b"DEFINE)") => Node::FAIL,
            _ => {
                let quotes = [(b"<", b">)"), (b"'", b"')")].into_iter().find(|it| self.eat(it.0));
                let end = quotes.map_or(&b")"[..], |(_, end)| end);
                Node::non_regular(NonRegular::GroupIsSet(self.reference(end)?), inner..self.at)
            }
        };
        let mut branches = self.body(start, false)?.into_iter();
        let [yes, no] = [(); 2].map(|()| branches.next().unwrap_or(Node::EMPTY));
        if branches.next().is_some() {
            return self.fail(start, "a conditional group has at most two alternatives");
        }
        Ok(Node::non_regular(NonRegular::Conditional { test, yes, no }, start..inner + 1))
    }

    fn name(&mut self, end: &[u8]) -> Result<Vec<u8>, Error> {
        let start = self.at;
        let name = self.take_while(|byte| WORD.contains(byte));
        match name.first().is_some_and(|first| !first.is_ascii_digit()) && self.eat(end) {
            true => Ok(name.to_vec()),
            false => self.fail(
                start,
                &format!("expected a group's name and `{}`", String::from_utf8_lossy(end)),
            ),
        }
    }

    /// Parses a group's name, number or relative number, followed by `end`.
    pub fn reference(&mut self, end: &[u8]) -> Result<Reference, Error> {
        let start = self.at;
        let sign = [b"+", b"-"].into_iter().find(|sign| self.eat(*sign));
        let number = match (sign, self.number(10, usize::MAX)) {
            (None, None) => return self.name(end).map(Reference::Name),
            (None, number) => number,
            (Some(b"+"), Some(distance @ 1..)) => self.groups.checked_add(distance),
            (_, Some(distance @ 1..)) if distance <= self.groups => {
                Some(self.groups + 1 - distance)
            }
            _ => None,
        };
        number.filter(|_| self.eat(end)).map_or_else(
            || self.fail(start, "this names no group"),
            |number| Ok(Reference::Number(number)),
        )
    }

    pub fn back_reference(&self, group: Reference, start: usize) -> Node {
        let kind = NonRegular::BackReference { group, caseless: self.flags.caseless };
        Node::non_regular(kind, start..self.at)
    }
}
