//! The kinds of hash, and one hash of any kind.

use std::{fmt, str::FromStr};

use crate::Error;

pub(crate) const L2_WIDTH: usize = 144;
pub(crate) const PDQ_WIDTH: usize = 32;

/// A kind of hash: its size, and how two of them are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// 144 unsigned bytes, compared by Euclidean distance. Its name is `l2-144`.
    L2,
    /// 256 bits, compared by Hamming distance. Its name is `pdq`.
    Pdq,
}

impl Kind {
    const ALL: [Kind; 2] = [Kind::L2, Kind::Pdq];

    /// The name used on the command line and in output.
    pub fn name(self) -> &'static str {
        match self {
            Kind::L2 => "l2-144",
            Kind::Pdq => "pdq",
        }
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

    pub(crate) fn expect(self, found: Kind) -> Result<(), Error> {
        if self == found { Ok(()) } else { Err(Error::WrongKind { expected: self, found }) }
    }

    /// How many hashes lie end to end in `bytes`.
    pub(crate) fn count(self, bytes: &[u8]) -> Result<usize, Error> {
        if bytes.len().is_multiple_of(self.width()) {
            Ok(bytes.len() / self.width())
        } else {
            Err(Error::PartialHash { kind: self, bytes: bytes.len() })
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Kind, Error> {
        Kind::ALL
            .into_iter()
            .find(|kind| kind.name().eq_ignore_ascii_case(name))
            .ok_or(Error::UnknownKind)
    }
}

/// Whether all bytes are equal, as in the hash of a blank picture.
pub(crate) fn is_constant(hash: &[u8]) -> bool {
    hash.windows(2).all(|pair| pair[0] == pair[1])
}

/// One hash. Its `Debug` output shows only the kind, since listed hashes are secret.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Hash {
    kind: Kind,
    padded: [u8; L2_WIDTH],
}

impl Hash {
    /// Copies a hash, whose length tells its kind.
    pub fn new(bytes: &[u8]) -> Result<Hash, Error> {
        let kind = Kind::from_width(bytes.len()).ok_or(Error::HashLength { bytes: bytes.len() })?;
        let mut padded = [0; L2_WIDTH];
        padded[..bytes.len()].copy_from_slice(bytes);
        Ok(Hash { kind, padded })
    }

    /// The kind of this hash.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The bytes of this hash.
    pub fn as_bytes(&self) -> &[u8] {
        &self.padded[..self.kind.width()]
    }
}

impl fmt::Debug for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hash").field("kind", &self.kind).finish_non_exhaustive()
    }
}
