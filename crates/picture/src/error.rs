//! Why a picture could not be hashed.

/// Why a picture could not be hashed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ImageError {
    pub(crate) message: String,
    pub(crate) has_too_many_pixels: bool,
}

impl ImageError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), has_too_many_pixels: false }
    }

    /// Whether the picture was refused only for having more pixels than `max_pixels` allows.
    pub fn has_too_many_pixels(&self) -> bool {
        self.has_too_many_pixels
    }
}
