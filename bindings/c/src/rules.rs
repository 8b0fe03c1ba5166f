//! Rule sets and filters.

use std::mem::MaybeUninit;

use tamis::{Filter, Request, Response, RuleFile, RuleSet, Verdict};

use crate::{
    compiler::Compiler,
    pointers::{Array, Bytes, Text, required},
    status::{Result, Status, found, free, guard},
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
    guard(|| {
        let paths: Result<Vec<_>> = paths.get(count, "paths")?.iter().map(|it| it.path()).collect();
        required!(out).write(required!(compiler).0.load(paths?)?.into());
        Ok(())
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
    guard(|| {
        let file = RuleFile::new(name.get("name")?, text.get("text")?);
        required!(out).write(required!(compiler).0.compile(&[file])?.into());
        Ok(())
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
    guard(|| {
        required!(out).write(found(required!(rules).warnings.get(n))?.as_str().into());
        Ok(())
    })
}

/// The name of the `n`th field that the rules read and that only the host can supply.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_rule_set_host_field<'a>(
    rules: Option<&'a Rules>,
    n: usize,
    out: Option<&mut MaybeUninit<Bytes<'a>>>,
) -> Status {
    guard(|| {
        required!(out).write(found(required!(rules).set.host_fields().nth(n))?.name().into());
        Ok(())
    })
}

/// How many bytes of a request's body the rules inspect. With `TAMIS_NONE` no rule reads it, so the
/// host need not.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_rule_set_request_body_limit(
    rules: Option<&Rules>,
    out: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard(|| {
        let set = &required!(rules).set;
        required!(out).write(found(set.needs_request_body().then(|| set.request_body_limit()))?);
        Ok(())
    })
}

/// The same for a response's body.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_rule_set_response_body_limit(
    rules: Option<&Rules>,
    out: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard(|| {
        let set = &required!(rules).set;
        required!(out).write(found(set.needs_response_body().then(|| set.response_body_limit()))?);
        Ok(())
    })
}

/// Whether a rule may take milliseconds, as when it hashes a picture, so that an event loop should
/// check request bodies on another thread.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_rule_set_may_block(
    rules: Option<&Rules>,
    out: Option<&mut MaybeUninit<bool>>,
) -> Status {
    guard(|| {
        required!(out).write(required!(rules).set.may_block());
        Ok(())
    })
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
    guard(|| {
        let (set, request) = (&required!(rules).set, required!(request));
        required!(out).write(Box::new(match response {
            Some(response) => set.evaluate_with_response(request, response),
            None => set.evaluate(request),
        }));
        Ok(())
    })
}

/// Compiles one Wireshark-syntax expression. Many run much faster as a rule set.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_filter_compile(
    compiler: Option<&Compiler>,
    expression: Bytes<'_>,
    out: Option<&mut MaybeUninit<Box<Filter>>>,
) -> Status {
    guard(|| {
        let expression = expression.utf8("expression")?;
        required!(out).write(Box::new(required!(compiler).0.filter(expression)?));
        Ok(())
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
    guard(|| {
        required!(out).write(required!(filter).matches(required!(request)));
        Ok(())
    })
}
