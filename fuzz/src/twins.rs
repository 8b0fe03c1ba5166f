//! Runs Wireshark-syntax rules both as planned and through the plain interpreter.

use std::{
    sync::{Arc, LazyLock},
    time::UNIX_EPOCH,
};

use tamis_diagnostic::{Diagnostic, Source};
use tamis_filter::{
    Environment, HostFunction, Linked, NamedList, Program, Scheme, Scratch, Side, State,
    expr::Members,
    read_lists, read_scheme,
    rules::{Format, Loader},
};
use tamis_http::{Exchange, Phase, Response, Services, Type, Verdict};
use tamis_scan::RegexPool;
use tamis_traffic::Record;

use crate::{
    checks,
    material::{self, expressions::Generator},
};

/// All that the conformance cases and the generator name.
static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let source = |name| Source::new(name, material::text(&format!("corpora/conformance/{name}")));
    let (mut environment, mut others) = (Environment::default(), Scheme::empty());
    read_scheme(&source("scheme.json"), &mut others).unwrap();
    others.fields().for_each(|(_, field)| _ = environment.scheme.add(field.clone()));
    let mut lists = read_lists(&source("lists.json")).unwrap();
    lists.push(("texts".into(), Members::texts([b"a"[..].into(), b"*.a"[..].into()])));
    environment.lists.extend(lists.into_iter().map(|(name, it)| (name, NamedList::new(it))));
    let slow =
        HostFunction::new("slow", vec![Type::Bytes], Type::Bytes, |it, _| Some(it[0].clone()));
    environment.functions.insert("slow".into(), slow);
    environment
});

static RECORDS: LazyLock<Vec<Record>> = LazyLock::new(|| {
    let (scheme, mut generator) = (&ENVIRONMENT.scheme, Generator(fastrand::Rng::with_seed(2)));
    let mut records = material::records("corpora/conformance/records.jsonl", scheme);
    records.truncate(4);
    records.extend(
        (0..3).map(|_| Record::from_json(generator.request().to_string(), scheme).unwrap()),
    );
    records
});

/// Its options vary with `variant`.
pub fn environment(variant: usize) -> Environment {
    let mut environment = ENVIRONMENT.clone();
    environment.regexes = RegexPool::default();
    environment.missing_is_unequal = !variant.is_multiple_of(3);
    environment.fields.normalize_urls = variant.is_multiple_of(5);
    environment
}

/// The verdicts on `records` and a few others, or `None` if the rules are refused.
pub fn verdicts(
    source: &Arc<Source>,
    format: Format,
    environment: &Environment,
    records: &[Record],
) -> Option<Vec<Verdict>> {
    let mut loader = Loader::new(environment);
    loader.load(source, format);
    let linked = Linked::new(
        loader.lists,
        std::iter::empty(),
        environment.limits(),
        &mut loader.diagnostics,
    );
    loader.diagnostics.iter().for_each(checks::diagnostic);
    if loader.diagnostics.iter().any(Diagnostic::is_error) {
        return None;
    }
    let program = Program::compile(linked, environment, source.text().len().is_multiple_of(2));
    program.lint().iter().for_each(checks::diagnostic);
    let (mut scratch, services) = (Scratch::default(), [Services::default(), Services::default()]);
    let verdict = |record| compare(&program, record, &services, &mut scratch);
    Some(records.iter().chain(&*RECORDS).map(verdict).collect())
}

fn compare(
    program: &Program,
    record: &Record,
    services: &[Services; 2],
    scratch: &mut Scratch,
) -> Verdict {
    use Phase::*;
    let (mut request, response) = record.clone().into_parts();
    request.set_time(request.time().unwrap_or(UNIX_EPOCH));
    let response = response.unwrap_or_else(|| Response::new(401));
    let exchange = Exchange::whole(&request, Some(&response));
    let (mut planned, mut plain) = (Verdict::default(), Verdict::default());
    let mut states = [State::default(), State::default()];
    for stage in [RequestHeaders, RequestBody, ResponseHeaders].map(|it| (it, Side::Before)) {
        if plain.ruling.is_none() {
            program.run(stage, (&exchange, &services[0]), (&mut states[0], scratch), &mut planned);
            program.run_plainly(stage, (&exchange, &services[1]), &mut states[1], &mut plain);
        }
    }
    assert_eq!(planned, plain, "{request:?}");
    assert!(!program.cannot_match(&request) || plain == Verdict::default(), "{request:?}");
    plain
}
