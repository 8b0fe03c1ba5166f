//! Filters, rule sets and transformations.

use numpy::PyArray1;
use pyo3::{
    exceptions::PyValueError,
    prelude::*,
    types::{PyBytes, PyList, PyTuple},
};
use tamis::{Scheme, Transformation, Verdict, traffic::Record};

use crate::{
    errors,
    traffic::{self, Order, Traffic},
    verdicts::{self, LabelBuilder, Labels},
};

/// Taking the interpreter lock back can cost milliseconds, so a small request keeps it.
const LONG_BODY: usize = 16 << 10;

fn on_one<T: Send>(py: Python<'_>, record: &Record, work: impl FnOnce() -> T + Send) -> T {
    let bytes = record.request().body().len() + record.response().map_or(0, |it| it.body().len());
    if bytes < LONG_BODY { work() } else { py.detach(work) }
}

#[pyclass(frozen, module = "tamis._native")]
pub struct Filter {
    pub filter: tamis::Filter,
    pub scheme: Scheme,
}

#[pymethods]
impl Filter {
    fn matches(&self, request: &Bound<'_, PyAny>) -> PyResult<bool> {
        let record = traffic::one_record(request, &self.scheme)?;
        Ok(on_one(request.py(), &record, || self.filter.matches(record.request())))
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
pub struct RuleSet(pub tamis::RuleSet);

impl RuleSet {
    pub fn order(&self, fresh: bool) -> Order {
        match (self.0.is_stateful(), fresh) {
            (false, _) => Order::Any,
            (true, true) => Order::Replayed,
            (true, false) => Order::Live,
        }
    }
}

#[pymethods]
impl RuleSet {
    fn evaluate<'py>(&self, request: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        let record = traffic::one_record(request, self.0.scheme())?;
        verdicts::parts(
            request.py(),
            &on_one(request.py(), &record, || self.0.evaluate_record(&record)),
        )
    }

    /// `wrap` makes a verdict of its parts, and `quiet` is the one that has none.
    fn evaluate_many<'py>(
        &self,
        traffic: &mut Traffic,
        fresh: bool,
        wrap: &Bound<'py, PyAny>,
        quiet: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (py, all) = (wrap.py(), PyList::empty(wrap.py()));
        let add = |part: &mut Vec<Verdict>, record: Option<&Record>| {
            part.extend(record.map(|record| self.0.evaluate_record(record)));
        };
        traffic.replay(py, self.order(fresh), Vec::new, add, |part| {
            part.iter().try_for_each(|verdict| match verdicts::parts(py, verdict)? {
                Some(parts) => all.append(wrap.call1((parts,))?),
                None => all.append(quiet),
            })
        })?;
        Ok(all)
    }

    fn label(&self, py: Python<'_>, traffic: &mut Traffic, fresh: bool) -> PyResult<Labels> {
        let mut labels = Labels::default();
        let add = |part: &mut LabelBuilder, record: Option<&Record>| {
            part.push(record.map(|record| self.0.evaluate_record(record)).as_ref());
        };
        traffic.replay(py, self.order(fresh), LabelBuilder::default, add, |part| {
            labels.append(part);
            Ok(())
        })?;
        Ok(labels)
    }

    fn rule_ids(&self) -> Vec<&str> {
        self.0.rule_ids().collect()
    }

    fn host_fields(&self) -> Vec<&str> {
        self.0.host_fields().into_iter().map(|(field, _)| field.name()).collect()
    }

    fn is_stateful(&self) -> bool {
        self.0.is_stateful()
    }

    fn warnings<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        errors::diagnostics(py, self.0.warnings())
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
