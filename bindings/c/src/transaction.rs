//! One request, judged as it arrives.

use std::{
    mem::{self, MaybeUninit},
    ops::RangeBounds,
};

use tamis::{Request, Response, Verdict};

use crate::{
    pointers::{Bytes, required},
    rules::Rules,
    status::{Failure, Result, Status, free, guard, output},
    verdict::{Action, Coverage},
};

/// One request and its response, judged in this order: request headers, request body, response
/// headers, response body, finish. A check that is left out is run by the next; one that is repeated
/// or late is `TAMIS_OUT_OF_ORDER`. Each check gives the action so far, and any action but
/// `TAMIS_ACTION_ALLOW` is final. A server is better off with a `tamis_inspection`, which also decides
/// when to read a body.
pub struct Transaction(State);

#[allow(clippy::large_enum_variant, reason = "it is always boxed")]
enum State {
    Open(tamis::Transaction, Check),
    Finished(Verdict),
    /// What a panic leaves behind, since the rules stopped half-way.
    Broken,
}

/// The latest check.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Check {
    Start,
    RequestHeaders,
    RequestBody,
    ResponseHeaders,
    ResponseBody,
}

impl Transaction {
    fn open(&mut self) -> Result<(&mut tamis::Transaction, &mut Check)> {
        match &mut self.0 {
            State::Open(inner, check) => Ok((inner, check)),
            State::Finished(_) => {
                Err(Failure::new(Status::OutOfOrder, "the transaction is finished"))
            }
            State::Broken => Err(broken()),
        }
    }
}

/// The transaction, if its latest check is among `checks`.
fn during(
    transaction: Option<&mut Transaction>,
    checks: impl RangeBounds<Check>,
) -> Result<&mut tamis::Transaction> {
    let (inner, latest) = required!(transaction).open()?;
    if !checks.contains(&*latest) {
        return Err(Failure::new(Status::OutOfOrder, "the transaction is not at that phase"));
    }
    Ok(inner)
}

fn broken() -> Failure {
    Failure::new(Status::Panic, "the transaction was stopped by an internal error")
}

fn run_check(
    mut transaction: Option<&mut Transaction>,
    check: Check,
    out: Option<&mut MaybeUninit<Action>>,
    run: impl FnOnce(&mut tamis::Transaction) -> Result<&Verdict>,
) -> Status {
    let status = guard(|| {
        let transaction = transaction.as_deref_mut();
        let ((inner, latest), out) = (required!(transaction).open()?, required!(out));
        if check <= *latest {
            return Err(Failure::new(Status::OutOfOrder, "that phase has already been checked"));
        }
        if check == Check::ResponseBody && *latest < Check::ResponseHeaders {
            return Err(Failure::new(Status::OutOfOrder, "the response has not started"));
        }
        out.write(run(inner)?.action().into());
        *latest = check;
        Ok(())
    });
    if let (Status::Panic, Some(transaction)) = (status, transaction) {
        free(Some(Box::new(mem::replace(&mut transaction.0, State::Broken))));
    }
    status
}

/// Starts judging a request whose headers have arrived.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_transaction_new(
    rules: Option<&Rules>,
    request: Option<&Request>,
    out: Option<&mut MaybeUninit<Box<Transaction>>>,
) -> Status {
    output(out, || {
        let inner = required!(rules).set.transaction(required!(request).clone());
        Ok(Box::new(Transaction(State::Open(inner, Check::Start))))
    })
}

/// Frees it at any stage, running no more rules.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_transaction_free(transaction: Option<Box<Transaction>>) {
    free(transaction);
}

/// Says that bodies are given as on the wire, so that `gzip` and `deflate` are undone before the
/// rules see them. The limits on a body then bound both its forms.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_transaction_inflate_bodies(
    transaction: Option<&mut Transaction>,
) -> Status {
    guard(|| during(transaction, ..Check::RequestBody).map(|it| _ = it.inflate_bodies()))
}

/// Runs the rules that need no body. Wireshark-syntax rules may all wait for the next check.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_transaction_check_request_headers(
    transaction: Option<&mut Transaction>,
    out: Option<&mut MaybeUninit<Action>>,
) -> Status {
    run_check(transaction, Check::RequestHeaders, out, |it| Ok(it.check_request_headers()))
}

/// Adds to the request's body. Past `tamis_rule_set_request_body_limit`, bytes are only counted.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_transaction_append_request_body(
    transaction: Option<&mut Transaction>,
    chunk: Bytes<'_>,
) -> Status {
    guard(|| Ok(required!(transaction).open()?.0.append_request_body(chunk.get("chunk")?)?))
}

/// Counts the rest of the request's body, which the host will not show.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_transaction_omit_request_body(
    transaction: Option<&mut Transaction>,
    bytes: u64,
) -> Status {
    guard(|| during(transaction, ..Check::RequestBody).map(|it| it.omit_request_body(bytes)))
}

/// Runs the rest of the request's rules. Call it before passing a request on, even with no body.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_transaction_check_request_body(
    transaction: Option<&mut Transaction>,
    out: Option<&mut MaybeUninit<Action>>,
) -> Status {
    run_check(transaction, Check::RequestBody, out, |it| Ok(it.check_request_body()))
}

/// How much of the request's body was inspected, once it is checked.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_transaction_request_coverage(
    transaction: Option<&mut Transaction>,
    out: Option<&mut MaybeUninit<Coverage>>,
) -> Status {
    output(out, || Ok(during(transaction, Check::RequestBody..)?.request_coverage().into()))
}

/// Runs the rules on a response's status and headers.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_transaction_check_response_headers(
    transaction: Option<&mut Transaction>,
    response: Option<&Response>,
    out: Option<&mut MaybeUninit<Action>>,
) -> Status {
    run_check(transaction, Check::ResponseHeaders, out, |it| {
        Ok(it.check_response_headers(required!(response).clone()))
    })
}

/// Whether a rule reads the body of this response, given its media type.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_transaction_needs_response_body(
    transaction: Option<&mut Transaction>,
    out: Option<&mut MaybeUninit<bool>>,
) -> Status {
    output(out, || Ok(during(transaction, Check::ResponseHeaders..)?.needs_response_body()))
}

/// Adds to the response's body. Past `tamis_rule_set_response_body_limit`, bytes are only counted.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_transaction_append_response_body(
    transaction: Option<&mut Transaction>,
    chunk: Bytes<'_>,
) -> Status {
    guard(|| Ok(required!(transaction).open()?.0.append_response_body(chunk.get("chunk")?)?))
}

/// Counts the rest of the response's body, which the host will not show.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_transaction_omit_response_body(
    transaction: Option<&mut Transaction>,
    bytes: u64,
) -> Status {
    guard(|| {
        during(transaction, Check::ResponseHeaders..Check::ResponseBody)
            .map(|it| it.omit_response_body(bytes))
    })
}

/// Runs the rules on a response's body.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_transaction_check_response_body(
    transaction: Option<&mut Transaction>,
    out: Option<&mut MaybeUninit<Action>>,
) -> Status {
    run_check(transaction, Check::ResponseBody, out, |it| Ok(it.check_response_body()))
}

/// How much of the response's body was inspected, once it is checked.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_transaction_response_coverage(
    transaction: Option<&mut Transaction>,
    out: Option<&mut MaybeUninit<Coverage>>,
) -> Status {
    output(out, || Ok(during(transaction, Check::ResponseBody..)?.response_coverage().into()))
}

/// Runs SecLang's logging phase, and no other: a check that was never made stays unmade.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_transaction_finish(transaction: Option<&mut Transaction>) -> Status {
    guard(|| {
        let transaction = required!(transaction);
        transaction.open()?;
        if let State::Open(inner, _) = mem::replace(&mut transaction.0, State::Broken) {
            transaction.0 = State::Finished(inner.into_record().0);
        }
        Ok(())
    })
}

/// The verdict so far, borrowed from the transaction.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_transaction_verdict<'a>(
    transaction: Option<&'a Transaction>,
    out: Option<&mut MaybeUninit<&'a Verdict>>,
) -> Status {
    output(out, || {
        Ok(match &required!(transaction).0 {
            State::Open(inner, _) => inner.verdict(),
            State::Finished(verdict) => verdict,
            State::Broken => return Err(broken()),
        })
    })
}

#[cfg(test)]
mod tests {
    use tamis::{Compiler, Function, RuleFile, Type};

    use super::*;

    #[test]
    fn a_panic_in_the_rules_never_ends_as_allow() {
        let faulty = Function::new("faulty", [Type::Bytes], Type::Bool, |_| panic!("a bug"));
        let file = RuleFile::expression("faulty(http.request.method)");
        let rules = Compiler::new().function(faulty).compile(&[file]).unwrap();
        let it = &mut Transaction(State::Open(rules.transaction(Request::default()), Check::Start));
        for _ in 0..2 {
            let action = &mut MaybeUninit::uninit();
            assert_eq!(tamis_transaction_check_request_body(Some(it), Some(action)), Status::Panic);
        }
        assert_eq!(tamis_transaction_finish(Some(it)), Status::Panic);
        let verdict = &mut MaybeUninit::uninit();
        assert_eq!(tamis_transaction_verdict(Some(it), Some(verdict)), Status::Panic);
    }
}
