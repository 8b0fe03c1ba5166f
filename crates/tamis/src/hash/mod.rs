//! Exact search over perceptual hashes: 144-byte ones by Euclidean distance, and PDQ by Hamming
//! distance. Every answer is that of a linear scan.
//!
//! A [`HashIndex`] holds the entries and answers queries:
//!
//! ```
//! use tamis::hash::{HashIndex, Kind, Threshold};
//!
//! let index = HashIndex::from_hashes(Kind::L2, [[10; 144], [200; 144]].concat())?;
//! let search = index.search(Threshold::DEFAULT)?;
//!
//! let hit = search.nearest(&[199; 144])?.expect("12 is within 220");
//! assert_eq!((hit.position(), hit.distance()), (1, 12.0));
//! assert!(!search.any(&[100; 144])?);
//! # Ok::<(), tamis::hash::Error>(())
//! ```
//!
//! [`list`] reads providers' files, [`pdq`] hashes pictures, and [`review`] turns queries into
//! decisions with several lists, allow-lists and an audit log. No error and no `Debug` output holds
//! a hash.

pub use tamis_hash::{
    Change, Changes, Entry, EntryRef, Error, Hash, HashIndex, Hit, Kind, Search, Summary, Threshold,
};

/// Reading lists of hashes, in whatever format their provider chose.
///
/// ```
/// use tamis::hash::list::{Format, Import, ListOptions};
/// use tamis::hash::{HashIndex, Kind};
///
/// let table = format!("Id;PDQ;Category\na17;{};test\n", "5a".repeat(32));
/// let mut import = Import::new(ListOptions::new());
/// let report = import.read(import.options().read("list.csv", table.as_bytes(), None)?)?;
/// assert_eq!((report.format, report.hashes), (Some(Format::Csv), 1));
///
/// let mut index = HashIndex::new(Kind::Pdq);
/// index.apply(import.into_changes())?;
/// assert!(index.get("a17").is_some_and(|entry| entry.labels().eq(["category=test"])));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub mod list {
    pub use tamis_hash_lists::{
        Format, Import, ListError, ListOptions, ListReader, ListReport, ListSetting, read_ids,
    };
}

/// PDQ hashes of pictures. Decoding files needs the feature `image`.
///
/// ```
/// use tamis::hash::pdq::{Pdq, PixelLayout};
///
/// let stripes: Vec<u8> = (0..64 * 64).map(|at| (at * 37 % 256) as u8).collect();
/// let pdq = Pdq::from_pixels(&stripes, 64, 64, PixelLayout::Gray)?;
/// assert!(pdq.quality() >= Pdq::MIN_QUALITY);
/// assert_eq!(pdq.to_hex().len(), 64);
/// # Ok::<(), tamis::hash::pdq::ImageError>(())
/// ```
pub mod pdq {
    #[cfg(feature = "image")]
    pub use tamis_picture::{ImageDecoder, ImageFiles, is_picture};
    pub use tamis_picture::{ImageError, Orientation, Pdq, PixelLayout};
}

pub mod review;
