//! Which values a rule looks at.

use tamis_scan::Regex;

use super::{SlotId, Variable};

#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub variable: Variable,
    pub selector: Selector,
    /// `&VARIABLE`: one value, the number of those selected.
    pub counted: bool,
    /// For `TX`, the slots that `selector` picks.
    pub slots: Vec<SlotId>,
}

/// `!VARIABLE:key`
#[derive(Clone, Debug)]
pub(crate) struct Exclusion {
    pub variable: Variable,
    pub selector: Selector,
}

#[derive(Clone, Debug)]
pub(crate) enum Selector {
    All,
    Key(Box<[u8]>),
    Pattern(Regex),
}

impl Selector {
    #[inline]
    pub fn selects(&self, key: &[u8]) -> bool {
        match self {
            Self::All => true,
            Self::Key(wanted) => wanted.eq_ignore_ascii_case(key),
            Self::Pattern(regex) => regex.is_match(key),
        }
    }
}

impl Exclusion {
    pub fn covers(&self, variable: Variable, key: &[u8]) -> bool {
        self.variable == variable && self.selector.selects(key)
    }
}

/// The keys of the `XML` collection: the XPaths that are supported.
pub(crate) mod xpath {
    pub const TEXT: &[u8] = b"/*";
    pub const ATTRIBUTES: &[u8] = b"//@*";
}
