//! The first page of an index file. It is the only part ever overwritten, and no reader maps it.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    ops::Range,
};

use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    BadFile, Kind,
    store::{Mapping, ensure},
};

/// The version of the layout. Every later one keeps the magic and this number where they are.
const FORMAT: u32 = 1;

/// How many bytes `resembles_index` looks at.
pub(crate) const HEADER_BYTES: usize = size_of::<Header>();

/// Where the base segment starts. Zeros fill the page after the header.
pub(super) const PAGE: u64 = 4096;

const MAGIC: [u8; 8] = *b"\x89TAMIS\r\n";

/// Where a part of the file ends, and its checksum.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Part {
    pub end: u64,
    pub sum: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Header {
    magic: [u8; 8],
    format: u32,
    width: u32,
    base: Part,
    pub(super) log: Part,
    /// How long the file may be: more than `log.end` while an append is under way, or after one was
    /// cut short.
    pub(super) reserved: u64,
    sum: u64,
}

/// Whether a file that starts with these bytes is an index, even a damaged one. A raw list can be
/// any bytes, so an index that is not recognised might be searched as one.
pub(crate) fn resembles_index(start: &[u8]) -> bool {
    let same = start.iter().zip(MAGIC).filter(|&(&byte, magic)| byte == magic).count();
    same >= MAGIC.len() - 2
        || !start.is_empty() && MAGIC.starts_with(start)
        || has_valid_checksum(start)
        || has_recoded_magic(start)
}

/// Whether the header's checksum matches, if its magic and format are assumed to be intact.
fn has_valid_checksum(start: &[u8]) -> bool {
    let header = start.get(..HEADER_BYTES).map(bytemuck::pod_read_unaligned::<Header>);
    header.is_some_and(|it| Header { magic: MAGIC, format: FORMAT, ..it }.checksum() == it.sum)
}

/// Whether the magic has been through a change of line ends or of encoding. The format's number,
/// which follows it, is a byte that no text holds.
fn has_recoded_magic(start: &[u8]) -> bool {
    let is_kept = |byte: &u8| !b"\0\r\n".contains(byte);
    let bare: Vec<u8> = start.iter().copied().take(HEADER_BYTES).filter(is_kept).take(12).collect();
    !start.starts_with(&MAGIC) && bare.windows(6).any(|it| it.starts_with(b"TAMIS") && it[5] < 9)
}

impl Header {
    pub(super) fn new(kind: Kind, base: Part, log: Part) -> Header {
        Header {
            magic: MAGIC,
            format: FORMAT,
            width: kind.width() as u32,
            base,
            log,
            reserved: log.end,
            sum: 0,
        }
    }

    pub fn kind(&self) -> Result<Kind, BadFile> {
        Kind::from_width(self.width as usize).ok_or(BadFile::Malformed("header"))
    }

    pub fn same_base(&self, other: &Header) -> bool {
        (self.width, self.base) == (other.width, other.base)
    }

    pub fn same_content(&self, other: &Header) -> bool {
        self.same_base(other) && self.log == other.log
    }

    /// Whether the log has grown enough to be worth writing afresh as one record.
    pub fn log_is_long(&self) -> bool {
        self.log.end - self.base.end > (self.base.end / 8).max(4 << 20)
    }

    pub fn map_base(&self, file: &File) -> Result<Mapping, BadFile> {
        map_verified(file, PAGE..self.base.end, self.base.sum, "entries and search structure")
    }

    pub fn map_log(&self, file: &File) -> Result<Mapping, BadFile> {
        map_verified(file, self.base.end..self.log.end, self.log.sum, "log of changes")
    }

    /// Reads the header, and checks the file's length against it.
    pub(super) fn read(mut file: &File) -> Result<Header, BadFile> {
        let mut page = Vec::with_capacity(PAGE as usize);
        file.rewind()?;
        file.take(PAGE).read_to_end(&mut page)?;
        let (page, found) = (&page[..], file.metadata()?.len());
        if !resembles_index(page) {
            return Err(BadFile::NotAnIndex);
        }
        let is_valid = has_valid_checksum(page);
        if !is_valid && has_recoded_magic(page) {
            return Err(BadFile::TextMode);
        }
        let (header, padding) = page
            .split_at_checked(HEADER_BYTES)
            .ok_or(BadFile::Truncated { expected: PAGE, found })?;
        let header: Header = bytemuck::pod_read_unaligned(header);
        if header.format > FORMAT && header.magic == MAGIC && !is_valid {
            return Err(BadFile::Newer(header.format));
        }
        if header.sum != header.checksum() || padding.iter().any(|&byte| byte != 0) {
            let gained_return =
                page[MAGIC.len()..].windows(2).take(HEADER_BYTES).any(|it| it == b"\r\n");
            return Err(if gained_return {
                BadFile::TextMode
            } else {
                BadFile::Checksum("header")
            });
        }
        let ends = [PAGE, header.base.end, header.log.end, header.reserved];
        ensure(
            (header.magic, header.format) == (MAGIC, FORMAT)
                && ends.is_sorted()
                && ends.iter().all(|end| end % 64 == 0),
            "header",
        )?;
        if found < header.log.end {
            return Err(BadFile::Truncated { expected: header.log.end, found });
        }
        if found > header.reserved {
            return Err(BadFile::Trailing(found - header.log.end));
        }
        Ok(header)
    }

    /// Writes the header and waits for the disk. It is one write within one sector, so it lands
    /// whole or not at all.
    pub(super) fn commit(self, mut file: &File) -> io::Result<Header> {
        let header = Header { sum: self.checksum(), ..self };
        file.rewind()?;
        file.write_all(bytemuck::bytes_of(&header))?;
        file.sync_data()?;
        Ok(header)
    }

    fn checksum(&self) -> u64 {
        xxh3_64(&bytemuck::bytes_of(self)[..std::mem::offset_of!(Header, sum)])
    }
}

fn map_verified(
    file: &File,
    range: Range<u64>,
    sum: u64,
    part: &'static str,
) -> Result<Mapping, BadFile> {
    let mapping = Mapping::new(file, range)?;
    if xxh3_64(&mapping) == sum { Ok(mapping) } else { Err(BadFile::Checksum(part)) }
}
