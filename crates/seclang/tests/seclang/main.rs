//! Tests of the language through the crate's interface.

mod evaluation;
mod loading;
mod planner;
mod random;
mod variables;

use std::time::{Duration, UNIX_EPOCH};

use tamis_http::{Exchange, Phase, Request, Response, Services, Verdict};
use tamis_scan::RegexPool;
use tamis_seclang::{Options, Program, RuleFile, State, parse};

/// The planned program and the plain interpreter, each with a store of its own.
struct Twins([(Program, State, Services); 2]);

impl Twins {
    /// Loads `rules` with the engine and both bodies on.
    fn new(rules: &str) -> Self {
        let settings = "SecRuleEngine On\nSecRequestBodyAccess On\nSecResponseBodyAccess On\n";
        Self::load(RuleFile::from_text("rules.conf", format!("{settings}{rules}")))
    }

    fn load(file: RuleFile) -> Self {
        let (files, pool) = ([file], RegexPool::default());
        let options = Options { backtracking_steps: Some(2000), ..Options::default() };
        Self([Program::compile, Program::interpret].map(|make| {
            let (config, _) =
                parse(&files, &options, &pool).unwrap_or_else(|errors| panic!("{errors:#?}"));
            (make(config), State::default(), Services::default())
        }))
    }

    /// The verdicts of the planned program and of the interpreter.
    fn both(&mut self, request: &Request, response: Option<&Response>) -> [Verdict; 2] {
        use Phase::*;
        let exchange = Exchange::whole(request, response);
        self.0.each_mut().map(|(program, state, services)| {
            let mut verdict = Verdict::default();
            for phase in [RequestHeaders, RequestBody, ResponseHeaders, ResponseBody, Logging] {
                if response.is_some() || !matches!(phase, ResponseHeaders | ResponseBody) {
                    program.run(phase, &exchange, state, services, &mut verdict);
                }
            }
            verdict
        })
    }

    fn verdict(&mut self, request: &Request, response: Option<&Response>) -> Verdict {
        let [planned, plain] = self.both(request, response);
        assert_eq!(planned, plain, "{request:?}");
        planned
    }

    /// The verdict on `request`, in brief.
    fn on(&mut self, request: &Request) -> String {
        brief(&self.verdict(request, None))
    }

    fn get(&mut self, uri: &str) -> String {
        self.on(&Request::new("GET", uri))
    }
}

/// The id of each match, with its message if it has one, and then any action and status.
fn brief(verdict: &Verdict) -> String {
    let matches =
        verdict.matches.iter().map(|found| match &*found.detail.as_ref().unwrap().message {
            "" => found.id.to_string(),
            message => format!("{}({message})", found.id),
        });
    let ruling = verdict.ruling.iter().map(|it| format!("{} {}", it.action, it.reply.status()));
    matches.chain(ruling).collect::<Vec<_>>().join(" ")
}

fn post(content_type: &str, body: &str) -> Request {
    let mut request = Request::new("POST", "/");
    request.add_header("Content-Type", content_type).set_body(body);
    request
}

fn at_second(second: u64, mut request: Request) -> Request {
    request.set_time(UNIX_EPOCH + Duration::from_secs(second));
    request
}

const FORM: &str = "application/x-www-form-urlencoded";
