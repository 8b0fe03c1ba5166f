//! Functions that the host offers to rules.

use tamis_filter::{HostFunction, expr::Context};
use tamis_http::{Type, Value};

/// A function of the host's, for Wireshark-syntax rules to call.
///
/// It runs at most once for each distinct call in a request, and only when a rule gets that far.
///
/// ```
/// use tamis::{Compiler, Function, Request, Type, Value};
///
/// let depth = Function::new("depth", [Type::Bytes], Type::Int, |arguments| {
///     let [Value::Bytes(path)] = arguments else { return None };
///     Some(Value::Int(path.iter().filter(|&&byte| byte == b'/').count() as i64))
/// });
/// let filter = Compiler::new().function(depth).filter("depth(http.request.uri.path) gt 2")?;
/// assert!(filter.matches(&Request::new("GET", "/a/b/c")));
/// # Ok::<(), tamis::LoadError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Function {
    pub(super) name: String,
    pub(super) host: HostFunction,
    pub(super) is_blocking: bool,
}

impl Function {
    /// `body` is given values of the types of `parameters`; if one is missing, so is the result.
    /// Returning `None`, or a value that is not of type `result`, also makes the result missing.
    pub fn new(
        name: &str,
        parameters: impl IntoIterator<Item = Type>,
        result: Type,
        body: impl Fn(&[Value]) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        Self::with_context(name, parameters, result, move |arguments, _| body(arguments))
    }

    /// The same, for a function that reports to the transaction that calls it.
    pub(super) fn with_context(
        name: &str,
        parameters: impl IntoIterator<Item = Type>,
        result: Type,
        body: impl Fn(&[Value], &mut Context) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        let host = HostFunction::new(name, parameters.into_iter().collect(), result, body);
        Self { name: name.into(), host, is_blocking: false }
    }

    /// Marks it as too slow for an async worker. See [`RuleSet::may_block`](crate::RuleSet::may_block).
    pub fn blocking(self) -> Self {
        Self { is_blocking: true, ..self }
    }
}
