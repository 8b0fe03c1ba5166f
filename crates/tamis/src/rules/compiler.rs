//! Turns files into rule sets.

use std::{collections::BTreeSet, fmt, path::Path, sync::Arc};

use tamis_diagnostic::{Diagnostic, Source};
use tamis_filter::{
    Environment, Linked,
    rules::{Format, Loader},
};
use tamis_http::Services;

use super::{error::read_with, geoip::Databases};
use crate::{
    Filter, Function, Limit, List, LoadError, MemoryStore, RuleFile, RuleSet, Scheme, Store,
};

/// Compiles rules, with what the host declares for them.
///
/// Keep it for reloads. The rule sets of one compiler and its clones share equal regexes, and one
/// [`Store`], so rate-limit counters and SecLang's collections carry over from each to the next.
///
/// ```
/// use tamis::{Compiler, Field, Request, Scheme, Type};
///
/// let plan = Field::new("account.plan", Type::Bytes);
/// let mut scheme = Scheme::http();
/// scheme.add(plan.clone())?;
/// let filter = Compiler::new().scheme(scheme).filter(r#"account.plan eq "free" and not ssl"#)?;
///
/// let mut request = Request::new("GET", "/");
/// request.set_field(&plan, "free")?;
/// assert!(filter.matches(&request));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct Compiler {
    pub(crate) environment: Environment,
    pub(crate) services: Services,
    pub(crate) blocking_functions: BTreeSet<String>,
    #[cfg(feature = "image")]
    pub(super) image_indexes: std::collections::BTreeMap<String, crate::ImageIndex>,
    databases: Databases,
    backtracking_steps: Option<u64>,
    has_hosts_store: bool,
}

/// Files that have been read and checked, but not yet planned.
pub(crate) struct Parsed {
    pub filter: Linked,
    pub seclang: Option<tamis_seclang::Config>,
    pub seclang_files: Vec<tamis_seclang::RuleFile>,
    pub warnings: Vec<Diagnostic>,
}

impl Compiler {
    /// A compiler for the standard HTTP fields, with no list and a store of its own.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the fields that rules may name.
    pub fn scheme(&mut self, scheme: Scheme) -> &mut Self {
        self.environment.scheme = scheme;
        self
    }

    /// Adds to the scheme the fields of a JSON file such as `{"fields": {"tags": {"Array": "Bytes"}}}`.
    pub fn load_fields(&mut self, path: impl AsRef<Path>) -> Result<&mut Self, LoadError> {
        let mut scheme = self.environment.scheme.clone();
        read_with(path.as_ref(), |source| tamis_filter::read_scheme(source, &mut scheme))?;
        Ok(self.scheme(scheme))
    }

    /// Offers `list` to rules as `$name`.
    pub fn list(&mut self, name: &str, list: &List) -> &mut Self {
        self.environment.lists.insert(name.into(), list.0.clone());
        self
    }

    /// Offers a function to rules. It hides a built-in one of the same name.
    pub fn function(&mut self, function: Function) -> &mut Self {
        self.blocking_functions.remove(&function.name);
        self.blocking_functions.extend(function.is_blocking.then(|| function.name.clone()));
        self.environment.functions.insert(function.name, function.host);
        self
    }

    /// Adds a MaxMind-format database, for the `ip.src.` fields and SecLang's `@geoLookup`.
    pub fn load_geoip(&mut self, path: impl AsRef<Path>) -> Result<&mut Self, LoadError> {
        self.databases.add(path.as_ref())?;
        self.services.geo = Some(Arc::new(self.databases.clone()));
        Ok(self)
    }

    /// Replaces the store of rate-limit counters and SecLang's collections.
    pub fn store(&mut self, store: Arc<dyn Store>) -> &mut Self {
        self.services.store = store;
        self.has_hosts_store = true;
        self
    }

    /// Whether the URI fields are normalised. The `raw.` fields never are. Off by default.
    pub fn normalize_urls(&mut self, yes: bool) -> &mut Self {
        self.environment.fields.normalize_urls = yes;
        self
    }

    /// Raises or lowers a limit. [`Limit::StoreSize`] does not apply to a [store](Self::store) of
    /// the host's.
    ///
    /// ```
    /// use tamis::{Compiler, Limit};
    ///
    /// let expression = r#"http.host matches "^[a-z]{1,63}[.]example$""#;
    /// let error = Compiler::new().limit(Limit::RegexSize, 100).filter(expression).unwrap_err();
    /// assert!(error.to_string().contains("raise the limit `regex-size`"));
    /// ```
    pub fn limit(&mut self, limit: Limit, value: u64) -> &mut Self {
        let old = self.environment.limits().get(limit);
        self.environment.set_limit(limit, value);
        let new = self.environment.limits().get(limit);
        match limit {
            Limit::StoreSize if new != old && !self.has_hosts_store => {
                self.services.store = Arc::new(MemoryStore::with_capacity(new));
                self
            }
            #[cfg(feature = "image")]
            Limit::Images | Limit::ImagePixels => self.offer_image_functions(),
            _ => self,
        }
    }

    /// How many bytes of a body Wireshark-syntax rules inspect; 1 MiB by default. SecLang has its
    /// own directives for this.
    pub fn body_limit(&mut self, bytes: usize) -> &mut Self {
        self.environment.fields.body_limit = bytes;
        self
    }

    /// Whether `ne` is false of a missing value, as in Wireshark. By default it is true, as in
    /// wirefilter.
    pub fn missing_is_false(&mut self, yes: bool) -> &mut Self {
        self.environment.missing_is_unequal = !yes;
        self
    }

    /// Lets SecLang patterns that need backtracking load, with a budget of this many steps. A
    /// budget that runs out is a notice in the verdict. By default such a pattern is an error.
    pub fn backtracking_steps(&mut self, steps: u64) -> &mut Self {
        self.backtracking_steps = Some(steps);
        self
    }

    /// Compiles one expression.
    pub fn filter(&self, expression: &str) -> Result<Filter, LoadError> {
        let term = self.environment.condition(expression);
        let term = term.map_err(|fault| {
            LoadError::faulty([fault.error(&Source::new("expression", expression))])
        })?;
        Ok(Filter::plan(expression, &term, &self.environment, self.services.geo.clone()))
    }

    /// Reads files and compiles them as [`Self::compile`] does.
    pub fn load(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<RuleSet, LoadError> {
        self.compile(&paths.into_iter().map(RuleFile::read).collect::<Result<Vec<_>, _>>()?)
    }

    /// Compiles files into one rule set. Within each phase they run in the order given, except
    /// that the SecLang files are one configuration, which runs where the first of them stands.
    pub fn compile(&self, files: &[RuleFile]) -> Result<RuleSet, LoadError> {
        Ok(RuleSet::plan(self.parse(files)?, self))
    }

    pub(crate) fn parse(&self, files: &[RuleFile]) -> Result<Parsed, LoadError> {
        let formats: Vec<_> =
            files.iter().map(|file| file.format(&self.environment.scheme)).collect();
        let files = || files.iter().zip(formats.iter().copied());
        let seclang_files: Vec<_> = files()
            .filter(|(_, format)| *format == Format::SecLang)
            .map(|(file, _)| file.to_seclang())
            .collect();
        let (mut loader, mut seclang) = (Loader::new(&self.environment), None);
        let mut unread = Some(&seclang_files);
        for (file, format) in files() {
            if format != Format::SecLang {
                match file.source() {
                    Ok(source) => loader.load(&source, format),
                    Err(fault) => loader.diagnostics.push(fault),
                }
            } else if let Some(files) = unread.take() {
                seclang = self.parse_seclang(files, &mut loader.diagnostics);
                loader.pass_seclang(seclang.as_ref().map_or(0, |config| config.rule_ids().len()));
            }
        }
        let Loader { lists, mut diagnostics, .. } = loader;
        let filter = Linked::new(
            lists,
            seclang.iter().flat_map(|config| config.rule_ids()),
            self.environment.limits(),
            &mut diagnostics,
        );
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Err(LoadError::faulty(diagnostics));
        }
        Ok(Parsed { filter, seclang, seclang_files, warnings: diagnostics })
    }

    pub(crate) fn parse_seclang(
        &self,
        files: &[tamis_seclang::RuleFile],
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<tamis_seclang::Config> {
        let options = tamis_seclang::Options {
            backtracking_steps: self.backtracking_steps,
            limits: *self.environment.limits(),
        };
        let (config, found) = match tamis_seclang::parse(files, &options, &self.environment.regexes)
        {
            Ok((config, warnings)) => (Some(config), warnings),
            Err(errors) => (None, errors),
        };
        diagnostics.extend(found);
        config
    }
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiler")
            .field("lists", &self.environment.lists.keys())
            .field("functions", &self.environment.functions.keys())
            .finish_non_exhaustive()
    }
}
