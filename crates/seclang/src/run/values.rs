//! Lists of keyed values. Their buffers are reused from one transaction to the next.

use std::sync::{Mutex, PoisonError};

use crate::model::{Kind, Selector, Variable, Variables};

/// A range of a buffer.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    start: usize,
    end: usize,
}

impl Span {
    /// Calls `write`, and returns the span of what it appended to `bytes`.
    fn written(bytes: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) -> Self {
        let start = bytes.len();
        write(bytes);
        Self { start, end: bytes.len() }
    }

    /// Given that this span holds `whole`, returns the span of `part`, which is a slice of `whole`.
    pub fn narrow(self, whole: &[u8], part: &[u8]) -> Self {
        if part.is_empty() {
            return Self::default();
        }
        let start = self.start + (part.as_ptr().addr() - whole.as_ptr().addr());
        Self { start, end: start + part.len() }
    }

    #[inline]
    fn of(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.start..self.end]
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    key: Span,
    value: Span,
}

/// A list of keys and values.
#[derive(Clone, Copy)]
pub(crate) struct List<'a> {
    bytes: &'a [u8],
    entries: &'a [Entry],
}

impl<'a> List<'a> {
    pub fn len(self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn get(self, index: usize) -> (&'a [u8], &'a [u8]) {
        let Entry { key, value } = self.entries[index];
        (key.of(self.bytes), value.of(self.bytes))
    }

    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = (&'a [u8], &'a [u8])> + ExactSizeIterator {
        self.entries.iter().map(move |entry| (entry.key.of(self.bytes), entry.value.of(self.bytes)))
    }

    pub fn count(self, selector: &Selector) -> usize {
        match selector {
            Selector::All => self.len(),
            _ => self.iter().filter(|(key, _)| selector.selects(key)).count(),
        }
    }
}

/// A list that owns its text.
#[derive(Debug, Default)]
pub(crate) struct Pairs {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
}

impl Pairs {
    pub fn list(&self) -> List<'_> {
        List { bytes: &self.bytes, entries: &self.entries }
    }

    pub fn push(&mut self, key: &[u8], value: &[u8]) {
        self.push_with(|bytes| bytes.extend_from_slice(key), value);
    }

    #[inline]
    pub fn push_with(&mut self, write_key: impl FnOnce(&mut Vec<u8>), value: &[u8]) {
        let key = Span::written(&mut self.bytes, write_key);
        let value = Span::written(&mut self.bytes, |bytes| bytes.extend_from_slice(value));
        self.entries.push(Entry { key, value });
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.entries.clear();
    }
}

/// The variables that come from the traffic.
#[derive(Debug)]
pub(crate) struct Inputs {
    bytes: Vec<u8>,
    lists: [Vec<Entry>; Variable::COUNT],
    /// Values of other variables are dropped.
    wanted: Variables,
    /// Cached results of [`Self::find`] in long lists: variable, list length, key and position.
    found: Mutex<Vec<Found>>,
}

type Found = (Variable, usize, Box<[u8]>, Option<usize>);

impl Default for Inputs {
    fn default() -> Self {
        Self {
            bytes: Vec::new(),
            lists: std::array::from_fn(|_| Vec::new()),
            wanted: Variables::default(),
            found: Mutex::default(),
        }
    }
}

impl Inputs {
    pub fn reset(&mut self, wanted: Variables) {
        self.bytes.clear();
        self.wanted.iter().for_each(|variable| self.lists[variable as usize].clear());
        self.wanted = wanted;
        self.found = Mutex::default();
    }

    /// The last value with this key. An empty key picks the last value of all.
    ///
    /// A macro can be expanded for each value of a list, so a long one is searched only once.
    pub fn find(&self, variable: Variable, key: &[u8]) -> Option<&[u8]> {
        const SHORT: usize = 64;
        let list = self.list(variable);
        let is_wanted = |&at: &usize| key.is_empty() || list.get(at).0.eq_ignore_ascii_case(key);
        let search = || (0..list.len()).rfind(is_wanted);
        let position = if list.len() <= SHORT {
            search()
        } else {
            let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
            let known = found.iter().find(|it| (it.0, it.1, &*it.2) == (variable, list.len(), key));
            known.map(|it| it.3).unwrap_or_else(|| {
                found.push((variable, list.len(), key.into(), search()));
                found[found.len() - 1].3
            })
        };
        position.map(|at| list.get(at).1)
    }

    /// How many bytes of text are held.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Frees the text after the first `size` bytes. The values that were there become empty.
    pub fn truncate(&mut self, size: usize) {
        let entries = self.lists.iter_mut().flatten();
        entries
            .filter(|it| it.key.end.max(it.value.end) > size)
            .for_each(|it| *it = Entry::default());
        self.bytes.truncate(size);
        self.bytes.shrink_to_fit();
    }

    pub fn wants(&self, variables: &[Variable]) -> bool {
        self.wanted.contains_any(variables)
    }

    /// A scalar that was never set reads as one empty value.
    #[inline]
    pub fn list(&self, variable: Variable) -> List<'_> {
        const UNSET: &[Entry] =
            &[Entry { key: Span { start: 0, end: 0 }, value: Span { start: 0, end: 0 } }];
        let entries = match self.lists[variable as usize].as_slice() {
            [] if variable.kind() != Kind::Collection => UNSET,
            entries => entries,
        };
        List { bytes: &self.bytes, entries }
    }

    pub fn text(&self, span: Span) -> &[u8] {
        span.of(&self.bytes)
    }

    #[inline]
    pub fn keep(&mut self, text: &[u8]) -> Span {
        self.write(|bytes| bytes.extend_from_slice(text))
    }

    /// Stores what `write` appends, and returns its span.
    #[inline]
    pub fn write(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Span {
        Span::written(&mut self.bytes, write)
    }

    #[inline]
    pub fn push(&mut self, variable: Variable, key: Span, value: Span) {
        if self.wanted.contains(variable) {
            self.lists[variable as usize].push(Entry { key, value });
        }
    }

    /// Adds to a collection and to the collection of its names.
    #[inline]
    pub fn push_named(&mut self, [values, names]: [Variable; 2], key: Span, value: Span) {
        self.push(values, key, value);
        self.push(names, key, key);
    }

    #[inline]
    pub fn set_span(&mut self, variable: Variable, value: Span) {
        self.lists[variable as usize].clear();
        self.push(variable, Span::default(), value);
    }

    /// Sets a scalar to what `write` appends, which runs only if the scalar is wanted.
    #[inline]
    pub fn set_with(&mut self, variable: Variable, write: impl FnOnce(&mut Vec<u8>)) {
        if self.wanted.contains(variable) {
            let value = self.write(write);
            self.set_span(variable, value);
        }
    }

    #[inline]
    pub fn set(&mut self, variable: Variable, value: &[u8]) {
        self.set_with(variable, |bytes| bytes.extend_from_slice(value));
    }

    #[inline]
    pub fn set_flag(&mut self, variable: Variable, flag: bool) {
        self.set(variable, if flag { b"1" } else { b"0" });
    }

    #[inline]
    pub fn set_number(&mut self, variable: Variable, number: impl itoa::Integer) {
        self.set_with(variable, |bytes| {
            bytes.extend_from_slice(itoa::Buffer::new().format(number).as_bytes())
        });
    }
}
