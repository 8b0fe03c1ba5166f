//! Collects the facts about rules on which `tamis profile` bases its advice.

use regex_syntax::hir::Hir;
use tamis_scan::{
    Matcher,
    analysis::{Anchor, LiteralPattern, Pipeline, Simplification},
};

use crate::{
    Program,
    model::{Link, Operator},
    pcre,
};

impl Program {
    pub fn pipelines(&self) -> Vec<Pipeline> {
        let mut pipelines = Vec::new();
        for rule in &self.config.rules {
            for link in &rule.links {
                let inputs = link.targets.iter().map(|it| it.variable).filter(|it| it.is_input());
                pipelines.extend(inputs.map(|variable| Pipeline {
                    rule: rule.name.clone(),
                    field: variable.name().into(),
                    chain: link.transforms.clone(),
                }));
            }
        }
        pipelines
    }

    pub fn simplifications(&self) -> Vec<Simplification> {
        let of_rules = self.config.rules.iter().flat_map(|rule| {
            rule.links.iter().filter(|link| !link.capture).filter_map(|link| {
                let replacement = plain_operator(&LiteralPattern::of(&link.regex()?)?)?;
                let replacement = negated_as(link, replacement);
                let regex = link.written.operator_parts().1;
                Some(Simplification { rule: rule.name.clone(), regex, replacement })
            })
        });
        of_rules.collect()
    }
}

impl Link {
    pub(super) fn regex(&self) -> Option<Hir> {
        let Operator::Match(Matcher::Regex(_)) = self.operator else { return None };
        let pattern = self.written.operator_parts().1;
        pcre::translate(pattern.as_bytes(), false).ok()
    }
}

fn negated_as(link: &Link, operator: String) -> String {
    if link.negated { operator.replacen('@', "!@", 1) } else { operator }
}

fn plain_operator(form: &LiteralPattern) -> Option<String> {
    let is_spellable = |text: &String| {
        !text.is_empty()
            && text.bytes().all(|it| it.is_ascii_graphic() && !br#""\%|"#.contains(&it))
    };
    let is_anchored = (form.start != Anchor::None, form.end != Anchor::None);
    let operator = match (is_anchored, form.texts.len(), form.ignores_case) {
        _ if !form.texts.iter().all(is_spellable) => return None,
        ((false, false), _, true) => "@pm",
        ((false, false), 1, false) => "@contains",
        ((true, false), 1, false) => "@beginsWith",
        ((false, true), 1, false) => "@endsWith",
        ((true, true), 1, false) => "@streq",
        _ => return None,
    };
    let by_line = [form.start, form.end].contains(&Anchor::Line);
    let proviso = if by_line { ", if the value is always one line" } else { "" };
    Some(format!("\"{operator} {}\"{proviso}", form.texts.join(" ")))
}
