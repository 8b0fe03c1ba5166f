//! Functions as the evaluator calls them.

use std::{
    hash::{Hash, Hasher},
    sync::Arc,
};

use super::{Arena, ArenaVec, LazyContext, ValueRef};

/// A value that may be missing.
pub type Argument<'a> = Option<ValueRef<'a>>;

/// The body of a function. It is only given arguments of the types that it was checked for.
type Body =
    dyn for<'a> Fn(&[Argument<'a>], &'a Arena, &LazyContext<'_>) -> Argument<'a> + Send + Sync;

#[derive(Clone, derive_more::Debug)]
#[debug("{identity}")]
pub struct Function {
    /// Calls with equal identities and equal arguments are computed once.
    identity: Arc<str>,
    body: Arc<Body>,
    is_host: bool,
}

impl Function {
    /// A built-in function, which is pure.
    pub fn new(
        identity: impl Into<Arc<str>>,
        body: impl for<'a> Fn(&[Argument<'a>], &'a Arena) -> Argument<'a> + Send + Sync + 'static,
    ) -> Self {
        let function = Self::host(identity, move |arguments, arena, _| body(arguments, arena));
        Self { is_host: false, ..function }
    }

    /// A function of the host's. It may be slow and may report to its context, so it is called only
    /// when a rule gets that far, never ahead of time.
    pub fn host(
        identity: impl Into<Arc<str>>,
        body: impl for<'a> Fn(&[Argument<'a>], &'a Arena, &LazyContext<'_>) -> Argument<'a>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self { identity: identity.into(), body: Arc::new(body), is_host: true }
    }

    pub fn is_host(&self) -> bool {
        self.is_host
    }

    #[inline]
    pub fn call<'a>(
        &'a self,
        arguments: &[Argument<'a>],
        arena: &'a Arena,
        context: &LazyContext<'_>,
    ) -> Argument<'a> {
        (self.body)(arguments, arena, context)
    }

    /// Calls it with each of `subjects` as `arguments[0]`, and keeps the results that are present.
    ///
    /// `computed_size` is the size of the other arguments that are not constants. Each call may
    /// read them all, so the result is missing where that would come to more than the arena allows,
    /// as it is where the results together would.
    pub fn map<'a>(
        &'a self,
        subjects: &[ValueRef<'a>],
        arguments: &mut [Argument<'a>],
        computed_size: usize,
        arena: &'a Arena,
        context: &LazyContext<'_>,
    ) -> Argument<'a> {
        if !arena.allows(subjects.len().saturating_sub(1).saturating_mul(computed_size)) {
            return None;
        }
        let mut results = ArenaVec::with_capacity_in(subjects.len(), arena);
        let mut total = 0;
        for &subject in subjects {
            arguments[0] = Some(subject);
            let Some(result) = self.call(arguments, arena, context) else { continue };
            total += result.size();
            if !arena.allows(total) {
                return None;
            }
            results.push(result);
        }
        Some(ValueRef::Array(results.into_bump_slice()))
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity.hash(state);
    }
}
