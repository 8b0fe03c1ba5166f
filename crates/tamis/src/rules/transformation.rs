//! The transformations of rules, on their own.

use std::borrow::Cow;

use tamis_scan::Transform;

/// One of the functions from bytes to bytes that rules apply before they compare.
///
/// ```
/// use tamis::Transformation;
///
/// let decode = Transformation::from_name("urlDecodeUni").unwrap();
/// assert_eq!(*decode.apply(b"%u003cb+"), *b"<b ");
/// assert_eq!(Transformation::from_name("url_decode_uni"), Some(decode));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transformation(Transform);

impl Transformation {
    /// Every one.
    pub fn all() -> impl Iterator<Item = Self> {
        Transform::ALL.iter().copied().map(Self)
    }

    /// The one with this [name](Self::name), or with the name of this Wireshark-syntax function.
    pub fn from_name(name: &str) -> Option<Self> {
        let in_seclang = || match name {
            "lower" | "upper" => Transform::from_name(&format!("{name}case")),
            _ => Transform::from_name(&name.replace('_', "")),
        };
        Self::all().find(|known| known.name() == name).or_else(|| in_seclang().map(Self))
    }

    /// Its name in SecLang or, where it has none, its call with options, such as `url_decode(r)`.
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    /// The result, which borrows `input` if that is left unchanged.
    pub fn apply(self, input: &[u8]) -> Cow<'_, [u8]> {
        let mut output = Vec::new();
        if self.0.apply(input, &mut output) { output.into() } else { input.into() }
    }
}
