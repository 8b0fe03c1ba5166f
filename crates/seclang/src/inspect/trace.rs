//! Follows one transaction through the rules.

use std::{collections::HashMap, sync::Arc};

use tamis_http::{Exchange, Phase, Services, Verdict};
use tamis_scan::id::{Id, ids, with_ids};

use crate::{
    Program, State,
    model::{Disruption, LOGGING, RuleId, SlotId},
    run::{Buffers, LinkTrace, Run},
};

/// The outcomes of the rules that affected a transaction, and of any others that were asked for.
#[derive(Debug)]
pub struct Trace<'p> {
    program: &'p Program,
    state: State,
    /// The rules asked for that have not run yet, each with any rule that removed it.
    wanted: HashMap<RuleId, Option<RuleId>>,
    score_slots: Vec<ScoreSlot>,
    /// In the order that they ran.
    pub rules: Vec<RuleTrace>,
    /// The settings of the inbound and the outbound anomaly score.
    pub scores: [Score; 2],
}

/// The settings that an anomaly score is judged by.
#[derive(Clone, Copy, Debug, Default)]
pub struct Score {
    pub threshold: Option<i64>,
    /// The blocking paranoia level. Points from higher levels are reported, but do not count.
    pub level: Option<i64>,
}

/// What a rule added to an anomaly score.
#[derive(Clone, Copy, Debug)]
pub struct Points {
    /// An index into [`Trace::scores`].
    pub score: usize,
    pub level: Option<i64>,
    pub amount: i64,
}

#[derive(Debug)]
pub struct RuleTrace {
    pub id: Arc<str>,
    pub file: String,
    pub line: usize,
    /// Its `msg`, unless that has macros.
    pub message: Option<String>,
    pub outcome: RuleOutcome,
    pub links: Vec<LinkTrace>,
    pub points: Vec<Points>,
    /// It matched, and denies or redirects unless the engine only detects.
    pub stops: bool,
    pub(super) reads_traffic: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum RuleOutcome {
    Matched,
    Missed,
    /// It was removed by a `ctl` action of this rule.
    Removed(Arc<str>),
    /// It was skipped by this rule, whose first test is given too.
    Skipped(Arc<str>, String),
    /// Evaluation ended before reaching it in this phase, counted from 1.
    Unreached(usize),
}

/// A `TX` name that rules add points to.
#[derive(Debug)]
struct ScoreSlot {
    slot: SlotId,
    score: usize,
    level: Option<i64>,
}

impl Score {
    pub fn counts(self, points: Points) -> bool {
        points.level.zip(self.level).is_none_or(|(own, highest)| own <= highest)
    }
}

impl<'p> Trace<'p> {
    /// The rules, and what they remember of the transaction.
    pub fn program_and_state(&mut self) -> (&'p Program, &mut State) {
        (self.program, &mut self.state)
    }

    /// `wanted` are the ids of rules to follow even if they do not match.
    pub fn new(program: &'p Program, wanted: &[&str]) -> Self {
        let named = with_ids(program.rule_ids()).filter(|(_, id)| wanted.contains(id));
        Self {
            program,
            state: State::default(),
            wanted: named.map(|(position, _)| (position, None)).collect(),
            score_slots: score_slots(program),
            rules: Vec::new(),
            scores: Default::default(),
        }
    }

    /// Like [`Program::run`].
    pub fn run(&mut self, phase: Phase, world: (&Exchange<'_>, &Services), verdict: &mut Verdict) {
        let (program, mut state) = (self.program, std::mem::take(&mut self.state));
        program.run_with(phase, world, &mut state, verdict, |run, _, buffers| {
            let mut position = run.positions().start;
            while position < run.positions().end {
                position = self.rule(position, run, buffers);
            }
            let setting = |name: &str| run.number(program.config.slots.find(name.as_bytes())?);
            self.scores = ["inbound", "outbound"].map(|side| Score {
                threshold: setting(&format!("{side}_anomaly_score_threshold")),
                level: setting("blocking_paranoia_level").or_else(|| setting("paranoia_level")),
            });
        });
        self.state = state;
    }

    /// Records the rules that were asked for and never reached.
    pub fn finish(&mut self) {
        let mut left: Vec<RuleId> = self.wanted.keys().copied().collect();
        left.sort_unstable();
        for position in left {
            let phases = &self.program.config.phases;
            let phase = phases.iter().position(|it| it.contains(&position)).unwrap_or(LOGGING);
            self.record(position, RuleOutcome::Unreached(phase + 1), Vec::new(), Vec::new());
        }
    }

    /// Runs the rule at `position`, and returns the position of the next.
    fn rule(&mut self, position: RuleId, run: &mut Run<'_>, buffers: &mut Buffers) -> RuleId {
        let rules = &self.program.config.rules;
        let (rule, wanted) = (&rules[position], self.wanted.get(&position).copied());
        if run.memory.removed_rules.contains(position.index()) {
            if let Some(Some(remover)) = wanted {
                let outcome = RuleOutcome::Removed(rules[remover].name.clone());
                self.record(position, outcome, Vec::new(), Vec::new());
            }
            return position.next();
        }

        let value_of = |run: &Run<'_>, it: &ScoreSlot| run.number(it.slot).unwrap_or(0);
        let before: Vec<i64> = self.score_slots.iter().map(|it| value_of(run, it)).collect();
        let (next, links) = run.trace(position, wanted.is_some(), buffers);
        let changes = self.score_slots.iter().zip(before).map(|(it, before)| Points {
            score: it.score,
            level: it.level,
            amount: value_of(run, it).saturating_sub(before),
        });
        let points: Vec<Points> = changes.filter(|points| points.amount != 0).collect();
        let is_notable = rule.log || !matches!(rule.disruption, Disruption::Pass);
        if wanted.is_some() || !points.is_empty() || (next.is_some() && is_notable) {
            let outcome = if next.is_some() { RuleOutcome::Matched } else { RuleOutcome::Missed };
            self.record(position, outcome, links, points);
        }

        let Some(next) = next else { return position.next() };
        for (&other, remover) in &mut self.wanted {
            if run.memory.removed_rules.contains(other.index()) {
                remover.get_or_insert(position);
            }
        }
        for skipped in ids(position.next()..next) {
            if self.wanted.contains_key(&skipped) && run.verdict.ruling.is_none() {
                let outcome = RuleOutcome::Skipped(rule.name.clone(), rule.links[0].text());
                self.record(skipped, outcome, Vec::new(), Vec::new());
            }
        }
        next
    }

    fn record(
        &mut self,
        position: RuleId,
        outcome: RuleOutcome,
        links: Vec<LinkTrace>,
        points: Vec<Points>,
    ) {
        let rule = &self.program.config.rules[position];
        let written = &rule.links[0].written;
        let message = rule.metadata.message.constant().filter(|text| !text.is_empty());
        let refuses = rule.disruption.stops();
        let can_refuse = position < self.program.config.phases[LOGGING].start;
        self.wanted.remove(&position);
        self.rules.push(RuleTrace {
            id: rule.name.clone(),
            file: written.source.name().into(),
            line: written.line(),
            message: message.map(|text| String::from_utf8_lossy(text).into()),
            stops: outcome == RuleOutcome::Matched && refuses && can_refuse,
            reads_traffic: rule.reads_traffic(),
            outcome,
            links,
            points,
        });
    }
}

/// Finds the `TX` names that rules add points to. The Core Rule Set has one for each paranoia
/// level, and sums them later. Other rule sets add to the score directly.
fn score_slots(program: &Program) -> Vec<ScoreSlot> {
    let prefixes = [(0, "inbound_"), (0, ""), (1, "outbound_")];
    let names = prefixes.into_iter().flat_map(|prefix| (1..=4).map(move |level| (prefix, level)));
    let by_level = names.filter_map(|((score, prefix), level)| {
        let name = format!("{prefix}anomaly_score_pl{level}");
        let slot = program.config.slots.find(name.as_bytes())?;
        Some(ScoreSlot { slot, score, level: Some(level) })
    });
    let mut score_slots: Vec<ScoreSlot> = by_level.collect();
    if score_slots.is_empty() {
        let totals = program.scores.iter().enumerate();
        score_slots.extend(
            totals.filter_map(|(score, &slot)| Some(ScoreSlot { slot: slot?, score, level: None })),
        );
    }
    score_slots
}
