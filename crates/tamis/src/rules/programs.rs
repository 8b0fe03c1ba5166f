//! The compiled programs of both languages, and what is known of them as a whole.

use std::sync::Arc;

use tamis_diagnostic::Diagnostic;
use tamis_filter::{
    Entry, Environment, HostFunction, Linked,
    term::{Operation, TermKind},
};
use tamis_http::{Field, Framing, ReadLimits, Request, Services};
use tamis_scan::RegexPool;

/// Files that have been read and checked, but not yet planned.
pub(crate) struct Parsed {
    pub filter: Linked,
    pub seclang: Option<tamis_seclang::Config>,
    pub seclang_source: SecLangSource,
    pub warnings: Vec<Diagnostic>,
}

/// All that it takes to read the SecLang rules. `explain` reads them again with an exclusion.
#[derive(Clone)]
pub(crate) struct SecLangSource {
    pub files: Arc<[tamis_seclang::RuleFile]>,
    pub options: tamis_seclang::Options,
    pub regexes: RegexPool,
}

impl SecLangSource {
    /// `None` if there is an error among the `diagnostics` that it adds.
    pub fn parse(&self, diagnostics: &mut Vec<Diagnostic>) -> Option<tamis_seclang::Config> {
        let (config, found) = match tamis_seclang::parse(&self.files, &self.options, &self.regexes)
        {
            Ok((config, warnings)) => (Some(config), warnings),
            Err(errors) => (None, errors),
        };
        diagnostics.extend(found);
        config
    }
}

pub(crate) struct Programs {
    pub filter: tamis_filter::Program,
    pub seclang: Option<tamis_seclang::Program>,
    pub seclang_source: SecLangSource,
    pub environment: Environment,
    pub services: Services,
    pub warnings: Vec<Diagnostic>,
    /// Each is `None` if no rule reads that body.
    pub request_limits: Option<ReadLimits>,
    pub response_limits: Option<ReadLimits>,
    /// `http.request.body.truncated` and `.size`, if a rule reads the request's body.
    pub truncation_fields: Option<[Field; 2]>,
    /// `cf.ray_id`, if a rule reads it.
    pub ray_id: Option<Field>,
    pub is_stateful: bool,
    pub needs_time: bool,
    pub may_block: bool,
    /// Whether a rule that does more than log looks pictures up, and no rule asks whether one was checked.
    pub refuses_unchecked_pictures: bool,
    /// Whether a rule reads the request's body once the request has been forwarded.
    pub reads_request_body_late: bool,
    /// Whether the rules are all Wireshark-syntax ones that read no body.
    pub is_head_only: bool,
}

impl Programs {
    /// `blocking` are the names of the host's functions that are too slow for an event loop.
    pub fn plan(
        parsed: Parsed,
        environment: Environment,
        services: Services,
        blocking: &[String],
    ) -> Self {
        let seclang = parsed.seclang.map(tamis_seclang::Program::compile);
        let filter = tamis_filter::Program::compile(parsed.filter, &environment, seclang.is_some());
        let seclang_if =
            |test: fn(&tamis_seclang::Program) -> bool| seclang.as_ref().filter(|it| test(it));

        let calls = |entry: &Entry, name: &str| {
            let wanted = environment.functions.get(name).map(HostFunction::function);
            let mut terms = entry.behaviour().expressions().flat_map(|it| it.term.walk());
            wanted.is_some() && terms.any(|term| {
                matches!(&term.kind, TermKind::Call { operation: Operation::Function(it), .. } if Some(it) == wanted)
            })
        };
        let is_called = |name: &str| filter.entries().iter().any(|entry| calls(entry, name));
        let may_block = blocking.iter().any(|name| is_called(name));
        let refuses_unchecked_pictures =
            !["image_unchecked", "image_status"].into_iter().any(is_called)
                && filter.entries().iter().any(|it| it.decides() && calls(it, "image_listed"));

        let expressions = filter.entries().iter().flat_map(|entry| entry.behaviour().expressions());
        let ray_id = expressions
            .flat_map(|it| it.term.fields())
            .find(|it| it.name() == "cf.ray_id")
            .cloned();

        let filter_limits =
            filter.needs_request_body().then_some(ReadLimits::of(environment.fields.body_limit));
        let seclang_limits = seclang.as_ref().and_then(|it| it.request_body_limits());
        let request_limits =
            filter_limits.into_iter().chain(seclang_limits).reduce(ReadLimits::and);
        let response_limits = seclang.as_ref().and_then(|it| it.response_body_limits());
        let [truncated, size] = ["truncated", "size"]
            .map(|name| environment.scheme.field(&format!("http.request.body.{name}")).cloned());
        Self {
            truncation_fields: request_limits.as_ref().and(truncated.zip(size)).map(Into::into),
            is_stateful: filter.is_stateful() || seclang_if(|it| it.is_stateful()).is_some(),
            needs_time: filter.is_stateful() || seclang_if(|it| it.needs_time()).is_some(),
            is_head_only: seclang.is_none() && request_limits.is_none(),
            warnings: parsed.warnings,
            seclang_source: parsed.seclang_source,
            request_limits,
            response_limits,
            ray_id,
            may_block,
            refuses_unchecked_pictures,
            reads_request_body_late: filter.reads_request_body_late()
                || seclang_if(|it| it.reads_request_body_late()).is_some(),
            filter,
            seclang,
            environment,
            services,
        }
    }

    /// Whether a few cheap tests show that the verdict on `request` is a plain `allow`.
    #[inline]
    pub fn cannot_match(&self, request: &Request) -> bool {
        self.is_head_only && self.filter.cannot_match(request) && Framing::from(request).is_sound()
    }
}
