//! `tamis.Verdict`. It holds plain data, which becomes Python objects only when it is read.

use pyo3::{
    exceptions::PyValueError,
    prelude::*,
    sync::PyOnceLock,
    types::{PyTuple, PyType},
};
use serde::{Deserialize, Serialize};

/// What to do with a request, and why. It is immutable.
#[derive(PartialEq, Hash, Serialize, Deserialize)]
#[pyclass(frozen, get_all, eq, hash, module = "tamis")]
pub struct Verdict {
    /// That of the rule that ended evaluation, such as `"block"`, or `"allow"` if none did.
    action: String,
    /// The id of the rule that ended evaluation. A refusal by the policy has none.
    rule: Option<String>,
    /// The ids of the rules that matched, in order. Of SecLang rules, those that log.
    matched: Vec<String>,
    /// The same rules, each with its details.
    matches: Vec<Match>,
    /// The Core Rule Set's score for the request, if those rules ran.
    anomaly_score: Option<i64>,
    /// The Core Rule Set's score for the response, if those rules ran.
    response_anomaly_score: Option<i64>,
    /// The HTTP status to answer with, unless the action is `"allow"`.
    status: Option<u16>,
    /// Where a redirect leads.
    location: Option<String>,
    /// What kept the rules from doing all that they say.
    notices: Vec<String>,
    /// The code of each notice, such as `"request_body_truncated"`.
    notice_codes: Vec<String>,
}

/// The fields of `tamis.Match`.
#[derive(Clone, PartialEq, Hash, Serialize, Deserialize)]
struct Match {
    id: String,
    message: Option<String>,
    severity: Option<u8>,
    tags: Vec<String>,
    variable: Option<Vec<u8>>,
    value: Option<Vec<u8>>,
    data: Option<Vec<u8>>,
}

impl From<&tamis::Verdict> for Verdict {
    fn from(verdict: &tamis::Verdict) -> Self {
        let matches = verdict.matches().map(|it| Match {
            id: it.id().into(),
            message: it.message().map(String::from),
            severity: it.severity(),
            tags: it.tags().map(String::from).collect(),
            variable: it.variable().map(Vec::from),
            value: it.value().map(Vec::from),
            data: it.data().map(Vec::from),
        });
        let mut headers = verdict.reply().into_iter().flat_map(|reply| reply.headers());
        let location = headers.find(|(name, _)| name.eq_ignore_ascii_case(b"location"));
        Self {
            action: verdict.action().name().into(),
            rule: verdict.rule().map(String::from),
            matched: verdict.matches().map(|it| it.id().into()).collect(),
            matches: matches.collect(),
            anomaly_score: verdict.anomaly_score(),
            response_anomaly_score: verdict.response_anomaly_score(),
            status: verdict.status(),
            location: location.map(|(_, value)| String::from_utf8_lossy(value).into()),
            notices: verdict.notices().map(String::from).collect(),
            notice_codes: verdict.notice_codes().map(|it| it.name().into()).collect(),
        }
    }
}

impl Verdict {
    /// `None` if the rules had nothing to say, as for most requests.
    #[inline]
    pub fn keep(verdict: &tamis::Verdict) -> Option<Box<Self>> {
        (*verdict != tamis::Verdict::default()).then(|| Box::new(verdict.into()))
    }

    /// The object for what was [kept](Self::keep). One object stands for every `None`.
    pub fn wrap(py: Python<'_>, kept: Option<Box<Self>>) -> PyResult<Py<Self>> {
        static QUIET: PyOnceLock<Py<Verdict>> = PyOnceLock::new();
        let quiet = || Py::new(py, Self::from(&tamis::Verdict::default()));
        match kept {
            Some(verdict) => Py::new(py, *verdict),
            None => Ok(QUIET.get_or_try_init(py, quiet)?.clone_ref(py)),
        }
    }
}

impl<'py> IntoPyObject<'py> for Match {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        static CLASS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let Self { id, message, severity, tags, variable, value, data } = self;
        let fields = (id, message, severity, PyTuple::new(py, tags)?, variable, value, data);
        CLASS.import(py, "tamis._match", "Match")?.call1(fields)
    }
}

#[pymethods]
impl Verdict {
    fn __repr__(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let template = "Verdict(action={!r}, rule={!r}, matched={!r})".into_pyobject(py)?;
        Ok(template.call_method1("format", (&self.action, &self.rule, &self.matched))?.unbind())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (String,))> {
        let json = serde_json::to_string(self).expect("a verdict has only text for keys");
        Ok((py.get_type::<Self>().getattr("_restore")?, (json,)))
    }

    #[classmethod]
    fn _restore(_class: &Bound<'_, PyType>, json: &str) -> PyResult<Self> {
        serde_json::from_str(json).map_err(|error| PyValueError::new_err(error.to_string()))
    }
}
