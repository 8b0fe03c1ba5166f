//! One expression, with no action.

use std::{fmt, sync::Arc};

use tamis_filter::{Environment, FieldOptions, FieldSource, Planned, term::Term};
use tamis_http::{Exchange, Geo};

use super::scratch::with_filter_scratch;
use crate::{Compiler, LoadError, Request};

/// One compiled Wireshark-syntax expression. Clones are cheap, and threads can share it.
///
/// Many expressions run much faster as a [`RuleSet`](crate::RuleSet) than as filters.
///
/// ```
/// use tamis::{Filter, Request};
///
/// let filter = Filter::new(r#"url_decode(http.request.uri.query) contains "<script""#)?;
/// assert!(filter.matches(&Request::new("GET", "/?q=%3Cscript%3E")));
/// # Ok::<(), tamis::LoadError>(())
/// ```
#[derive(Clone)]
pub struct Filter(Arc<Parts>);

struct Parts {
    planned: Planned,
    options: FieldOptions,
    geo: Option<Arc<dyn Geo>>,
    text: Box<str>,
}

impl Filter {
    /// Compiles an expression over the standard HTTP fields. For others see [`Compiler::filter`].
    pub fn new(expression: &str) -> Result<Self, LoadError> {
        Compiler::new().filter(expression)
    }

    pub(super) fn plan(
        text: &str,
        term: &Term,
        environment: &Environment,
        geo: Option<Arc<dyn Geo>>,
    ) -> Self {
        let (planned, _) = Planned::new([term], [], &environment.scheme);
        Self(Arc::new(Parts { planned, options: environment.fields, geo, text: text.into() }))
    }

    /// Whether the expression is true of `request`.
    pub fn matches(&self, request: &Request) -> bool {
        let Parts { planned, options, geo, .. } = &*self.0;
        if planned.turns_away(request) {
            return false;
        }
        let source =
            FieldSource { exchange: &Exchange::whole(request, None), options, geo: geo.as_deref() };
        with_filter_scratch(|scratch| planned.evaluate(source, scratch).condition_holds(0))
    }

    /// The expression, as it was written.
    pub fn as_str(&self) -> &str {
        &self.0.text
    }
}

impl fmt::Debug for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Filter").field(&self.as_str()).finish()
    }
}
