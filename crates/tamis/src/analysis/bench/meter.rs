//! Measures a piece of work: time, memory and, where the kernel allows, instructions and cycles.

use std::time::{Duration, Instant};

#[cfg(target_os = "linux")]
use perf_event::{
    Builder, CountAndTime as Reading,
    events::{Event, Hardware},
};

/// What one round of work cost.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub time: Duration,
    pub instructions: Option<u64>,
    pub cycles: Option<u64>,
}

/// Runs `work` on this thread. Instructions and cycles are counted in user mode.
pub fn measure<T>(work: impl FnOnce() -> T) -> (T, Cost) {
    #[cfg(target_os = "linux")]
    let mut counters = [Hardware::INSTRUCTIONS, Hardware::CPU_CYCLES].map(start_counter);
    let start = Instant::now();
    let result = work();
    let time = start.elapsed();
    #[cfg(target_os = "linux")]
    let [instructions, cycles] = counters.each_mut().map(|it| it.as_mut()?());
    #[cfg(not(target_os = "linux"))]
    let [instructions, cycles] = [None; 2];
    (result, Cost { time, instructions, cycles })
}

/// The most memory that the process has held so far, where the system reports it.
pub fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kibibytes: u64 = line.trim().strip_suffix(" kB")?.parse().ok()?;
    Some(kibibytes << 10)
}

/// Returns a function that gives the count of `event` from now on, if the kernel allows that.
#[cfg(target_os = "linux")]
fn start_counter(event: impl Event) -> Option<impl FnMut() -> Option<u64>> {
    let mut counter = Builder::new(event).enabled(true).build().ok()?;
    let before = counter.read_count_and_time().ok()?;
    Some(move || between(before, counter.read_count_and_time().ok()?))
}

/// The count between two readings, scaled up for any time in which the kernel had given the
/// hardware to another counter.
#[cfg(target_os = "linux")]
fn between(before: Reading, after: Reading) -> Option<u64> {
    let count = u128::from(after.count - before.count);
    let enabled = u128::from(after.time_enabled - before.time_enabled);
    let running = u128::from(after.time_running - before.time_running);
    (count * enabled).checked_div(running)?.try_into().ok()
}

#[cfg(target_os = "linux")]
#[cfg(test)]
mod tests {
    use super::*;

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
        let faults = start_counter(perf_event::events::Software::PAGE_FAULTS);
        let mut faults = faults.expect("the kernel does not allow perf_event_open");
        std::hint::black_box(vec![1_u8; 40 << 20]);
        assert!(faults().unwrap() > 0);
    }
}
