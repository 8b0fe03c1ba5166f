//! How a host's function reports to the transaction that calls it.

use std::{any::Any, cell::RefCell};

use tamis_http::{ImageHit, Limits, Notice, Verdict};

/// What the host's functions have to report on one transaction, and what they remember of it.
#[derive(Debug, Default)]
pub struct Context {
    /// The limits of the rule set that is calling.
    pub limits: Limits,
    pub notices: Vec<Notice>,
    pub image_hits: Vec<ImageHit>,
    memo: Option<Box<dyn Any + Send + Sync>>,
}

impl Context {
    /// The value that functions share until the transaction ends, such as the pictures decoded so
    /// far. There is room for one type, and asking for another starts afresh.
    pub fn memo<T: Any + Default + Send + Sync>(&mut self) -> &mut T {
        self.memo.take_if(|memo| !memo.is::<T>());
        let memo = self.memo.get_or_insert_with(|| Box::new(T::default()));
        memo.downcast_mut().expect("a memo of another type was just dropped")
    }
}

/// A [`Context`] that an evaluation can share. It is made on first use, since few rules need one.
#[derive(Debug)]
pub struct LazyContext<'a> {
    limits: &'a Limits,
    context: RefCell<Option<Box<Context>>>,
}

impl<'a> LazyContext<'a> {
    /// `earlier` is the context of the transaction's earlier phases, if they made one.
    #[inline]
    pub fn new(limits: &'a Limits, earlier: Option<Box<Context>>) -> Self {
        Self { limits, context: earlier.into() }
    }

    pub(crate) fn with<T>(&self, run: impl FnOnce(&mut Context) -> T) -> T {
        let new = || Box::new(Context { limits: *self.limits, ..Context::default() });
        run(self.context.borrow_mut().get_or_insert_with(new))
    }

    /// Moves what was reported into `verdict`, and returns the rest for the next phase.
    #[inline]
    pub(crate) fn report_to(self, verdict: &mut Verdict) -> Option<Box<Context>> {
        let mut context = self.context.into_inner()?;
        verdict.notices.append(&mut context.notices);
        for hit in context.image_hits.drain(..) {
            if !verdict.image_hits.contains(&hit) {
                verdict.image_hits.push(hit);
            }
        }
        Some(context)
    }
}
