//! Filters, rule sets and transformations.

use std::{path::PathBuf, sync::Arc};

use numpy::PyArray1;
use pyo3::{exceptions::PyValueError, prelude::*, types::PyBytes};
use tamis::{Field, MemoryStore, RuleFile, Scheme, Transformation, traffic::Record};

use crate::{
    compiler::{Compiler, File},
    errors,
    labels::{LabelBuilder, Labels},
    traffic::{Traffic, dicts},
    verdict::Verdict,
};

#[pyclass(frozen, module = "tamis._native")]
pub struct Filter {
    pub filter: tamis::Filter,
    pub scheme: Scheme,
}

#[pymethods]
impl Filter {
    #[new]
    fn new(py: Python<'_>, compiler: &Compiler, expression: &str) -> PyResult<Self> {
        let filter = py.detach(|| compiler.compiler.filter(expression));
        Ok(Self { filter: filter.map_err(errors::of_loading)?, scheme: compiler.scheme.clone() })
    }

    fn matches(&self, request: &Bound<'_, PyAny>) -> PyResult<bool> {
        dicts::with_one(request, &self.scheme, |record| self.filter.matches(record.request()))
    }

    fn mask<'py>(
        &self,
        py: Python<'py>,
        traffic: &mut Traffic,
    ) -> PyResult<Bound<'py, PyArray1<bool>>> {
        let mut mask = Vec::new();
        let test = |part: &mut Vec<bool>, record: Option<&Record>| {
            part.push(record.is_some_and(|it| self.filter.matches(it.request())));
        };
        traffic.run(py, Vec::new, test, |part| mask.extend(part))?;
        Ok(PyArray1::from_vec(py, mask))
    }
}

#[pyclass(frozen, module = "tamis._native")]
pub struct RuleSet {
    pub rules: tamis::RuleSet,
    /// Whether its counters were made for one replay.
    is_for_replay: bool,
    store_size: usize,
}

impl RuleSet {
    /// Stateful rules take the records one after another. With their own counters, a record that
    /// has no time is judged by the system's clock, as in `evaluate`.
    pub fn prepare(&self, traffic: &mut Traffic) {
        if self.rules.is_stateful() {
            traffic.use_one_thread();
        }
        if self.is_for_replay {
            traffic.replay.for_rules(&self.rules);
        }
    }
}

#[pymethods]
impl RuleSet {
    /// Each rule set has counters of its own.
    #[new]
    fn new(py: Python<'_>, compiler: &Compiler, files: Vec<(File, PathBuf)>) -> PyResult<Self> {
        let files = files
            .into_iter()
            .map(|((name, text), path)| RuleFile::new(name, &*text).located_at(path));
        let (files, store_size) = (Vec::from_iter(files), compiler.store_size);
        let (mut compiler, policy) = (compiler.compiler.clone(), compiler.policy.clone());
        compiler.store(Arc::new(MemoryStore::with_capacity(store_size)));
        let rules = py.detach(|| compiler.compile(&files)).map_err(errors::of_loading)?;
        Ok(Self { rules: rules.with_policy(policy), is_for_replay: false, store_size })
    }

    /// The same rules, with counters that start from nothing.
    fn afresh(&self) -> Self {
        let rules =
            self.rules.clone().with_store(Arc::new(MemoryStore::with_capacity(self.store_size)));
        Self { is_for_replay: rules.is_stateful(), rules, ..*self }
    }

    fn evaluate(&self, request: &Bound<'_, PyAny>) -> PyResult<Py<Verdict>> {
        let judge = |record: &Record| Verdict::keep(&self.rules.evaluate_record(record));
        Verdict::wrap(request.py(), dicts::with_one(request, self.rules.scheme(), judge)?)
    }

    fn evaluate_many(&self, py: Python<'_>, traffic: &mut Traffic) -> PyResult<Vec<Py<Verdict>>> {
        let mut all = Vec::new();
        let add = |part: &mut Vec<_>, record: Option<&Record>| {
            part.extend(record.map(|record| Verdict::keep(&self.rules.evaluate_record(record))));
        };
        self.prepare(traffic);
        traffic.run(py, Vec::new, add, |part| all.extend(part))?;
        all.into_iter().map(|kept| Verdict::wrap(py, kept)).collect()
    }

    fn label(&self, py: Python<'_>, traffic: &mut Traffic) -> PyResult<Labels> {
        let mut labels = Labels::default();
        let add = |part: &mut LabelBuilder, record: Option<&Record>| {
            part.push(record.map(|record| self.rules.evaluate_record(record)).as_ref());
        };
        self.prepare(traffic);
        traffic.run(py, LabelBuilder::default, add, |part| labels.append(part))?;
        Ok(labels)
    }

    fn rule_ids(&self) -> Vec<&str> {
        self.rules.rule_ids().collect()
    }

    fn host_fields(&self) -> Vec<&str> {
        self.rules.host_fields().map(Field::name).collect()
    }

    fn is_stateful(&self) -> bool {
        self.rules.is_stateful()
    }

    fn warnings<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        errors::diagnostics(py, self.rules.warnings())
    }
}

#[pyfunction]
pub fn transformations() -> Vec<&'static str> {
    Transformation::all().map(Transformation::name).collect()
}

#[pyfunction]
pub fn transform<'py>(py: Python<'py>, data: &[u8], name: &str) -> PyResult<Bound<'py, PyBytes>> {
    let transformation = Transformation::from_name(name).ok_or_else(|| {
        let known = transformations().join(", ");
        PyValueError::new_err(format!("unknown transformation {name:?}, expected one of {known}"))
    })?;
    Ok(PyBytes::new(py, &transformation.apply(data)))
}
