//! A body on its way to the rules: gathered from chunks, inflated, and cut at the limit.

use std::sync::Arc;

use tamis_http::{
    Body, Limits, Notice, NoticeCode, Request, Setting,
    coding::{Coding, DecodeEnd},
};

use super::rule_set::RuleSet;
use crate::policy::Lease;

/// Where a transaction's bodies come from, which decides what is done about their codings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// A recording. A body says whether it is still encoded, and is refused as a server would.
    Record,
    /// A host that undoes the codings itself.
    Decoded,
    /// A host that gives bodies as they are on the wire.
    Wire,
    /// The same, through an inspection, whose bodies count against the buffer limit.
    Server,
}

impl Source {
    /// An empty share of the budget that its bodies count against.
    pub fn lease(self, rules: &RuleSet, request: &Request) -> Lease {
        if self == Self::Server {
            rules.policy().budget.lease(request.ip())
        } else {
            Lease::default()
        }
    }
}

/// The start of a body, as it was sent. Clones share it, and it counts against the
/// [buffer limit](crate::Policy::buffer_limit) until the last is dropped.
#[derive(Clone, Default, derive_more::Debug)]
#[debug("HeldBody of {} bytes", self.as_ref().len())]
pub struct HeldBody(Option<Arc<LeasedBytes>>);

struct LeasedBytes {
    bytes: Vec<u8>,
    lease: Lease,
}

impl AsRef<[u8]> for HeldBody {
    fn as_ref(&self) -> &[u8] {
        self.0.as_ref().map_or(&[], |held| &held.bytes)
    }
}

pub(crate) fn buffer_full(limits: &Limits) -> Notice {
    let setting = limits.interface.spell(Setting::BufferLimit);
    Notice::new(NoticeCode::BufferFull, format!("there was no room for a body within {setting}"))
}

/// What a transaction knows of one body, beyond what its message holds.
#[derive(Default)]
pub(crate) struct Buffer {
    /// Empty until a chunk comes; until then, the message's own body stands in for it.
    sent: HeldBody,
    /// What the rules read instead, if the body was compressed.
    inflated: Option<Box<LeasedBytes>>,
    /// How many bytes follow those that the rules read. They are counted, not kept.
    omitted: u64,
    lacks_room: bool,
}

impl Buffer {
    /// Keeps as much of `chunk` as `limit` and the budget allow, and returns how much that is.
    pub fn append(&mut self, chunk: &[u8], limit: usize, lease: impl FnOnce() -> Lease) -> usize {
        let new = || Arc::new(LeasedBytes { bytes: Vec::new(), lease: lease() });
        // A body that has a gap, or that a server is already sending on, cannot grow.
        let sent = Arc::get_mut(self.sent.0.get_or_insert_with(new)).filter(|_| self.omitted == 0);
        let taken = sent.map_or(0, |LeasedBytes { bytes, lease }| {
            let wanted = chunk.len().min(limit - bytes.len());
            self.lacks_room = !lease.grow(wanted);
            let taken = if self.lacks_room { 0 } else { wanted };
            bytes.extend_from_slice(&chunk[..taken]);
            taken
        });
        self.omit((chunk.len() - taken) as u64);
        taken
    }

    pub fn omit(&mut self, bytes: u64) {
        self.omitted = self.omitted.saturating_add(bytes);
    }

    pub fn omit_at_least(&mut self, bytes: u64) {
        self.omitted = self.omitted.max(bytes);
    }

    pub fn has_chunks(&self) -> bool {
        self.sent.0.is_some()
    }

    /// Whether the budget refused a chunk.
    pub fn lacks_room(&self) -> bool {
        self.lacks_room
    }

    pub fn held(&self) -> HeldBody {
        self.sent.clone()
    }

    pub fn len(&self) -> usize {
        self.sent.as_ref().len()
    }

    /// What the rules read. `own` is the body that the message itself holds.
    #[inline]
    pub fn body<'a>(&'a self, own: &'a [u8]) -> Body<'a> {
        let kept = self.inflated.as_deref().or(self.sent.0.as_deref());
        let bytes = kept.map_or(own, |kept| &kept.bytes);
        Body { bytes, size: self.omitted.saturating_add(bytes.len() as u64) }
    }

    /// The body before it was inflated.
    pub fn as_sent<'a>(&'a self, own: &'a [u8]) -> &'a [u8] {
        self.sent.0.as_deref().map_or(own, |sent| &sent.bytes)
    }

    /// Gives the rules an empty body, whatever the message itself holds.
    pub fn hide(&mut self) {
        *self = Self::default();
        self.append(&[], 0, Lease::default);
    }

    /// Undoes `codings` in order, and keeps up to `limit` bytes. After an error, nothing has changed.
    pub fn inflate(
        &mut self,
        own: &[u8],
        codings: &[Coding],
        limit: usize,
        lease: &dyn Fn() -> Lease,
    ) -> Result<(), DecodeEnd> {
        let sent = self.body(own);
        // A record may hold more than a server would have kept.
        let kept = &sent.bytes[..sent.bytes.len().min(limit)];
        let (mut inflated, mut is_cut) = (None::<LeasedBytes>, sent.size > kept.len() as u64);
        for coding in codings {
            let input = inflated.as_ref().map_or(kept, |inflated| &inflated.bytes);
            let mut lease = lease();
            let (bytes, end) = coding.decode(input, limit, |more| lease.grow(more));
            match end {
                DecodeEnd::OverLimit => is_cut = true,
                DecodeEnd::Complete => {}
                // What follows a cut always looks damaged.
                DecodeEnd::Damaged if is_cut => {}
                DecodeEnd::Damaged | DecodeEnd::NoRoom => return Err(end),
            }
            inflated = Some(LeasedBytes { bytes, lease });
        }
        if let Some(inflated) = inflated.as_ref().filter(|_| is_cut) {
            // Its true size is unknown, but more than what there is.
            self.omitted = sent.size.saturating_sub(inflated.bytes.len() as u64).max(1);
        }
        self.inflated = inflated.map(Box::new);
        Ok(())
    }

    /// Frees the inflated form, once no rule will read it. The body as sent stays, for the log.
    pub fn release_inflated(&mut self) {
        self.inflated = None;
    }

    /// What the rules read, unless that was the message's own body, and whether it was inflated.
    pub fn into_bytes(self) -> Option<(Vec<u8>, bool)> {
        let take = |sent| {
            Arc::try_unwrap(sent)
                .map_or_else(|it: Arc<LeasedBytes>| it.bytes.clone(), |it| it.bytes)
        };
        let inflated = self.inflated.map(|inflated| (inflated.bytes, true));
        inflated.or_else(|| self.sent.0.map(|sent| (take(sent), false)))
    }
}
