//! Named lists.

use std::mem::MaybeUninit;

use tamis::List;

use crate::{
    pointers::{Array, Bytes, Text, required},
    status::{Failure, Result, Status, free, guard, output},
};

/// A list of addresses and ranges, integers, or texts, whichever its entries spell.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_list_new(
    entries: Array<'_, Bytes<'_>>,
    count: usize,
    out: Option<&mut MaybeUninit<Box<List>>>,
) -> Status {
    output(out, || {
        let entries = entries.get(count, "entries")?.iter().map(|entry| entry.utf8("entries"));
        Ok(Box::new(List::new(entries.collect::<Result<Vec<_>>>()?)?))
    })
}

/// Reads a text file with one entry a line, a `.csv` file, or a JSON array.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_list_load(
    path: Text<'_>,
    out: Option<&mut MaybeUninit<Box<List>>>,
) -> Status {
    output(out, || Ok(Box::new(List::load(path.path()?)?)))
}

/// Gives `list` the entries of `other`, at once, even for rules that other threads are running.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_list_replace(list: Option<&List>, other: Option<&List>) -> Status {
    guard(|| required!(list).replace(required!(other)).map_err(Failure::invalid))
}

#[unsafe(no_mangle)]
pub extern "C" fn tamis_list_free(list: Option<Box<List>>) {
    free(list);
}
