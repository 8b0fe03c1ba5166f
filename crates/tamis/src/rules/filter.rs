//! One expression, with no action.

use std::sync::Arc;

use tamis_diagnostic::Source;
use tamis_filter::{
    FieldOptions, FieldSource, Planned,
    expr::{ConditionId, LazyContext},
};
use tamis_http::{Exchange, Geo, Request};
use tamis_scan::id::Id;

use super::{compiler::Compiler, error::LoadError, scratch::with_filter_scratch};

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
#[derive(Clone, derive_more::Debug)]
#[debug("Filter({:?})", self.as_str())]
pub struct Filter(Arc<Parts>);

struct Parts {
    planned: Planned,
    options: FieldOptions,
    geo: Option<Arc<dyn Geo>>,
    text: Box<str>,
}

impl Compiler {
    /// Compiles one expression.
    pub fn filter(&self, expression: &str) -> Result<Filter, LoadError> {
        let term = self.environment.condition(expression).map_err(|fault| {
            LoadError::faulty([fault.error(&Source::new("expression", expression))])
        })?;
        let (planned, _) = Planned::new([&term], [], &self.environment.scheme);
        let (options, geo) = (self.environment.fields, self.services.geo.clone());
        Ok(Filter(Arc::new(Parts { planned, options, geo, text: expression.into() })))
    }
}

impl Filter {
    /// Compiles an expression over the standard HTTP fields. For others see [`Compiler::filter`].
    pub fn new(expression: &str) -> Result<Self, LoadError> {
        Compiler::new().filter(expression)
    }

    /// Whether the expression is true of `request`.
    pub fn matches(&self, request: &Request) -> bool {
        let Parts { planned, options, geo, .. } = &*self.0;
        if planned.cannot_match(request) {
            return false;
        }
        let (exchange, context) =
            (&Exchange::whole(request, None), &LazyContext::new(&options.limits, None));
        let source = FieldSource { exchange, options, geo: geo.as_deref(), context };
        with_filter_scratch(|scratch| {
            planned.evaluate(source, scratch).condition_holds(ConditionId::new(0))
        })
    }

    /// The expression, as it was written.
    pub fn as_str(&self) -> &str {
        &self.0.text
    }
}
