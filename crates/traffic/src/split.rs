//! Finds where each record ends, without parsing it.

use memchr::{memchr, memchr2};

use super::raw;

/// What the unread text starts with.
pub enum Split {
    /// A record of this length.
    Record(usize),
    /// This many bytes that are part of no record.
    Gap(usize),
    NeedsMore,
    /// Something after which no record can be found.
    Broken(&'static str),
}

pub enum Splitter {
    /// `scanned` bytes are known to hold no line end.
    Lines {
        scanned: usize,
    },
    Json(JsonSplitter),
    Http,
}

impl Splitter {
    pub fn lines() -> Self {
        Self::Lines { scanned: 0 }
    }

    /// For JSON objects on any number of lines, bare or in arrays.
    pub fn json() -> Self {
        Self::Json(JsonSplitter { record_depth: Some(0), ..JsonSplitter::default() })
    }

    pub fn har() -> Self {
        Self::Json(JsonSplitter { is_har: true, ..JsonSplitter::default() })
    }

    /// After [`Split::NeedsMore`], the next call must be given the same text, extended.
    pub fn split(&mut self, text: &[u8], is_whole: bool) -> Split {
        match self {
            Self::Lines { scanned } => match memchr(b'\n', &text[*scanned..]) {
                None if !is_whole => {
                    *scanned = text.len();
                    Split::NeedsMore
                }
                end => {
                    let length = end.map_or(text.len(), |end| *scanned + end + 1);
                    *scanned = 0;
                    if is_blank_or_comment(&text[..length]) {
                        Split::Gap(length)
                    } else {
                        Split::Record(length)
                    }
                }
            },
            Self::Json(json) => json.split(text),
            Self::Http => match Self::lines().split(text, is_whole) {
                Split::Record(_) => {
                    raw::length(text, is_whole).map_or(Split::NeedsMore, Split::Record)
                }
                other => other,
            },
        }
    }

    /// Whether the records are items of a JSON array, so that line numbers may not identify them.
    pub fn is_in_array(&self) -> bool {
        matches!(self, Self::Json(json) if json.record_depth != Some(0))
    }

    /// Returns the error to report if the file ends here.
    pub fn fault_at_end(&self) -> Option<&'static str> {
        match self {
            Self::Json(json) if json.depth > 0 => Some("the JSON is cut short"),
            Self::Json(json) if json.is_har && !json.has_entries => {
                Some("the HAR file has no `log.entries`")
            }
            _ => None,
        }
    }
}

/// Whether a line is blank or a comment.
pub fn is_blank_or_comment(line: &[u8]) -> bool {
    matches!(without_bom(line).trim_ascii_start(), [] | [b'#', ..])
}

/// Removes a byte-order mark. Concatenated files have them in the middle.
pub fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Finds the ends of JSON records by their strings and brackets alone. Parsing checks the rest.
#[derive(Default)]
pub struct JsonSplitter {
    is_har: bool,
    has_entries: bool,
    depth: usize,
    /// The depth at which objects are records. In a HAR file, none outside `log.entries`.
    record_depth: Option<usize>,
    /// Whether the last string outside a record was `entries`.
    after_entries: bool,
    /// How many bytes of the current record have been scanned. `in_string` is the state there.
    scanned: usize,
    in_string: bool,
}

impl JsonSplitter {
    fn split(&mut self, text: &[u8]) -> Split {
        if self.scanned > 0 {
            return self.scan_value(text);
        }
        let gap = text.iter().take_while(|it| it.is_ascii_whitespace() || **it == b',').count();
        if gap > 0 {
            return Split::Gap(gap);
        }
        match (text[0], self.record_depth) {
            (b'{', Some(_)) | (b'"', None) => return self.scan_value(text),
            (b'[', Some(0)) => (self.depth, self.record_depth) = (1, Some(1)),
            (b']', Some(1..)) => {
                self.depth -= 1;
                self.record_depth = (!self.is_har).then_some(0);
            }
            (_, Some(_)) => return Split::Broken("expected a JSON object"),
            (b'[', None) if self.depth == 2 && self.after_entries => {
                (self.depth, self.record_depth, self.has_entries) = (3, Some(3), true);
            }
            (b'{' | b'[', None) => self.depth += 1,
            (_, None) if self.depth == 0 => {
                return Split::Broken("text follows the end of the JSON");
            }
            (b'}' | b']', None) => self.depth -= 1,
            _ => {}
        }
        Split::Gap(1)
    }

    /// Goes on to the end of a record, or of a string outside one.
    fn scan_value(&mut self, text: &[u8]) -> Split {
        while let Some(&byte) = text.get(self.scanned) {
            if self.in_string {
                let rest = &text[self.scanned..];
                match memchr2(b'"', b'\\', rest) {
                    None => self.scanned = text.len(),
                    Some(at) if rest[at] == b'\\' => self.scanned += at + 2,
                    Some(at) => (self.scanned, self.in_string) = (self.scanned + at + 1, false),
                }
                if !self.in_string && self.record_depth.is_none() {
                    self.after_entries = text[..self.scanned].eq_ignore_ascii_case(br#""entries""#);
                    return Split::Gap(std::mem::take(&mut self.scanned));
                }
                continue;
            }
            self.scanned += 1;
            match byte {
                b'"' => self.in_string = true,
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => {
                    self.depth -= 1;
                    if Some(self.depth) == self.record_depth {
                        return Split::Record(std::mem::take(&mut self.scanned));
                    }
                }
                _ => {}
            }
        }
        Split::NeedsMore
    }
}
