//! Warnings that take a closer look than loading does.

use crate::{Diagnostic, RuleSet};

/// Finds rules that can never match, duplicates, rules that an earlier one shadows, regexes that
/// no prefilter can guard, and standard fields that no server sets. These are apart from [`RuleSet::warnings`].
///
/// ```
/// use tamis::{RuleSet, analysis::lint};
///
/// let rules = RuleSet::parse(r#"lower(http.host) eq "Example.com""#)?;
/// assert_eq!(lint(&rules)[0].message(), "this rule can never match");
/// # Ok::<(), tamis::LoadError>(())
/// ```
pub fn lint(rules: &RuleSet) -> Vec<Diagnostic> {
    let seclang = rules.0.seclang.iter().flat_map(|program| program.lint());
    rules.0.filter.lint().into_iter().chain(rules.lint_fields()).chain(seclang).collect()
}
