//! Arrays that read the same whether they are owned or mapped from a file.

use std::{
    fs::File,
    io,
    ops::{Deref, Range},
    sync::Arc,
};

use bytemuck::Pod;
use memmap2::{Mmap, MmapOptions};

/// A part of a file, mapped read-only and so shared with every other process that maps it.
#[derive(Clone, derive_more::Deref)]
#[deref(forward)]
pub(crate) struct Mapping(Arc<Mmap>);

impl Mapping {
    /// Maps a range of an index file that its header has committed.
    #[allow(unsafe_code)]
    pub fn new(file: &File, range: Range<u64>) -> io::Result<Mapping> {
        let len = usize::try_from(range.end - range.start).map_err(io::Error::other)?;
        // SAFETY: writers never change or cut committed bytes: they append after them, or rename a
        // new file over the path. `HashIndex::open` tells its callers that other programs must keep
        // to the same.
        let map = unsafe { MmapOptions::new().offset(range.start).len(len).map(file)? };
        // Only advice: searches jump about, and fewer pages mean fewer misses in the address cache.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Mapping(Arc::new(map)))
    }
}

/// An empty vector whose room is backed by huge pages where the system allows, which are quicker to
/// fill and search.
#[allow(unsafe_code)]
#[cfg_attr(not(target_os = "linux"), allow(unused_mut))]
pub(crate) fn large_vec<T>(capacity: usize) -> Vec<T> {
    let mut items = Vec::<T>::with_capacity(capacity);
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let room = items.spare_capacity_mut().as_mut_ptr_range();
        let start = room.start.map_addr(|start| start.next_multiple_of(HUGE_PAGE));
        if let len @ HUGE_PAGE.. = room.end.addr().saturating_sub(start.addr()) {
            // SAFETY: the range lies within the vector's allocation, and this advice changes no
            // contents.
            unsafe { libc::madvise(start.cast(), len - len % HUGE_PAGE, libc::MADV_HUGEPAGE) };
        }
    }
    items
}

/// `vec![item; len]` in a [`large_vec`].
pub(crate) fn large_filled<T: Clone>(item: T, len: usize) -> Vec<T> {
    let mut items = large_vec(len);
    items.resize(len, item);
    items
}

#[derive(Clone, derive_more::From)]
pub(crate) enum Column<T> {
    #[from]
    Owned(Vec<T>),
    /// The range is aligned for `T` and holds a whole number of them.
    Mapped(Mapping, Range<usize>),
}

impl<T: Pod> Column<T> {
    pub fn to_mut(&mut self) -> &mut Vec<T> {
        match self {
            Column::Owned(items) => items,
            Column::Mapped(..) => {
                *self = Column::Owned(self.to_vec());
                self.to_mut()
            }
        }
    }
}

impl<T> Default for Column<T> {
    fn default() -> Self {
        Column::Owned(Vec::new())
    }
}

impl<T: Pod> Deref for Column<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Column::Owned(items) => items,
            Column::Mapped(mapping, range) => bytemuck::cast_slice(&mapping[range.clone()]),
        }
    }
}
