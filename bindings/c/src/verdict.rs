//! What the rules made of a request.

use std::mem::MaybeUninit;

use tamis::{Response, Verdict};

use crate::{
    pointers::{Bytes, required},
    status::{Status, found, free, output},
};

/// What to do with a request. A host that answers all but the first with `tamis_verdict_reply`
/// stays right if later versions add more.
///
/// cbindgen:prefix-with-name
#[repr(C)]
pub enum Action {
    Allow = 0,
    Block = 1,
    Challenge = 2,
    JsChallenge = 3,
    ManagedChallenge = 4,
    Redirect = 5,
    ServeError = 6,
}

impl From<tamis::Action> for Action {
    fn from(action: tamis::Action) -> Self {
        match action {
            tamis::Action::Allow => Self::Allow,
            tamis::Action::Challenge => Self::Challenge,
            tamis::Action::JsChallenge => Self::JsChallenge,
            tamis::Action::ManagedChallenge => Self::ManagedChallenge,
            tamis::Action::Redirect => Self::Redirect,
            tamis::Action::ServeError => Self::ServeError,
            _ => Self::Block,
        }
    }
}

/// How much of a body the rules that read it were shown. Less than all is also a notice.
///
/// cbindgen:prefix-with-name
#[repr(C)]
pub enum Coverage {
    /// All of it, or no rule reads it.
    Whole = 0,
    /// Only its start.
    Truncated = 1,
    /// Its `Content-Encoding` is unknown, or its bytes are not so encoded.
    Undecodable = 2,
}

impl From<tamis::Coverage> for Coverage {
    fn from(coverage: tamis::Coverage) -> Self {
        match coverage {
            tamis::Coverage::Whole => Self::Whole,
            tamis::Coverage::Truncated => Self::Truncated,
            _ => Self::Undecodable,
        }
    }
}

/// A rule that matched. Texts are empty where it has none. They can hold a client's bytes, so
/// escape them where they are shown.
#[repr(C)]
pub struct Match<'a> {
    id: Bytes<'a>,
    /// Its `msg` or `description`.
    message: Bytes<'a>,
    /// The SecLang variable that matched, such as "ARGS:q".
    variable: Bytes<'a>,
    /// The value of that variable, after the rule's transformations.
    value: Bytes<'a>,
    /// Its `logdata`.
    data: Bytes<'a>,
    /// From 0, an emergency, to 7, as in syslog; or -1.
    severity: i32,
}

pub fn read<'a, T>(
    verdict: Option<&'a Verdict>,
    out: Option<&mut MaybeUninit<T>>,
    item: impl FnOnce(&'a Verdict) -> Option<T>,
) -> Status {
    output(out, || found(item(required!(verdict))))
}

/// Frees a verdict from `tamis_rule_set_evaluate`.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_verdict_free(verdict: Option<Box<Verdict>>) {
    free(verdict);
}

#[unsafe(no_mangle)]
pub extern "C" fn tamis_verdict_action(
    verdict: Option<&Verdict>,
    out: Option<&mut MaybeUninit<Action>>,
) -> Status {
    read(verdict, out, |it| Some(it.action().into()))
}

/// The action as rule files and `tamis eval` spell it, such as "block".
#[unsafe(no_mangle)]
pub extern "C" fn tamis_verdict_action_name(
    verdict: Option<&Verdict>,
    out: Option<&mut MaybeUninit<Bytes<'_>>>,
) -> Status {
    read(verdict, out, |it| Some(it.action().name().into()))
}

/// The id of the rule that ended evaluation. `TAMIS_NONE` if none did, or if the policy refused it.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_verdict_rule<'a>(
    verdict: Option<&'a Verdict>,
    out: Option<&mut MaybeUninit<Bytes<'a>>>,
) -> Status {
    read(verdict, out, |it| it.rule().map(Bytes::from))
}

/// What to answer: a status, with a redirect's `Location` or the rule's own page. `TAMIS_NONE` if
/// the request is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_verdict_reply<'a>(
    verdict: Option<&'a Verdict>,
    out: Option<&mut MaybeUninit<&'a Response>>,
) -> Status {
    read(verdict, out, Verdict::reply)
}

/// The `n`th rule that matched. Of SecLang rules, only those that log count.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_verdict_match<'a>(
    verdict: Option<&'a Verdict>,
    n: usize,
    out: Option<&mut MaybeUninit<Match<'a>>>,
) -> Status {
    read(verdict, out, |it| {
        it.matches().nth(n).map(|it| Match {
            id: it.id().into(),
            message: it.message().unwrap_or_default().into(),
            variable: it.variable().unwrap_or_default().into(),
            value: it.value().unwrap_or_default().into(),
            data: it.data().unwrap_or_default().into(),
            severity: it.severity().map_or(-1, i32::from),
        })
    })
}

/// The same for a log. It has no value and no data, no macro that may quote the traffic, and no key
/// of a variable that does not look like a name.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_verdict_match_redacted<'a>(
    verdict: Option<&'a Verdict>,
    n: usize,
    out: Option<&mut MaybeUninit<Match<'a>>>,
) -> Status {
    read(verdict, out, |it| {
        it.matches().nth(n).map(|it| Match {
            id: it.id().into(),
            message: it.redacted_message().unwrap_or_default().into(),
            variable: it.redacted_variable().unwrap_or_default().into(),
            value: "".into(),
            data: "".into(),
            severity: it.severity().map_or(-1, i32::from),
        })
    })
}

/// The `tag`th tag or category of the `n`th match.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_verdict_match_tag<'a>(
    verdict: Option<&'a Verdict>,
    n: usize,
    tag: usize,
    out: Option<&mut MaybeUninit<Bytes<'a>>>,
) -> Status {
    read(verdict, out, |it| it.matches().nth(n)?.tags().nth(tag).map(Bytes::from))
}

/// The `n`th thing that kept the rules from doing all that they say, in words for an operator.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_verdict_notice<'a>(
    verdict: Option<&'a Verdict>,
    n: usize,
    out: Option<&mut MaybeUninit<Bytes<'a>>>,
) -> Status {
    read(verdict, out, |it| it.notices().nth(n).map(Bytes::from))
}

/// The code of the `n`th notice, such as "request_body_truncated".
#[unsafe(no_mangle)]
pub extern "C" fn tamis_verdict_notice_code(
    verdict: Option<&Verdict>,
    n: usize,
    out: Option<&mut MaybeUninit<Bytes<'_>>>,
) -> Status {
    read(verdict, out, |it| it.notice_codes().nth(n).map(|code| code.name().into()))
}

/// How much of the request's body was inspected.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_verdict_request_coverage(
    verdict: Option<&Verdict>,
    out: Option<&mut MaybeUninit<Coverage>>,
) -> Status {
    read(verdict, out, |it| Some(it.request_coverage().into()))
}

/// The same for the response.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_verdict_response_coverage(
    verdict: Option<&Verdict>,
    out: Option<&mut MaybeUninit<Coverage>>,
) -> Status {
    read(verdict, out, |it| Some(it.response_coverage().into()))
}

/// The `n`th of the host's products that a `skip` rule named.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_verdict_skipped_product<'a>(
    verdict: Option<&'a Verdict>,
    n: usize,
    out: Option<&mut MaybeUninit<Bytes<'a>>>,
) -> Status {
    read(verdict, out, |it| it.skipped_products().nth(n).map(Bytes::from))
}

/// The Core Rule Set's score for the request. `TAMIS_NONE` if those rules did not run.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_verdict_anomaly_score(
    verdict: Option<&Verdict>,
    out: Option<&mut MaybeUninit<i64>>,
) -> Status {
    read(verdict, out, Verdict::anomaly_score)
}

/// The same for the response.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_verdict_response_anomaly_score(
    verdict: Option<&Verdict>,
    out: Option<&mut MaybeUninit<i64>>,
) -> Status {
    read(verdict, out, Verdict::response_anomaly_score)
}
