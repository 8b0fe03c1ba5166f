//! Lints, traces and profiles of SecLang rules.

mod advice;
mod exclusion;
mod lint;
mod trace;

use tamis_scan::{
    id::Id,
    probe::{Attribution, Work},
};

use crate::model::RuleId;

pub use crate::run::{LinkTrace, ValueTrace};
use crate::{
    Program,
    model::{Link, Rule, Variable},
};
pub use exclusion::{Exemption, write_exclusion};
pub use trace::{Points, RuleOutcome, RuleTrace, Score, Trace};

impl Program {
    /// Attributes the work of [`Self::run_probed`] to rules. `within` is any enclosing scan.
    pub fn attribute(&self, work: Work, within: Option<Work>) -> Attribution {
        let scanned = [Some(work), within].into_iter().find_map(|work| match work {
            Some(Work::Scan(variable)) => Some(Variable::ALL[variable]),
            _ => None,
        });
        let field = scanned.map(|variable| variable.name().to_owned());
        let owner = |check| self.plan.as_ref()?.owner(scanned?, check);
        let position = match work {
            Work::Stage(_) => return Attribution::of(Attribution::READ),
            Work::Scan(_) => return Attribution { field, ..Attribution::of(Attribution::SCAN) },
            Work::Transform(it) | Work::TransformNeeded(it) => {
                let name = format!("t:{}", it.name());
                let memo = field.as_ref().map(|field| format!("{name} of {field}"));
                return Attribution { field, memo, ..Attribution::of(&name) };
            }
            Work::Check(check) => owner(check),
            Work::Rule(position) | Work::Matched(position) => Some(RuleId::new(position)),
            _ => None,
        };
        let Some(position) = position else { return Attribution::default() };
        let links = &self.config.rules[position].links;
        let is_scanned = |link: &&Link| link.targets.iter().any(|it| Some(it.variable) == scanned);
        let link = links.iter().find(is_scanned).unwrap_or(&links[0]);
        let mut variables = link.targets.iter().map(|target| target.variable);
        let (operator, own_field) = match variables.next() {
            None => ("SecAction".into(), None),
            Some(first) if variables.all(|it| it == first) => {
                (link.written.operator_parts().0, Some(first.name()))
            }
            Some(_) => (link.written.operator_parts().0, Some("(several)")),
        };
        let field = field.or(own_field.map(String::from));
        let rules = vec![position.index()];
        Attribution { passed: rules.clone(), rules, field, ..Attribution::of(&operator) }
    }
}

impl Rule {
    fn reads_traffic(&self) -> bool {
        self.links.iter().flat_map(|link| &link.targets).any(|target| target.variable.is_input())
    }
}
