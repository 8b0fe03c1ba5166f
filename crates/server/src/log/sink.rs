//! Where lines are written, so that one that is torn leaves the next whole.

use std::{
    fs::{File, OpenOptions},
    io::{self, Write},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::Path,
};

pub struct Sink {
    out: Box<dyn Write + Send>,
    /// Whether what has been written ends in the middle of a line.
    is_torn: bool,
}

impl Sink {
    pub fn standard_output() -> Self {
        Self { out: Box::new(io::stdout()), is_torn: false }
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
        let mut last = [b'\n'];
        if let Some(end) = file.metadata()?.len().checked_sub(1) {
            // A log may be writable and not readable.
            let _ = File::open(path).and_then(|it| it.read_exact_at(&mut last, end));
        }
        Ok(Self { out: Box::new(file), is_torn: last != *b"\n" })
    }

    pub fn write_line(&mut self, line: &[u8]) -> io::Result<()> {
        if self.is_torn {
            self.write_all(b"\n")?;
        }
        self.write_all(line)
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(bytes)?;
        self.is_torn = bytes[..written].last().map_or(self.is_torn, |&last| last != b'\n');
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[test]
fn a_line_after_a_full_disk_starts_a_line_of_its_own() {
    let path = tempfile::NamedTempFile::new().unwrap();
    let mut sink = Sink { out: Box::new(io::Cursor::new([0; 3])), is_torn: false };
    assert!(sink.write_line(b"first\n").is_err() && sink.write_line(b"second\n").is_err());
    sink.out = Box::new(path.reopen().unwrap());
    sink.write_line(b"third\n").unwrap();
    sink.write_line(b"fourth\n").unwrap();
    assert_eq!(std::fs::read(path).unwrap(), b"\nthird\nfourth\n");
}
