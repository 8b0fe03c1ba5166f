//! The cap on the pixels that the whole process decodes at one time.

use std::sync::{Condvar, Mutex, PoisonError};

static IN_USE: Mutex<u64> = Mutex::new(0);
static FREED: Condvar = Condvar::new();

/// Pixels that are being decoded, and that are given back when this is dropped.
pub(super) struct PixelLease(u64);

impl PixelLease {
    /// Waits until these and the pixels that other threads are decoding come to at most `cap`.
    pub fn wait_for(pixels: u64, cap: u64) -> Self {
        let in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        let is_full = |in_use: &mut u64| *in_use > 0 && in_use.saturating_add(pixels) > cap;
        *FREED.wait_while(in_use, is_full).unwrap_or_else(PoisonError::into_inner) += pixels;
        Self(pixels)
    }
}

impl Drop for PixelLease {
    fn drop(&mut self) {
        *IN_USE.lock().unwrap_or_else(PoisonError::into_inner) -= self.0;
        FREED.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

    use super::*;

    #[test]
    fn threads_together_stay_within_the_cap() {
        let held = AtomicU64::new(0);
        let work = || {
            for _ in 0..200 {
                let _lease = PixelLease::wait_for(4, 10);
                assert!(held.fetch_add(4, SeqCst) + 4 <= 10);
                std::thread::yield_now();
                held.fetch_sub(4, SeqCst);
            }
        };
        std::thread::scope(|scope| (0..6).for_each(|_| _ = scope.spawn(work)));
    }
}
