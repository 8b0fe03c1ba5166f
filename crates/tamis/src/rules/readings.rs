//! Judges a request again in each other way that a server might read it. Those can only stop it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use tamis_http::{
    Exchange, Framing, Notice, NoticeCode, Phase, Request, Services, Store, Verdict,
    target::{Reading, split_query},
};
use tamis_scan::percent::{self, Plus};

use super::{
    programs::Programs,
    runner::{FastRunner, Runner, World},
};

/// The readings of a request that give some rule other input than the first reading does.
pub(super) struct OtherReadings(pub Vec<OtherReading>);

pub(super) struct OtherReading {
    pub path: Vec<u8>,
    pub runner: FastRunner,
    verdict: Verdict,
}

impl OtherReadings {
    /// `None` for nearly every request.
    #[inline]
    pub fn of(programs: &Programs, request: &Request) -> Option<Box<Self>> {
        let may_differ = programs.seclang.is_some() || !Framing::from(request).has_plain_path();
        if may_differ && programs.environment.fields.normalize_urls {
            Self::find(programs, request)
        } else {
            None
        }
    }

    fn find(programs: &Programs, request: &Request) -> Option<Box<Self>> {
        let seclang = programs.seclang.as_ref();
        let has_odd_header = seclang.is_some_and(|it| it.has_other_reading_of_headers(request));
        if !has_odd_header && Framing::from(request).has_plain_path() {
            return None;
        }
        // What the two languages make of a path. SecLang's variables have it decoded.
        let views = |for_filter: &[u8], for_seclang: &[u8]| {
            let mut decoded = Vec::new();
            if seclang.is_some_and(|it| it.reads_path()) {
                percent::decode(for_seclang, Plus::Literal, &mut decoded);
            }
            (programs.filter.reads_path().then(|| for_filter.to_vec()), decoded)
        };
        let sent = split_query(request.uri()).0;
        let first = views(&Reading::NORMAL.of(sent), sent);
        let (mut seen, mut readings) =
            (Vec::from_iter((!has_odd_header).then_some(first)), Vec::new());
        for path in Reading::ALL.map(|reading| reading.of(sent)) {
            let view = views(&path, &path);
            if !seen.contains(&view) {
                seen.push(view);
                readings.push(OtherReading {
                    path,
                    runner: FastRunner::default(),
                    verdict: Verdict::default(),
                });
            }
        }
        (!readings.is_empty()).then(|| Box::new(Self(readings)))
    }

    /// Runs a phase in the first reading, with `runner`, and then in the others.
    #[cold]
    pub fn run(
        &mut self,
        phase: Phase,
        (programs, (exchange, services)): World<'_>,
        runner: &mut impl Runner,
        verdict: &mut Verdict,
    ) {
        let store = Arc::new(CountOnce { store: services.store.clone(), seen: Mutex::default() });
        let services = &Services { store: store.clone(), ..services.clone() };
        runner.run_phase(phase, (programs, (exchange, services)), verdict);
        // A host can waive a challenge, so a block in another reading takes its place.
        let firmness =
            |verdict: &Verdict| verdict.ruling.as_ref().map(|it| !it.action.is_challenge());
        for other in &mut self.0 {
            if firmness(verdict) == Some(true) || phase == Phase::Logging {
                return;
            }
            store.start_reading();
            let exchange = Exchange { path: Some(&other.path), ..*exchange };
            other.runner.run_phase(phase, (programs, (&exchange, services)), &mut other.verdict);
            let is_new = |notice: &Notice| notice.is_refusable && !verdict.notices.contains(notice);
            let new = Vec::from_iter(other.verdict.notices.drain(..).filter(is_new));
            verdict.notices.extend(new);
            if firmness(&other.verdict) > firmness(verdict) {
                other.take_over(verdict);
            }
        }
    }
}

impl OtherReading {
    fn take_over(&mut self, verdict: &mut Verdict) {
        let Verdict { ruling, mut matches, inbound_score, outbound_score, image_hits, .. } =
            std::mem::take(&mut self.verdict);
        matches.retain(|new| verdict.matches.iter().all(|known| known.id != new.id));
        verdict.matches.extend(matches);
        (verdict.ruling, verdict.inbound_score, verdict.outbound_score) =
            (ruling, inbound_score, outbound_score);
        if verdict.image_hits.is_empty() {
            verdict.image_hits = image_hits;
        }
        let path = self.path.get(..200).unwrap_or(&self.path).escape_ascii();
        let text =
            format!("the request was stopped as some servers would read it, with the path {path}");
        verdict.notices.push(Notice::new(NoticeCode::OtherReading, text));
    }
}

/// A store in which only the first reading to change a record does change it.
///
/// A later reading works on a copy of the record as it was, so it comes to the same count.
struct CountOnce {
    store: Arc<dyn Store>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// The records that have been changed, as they were before.
    originals: HashMap<Vec<u8>, Vec<u8>>,
    /// The running reading's copies of those that earlier readings changed.
    copies: HashMap<Vec<u8>, Vec<u8>>,
}

impl CountOnce {
    fn start_reading(&self) {
        let seen = &mut *self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        seen.copies.clone_from(&seen.originals);
    }
}

impl Store for CountOnce {
    fn update(&self, key: &[u8], now: Duration, change: &mut dyn FnMut(&mut Vec<u8>) -> Duration) {
        let seen = &mut *self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(copy) = seen.copies.get_mut(key) {
            change(copy);
            return;
        }
        let mut original = None;
        self.store.update(key, now, &mut |record| {
            let before = record.clone();
            let expiry = change(record);
            original = (*record != before).then_some(before);
            expiry
        });
        if let Some(original) = original {
            seen.originals.entry(key.into()).or_insert(original);
        }
    }
}
