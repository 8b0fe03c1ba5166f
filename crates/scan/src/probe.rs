//! Hooks through which a profiler observes evaluation. The default, `()`, compiles to nothing.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use crate::Transform;

crate::define_id! {
    /// A check of a sieve, in the order in which they were added.
    pub struct CheckId(u32);
}

/// A timed or counted piece of evaluation. Each rule language gives the indexes their meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Work {
    /// All that one language does in one phase.
    Stage(usize),
    /// One pass over the values of a field, for all the rules that read it.
    Scan(usize),
    /// A sieve runs a matcher whose prefilter is satisfied.
    Check(CheckId),
    /// A sieve runs a transformation.
    Transform(Transform),
    /// A check needs the result of a transformation, whether or not the sieve has to run it.
    TransformNeeded(Transform),
    /// A node of an expression is evaluated.
    Node(usize),
    /// The value of a node is looked up in the per-request cache.
    Lookup(usize),
    Rule(usize),
    Matched(usize),
    /// The probe's own bookkeeping, which is left out of the profile.
    Overhead,
}

pub trait Probe: Copy {
    type Span;

    /// Starts timing `work`, until the result is dropped.
    fn span(self, work: Work) -> Self::Span;

    /// Counts events without timing them.
    fn count(self, works: impl IntoIterator<Item = Work>);
}

impl Probe for () {
    type Span = [(); 0];

    #[inline(always)]
    fn span(self, _: Work) -> Self::Span {
        []
    }

    #[inline(always)]
    fn count(self, _: impl IntoIterator<Item = Work>) {}
}

/// A probe that logs events, so that they can be added up after the timed run.
#[derive(Debug, Default)]
pub struct Recorder(RefCell<Vec<Event>>);

#[derive(Debug)]
enum Event {
    Start(Work, Instant),
    End(Instant),
    Count(Work, u64),
}

/// Ends a span of a [`Recorder`] when dropped.
pub struct Recording<'t>(&'t Recorder);

impl<'t> Probe for &'t Recorder {
    type Span = Recording<'t>;

    fn span(self, work: Work) -> Recording<'t> {
        self.0.borrow_mut().push(Event::Start(work, Instant::now()));
        Recording(self)
    }

    fn count(self, works: impl IntoIterator<Item = Work>) {
        let _span = self.span(Work::Overhead);
        let events = &mut *self.0.borrow_mut();
        let first = events.len();
        for work in works {
            match events[first..]
                .iter_mut()
                .find(|it| matches!(it, Event::Count(known, _) if *known == work))
            {
                Some(Event::Count(_, count)) => *count += 1,
                _ => events.push(Event::Count(work, 1)),
            }
        }
    }
}

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        self.0.0.borrow_mut().push(Event::End(Instant::now()));
    }
}

impl Recorder {
    /// Measures the time that recording adds between two events.
    pub fn overhead() -> Duration {
        const SPANS: u32 = 64;
        let mut recorder = Self::default();
        let trial = |_| {
            recorder.clear();
            let start = Instant::now();
            (0..SPANS).for_each(|_| drop(recorder.span(Work::Overhead)));
            start.elapsed() / (2 * SPANS)
        };
        (0..16).map(trial).min().unwrap_or_default()
    }

    pub fn clear(&mut self) {
        self.0.get_mut().clear();
    }

    /// Calls `visit` with each piece of work, the work enclosing it (outermost first), its count,
    /// and its own time. That time excludes nested work, and `overhead` for each reading of the
    /// clock.
    pub fn replay(&self, overhead: Duration, mut visit: impl FnMut(Work, &[Work], u64, Duration)) {
        let (mut open, mut times) = (Vec::new(), Vec::<Duration>::new());
        let mut last = None;
        for event in self.0.borrow().iter() {
            if let Event::Start(_, now) | Event::End(now) = *event
                && let (Some(before), Some(time)) = (last.replace(now), times.last_mut())
            {
                *time += now.duration_since(before).saturating_sub(overhead);
            }
            match *event {
                Event::Start(work, _) => {
                    open.push(work);
                    times.push(Duration::ZERO);
                }
                Event::End(_) => match open.pop().zip(times.pop()) {
                    None | Some((Work::Overhead, _)) => {}
                    Some((work, time)) => visit(work, &open, 1, time),
                },
                Event::Count(work, count) => visit(work, &open, count, Duration::ZERO),
            }
        }
    }
}

/// The rules, operator and field that a profile charges some [`Work`] to.
#[derive(Clone, Debug, Default)]
pub struct Attribution {
    /// The rules that share its time, numbered as in [`Work::Rule`].
    pub rules: Vec<usize>,
    /// The rules whose prefilter the value must have passed for this work to happen.
    pub passed: Vec<usize>,
    pub operator: Option<String>,
    pub field: Option<String>,
    /// The name of its result in the per-request cache, if it is cached.
    pub memo: Option<String>,
}

impl Attribution {
    pub const READ: &str = "(read the request)";
    pub const SCAN: &str = "(prefilter scan)";

    pub fn of(operator: &str) -> Self {
        Self { operator: Some(operator.into()), ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_keeps_only_its_own_time() {
        let start = Instant::now();
        let at = |micros| start + Duration::from_micros(micros);
        let recorder = Recorder(RefCell::new(vec![
            Event::Start(Work::Scan(0), at(0)),
            Event::Start(Work::Check(CheckId(1)), at(10)),
            Event::End(at(110)),
            Event::Start(Work::Overhead, at(115)),
            Event::Count(Work::Matched(2), 1),
            Event::End(at(900)),
            Event::End(at(920)),
        ]));
        let mut seen = Vec::new();
        recorder.replay(Duration::from_micros(1), |work, outer, _, time| {
            seen.push((work, outer.first().copied(), time.as_micros()));
        });
        let scan = Some(Work::Scan(0));
        assert_eq!(
            seen,
            [
                (Work::Check(CheckId(1)), scan, 99),
                (Work::Matched(2), scan, 0),
                (Work::Scan(0), None, 32)
            ]
        );
    }
}
