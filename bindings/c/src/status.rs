//! Status codes, their messages, and the guard that every export runs under.

use std::{
    cell::RefCell,
    ffi::{CString, c_char},
    fmt::Display,
    mem::MaybeUninit,
    panic::{AssertUnwindSafe, catch_unwind},
};

use tamis::hash::{self, list::ListError, pdq::ImageError};

/// How a call went. Any status above `TAMIS_NONE` is an error, with a message in
/// `tamis_last_error`. Later versions may add codes.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It is done, and its outputs are written.
    Ok = 0,
    /// There is no such item, as past the end of a sequence. No output is written.
    None = 1,
    /// A pointer that must not be null was.
    NullPointer = 2,
    /// An argument is out of range, of the wrong type or length, or not UTF-8.
    InvalidArgument = 3,
    /// The transaction is not at a stage where this call makes sense. It is unchanged.
    OutOfOrder = 4,
    /// The system refused to read or write a file, or to start a thread.
    IoError = 5,
    /// Rules, a list, an index or a picture could not be understood.
    BadInput = 6,
    /// A bug in tamis. Free the handle that the call was changing.
    Panic = 7,
}

/// Why a call did not give `Status::Ok`.
pub struct Failure(Status, String);

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

impl Failure {
    pub fn new(status: Status, message: impl Display) -> Self {
        Self(status, message.to_string())
    }

    pub fn null(argument: &str) -> Self {
        Self(Status::NullPointer, format!("`{argument}` is null"))
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(Status::InvalidArgument, message)
    }
}

/// An item that may well be absent.
pub fn found<T>(item: Option<T>) -> Result<T> {
    item.ok_or(Failure(Status::None, String::new()))
}

/// Runs the body of an export. No panic gets past it.
pub fn guard(body: impl FnOnce() -> Result) -> Status {
    let Failure(status, message) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return Status::Ok,
        Ok(Err(Failure(Status::None, _))) => return Status::None,
        Ok(Err(failure)) => failure,
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("unknown cause");
            Failure(Status::Panic, format!("internal error in tamis: {text}"))
        }
    };
    let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
    let _ = LAST_ERROR.try_with(|last| last.replace(message));
    status
}

/// Runs the body of an export that has one output, and writes its result to `out`.
pub fn output<T>(out: Option<&mut MaybeUninit<T>>, body: impl FnOnce() -> Result<T>) -> Status {
    guard(|| {
        out.ok_or_else(|| Failure::null("out"))?.write(body()?);
        Ok(())
    })
}

/// Frees a handle under the guard.
pub fn free<T>(handle: Option<Box<T>>) {
    guard(|| {
        drop(handle);
        Ok(())
    });
}

/// The message of this thread's latest error, or "". It is UTF-8, may have several lines, and lasts
/// until this thread's next error.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The version of the library, such as "1.2.3".
#[unsafe(no_mangle)]
pub extern "C" fn tamis_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

impl From<tamis::LoadError> for Failure {
    fn from(error: tamis::LoadError) -> Self {
        Self::new(error.io_error().map_or(Status::BadInput, |_| Status::IoError), error)
    }
}

impl From<tamis::BodyClosedError> for Failure {
    fn from(error: tamis::BodyClosedError) -> Self {
        Self::new(Status::OutOfOrder, error)
    }
}

impl From<hash::Error> for Failure {
    fn from(error: hash::Error) -> Self {
        match error {
            hash::Error::Io { .. } | hash::Error::Conflict { .. } => {
                Self::new(Status::IoError, error)
            }
            hash::Error::BadFile { .. } => Self::new(Status::BadInput, error),
            _ => Self::invalid(error),
        }
    }
}

impl From<ListError> for Failure {
    fn from(error: ListError) -> Self {
        Self::new(error.io_error().map_or(Status::BadInput, |_| Status::IoError), error)
    }
}

impl From<ImageError> for Failure {
    fn from(error: ImageError) -> Self {
        Self::new(Status::BadInput, error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_error() -> String {
        LAST_ERROR.with_borrow(|last| last.to_str().unwrap().into())
    }

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(guard(|| panic!("fixed")), Status::Panic);
        assert_eq!(last_error(), "internal error in tamis: fixed");
        assert_eq!(guard(|| panic!("{}", String::from("a\0b"))), Status::Panic);
        assert_eq!(last_error(), "internal error in tamis: a\\0b");
    }

    #[test]
    fn only_errors_replace_the_message() {
        guard(|| Err(Failure::null("rules")));
        assert_eq!(guard(|| Ok(())), Status::Ok);
        assert_eq!(guard(|| found(None)), Status::None);
        assert_eq!(last_error(), "`rules` is null");
    }
}
