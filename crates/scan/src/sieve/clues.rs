//! The prefilters of all the matchers for one alphabet, indexed so that a text only meets those it
//! could satisfy.
//!
//! Each clue is filed under its rarest need, and is looked at only once that need is met: by a
//! literal that the scan finds, or, for a "loose" clue, by a byte.

use std::{borrow::Cow, ops::Range};

use foldhash::HashMap;

use super::{
    Nodes,
    classes::{ALWAYS, Classes, classes_of},
    ones,
};
use crate::{
    Prefilter,
    interner::{Interner, intern},
    lists_by::ListsBy,
    marks::Marks,
    prefilter::Need,
    search::{Folded, LiteralScanner},
};

/// A group is the literals of one need. This one is empty.
const NO_LITERALS: u32 = 0;

#[derive(Debug)]
pub(super) struct Clues {
    scanner: LiteralScanner,
    groups_by_literal: ListsBy<u32>,
    clues_by_group: ListsBy<Clue>,
    /// By matcher, each with the classes that wake it.
    loose: ListsBy<(Classes, Clue)>,
    /// What clues refer to: groups, each with the classes that can stand in for it.
    needs: Vec<(u32, Classes)>,
    /// By matcher, whether it has a need with literals.
    scanned: Vec<bool>,
    group_count: usize,
}

#[derive(Clone, Debug)]
struct Clue {
    /// Those after the one that it is filed under.
    needs: Range<u32>,
    min_len: u32,
    matcher: u32,
}

/// What the selected checks ask of a text.
#[derive(Debug)]
pub(super) struct Wants {
    /// The nodes where one of them has a need with literals.
    pub scanned: Nodes,
    /// The nodes where one of them has loose clues.
    loose_nodes: Nodes,
    /// The classes that wake any of those.
    waking: Classes,
    /// By node: the matchers with loose clues, each with the classes that wake any of its own.
    loose: ListsBy<(Classes, u32)>,
}

#[derive(Debug, Default)]
pub(super) struct ClueScratch {
    met: Marks,
    met_groups: Vec<u32>,
}

/// What is known of a text.
#[derive(Clone, Copy)]
pub(super) struct Evidence<'a> {
    pub text: &'a Folded,
    pub classes: Classes,
    /// The nodes that it stands for.
    pub nodes: Nodes,
}

impl Clues {
    /// `prefilters` is by matcher.
    pub fn new(prefilters: &[Cow<'_, Prefilter>]) -> Self {
        let mut groups: Interner<&[Box<[u8]>]> = Interner::from_iter([&[][..]]);
        let (mut needs, mut loose, mut filed) = (Vec::new(), Vec::new(), Vec::new());
        let mut scanned = vec![false; prefilters.len()];
        // The clues of one pattern share their needs, some of which are long.
        let mut known: HashMap<*const Need, (u32, Classes)> = HashMap::default();
        for (matcher, prefilter) in prefilters.iter().enumerate() {
            let min_len = u32::try_from(prefilter.min_len).unwrap_or(u32::MAX);
            for wanted in &prefilter.clues {
                let start = needs.len();
                needs.extend(wanted.iter().map(|need| {
                    let number = || (intern(&mut groups, &need.literals), classes_of(need.bytes));
                    *known.entry(&raw const **need).or_insert_with(number)
                }));
                scanned[matcher] |= needs[start..].iter().any(|&(group, _)| group != NO_LITERALS);
                let (group, classes) =
                    if wanted.is_empty() { (NO_LITERALS, ALWAYS) } else { needs.remove(start) };
                let clue = Clue {
                    needs: start as u32..needs.len() as u32,
                    min_len,
                    matcher: matcher as u32,
                };
                loose.extend((classes != 0).then(|| (matcher, (classes, clue.clone()))));
                filed.extend((group != NO_LITERALS).then_some((group as usize, clue)));
            }
        }

        let mut literals: Interner<&[u8]> = Interner::default();
        let memberships =
            (0..).zip(&groups).flat_map(|(number, group)| group.iter().map(move |it| (it, number)));
        let memberships: Vec<_> =
            memberships.map(|(it, group)| (intern(&mut literals, it) as usize, group)).collect();
        Self {
            groups_by_literal: ListsBy::new(literals.len(), memberships),
            scanner: LiteralScanner::new(&Vec::from_iter(literals)),
            clues_by_group: ListsBy::new(groups.len(), filed),
            loose: ListsBy::new(prefilters.len(), loose),
            needs,
            scanned,
            group_count: groups.len(),
        }
    }

    /// `checks` gives the node and the matcher of each.
    pub fn select(&self, checks: &[(u8, u32)]) -> Wants {
        let (mut scanned, mut loose_nodes): (Nodes, Nodes) = (0, 0);
        let (mut waking, mut loose) = (0, Vec::new());
        for &(node, matcher) in checks {
            scanned |= Nodes::from(self.scanned[matcher as usize]) << node;
            let classes =
                self.loose.get(matcher as usize).iter().fold(0, |all, (classes, _)| all | classes);
            if classes != 0 {
                loose_nodes |= 1 << node;
                waking |= classes;
                loose.push((usize::from(node), (classes, matcher)));
            }
        }
        let loose = ListsBy::new((Nodes::BITS - loose_nodes.leading_zeros()) as usize, loose);
        Wants { scanned, loose_nodes, waking, loose }
    }

    /// Reports, perhaps more than once, each wanted matcher whose prefilter admits the text, and
    /// perhaps some that are not wanted.
    #[inline]
    pub fn candidates(
        &self,
        Evidence { text, classes, nodes }: Evidence<'_>,
        wants: &Wants,
        ClueScratch { met, met_groups }: &mut ClueScratch,
        mut report: impl FnMut(u32),
    ) {
        met.reset(self.group_count);
        met_groups.clear();
        if wants.scanned & nodes != 0 {
            self.scanner.scan(text, |literal| {
                let groups = self.groups_by_literal.get(literal as usize).iter();
                met_groups.extend(groups.filter(|&&group| met.insert(group as usize)));
            });
        }
        let is_met =
            |&(group, bytes): &(u32, Classes)| classes & bytes != 0 || met.contains(group as usize);
        let fits = |clue: &Clue| {
            text.text().len() >= clue.min_len as usize
                && self.needs[clue.needs.start as usize..clue.needs.end as usize].iter().all(is_met)
        };
        for &group in met_groups.iter() {
            self.clues_by_group
                .get(group as usize)
                .iter()
                .filter(|it| fits(it))
                .for_each(|it| report(it.matcher));
        }
        if wants.waking & classes == 0 {
            return;
        }
        for node in ones(wants.loose_nodes & nodes) {
            for &(_, matcher) in
                wants.loose.get(node).iter().filter(|(waking, _)| waking & classes != 0)
            {
                if self
                    .loose
                    .get(matcher as usize)
                    .iter()
                    .any(|(waking, clue)| waking & classes != 0 && fits(clue))
                {
                    report(matcher);
                }
            }
        }
    }
}
