//! Dicts as records. Those of the usual shape are read directly, and the others through serde.

use std::mem;

use pyo3::prelude::*;
use tamis::{Request, Scheme, traffic::Record};

use super::{Fault, object, parts::Part, peek::Peek};

/// Members that are left to serde.
type Rest<'py> = Vec<(&'static str, Bound<'py, PyAny>)>;

/// Reads `dict` into `record`, whose memory it reuses. The outer error is for what is no dict,
/// and for an interruption.
pub fn read(
    dict: &Bound<'_, PyAny>,
    position: Option<u64>,
    scheme: &Scheme,
    record: &mut Record,
) -> PyResult<Result<(), Fault>> {
    let line = position.unwrap_or(1);
    if read_usual(dict, line, scheme, record)? {
        return Ok(Ok(()));
    }
    let whole = object::record(dict, position, line, scheme)?;
    Ok(whole.map(|it| *record = it).map_err(|error| Fault::Item(position, error.to_string())))
}

/// Whether it was usual.
fn read_usual(
    dict: &Bound<'_, PyAny>,
    line: u64,
    scheme: &Scheme,
    record: &mut Record,
) -> PyResult<bool> {
    let mut rest = Rest::new();
    record.clear(line);
    // SAFETY: the module keeps the interpreter lock on, and `fill` calls nothing of Python's but
    // the methods of `Peek`, and returns at the first `None`.
    #[allow(unsafe_code)]
    let members = unsafe { Peek::new(dict) };
    if fill(dict.py(), members, scheme, record.request_mut(), &mut rest).is_none() {
        return Ok(false);
    }
    if !rest.is_empty() {
        let Ok(mut whole) = object::of_members(rest, line, scheme)? else { return Ok(false) };
        if let Some(time) = whole.request().time() {
            record.request_mut().set_time(time);
        }
        mem::swap(whole.request_mut(), record.request_mut());
        *record = whole;
    }
    Ok(true)
}

fn fill<'py>(
    py: Python<'py>,
    members: Peek<'_>,
    scheme: &Scheme,
    request: &mut Request,
    rest: &mut Rest<'py>,
) -> Option<()> {
    in_runs(members.entries()?, |run| {
        for &(name, value) in run.iter().filter(|(_, value)| !value.is_none()) {
            match name.str()?.as_bytes() {
                b"headers" => add_headers(value, request)?,
                b"fields" => set_fields(value, scheme, request)?,
                b"time" => rest.push(("time", value.to_owned(py))),
                b"response" => rest.push(("response", value.to_owned(py))),
                b"line" => {}
                name => Part::from_name(name)?.set(request, value.text()?)?,
            }
        }
        Some(())
    })
}

fn add_headers(headers: Peek<'_>, request: &mut Request) -> Option<()> {
    let mut add = |run: &[Option<(Peek<'_>, Peek<'_>)>]| {
        for &pair in run {
            let (name, value) = pair?;
            request.add_header(name.text()?, value.text()?);
        }
        Some(())
    };
    match headers.items() {
        Some(items) => in_runs(items, |run| in_runs(run.iter().map(|it| it.pair()), &mut add)),
        None => in_runs(headers.entries()?.map(Some), add),
    }
}

fn set_fields(fields: Peek<'_>, scheme: &Scheme, request: &mut Request) -> Option<()> {
    in_runs(fields.entries()?, |run| {
        let mut present = run.iter().filter(|(_, value)| !value.is_none());
        present
            .try_for_each(|(name, value)| value.scalar()?.set(request, scheme.field(name.str()?)?))
    })
}

/// Takes several items before it looks into any, so that they come from memory together.
#[inline(always)]
fn in_runs<T: Copy>(
    mut items: impl Iterator<Item = T>,
    mut visit: impl FnMut(&[T]) -> Option<()>,
) -> Option<()> {
    const RUN: usize = 16;
    while let Some(first) = items.next() {
        let (mut run, mut count) = ([first; RUN], 1);
        while count < RUN
            && let Some(item) = items.next()
        {
            (run[count], count) = (item, count + 1);
        }
        visit(&run[..count])?;
    }
    Some(())
}
