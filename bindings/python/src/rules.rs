//! Filters, rule sets and transformations.

use numpy::PyArray1;
use pyo3::{
    exceptions::PyValueError,
    prelude::*,
    types::{PyBytes, PyList},
};
use tamis::{Field, Scheme, Transformation, traffic::Record};

use crate::{
    counters::Replay,
    errors,
    labels::{LabelBuilder, Labels},
    traffic::{self, Order, Traffic},
    verdict::Verdict,
};

#[pyclass(frozen, module = "tamis._native")]
pub struct Filter {
    pub filter: tamis::Filter,
    pub scheme: Scheme,
}

#[pymethods]
impl Filter {
    fn matches(&self, request: &Bound<'_, PyAny>) -> PyResult<bool> {
        traffic::on_one(request, &self.scheme, |record| self.filter.matches(record.request()))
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
        traffic.replay(py, Order::Any, Vec::new, test, |part| {
            mask.extend(part);
            Ok(())
        })?;
        Ok(PyArray1::from_vec(py, mask))
    }
}

#[pyclass(frozen, module = "tamis._native")]
pub struct RuleSet {
    pub rules: tamis::RuleSet,
    /// Stands in for the rules' own counters.
    replay: Option<Replay>,
    store_size: usize,
}

impl RuleSet {
    pub fn new(rules: tamis::RuleSet, store_size: usize) -> Self {
        Self { rules, replay: None, store_size }
    }

    pub fn order(&self) -> Order {
        match (self.rules.is_stateful(), &self.replay) {
            (false, _) => Order::Any,
            (true, Some(_)) => Order::Replayed,
            (true, None) => Order::Live,
        }
    }

    /// Lends the rules, with the right counters in force.
    #[inline]
    pub fn with<T>(&self, work: impl FnOnce(&tamis::RuleSet) -> T) -> T {
        let _in_force = self.replay.as_ref().map(Replay::enter);
        work(&self.rules)
    }

    #[inline]
    pub fn evaluate_record(&self, record: &Record) -> tamis::Verdict {
        self.with(|rules| rules.evaluate_record(record))
    }
}

#[pymethods]
impl RuleSet {
    /// The same rules, counting from nothing.
    fn afresh(&self) -> Self {
        let replay = self.rules.is_stateful().then(|| Replay::with_capacity(self.store_size));
        Self { rules: self.rules.clone(), replay, store_size: self.store_size }
    }

    fn evaluate<'py>(&self, request: &Bound<'py, PyAny>) -> PyResult<Bound<'py, Verdict>> {
        let verdict =
            traffic::on_one(request, self.rules.scheme(), |record| self.evaluate_record(record))?;
        Verdict::wrap(request.py(), Verdict::keep(verdict))
    }

    fn evaluate_many<'py>(
        &self,
        py: Python<'py>,
        traffic: &mut Traffic,
    ) -> PyResult<Bound<'py, PyList>> {
        let all = PyList::empty(py);
        let add = |part: &mut Vec<_>, record: Option<&Record>| {
            part.extend(record.map(|record| Verdict::keep(self.evaluate_record(record))));
        };
        traffic.replay(py, self.order(), Vec::new, add, |part| {
            part.into_iter().try_for_each(|kept| all.append(Verdict::wrap(py, kept)?))
        })?;
        Ok(all)
    }

    fn label(&self, py: Python<'_>, traffic: &mut Traffic) -> PyResult<Labels> {
        let mut labels = Labels::default();
        let add = |part: &mut LabelBuilder, record: Option<&Record>| {
            part.push(record.map(|record| self.evaluate_record(record)).as_ref());
        };
        traffic.replay(py, self.order(), LabelBuilder::default, add, |part| {
            labels.append(part);
            Ok(())
        })?;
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
