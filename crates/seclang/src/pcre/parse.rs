//! The parser, and its alternatives, sequences and repeats.

use tamis_scan::ByteSet;

use super::{
    Error,
    node::{Anchor, LINE_FEED, Node, NonRegular, Pattern, SPACE},
};

const MAX_COUNT: usize = 65_535;

#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    pub caseless: bool,
    pub multi_line: bool,
    pub dot_all: bool,
    pub extended: bool,
    pub ungreedy: bool,
    pub no_auto_capture: bool,
}

pub(super) struct Parser<'p> {
    pub text: &'p [u8],
    pub at: usize,
    pub flags: Flags,
    /// Between `\Q` and `\E`.
    pub quoting: bool,
    /// The number of the last group opened.
    pub groups: usize,
    pub names: Vec<(Vec<u8>, usize)>,
    pub depth: usize,
}

pub(super) fn parse(text: &[u8], caseless: bool) -> Result<Pattern, Error> {
    let flags = Flags { caseless, multi_line: true, dot_all: true, ..Flags::default() };
    let mut parser =
        Parser { text, at: 0, flags, quoting: false, groups: 0, names: Vec::new(), depth: 0 };
    let root = one_of(parser.alternatives(false)?);
    if parser.eat(b")") {
        return parser.fail(parser.at - 1, "this `)` closes no group");
    }
    Ok(Pattern { root, groups: parser.groups, names: parser.names })
}

pub(super) fn one_of(nodes: Vec<Node>) -> Node {
    <[Node; 1]>::try_from(nodes).map_or_else(Node::Choice, |[only]| only)
}

impl<'p> Parser<'p> {
    pub fn rest(&self) -> &'p [u8] {
        &self.text[self.at..]
    }

    pub fn next(&mut self) -> Option<u8> {
        self.rest().first().copied().inspect(|_| self.at += 1)
    }

    pub fn eat(&mut self, prefix: &[u8]) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'p [u8] {
        let rest = self.rest();
        let taken = &rest[..rest.iter().take_while(|&&byte| wanted(byte)).count()];
        self.at += taken.len();
        taken
    }

    /// Reads from one to `most` digits, saturating.
    pub fn number(&mut self, radix: u32, most: usize) -> Option<usize> {
        let digits =
            self.rest().iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
        digits.fold(None, |number: Option<usize>, digit| {
            self.at += 1;
            Some(number.unwrap_or(0).saturating_mul(radix as usize).saturating_add(digit as usize))
        })
    }

    pub fn fail<T>(&self, start: usize, message: &str) -> Result<T, Error> {
        Err(Error::invalid(start..self.at, message))
    }

    /// With `share_numbers`, each alternative numbers its groups from the same start.
    pub fn alternatives(&mut self, share_numbers: bool) -> Result<Vec<Node>, Error> {
        let (first_group, mut last_group) = (self.groups, self.groups);
        let mut alternatives = Vec::new();
        loop {
            alternatives.push(self.sequence()?);
            last_group = last_group.max(self.groups);
            let more = self.eat(b"|");
            self.groups = if more && share_numbers { first_group } else { last_group };
            if !more {
                return Ok(alternatives);
            }
        }
    }

    fn sequence(&mut self) -> Result<Node, Error> {
        let mut nodes = Vec::new();
        self.skip_ignored()?;
        while self.rest().first().is_some_and(|byte| self.quoting || !b"|)".contains(byte)) {
            let is_group = self.rest().starts_with(b"(");
            let atom = self.atom()?;
            self.skip_ignored()?;
            match atom {
                Some(atom) if is_group || atom.width() != Some(0) => {
                    nodes.push(self.repeated(atom)?)
                }
                anchor => nodes.extend(anchor),
            }
            self.skip_ignored()?;
        }
        Ok(<[Node; 1]>::try_from(nodes).map_or_else(Node::Sequence, |[only]| only))
    }

    /// Skips `\Q` and `\E`, noting which came last.
    pub fn skip_quote_marks(&mut self) {
        while self.rest().starts_with(br"\E") || !self.quoting && self.rest().starts_with(br"\Q") {
            self.quoting = self.rest()[1] == b'Q';
            self.at += 2;
        }
    }

    fn skip_ignored(&mut self) -> Result<(), Error> {
        loop {
            self.skip_quote_marks();
            let start = self.at;
            match self.rest() {
                _ if self.quoting => return Ok(()),
                [b'(', b'?', b'#', ..] => {
                    self.take_while(|byte| byte != b')');
                    self.close(start)?;
                }
                [b'#', ..] if self.flags.extended => _ = self.take_while(|byte| byte != b'\n'),
                &[byte, ..] if self.flags.extended && (SPACE.contains(byte) || byte == 0x85) => {
                    self.at += 1
                }
                _ => return Ok(()),
            }
        }
    }

    /// Parses one atom. Returns `None` for a group that only sets flags.
    fn atom(&mut self) -> Result<Option<Node>, Error> {
        let (start, flags) = (self.at, self.flags);
        if self.bounds()?.is_some() {
            return self.fail(start, "there is nothing to repeat");
        }
        self.at += 1;
        Ok(Some(match self.text[start] {
            byte if self.quoting => self.literal(byte),
            b'(' => return self.group(start),
            b'[' => self.class(start)?,
            b'\\' => self.escape(start)?,
            b'.' if flags.dot_all => Node::Byte(ByteSet::ALL),
            b'.' => Node::Byte(LINE_FEED.complement()),
            b'^' if flags.multi_line => Node::Anchor(Anchor::LineStart),
            b'^' => Node::Anchor(Anchor::Start),
            b'$' if flags.multi_line => Node::Anchor(Anchor::LineEnd),
            b'$' => Node::non_regular(NonRegular::EndOrFinalLineFeed, start..self.at),
            byte => self.literal(byte),
        }))
    }

    pub fn literal(&self, byte: u8) -> Node {
        Node::Byte(match self.flags.caseless {
            true => ByteSet::of(&[byte.to_ascii_lowercase(), byte.to_ascii_uppercase()]),
            false => ByteSet::of(&[byte]),
        })
    }

    fn repeated(&mut self, atom: Node) -> Result<Node, Error> {
        let start = self.at;
        let Some((min, max)) = self.bounds()? else { return Ok(atom) };
        let possessive = self.eat(b"+");
        let greedy = possessive || self.eat(b"?") == self.flags.ungreedy;
        let repeat = Node::Repeat { body: Box::new(atom), min, max, greedy };
        Ok(if possessive { repeat.atomic(start..self.at) } else { repeat })
    }

    /// Reads a quantifier. A `{` that starts none is left, to be read as itself.
    fn bounds(&mut self) -> Result<Option<(u32, Option<u32>)>, Error> {
        let start = self.at;
        let bounds = match self.next().filter(|_| !self.quoting) {
            Some(b'*') => Some((0, None)),
            Some(b'+') => Some((1, None)),
            Some(b'?') => Some((0, Some(1))),
            Some(b'{') => self.number(10, usize::MAX).and_then(|min| {
                let max = if self.eat(b",") { self.number(10, usize::MAX) } else { Some(min) };
                self.eat(b"}").then_some((min, max))
            }),
            _ => None,
        };
        match bounds {
            None => {
                self.at = start;
                Ok(None)
            }
            Some((min, Some(max))) if max < min => self.fail(start, "the counts are out of order"),
            Some((min, max)) if max.unwrap_or(min) > MAX_COUNT => {
                self.fail(start, "a count cannot exceed 65535")
            }
            Some((min, max)) => Ok(Some((min as u32, max.map(|max| max as u32)))),
        }
    }
}
