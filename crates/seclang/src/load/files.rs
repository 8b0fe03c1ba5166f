//! Rule files, the files that they include, and their data files.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use tamis_diagnostic::{Source, read_file, to_utf8, why_not_text};
use tamis_http::Limit;

use super::{Context, Directive, Loader};
use crate::syntax::{Fault, Parsed, quoted, unquote};

const MAX_INCLUDE_DEPTH: usize = 64;

/// SecLang text, and where it is from.
#[derive(Clone, Debug)]
pub struct RuleFile {
    pub(super) source: Arc<Source>,
    /// Patterns and phrases are bytes, and need not be UTF-8.
    pub(super) bytes: Vec<u8>,
    pub(super) path: PathBuf,
}

impl RuleFile {
    /// Text that is from no file. The paths in it are relative to the working directory.
    pub fn from_text(name: &str, text: impl Into<Vec<u8>>) -> Self {
        let bytes = normalize_lines(text.into());
        // Diagnostics show a `?` for each byte that is not UTF-8, which keeps their spans true.
        let chunks = bytes
            .utf8_chunks()
            .map(|chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len()));
        Self { source: Source::new(name, chunks.collect::<String>()), bytes, path: PathBuf::new() }
    }

    /// Makes the paths in it relative to the file at `path`.
    pub fn located_at(self, path: PathBuf) -> Self {
        Self { path, ..self }
    }

    pub fn read(path: &Path) -> io::Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            ..Self::from_text(&path.display().to_string(), read(path)?)
        })
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let bytes = to_utf8(read_file(path)?);
    why_not_text(&bytes).map_or(Ok(bytes), |cause| Err(io::Error::other(cause)))
}

/// Converts CR-only line ends, which would make a file one line, and removes the byte-order marks
/// that concatenated files have at the start of a line.
fn normalize_lines(mut text: Vec<u8>) -> Vec<u8> {
    const MARK: &[u8] = "\u{feff}".as_bytes();
    if !text.contains(&b'\n') {
        text.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
    }
    if memchr::memmem::find(&text, MARK).is_none() {
        return text;
    }
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    lines.flat_map(|line| line.strip_prefix(MARK).unwrap_or(line)).copied().collect()
}

impl Loader<'_> {
    pub(super) fn include<'a>(
        &mut self,
        directive: &Directive<'a>,
        required: bool,
    ) -> Parsed<'a, ()> {
        let [pattern] = directive.expect("PATH")?;
        let fault = |message| Fault::new(pattern, message);
        let paths = self.context.expand(pattern).map_err(fault)?;
        if paths.is_empty() && required {
            return Err(fault(format!(
                "no file matches `{}`",
                self.context.resolve(pattern).display()
            )));
        }
        for path in paths {
            match self
                .check_nesting(&path)
                .and_then(|()| RuleFile::read(&path).map_err(|error| unreadable(&path, &error)))
            {
                Ok(file) => self.file(&file),
                Err(cause) => self.report(directive, [fault(cause)]),
            }
            if self.files_read > self.settings.limits.get(Limit::IncludedFiles) {
                break;
            }
        }
        Ok(())
    }

    fn check_nesting(&mut self, path: &Path) -> Result<(), String> {
        let reading = &self.context.reading;
        let real = path.canonicalize().ok();
        self.files_read += 1;
        if let Some(first) =
            reading.iter().position(|outer| real.is_some() && outer.canonicalize().ok() == real)
        {
            let cycle = reading[first..].iter().map(PathBuf::as_path).chain([path]);
            let cycle: Vec<String> = cycle.map(|path| path.display().to_string()).collect();
            Err(format!("these files include each other: {}", cycle.join(" -> ")))
        } else if reading.len() > MAX_INCLUDE_DEPTH {
            Err(format!("includes are nested more than {MAX_INCLUDE_DEPTH} deep"))
        } else if self.files_read > self.settings.limits.get(Limit::IncludedFiles) {
            // Files that each include the next one twice would otherwise take exponential time.
            Err(self.settings.limits.exceeded(Limit::IncludedFiles, "too many files are included"))
        } else {
            Ok(())
        }
    }
}

impl Context<'_> {
    fn folder(&self) -> &Path {
        self.reading.last().and_then(|file| file.parent()).unwrap_or(Path::new(""))
    }

    /// Resolves a path against the folder of the file that names it.
    pub(super) fn resolve(&self, path: &[u8]) -> PathBuf {
        let path = self.folder().join(&*String::from_utf8_lossy(unquote(path)));
        self.named_paths.borrow_mut().insert(path.clone());
        path
    }

    /// The files that a glob matches, in sorted order.
    fn expand(&self, pattern: &[u8]) -> Result<Vec<PathBuf>, String> {
        let literal = self.resolve(pattern);
        if literal.exists() {
            return Ok(vec![literal]);
        }
        let folder = PathBuf::from(glob::Pattern::escape(&self.folder().to_string_lossy()));
        let full = folder.join(&*String::from_utf8_lossy(unquote(pattern)));
        let options =
            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let matches = glob::glob_with(&full.to_string_lossy(), options)
            .map_err(|error| format!("bad glob: {}", error.msg))?;
        matches.map(|path| path.map_err(|error| unreadable(error.path(), error.error()))).collect()
    }

    pub(super) fn data_file<'a>(&self, name: &'a [u8]) -> Parsed<'a, Vec<u8>> {
        if name.starts_with(b"http://") || name.starts_with(b"https://") {
            return Err(Fault::new(
                name,
                format!("tamis fetches nothing; download {} and name the file", quoted(name)),
            ));
        }
        let path = self.resolve(name);
        read(&path)
            .map(normalize_lines)
            .map_err(|error| Fault::new(name, unreadable(&path, &error)))
    }
}

fn unreadable(path: &Path, error: &io::Error) -> String {
    format!("cannot read `{}`: {error}", path.display())
}
