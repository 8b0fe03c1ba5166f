//! Presents name-value pairs as a map, as an array of names or as an array of values.

use tamis_http::multipart::cut;

use crate::expr::{Arena, ArenaVec, ValueRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum View {
    /// From each name to its values, in order.
    Map,
    Names,
    Values,
}

impl View {
    #[inline]
    pub fn of<'a>(
        self,
        pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>,
        arena: &'a Arena,
    ) -> ValueRef<'a> {
        match self {
            Self::Names => ValueRef::array(arena, pairs.map(|(name, _)| ValueRef::Bytes(name))),
            Self::Values => ValueRef::array(arena, pairs.map(|(_, value)| ValueRef::Bytes(value))),
            Self::Map => {
                // The position keeps repeats in order, where a stable sort would allocate.
                let numbered =
                    pairs.enumerate().map(|(position, (name, value))| (name, position, value));
                let mut pairs = ArenaVec::from_iter_in(numbered, arena);
                pairs.sort_unstable_by_key(|&(name, position, _)| (name, position));
                let mut entries = ArenaVec::with_capacity_in(pairs.len(), arena);
                entries.extend(pairs.chunk_by(|a, b| a.0 == b.0).map(|repeats| {
                    let values = repeats.iter().map(|&(.., value)| ValueRef::Bytes(value));
                    (repeats[0].0, ValueRef::array(arena, values))
                }));
                ValueRef::Map(entries.into_bump_slice())
            }
        }
    }

    /// Presents the arguments of a query or a form. Nothing is decoded, and empty ones are skipped.
    pub fn of_query<'a>(self, query: &'a [u8], arena: &'a Arena) -> ValueRef<'a> {
        let pieces = query.split(|&byte| byte == b'&').filter(|piece| !piece.is_empty());
        self.of(pieces.map(|piece| cut(piece, b'=')), arena)
    }
}
