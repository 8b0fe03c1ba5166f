//! Infers the type of a list from its entries.

use std::borrow::Cow;

use tamis_scan::{IpRange, IpRangeError};

use crate::{Fault, Span, expr::Members};

pub(super) struct Entry<'t> {
    pub text: Cow<'t, str>,
    /// Quotes keep digits from being a number.
    pub is_quoted: bool,
    pub span: Span,
}

impl<'t> Entry<'t> {
    /// Makes an entry with no span, in order to ask what type `text` would have.
    pub fn unplaced(text: &'t str) -> Self {
        Self { text: text.into(), is_quoted: false, span: 0..0 }
    }

    pub fn int(&self) -> Option<i64> {
        self.text.parse().ok().filter(|_| !self.is_quoted)
    }

    /// Also true of some invalid addresses, such as a CIDR block with host bits set.
    pub fn looks_like_address(&self) -> bool {
        self.range() != Err(IpRangeError::Address)
    }

    /// Published lists also write a range with a dash.
    fn range(&self) -> Result<IpRange, IpRangeError> {
        if self.text.contains('-') {
            self.text.replace('-', "..").parse()
        } else {
            self.text.parse()
        }
    }
}

/// Reads entries that come from no file. The span of a fault is the position of its entry.
pub fn members_of(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Members, Fault> {
    let entries = texts.into_iter().enumerate().map(|(at, text)| Entry {
        text: text.as_ref().to_owned().into(),
        is_quoted: false,
        span: at..at + 1,
    });
    members(entries.collect())
}

/// Gives the list the type of most entries, so that one typo is an error and not a list of texts.
pub(super) fn members(entries: Vec<Entry<'_>>) -> Result<Members, Fault> {
    const SAMPLE: usize = 1000;
    let sample = || entries.iter().step_by(entries.len().div_ceil(SAMPLE));
    let is_mostly = |test: &dyn Fn(&Entry<'_>) -> bool| {
        2 * sample().filter(|it| test(it)).count() >= sample().len()
    };
    if entries.is_empty() {
        Ok(Members::Empty)
    } else if is_mostly(&|entry| entry.looks_like_address()) {
        let range = |entry: &Entry<'_>| {
            let fault = |cause: IpRangeError| Fault::new(&entry.span, cause.to_string());
            entry.range().map_err(|cause| fault(cause).hint_pasted(&entry.text))
        };
        entries.iter().map(range).collect::<Result<_, _>>().map(Members::Ips)
    } else if is_mostly(&|entry| entry.int().is_some()) {
        let range = |entry: &Entry<'_>| {
            let fault = || Fault::new(&entry.span, "expected an integer, like the other entries");
            let help = "for a list of texts, put the numbers in quotes";
            entry.int().map(|int| int..=int).ok_or_else(|| fault().help(help))
        };
        entries.iter().map(range).collect::<Result<_, _>>().map(Members::Ints)
    } else {
        Ok(Members::texts(entries.into_iter().map(|entry| entry.text.as_bytes().into())))
    }
}

/// The lines that are neither blank nor comments, trimmed, each with its offset.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (&str, usize)> {
    // Files that were joined have byte-order marks in the middle.
    let lines = text.split(['\n', '\r']).map(|line| line.trim_start_matches('\u{feff}').trim());
    let kept = lines.filter(|line| !line.is_empty() && !line.starts_with(['#', ';']));
    kept.map(|line| (line, line.as_ptr().addr() - text.as_ptr().addr()))
}
