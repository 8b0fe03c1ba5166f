//! A set of small numbers that is emptied in constant time.

#[derive(Debug, Default)]
pub struct Marks {
    /// A number is in the set if its stamp is the current one.
    stamps: Vec<u32>,
    current: u32,
}

impl Marks {
    /// Empties the set, and makes room for the numbers below `len`.
    #[inline]
    pub fn reset(&mut self, len: usize) {
        if self.stamps.len() < len || self.current == u32::MAX {
            self.start_over(len);
        }
        self.current += 1;
    }

    #[cold]
    fn start_over(&mut self, len: usize) {
        *self = Self { stamps: vec![0; len.max(self.stamps.len())], current: 0 };
    }

    /// Returns whether `number` is new.
    #[inline]
    pub fn insert(&mut self, number: usize) -> bool {
        std::mem::replace(&mut self.stamps[number], self.current) != self.current
    }

    #[inline]
    pub fn contains(&self, number: usize) -> bool {
        self.stamps[number] == self.current
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_empty_when_the_stamp_wraps() {
        let mut marks = Marks::default();
        marks.reset(2);
        assert!(marks.insert(1) && !marks.insert(1));
        marks.current = u32::MAX;
        marks.reset(1);
        assert!(!marks.contains(0) && !marks.contains(1));
    }
}
