//! Derives a prefilter from a regex, by walking the regex from left to right.
//!
//! The walk keeps a set of paths. Each path describes some of the ways to match the part walked so
//! far, and becomes a clause of the prefilter. When the paths grow too many, they are replaced by
//! weaker ones. That can let more texts through, but never rejects a text that matches.

use std::sync::Arc;

use regex_syntax::hir::Hir;

use super::{Alphabet, AtomSet, Prefilter, simple_hir::SimpleHir};
use crate::{
    ByteSet,
    id::{Id, Interner, intern},
};

/// The largest class that is expanded into one literal for each of its bytes.
const MAX_EXPANDED_CLASS: usize = 8;
/// The most literals that expanding a class or an optional part may produce.
const MAX_EXPANSIONS: usize = 64;
/// Literals this long are rare enough already, so a class after them is not expanded.
const LONG_ENOUGH: usize = 6;
/// The most paths or literals that an alternation may lead to.
const MAX_BRANCHES: usize = 1024;
const MAX_ATOM_SETS: usize = 5;
/// An atom set that is expected this often at each byte filters out nothing, and is dropped.
const USELESS_CHANCE: f32 = 1.5;

crate::define_id! {
    struct AtomSetId(u32);
}

#[derive(Clone)]
struct Path {
    /// The atom sets that a text on this path has satisfied so far, rarest first.
    atom_sets: Vec<AtomSetId>,
    /// The literals still being built. The text matched so far ends with one of them.
    endings: Vec<Vec<u8>>,
}

#[derive(Default)]
struct Walk {
    atom_sets: Interner<Arc<AtomSet>>,
    chances: Vec<f32>,
}

impl Prefilter {
    /// Derives a prefilter that is valid for the texts whose bytes are all in `alphabet`.
    pub(crate) fn of_regex(hir: &Hir, alphabet: Alphabet) -> Self {
        let Some(simple) = SimpleHir::of(hir, alphabet.bytes()) else { return Self::NEVER };
        let mut walk = Walk::default();
        let mut paths = vec![Path { atom_sets: Vec::new(), endings: vec![Vec::new()] }];
        walk.step(&simple, &mut paths);
        walk.end_literals(&mut paths);
        let min_len = hir.properties().minimum_len().unwrap_or(0);
        if paths.iter().any(|path| path.atom_sets.is_empty()) {
            return Self { min_len, clauses: vec![Vec::new()] };
        }
        let atoms = |id: &AtomSetId| walk.atom_sets[id.index()].clone();
        let clauses = paths.iter().map(|path| path.atom_sets.iter().map(atoms).collect()).collect();
        Self { min_len, clauses }
    }
}

impl Walk {
    fn step(&mut self, simple: &SimpleHir, paths: &mut Vec<Path>) {
        match simple {
            SimpleHir::Literal(literal) => extend(paths, &[literal]),
            SimpleHir::Byte(bytes) if bytes.len() <= MAX_EXPANDED_CLASS => {
                self.expand_class(*bytes, paths)
            }
            SimpleHir::Byte(bytes) | SimpleHir::Character(bytes) => {
                self.end_literals(paths);
                let atoms = self.intern(AtomSet::any_byte(*bytes));
                paths.iter_mut().for_each(|path| self.require(path, atoms));
            }
            SimpleHir::Sequence(parts) => parts.iter().for_each(|part| self.step(part, paths)),
            SimpleHir::Repeat { min, max, sub } => self.repeat(*min, *max, sub, paths),
            &SimpleHir::Choice { ref branches, ways } => {
                if paths.len().saturating_mul(ways) > MAX_BRANCHES {
                    self.collapse(paths);
                } else if endings(paths) > 1 && endings(paths).saturating_mul(ways) > MAX_BRANCHES {
                    self.end_literals(paths);
                }
                let before = std::mem::take(paths);
                for branch in branches {
                    let mut after = before.clone();
                    self.step(branch, &mut after);
                    paths.append(&mut after);
                }
                merge(paths);
                if paths.len() > MAX_BRANCHES {
                    self.collapse(paths);
                }
            }
        }
    }

    fn expand_class(&mut self, bytes: ByteSet, paths: &mut Vec<Path>) {
        let members: Vec<[u8; 1]> = bytes.iter().map(|byte| [byte]).collect();
        let is_worth_it = endings(paths) * members.len() <= MAX_EXPANSIONS
            && paths.iter().flat_map(|path| &path.endings).any(|it| it.len() < LONG_ENOUGH);
        if !is_worth_it {
            self.end_literals(paths);
        }
        extend(paths, &members.iter().map(|member| &member[..]).collect::<Vec<_>>());
    }

    fn repeat(&mut self, min: u32, max: Option<u32>, sub: &SimpleHir, paths: &mut Vec<Path>) {
        let is_simple =
            matches!(sub, SimpleHir::Literal(_) | SimpleHir::Byte(_) | SimpleHir::Character(_));
        if (min, max) == (0, Some(1)) && is_simple && endings(paths) * 2 <= MAX_EXPANSIONS {
            let mut taken = paths.clone();
            self.step(sub, &mut taken);
            // Keep both cases only if the optional part extended the literals without ending them.
            if taken.iter().map(|path| &path.atom_sets).eq(paths.iter().map(|path| &path.atom_sets))
            {
                paths.append(&mut taken);
                return merge(paths);
            }
        }
        let walked = min.min(if is_simple { 4 } else { 1 });
        (0..walked).for_each(|_| self.step(sub, paths));
        if max != Some(walked) {
            self.end_literals(paths);
            if min > 0 && is_simple {
                // The last repetition is next to whatever follows, so it can start a new literal.
                self.step(sub, paths);
            }
        }
    }

    /// Ends the literals being built, and adds them to their path as an atom set.
    fn end_literals(&mut self, paths: &mut Vec<Path>) {
        for path in paths.iter_mut() {
            if let Some(atoms) = AtomSet::any_of(path.endings.iter().map(Vec::as_slice)) {
                let atoms = self.intern(atoms);
                self.require(path, atoms);
            }
            path.endings.truncate(1);
            path.endings.fill(Vec::new());
        }
        merge(paths);
    }

    /// Replaces all the paths with a single, weaker one that each of them implies.
    fn collapse(&mut self, paths: &mut Vec<Path>) {
        if paths.len() > 1 || endings(paths) > 1 {
            self.end_literals(paths);
        }
        let [first, _, ..] = &paths[..] else { return };
        let mut joined = first.clone();
        joined.atom_sets.retain(|atoms| paths.iter().all(|path| path.atom_sets.contains(atoms)));
        paths
            .iter_mut()
            .for_each(|path| path.atom_sets.retain(|atoms| !joined.atom_sets.contains(atoms)));
        if paths.iter().all(|path| !path.atom_sets.is_empty()) {
            for rank in 0..2 {
                let picks =
                    paths.iter().map(|path| path.atom_sets[rank.min(path.atom_sets.len() - 1)]);
                let atoms =
                    self.intern(AtomSet::union(picks.map(|it| &*self.atom_sets[it.index()])));
                self.require(&mut joined, atoms);
            }
        }
        *paths = vec![joined];
    }

    fn intern(&mut self, atoms: AtomSet) -> AtomSetId {
        let id: AtomSetId = intern(&mut self.atom_sets, Arc::new(atoms));
        if id.index() == self.chances.len() {
            self.chances.push(self.atom_sets[id.index()].chance());
        }
        id
    }

    fn require(&self, path: &mut Path, atoms: AtomSetId) {
        let chance = |atoms: AtomSetId| self.chances[atoms];
        if chance(atoms) < USELESS_CHANCE && !path.atom_sets.contains(&atoms) {
            let place =
                path.atom_sets.partition_point(|&it| (chance(it), it) < (chance(atoms), atoms));
            path.atom_sets.insert(place, atoms);
            path.atom_sets.truncate(MAX_ATOM_SETS);
        }
    }
}

/// Appends each of `options` to each of the literals being built.
fn extend(paths: &mut Vec<Path>, options: &[&[u8]]) {
    match options {
        [only] => paths.iter_mut().flat_map(|it| &mut it.endings).for_each(|it| it.extend(*only)),
        _ => {
            for Path { endings, .. } in paths {
                let append = |option: &&[u8]| -> Vec<Vec<u8>> {
                    endings.iter().map(|ending| [ending, *option].concat()).collect()
                };
                *endings = options.iter().flat_map(append).collect();
            }
        }
    }
}

/// Merges the paths that have the same atom sets.
fn merge(paths: &mut Vec<Path>) {
    paths.sort_by(|a, b| a.atom_sets.cmp(&b.atom_sets));
    paths.dedup_by(|later, kept| {
        later.atom_sets == kept.atom_sets && {
            kept.endings.append(&mut later.endings);
            true
        }
    });
    for path in paths {
        path.endings.sort_unstable();
        path.endings.dedup();
    }
}

fn endings(paths: &[Path]) -> usize {
    paths.iter().map(|path| path.endings.len()).sum()
}
