//! Lets a profiler watch rules run. The usual probe is `()`, which compiles to nothing.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use crate::Transform;

/// Something that takes time, or that happens. Its numbers are those of whoever reports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Work {
    /// All that one language does in one phase.
    Stage(usize),
    /// One pass over the values of a field, for all the rules that read it.
    Scan(usize),
    /// A sieve runs a matcher whose prefilter is satisfied.
    Check(usize),
    /// A sieve runs a transformation.
    Transform(Transform),
    /// Some check of a sieve needs the result of a transformation.
    Wanted(Transform),
    /// A node of an expression is evaluated.
    Node(usize),
    /// The memo is asked for the value of a node.
    Lookup(usize),
    Rule(usize),
    Matched(usize),
    /// The probe's own work.
    Aside,
}

pub trait Probe: Copy {
    type Span;

    /// Starts work that lasts until the result is dropped.
    fn span(self, work: Work) -> Self::Span;

    /// Notes things that take no time.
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

/// Records work, so that it can be added up once the clock has stopped.
#[derive(Debug, Default)]
pub struct Tape(RefCell<Vec<Event>>);

#[derive(Debug)]
enum Event {
    Start(Work, Instant),
    End(Instant),
    Count(Work, u64),
}

/// Ends a span of a [`Tape`] when dropped.
pub struct Recording<'t>(&'t Tape);

impl<'t> Probe for &'t Tape {
    type Span = Recording<'t>;

    fn span(self, work: Work) -> Recording<'t> {
        self.0.borrow_mut().push(Event::Start(work, Instant::now()));
        Recording(self)
    }

    fn count(self, works: impl IntoIterator<Item = Work>) {
        let _span = self.span(Work::Aside);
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

impl Tape {
    /// What recording adds to the time between two events.
    pub fn overhead() -> Duration {
        const SPANS: u32 = 64;
        let mut tape = Self::default();
        let trial = |_| {
            tape.clear();
            let start = Instant::now();
            (0..SPANS).for_each(|_| drop(tape.span(Work::Aside)));
            start.elapsed() / (2 * SPANS)
        };
        (0..16).map(trial).min().unwrap_or_default()
    }

    pub fn clear(&mut self) {
        self.0.get_mut().clear();
    }

    /// Shows `visit` each piece of work, the work that it was part of (outermost first), how often
    /// it happened, and the time that it took itself, less `overhead` for each reading of the clock.
    pub fn play(&self, overhead: Duration, mut visit: impl FnMut(Work, &[Work], u64, Duration)) {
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
                    None | Some((Work::Aside, _)) => {}
                    Some((work, time)) => visit(work, &open, 1, time),
                },
                Event::Count(work, count) => visit(work, &open, count, Duration::ZERO),
            }
        }
    }
}

/// Whom some [`Work`] is put down to.
#[derive(Clone, Debug, Default)]
pub struct Account {
    /// The rules that share its time, by the numbers of [`Work::Rule`].
    pub rules: Vec<usize>,
    /// The rules whose prefilter was satisfied if it happened.
    pub admitted: Vec<usize>,
    pub operator: Option<String>,
    pub field: Option<String>,
    /// What the memo would keep its result as.
    pub memo: Option<String>,
}

impl Account {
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
        let tape = Tape(RefCell::new(vec![
            Event::Start(Work::Scan(0), at(0)),
            Event::Start(Work::Check(1), at(10)),
            Event::End(at(110)),
            Event::Start(Work::Aside, at(115)),
            Event::Count(Work::Matched(2), 1),
            Event::End(at(900)),
            Event::End(at(920)),
        ]));
        let mut seen = Vec::new();
        tape.play(Duration::from_micros(1), |work, outer, _, time| {
            seen.push((work, outer.first().copied(), time.as_micros()));
        });
        let scan = Some(Work::Scan(0));
        assert_eq!(
            seen,
            [(Work::Check(1), scan, 99), (Work::Matched(2), scan, 0), (Work::Scan(0), None, 32)]
        );
    }
}
