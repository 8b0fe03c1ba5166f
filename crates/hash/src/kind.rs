//! The kinds of hash.

use strum::{Display, IntoStaticStr};

pub(crate) const L2_WIDTH: usize = 144;
pub(crate) const PDQ_WIDTH: usize = 32;

/// A kind of hash: its size, and how two of them are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, IntoStaticStr)]
#[non_exhaustive]
pub enum Kind {
    /// 144 unsigned bytes, compared by Euclidean distance. Its name is `l2-144`.
    #[strum(serialize = "l2-144")]
    L2,
    /// 256 bits, compared by Hamming distance. Its name is `pdq`.
    #[strum(serialize = "pdq")]
    Pdq,
}

impl Kind {
    pub(crate) const ALL: [Kind; 2] = [Kind::L2, Kind::Pdq];

    /// The name used on the command line and in output.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The size of one hash in bytes.
    pub const fn width(self) -> usize {
        match self {
            Kind::L2 => L2_WIDTH,
            Kind::Pdq => PDQ_WIDTH,
        }
    }

    /// The kind whose hashes have `width` bytes, if there is one.
    pub fn from_width(width: usize) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| kind.width() == width)
    }
}
