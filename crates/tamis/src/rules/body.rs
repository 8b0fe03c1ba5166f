//! A body on its way to the rules: gathered from chunks, inflated, and cut at the limit.

use std::sync::Arc;

use tamis_http::{
    Body, Limit, Limits, Notice, NoticeCode, Setting,
    coding::{Coding, DecodeEnd},
};

use crate::policy::{Budget, Lease};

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

/// How many bytes of a body are inspected. The two languages each have a limit.
#[derive(Clone, Debug)]
pub(crate) struct BodyLimits {
    /// Past this, some rule misses the rest of the body.
    pub min: usize,
    /// Past this, no rule reads on.
    pub max: usize,
    /// The setting behind `min`, as its operator spells it.
    pub setting: String,
}

impl BodyLimits {
    /// Takes the limit and its setting for each language that reads the body. `None` if neither does.
    pub fn of(limits: impl IntoIterator<Item = Option<(usize, String)>>) -> Option<Self> {
        let each =
            limits.into_iter().flatten().map(|(min, setting)| Self { min, max: min, setting });
        each.reduce(|a, b| Self { max: a.max.max(b.max), ..if a.min <= b.min { a } else { b } })
    }
}

/// Which message a body belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Request,
    Response,
}

impl Direction {
    fn truncated(self, shown: usize, limits: &BodyLimits) -> Notice {
        let remedy = match shown == limits.min {
            true => format!("; the limit is set by {}", limits.setting),
            false => String::new(),
        };
        let what = format!("was truncated: only its first {shown} bytes were inspected{remedy}");
        self.notice([NoticeCode::RequestBodyTruncated, NoticeCode::ResponseBodyTruncated], &what)
    }

    fn undecodable(self, what: &str) -> Notice {
        self.notice([NoticeCode::RequestBodyUndecodable, NoticeCode::ResponseBodyUndecodable], what)
    }

    fn notice(self, codes: [NoticeCode; 2], what: &str) -> Notice {
        let owner = ["request", "response"][self as usize];
        Notice::new(codes[self as usize], format!("the {owner}'s body {what}"))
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

/// What [`Buffer::close`] needs to know of a message and its rules.
pub(crate) struct Closing<'a> {
    pub direction: Direction,
    /// The body that the message itself holds.
    pub own: &'a [u8],
    /// The names in its `Content-Encoding`.
    pub codings: Vec<&'a [u8]>,
    /// False if those codings have already been undone.
    pub is_encoded: bool,
    pub body_limits: &'a BodyLimits,
    pub limits: &'a Limits,
    pub budget: Option<&'a Budget>,
}

impl Buffer {
    /// Keeps as much of `chunk` as `limit` and the budget allow, and returns how much that is.
    pub fn append(&mut self, chunk: &[u8], limit: usize, budget: Option<&Budget>) -> usize {
        let new = || Arc::new(LeasedBytes { bytes: Vec::new(), lease: Lease::new(budget) });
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

    /// Readies the body for the rules, and adds a notice unless they will see all of it.
    pub fn close(&mut self, closing: &Closing<'_>, notices: &mut Vec<Notice>) {
        if !closing.codings.is_empty() && !self.body(closing.own).bytes.is_empty() {
            notices.extend(self.inflate(closing));
        }
        let body = self.body(closing.own);
        let shown = body.bytes.len().min(closing.body_limits.min);
        if body.size > shown as u64 {
            notices.push(closing.direction.truncated(shown, closing.body_limits));
        }
    }

    /// If this fails the rules read the bytes as sent, since the application may ignore the header.
    fn inflate(&mut self, closing: &Closing<'_>) -> Option<Notice> {
        const FAILED: &str = "could not be inflated, and was inspected as sent";
        let Closing { direction, limits, .. } = *closing;
        if closing.codings.len() > limits.get(Limit::ContentCodings) {
            return Some(direction.undecodable(&limits.exceeded(Limit::ContentCodings, FAILED)));
        }
        let codings = closing.codings.iter().rev().map(|name| Coding::named(name));
        let Some(codings) = codings.collect::<Option<Vec<_>>>() else {
            return Some(direction.undecodable(FAILED));
        };
        if !closing.is_encoded {
            return None;
        }
        let sent = self.body(closing.own);
        // A record may hold more than a server would have kept.
        let kept = &sent.bytes[..sent.bytes.len().min(closing.body_limits.max)];
        let (mut inflated, mut is_cut) = (None::<LeasedBytes>, sent.size > kept.len() as u64);
        for coding in codings {
            let input = inflated.as_ref().map_or(kept, |inflated| &inflated.bytes);
            let mut lease = Lease::new(closing.budget);
            let (bytes, end) = coding.decode(input, closing.body_limits.max, |n| lease.grow(n));
            match end {
                DecodeEnd::NoRoom => return Some(buffer_full(limits)),
                // What follows a cut always looks damaged.
                DecodeEnd::Damaged if !is_cut => return Some(direction.undecodable(FAILED)),
                DecodeEnd::OverLimit => is_cut = true,
                DecodeEnd::Damaged | DecodeEnd::Complete => {}
            }
            inflated = Some(LeasedBytes { bytes, lease });
        }
        let inflated = inflated?;
        if is_cut {
            // Its true size is unknown, but more than what there is.
            self.omitted = sent.size.saturating_sub(inflated.bytes.len() as u64).max(1);
        }
        self.inflated = Some(inflated.into());
        None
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
