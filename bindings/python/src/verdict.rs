//! `tamis.Verdict`. Its attributes become Python objects only when they are read.

use pyo3::{
    IntoPyObjectExt,
    prelude::*,
    sync::PyOnceLock,
    types::{PyList, PyTuple, PyType},
};

/// A verdict in little room: `None` if the rules had nothing to say.
pub type Kept = Option<Box<tamis::Verdict>>;

/// What to do with a request, and why. It is immutable.
#[pyclass(frozen, module = "tamis")]
pub struct Verdict(Origin);

enum Origin {
    Rules(Box<tamis::Verdict>),
    /// The value of each attribute.
    Pickle(Py<PyTuple>),
}

/// In the order of a pickle, so a new one goes last.
#[derive(Clone, Copy)]
enum Attribute {
    Action,
    Rule,
    Matched,
    Matches,
    AnomalyScore,
    ResponseAnomalyScore,
    Status,
    Location,
    Notices,
    NoticeCodes,
}

use Attribute::*;

const ATTRIBUTES: [Attribute; 10] = [
    Action,
    Rule,
    Matched,
    Matches,
    AnomalyScore,
    ResponseAnomalyScore,
    Status,
    Location,
    Notices,
    NoticeCodes,
];

fn details<'py>(py: Python<'py>, it: tamis::Match<'_>) -> PyResult<Bound<'py, PyAny>> {
    static MATCH: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let tags = PyTuple::new(py, it.tags())?;
    let fields = (it.id(), it.message(), it.severity(), tags, it.variable(), it.value(), it.data());
    MATCH.import(py, "tamis._match", "Match")?.call1(fields)
}

fn location(verdict: &tamis::Verdict) -> Option<String> {
    let mut headers = verdict.reply()?.headers();
    let (_, value) = headers.find(|(name, _)| name.eq_ignore_ascii_case(b"location"))?;
    Some(String::from_utf8_lossy(value).into())
}

impl Verdict {
    #[inline]
    pub fn keep(verdict: tamis::Verdict) -> Kept {
        (verdict != tamis::Verdict::default()).then(|| Box::new(verdict))
    }

    #[inline]
    pub fn wrap(py: Python<'_>, kept: Kept) -> PyResult<Bound<'_, Self>> {
        static QUIET: PyOnceLock<Py<Verdict>> = PyOnceLock::new();
        let Some(verdict) = kept else {
            let quiet = || Py::new(py, Self(Origin::Rules(Box::default())));
            return Ok(QUIET.get_or_try_init(py, quiet)?.bind(py).clone());
        };
        Bound::new(py, Self(Origin::Rules(verdict)))
    }

    /// A list is new each time, so that the verdict cannot be changed through it.
    fn get<'py>(&self, py: Python<'py>, attribute: Attribute) -> PyResult<Bound<'py, PyAny>> {
        let verdict = match &self.0 {
            Origin::Rules(verdict) => verdict,
            Origin::Pickle(values) => {
                let value = values.bind(py).get_item(attribute as usize)?;
                let is_list = value.is_instance_of::<PyList>();
                return if is_list { value.call_method0("copy") } else { Ok(value) };
            }
        };
        match attribute {
            Action => verdict.action().name().into_bound_py_any(py),
            Rule => verdict.rule().into_bound_py_any(py),
            Matched => Ok(PyList::new(py, verdict.matches().map(|it| it.id()))?.into_any()),
            Matches => {
                let all = verdict.matches().map(|it| details(py, it));
                all.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
            }
            AnomalyScore => verdict.anomaly_score().into_bound_py_any(py),
            ResponseAnomalyScore => verdict.response_anomaly_score().into_bound_py_any(py),
            Status => verdict.status().into_bound_py_any(py),
            Location => location(verdict).into_bound_py_any(py),
            Notices => Ok(PyList::new(py, verdict.notices())?.into_any()),
            NoticeCodes => {
                Ok(PyList::new(py, verdict.notice_codes().map(|it| it.name()))?.into_any())
            }
        }
    }

    fn values<'py>(&self, py: Python<'py>, of: &[Attribute]) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, of.iter().map(|&it| self.get(py, it)).collect::<PyResult<Vec<_>>>()?)
    }
}

#[pymethods]
impl Verdict {
    /// That of the rule that ended evaluation, such as `"block"`, or `"allow"` if none did.
    #[getter]
    fn action<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.get(py, Action)
    }

    /// The id of the rule that ended evaluation. A refusal by the policy has none.
    #[getter]
    fn rule<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.get(py, Rule)
    }

    /// The ids of the rules that matched, in order. Of SecLang rules, those that log.
    #[getter]
    fn matched<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.get(py, Matched)
    }

    /// The same rules, each with its details.
    #[getter]
    fn matches<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.get(py, Matches)
    }

    /// The Core Rule Set's score for the request, if those rules ran.
    #[getter]
    fn anomaly_score<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.get(py, AnomalyScore)
    }

    /// The Core Rule Set's score for the response, if those rules ran.
    #[getter]
    fn response_anomaly_score<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.get(py, ResponseAnomalyScore)
    }

    /// The HTTP status to answer with, unless the action is `"allow"`.
    #[getter]
    fn status<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.get(py, Status)
    }

    /// Where a redirect leads.
    #[getter]
    fn location<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.get(py, Location)
    }

    /// What kept the rules from doing all that they say.
    #[getter]
    fn notices<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.get(py, Notices)
    }

    /// The code of each notice, such as `"request_body_truncated"`.
    #[getter]
    fn notice_codes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.get(py, NoticeCodes)
    }

    fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        self.values(py, &ATTRIBUTES)?.eq(other.values(py, &ATTRIBUTES)?)
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        let matched = self.get(py, Matched)?.cast_into::<PyList>()?.to_tuple();
        (self.get(py, Action)?, matched).into_pyobject(py)?.hash()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let [action, rule, matched] = [Action, Rule, Matched].map(|it| self.get(py, it)?.repr());
        Ok(format!("Verdict(action={}, rule={}, matched={})", action?, rule?, matched?))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let restore = py.get_type::<Self>().getattr("_restore")?;
        (restore, (self.values(py, &ATTRIBUTES)?,)).into_pyobject(py)
    }

    #[classmethod]
    fn _restore(class: &Bound<'_, PyType>, values: &Bound<'_, PyTuple>) -> PyResult<Self> {
        // A pickle from before notices had codes lacks the last list.
        let missing = std::iter::repeat_with(|| PyList::empty(class.py()).into_any());
        let values = Vec::from_iter(values.iter().chain(missing).take(ATTRIBUTES.len()));
        Ok(Self(Origin::Pickle(PyTuple::new(class.py(), values)?.unbind())))
    }
}
