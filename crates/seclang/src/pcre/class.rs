//! Classes in square brackets.

use tamis_scan::ByteSet;

use super::{
    Error,
    escape::Item,
    node::{DIGIT, LETTER, Node, SPACE, WORD},
    parse::Parser,
};

impl Parser<'_> {
    /// Reads a class whose `[` was at `start`.
    pub fn class(&mut self, start: usize) -> Result<Node, Error> {
        if let Some(name) = posix_name(&self.text[start..]) {
            self.at = start + name.len() + 4;
            return self.fail(start, "a POSIX class belongs inside another pair of brackets");
        }
        self.skip_quote_marks();
        let negated = !self.quoting && self.eat(b"^");
        // Case folding applies to the bytes that are written out, not to named sets such as `\d`.
        let (mut written, mut named) = (ByteSet::EMPTY, ByteSet::EMPTY);
        loop {
            let item_start = self.at;
            let item = self.class_item(start)?;
            let is_range =
                !self.quoting && matches!(self.rest(), [b'-', next, ..] if *next != b']');
            match item {
                // PCRE2 refuses `[\w-.]`, but older versions read it as three items.
                Item::Set(set) => named = named.union(set),
                Item::Byte(low) if is_range => {
                    self.at += 1;
                    match self.class_item(start)? {
                        Item::Byte(high) if high < low => {
                            return self.fail(item_start, "the range is out of order");
                        }
                        Item::Byte(high) => written = written.union(ByteSet::range(low, high)),
                        Item::Set(set) => {
                            (written, named) =
                                (written.union(ByteSet::of(&[low, b'-'])), named.union(set))
                        }
                    }
                }
                Item::Byte(byte) => written.insert(byte),
            }
            if !self.quoting && self.eat(b"]") {
                break;
            }
        }
        if self.flags.caseless {
            written = written
                .union(written.intersection(LETTER).iter().map(|letter| letter ^ 0x20).collect());
        }
        let set = written.union(named);
        Ok(Node::Byte(if negated { set.complement() } else { set }))
    }

    fn class_item(&mut self, class_start: usize) -> Result<Item, Error> {
        self.skip_quote_marks();
        let start = self.at;
        let item = match (posix_name(self.rest()), self.next()) {
            (_, None) => {
                let message = "this `[` is never closed";
                return Err(Error::invalid(class_start..class_start + 1, message));
            }
            (_, Some(byte)) if self.quoting => Item::Byte(byte),
            (Some(name), _) => {
                self.at = start + name.len() + 4;
                let set =
                    posix_set(name, self.flags.caseless).filter(|_| self.text[start + 1] == b':');
                set.map_or_else(
                    || self.fail(start, "unknown POSIX class"),
                    |set| Ok(Item::Set(set)),
                )?
            }
            (_, Some(b'\\')) => self.item(start)?,
            (_, Some(byte)) => Item::Byte(byte),
        };
        self.skip_quote_marks();
        Ok(item)
    }
}

/// The name in the `[:name:]`, `[.name.]` or `[=name=]` that `text` starts with.
fn posix_name(text: &[u8]) -> Option<&[u8]> {
    let [b'[', mark @ (b':' | b'.' | b'='), rest @ ..] = text else { return None };
    let mut at = 0;
    loop {
        match rest.get(at..at + 2)? {
            [b'\\', b']' | b'\\'] => at += 2,
            [first, b']'] if first == mark => return Some(&rest[..at]),
            [b'[', second] if second == mark => return None,
            [b']', _] => return None,
            _ => at += 1,
        }
    }
}

fn posix_set(name: &[u8], caseless: bool) -> Option<ByteSet> {
    let graphic = ByteSet::range(b'!', b'~');
    let negated = name.strip_prefix(b"^");
    let set = match negated.unwrap_or(name) {
        b"alpha" => LETTER,
        b"lower" | b"upper" if caseless => LETTER,
        b"lower" => ByteSet::range(b'a', b'z'),
        b"upper" => ByteSet::range(b'A', b'Z'),
        b"alnum" => LETTER.union(DIGIT),
        b"ascii" => ByteSet::range(0, 0x7f),
        b"blank" => ByteSet::of(b" \t"),
        b"cntrl" => ByteSet::range(0, 0x1f).union(ByteSet::of(b"\x7f")),
        b"digit" => DIGIT,
        b"graph" => graphic,
        b"print" => ByteSet::range(b' ', b'~'),
        b"punct" => graphic.intersection(LETTER.union(DIGIT).complement()),
        b"space" => SPACE,
        b"word" => WORD,
        b"xdigit" => DIGIT.union(ByteSet::of(b"ABCDEFabcdef")),
        _ => return None,
    };
    Some(if negated.is_some() { set.complement() } else { set })
}
