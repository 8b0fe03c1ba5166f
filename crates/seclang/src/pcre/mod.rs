//! Regexes in PCRE2's syntax, over bytes, with ModSecurity's flags: `.` matches a line feed, and
//! `^` and `$` match at each one.

mod backtrack;
mod class;
mod compile;
mod escape;
mod group;
mod lower;
mod node;
mod parse;
#[cfg(test)]
mod tests;

use std::ops::Range;

use regex_syntax::hir::Hir;
use tamis_http::{Limit, Limits};
use tamis_scan::{Regex, RegexError, RegexPool, stack::with_stack_for};

pub use backtrack::{Backtracker, OutOfSteps};
use node::Pattern;

/// Why a pattern cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The bytes of the pattern that are at fault.
    pub span: Range<usize>,
    pub message: String,
    /// The pattern is valid, but only a [`Backtracker`] can run it.
    pub needs_backtracking: bool,
}

impl Error {
    fn invalid(span: Range<usize>, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), needs_backtracking: false }
    }
}

/// Compiles `pattern` for the linear-time engines.
///
/// Two things differ from PCRE2, both on a text that ends in a line feed: a match that has consumed
/// that line feed finds a `^` after it, and a match that ends in `\Z` includes it.
pub fn compile(
    pattern: &[u8],
    caseless: bool,
    pool: &RegexPool,
    limits: &Limits,
) -> Result<Regex, Error> {
    with_tree(pattern, caseless, |Pattern { root, .. }| {
        let hir = lower::lower(root)?;
        let regex =
            match [true, false].map(|line_start| root.matches_after_final_line_feed(line_start)) {
                [true, false] => pool.compile_without_final_line(&hir),
                _ => pool.compile(&hir),
            };
        regex.map_err(|error| {
            let message = match error {
                RegexError::TooLarge => limits.exceeded(Limit::RegexSize, error),
                RegexError::Unsupported(_) => error.to_string(),
            };
            Error::invalid(0..pattern.len(), message)
        })
    })
}

/// Translates `pattern` to an `Hir`, in which `^` also matches after a final line feed.
pub fn translate(pattern: &[u8], caseless: bool) -> Result<Hir, Error> {
    with_tree(pattern, caseless, |parsed| lower::lower(&parsed.root))
}

/// Parses `pattern` and calls `work` on the tree, with enough stack to recurse through it.
fn with_tree<T>(
    pattern: &[u8],
    caseless: bool,
    work: impl FnOnce(&Pattern) -> Result<T, Error>,
) -> Result<T, Error> {
    // Each group can be a repeat of a capture of a choice of sequences.
    let levels = 4 * memchr::memchr_iter(b'(', pattern).take(group::MAX_DEPTH).count();
    with_stack_for(levels, || work(&parse::parse(pattern, caseless)?))
}
