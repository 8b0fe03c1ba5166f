//! The formats of lists, and their names.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// The format of a list of hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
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
    #[strum(serialize = "threatexchange")]
    ThreatExchange,
    /// StopNCII pages, in JSON.
    #[strum(serialize = "stopncii")]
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
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The name that `--format` takes, such as `wrapped-hex`.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(crate) fn is_json(self) -> bool {
        matches!(self, Self::Json | Self::ThreatExchange | Self::StopNcii | Self::ProjectVic)
    }

    /// Whether a file is one page of a provider's changes.
    pub(crate) fn is_update(self) -> bool {
        matches!(self, Self::Ncmec | Self::ThreatExchange | Self::StopNcii)
    }
}
