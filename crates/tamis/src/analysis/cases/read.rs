//! Files of cases, in YAML, JSON or JSON Lines.

use std::sync::Arc;

use tamis_diagnostic::{Diagnostic, Source};
use tamis_filter::{
    Fault,
    document::{Kind, Node, parse_json, parse_yaml},
    rules::Format,
};
use tamis_traffic::members;

use super::{
    Case, Expectation,
    request::{self, refuse_unknown_keys},
};
use crate::{Action, LoadError, Scheme};

const CASE_KEYS: [&str; 5] = ["name", "description", "request", "response", "expect"];
const EXPECTATION_KEYS: [&str; 5] = ["action", "rule", "matched", "must_match", "must_not_match"];

const ACTIONS: [Action; 7] = [
    Action::Allow,
    Action::Block,
    Action::Challenge,
    Action::JsChallenge,
    Action::ManagedChallenge,
    Action::Redirect,
    Action::ServeError,
];

impl Case {
    /// Reads every case of a file, which errors call `name`. `scheme` types the requests' `fields`.
    pub fn parse_all(
        name: &str,
        text: impl AsRef<[u8]>,
        scheme: &Scheme,
    ) -> Result<Vec<Self>, LoadError> {
        let source = Source::decode(name, text.as_ref()).map_err(|it| LoadError::faulty([it]))?;
        let (mut cases, mut errors) = (Vec::new(), Vec::new());
        for (offset, root) in roots(source.text(), scheme) {
            let place = |fault: Fault| -> Diagnostic {
                let span = offset + fault.span.start..offset + fault.span.end;
                Fault { span, ..fault }.error(&source)
            };
            match root.as_ref().map_err(Fault::clone).and_then(nodes) {
                Err(fault) => errors.push(place(fault)),
                Ok(nodes) => {
                    nodes.iter().for_each(|node| match case(node, &source, offset, scheme) {
                        Ok(case) => cases.push(case),
                        Err(fault) => errors.push(place(fault)),
                    })
                }
            }
        }
        if cases.is_empty() && errors.is_empty() {
            errors.push(Diagnostic::error(&source, 0..0, "the file holds no case"));
        }
        if errors.is_empty() { Ok(cases) } else { Err(LoadError::faulty(errors)) }
    }
}

/// The documents of a file, each with the offset that its spans count from.
fn roots(text: &str, scheme: &Scheme) -> Vec<(usize, Result<Node, Fault>)> {
    let lines = text.split(['\n', '\r']).map(str::trim);
    let is_comment = |line: &str| line.starts_with('#') || line.starts_with("//");
    let lines = lines.filter(|line| !line.is_empty() && !is_comment(line));
    let is_json_line = |line: &str| line.starts_with(['{', '[']) && parse_json(line).is_ok();
    if lines.clone().next().is_some_and(is_json_line) {
        lines.map(|line| (line.as_ptr().addr() - text.as_ptr().addr(), parse_json(line))).collect()
    } else if Format::of(text.as_bytes(), scheme) == Format::Json {
        vec![(0, parse_json(text))]
    } else {
        match parse_yaml(text, &Default::default()) {
            Ok(roots) => roots.into_iter().map(|root| (0, Ok(root))).collect(),
            Err(fault) => vec![(0, Err(fault))],
        }
    }
}

fn nodes(root: &Node) -> Result<&[Node], Fault> {
    match &root.kind {
        Kind::Null => Ok(&[]),
        Kind::List(cases) => Ok(cases),
        Kind::Map(_) if root.has("cases") => match root.typos(&["cases"]).next() {
            Some(slip) => Err(slip),
            None => root.require("cases")?.list(),
        },
        Kind::Map(_) => Ok(std::slice::from_ref(root)),
        _ => Err(root.fault("expected a list of cases")),
    }
}

/// Without `request` or `expect`, their members may stand in the case itself, as `eval` prints them.
fn case(node: &Node, source: &Arc<Source>, offset: usize, scheme: &Scheme) -> Result<Case, Fault> {
    let (sent, expect) = (node.get("request")?, node.get("expect")?);
    let mut known = CASE_KEYS.to_vec();
    match sent {
        Some(sent) => refuse_unknown_keys(sent, members::REQUEST)?,
        None => known.extend(members::REQUEST),
    }
    if expect.is_none() {
        known.extend(EXPECTATION_KEYS.iter().chain(members::VERDICT));
    }
    known.sort_unstable();
    known.dedup();
    refuse_unknown_keys(node, &known)?;

    let expected = match expect {
        Some(word @ Node { kind: Kind::Plain(_) | Kind::Quoted(_), .. }) => {
            Expectation { action: Some(action(word)?), ..Expectation::default() }
        }
        Some(expect) => refuse_unknown_keys(expect, &EXPECTATION_KEYS).and(expectation(expect))?,
        None => expectation(node)?,
    };
    let start = node.members()?.first().map_or(node, |(key, _)| key);
    if expected == Expectation::default() {
        return Err(start
            .fault("the case expects nothing")
            .help("add `expect: block`, for example"));
    }
    Ok(Case {
        name: node.read("name", Node::text)?.map(String::from),
        file: source.name().into(),
        line: source.line(offset + start.span.start),
        record: request::read(sent.unwrap_or(node), node.get("response")?, scheme)?,
        expected,
    })
}

fn action(node: &Node) -> Result<Action, Fault> {
    node.choice("action", &ACTIONS.map(|action| (action.name(), action))).map_err(
        |fault| match node.text() {
            Ok("log" | "skip") => fault.help("such a rule decides nothing; name it in `matched`"),
            _ => fault,
        },
    )
}

fn expectation(node: &Node) -> Result<Expectation, Fault> {
    let ids = |node: &Node| node.text().map(|id| vec![id.into()]).or_else(|_| node.texts());
    let names_rule = node.members()?.iter().any(|(key, _)| key.is_one_of(&["rule"]));
    Ok(Expectation {
        action: node.read("action", action)?,
        rule: names_rule.then_some(node.read("rule", Node::text)?.map(String::from)),
        matched: node.read("matched", ids)?,
        must_match: node.read("must_match", ids)?.unwrap_or_default(),
        must_not_match: node.read("must_not_match", ids)?.unwrap_or_default(),
    })
}
