//! The options for reading lists and pictures, and what is said about each file read.

use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tamis::hash::{
    Kind,
    list::{Format, Import, ListError, ListOptions, ListReport, ListSetting},
    pdq::{ImageDecoder, ImageFiles, Pdq},
};

use super::{counted, progress};
use crate::{
    input::Input,
    terminal::{Plain, note},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// The format of the lists; if `match` searches only indexes, that of the queries [default: detected]
    #[arg(long, value_parser = formats())]
    pub format: Option<Format>,

    /// What raw bytes are, and which hashes to take from a file that has both kinds
    #[arg(long, value_parser = PossibleValuesParser::new(["l2-144", "pdq"]).try_map(|name| name.parse::<Kind>()))]
    pub kind: Option<Kind>,

    /// Count malformed records and go on
    #[arg(long)]
    skip_invalid: bool,

    /// The least PDQ quality that is listed or matched
    #[arg(long, value_name = "N", default_value_t = Pdq::MIN_QUALITY, value_parser = clap::value_parser!(u8).range(..=100))]
    pub min_quality: u8,

    /// Refuse a longer line or record
    #[arg(long, value_name = "BYTES", default_value_t = ListOptions::DEFAULT_MAX_RECORD_BYTES, value_parser = crate::numbers::size::<usize>)]
    max_record_bytes: usize,

    #[command(flatten)]
    pub pixels: PixelLimit,
}

#[derive(clap::Args)]
pub struct PixelLimit {
    /// Refuse a picture of more pixels than this
    #[arg(long, value_name = "N", default_value_t = ImageDecoder::DEFAULT_MAX_PIXELS)]
    max_pixels: u64,
}

impl PixelLimit {
    pub fn decoder(&self) -> ImageDecoder {
        ImageDecoder::new().max_pixels(self.max_pixels)
    }
}

pub fn formats() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.iter().map(|format| format.name()))
        .try_map(|name| name.parse::<Format>())
}

impl Reading {
    pub fn options(&self) -> ListOptions {
        ListOptions::new()
            .format(self.format)
            .kind(self.kind)
            .skip_invalid(self.skip_invalid)
            .min_quality(self.min_quality)
            .max_record_bytes(self.max_record_bytes)
    }

    /// Reads lists and folders of pictures, and reports on each.
    pub fn import(&self, paths: &[PathBuf], options: ListOptions) -> anyhow::Result<Import> {
        let mut import = Import::new(options);
        for path in paths {
            if ImageFiles::is_folder_or_picture(path) {
                self.import_images(&mut import, path)?;
            } else {
                let Input { name, reader, size } = open(path)?;
                let reader = progress::of_bytes(&name, size).wrap_read(reader);
                let list = import.options().read(&name, reader, size);
                describe(
                    list.and_then(|list| import.read(list))
                        .map_err(|error| advise(&error, "--format"))?,
                );
            }
        }
        Ok(import)
    }

    fn import_images(&self, import: &mut Import, path: &Path) -> anyhow::Result<()> {
        let (name, decoder) = (path.display().to_string(), self.pixels.decoder());
        let mut files = ImageFiles::under([path]);
        let hashed = progress::of_images(&name).wrap_iter(decoder.hash_files(&mut files));
        describe(
            import
                .read_images(&name, hashed.map(|(path, pdq)| (path.display().to_string(), pdq)))?,
        );
        note_passed_over(files.passed_over());
        Ok(())
    }
}

/// Opens an input. A hash typed in place of a file's name must not be echoed.
pub fn open(path: &Path) -> anyhow::Result<Input> {
    let name = path.as_os_str().as_encoded_bytes();
    let is_hash = matches!(name.len(), 64 | 288) && name.iter().all(u8::is_ascii_hexdigit);
    ensure!(
        !is_hash || path.exists(),
        "expected a file, not a hash; write hashes to standard input"
    );
    Input::open(path)
}

/// Adds to an error the option that gets past it. `format_option` is the one for this file's format.
pub fn advise(error: &ListError, format_option: &str) -> anyhow::Error {
    let aside = if format_option == "--format" { "" } else { " (--format is the list's)" };
    match error.setting() {
        Some(ListSetting::Format([format])) => {
            anyhow!("{error}; if so, pass {format_option} {format}{aside}")
        }
        Some(ListSetting::Format([first, second, ..])) => {
            anyhow!(
                "{error}; choose with {format_option} {first} or {format_option} {second}{aside}"
            )
        }
        Some(ListSetting::Kind) => anyhow!("{error}; choose with --kind"),
        Some(ListSetting::MaxRecordBytes) => anyhow!("{error}; --max-record-bytes raises it"),
        _ => anyhow!("{error}"),
    }
}

pub fn describe(report: &ListReport) {
    let name = Plain(&report.name);
    let format = report.format.map_or("images", Format::name);
    let mut line = format!("{name}: {} read as {format}", counted(report.hashes, "hash", "hashes"));
    for (count, one, many) in [
        (report.removals, "removal", "removals"),
        (report.without_hash, "record without such a hash", "records without such a hash"),
        (report.low_quality, "left out for low quality", "left out for low quality"),
        (report.titles, "title line passed over", "title lines passed over"),
        (report.skipped, "invalid record skipped", "invalid records skipped"),
    ] {
        if count > 0 {
            line = format!("{line}, {}", counted(count, one, many));
        }
    }
    for error in &report.errors {
        note(format_args!("skipped {}", Plain(&advise(error, "--format").to_string())));
    }
    note(line);
    if report.commented_out > 0 {
        let comments = counted(report.commented_out, "comment", "comments");
        note(format_args!(
            "warning: {name} has {comments} with a hash; an id that starts with # needs quotes"
        ));
    }
    if report.constant > 0 {
        let constant = counted(report.constant, "constant hash", "constant hashes");
        note(format_args!("warning: {name} has {constant}, as blank pictures give"));
    }
}

pub fn note_passed_over(count: u64) {
    if count > 0 {
        let files = counted(count, "file that is not a picture", "files that are not pictures");
        note(format_args!("passed over {files}"));
    }
}
