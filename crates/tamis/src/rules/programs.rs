//! The compiled programs of both languages, and what is known of them as a whole.

use std::sync::Arc;

use tamis_diagnostic::Diagnostic;
use tamis_filter::{
    Environment, Linked,
    term::{Operation, Term, TermKind},
};
use tamis_http::{Field, Framing, Request, Services, Setting};
use tamis_scan::RegexPool;

use super::body::BodyLimits;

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
    pub request_limits: Option<BodyLimits>,
    pub response_limits: Option<BodyLimits>,
    /// `http.request.body.truncated` and `.size`, if a rule reads the request's body.
    pub truncation_fields: Option<[Field; 2]>,
    /// `cf.ray_id`, if a rule reads it.
    pub ray_id: Option<Field>,
    pub is_stateful: bool,
    pub needs_time: bool,
    pub may_block: bool,
    /// Whether the rules are all Wireshark-syntax ones that read no body.
    is_head_only: bool,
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

        let is_blocking = |term: &Term| match &term.kind {
            TermKind::Call { operation: Operation::Function(called), .. } if called.is_host() => {
                blocking.iter().any(|name| environment.functions[name].function() == called)
            }
            _ => false,
        };
        let expressions = filter.entries().iter().flat_map(|entry| entry.behaviour().expressions());
        let may_block = expressions.flat_map(|it| it.term.walk()).any(is_blocking);

        let expressions = filter.entries().iter().flat_map(|entry| entry.behaviour().expressions());
        let ray_id = expressions
            .flat_map(|it| it.term.fields())
            .find(|it| it.name() == "cf.ray_id")
            .cloned();

        let body_limit = environment.limits().interface.spell(Setting::BodyLimit);
        let request_limits = BodyLimits::of([
            filter.needs_request_body().then_some((environment.fields.body_limit, body_limit)),
            seclang_if(|it| it.needs_request_body())
                .map(|it| (it.request_body_limit(), "SecRequestBodyLimit".into())),
        ]);
        let response_limits = BodyLimits::of([seclang_if(|it| it.needs_response_body())
            .map(|it| (it.response_body_limit(), "SecResponseBodyLimit".into()))]);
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
