//! Takes one value through a sieve.

use super::{
    Nodes, Selection, Sieve,
    chains::Step,
    classes::{CAPITAL, Classes, alphabet_of, classify},
    clues::{ClueScratch, Evidence},
    ones,
};
use crate::{
    Transform,
    marks::Marks,
    probe::{Probe, Work},
    search::Folded,
};

/// Working memory, which any sieve can use.
#[derive(Debug, Default)]
pub struct SieveScratch {
    pending: Pending,
    folded: Folded,
    clues: ClueScratch,
    tried: Marks,
}

/// The texts that transformations have made and that are yet to be examined.
#[derive(Debug, Default)]
struct Pending {
    variants: Vec<(Vec<u8>, Share)>,
    spare: Vec<Vec<u8>>,
}

/// The nodes that one text stands for, until a transformation among them changes it.
#[derive(Clone, Copy, Debug, Default)]
struct Share {
    nodes: Nodes,
    /// Those whose own transformation made the text.
    done: Nodes,
}

/// A text has two faces, itself and its lower-cased form, which one scan serves alike.
const AS_IS: usize = 0;
const LOWERED: usize = 1;

/// What a transformation made of a text.
enum Outcome {
    Face(usize),
    Variant(usize),
}

impl Sieve {
    /// Reports each selected check that matches `value`, once, with the text that its chain gave.
    #[inline]
    pub fn sift(
        &self,
        value: &[u8],
        selection: &Selection,
        scratch: &mut SieveScratch,
        report: impl FnMut(usize, &[u8]),
    ) {
        self.sift_probed(value, selection, scratch, (), report);
    }

    #[inline]
    pub fn sift_probed(
        &self,
        value: &[u8],
        selection: &Selection,
        scratch: &mut SieveScratch,
        probe: impl Probe,
        mut report: impl FnMut(usize, &[u8]),
    ) {
        let chains = std::iter::once(&selection.sifted)
            .flat_map(|it| it.ones())
            .flat_map(|check| &self.checks[check].chain);
        probe.count(chains.map(|&transform| Work::Wanted(transform)));
        for &check in &selection.plain {
            let _span = probe.span(Work::Check(check));
            self.run_plainly(check, value, &mut scratch.pending.spare, &mut report);
        }
        if selection.nodes != 0 {
            self.sift_all(value, selection, scratch, probe, &mut report);
        }
    }

    fn run_plainly(
        &self,
        number: usize,
        value: &[u8],
        spare: &mut Vec<Vec<u8>>,
        report: &mut dyn FnMut(usize, &[u8]),
    ) {
        let check = &self.checks[number];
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
        if self.matchers[check.matcher as usize].is_match(text) {
            report(number, text);
        }
    }

    fn sift_all(
        &self,
        value: &[u8],
        selection: &Selection,
        scratch: &mut SieveScratch,
        probe: impl Probe,
        report: &mut dyn FnMut(usize, &[u8]),
    ) {
        scratch.pending.variants.clear();
        self.examine(
            value,
            Share { nodes: selection.nodes, done: 1 },
            selection,
            scratch,
            probe,
            report,
        );
        while !scratch.pending.variants.is_empty() {
            // Oldest first, so that equal texts from different chains have time to merge.
            let (text, share) = scratch.pending.variants.remove(0);
            self.examine(&text, share, selection, scratch, probe, report);
            scratch.pending.spare.push(text);
        }
    }

    fn examine(
        &self,
        text: &[u8],
        share: Share,
        selection: &Selection,
        SieveScratch { pending, folded, clues, tried }: &mut SieveScratch,
        probe: impl Probe,
        report: &mut dyn FnMut(usize, &[u8]),
    ) {
        let classes = classify(text);
        folded.set(text);
        let faces = [text, folded.text()];
        let owners = self.divide(faces, classes, share, pending, probe);
        let uses = |matcher: u32| {
            let uses = self.uses.get(matcher as usize).iter();
            uses.filter(|&&(check, _)| selection.sifted.contains(check as usize))
        };

        if text.len() <= self.longest_equal {
            for (face, nodes) in faces.into_iter().zip(owners) {
                if nodes & selection.equality_nodes == 0 {
                    continue;
                }
                let matchers = self.equals.get(face).into_iter().flatten();
                let uses = matchers.flat_map(|&matcher| uses(matcher));
                for &(check, _) in uses.filter(|(_, node)| nodes >> node & 1 != 0) {
                    report(check as usize, face);
                }
            }
        }

        tried.reset(self.matchers.len());
        let evidence = Evidence { text: folded, classes, nodes: owners[AS_IS] | owners[LOWERED] };
        let index = self.clues_by_alphabet[alphabet_of(classes) as usize];
        self.clues[index].candidates(evidence, &selection.wants[index], clues, |matcher| {
            if !tried.insert(matcher as usize) {
                return;
            }
            let mut results = [None; 2];
            for &(check, node) in uses(matcher) {
                let Some(face) = owners.iter().position(|nodes| nodes >> node & 1 != 0) else {
                    continue;
                };
                let _span = probe.span(Work::Check(check as usize));
                let run = || self.matchers[matcher as usize].is_match(faces[face]);
                if *results[face].get_or_insert_with(run) {
                    report(check as usize, faces[face]);
                }
            }
        });
    }

    /// Runs the transformations that may change the text, hands the nodes of those that do to new
    /// variants, and returns the nodes that each face keeps.
    #[inline]
    fn divide(
        &self,
        faces: [&[u8]; 2],
        classes: Classes,
        share: Share,
        pending: &mut Pending,
        probe: impl Probe,
    ) -> [Nodes; 2] {
        let mut owners = [share.nodes, 0];
        let mut active = self.chains.active(classes) & share.nodes & !share.done;
        // For each face, the nodes whose transformation is known to leave it as it is.
        let mut inert: [Nodes; 2] = [0; 2];
        while active != 0 {
            let first = active.trailing_zeros() as usize;
            let face = if owners[LOWERED] >> first & 1 != 0 { LOWERED } else { AS_IS };
            let &Step { transform, nodes, triggers } = self.chains.step_to(first);
            let alike = nodes & active & owners[face];
            let outcome = if inert[face] >> first & 1 != 0 {
                Outcome::Face(face)
            } else if matches!(transform, Transform::Lowercase | Transform::CmdLine)
                && triggers & classes == CAPITAL
            {
                Outcome::Face(LOWERED)
            } else {
                let _span = probe.span(Work::Transform(transform));
                self.apply(transform, faces, face, pending)
            };
            // The outcome also holds for any like node with nothing undecided above it.
            let (mut settled, mut moved) = (0, 0);
            for node in ones(alike).filter(|&it| self.chains.path_to(it as u8) & active == 1 << it)
            {
                settled |= 1 << node;
                moved |= self.chains.subtree(node) & owners[face];
            }
            active &= !settled;
            owners[face] &= !moved;
            match outcome {
                Outcome::Face(to) => {
                    owners[to] |= moved;
                    if to == face {
                        inert[face] |= nodes;
                    }
                }
                Outcome::Variant(number) => {
                    let (_, theirs) = &mut pending.variants[number];
                    theirs.nodes |= moved;
                    theirs.done |= settled;
                    active &= !moved;
                }
            }
        }
        owners
    }

    fn apply(
        &self,
        transform: Transform,
        faces: [&[u8]; 2],
        face: usize,
        Pending { variants, spare }: &mut Pending,
    ) -> Outcome {
        let mut out = spare.pop().unwrap_or_default();
        let outcome = if !self.unicode_map.apply(transform, faces[face], &mut out) {
            Outcome::Face(face)
        } else if out == faces[LOWERED] {
            Outcome::Face(LOWERED)
        } else if let Some(number) = variants.iter().position(|(text, _)| *text == out) {
            Outcome::Variant(number)
        } else {
            variants.push((out, Share::default()));
            return Outcome::Variant(variants.len() - 1);
        };
        spare.push(out);
        outcome
    }
}
