//! Measures a piece of work: time, memory and, where the kernel allows, instructions and cycles.

use std::time::{Duration, Instant};

/// What one round of work cost.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub time: Duration,
    pub instructions: Option<u64>,
    pub cycles: Option<u64>,
}

/// Counts the user-mode instructions and cycles of the thread that created it.
pub struct Meter {
    instructions: Option<counter::Counter>,
    cycles: Option<counter::Counter>,
}

impl Meter {
    pub fn new() -> Self {
        let (instructions, cycles) = counter::instructions_and_cycles();
        Self { instructions, cycles }
    }

    pub fn measure<T>(&mut self, work: impl FnOnce() -> T) -> (T, Cost) {
        let before = self.read();
        let start = Instant::now();
        let result = work();
        let time = start.elapsed();
        let after = self.read();
        let [instructions, cycles] = [0, 1].map(|i| counter::between(before[i]?, after[i]?));
        (result, Cost { time, instructions, cycles })
    }

    fn read(&mut self) -> [Option<counter::Reading>; 2] {
        [&mut self.instructions, &mut self.cycles].map(|it| counter::read(it.as_mut()?))
    }
}

/// The most memory that the process has held so far, where the system reports it.
pub fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kibibytes: u64 = line.trim().strip_suffix(" kB")?.parse().ok()?;
    Some(kibibytes << 10)
}

#[cfg(target_os = "linux")]
mod counter {
    use perf_event::{
        Builder,
        events::{Event, Hardware},
    };
    pub use perf_event::{CountAndTime as Reading, Counter};

    pub fn instructions_and_cycles() -> (Option<Counter>, Option<Counter>) {
        (open(Hardware::INSTRUCTIONS), open(Hardware::CPU_CYCLES))
    }

    fn open(event: impl Event) -> Option<Counter> {
        Builder::new(event).enabled(true).build().ok()
    }

    pub fn read(counter: &mut Counter) -> Option<Reading> {
        counter.read_count_and_time().ok()
    }

    /// The count between two readings, scaled up for any time in which the kernel had given the
    /// hardware to another counter.
    pub fn between(before: Reading, after: Reading) -> Option<u64> {
        let count = u128::from(after.count - before.count);
        let enabled = u128::from(after.time_enabled - before.time_enabled);
        let running = u128::from(after.time_running - before.time_running);
        (count * enabled).checked_div(running)?.try_into().ok()
    }

    #[test]
    fn counts_are_scaled_to_the_whole_round() {
        let reading =
            |count, time_enabled, time_running| Reading { count, time_enabled, time_running };
        assert_eq!(between(reading(5, 10, 10), reading(105, 50, 30)), Some(200));
        assert_eq!(between(reading(5, 10, 10), reading(5, 50, 10)), None);
    }

    /// Virtual machines seldom have hardware counters, but a software one is read the same way.
    #[test]
    #[ignore = "needs perf_event_open"]
    fn an_open_counter_counts() {
        let faults = open(perf_event::events::Software::PAGE_FAULTS);
        let mut faults = faults.expect("the kernel does not allow perf_event_open");
        let before = read(&mut faults).unwrap();
        std::hint::black_box(vec![1_u8; 40 << 20]);
        assert!(between(before, read(&mut faults).unwrap()).unwrap() > 0);
    }
}

#[cfg(not(target_os = "linux"))]
mod counter {
    pub enum Counter {}

    #[derive(Clone, Copy)]
    pub enum Reading {}

    pub fn instructions_and_cycles() -> (Option<Counter>, Option<Counter>) {
        (None, None)
    }

    pub fn read(counter: &mut Counter) -> Option<Reading> {
        match *counter {}
    }

    pub fn between(before: Reading, _: Reading) -> Option<u64> {
        match before {}
    }
}
