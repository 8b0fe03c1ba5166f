//! What rules do to traffic: differences, explanations and costs.

use std::sync::Mutex;

use pyo3::{exceptions::PyValueError, prelude::*, types::PyTuple};
use tamis::{
    analysis::{self, Change, Decision, Diff, Group, Profiler},
    traffic::Record,
};

use crate::{
    rules::RuleSet,
    traffic::{Traffic, dicts},
    verdict::Verdict,
};

/// Returns the fields of `tamis.Change`, or `None` for a kind of change unknown to the package.
fn change<'py>(
    py: Python<'py>,
    (change, group): (&Change, &Group),
) -> Option<PyResult<Bound<'py, PyTuple>>> {
    let decision = |it: &Decision| Some((it.action.name(), it.rule.clone()));
    let (kind, rule, old, new) = match change {
        Change::Decision(old, new) => ("decision", None, decision(old), decision(new)),
        Change::Gained(id) => ("gained", Some(id), None, None),
        Change::Lost(id) => ("lost", Some(id), None, None),
        _ => return None,
    };
    let examples = Vec::from_iter(group.examples().iter().map(|it| (it.line, &it.method, &it.uri)));
    Some((kind, rule, old, new, group.count(), examples).into_pyobject(py))
}

/// Returns the fields of `tamis.Diff`.
#[pyfunction]
pub fn diff<'py>(
    py: Python<'py>,
    old: &RuleSet,
    new: &RuleSet,
    traffic: &mut Traffic,
    examples: usize,
) -> PyResult<Bound<'py, PyTuple>> {
    old.prepare(traffic);
    new.prepare(traffic);
    let start = || Diff::with_examples(examples);
    let compare = |part: &mut Diff, record: Option<&Record>| {
        if let Some(record) = record {
            let [old, new] = [old, new].map(|it| it.rules.evaluate_record(record));
            part.add("", record, &old, &new);
        }
    };
    let mut total = start();
    traffic.run(py, start, compare, |part| total.append(part))?;
    let changes = total.groups().into_iter().filter_map(|group| change(py, group));
    let changes = changes.collect::<PyResult<Vec<_>>>()?;
    (total.requests(), total.changed(), total.decided_differently(), changes).into_pyobject(py)
}

/// Returns the verdict, the exclusion, and the report as text and as JSON.
#[pyfunction]
pub fn explain(
    rules: &RuleSet,
    request: &Bound<'_, PyAny>,
    also: Vec<String>,
) -> PyResult<(Verdict, Option<String>, String, String)> {
    let record = dicts::with_one(request, rules.rules.scheme(), Record::clone)?;
    let also = Vec::from_iter(also.iter().map(String::as_str));
    let found = request.py().detach(|| analysis::explain(&rules.rules, &record, &also));
    let found = found.map_err(|unknown| PyValueError::new_err(unknown.to_string()))?;
    Ok((
        found.verdict().into(),
        found.exclusion().map(String::from),
        found.to_string(),
        json(&found),
    ))
}

/// Returns the report as text, as JSON and as a page.
#[pyfunction]
pub fn profile(
    py: Python<'_>,
    rules: &RuleSet,
    traffic: &mut Traffic,
) -> PyResult<(String, String, String)> {
    const UNPOISONED: &str = "a panic ends the replay";
    let profiler = Mutex::new(py.detach(|| Profiler::new(&rules.rules)));
    let add = |_: &mut (), record: Option<&Record>| {
        if let Some(record) = record {
            profiler.lock().expect(UNPOISONED).add(record);
        }
    };
    // Timings are taken on one thread, whether or not the rules need an order.
    traffic.use_one_thread();
    traffic.replay.for_rules(&rules.rules);
    traffic.run(py, || (), add, drop)?;
    Ok(py.detach(|| {
        let profile = profiler.into_inner().expect(UNPOISONED).profile();
        (profile.to_string(), json(&profile), profile.to_html())
    }))
}

fn json(report: &impl serde::Serialize) -> String {
    serde_json::to_string(report).expect("a report has only text for keys")
}
