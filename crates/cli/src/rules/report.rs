//! Output that outlasts its reader.

use std::io::{self, Write};

/// Standard output for a command whose exit status is its answer. A closed pipe must not end such
/// a command early, as if it had passed, so what cannot be written is dropped.
pub struct Report;

impl Write for Report {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match io::stdout().write(bytes) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(bytes.len()),
            written => written,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
