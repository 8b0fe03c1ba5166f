//! Finds where two verdicts differ, and what accounts for it.

use std::collections::{BTreeMap, BTreeSet};

use crate::engines::Verdict;
use crate::known::{self, Difference};
use crate::rules::Rule;
use crate::suites::{BODY_FAULT_RULES, Suite};

/// How many unexplained requests of a suite are printed.
const SHOWN: usize = 12;

#[derive(Default)]
pub struct Tally {
    pub requests: usize,
    /// For each known difference, the requests that show it.
    pub known: BTreeMap<&'static str, usize>,
    /// The requests with a known difference that counts against the allowance.
    pub counted: usize,
    pub unexplained: usize,
    /// The rules that both engines reported for some request.
    pub triggered: BTreeSet<String>,
}

pub fn compare(suite: &Suite, verdicts: &[(Verdict, Verdict)]) -> Tally {
    let mut tally = Tally { requests: verdicts.len(), ..Tally::default() };
    let unlisted = Rule::default();
    for (line, (request, (ours, theirs))) in (1..).zip(suite.requests.iter().zip(verdicts)) {
        tally
            .triggered
            .extend(ours.matched.iter().filter(|id| theirs.matched.contains(id)).cloned());
        let ids: BTreeSet<&String> = ours.matched.iter().chain(&theirs.matched).collect();
        let (mut causes, mut faults) = (BTreeSet::new(), Vec::new());
        let refuses_body = [ours, theirs]
            .map(|verdict| BODY_FAULT_RULES.iter().any(|id| verdict.message(id).is_some()));
        for id in ids {
            let [ours, theirs] = [ours, theirs]
                .map(|verdict| verdict.message(id).map(|message| words(message, suite.is_probe)));
            if ours == theirs {
                continue;
            }
            let rule = suite.rules.iter().find(|rule| rule.id == *id).unwrap_or(&unlisted);
            let difference = Difference { request, rule, ours, theirs, refuses_body };
            match known::cause(&difference) {
                Some(cause) => _ = causes.insert(cause),
                None => faults.push((id, difference)),
            }
        }
        // A rule more or less changes the score, so one engine may block and never reach a later phase.
        if !causes.is_empty() {
            let parted = faults
                .iter()
                .filter(|(_, it)| it.rule.reads_the_score())
                .map(|(_, it)| it.rule.phase)
                .min();
            faults.retain(|(_, it)| {
                !it.rule.reads_the_score() && parted.is_none_or(|phase| it.rule.phase <= phase)
            });
        }
        let is_same = ours.action == theirs.action && ours.matched == theirs.matched;
        if faults.is_empty() && (is_same || !causes.is_empty()) {
            causes.iter().for_each(|cause| *tally.known.entry(cause).or_default() += 1);
            tally.counted +=
                usize::from(causes.iter().any(|cause| !known::UNCOUNTED.contains(cause)));
            continue;
        }
        tally.unexplained += 1;
        if tally.unexplained <= SHOWN {
            println!(
                "{}.jsonl:{line}: tamis {} {}, reference {} {}",
                suite.name,
                ours.action,
                ours.matched.len(),
                theirs.action,
                theirs.matched.len()
            );
            println!(
                "    {:?} {:?} {:?} \"{:.600}\"",
                request.method,
                request.uri,
                request.headers,
                request.body.escape_ascii().to_string()
            );
            for (id, Difference { rule, ours, theirs, .. }) in faults {
                println!("    {id} {rule}: tamis {ours:?}, reference {theirs:?}");
            }
        }
    }
    tally
}

/// What a probe saw, sorted, since the reference gives a collection in hash order.
fn words(message: &str, is_probe: bool) -> Vec<&str> {
    let mut words: Vec<&str> = message.split_whitespace().filter(|_| is_probe).collect();
    words.sort_unstable();
    words
}
