//! Finding the pictures in a folder.

use std::{
    fs::File,
    io::Read,
    iter::Flatten,
    path::{Path, PathBuf},
    vec,
};

use walkdir::WalkDir;

use crate::is_picture;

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
#[derive(Debug)]
pub struct ImageFiles {
    walk: Flatten<vec::IntoIter<WalkDir>>,
    passed_over: u64,
}

impl ImageFiles {
    /// Starts at each of `paths` in turn.
    pub fn under(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let walk = |path| WalkDir::new(path).follow_links(true).sort_by_file_name();
        let walks: Vec<_> = paths.into_iter().map(walk).collect();
        Self { walk: walks.into_iter().flatten(), passed_over: 0 }
    }

    /// Whether `path` is a folder or a picture file, rather than something else, such as a list of
    /// hashes. A `.bin` file is never a picture, and a pipe is left unread.
    pub fn is_folder_or_picture(path: impl AsRef<Path>) -> bool {
        let path = path.as_ref();
        let is_raw =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bin"));
        // A missing file with the name of a picture counts, so that hashing it reports the error.
        let is_file = path.is_file() || !path.exists();
        path.is_dir() || is_file && !is_raw && is_picture_file(path).unwrap_or(false)
    }

    /// How many of the files seen so far were left out because they are not pictures.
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
                            && is_picture_file(entry.path()).unwrap_or(true) =>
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

fn is_picture_file(path: &Path) -> std::io::Result<bool> {
    let extension = path.extension().unwrap_or_default();
    if EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
        return Ok(true);
    }
    let mut start = Vec::new();
    File::open(path)?.take(256).read_to_end(&mut start)?;
    Ok(is_picture(&start))
}
