//! The planned program does what the plain interpreter does.

use serde_json::Value;
use tamis_diagnostic::Source;
use tamis_filter::{
    Environment, HostFunction, Linked, NamedList, Program, Scratch, Side, State,
    expr::Members,
    rules::{Format, Loader},
};
use tamis_http::{Exchange, Phase, Services, Type, Verdict};
use tamis_traffic::Record;

use crate::generate::Generator;

fn compile(rules: &Value, environment: &Environment, in_two_phases: bool) -> Program {
    let mut loader = Loader::new(environment);
    loader.load(&Source::new("rules", format!("{rules:#}")), Format::Json);
    let linked =
        Linked::new(loader.lists, std::iter::empty(), &Default::default(), &mut loader.diagnostics);
    assert!(loader.diagnostics.is_empty(), "{:?}", loader.diagnostics);
    Program::compile(linked, environment, in_two_phases)
}

#[test]
fn random_rule_sets_on_random_requests() {
    let mut environment = Environment::default();
    environment.lists.insert(
        "texts".into(),
        NamedList::new(Members::texts([b"a"[..].into(), b"*.a"[..].into()])),
    );
    let slow =
        HostFunction::new("slow", vec![Type::Bytes], Type::Bytes, |it, _| Some(it[0].clone()));
    environment.functions.insert("slow".into(), slow);
    let (mut scratch, mut matches, mut screened) = (Scratch::default(), 0, 0);
    let rounds = std::env::var("TAMIS_ROUNDS").map_or(200, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let mut generator = Generator(fastrand::Rng::with_seed(seed));
        environment.missing_is_unequal = seed % 3 > 0;
        environment.fields.normalize_urls = seed % 5 == 0;
        let rules: Value =
            (0..[1, 3, 12, 30, 80][seed as usize % 7 % 5]).map(|_| generator.rule()).collect();
        let program = compile(&rules, &environment, seed % 2 == 0);
        let services = [Services::default(), Services::default()];
        for _ in 0..12 {
            let request = generator.request().to_string();
            let record = Record::from_json(&request, &environment.scheme).unwrap();
            let exchange = Exchange::whole(record.request(), None);
            let (mut planned, mut plain) = (Verdict::default(), Verdict::default());
            let mut states = [State::default(), State::default()];
            for stage in [(Phase::RequestHeaders, Side::Before), (Phase::RequestBody, Side::Before)]
            {
                if plain.ruling.is_none() {
                    program.run(
                        stage,
                        (&exchange, &services[0]),
                        (&mut states[0], &mut scratch),
                        &mut planned,
                    );
                    program.run_plainly(
                        stage,
                        (&exchange, &services[1]),
                        &mut states[1],
                        &mut plain,
                    );
                }
            }
            assert_eq!(planned, plain, "seed {seed}: {request}\n{rules:#}");
            assert!(
                !program.cannot_match(record.request()) || plain == Verdict::default(),
                "seed {seed}"
            );
            screened += usize::from(program.cannot_match(record.request()));
            matches += plain.matches.len();
        }
    }
    assert!(
        matches as u64 > 30 * rounds && screened > 10,
        "{matches} matches, {screened} screened"
    );
}

#[test]
fn damaged_expressions_are_refused_or_accepted_without_a_panic() {
    let (environment, mut generator) =
        (Environment::default(), Generator(fastrand::Rng::with_seed(1)));
    let mut refused = 0;
    for _ in 0..4000 {
        let mut text = generator.part('c', 3);
        for _ in 0..2 {
            let at = text.floor_char_boundary(generator.0.usize(..text.len()));
            let end = text.ceil_char_boundary(at + generator.0.usize(..3));
            text.replace_range(
                at..end,
                generator
                    .0
                    .choice(["é", "\"", "\\", "[", "(", ")", "r#", "$", "..", "-", "&", " ", "“"])
                    .unwrap(),
            );
        }
        if let Err(fault) = environment.condition(&text) {
            assert!(text.get(fault.span.clone()).is_some(), "{text}: {fault:?}");
            refused += 1;
        }
    }
    assert!(refused > 2000, "{refused}");
}
