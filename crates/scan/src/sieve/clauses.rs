//! An index of the prefilter clauses of all the matchers, for one alphabet.
//!
//! Each clause is indexed by its rarest atom set, and the rest of it is tested only if the text
//! satisfies that set. One scan finds all the literals, and the text's byte classes tell which
//! single bytes it has. The cost thus follows the atoms found, not the number of matchers.

use std::{borrow::Cow, ops::Range};

use foldhash::HashMap;

use super::{
    chains::{NodeId, NodeSet, members},
    classes::{ALWAYS, Classes, classes_of},
};
use crate::{
    Prefilter,
    id::{IdSet, Interner, MultiMap, intern, with_ids},
    prefilter::AtomSet,
    search::{LiteralId, LiteralScanner, LowercaseText},
};

crate::define_id! {
    /// A distinct matcher of a sieve.
    pub(super) struct MatcherId(u32);
    /// A distinct group of literals, which are those of one atom set.
    struct GroupId(u32);
}

/// The group of an atom set that has only single bytes.
const NO_LITERALS: GroupId = GroupId(0);

#[derive(Debug)]
pub(super) struct ClauseIndex {
    scanner: LiteralScanner,
    groups_by_literal: MultiMap<LiteralId, GroupId>,
    clauses_by_group: MultiMap<GroupId, IndexedClause>,
    /// For each matcher, its clauses whose rarest set has single bytes, with those bytes' classes.
    byte_clauses: MultiMap<MatcherId, (Classes, IndexedClause)>,
    /// The atom sets that clauses refer to: the literals of each, and the classes of its bytes.
    atom_sets: Vec<(GroupId, Classes)>,
    /// For each matcher, whether its prefilter has any literal, and so needs the scan.
    needs_scan: Vec<bool>,
    group_count: usize,
}

#[derive(Clone, Debug)]
struct IndexedClause {
    /// Its atom sets in [`ClauseIndex::atom_sets`], less the one that it is indexed by.
    atom_sets: Range<u32>,
    min_len: u32,
    matcher: MatcherId,
}

/// The part of a [`ClauseIndex`] that some selected checks use.
#[derive(Debug)]
pub(super) struct ClauseSelection {
    /// The trie nodes at which a selected check needs the literal scan.
    pub needs_scan: NodeSet,
    /// The trie nodes at which a selected check has a clause that is indexed by single bytes.
    byte_nodes: NodeSet,
    /// The classes of all those bytes. A text with none of them skips all those clauses.
    byte_classes: Classes,
    /// For each node, the matchers with such clauses, and the classes that they are indexed by.
    byte_clauses: MultiMap<NodeId, (Classes, MatcherId)>,
}

#[derive(Debug, Default)]
pub(super) struct ClauseScratch {
    found: IdSet<GroupId>,
    found_groups: Vec<GroupId>,
}

/// A text to find candidates in.
#[derive(Clone, Copy)]
pub(super) struct Haystack<'a> {
    pub text: &'a LowercaseText,
    pub classes: Classes,
    /// The trie nodes whose chains produce this text.
    pub nodes: NodeSet,
}

impl ClauseIndex {
    /// Indexes `prefilters`, which has one for each matcher.
    pub fn new(prefilters: &[Cow<'_, Prefilter>]) -> Self {
        let mut groups: Interner<&[Box<[u8]>]> = Interner::from_iter([&[][..]]);
        let (mut atom_sets, mut byte_clauses, mut by_group) = (Vec::new(), Vec::new(), Vec::new());
        let mut needs_scan = vec![false; prefilters.len()];
        // The clauses of one pattern share atom sets, some large, so convert each only once.
        let mut known: HashMap<*const AtomSet, (GroupId, Classes)> = HashMap::default();
        for (matcher, prefilter) in with_ids::<MatcherId, _>(prefilters) {
            let min_len = u32::try_from(prefilter.min_len).unwrap_or(u32::MAX);
            for wanted in &prefilter.clauses {
                let start = atom_sets.len();
                atom_sets.extend(wanted.iter().map(|atoms| {
                    let number = || (intern(&mut groups, &atoms.literals), classes_of(atoms.bytes));
                    *known.entry(&raw const **atoms).or_insert_with(number)
                }));
                needs_scan[matcher] |=
                    atom_sets[start..].iter().any(|&(group, _)| group != NO_LITERALS);
                let (group, classes) =
                    if wanted.is_empty() { (NO_LITERALS, ALWAYS) } else { atom_sets.remove(start) };
                let others = start as u32..atom_sets.len() as u32;
                let clause = IndexedClause { atom_sets: others, min_len, matcher };
                byte_clauses.extend((classes != 0).then(|| (matcher, (classes, clause.clone()))));
                by_group.extend((group != NO_LITERALS).then_some((group, clause)));
            }
        }

        let mut literals: Interner<&[u8]> = Interner::default();
        let memberships =
            with_ids(&groups).flat_map(|(number, group)| group.iter().map(move |it| (it, number)));
        let memberships: Vec<_> =
            memberships.map(|(it, group)| (intern(&mut literals, it), group)).collect();
        Self {
            groups_by_literal: MultiMap::new(literals.len(), memberships),
            scanner: LiteralScanner::new(&Vec::from_iter(literals)),
            clauses_by_group: MultiMap::new(groups.len(), by_group),
            byte_clauses: MultiMap::new(prefilters.len(), byte_clauses),
            atom_sets,
            needs_scan,
            group_count: groups.len(),
        }
    }

    /// Selects checks, each given as the last node of its chain and its matcher.
    pub fn select(&self, checks: &[(NodeId, MatcherId)]) -> ClauseSelection {
        let (mut needs_scan, mut byte_nodes): (NodeSet, NodeSet) = (0, 0);
        let (mut byte_classes, mut byte_clauses) = (0, Vec::new());
        for &(node, matcher) in checks {
            needs_scan |= if self.needs_scan[matcher] { node.bit() } else { 0 };
            let classes =
                self.byte_clauses.get(matcher).iter().fold(0, |all, (classes, _)| all | classes);
            if classes != 0 {
                byte_nodes |= node.bit();
                byte_classes |= classes;
                byte_clauses.push((node, (classes, matcher)));
            }
        }
        let byte_clauses =
            MultiMap::new((NodeSet::BITS - byte_nodes.leading_zeros()) as usize, byte_clauses);
        ClauseSelection { needs_scan, byte_nodes, byte_classes, byte_clauses }
    }

    /// Reports each selected matcher whose prefilter the text passes. It may report one twice, and
    /// may also report matchers that are not selected.
    #[inline]
    pub fn candidates(
        &self,
        Haystack { text, classes, nodes }: Haystack<'_>,
        selected: &ClauseSelection,
        ClauseScratch { found, found_groups }: &mut ClauseScratch,
        mut report: impl FnMut(MatcherId),
    ) {
        found.reset(self.group_count);
        found_groups.clear();
        if selected.needs_scan & nodes != 0 {
            self.scanner.scan(text, |literal| {
                let groups = self.groups_by_literal.get(literal).iter();
                found_groups.extend(groups.filter(|&&group| found.insert(group)));
            });
        }
        let is_present =
            |&(group, bytes): &(GroupId, Classes)| classes & bytes != 0 || found.contains(group);
        let is_satisfied = |IndexedClause { atom_sets, min_len, .. }: &IndexedClause| {
            let atom_sets = &self.atom_sets[atom_sets.start as usize..atom_sets.end as usize];
            text.text().len() >= *min_len as usize && atom_sets.iter().all(is_present)
        };
        for &group in found_groups.iter() {
            let clauses = self.clauses_by_group.get(group).iter();
            clauses.filter(|it| is_satisfied(it)).for_each(|it| report(it.matcher));
        }
        if selected.byte_classes & classes == 0 {
            return;
        }
        for node in members(selected.byte_nodes & nodes) {
            let matchers = selected.byte_clauses.get(node).iter();
            for &(_, matcher) in matchers.filter(|(bytes, _)| bytes & classes != 0) {
                let mut clauses = self.byte_clauses.get(matcher).iter();
                if clauses.any(|(bytes, clause)| bytes & classes != 0 && is_satisfied(clause)) {
                    report(matcher);
                }
            }
        }
    }
}
