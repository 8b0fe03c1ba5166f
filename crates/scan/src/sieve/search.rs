//! Runs the selected checks of a sieve on one value.

use super::{
    NodeSet, Selection, Sieve,
    chains::{NodeId, TransformUses, members},
    classes::{CAPITAL, Classes, alphabet_of, classify},
    clauses::{ClauseScratch, Haystack, MatcherId},
};
use crate::{
    CheckId, Transform,
    id::{Id, IdSet},
    probe::{Probe, Work},
    search::LowercaseText,
};

/// Buffers for [`Sieve::search`]. One can be reused with any sieve.
#[derive(Debug, Default)]
pub struct SieveScratch {
    pending: PendingTexts,
    lowercase: LowercaseText,
    clauses: ClauseScratch,
    tried: IdSet<MatcherId>,
}

/// The transformed texts that have yet to be searched, and spare buffers for more.
#[derive(Debug, Default)]
struct PendingTexts {
    texts: Vec<(Vec<u8>, TextNodes)>,
    spare: Vec<Vec<u8>>,
}

/// The trie nodes that share one text, until the transformation of one of them changes it.
#[derive(Clone, Copy, Debug, Default)]
struct TextNodes {
    nodes: NodeSet,
    /// The nodes whose transformation produced the text, and so must not be applied again.
    done: NodeSet,
}

/// A text and its lower-cased form share one scan. These index the two forms.
const ORIGINAL: usize = 0;
const LOWERCASE: usize = 1;

/// The result of a transformation: one of the current text's two forms, or a pending text.
enum Transformed {
    Form(usize),
    Pending(usize),
}

impl Sieve {
    /// Calls `report` once for each selected check that matches, with the text that it matched.
    #[inline]
    pub fn search(
        &self,
        value: &[u8],
        selection: &Selection,
        scratch: &mut SieveScratch,
        report: impl FnMut(CheckId, &[u8]),
    ) {
        self.search_probed(value, selection, scratch, (), report);
    }

    #[inline]
    pub fn search_probed(
        &self,
        value: &[u8],
        selection: &Selection,
        scratch: &mut SieveScratch,
        probe: impl Probe,
        mut report: impl FnMut(CheckId, &[u8]),
    ) {
        let chains = std::iter::once(&selection.indexed)
            .flat_map(|it| it.ones())
            .flat_map(|check| &self.checks[check].chain);
        probe.count(chains.map(|&transform| Work::TransformNeeded(transform)));
        for &check in &selection.plain {
            let _span = probe.span(Work::Check(check));
            self.run_check(check, value, &mut scratch.pending.spare, &mut report);
        }
        if selection.nodes != 0 {
            self.search_indexed(value, selection, scratch, probe, &mut report);
        }
    }

    fn run_check(
        &self,
        id: CheckId,
        value: &[u8],
        spare: &mut Vec<Vec<u8>>,
        report: &mut dyn FnMut(CheckId, &[u8]),
    ) {
        let check = &self.checks[id];
        spare.resize_with(spare.len().max(2), Vec::new);
        let [current, next, ..] = &mut spare[..] else { return };
        let mut changed = false;
        for &transform in &check.chain {
            if self.unicode_map.apply(transform, if changed { current } else { value }, next) {
                std::mem::swap(current, next);
                changed = true;
            }
        }
        let text = if changed { current } else { value };
        if self.matchers[check.matcher].is_match(text) {
            report(id, text);
        }
    }

    fn search_indexed(
        &self,
        value: &[u8],
        selection: &Selection,
        scratch: &mut SieveScratch,
        probe: impl Probe,
        report: &mut dyn FnMut(CheckId, &[u8]),
    ) {
        scratch.pending.texts.clear();
        let shared = TextNodes { nodes: selection.nodes, done: 1 };
        self.search_text(value, shared, selection, scratch, probe, report);
        while !scratch.pending.texts.is_empty() {
            // Oldest first, so that equal texts from different chains have time to merge.
            let (text, shared) = scratch.pending.texts.remove(0);
            self.search_text(&text, shared, selection, scratch, probe, report);
            scratch.pending.spare.push(text);
        }
    }

    fn search_text(
        &self,
        text: &[u8],
        shared: TextNodes,
        selection: &Selection,
        SieveScratch { pending, lowercase, clauses, tried }: &mut SieveScratch,
        probe: impl Probe,
        report: &mut dyn FnMut(CheckId, &[u8]),
    ) {
        let classes = classify(text);
        lowercase.set(text);
        let forms = [text, lowercase.text()];
        let owners = self.split_by_transforms(forms, classes, shared, pending, probe);
        let uses = |matcher: MatcherId| {
            let uses = self.uses.get(matcher).iter();
            uses.filter(|&&(check, _)| selection.indexed.contains(check.index()))
        };

        if text.len() <= self.max_equal_len {
            for (form, nodes) in forms.into_iter().zip(owners) {
                if nodes & selection.equality_nodes == 0 {
                    continue;
                }
                let matchers = self.equals.get(form).into_iter().flatten();
                let uses = matchers.flat_map(|&matcher| uses(matcher));
                for &(check, _) in uses.filter(|(_, node)| nodes & node.bit() != 0) {
                    report(check, form);
                }
            }
        }

        tried.reset(self.matchers.len());
        let haystack =
            Haystack { text: lowercase, classes, nodes: owners[ORIGINAL] | owners[LOWERCASE] };
        let index = self.index_by_alphabet[alphabet_of(classes) as usize];
        self.indexes[index].candidates(haystack, &selection.selected[index], clauses, |matcher| {
            if !tried.insert(matcher) {
                return;
            }
            let mut results = [None; 2];
            for &(check, node) in uses(matcher) {
                let Some(form) = owners.iter().position(|nodes| nodes & node.bit() != 0) else {
                    continue;
                };
                let _span = probe.span(Work::Check(check));
                let run = || self.matchers[matcher].is_match(forms[form]);
                if *results[form].get_or_insert_with(run) {
                    report(check, forms[form]);
                }
            }
        });
    }

    /// Runs the transformations that may change the text. Where one does, its part of the trie
    /// moves to a pending text. Returns the nodes that stay with each of the two forms.
    #[inline]
    fn split_by_transforms(
        &self,
        forms: [&[u8]; 2],
        classes: Classes,
        shared: TextNodes,
        pending: &mut PendingTexts,
        probe: impl Probe,
    ) -> [NodeSet; 2] {
        let mut owners = [shared.nodes, 0];
        let mut active = self.chains.active(classes) & shared.nodes & !shared.done;
        // For each form, the nodes whose transformation is known to leave it unchanged.
        let mut unchanged: [NodeSet; 2] = [0; 2];
        while active != 0 {
            let first = NodeId::new(active.trailing_zeros() as usize);
            let form = if owners[LOWERCASE] & first.bit() != 0 { LOWERCASE } else { ORIGINAL };
            let &TransformUses { transform, nodes, required_bytes } =
                self.chains.transform_into(first);
            let similar = nodes & active & owners[form];
            let result = if unchanged[form] & first.bit() != 0 {
                Transformed::Form(form)
            } else if matches!(transform, Transform::Lowercase | Transform::CmdLine)
                && required_bytes & classes == CAPITAL
            {
                Transformed::Form(LOWERCASE)
            } else {
                let _span = probe.span(Work::Transform(transform));
                self.apply(transform, forms, form, pending)
            };
            // The result holds for every node with this transformation and no undecided ancestor.
            let (mut settled, mut moved) = (0, 0);
            for node in members(similar).filter(|&it| self.chains.path_to(it) & active == it.bit())
            {
                settled |= node.bit();
                moved |= self.chains.subtree(node) & owners[form];
            }
            active &= !settled;
            owners[form] &= !moved;
            match result {
                Transformed::Form(to) => {
                    owners[to] |= moved;
                    if to == form {
                        unchanged[form] |= nodes;
                    }
                }
                Transformed::Pending(number) => {
                    let (_, target) = &mut pending.texts[number];
                    target.nodes |= moved;
                    target.done |= settled;
                    active &= !moved;
                }
            }
        }
        owners
    }

    fn apply(
        &self,
        transform: Transform,
        forms: [&[u8]; 2],
        form: usize,
        PendingTexts { texts, spare }: &mut PendingTexts,
    ) -> Transformed {
        let mut out = spare.pop().unwrap_or_default();
        let result = if !self.unicode_map.apply(transform, forms[form], &mut out) {
            Transformed::Form(form)
        } else if out == forms[LOWERCASE] {
            Transformed::Form(LOWERCASE)
        } else if let Some(number) = texts.iter().position(|(text, _)| *text == out) {
            Transformed::Pending(number)
        } else {
            texts.push((out, TextNodes::default()));
            return Transformed::Pending(texts.len() - 1);
        };
        spare.push(out);
        result
    }
}
