//! Finding the pictures in a folder.

use std::{
    fmt,
    fs::File,
    io::Read,
    iter::Flatten,
    path::{Path, PathBuf},
    vec,
};

use walkdir::WalkDir;

use super::decode::format_of;

/// Includes formats that cannot be decoded, so that such uploads are reported, not passed over.
const EXTENSIONS: [&str; 17] = [
    "apng", "avif", "bmp", "dib", "gif", "heic", "heif", "jfif", "jp2", "jpe", "jpeg", "jpg",
    "jxl", "png", "tif", "tiff", "webp",
];

/// The picture files under a folder, at any depth, in order of name.
///
/// A file counts if its name or its first bytes are those of a picture. Links are followed. A file
/// or folder that cannot be read is given too, so that hashing it reports why. A path that is not a
/// folder gives itself.
pub struct ImageFiles {
    walk: Flatten<vec::IntoIter<WalkDir>>,
    passed_over: u64,
}

impl ImageFiles {
    /// Starts at `path`.
    pub fn under(path: impl AsRef<Path>) -> Self {
        Self::under_each([path])
    }

    /// Goes through several paths in turn.
    #[doc(hidden)]
    pub fn under_each(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let walk = |path| WalkDir::new(path).follow_links(true).sort_by_file_name();
        let walks: Vec<_> = paths.into_iter().map(walk).collect();
        Self { walk: walks.into_iter().flatten(), passed_over: 0 }
    }

    /// Whether `path` is a folder or a picture file, rather than, say, a list of hashes.
    #[doc(hidden)]
    pub fn are_at(path: impl AsRef<Path>) -> bool {
        let path = path.as_ref();
        let is_raw =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bin"));
        // A pipe must be left unread. A picture that is missing still counts, to be reported as such.
        let is_file = path.is_file() || !path.exists();
        path.is_dir() || is_file && !is_raw && is_image(path).unwrap_or(false)
    }

    /// How many files so far were not pictures.
    #[doc(hidden)]
    pub fn passed_over(&self) -> u64 {
        self.passed_over
    }
}

impl Iterator for ImageFiles {
    type Item = PathBuf;

    fn next(&mut self) -> Option<PathBuf> {
        loop {
            match self.walk.next()? {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry)
                    if entry.depth() == 0
                        || entry.file_type().is_file()
                            && is_image(entry.path()).unwrap_or(true) =>
                {
                    return Some(entry.into_path());
                }
                Ok(_) => self.passed_over += 1,
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) => return Some(error.path().map(PathBuf::from).unwrap_or_default()),
            }
        }
    }
}

impl fmt::Debug for ImageFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ImageFiles").field("passed_over", &self.passed_over).finish_non_exhaustive()
    }
}

fn is_image(path: &Path) -> std::io::Result<bool> {
    let extension = path.extension().unwrap_or_default();
    if EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
        return Ok(true);
    }
    let mut start = Vec::new();
    File::open(path)?.take(32).read_to_end(&mut start)?;
    // Base64 can begin "BM" or "GIF89a", but goes on as text.
    let binary = start.iter().any(|byte| !byte.is_ascii_graphic() && !byte.is_ascii_whitespace());
    let heif = matches!(start.get(4..11), Some(b"ftyphei" | b"ftypmif" | b"ftypavi"));
    Ok(binary && (heif || format_of(&start).is_ok()))
}
