//! The formats of lists, and their names.

use std::fmt;

/// The format of a list of hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Hex digits, one hash a line; bytes may be parted by spaces or colons.
    Hex,
    /// Hex digits, each 144-byte hash over several lines.
    WrappedHex,
    /// Base64, standard or URL-safe, one hash a line.
    Base64,
    /// Base64, each 144-byte hash over several lines.
    WrappedBase64,
    /// 144 integers a line, perhaps bracketed, quoted or after a name.
    Decimal,
    /// A table, with or without a header.
    Csv,
    /// JSON or JSON Lines.
    Json,
    /// ThreatExchange updates, in JSON.
    ThreatExchange,
    /// StopNCII pages, in JSON.
    StopNcii,
    /// Project VIC, in JSON.
    ProjectVic,
    /// NCMEC hash-sharing pages, in XML.
    Ncmec,
    /// What the PDQ reference tools print.
    PdqTool,
    /// What the `threatexchange` command prints: a type, a hash, then labels.
    Signals,
    /// A NumPy array.
    Npy,
    /// Hashes end to end, with no header.
    Raw,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = &[
        Self::Hex,
        Self::WrappedHex,
        Self::Base64,
        Self::WrappedBase64,
        Self::Decimal,
        Self::Csv,
        Self::Json,
        Self::ThreatExchange,
        Self::StopNcii,
        Self::ProjectVic,
        Self::Ncmec,
        Self::PdqTool,
        Self::Signals,
        Self::Npy,
        Self::Raw,
    ];

    /// The name that `--format` takes, such as `wrapped-hex`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hex => "hex",
            Self::WrappedHex => "wrapped-hex",
            Self::Base64 => "base64",
            Self::WrappedBase64 => "wrapped-base64",
            Self::Decimal => "decimal",
            Self::Csv => "csv",
            Self::Json => "json",
            Self::ThreatExchange => "threatexchange",
            Self::StopNcii => "stopncii",
            Self::ProjectVic => "project-vic",
            Self::Ncmec => "ncmec",
            Self::PdqTool => "pdq-tool",
            Self::Signals => "signals",
            Self::Npy => "npy",
            Self::Raw => "raw",
        }
    }

    pub(crate) fn is_json(self) -> bool {
        matches!(self, Self::Json | Self::ThreatExchange | Self::StopNcii | Self::ProjectVic)
    }

    /// Whether a file is one page of a provider's changes.
    pub(crate) fn is_update(self) -> bool {
        matches!(self, Self::Ncmec | Self::ThreatExchange | Self::StopNcii)
    }

    /// The format that has this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|format| format.name() == name)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
