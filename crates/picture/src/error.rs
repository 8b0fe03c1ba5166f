//! Why a picture could not be hashed.

/// Why a picture could not be hashed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ImageError {
    kind: ImageErrorKind,
    message: String,
}

impl ImageError {
    pub(crate) fn new(kind: ImageErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// The cause, for a program to act on. The wording of the message may change.
    pub fn kind(&self) -> ImageErrorKind {
        self.kind
    }
}

/// The cause of an [`ImageError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImageErrorKind {
    /// The operating system could not read the file.
    Unreadable,
    /// The file is not a picture, or has a format or a pixel mode that cannot be decoded.
    Unsupported,
    /// The picture has more pixels than the decoder's `max_pixels` allows.
    TooManyPixels,
    /// The picture is over another limit: on the length of a side, of the file or of a buffer.
    TooLarge,
    /// The file is cut short or malformed.
    Damaged,
    /// A buffer of pixels does not have the length that its width, height and layout imply.
    WrongLength,
}
