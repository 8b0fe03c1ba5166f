//! Compiled rules.

use std::{
    fmt,
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use tamis_filter::{
    Derivation, Environment, Side,
    term::{Operation, Term, TermKind},
};
use tamis_http::{Exchange, Phase, Services};
use tamis_traffic::Record;

use super::{
    body::{BodyLimits, truncation},
    compiler::Parsed,
    scratch::{SecLangState, with_filter_scratch},
};
use crate::{
    Compiler, Diagnostic, Field, LoadError, Request, Response, RuleFile, Scheme, Transaction,
    Verdict,
};

/// Rules compiled as a whole. Clones are cheap, and threads can share it.
#[derive(Clone)]
pub struct RuleSet(pub(crate) Arc<Programs>);

pub(crate) struct Programs {
    pub filter: tamis_filter::Program,
    pub seclang: Option<tamis_seclang::Program>,
    /// What it takes to read the SecLang rules again, along with an exclusion.
    pub origin: (Compiler, Vec<tamis_seclang::RuleFile>),
    pub environment: Environment,
    pub services: Services,
    warnings: Vec<Diagnostic>,
    is_stateful: bool,
    needs_time: bool,
    /// `None` if no rule reads a request's body.
    pub(super) request_limits: Option<BodyLimits>,
    needs_response_body: bool,
    may_block: bool,
}

/// Where one transaction stands in both languages.
#[derive(Default)]
pub(super) struct Progress {
    filter: tamis_filter::State,
    seclang: SecLangState,
    #[cfg(feature = "image")]
    uploads: Option<Box<super::images::Uploads>>,
    pub verdict: Verdict,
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

    pub(crate) fn plan(parsed: Parsed, compiler: &Compiler) -> Self {
        let environment = compiler.environment.clone();
        let seclang = parsed.seclang.map(tamis_seclang::Program::compile);
        let filter = tamis_filter::Program::compile(parsed.filter, &environment, seclang.is_some());
        let in_seclang =
            |test: fn(&tamis_seclang::Program) -> bool| seclang.as_ref().is_some_and(test);
        let is_blocking = |term: &Term| match &term.kind {
            TermKind::Call { operation: Operation::Function(called), .. } if called.is_slow() => {
                compiler
                    .blocking_functions
                    .iter()
                    .any(|name| environment.functions[name].function() == called)
            }
            _ => false,
        };
        let expressions = filter.entries().iter().flat_map(|entry| entry.behaviour().expressions());
        let may_block = expressions.flat_map(|it| it.term.walk()).any(is_blocking);
        let request_limits = [
            filter.needs_request_body().then_some(environment.fields.body_limit),
            seclang.as_ref().filter(|it| it.needs_request_body()).map(|it| it.request_body_limit()),
        ];
        Self(Arc::new(Programs {
            may_block,
            is_stateful: filter.is_stateful() || in_seclang(|it| it.is_stateful()),
            needs_time: filter.is_stateful() || in_seclang(|it| it.needs_time()),
            request_limits: BodyLimits::of(request_limits.into_iter().flatten()),
            needs_response_body: in_seclang(|it| it.needs_response_body()),
            warnings: parsed.warnings.into_iter().map(Diagnostic).collect(),
            services: compiler.services.clone(),
            origin: (compiler.clone(), parsed.seclang_files),
            filter,
            seclang,
            environment,
        }))
    }

    /// Judges a request that is all there, body included.
    #[inline]
    pub fn evaluate(&self, request: &Request) -> Verdict {
        if self.0.seclang.is_none() && self.0.filter.turns_away(request) {
            return Verdict::default();
        }
        self.run_request_phases(request)
    }

    #[inline(never)]
    fn run_request_phases(&self, request: &Request) -> Verdict {
        let (exchange, mut progress) = (self.0.exchange(request, None), Progress::default());
        self.0.run(Phase::RequestHeaders, &exchange, &mut progress);
        self.0.note_long_body(request, &mut progress.verdict.0);
        self.0.run(Phase::RequestBody, &exchange, &mut progress);
        progress.verdict
    }

    /// Judges a request and then its response, and runs SecLang's logging phase.
    pub fn evaluate_with_response(&self, request: &Request, response: &Response) -> Verdict {
        let (whole, mut progress) = (self.0.exchange(request, Some(response)), Progress::default());
        let early = Exchange { response: None, response_body: Default::default(), ..whole };
        self.0.run(Phase::RequestHeaders, &early, &mut progress);
        self.0.note_long_body(request, &mut progress.verdict.0);
        self.0.run(Phase::RequestBody, &early, &mut progress);
        for phase in [Phase::ResponseHeaders, Phase::ResponseBody, Phase::Logging] {
            self.0.run(phase, &whole, &mut progress);
        }
        progress.verdict
    }

    /// Judges a record's request, and its response if it has one.
    #[inline]
    pub fn evaluate_record(&self, record: &Record) -> Verdict {
        match record.response() {
            Some(response) => self.evaluate_with_response(record.request(), response),
            None => self.evaluate(record.request()),
        }
    }

    /// Starts judging a request whose headers have arrived.
    pub fn transaction(&self, request: Request) -> Transaction {
        Transaction::new(self.clone(), request)
    }

    /// How many bytes of a request's body the rules inspect. With 0, a host need not read it.
    pub fn request_body_limit(&self) -> usize {
        self.0.request_limits.map_or(0, |limits| limits.most)
    }

    /// How many bytes of a response's body the rules inspect. With 0, a host need not read it.
    pub fn response_body_limit(&self) -> usize {
        let seclang = self.0.seclang.as_ref().filter(|_| self.0.needs_response_body);
        seclang.map_or(0, |it| it.response_body_limit())
    }

    /// Whether any rule reads a request's body, if only its size.
    pub fn needs_request_body(&self) -> bool {
        self.0.request_limits.is_some()
    }

    /// Whether any rule reads a response's body.
    pub fn needs_response_body(&self) -> bool {
        self.0.needs_response_body
    }

    /// Whether a rule calls a [blocking](crate::Function::blocking) function, so that an async host
    /// should evaluate on another thread.
    pub fn may_block(&self) -> bool {
        self.0.may_block
    }

    /// Whether one request can change the verdict on another, as with a rate limit. Such rules go
    /// by [`Request::time`], or by the system's clock for a request that has none.
    pub fn is_stateful(&self) -> bool {
        self.0.is_stateful
    }

    /// What was accepted but deserves a look, such as a directive that is ignored.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }

    /// The files and globs that its rules name, as SecLang's `Include` and `@pmFromFile` do. A host
    /// that reloads on a change watches these too.
    pub fn included_paths(&self) -> impl Iterator<Item = &Path> {
        self.0.seclang.iter().flat_map(|it| it.named_paths()).map(AsRef::as_ref)
    }

    /// The fields that its rules could name.
    pub fn scheme(&self) -> &Scheme {
        &self.0.environment.scheme
    }

    /// The ids of the enabled rules.
    pub fn rule_ids(&self) -> impl Iterator<Item = &str> {
        let mut seen = std::collections::HashSet::new();
        let entries =
            self.0.filter.entries().iter().filter(move |it| seen.insert(Arc::as_ptr(&it.rule)));
        let (before, after): (Vec<_>, Vec<_>) =
            entries.partition(|entry| entry.side == Side::Before);
        let [before, after] =
            [before, after].map(|side| side.into_iter().map(|entry| &*entry.rule.id));
        before.chain(self.0.seclang.iter().flat_map(|it| it.rule_ids())).chain(after)
    }

    /// The fields that rules read and that only [`Request::set_field`] can give a value.
    pub fn host_fields(&self) -> impl ExactSizeIterator<Item = &Field> {
        self.host_fields_and_readers().into_iter().map(|(field, _)| field)
    }

    /// The same, each with the id of the first rule that reads it.
    #[doc(hidden)]
    pub fn host_fields_and_readers(&self) -> Vec<(&Field, &str)> {
        let is_derived = |field| {
            Derivation::of(field, self.scheme())
                .is_some_and(|it| !it.needs_geo() || self.0.services.geo.is_some())
        };
        let mut fields: Vec<(&Field, &str)> = Vec::new();
        for entry in self.0.filter.entries() {
            for field in entry.behaviour().expressions().flat_map(|it| it.term.fields()) {
                // Every rate limit names the data centre, which is constant on one site.
                let is_needless =
                    field.name() == "cf.colo.id" && entry.behaviour().rate_limit.is_some();
                if !is_derived(field)
                    && !is_needless
                    && fields.iter().all(|(known, _)| *known != field)
                {
                    fields.push((field, &entry.rule.id));
                }
            }
        }
        fields
    }
}

impl Programs {
    #[inline]
    pub(crate) fn exchange<'a>(
        &self,
        request: &'a Request,
        response: Option<&'a Response>,
    ) -> Exchange<'a> {
        Exchange { now: self.time_of(request), ..Exchange::whole(request, response) }
    }

    #[inline]
    pub(super) fn time_of(&self, request: &Request) -> Duration {
        let time = self.needs_time.then(|| request.time().unwrap_or_else(SystemTime::now));
        time.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default()
    }

    /// Gives the notice that a transaction would, if rules are about to see only the body's start.
    #[inline]
    pub(crate) fn note_long_body(&self, request: &Request, verdict: &mut tamis_http::Verdict) {
        if let Some(BodyLimits { least, .. }) = self.request_limits
            && request.body().len() > least
            && verdict.ruling.is_none()
        {
            verdict.notices.push(format!("the request's body {}", truncation(least)));
        }
    }

    /// Runs one phase of both languages. After a ruling only the logging phase does anything.
    #[inline]
    pub(super) fn run(&self, phase: Phase, exchange: &Exchange<'_>, progress: &mut Progress) {
        self.run_filter((phase, Side::Before), exchange, progress);
        let Some(seclang) = &self.seclang else { return };
        if progress.verdict.0.ruling.is_none() || phase == Phase::Logging {
            seclang.run(
                phase,
                exchange,
                progress.seclang.get(),
                &self.services,
                &mut progress.verdict.0,
            );
        }
        self.run_filter((phase, Side::After), exchange, progress);
    }

    #[inline]
    fn run_filter(&self, stage: (Phase, Side), exchange: &Exchange<'_>, progress: &mut Progress) {
        let Progress { filter: state, verdict: Verdict(verdict), .. } = progress;
        if self.filter.has_stage(stage) && verdict.ruling.is_none() {
            let mut run = |verdict: &mut _| {
                with_filter_scratch(|scratch| {
                    self.filter.run(stage, (exchange, &self.services), (state, scratch), verdict)
                })
            };
            #[cfg(feature = "image")]
            if self.may_block {
                return super::images::Uploads::lend(&mut progress.uploads, verdict, run);
            }
            run(verdict);
        }
    }
}

impl fmt::Debug for RuleSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RuleSet").field("rules", &self.rule_ids().count()).finish_non_exhaustive()
    }
}
