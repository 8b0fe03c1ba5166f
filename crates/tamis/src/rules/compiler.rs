//! Turns files into rule sets.

use std::{path::Path, sync::Arc};

use tamis_diagnostic::Diagnostic;
use tamis_filter::{
    Environment, Linked, Scheme,
    rules::{Format, Loader},
};
use tamis_http::{Interface, Limit, MemoryStore, Services, Store};

use super::{
    error::{LoadError, read_with},
    file::RuleFile,
    function::Function,
    geoip::Databases,
    list::List,
    programs::{Parsed, Programs, SecLangSource},
    rule_set::RuleSet,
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
#[derive(Clone, Default, derive_more::Debug)]
#[debug("Compiler with the lists {:?}", environment.lists.keys())]
pub struct Compiler {
    pub(crate) environment: Environment,
    pub(crate) services: Services,
    blocking_functions: Vec<String>,
    #[cfg(feature = "image")]
    pub(super) image_indexes: std::collections::BTreeMap<String, super::images::index::ImageIndex>,
    databases: Databases,
    backtracking_steps: Option<u64>,
    has_host_store: bool,
}

impl RuleSet {
    /// Reads and compiles files with a new [`Compiler`].
    pub fn load(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, LoadError> {
        Compiler::new().load(paths)
    }

    /// Compiles the text of one [`RuleFile`] with a new [`Compiler`].
    pub fn parse(text: &str) -> Result<Self, LoadError> {
        Compiler::new().compile(&[RuleFile::new("rules", text)])
    }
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
        self.blocking_functions.retain(|name| *name != function.name);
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
        self.has_host_store = true;
        self
    }

    /// Whether the URI fields are normalised, and a request is also judged in the other ways that
    /// servers read its path. The `raw.` fields never change. On by default.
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
        if limit == Limit::StoreSize && new != old && !self.has_host_store {
            self.services.store = Arc::new(MemoryStore::with_capacity(new));
        }
        self
    }

    /// Has errors and notices name each setting as this interface spells it, not as Rust does.
    pub fn interface(&mut self, interface: Interface) -> &mut Self {
        self.environment.fields.limits.interface = interface;
        self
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
        Ok(self.plan(self.parse(files)?))
    }

    pub(crate) fn plan(&self, parsed: Parsed) -> RuleSet {
        let (environment, services) = (self.environment.clone(), self.services.clone());
        RuleSet::new(Programs::plan(parsed, environment, services, &self.blocking_functions))
    }

    pub(crate) fn parse(&self, files: &[RuleFile]) -> Result<Parsed, LoadError> {
        let formats: Vec<_> =
            files.iter().map(|file| file.format(&self.environment.scheme)).collect();
        let files = || files.iter().zip(formats.iter().copied());
        let seclang_files = files().filter(|(_, format)| *format == Format::SecLang);
        let seclang_source = SecLangSource {
            files: seclang_files.map(|(file, _)| file.to_seclang()).collect(),
            options: tamis_seclang::Options {
                backtracking_steps: self.backtracking_steps,
                limits: *self.environment.limits(),
            },
            regexes: self.environment.regexes.clone(),
        };
        let (mut loader, mut seclang) = (Loader::new(&self.environment), None);
        let mut unread = Some(&seclang_source);
        for (file, format) in files() {
            if format != Format::SecLang {
                match file.source() {
                    Ok(source) => loader.load(&source, format),
                    Err(fault) => loader.diagnostics.push(fault),
                }
            } else if let Some(source) = unread.take() {
                seclang = source.parse(&mut loader.diagnostics);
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
        Ok(Parsed { filter, seclang, seclang_source, warnings: diagnostics })
    }
}
