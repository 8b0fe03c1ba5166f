//! Reads a whole file into memory, up to a limit.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

/// Far more than any rules or list. It stops a log or a device that was named by mistake.
pub const LARGEST_FILE: u64 = 1 << 30;

pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    read_whole(&file, file.metadata()?.len(), LARGEST_FILE)
}

/// Reads up to `limit` bytes. `size` is the length of the input, or 0 if that is unknown.
pub fn read_whole(input: impl Read, size: u64, limit: u64) -> io::Result<Vec<u8>> {
    if size <= limit {
        let mut bytes = Vec::with_capacity(size as usize);
        if input.take(limit.saturating_add(1)).read_to_end(&mut bytes)? as u64 <= limit {
            return Ok(bytes);
        }
    }
    let cause = format!("it is longer than the limit of {limit} bytes");
    Err(io::Error::new(io::ErrorKind::FileTooLarge, cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_as_much_as_the_limit_and_no_more() {
        assert_eq!(read_whole(&b"abc"[..], 3, 3).unwrap(), b"abc");
        for refused in [read_whole(io::repeat(0), 0, 3), read_whole(io::empty(), 4, 3)] {
            assert_eq!(refused.unwrap_err().kind(), io::ErrorKind::FileTooLarge);
        }
    }
}
