//! The limits that a host can set.

use std::{fmt, str::FromStr};

use crate::setting::{Interface, Setting};

macro_rules! limits {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $default:expr;)*) => {
        /// A limit on a size or a count, for `Compiler::limit`. Sizes are in bytes.
        ///
        /// Exceeding one gives a load error, or a notice in the verdict, that names it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, derive_more::Display)]
        #[non_exhaustive]
        #[display("{}", self.name())]
        pub enum Limit {
            $($(#[$doc])* $variant,)*
        }

        impl Limit {
            /// Every limit.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// Its name in messages and options, such as `regex-size`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// Its default value.
            pub const fn default_value(self) -> u64 {
                match self {
                    $(Self::$variant => $default,)*
                }
            }
        }
    };
}

limits! {
    /// One compiled regex, in either language.
    RegexSize = "regex-size", 10 << 20;
    /// All that the aliases of a YAML file stand for. Each value counts as its text and 16 bytes.
    AliasSize = "alias-size", 16 << 20;
    /// The rules that all the `execute` actions add.
    ExecutedRules = "executed-rules", 1_000_000;
    /// The files that SecLang's `Include` reads, repeats counted.
    IncludedFiles = "included-files", 100_000;
    /// The result of a function, or all its results on `[*]` together.
    ResultSize = "result-size", 32 << 20;
    /// A SecLang text once its macros are expanded, and so a value that `setvar` writes.
    MacroSize = "macro-size", 2 << 20;
    /// The text of a SecLang regex once its macros are expanded.
    MacroRegexSize = "macro-regex-size", 16 << 10;
    /// The matches in one value that a `@verify...` operator or `@rxGlobal` looks at.
    RegexMatches = "regex-matches", 1000;
    /// One record of a SecLang collection, such as `IP`. A name or a value can take a quarter of it.
    CollectionSize = "collection-size", 64 << 10;
    /// The compiler's own store of rate-limit counters and collections. A change empties it.
    StoreSize = "store-size", 64 << 20;
    /// Each text that a verdict keeps of a SecLang match. A longer one is cut, with no notice.
    MatchTextSize = "match-text-size", 4 << 10;
    /// The text that XML entities or repeated JSON keys stand for, past what the body's length earns.
    BodyExpansion = "body-expansion", 128 << 10;
    /// The headers of one part of a multipart body, as SecLang reads it.
    PartHeaders = "part-headers", 64;
    /// The `Content-Encoding`s that are undone on one body.
    ContentCodings = "content-codings", 1;
    /// The images that are checked in one request.
    Images = "images", 32;
    /// The pixels of an image that is checked, and of all that the process decodes at one time.
    ImagePixels = "image-pixels", 120_000_000;
    /// The pixels of all the images that are checked in one request.
    RequestPixels = "request-pixels", 400_000_000;
}

/// Reads a [name](Limit::name), in any case, and with `_` for `-`.
impl FromStr for Limit {
    type Err = ParseLimitError;

    fn from_str(text: &str) -> Result<Self, ParseLimitError> {
        let name = text.replace('_', "-");
        let found = Self::ALL.iter().find(|limit| limit.name().eq_ignore_ascii_case(&name));
        found.copied().ok_or_else(|| ParseLimitError(text.into()))
    }
}

/// No [`Limit`] has this name. It displays the names that there are.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown limit `{}`; expected one of: {names}", .0.escape_debug(), names = names())]
pub struct ParseLimitError(String);

fn names() -> String {
    Vec::from_iter(Limit::ALL.iter().map(|limit| limit.name())).join(", ")
}

/// A value for each [`Limit`], and how to tell the operator to change one.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    values: [usize; Limit::ALL.len()],
    pub interface: Interface,
}

impl Limits {
    #[inline]
    pub fn get(&self, limit: Limit) -> usize {
        self.values[limit as usize]
    }

    pub fn set(&mut self, limit: Limit, value: u64) {
        self.values[limit as usize] = value.try_into().unwrap_or(usize::MAX);
    }

    /// The message `what`, followed by how to raise the limit that was exceeded.
    pub fn exceeded(&self, limit: Limit, what: impl fmt::Display) -> String {
        let (value, how) = (self.get(limit), self.interface.spell(Setting::Limit(limit.name())));
        format!("{what}; raise the limit `{limit}` from {value}, as with {how}")
    }
}

impl Default for Limits {
    fn default() -> Self {
        let values = std::array::from_fn(|at| Limit::ALL[at].default_value() as usize);
        Self { values, interface: Interface::default() }
    }
}
