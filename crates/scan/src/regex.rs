//! Linear-time regexes, shared among the rule sets that use them.

use std::{
    cell::RefCell,
    hash::{Hash, Hasher},
    ops::Range,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
};

use foldhash::HashMap;
use regex_automata::{Input, meta, util::captures::Captures};
use regex_syntax::hir::{Hir, HirKind};
use thread_local::ThreadLocal;

use crate::{Prefilter, prefilter::Alphabet};

/// The size in bytes of one lazy DFA's cache, on each thread.
const CACHE_LIMIT: usize = 2 << 20;

/// A longer pattern has so many prefixes that regex-automata's own prefilter is not worth building.
const MAX_PREFILTERED_LEN: usize = 512;

type Patterns = Mutex<HashMap<Arc<str>, Weak<Compiled>>>;

/// Compiles each distinct pattern once. A pattern is freed when its last [`Regex`] is dropped.
#[derive(Clone, Debug)]
pub struct RegexPool {
    members: Arc<Patterns>,
    size_limit: usize,
}

impl Default for RegexPool {
    fn default() -> Self {
        Self { members: Arc::default(), size_limit: 10 << 20 }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum RegexError {
    #[error("the regex is too large once compiled")]
    TooLarge,
    #[error("the regex cannot be compiled: {0}")]
    Unsupported(String),
}

impl RegexPool {
    /// Returns a handle to the same pool that rejects patterns larger than `size_limit` bytes.
    pub fn within(self, size_limit: usize) -> Self {
        Self { size_limit, ..self }
    }

    pub fn compile(&self, hir: &Hir) -> Result<Regex, RegexError> {
        self.intern(hir, true)
    }

    /// Like [`Self::compile`], but no match starts after a final line feed, as in PCRE.
    pub fn compile_without_final_line(&self, hir: &Hir) -> Result<Regex, RegexError> {
        self.intern(hir, false)
    }

    fn intern(&self, hir: &Hir, has_final_line: bool) -> Result<Regex, RegexError> {
        let guard = if has_final_line { "" } else { r"(?!(?<=\n)\z)" };
        let pattern: Arc<str> = format!("{guard}{}", cache_key(hir)).into();
        let known = lock(&self.members).get(&pattern).and_then(Weak::upgrade);
        let size_limit = self.size_limit;
        if let Some(compiled) = known.filter(|it| it.size_limit <= size_limit) {
            return Ok(Regex(compiled));
        }
        let config = meta::Config::new()
            .utf8_empty(false)
            .nfa_size_limit(Some(size_limit))
            .hybrid_cache_capacity(CACHE_LIMIT)
            .pool_capacity(1)
            .auto_prefilter(pattern.len() <= MAX_PREFILTERED_LEN)
            // Most patterns never get past their prefilter, so states are best built on demand.
            .dfa(false);
        let automata = meta::Builder::new().configure(config).build_from_hir(hir);
        let automata = automata.map_err(|error| match error.size_limit() {
            Some(_) => RegexError::TooLarge,
            None => RegexError::Unsupported(error.to_string()),
        })?;
        let compiled = Arc::new(Compiled {
            automata,
            has_final_line,
            size_limit,
            scratch: ThreadLocal::new(),
            prefilters: Alphabet::ALL.map(|alphabet| Prefilter::of_regex(hir, alphabet)),
            pattern: pattern.clone(),
            pool: Arc::downgrade(&self.members),
        });
        lock(&self.members).insert(pattern, Arc::downgrade(&compiled));
        Ok(Regex(compiled))
    }
}

/// A key for the pattern. `(?:a+)?` and `a+?` print alike, so it also lists each greediness.
fn cache_key(hir: &Hir) -> String {
    let (mut text, mut pending) = (format!("{hir}(?#"), vec![hir]);
    while let Some(hir) = pending.pop() {
        if let HirKind::Repetition(repetition) = hir.kind() {
            text.push(if repetition.greedy { 'g' } else { 'l' });
        }
        pending.extend(hir.kind().subs());
    }
    text + ")"
}

fn lock(members: &Patterns) -> MutexGuard<'_, HashMap<Arc<str>, Weak<Compiled>>> {
    members.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A compiled pattern. Clones are cheap.
#[derive(Clone, derive_more::Debug)]
#[debug("/{}/", _0.pattern)]
pub struct Regex(Arc<Compiled>);

struct Compiled {
    automata: meta::Regex,
    has_final_line: bool,
    /// The size limit that it was compiled under.
    size_limit: usize,
    /// Search caches. Each thread has its own, to avoid a lock, and all are freed with the pattern.
    scratch: ThreadLocal<RefCell<Box<(meta::Cache, Captures)>>>,
    prefilters: [Prefilter; Alphabet::ALL.len()],
    pattern: Arc<str>,
    pool: Weak<Patterns>,
}

impl Drop for Compiled {
    fn drop(&mut self) {
        let Some(members) = self.pool.upgrade() else { return };
        let mut members = lock(&members);
        // Another thread may have compiled the pattern anew in the meantime.
        if members.get(&self.pattern).is_some_and(|member| member.strong_count() == 0) {
            members.remove(&self.pattern);
        }
    }
}

impl Regex {
    #[inline]
    pub fn is_match(&self, text: &[u8]) -> bool {
        if self.is_past_final_line(text, text.len()) {
            return self.find(text).is_some();
        }
        let input = Input::new(text).earliest(true);
        self.search(|automata, cache, _| automata.search_half_with(cache, &input).is_some())
    }

    /// The leftmost match.
    pub fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        let found =
            self.search(|automata, cache, _| automata.search_with(cache, &Input::new(text)));
        found.map(|found| found.range()).filter(|found| !self.is_past_final_line(text, found.start))
    }

    /// Searches from `start`. On a match, adds its span to `groups`, and then each group's span, or
    /// `None` for a group that took no part.
    pub fn captures(
        &self,
        text: &[u8],
        start: usize,
        groups: &mut impl Extend<Option<Range<usize>>>,
    ) -> bool {
        self.search(|automata, cache, captures| {
            automata.search_captures_with(cache, &Input::new(text).range(start..), captures);
            let found =
                captures.get_match().is_some_and(|it| !self.is_past_final_line(text, it.start()));
            if found {
                groups.extend(captures.iter().map(|span| span.map(|span| span.range())));
            }
            found
        })
    }

    /// The number of groups, the whole match included.
    pub fn group_count(&self) -> usize {
        self.0.automata.captures_len()
    }

    pub(crate) fn prefilter(&self, alphabet: Alphabet) -> &Prefilter {
        &self.0.prefilters[alphabet as usize]
    }

    /// Whether `start` is after a final line feed, and this pattern may not match there.
    #[inline]
    fn is_past_final_line(&self, text: &[u8], start: usize) -> bool {
        !self.0.has_final_line && start == text.len() && text.ends_with(b"\n")
    }

    #[inline]
    fn search<T>(&self, run: impl FnOnce(&meta::Regex, &mut meta::Cache, &mut Captures) -> T) -> T {
        let automata = &self.0.automata;
        let create =
            || RefCell::new(Box::new((automata.create_cache(), automata.create_captures())));
        let (cache, captures) = &mut **self.0.scratch.get_or(create).borrow_mut();
        run(automata, cache, captures)
    }
}

/// Equal patterns from one pool are one object.
impl PartialEq for Regex {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Regex {}

impl Hash for Regex {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_patterns_are_shared_and_freed_with_their_last_user() {
        let pool = RegexPool::default();
        let compile = |pattern| pool.compile(&regex_syntax::parse(pattern).unwrap()).unwrap();
        let (first, second, other) = (compile("a+b"), compile("(?:a)+b"), compile("a*b"));
        assert!(first == second && first != other);
        drop((first, other));
        assert_eq!((lock(&pool.members).len(), second.find(b"xaab")), (1, Some(1..4)));
        drop(second);
        assert_eq!(lock(&pool.members).len(), 0);
    }
}
