//! Measures each stage of a rule set's life, on the calling thread.

mod measurement;
mod meter;
mod select;

use std::{
    hint::black_box,
    num::NonZeroUsize,
    time::{Duration, Instant},
};

use measurement::Rounds;
pub use measurement::{Comparison, Measurement};
use select::Subset;

use super::ReplayClock;
use crate::{Action, Compiler, LoadError, RuleFile, RuleSet, traffic::Record};

/// A round shorter than this is mostly noise, so it goes over the requests several times.
const SHORTEST_ROUND: Duration = Duration::from_millis(20);

/// A benchmark of rules: [`load`](Self::load) them, then [`execute`](LoadedBench::execute) them.
///
/// ```
/// use tamis::{Compiler, Request, RuleFile, analysis::Bench, traffic::Record};
///
/// let files = [RuleFile::expression(r#"http.request.uri.path contains "admin""#)];
/// let loaded = Bench::new(&Compiler::new()).load(&files)?;
/// let stages = loaded.execute(vec![Record::new(Request::new("GET", "/admin"), None)]);
/// let execute = stages.last().unwrap();
/// assert_eq!((&*execute.stage, execute.matches), ("execute", Some(1)));
/// # Ok::<(), tamis::LoadError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Bench {
    compiler: Compiler,
    /// How many rounds of each stage run before any is measured.
    pub warm_up: usize,
    /// How many rounds are measured. By default up to seven, until three seconds have passed.
    pub rounds: Option<NonZeroUsize>,
    /// Whether to drop each rule whose condition repeats an earlier one.
    pub dedupe: bool,
    /// How many rules to keep, and a seed, which always picks the same ones.
    pub sample: Option<(usize, u64)>,
    /// Whether also to measure the rules that use each operator as a set of their own.
    pub by_operator: bool,
}

/// Rules whose loading has been measured.
#[derive(Debug)]
pub struct LoadedBench {
    bench: Bench,
    /// All the selected rules, then each operator's, each set with the measurements of its loading.
    sets: Vec<(RuleSet, Vec<Measurement>)>,
}

impl Bench {
    /// A benchmark of all the rules, with one round to warm up.
    pub fn new(compiler: &Compiler) -> Self {
        Self { compiler: compiler.clone(), warm_up: 1, ..Self::default() }
    }

    /// Yields `false` for each round of warm-up, then `true` for each measured one, at least once.
    fn schedule(&self) -> impl Iterator<Item = bool> {
        let (start, mut done) = (Instant::now(), 0_usize);
        std::iter::from_fn(move || {
            let is_over = match (done.checked_sub(self.warm_up), self.rounds) {
                (None | Some(0), _) => false,
                (Some(measured), Some(wanted)) => measured >= wanted.get(),
                (Some(measured), None) => measured >= 7 || start.elapsed().as_secs() >= 3,
            };
            done += 1;
            (!is_over).then_some(done > self.warm_up)
        })
    }

    /// Measures the stages `parse`, `compile` and `analysis`.
    pub fn load(&self, files: &[RuleFile]) -> Result<LoadedBench, LoadError> {
        let subsets = match self.dedupe || self.sample.is_some() || self.by_operator {
            true => self.subsets(&self.compiler.compile(files)?),
            false => vec![Subset::default()],
        };
        let sets = subsets.iter().map(|subset| self.load_subset(files, subset));
        Ok(LoadedBench { bench: self.clone(), sets: sets.collect::<Result<_, _>>()? })
    }

    fn load_subset(
        &self,
        files: &[RuleFile],
        subset: &Subset,
    ) -> Result<(RuleSet, Vec<Measurement>), LoadError> {
        let [mut parse, mut compile, mut analysis]: [Rounds; 3] = Default::default();
        let (mut last, mut written) = (None, 0);
        for is_measured in self.schedule() {
            // The last round's rules go first, or this round would reuse their compiled regexes.
            drop(last.take());
            let parsed = parse.run(is_measured, || self.compiler.parse(files))?;
            let in_seclang = parsed.seclang.as_ref().map_or(0, |config| config.rule_ids().len());
            written =
                in_seclang + parsed.filter.lists.iter().map(|it| it.rules.len()).sum::<usize>();
            let parsed = subset.apply(parsed, &self.compiler, files)?;
            let rules = compile.run(is_measured, || self.compiler.plan(parsed));
            analysis.run(is_measured, || black_box(super::lint(&rules)).len());
            last = Some(rules);
        }
        let rules = last.expect("there is at least one round");
        let kept = rules.rule_ids().count();
        let stages =
            [("parse", parse, written), ("compile", compile, kept), ("analysis", analysis, kept)];
        // Parsing is the same for every subset, so only the first reports it.
        let stages = stages.into_iter().skip(usize::from(subset.group.is_some()));
        let measurements = stages.map(|(stage, rounds, count)| Measurement {
            group: subset.group.clone(),
            rules: count,
            ..rounds.summarise(stage, count, 1)
        });
        Ok((rules, measurements.collect()))
    }
}

impl LoadedBench {
    /// The selected rules.
    pub fn rules(&self) -> &RuleSet {
        &self.sets[0].0
    }

    /// Measures `execute`: all the work from each record to its verdict. Returns every stage.
    pub fn execute(self, mut records: Vec<Record>) -> Vec<Measurement> {
        let mut all = Vec::new();
        for (rules, loading) in self.sets {
            let group = loading[0].group.clone();
            let execute = execute(&rules, &mut records, &self.bench);
            all.extend(loading.into_iter().chain([Measurement { group, ..execute }]));
        }
        all
    }
}

fn execute(rules: &RuleSet, records: &mut [Record], bench: &Bench) -> Measurement {
    let mut rounds = Rounds::default();
    let (mut passes, mut counts) = (1, None);
    for is_measured in bench.schedule() {
        if rules.is_stateful() {
            postpone(records);
        }
        let start = Instant::now();
        let work = || (0..passes).fold(None, |_, _| Some(pass(rules, records)));
        counts = counts.or(rounds.run(is_measured, work));
        if !is_measured && !rules.is_stateful() {
            let wanted = SHORTEST_ROUND.div_duration_f64(start.elapsed()) * f64::from(passes);
            passes = wanted.clamp(1.0, 1e6) as u32;
        }
    }
    let (matches, stopped) = counts.unzip();
    let measurement = rounds.summarise("execute", records.len(), passes);
    Measurement { rules: rules.rule_ids().count(), matches, stopped, ..measurement }
}

/// Counts the matches, and the requests that are stopped.
fn pass(rules: &RuleSet, records: &[Record]) -> (u64, u64) {
    let (mut matches, mut stopped) = (0, 0);
    for record in black_box(records) {
        let verdict = rules.evaluate_record(record);
        matches += verdict.matches().len() as u64;
        stopped += u64::from(verdict.action() != Action::Allow);
    }
    black_box((matches, stopped))
}

/// Moves the traffic to a year after its end, by when the counters of the last round have expired.
fn postpone(records: &mut [Record]) {
    const YEAR: Duration = Duration::from_secs(364 * 24 * 60 * 60);
    let mut clock = ReplayClock::default();
    records.iter_mut().for_each(|record| clock.stamp(record.request_mut()));
    let times = || records.iter().filter_map(|record| record.request().time());
    let span =
        times().max().zip(times().min()).and_then(|(last, first)| last.duration_since(first).ok());
    // Whole years keep each request at its place in a rate limit's period.
    let delay = YEAR * (span.unwrap_or_default().div_duration_f64(YEAR).ceil() as u32 + 1);
    for request in records.iter_mut().map(Record::request_mut) {
        if let Some(later) = request.time().and_then(|time| time.checked_add(delay)) {
            request.set_time(later);
        }
    }
}
