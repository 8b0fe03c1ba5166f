//! One request and its response on their way through a server.

use std::{mem::MaybeUninit, sync::OnceLock, time::Duration};

use tamis::{Abort, HeldBody, Policy, Report, Request, Response, Verdict};

use crate::{
    pointers::{Bytes, required},
    rules::Rules,
    status::{Failure, Result, Status, found, free, guard, output},
};

/// Makes every decision that the rules and their policy call for, and does no I/O. The server tells
/// it of each event, and does as the `tamis_step` says. A call that the latest step did not ask for
/// changes nothing, and repeats that step.
pub struct Inspection {
    /// `None` once it is finished.
    open: Option<tamis::Inspection>,
    report: Option<Report>,
    /// These three are kept because C borrows them.
    id: OnceLock<String>,
    edits: Vec<(&'static str, Vec<u8>)>,
    held_bodies: Vec<HeldBody>,
}

/// What to do next with the request or response.
///
/// cbindgen:prefix-with-name
#[repr(C)]
pub enum Step {
    /// Send it on.
    Forward = 0,
    /// Hold it back, and show its body: `tamis_inspection_chunk` until the body ends or a chunk is
    /// not taken whole, and then `tamis_inspection_end`.
    Hold = 1,
    /// Send it on, and show its body in the same way as it passes.
    Copy = 2,
    /// The next rules may take long. Call `tamis_inspection_run`, off the event loop if possible.
    Offload = 3,
    /// Answer the client with `tamis_verdict_reply`, in its place.
    Reply = 4,
}

/// For `tamis_inspection_abort`: the body's next chunk did not come in time.
pub const TAMIS_ABORT_TIMEOUT: u32 = 0;
/// The body broke off.
pub const TAMIS_ABORT_BROKEN: u32 = 1;
/// There is no thread to offload to.
pub const TAMIS_ABORT_OVERLOADED: u32 = 2;
/// The server failed, as in reading a temporary file.
pub const TAMIS_ABORT_INTERNAL: u32 = 3;

impl Inspection {
    fn open(&mut self) -> Result<&mut tamis::Inspection> {
        self.open.as_mut().ok_or_else(finished)
    }
}

fn finished() -> Failure {
    Failure::new(Status::OutOfOrder, "the inspection is finished")
}

fn advance(
    inspection: Option<&mut Inspection>,
    out: Option<&mut MaybeUninit<Step>>,
    event: impl FnOnce(&mut tamis::Inspection) -> Result<tamis::Step>,
) -> Status {
    output(out, || {
        let inspection = required!(inspection);
        let step = event(inspection.open()?)?;
        inspection.edits = inspection.open()?.request_edits().collect();
        Ok(match step {
            tamis::Step::Forward => Step::Forward,
            tamis::Step::Hold => Step::Hold,
            tamis::Step::Copy => Step::Copy,
            tamis::Step::Offload => Step::Offload,
            tamis::Step::Reply => Step::Reply,
        })
    })
}

/// Takes a request whose head has arrived. If `policy` is null, that of the rules applies.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_inspection_new(
    rules: Option<&Rules>,
    policy: Option<&Policy>,
    request: Option<&Request>,
    out: Option<&mut MaybeUninit<Box<Inspection>>>,
) -> Status {
    output(out, || {
        let set = &required!(rules).set;
        let rules = set.clone().with_policy(policy.unwrap_or(set.policy()).clone());
        let open = tamis::Inspection::new(rules, required!(request).clone());
        let (edits, held_bodies) = (Vec::new(), Vec::new());
        Ok(Inspection { open: Some(open), report: None, id: OnceLock::new(), edits, held_bodies }
            .into())
    })
}

/// Frees it at any step, running no more rules.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_inspection_free(inspection: Option<Box<Inspection>>) {
    free(inspection);
}

/// Gives the request's site its own rate-limit counters and SecLang collections, apart from those of
/// other sites that share the store. Call it before `tamis_inspection_request_head`.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_inspection_set_site(
    inspection: Option<&mut Inspection>,
    name: Bytes<'_>,
) -> Status {
    guard(|| {
        required!(inspection).open()?.site(name.get("name")?);
        Ok(())
    })
}

/// Starts on the request. `has_body` is false if the server knows that there is none.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_inspection_request_head(
    inspection: Option<&mut Inspection>,
    has_body: bool,
    out: Option<&mut MaybeUninit<Step>>,
) -> Status {
    advance(inspection, out, |it| Ok(it.request_head(has_body)))
}

/// The `n`th header to set on the request before it is forwarded, in place of those of that name.
/// Ask once the step says to send the request on.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_inspection_request_edit<'a>(
    inspection: Option<&'a Inspection>,
    n: usize,
    name: Option<&mut MaybeUninit<Bytes<'a>>>,
    value: Option<&mut MaybeUninit<Bytes<'a>>>,
) -> Status {
    guard(|| {
        let (name, value) = (required!(name), required!(value));
        let edit = found(required!(inspection).edits.get(n))?;
        name.write(edit.0.into());
        value.write(edit.1.as_slice().into());
        Ok(())
    })
}

/// Starts on the response to a request that was forwarded.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_inspection_response_head(
    inspection: Option<&mut Inspection>,
    response: Option<&Response>,
    has_body: bool,
    out: Option<&mut MaybeUninit<Step>>,
) -> Status {
    advance(inspection, out, |it| Ok(it.response_head(required!(response).clone(), has_body)))
}

/// Shows the next bytes of the body, as they are on the wire, and gives how many were taken.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_inspection_chunk(
    inspection: Option<&mut Inspection>,
    chunk: Bytes<'_>,
    taken: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard(|| {
        required!(taken).write(required!(inspection).open()?.chunk(chunk.get("chunk")?));
        Ok(())
    })
}

/// How many milliseconds to wait for the next chunk of a held body, `elapsed` milliseconds after
/// the step that asked for it.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_inspection_read_timeout(
    inspection: Option<&mut Inspection>,
    elapsed: u64,
    out: Option<&mut MaybeUninit<u64>>,
) -> Status {
    output(out, || {
        let inspection = required!(inspection).open()?;
        Ok(inspection.read_timeout(Duration::from_millis(elapsed)).as_millis() as u64)
    })
}

/// Says that no more chunks will be shown. At least `unread` bytes follow those that were taken.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_inspection_end(
    inspection: Option<&mut Inspection>,
    unread: u64,
    out: Option<&mut MaybeUninit<Step>>,
) -> Status {
    advance(inspection, out, |it| Ok(it.end(unread)))
}

/// The bytes that were taken of the current message's body, for the server to send on. Ask once the
/// body has ended. They last until the inspection is freed.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_inspection_held_body<'a>(
    inspection: Option<&'a mut Inspection>,
    out: Option<&mut MaybeUninit<Bytes<'a>>>,
) -> Status {
    output(out, || {
        let inspection = required!(inspection);
        let held = inspection.open()?.held_body();
        inspection.held_bodies.push(held);
        Ok(found(inspection.held_bodies.last())?.as_ref().into())
    })
}

/// Says that the server cannot go on with the current message. `cause` is a `TAMIS_ABORT_` value.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_inspection_abort(
    inspection: Option<&mut Inspection>,
    cause: u32,
    out: Option<&mut MaybeUninit<Step>>,
) -> Status {
    advance(inspection, out, |it| {
        Ok(it.abort(match cause {
            TAMIS_ABORT_TIMEOUT => Abort::Timeout,
            TAMIS_ABORT_BROKEN => Abort::Broken,
            TAMIS_ABORT_OVERLOADED => Abort::Overloaded,
            TAMIS_ABORT_INTERNAL => Abort::Internal,
            _ => return Err(Failure::invalid(format!("{cause} is no cause to abort"))),
        }))
    })
}

/// Runs the rules that `TAMIS_STEP_OFFLOAD` stands for.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_inspection_run(
    inspection: Option<&mut Inspection>,
    out: Option<&mut MaybeUninit<Step>>,
) -> Status {
    advance(inspection, out, |it| Ok(it.run()))
}

/// Says, in answer to `TAMIS_STEP_REPLY` with a challenge, that the client has already passed it.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_inspection_waive_challenge(
    inspection: Option<&mut Inspection>,
    out: Option<&mut MaybeUninit<Step>>,
) -> Status {
    advance(inspection, out, |it| Ok(it.waive_challenge()))
}

/// Runs SecLang's logging phase. Call it for every request, even one whose client has left.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_inspection_finish(inspection: Option<&mut Inspection>) -> Status {
    guard(|| {
        let inspection = required!(inspection);
        inspection.report = Some(inspection.open.take().ok_or_else(finished)?.finish(None));
        Ok(())
    })
}

/// The id to show on a block page and in the log: 16 hexadecimal digits, borrowed from the inspection.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_inspection_id<'a>(
    inspection: Option<&'a Inspection>,
    out: Option<&mut MaybeUninit<Bytes<'a>>>,
) -> Status {
    output(out, || {
        let Inspection { open, report, id: text, .. } = required!(inspection);
        let id = open.as_ref().map(|it| it.id()).or(report.as_ref().map(Report::id));
        let id = id.ok_or_else(finished)?;
        Ok(text.get_or_init(|| id.to_string()).as_str().into())
    })
}

/// The verdict so far, borrowed from the inspection. Under detection, it is what would have been done.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_inspection_verdict<'a>(
    inspection: Option<&'a Inspection>,
    out: Option<&mut MaybeUninit<&'a Verdict>>,
) -> Status {
    output(out, || {
        let Inspection { open, report, .. } = required!(inspection);
        let verdict = open.as_ref().map(|it| it.verdict()).or(report.as_ref().map(Report::verdict));
        verdict.ok_or_else(finished)
    })
}
