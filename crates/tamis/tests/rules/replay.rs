//! The parallel replay gives what a plain loop over the records gives.

use std::{ops::ControlFlow, sync::Arc};

use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};
use tamis::{
    Action, RuleSet,
    analysis::{
        ReplayClock,
        replay::{Replay, Source},
    },
    traffic::{Batch, Error, Reader, Record},
};

const STATELESS: &str = "rules: [{id: a, action: block, expression: http.request.uri eq \"/1\"}]";
const STATEFUL: &str = "rules: [{id: a, action: block, expression: http.request.uri eq \"/1\",
  ratelimit: {characteristics: [ip.src], period: 10, requests_per_period: 2}}]";

/// The line and action of each record, or `None` for one that is skipped; then the error, if any.
type Answers = (Vec<Option<(u64, Action)>>, Option<String>);

fn pool(threads: usize) -> Arc<ThreadPool> {
    Arc::new(ThreadPoolBuilder::new().num_threads(threads).build().unwrap())
}

fn reader(text: &str) -> Reader {
    Reader::new("log", std::io::Cursor::new(text.to_owned()), &tamis::Scheme::http())
}

/// Enough records for many batches. Some have no time, and a few are invalid.
fn traffic(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let line = |number: u32| match random.u32(..2000) {
        it if it == 0 || number == 4000 => "{\"ip\": \"nowhere\"}\n".to_owned(),
        it if it % 3 == 0 => format!("{{\"uri\": \"/{}\", \"ip\": \"::1\"}}\n", it % 2),
        it => format!("{{\"uri\": \"/{}\", \"ip\": \"::1\", \"time\": {number}}}\n", it % 2),
    };
    (0..6000).map(line).collect()
}

fn by_plain_loop(rules: &str, text: &str, skips: bool) -> Answers {
    let (rules, mut clock) = (RuleSet::parse(rules).unwrap(), ReplayClock::default());
    let mut all = Vec::new();
    for record in reader(text) {
        match record {
            Ok(mut record) => {
                clock.stamp(record.request_mut());
                all.push(Some((record.line(), rules.evaluate_record(&record).action())));
            }
            Err(_) if skips => all.push(None),
            Err(error) => return (all, Some(error.to_string())),
        }
    }
    (all, None)
}

fn by_replay(replay: &mut Replay, rules: &str, text: &str) -> Answers {
    let (rules, mut all) = (RuleSet::parse(rules).unwrap(), Vec::new());
    let add = |output: &mut Vec<_>, record: Option<&Record>| {
        output.push(record.map(|it| (it.line(), rules.evaluate_record(it).action())));
    };
    let result = replay.for_rules(&rules).run(
        &mut reader(text),
        |_| Vec::new(),
        add,
        |outcome| {
            all.extend(outcome.output);
            Ok::<_, Error>(ControlFlow::Continue(()))
        },
    );
    (all, result.err().map(|error| error.to_string()))
}

#[test]
fn agrees_with_a_plain_loop() {
    for (seed, rules, skips) in
        [(1, STATELESS, true), (2, STATELESS, false), (3, STATEFUL, true), (4, STATEFUL, false)]
    {
        let text = traffic(seed);
        let expected = by_plain_loop(rules, &text, skips);
        let skipped = expected.0.iter().filter(|it| it.is_none()).count() as u64;
        assert_eq!((skipped > 0, expected.1.is_none()), (skips, skips));
        assert!(expected.0.iter().flatten().any(|it| it.1 == Action::Block));
        for threads in [1, 2, 5] {
            let mut replay = Replay::new();
            replay.pool(pool(threads)).skip_invalid(skips);
            assert!(by_replay(&mut replay, rules, &text) == expected, "{seed}, {threads} threads");
            assert_eq!(replay.skipped(), skipped);
            assert_eq!(replay.records() + skipped, expected.0.len() as u64);
            assert_eq!(replay.stamped() > 0, rules == STATEFUL);
        }
    }
}

#[test]
fn every_thread_of_a_pool_can_run_a_replay_in_that_pool() {
    let text = traffic(1);
    let expected = by_plain_loop(STATELESS, &text, true);
    let replay = |_| by_replay(Replay::new().skip_invalid(true), STATELESS, &text) == expected;
    assert!(pool(2).install(|| (0..4).into_par_iter().all(replay)));
}

/// A source without end, which counts its batches and is interrupted after a hundred.
struct Endless(usize);

impl Source for Endless {
    type Batch = Batch;
    type Error = Box<dyn std::error::Error>;

    fn next_batch(&mut self) -> Result<Option<Batch>, Self::Error> {
        self.0 += 1;
        Ok(reader("{\"no_such_member\": 1}\n").next_batch())
    }

    fn check_interrupt(&mut self) -> Result<(), Self::Error> {
        if self.0 > 100 { Err("interrupted".into()) } else { Ok(()) }
    }
}

fn run_endless(
    threads: usize,
    add: fn(&mut (), Option<&Record>),
    flow: ControlFlow<()>,
) -> (Option<String>, usize, usize) {
    let (mut source, mut warnings) = (Endless(0), 0);
    let result = Replay::new().pool(pool(threads)).run(
        &mut source,
        |_| (),
        add,
        |outcome| {
            warnings += outcome.warnings.len();
            Ok::<_, Box<dyn std::error::Error>>(flow)
        },
    );
    (result.err().map(|error| error.to_string()), source.0, warnings)
}

#[test]
fn a_break_or_an_interrupt_ends_endless_traffic_and_each_warning_comes_once() {
    for (threads, read_ahead) in [(1, 1), (3, 12)] {
        assert_eq!(run_endless(threads, |_, _| (), ControlFlow::Break(())), (None, read_ahead, 1));
        let (error, batches, warnings) = run_endless(threads, |_, _| (), ControlFlow::Continue(()));
        assert_eq!((error.as_deref(), warnings), (Some("interrupted"), 1));
        assert!(batches < 120);
    }
}

#[test]
#[should_panic = "in the job"]
fn a_panic_on_another_thread_reaches_the_caller() {
    run_endless(2, |_, _| panic!("in the job"), ControlFlow::Continue(()));
}
