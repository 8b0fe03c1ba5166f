//! From a stream of bytes to the parser for it: decompression, binary formats and text encodings.

use std::{fs::File, io::Read, path::Path};

use tamis_diagnostic::{other_file_type, why_not_text};
use tamis_hash::{HashIndex, Kind};

use crate::{
    Format, ListError, ListOptions, ListSetting,
    binary::{NPY_MAGIC, read_npy, read_raw},
    detect,
    error::{Result, invalid},
    gzip::Gunzip,
    record::Sink,
    text::Text,
};

/// A list that is ready to be read, in constant memory. [`ListOptions`] opens one.
#[derive(derive_more::Debug)]
#[debug("ListReader({name:?})")]
pub struct ListReader<'a> {
    pub(crate) name: String,
    pub(crate) options: ListOptions,
    bytes: Text<'a>,
    size: Option<u64>,
    /// Whether its name or the caller says that it holds raw hashes.
    is_raw: bool,
}

impl ListOptions {
    /// Opens a file.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<ListReader<'static>> {
        let name = path.as_ref().display().to_string();
        let file = File::open(path).map_err(|error| ListError::unopened(error).in_list(&name))?;
        let size = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        self.read(&name, file, size)
    }

    /// Starts on a stream. Errors cite `name`, which marks raw bytes if it ends in `.bin`. Other
    /// raw bytes are recognised if their `size` fits one kind only.
    pub fn read<'a>(
        &self,
        name: &str,
        source: impl Read + Send + 'a,
        mut size: Option<u64>,
    ) -> Result<ListReader<'a>> {
        let (ending, mut bytes) = (name.to_lowercase(), Text::new(Box::new(source)));
        let ends_in = |ends: &[&str]| ends.iter().any(|end| ending.ends_with(end));
        // With no bytes left, only its name tells an index from an empty list.
        if size == Some(0) && ends_in(&[".idx", "index", ".tamis"]) {
            let cause = "the file is empty; if it was an index, it is truncated";
            return Err(ListError::new(cause).in_list(name));
        }
        let is_raw = self.format.map_or(ends_in(&[".bin", ".bin.gz"]), |it| it == Format::Raw);
        // Raw hashes can start with any bytes, so only their name says that they are gzipped.
        if (!is_raw || ends_in(&[".gz"]))
            && infer::archive::is_gz(bytes.fill_to(8).map_err(|error| error.in_list(name))?)
        {
            (bytes, size) = (Text::new(Box::new(Gunzip::new(bytes))), None);
        }
        Ok(ListReader { name: name.into(), options: self.clone(), bytes, size, is_raw })
    }
}

impl ListReader<'_> {
    /// Finds the list's format, and gives `sink` its records.
    pub(crate) fn parse(self, sink: &mut Sink) -> Result<()> {
        let Self { ref options, mut bytes, size, is_raw, .. } = self;
        let format = options.format;
        if is_raw {
            let kind = options.kind.or(format.and(options.expected_kind)).unwrap_or(Kind::L2);
            return read_raw(bytes, kind, sink);
        }
        let start = bytes.fill_to(if options.interactive { 8 } else { 1024 })?;
        if format.map_or(start.starts_with(NPY_MAGIC), |format| format == Format::Npy) {
            return read_npy(bytes, sink);
        }
        if HashIndex::is_index(start) {
            return invalid("not a list of hashes: this is an index");
        }
        let is_raw = format.is_none() && is_binary(start);
        if let Some(cause) = if is_raw { other_file_type(start) } else { why_not_text(start) } {
            return invalid(format!("not a list of hashes: {cause}"));
        }
        if is_raw {
            return read_raw(bytes, kind_of_raw(options, size)?, sink);
        }
        detect::read_text(Text::decoded(bytes, options.max_record_bytes), options, sink)
    }
}

fn kind_of_raw(options: &ListOptions, size: Option<u64>) -> Result<Kind> {
    let fits = |kind: Kind| size.is_some_and(|size| size.is_multiple_of(kind.width() as u64));
    match (options.kind, fits(Kind::L2), fits(Kind::Pdq)) {
        (Some(kind), ..) => Ok(kind),
        (None, true, false) => Ok(Kind::L2),
        (None, false, true) => Ok(Kind::Pdq),
        _ if options.format_if_ambiguous == Some(Format::Raw) => {
            Ok(options.expected_kind.unwrap_or(Kind::L2))
        }
        _ => Err(ListError::needs(
            ListSetting::Format(&[Format::Raw]),
            "the list is not text, and may be raw hashes",
        )),
    }
}

/// Whether over one byte in 25 is a control character, which is never so in text, even if damaged.
fn is_binary(start: &[u8]) -> bool {
    let has_utf16_mark = start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff");
    let is_control = |byte: &&u8| matches!(byte, 1..=8 | 14..=31 | 127);
    !has_utf16_mark && start.iter().filter(is_control).count() * 25 > start.len()
}
