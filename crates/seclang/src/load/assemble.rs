//! The last step of loading, which applies edits, sorts rules into phases and resolves skips.

use std::{collections::HashMap, ops::Range};

use tamis_diagnostic::Diagnostic;
use tamis_scan::id::Id;

use super::{Loader, Site, actions::Action, draft::Draft, edits::Ids, rule_filter::RuleFilter};
use crate::model::{Config, Effect, PHASES, Processor, Removal, RuleId, Variable, Variables};

impl Loader<'_> {
    pub(super) fn assemble(mut self) -> (Config, Vec<Diagnostic>) {
        let (named_by_ctls, idle_edit) = self.make_edits();
        let idle_edit = idle_edit.map(|site| (site.source, site.span));
        let (mentions, unpicked_processors) = self.mentions();
        let mut drafts: Vec<(usize, Draft)> =
            std::mem::take(&mut self.drafts).into_iter().enumerate().collect();
        drafts.sort_by_key(|(_, draft)| draft.phase);
        let successors = self.successors(&drafts);

        // A removed rule still counts for `skip`, so positions are worked out only now.
        let mut positions = vec![RuleId::default()];
        for (_, draft) in &drafts {
            let last = positions[positions.len() - 1];
            positions.push(if draft.removed { last } else { last.next() });
        }
        let phases = std::array::from_fn(|phase| {
            let range = phase_range(&drafts, phase);
            positions[range.start]..positions[range.end]
        });
        let mut by_file_order = vec![None; drafts.len()];
        for ((in_file, draft), &position) in drafts.iter().zip(&positions) {
            by_file_order[*in_file] = (!draft.removed).then_some(position.index());
        }
        let removals = self.context.removals.into_iter().zip(named_by_ctls).map(|(ctl, named)| {
            let rules = named.into_iter().filter_map(|in_file| by_file_order[in_file]).collect();
            Removal { rules, target: ctl.target }
        });
        let removals = removals.collect();

        let (mut rules, mut reads) = (Vec::new(), Variables::default());
        for ((_, draft), successor) in
            drafts.into_iter().zip(successors).filter(|((_, draft), _)| !draft.removed)
        {
            let phase_warning = draft.phase_warning();
            let defaults = &self.defaults[draft.phase];
            match draft.finish(defaults, positions[successor], &self.context.slots) {
                Ok(rule) => {
                    rule.reads().for_each(|variable| reads.insert(variable));
                    rules.push(rule);
                    self.diagnostics.extend(phase_warning);
                }
                Err(error) => self.diagnostics.push(error),
            }
        }
        let environment = std::env::vars_os()
            .filter(|_| reads.contains(Variable::Env))
            .map(|(name, value)| (name.into_encoded_bytes(), value.into_encoded_bytes()))
            .collect();
        let (settings, slots) = (self.settings, self.context.slots);
        let named_paths = self.context.named_paths.take().into_iter().collect();
        (
            Config {
                settings,
                rules,
                phases,
                slots,
                removals,
                reads,
                mentions,
                unpicked_processors,
                environment,
                named_paths,
                idle_edit,
            },
            self.diagnostics,
        )
    }

    /// The variables that the rules as written test, and the processors that none of them picks.
    fn mentions(&self) -> (Variables, Vec<Processor>) {
        let (mut variables, mut unpicked) =
            (Variables::default(), vec![Processor::Json, Processor::Xml]);
        for link in self.drafts.iter().flat_map(|draft| &draft.links) {
            link.targets.included.iter().for_each(|target| variables.insert(target.variable));
            for action in &link.actions {
                unpicked.retain(|it| !matches!(action, Action::Effect(Effect::Processor(picked)) if picked == it));
            }
        }
        (variables, unpicked)
    }

    /// Applies the edits, to earlier and later rules. Returns the drafts that each `ctl` selects,
    /// and the first edit that selects none.
    fn make_edits(&mut self) -> (Vec<Vec<usize>>, Option<Site>) {
        let mut idle = None;
        let ids: Ids = self.drafts.iter().map(|draft| draft.id).zip(0..).collect();
        let mut select = |filter: &RuleFilter, site: &Site, drafts: &[Draft]| {
            let named = filter.select(drafts, &ids);
            if named.is_empty() {
                self.diagnostics.push(site.warning("this names no rule, so it changes nothing"));
                idle.get_or_insert_with(|| site.clone());
            }
            named
        };
        for (filter, edit, site) in &self.edits {
            for at in select(filter, site, &self.drafts) {
                edit.apply(&mut self.drafts[at]);
            }
        }
        let ctls = self.context.removals.iter().zip(&self.removal_sites);
        (ctls.map(|(ctl, site)| select(&ctl.filter, site, &self.drafts)).collect(), idle)
    }

    /// Returns, for each draft, the index of the one that runs after it matches. Each draft is
    /// given with its index in file order, which tells where it is relative to the markers.
    fn successors(&mut self, drafts: &[(usize, Draft)]) -> Vec<usize> {
        let mut markers: HashMap<&[u8], Vec<usize>> = HashMap::new();
        for (name, rules_before) in &self.markers {
            markers.entry(name).or_default().push(*rules_before);
        }
        let mut successors = Vec::with_capacity(drafts.len());
        for phase in 0..PHASES {
            let Range { start, end } = phase_range(drafts, phase);
            for (index, (in_file, draft)) in (start..).zip(&drafts[start..end]) {
                let (marker, count) = draft.skips();
                let landing = marker.map_or(index + 1, |name| {
                    let places = markers.get(name).map_or(&[][..], Vec::as_slice);
                    match places.get(places.partition_point(|rules_before| rules_before <= in_file))
                    {
                        Some(place) => {
                            start + drafts[start..end].partition_point(|(other, _)| other < place)
                        }
                        None => {
                            let name = crate::syntax::quoted(name);
                            let warning = format!(
                                "no marker {name} follows, so a match skips the rest of the phase"
                            );
                            self.diagnostics
                                .extend((!draft.removed).then(|| draft.site.warning(warning)));
                            end
                        }
                    }
                });
                successors.push(landing.saturating_add(count).min(end));
            }
        }
        successors
    }
}

fn phase_range(drafts: &[(usize, Draft)], phase: usize) -> Range<usize> {
    let first = |phase| drafts.partition_point(|(_, draft)| draft.phase < phase);
    first(phase)..first(phase + 1)
}
