//! The compiler that a `tamis.Options` describes.

use std::{collections::BTreeMap, path::PathBuf};

use pyo3::{exceptions::PyValueError, prelude::*, pybacked::PyBackedBytes};
use tamis::{FailMode, Interface, Limit, List, LoadError, Policy, Scheme};

use crate::errors;

/// A file's name and content.
pub type File = (String, PyBackedBytes);

/// The attributes of `tamis._options.Settings`.
#[derive(FromPyObject)]
pub struct Settings {
    is_http: bool,
    field_files: Vec<File>,
    named_list_files: Vec<File>,
    list_files: Vec<(String, File)>,
    text_lists: Vec<(String, Vec<PyBackedBytes>)>,
    geoip: Vec<PathBuf>,
    normalize_urls: bool,
    missing_is_false: bool,
    body_limit: Option<usize>,
    backtracking_steps: Option<u64>,
    limits: Vec<(String, u64)>,
    refuses_invalid_host: bool,
    refuses_partial_request: bool,
    refuses_partial_response: bool,
}

impl Settings {
    fn policy(&self) -> Policy {
        let mode = |refuses| if refuses { FailMode::Refuse } else { FailMode::Pass };
        Policy::new()
            .invalid_host(mode(self.refuses_invalid_host))
            .partial_request(mode(self.refuses_partial_request))
            .partial_response(mode(self.refuses_partial_response))
    }

    fn compiler(&self) -> Result<tamis::Compiler, LoadError> {
        let mut compiler = tamis::Compiler::new();
        compiler.interface(Interface::Python);
        compiler.normalize_urls(self.normalize_urls).missing_is_false(self.missing_is_false);
        if !self.is_http {
            compiler.scheme(Scheme::empty());
        }
        for (name, text) in &self.field_files {
            compiler.parse_fields(name, text)?;
        }
        for (name, text) in &self.named_list_files {
            for (name, list) in List::parse_named(name, text)? {
                compiler.list(&name, &list);
            }
        }
        for (name, (file, text)) in &self.list_files {
            compiler.list(name, &List::parse(file, text)?);
        }
        for (name, texts) in &self.text_lists {
            compiler.list(name, &List::from_texts(texts));
        }
        for path in &self.geoip {
            compiler.load_geoip(path)?;
        }
        if let Some(bytes) = self.body_limit {
            compiler.body_limit(bytes);
        }
        if let Some(steps) = self.backtracking_steps {
            compiler.backtracking_steps(steps);
        }
        Ok(compiler)
    }
}

#[pyclass(frozen, module = "tamis._native")]
pub struct Compiler {
    pub compiler: tamis::Compiler,
    pub scheme: Scheme,
    pub policy: Policy,
    pub store_size: usize,
}

#[pymethods]
impl Compiler {
    #[new]
    fn new(py: Python<'_>, settings: Settings) -> PyResult<Self> {
        let mut limits = BTreeMap::from([(Limit::StoreSize, Limit::StoreSize.default_value())]);
        for (name, value) in &settings.limits {
            let limit =
                name.parse::<Limit>().map_err(|it| PyValueError::new_err(it.to_string()))?;
            limits.insert(limit, *value);
        }
        let build = || {
            let (mut compiler, store_size) =
                (settings.compiler()?, limits[&Limit::StoreSize] as usize);
            for (limit, value) in limits {
                compiler.limit(limit, value);
            }
            let scheme = compiler.compile(&[])?.scheme().clone();
            Ok(Self { compiler, scheme, policy: settings.policy(), store_size })
        };
        py.detach(build).map_err(errors::of_loading)
    }

    /// The type of each field, by each of its names.
    fn fields(&self) -> Vec<(&str, String)> {
        self.scheme.fields().map(|(name, field)| (name, field.ty().to_string())).collect()
    }
}
