//! What the tools for analysts need to know of SecLang rules.

mod advice;
mod exclusion;
mod lint;
mod trace;

use tamis_scan::probe::{Account, Work};

pub use crate::run::{LinkTrace, ValueTrace};
use crate::{
    Program,
    model::{Link, Rule, Variable},
};
pub use exclusion::{Exemption, write_exclusion};
pub use trace::{Fate, Points, RuleTrace, Score, Trace};

impl Program {
    /// Whom to put the work of [`Self::run_probed`] down to. `within` is the scan that it was part of.
    pub fn account(&self, work: Work, within: Option<Work>) -> Account {
        let scanned = [Some(work), within].into_iter().find_map(|work| match work {
            Some(Work::Scan(variable)) => Some(Variable::ALL[variable]),
            _ => None,
        });
        let field = scanned.map(|variable| variable.name().to_owned());
        let owner = |check| self.plan.as_ref()?.owner(scanned?, check);
        let position = match work {
            Work::Stage(_) => return Account::of(Account::READ),
            Work::Scan(_) => return Account { field, ..Account::of(Account::SCAN) },
            Work::Transform(it) | Work::Wanted(it) => {
                let name = format!("t:{}", it.name());
                let memo = field.as_ref().map(|field| format!("{name} of {field}"));
                return Account { field, memo, ..Account::of(&name) };
            }
            Work::Check(check) => owner(check),
            Work::Rule(position) | Work::Matched(position) => Some(position),
            _ => None,
        };
        let Some(position) = position else { return Account::default() };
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
        Account { rules: vec![position], admitted: vec![position], field, ..Account::of(&operator) }
    }
}

impl Rule {
    fn reads_traffic(&self) -> bool {
        self.links.iter().flat_map(|link| &link.targets).any(|target| target.variable.is_input())
    }
}
