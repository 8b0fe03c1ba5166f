//! Functions that the host declares.

use tamis_http::{Type, Value};

use super::{Bound, Call};
use crate::{
    expr::{Context, Function, ValueRef},
    term::Operation,
};

#[derive(Clone, Debug)]
pub struct HostFunction {
    signature: String,
    parameters: Vec<Type>,
    result: Type,
    function: Function,
    /// If the last argument must be a known name: what kind of thing it names, and the known names.
    names: Option<(&'static str, Vec<String>)>,
}

impl HostFunction {
    /// `body` is not called if an argument is missing. A result of another type counts as missing.
    pub fn new(
        name: &str,
        parameters: Vec<Type>,
        result: Type,
        body: impl Fn(&[Value], &mut Context) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        let types: Vec<String> = parameters.iter().map(Type::to_string).collect();
        let signature = format!("{name}({})", types.join(", "));
        let expected = result.clone();
        let function = Function::host(&*signature, move |arguments, arena, context| {
            let owned = arguments.iter().map(|argument| argument.map(ValueRef::to_value));
            let arguments = owned.collect::<Option<Vec<_>>>()?;
            let value =
                context.with(|context| body(&arguments, context)).filter(|it| it.is(&expected))?;
            Some(ValueRef::copy_of(&value, arena))
        });
        Self { signature, parameters, result, function, names: None }
    }

    /// Requires the last argument to be one of `names`. `thing` says what they name, for errors.
    pub fn ending_in_one_of(self, thing: &'static str, names: Vec<String>) -> Self {
        Self { names: Some((thing, names)), ..self }
    }

    pub(crate) fn signature(&self) -> &str {
        &self.signature
    }

    /// The function that its calls have in a term, by which they can be recognised.
    pub fn function(&self) -> &Function {
        &self.function
    }

    pub(crate) fn bind(&self, call: Call<'_>) -> Bound {
        call.takes(&self.parameters, 0)?;
        if let Some((thing, names)) = &self.names {
            let last = call.len() - 1;
            let name = String::from_utf8_lossy(call.literal_text(last)?);
            if !names.iter().any(|known| *known == name) {
                let fault = call.fault(last, format!("unknown {thing} `{}`", name.escape_debug()));
                return Err(fault.help(format!("expected `{}`", names.join("` or `"))));
            }
        }
        call.performs(Operation::Function(self.function.clone()), self.result.clone())
    }
}
