//! Changes to a hash index.

use std::mem::{self, MaybeUninit};

use tamis::hash::{Change, Changes, Entry, HashIndex};

use crate::{
    index::kind_of,
    pointers::{Array, Bytes, Text, required},
    status::{Result, Status, free, guard, output},
    threads::on_threads,
};

fn push(changes: Option<&mut Changes>, id: Bytes<'_>, change: fn(String) -> Change) -> Status {
    guard(|| Ok(required!(changes).push(change(id.utf8("id")?.into()))?))
}

fn take(changes: &mut Changes) -> Changes {
    mem::replace(changes, Changes::new(changes.kind()))
}

/// No changes yet, for hashes of `TAMIS_L2_SIZE` or `TAMIS_PDQ_SIZE` bytes.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_changes_new(
    hash_size: usize,
    out: Option<&mut MaybeUninit<Box<Changes>>>,
) -> Status {
    output(out, || Ok(Box::new(Changes::new(kind_of(hash_size)?))))
}

#[unsafe(no_mangle)]
pub extern "C" fn tamis_changes_free(changes: Option<Box<Changes>>) {
    free(changes);
}

/// Adds an entry, replacing any that has its id. One with an empty id is given a number.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_changes_add(
    changes: Option<&mut Changes>,
    id: Bytes<'_>,
    hash: Bytes<'_>,
    labels: Array<'_, Bytes<'_>>,
    label_count: usize,
) -> Status {
    guard(|| {
        let labels = labels.get(label_count, "labels")?.iter().map(|label| label.utf8("labels"));
        let entry = Entry::new(hash.get("hash")?)?.with_id(id.utf8("id")?);
        let entry = entry.with_labels(labels.collect::<Result<Vec<_>>>()?);
        Ok(required!(changes).push(Change::Add(entry))?)
    })
}

/// Adds hashes that lie end to end. Each is given a number.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_changes_add_hashes(
    changes: Option<&mut Changes>,
    hashes: Bytes<'_>,
) -> Status {
    guard(|| Ok(required!(changes).add_hashes(hashes.get("hashes")?)?))
}

/// Removes the entry with this id, if there is one.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_changes_remove(changes: Option<&mut Changes>, id: Bytes<'_>) -> Status {
    push(changes, id, Change::Remove)
}

/// Keeps the entry with this id out of every answer, even if it is added again.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_changes_disable(changes: Option<&mut Changes>, id: Bytes<'_>) -> Status {
    push(changes, id, Change::Disable)
}

/// Undoes `tamis_changes_disable`.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_changes_enable(changes: Option<&mut Changes>, id: Bytes<'_>) -> Status {
    push(changes, id, Change::Enable)
}

/// Applies all of the changes or none, in memory. Either way `changes` is left empty.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_changes_apply(
    changes: Option<&mut Changes>,
    index: Option<&mut HashIndex>,
) -> Status {
    guard(|| {
        let (index, changes) = (required!(index), take(required!(changes)));
        on_threads(0, || Ok(index.apply(changes).map(drop)?))
    })
}

/// The same for an index file, atomically and in turn with any other writer.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_changes_apply_to_file(
    changes: Option<&mut Changes>,
    path: Text<'_>,
) -> Status {
    guard(|| {
        let (path, changes) = (path.path()?, take(required!(changes)));
        on_threads(0, || Ok(HashIndex::update(path, changes).map(drop)?))
    })
}
