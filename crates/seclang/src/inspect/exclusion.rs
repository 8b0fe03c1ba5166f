//! Writes a rule that exempts one request from other rules. The client's bytes are always escaped.

use std::{collections::BTreeSet, sync::Arc};

use tamis_http::{
    Request,
    multipart::cut,
    target::{Reading, split_query},
};
use tamis_scan::percent::{self, Plus};

use super::{RuleOutcome, RuleTrace, Trace, ValueTrace};
use crate::model::Variable;

/// If a rule matched more values than this, the whole rule is removed rather than each target.
const MAX_TARGETS: usize = 16;

/// A rule to remove, or one target of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exemption {
    pub rule: Arc<str>,
    pub target: Option<String>,
    /// The rule alone is enough to stop the request.
    pub is_decisive: bool,
}

impl Trace<'_> {
    /// Whether a rule stopped the request, or would have with `SecRuleEngine On`.
    pub fn is_stopped(&self) -> bool {
        self.rules.iter().any(|rule| rule.stops)
    }

    /// Returns the exemptions to add to those already `known`. Rules that only compare anomaly
    /// scores are never exempted.
    pub fn exemptions(&self, known: &[Exemption]) -> Vec<Exemption> {
        let points = |rule: &RuleTrace, score: usize| -> i64 {
            let own = rule.points.iter().filter(|it| it.score == score);
            let counted = own.filter(|it| self.scores[score].counts(**it));
            counted.fold(0, |sum, points| sum.saturating_add(points.amount))
        };
        let is_direct = |rule: &RuleTrace| rule.stops && rule.reads_traffic;
        let contributes =
            |rule: &&RuleTrace| is_direct(rule) || (0..2).any(|it| points(rule, it) > 0);
        let mut contributors: Vec<&RuleTrace> = self.rules.iter().filter(contributes).collect();
        if contributors.is_empty() {
            contributors.extend(
                self.rules
                    .iter()
                    .filter(|it| it.outcome == RuleOutcome::Matched && it.reads_traffic),
            );
        }

        let mut found = Vec::new();
        for rule in contributors {
            let reaches = |it: usize| {
                self.scores[it].threshold.is_some_and(|limit| points(rule, it) >= limit)
            };
            let is_decisive = is_direct(rule) || (0..2).any(reaches);
            let exemption = |target| Exemption { rule: rule.id.clone(), target, is_decisive };
            let values = rule.links.iter().take(1).flat_map(|head| &head.values);
            let hits = values.filter(|it| !it.hits.is_empty());
            let mut targets: Vec<String> =
                hits.map(target).collect::<Option<_>>().unwrap_or_default();
            targets.sort_unstable();
            targets.dedup();
            let is_tried = |target: &String| {
                known.iter().any(|it| it.rule == rule.id && it.target.as_ref() == Some(target))
            };
            if targets.is_empty() || targets.len() > MAX_TARGETS || targets.iter().any(is_tried) {
                found.push(exemption(None));
            } else {
                // In a chain, some hits of the first link may have played no part in the match.
                let is_decisive = is_decisive && (rule.links.len() == 1 || targets.len() == 1);
                let narrow =
                    targets.into_iter().map(|it| Exemption { is_decisive, ..exemption(Some(it)) });
                found.extend(narrow);
            }
        }
        found
    }
}

/// Spells a value as a target to remove. Returns `None` if it is not a value from the traffic.
fn target(value: &ValueTrace) -> Option<String> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.[]".contains(byte);
    let name = value.variable.name();
    (value.variable.is_input() && !value.is_count).then(|| match &value.key {
        None => name.into(),
        Some(key)
            if value.variable == Variable::Xml || (!key.is_empty() && key.iter().all(is_plain)) =>
        {
            format!("{name}:{}", String::from_utf8_lossy(key))
        }
        Some(key) => format!("{name}:/{}/", exact_regex(key)),
    })
}

fn exact_regex(text: &[u8]) -> String {
    let spell = |&byte: &u8| match byte.is_ascii_alphanumeric() || byte == b'_' {
        true => char::from(byte).to_string(),
        false => format!(r"\x{byte:02x}"),
    };
    format!(r"\A{}\z", text.iter().map(spell).collect::<String>())
}

fn equality(text: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-~+=:@,".contains(byte);
    match !text.is_empty() && text.iter().all(is_plain) {
        true => format!("@streq {}", String::from_utf8_lossy(text)),
        false => format!("@rx {}", exact_regex(text)),
    }
}

/// Writes a rule, numbered `id`, that applies `exemptions` to the method and path of `request`.
pub fn write_exclusion(id: u64, request: &Request, exemptions: &[Exemption]) -> String {
    // The request passes only if the rule applies in every reading of its path.
    let sent = cut(cut(request.uri(), b'#').0, b'?').0;
    let readings = Reading::ALL.map(|reading| reading.of(split_query(sent).0));
    let paths = BTreeSet::from_iter(readings.iter().map(Vec::as_slice).chain([sent]).map(|path| {
        let mut decoded = Vec::new();
        percent::decode(path, Plus::Literal, &mut decoded);
        decoded
    }));
    let path_test = match &Vec::from_iter(paths)[..] {
        [path] => equality(path),
        paths => {
            format!("@rx {}", Vec::from_iter(paths.iter().map(|it| exact_regex(it))).join("|"))
        }
    };
    let mut text = format!(
        "SecRule REQUEST_FILENAME \"{}\" \\\n    \"id:{id},phase:1,pass,nolog,t:none,chain\"\n    \
         SecRule REQUEST_METHOD \"{}\" \\\n        \"t:none",
        path_test,
        equality(request.method()),
    );
    for Exemption { rule, target, .. } in exemptions {
        let is_whole = |it: &Exemption| it.rule == *rule && it.target.is_none();
        let control = match target {
            Some(_) if exemptions.iter().any(is_whole) => continue,
            Some(target) => format!("ruleRemoveTargetById={rule};{target}"),
            None => format!("ruleRemoveById={rule}"),
        };
        text += &format!(",\\\n        ctl:{control}");
    }
    text + "\"\n"
}
