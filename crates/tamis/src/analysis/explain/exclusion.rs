//! Finds the narrowest exclusion that lets a request past SecLang rules, by trying it.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use serde::Serialize;
use tamis_seclang::{Exemption, Program, RuleFile, Trace, write_exclusion};

use super::run::TracedRun;
use crate::{MemoryStore, RuleSet, Store, rules::SecLangSource, traffic::Record};

/// In the range that is kept for a site's own rules.
const FIRST_ID: u64 = 10_000;
/// Each trial reads the rules anew.
const MOST_TRIALS: usize = 32;

/// How the names of the variables start that say that a body was not read in full.
const BODY_FAULTS: [&str; 5] = [
    "REQBODY_ERROR",
    "REQBODY_PROCESSOR_ERROR",
    "INBOUND_DATA_ERROR",
    "MULTIPART_STRICT",
    "MULTIPART_UNMATCHED",
];
const BODY_FAULT_WARNING: &str = "\
# Warning: the body could not be parsed. With this, any client can get a body past the rules
# on this path by damaging it. Mend the client, or raise the limit, instead.
";

#[derive(Clone, Debug, Serialize)]
pub(super) struct Exclusion {
    pub text: String,
    /// The rules that still match with it.
    pub matched: Vec<String>,
}

pub(super) fn find(
    rules: &RuleSet,
    record: &Record,
    trace: &Trace<'_>,
    recorder: &Recorder,
) -> Option<Exclusion> {
    if !trace.is_stopped() {
        return None;
    }
    let taken: HashSet<&str> = rules.rule_ids().collect();
    let mut ids = (FIRST_ID..).filter(|id| !taken.contains(&*id.to_string()));
    let mut trial = Trial { rules, record, recorder, id: ids.next()? };
    let mut exemptions = trace.exemptions(&[]);
    let mut trials = 0..MOST_TRIALS;

    // A rule that denies hides those after it, so one round may not be enough.
    let mut exclusion = loop {
        trials.next()?;
        match trial.run(&exemptions) {
            Finding::Passes(exclusion) => break exclusion,
            Finding::Needs(more) if more.is_empty() => return None,
            Finding::Needs(more) => exemptions.extend(more),
            // A rule that was removed at load time still holds its id.
            Finding::Refused => trial.id = ids.next()?,
        }
    };
    for at in (0..exemptions.len()).rev() {
        if exemptions[at].is_decisive || exemptions.len() == 1 || trials.next().is_none() {
            continue;
        }
        let fewer = [&exemptions[..at], &exemptions[at + 1..]].concat();
        if let Finding::Passes(narrower) = trial.run(&fewer) {
            (exclusion, exemptions) = (narrower, fewer);
        }
    }
    if BODY_FAULTS.iter().any(|variable| exclusion.text.contains(&format!(";{variable}"))) {
        exclusion.text.insert_str(0, BODY_FAULT_WARNING);
    }
    Some(exclusion)
}

struct Trial<'a> {
    rules: &'a RuleSet,
    record: &'a Record,
    recorder: &'a Recorder,
    id: u64,
}

enum Finding {
    Passes(Exclusion),
    Needs(Vec<Exemption>),
    /// The rules do not load with it.
    Refused,
}

impl Trial<'_> {
    fn run(&self, exemptions: &[Exemption]) -> Finding {
        let source = &self.rules.0.seclang_source;
        let text = write_exclusion(self.id, self.record.request(), exemptions);
        let files =
            [&[RuleFile::from_text("exclusion", &*text)], &source.files[..]].concat().into();
        let Some(config) = (SecLangSource { files, ..source.clone() }).parse(&mut Vec::new())
        else {
            return Finding::Refused;
        };
        let program = Program::interpret(config);
        let rules = self.rules.clone().with_store(self.recorder.replica());
        let run = TracedRun::new(&rules, Some(&program), self.record, &[]);
        match run.trace.as_ref().filter(|trace| trace.is_stopped()) {
            Some(trace) => {
                let mut more = trace.exemptions(exemptions);
                more.retain(|it| !exemptions.contains(it));
                Finding::Needs(more)
            }
            None if run.verdict().ruling.is_some() => Finding::Needs(Vec::new()),
            None => {
                let matched = run.verdict().matches.iter().map(|it| it.id.to_string()).collect();
                Finding::Passes(Exclusion { text, matched })
            }
        }
    }
}

/// Remembers how one request found a store, so that trials start from there and leave no trace.
pub(super) struct Recorder {
    store: Arc<dyn Store>,
    found: Mutex<HashMap<Vec<u8>, Vec<u8>>>,
}

impl Recorder {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store, found: Mutex::default() }
    }

    fn replica(&self) -> Arc<dyn Store> {
        let replica = MemoryStore::default();
        for (key, found) in self.found.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            replica.update(key, Duration::ZERO, &mut |record| {
                record.clone_from(found);
                Duration::MAX
            });
        }
        Arc::new(replica)
    }
}

impl Store for Recorder {
    fn update(&self, key: &[u8], now: Duration, change: &mut dyn FnMut(&mut Vec<u8>) -> Duration) {
        self.store.update(key, now, &mut |record| {
            let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
            found.entry(key.into()).or_insert_with(|| record.clone());
            change(record)
        });
    }
}
