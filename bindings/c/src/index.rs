//! Hash indexes, and searching them.

use std::{ffi::c_char, mem::MaybeUninit};

use tamis::hash::{
    HashIndex, Kind, Threshold,
    list::{Import, ListOptions},
};

use crate::{
    pointers::{ArrayOut, Bytes, Text, required},
    status::{Failure, Result, Status, found, free, guard, output},
    threads::on_threads,
};

/// The bytes in a hash that is compared by Euclidean distance.
pub const TAMIS_L2_SIZE: usize = 144;
/// The usual threshold for such hashes.
pub const TAMIS_L2_THRESHOLD: f64 = 220.0;
/// The bytes in a PDQ hash.
pub const TAMIS_PDQ_SIZE: usize = 32;
/// The usual threshold for PDQ hashes, in bits.
pub const TAMIS_PDQ_THRESHOLD: f64 = 31.0;

/// An entry within the threshold of a query.
#[repr(C)]
pub struct Hit {
    /// How many entries come before it; in a batch, `SIZE_MAX` where nothing matched.
    position: usize,
    /// The Euclidean distance, or for PDQ the number of bits that differ.
    distance: f64,
    /// The exact integer: the squared distance, or for PDQ the number of bits.
    measure: u32,
}

impl Hit {
    const NONE: Self = Self { position: usize::MAX, distance: f64::INFINITY, measure: u32::MAX };

    fn of(found: tamis::hash::Hit<'_>) -> Self {
        Self { position: found.position(), distance: found.distance(), measure: found.measure() }
    }
}

pub fn kind_of(hash_size: usize) -> Result<Kind> {
    Kind::from_width(hash_size).ok_or_else(|| {
        Failure::invalid(format!("`hash_size` is {hash_size}, expected 144 or 32 (PDQ)"))
    })
}

/// An empty index for hashes of `TAMIS_L2_SIZE` or `TAMIS_PDQ_SIZE` bytes.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_hash_index_new(
    hash_size: usize,
    out: Option<&mut MaybeUninit<Box<HashIndex>>>,
) -> Status {
    output(out, || Ok(Box::new(HashIndex::new(kind_of(hash_size)?))))
}

/// Maps an index file. Replace a mapped file only by renaming another over it.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_hash_index_open(
    path: Text<'_>,
    out: Option<&mut MaybeUninit<Box<HashIndex>>>,
) -> Status {
    output(out, || {
        let path = path.path()?;
        Ok(Box::new(on_threads(0, || Ok(HashIndex::open(path)?))?))
    })
}

/// Reads and indexes a list, in any format that `tamis hash build` reads.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_hash_index_load(
    path: Text<'_>,
    out: Option<&mut MaybeUninit<Box<HashIndex>>>,
) -> Status {
    guard(|| {
        let (path, out) = (path.path()?, required!(out));
        let mut import = Import::new(ListOptions::new());
        let index = on_threads(0, || {
            import.read(import.options().open(path)?)?;
            Ok(import.into_index()?)
        })?;
        out.write(Box::new(index));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn tamis_hash_index_free(index: Option<Box<HashIndex>>) {
    free(index);
}

/// Writes an index file, atomically.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_hash_index_save(index: Option<&mut HashIndex>, path: Text<'_>) -> Status {
    guard(|| {
        let (index, path) = (required!(index), path.path()?);
        on_threads(0, || Ok(index.save(path)?))
    })
}

/// Catches up with the file given to `tamis_hash_index_open`, and says whether that had changed. An
/// error leaves it as it was. An index made in any other way has no file, so it never changes.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_hash_index_reload(
    index: Option<&mut HashIndex>,
    changed: Option<&mut MaybeUninit<bool>>,
) -> Status {
    guard(|| {
        let index = required!(index);
        required!(changed).write(on_threads(1, || Ok(index.reload()?))?);
        Ok(())
    })
}

/// The number of entries, disabled ones included.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_hash_index_len(
    index: Option<&HashIndex>,
    out: Option<&mut MaybeUninit<usize>>,
) -> Status {
    output(out, || Ok(required!(index).len()))
}

/// The bytes in each of its hashes.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_hash_index_hash_size(
    index: Option<&HashIndex>,
    out: Option<&mut MaybeUninit<usize>>,
) -> Status {
    output(out, || Ok(required!(index).kind().width()))
}

/// Finds the `capacity` nearest entries within `threshold`, or as many as there are, nearest first.
/// Ties go to the earliest entry. The threshold is inclusive, and may be `INFINITY`.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_hash_index_search(
    index: Option<&HashIndex>,
    query: Bytes<'_>,
    threshold: f64,
    capacity: usize,
    hits: ArrayOut<'_, Hit>,
    count: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard(|| {
        let (hits, count) = (hits.get(capacity, "hits")?, required!(count));
        let search = required!(index).search(Threshold::distance(threshold)?)?;
        let matches = search.nearest_k(query.get("query")?, capacity)?;
        count.write(matches.len());
        hits.iter_mut().zip(matches).for_each(|(hit, found)| _ = hit.write(Hit::of(found)));
        Ok(())
    })
}

/// Finds the nearest entry for each of `count` queries that lie end to end, faster than one by one.
/// `hits` has room for `count`. With 0 `threads`, every core is used.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_hash_index_nearest_batch(
    index: Option<&HashIndex>,
    queries: Bytes<'_>,
    count: usize,
    threshold: f64,
    threads: usize,
    hits: ArrayOut<'_, Hit>,
) -> Status {
    guard(|| {
        let (index, queries) = (required!(index), queries.get("queries")?);
        let (kind, hits) = (index.kind(), hits.get(count, "hits")?);
        if count.checked_mul(kind.width()) != Some(queries.len()) {
            let bytes = queries.len();
            return Err(Failure::invalid(format!("{bytes} bytes are not {count} {kind} hashes")));
        }
        let search = index.search(Threshold::distance(threshold)?)?;
        let batch = || Ok(search.nearest_batch(kind, queries)?);
        for (hit, found) in hits.iter_mut().zip(on_threads(threads.min(count.max(1)), batch)?) {
            hit.write(found.map_or(Hit::NONE, Hit::of));
        }
        Ok(())
    })
}

/// Copies the id of the entry at `position` as `snprintf` would: NUL-terminated, and cut to fit
/// `capacity`. `len` is that of the whole id.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_hash_index_id(
    index: Option<&HashIndex>,
    position: usize,
    capacity: usize,
    buffer: ArrayOut<'_, c_char>,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard(|| {
        let (buffer, len) = (buffer.get(capacity, "buffer")?, required!(len));
        let id = found(required!(index).at(position))?.id();
        let bytes = id.bytes().take(capacity.saturating_sub(1)).chain([0]);
        buffer.iter_mut().zip(bytes).for_each(|(slot, byte)| _ = slot.write(byte as c_char));
        len.write(id.len());
        Ok(())
    })
}

/// The `n`th label of the entry at `position`, such as "category=A1".
#[unsafe(no_mangle)]
pub extern "C" fn tamis_hash_index_label<'a>(
    index: Option<&'a HashIndex>,
    position: usize,
    n: usize,
    out: Option<&mut MaybeUninit<Bytes<'a>>>,
) -> Status {
    output(out, || Ok(found(found(required!(index).at(position))?.labels().nth(n))?.into()))
}
