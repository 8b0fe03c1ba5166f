//! Rust's errors as the package's exceptions.

use std::{io, path::Path};

use pyo3::{exceptions::PyOSError, import_exception, prelude::*};
use tamis::{Diagnostic, LoadError, hash};

import_exception!(tamis._errors, HashError);
import_exception!(tamis._errors, ImageError);
import_exception!(tamis._errors, RuleError);
import_exception!(tamis._errors, TrafficError);
import_exception!(tamis._errors, TrafficWarning);

pub fn diagnostics<'py>(py: Python<'py>, all: &[Diagnostic]) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let class = py.import("tamis._errors")?.getattr("Diagnostic")?;
    let convert = |it: &Diagnostic| {
        let span = it.char_span();
        let (file, line, column, span) =
            (it.file(), it.line(), it.column(), (span.start, span.end));
        let (message, help, text) = (it.message(), it.help(), it.to_string());
        class.call1((it.is_error(), message, help, it.rule(), file, line, column, span, text))
    };
    all.iter().map(convert).collect()
}

pub fn of_loading(error: LoadError) -> PyErr {
    if let Some((path, cause)) = error.io_error() {
        return of_file(path, cause);
    }
    Python::attach(|py| match diagnostics(py, error.diagnostics()) {
        Ok(all) => RuleError::new_err((
            error.to_string(),
            Vec::from_iter(all.into_iter().map(Bound::unbind)),
        )),
        Err(other) => other,
    })
}

pub fn of_hashes(error: hash::Error) -> PyErr {
    match &error {
        hash::Error::Io { path, cause, .. } => of_file(path, cause),
        _ => HashError::new_err(error.to_string()),
    }
}

/// Given a number, `OSError` becomes the subclass that Python's own `open` would raise.
pub fn of_file(path: &Path, cause: &io::Error) -> PyErr {
    let message = cause.to_string();
    match cause.raw_os_error() {
        Some(number) => {
            let message = message.trim_end_matches(&format!(" (os error {number})")).to_owned();
            PyOSError::new_err((number, message, path.as_os_str().to_owned()))
        }
        None => io::Error::new(cause.kind(), format!("{}: {message}", path.display())).into(),
    }
}
