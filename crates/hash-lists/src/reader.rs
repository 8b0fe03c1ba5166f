//! A list as a stream of changes or of queries.

use tamis_hash::{Change, Entry, Hash, Kind};

use crate::{
    Format, ListError, ListReader, ListReport, Query,
    error::Result,
    record::{Record, Sink},
    spelling::{HashReader, hash_in},
};

impl ListReader<'_> {
    /// Calls `visit` with each entry or withdrawal, until it fails.
    pub fn for_each_change<E: From<ListError>>(
        self,
        mut visit: impl FnMut(Change) -> Result<(), E>,
    ) -> Result<ListReport, E> {
        self.for_each_record(false, |record, kind| record.for_each_change(kind, &mut visit))
    }

    /// Calls `visit` with each hash, until it fails. A query is named by its id, or else by its
    /// position from 0. Removals are passed over, as are hashes of other types. A record whose hash
    /// is empty gives a query with an [error](Query::error).
    pub fn for_each_query<E: From<ListError>>(
        self,
        mut visit: impl FnMut(Query) -> Result<(), E>,
    ) -> Result<ListReport, E> {
        let mut position = 0_u64;
        let mut query = |id: Option<&str>, hash, quality| {
            position += 1;
            let name = id.map_or_else(|| (position - 1).to_string(), String::from);
            visit(Query::from_record(name, hash, quality))
        };
        self.for_each_record(true, |record, _| match record {
            Record::Entry(entry, quality) => query(entry.id(), Some((&entry).into()), quality),
            Record::Change(Change::AddOnce(entry)) => query(None, Some((&entry).into()), None),
            Record::Hashes(kind, all) => {
                all.chunks(kind.width()).try_for_each(|it| query(None, Hash::new(it).ok(), None))
            }
            Record::EmptyHash(id) => query(id.as_deref(), None, None),
            _ => Ok(()),
        })
    }

    pub(crate) fn for_each_record<E: From<ListError>>(
        self,
        are_queries: bool,
        mut visit: impl FnMut(Record, Option<Kind>) -> Result<(), E>,
    ) -> Result<ListReport, E> {
        let (name, options, mut visited) = (self.name.clone(), &self.options, Ok(()));
        let mut sink = Sink {
            hashes: HashReader::new(options.named_kind(), options.max_record_bytes),
            report: ListReport { name: name.clone(), ..ListReport::default() },
            skip_invalid: options.skip_invalid,
            min_quality: if are_queries { 0 } else { options.min_quality },
            may_have_title: false,
            visit: &mut |record, kind| {
                visited = visit(record, kind);
                visited.is_ok()
            },
        };
        let parsed = self.parse(&mut sink);
        let Sink { hashes, report, .. } = sink;
        visited?;
        parsed.map_err(|error| error.in_list(&name))?;
        // One page of a provider's changes may hold only the other kind. A whole list that does was
        // given by mistake.
        let is_page = !are_queries && report.format.is_some_and(Format::is_update);
        if let (Some(expected), Some(found), 0) = (hashes.kind, hashes.other_kind, report.hashes)
            && !is_page
        {
            let cause = format!("the hashes are {found}, expected {expected}");
            return Err(ListError::new(cause).in_list(&name).into());
        }
        Ok(ListReport { kind: hashes.kind, ..report })
    }
}

impl Record {
    /// Calls `visit` with what this record changes in a list of this `kind`.
    #[inline]
    pub(crate) fn for_each_change<E>(
        self,
        kind: Option<Kind>,
        mut visit: impl FnMut(Change) -> Result<(), E>,
    ) -> Result<(), E> {
        match self {
            Self::Entry(entry, _) => visit(Change::Add(entry)),
            Self::Hashes(kind, all) => {
                all.chunks(kind.width()).flat_map(Entry::new).map(Change::Add).try_for_each(visit)
            }
            Self::Change(Change::Remove(id)) => {
                // An entry whose id was its hash is known by that hash alone.
                let hash = hash_in(&id).filter(|hash| kind.is_none_or(|kind| kind == hash.kind()));
                visit(Change::Remove(id))?;
                hash.map(Change::RemoveHash).map_or(Ok(()), visit)
            }
            Self::Change(change) => visit(change),
            Self::LostHash(id) => visit(Change::Remove(id)),
            Self::EmptyHash(_) | Self::Other => Ok(()),
        }
    }
}
