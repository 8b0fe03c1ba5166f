//! Rule sets and filters.

use std::mem::MaybeUninit;

use tamis::{Filter, Request, Response, RuleFile, RuleSet, Verdict};

use crate::{
    compiler::Compiler,
    pointers::{Array, Bytes, Text, required},
    status::{Result, Status, found, free, guard, output},
};

/// Rules in either language or both, compiled as a whole.
pub struct Rules {
    pub set: RuleSet,
    warnings: Vec<String>,
}

impl From<RuleSet> for Box<Rules> {
    fn from(set: RuleSet) -> Self {
        Box::new(Rules { warnings: set.warnings().iter().map(ToString::to_string).collect(), set })
    }
}

/// Compiles files: rule sets in JSON or YAML, SecLang, or one expression, told apart by content.
/// The message of `TAMIS_BAD_INPUT` shows every fault, with its file and line.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_rule_set_load(
    compiler: Option<&Compiler>,
    paths: Array<'_, Text<'_>>,
    count: usize,
    out: Option<&mut MaybeUninit<Box<Rules>>>,
) -> Status {
    output(out, || {
        let paths: Result<Vec<_>> = paths.get(count, "paths")?.iter().map(|it| it.path()).collect();
        Ok(required!(compiler).0.load(paths?)?.into())
    })
}

/// Compiles the text of one file, which messages call `name`.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_rule_set_compile(
    compiler: Option<&Compiler>,
    name: Text<'_>,
    text: Bytes<'_>,
    out: Option<&mut MaybeUninit<Box<Rules>>>,
) -> Status {
    output(out, || {
        let file = RuleFile::new(name.get("name")?, text.get("text")?);
        Ok(required!(compiler).0.compile(&[file])?.into())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn tamis_rule_set_free(rules: Option<Box<Rules>>) {
    free(rules);
}

/// The `n`th thing that was accepted but deserves a look, with its file and line.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_rule_set_warning<'a>(
    rules: Option<&'a Rules>,
    n: usize,
    out: Option<&mut MaybeUninit<Bytes<'a>>>,
) -> Status {
    output(out, || Ok(found(required!(rules).warnings.get(n))?.as_str().into()))
}

/// The name of the `n`th field that the rules read and that only the host can supply.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_rule_set_host_field<'a>(
    rules: Option<&'a Rules>,
    n: usize,
    out: Option<&mut MaybeUninit<Bytes<'a>>>,
) -> Status {
    output(out, || Ok(found(required!(rules).set.host_fields().nth(n))?.name().into()))
}

/// Checks that the rules can do their job in a server that sets the fields named in `supplied`. It
/// gives `TAMIS_BAD_INPUT` if a rule reads any other host field, or if the files only edit rules
/// that they lack.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_rule_set_check_for_server(
    rules: Option<&Rules>,
    supplied: Array<'_, Text<'_>>,
    count: usize,
) -> Status {
    guard(|| {
        let names = supplied.get(count, "supplied")?.iter().map(|it| it.get("supplied"));
        Ok(required!(rules).set.check_for_server(&names.collect::<Result<Vec<_>>>()?)?)
    })
}

/// How many bytes of a request's body the rules inspect. With `TAMIS_NONE` no rule reads it, so the
/// host need not.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_rule_set_request_body_limit(
    rules: Option<&Rules>,
    out: Option<&mut MaybeUninit<usize>>,
) -> Status {
    output(out, || {
        let set = &required!(rules).set;
        found(set.needs_request_body().then(|| set.request_body_limit()))
    })
}

/// The same for a response's body.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_rule_set_response_body_limit(
    rules: Option<&Rules>,
    out: Option<&mut MaybeUninit<usize>>,
) -> Status {
    output(out, || {
        let set = &required!(rules).set;
        found(set.needs_response_body().then(|| set.response_body_limit()))
    })
}

/// Whether a rule may take milliseconds, as when it hashes a picture, so that an event loop should
/// check request bodies on another thread.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_rule_set_may_block(
    rules: Option<&Rules>,
    out: Option<&mut MaybeUninit<bool>>,
) -> Status {
    output(out, || Ok(required!(rules).set.may_block()))
}

/// Judges a request that is all there, as a server would. `response` may be null; if it is not, it is judged next, and
/// SecLang's logging phase runs.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_rule_set_evaluate(
    rules: Option<&Rules>,
    request: Option<&Request>,
    response: Option<&Response>,
    out: Option<&mut MaybeUninit<Box<Verdict>>>,
) -> Status {
    output(out, || {
        let (set, request) = (&required!(rules).set, required!(request));
        Ok(Box::new(match response {
            Some(response) => set.evaluate_with_response(request, response),
            None => set.evaluate(request),
        }))
    })
}

/// Compiles one Wireshark-syntax expression. Many run much faster as a rule set.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_filter_compile(
    compiler: Option<&Compiler>,
    expression: Bytes<'_>,
    out: Option<&mut MaybeUninit<Box<Filter>>>,
) -> Status {
    output(out, || {
        let expression = expression.utf8("expression")?;
        Ok(Box::new(required!(compiler).0.filter(expression)?))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn tamis_filter_free(filter: Option<Box<Filter>>) {
    free(filter);
}

/// Whether the expression is true of a request.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_filter_matches(
    filter: Option<&Filter>,
    request: Option<&Request>,
    out: Option<&mut MaybeUninit<bool>>,
) -> Status {
    output(out, || Ok(required!(filter).matches(required!(request))))
}
