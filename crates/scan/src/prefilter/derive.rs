//! Derives a prefilter from a regex, by walking it from left to right.
//!
//! The walk carries a set of paths, and any match so far fits one of them. Every step that keeps
//! that set small only forgets or weakens what a path says, so the result never turns a match away.

use std::sync::Arc;

use regex_syntax::hir::Hir;

use super::{Alphabet, Need, Prefilter, shape::Shape};
use crate::{
    ByteSet,
    interner::{Interner, intern},
};

/// The most members of a class that are spelled out as literals.
const SMALL_CLASS: usize = 8;
/// The most literals that spelling out a class or an option may lead to.
const MOST_SPELLINGS: usize = 64;
/// A literal this long is rare enough not to be multiplied for one more byte.
const LONG_ENOUGH: usize = 6;
/// The most paths or literals that an alternation may lead to.
const MOST_BRANCHES: usize = 1024;
const MOST_NEEDS: usize = 5;
/// A need with this chance at each byte tells next to nothing.
const USELESS_CHANCE: f32 = 1.5;

#[derive(Clone)]
struct Path {
    /// The numbers of needs that are met, rarest first.
    needs: Vec<u32>,
    /// The text so far ends with one of these.
    endings: Vec<Vec<u8>>,
}

#[derive(Default)]
struct Walk {
    needs: Interner<Arc<Need>>,
    chances: Vec<f32>,
}

impl Prefilter {
    /// It holds for the texts that `alphabet` spells.
    pub(crate) fn of_regex(hir: &Hir, alphabet: Alphabet) -> Self {
        let Some(shape) = Shape::of(hir, alphabet.bytes()) else { return Self::NEVER };
        let mut walk = Walk::default();
        let mut paths = vec![Path { needs: Vec::new(), endings: vec![Vec::new()] }];
        walk.step(&shape, &mut paths);
        walk.close(&mut paths);
        let min_len = hir.properties().minimum_len().unwrap_or(0);
        if paths.iter().any(|path| path.needs.is_empty()) {
            return Self { min_len, clues: vec![Vec::new()] };
        }
        let need = |&number: &u32| walk.needs[number as usize].clone();
        let clues = paths.iter().map(|path| path.needs.iter().map(need).collect()).collect();
        Self { min_len, clues }
    }
}

impl Walk {
    fn step(&mut self, shape: &Shape, paths: &mut Vec<Path>) {
        match shape {
            Shape::Literal(literal) => extend(paths, &[literal]),
            Shape::Byte(bytes) if bytes.len() <= SMALL_CLASS => self.spell(*bytes, paths),
            Shape::Byte(bytes) | Shape::Character(bytes) => {
                self.close(paths);
                let need = self.number(Need::any_byte(*bytes));
                paths.iter_mut().for_each(|path| self.require(path, need));
            }
            Shape::Sequence(parts) => parts.iter().for_each(|part| self.step(part, paths)),
            Shape::Repeat { min, max, sub } => self.repeat(*min, *max, sub, paths),
            &Shape::Choice { ref branches, ways } => {
                if paths.len().saturating_mul(ways) > MOST_BRANCHES {
                    self.collapse(paths);
                } else if endings(paths) > 1 && endings(paths).saturating_mul(ways) > MOST_BRANCHES
                {
                    self.close(paths);
                }
                for (branch, before) in branches.iter().zip(std::iter::repeat(paths.split_off(0))) {
                    let mut after = before;
                    self.step(branch, &mut after);
                    paths.append(&mut after);
                }
                merge(paths);
                if paths.len() > MOST_BRANCHES {
                    self.collapse(paths);
                }
            }
        }
    }

    fn spell(&mut self, bytes: ByteSet, paths: &mut Vec<Path>) {
        let members: Vec<[u8; 1]> = bytes.iter().map(|byte| [byte]).collect();
        let is_worth_it = endings(paths) * members.len() <= MOST_SPELLINGS
            && paths.iter().flat_map(|path| &path.endings).any(|it| it.len() < LONG_ENOUGH);
        if !is_worth_it {
            self.close(paths);
        }
        extend(paths, &members.iter().map(|member| &member[..]).collect::<Vec<_>>());
    }

    fn repeat(&mut self, min: u32, max: Option<u32>, sub: &Shape, paths: &mut Vec<Path>) {
        let is_simple = matches!(sub, Shape::Literal(_) | Shape::Byte(_) | Shape::Character(_));
        if (min, max) == (0, Some(1)) && is_simple && endings(paths) * 2 <= MOST_SPELLINGS {
            let mut taken = paths.clone();
            self.step(sub, &mut taken);
            // Otherwise the option broke the literals, and only adds paths that tell nothing new.
            if taken.iter().map(|path| &path.needs).eq(paths.iter().map(|path| &path.needs)) {
                paths.append(&mut taken);
                return merge(paths);
            }
        }
        let walked = min.min(if is_simple { 4 } else { 1 });
        (0..walked).for_each(|_| self.step(sub, paths));
        if max != Some(walked) {
            self.close(paths);
            if min > 0 && is_simple {
                // The last round stands right before whatever follows.
                self.step(sub, paths);
            }
        }
    }

    /// Turns each path's endings into a need, since what follows is unknown.
    fn close(&mut self, paths: &mut Vec<Path>) {
        for path in paths.iter_mut() {
            if let Some(need) = Need::any_of(path.endings.iter().map(Vec::as_slice)) {
                let need = self.number(need);
                self.require(path, need);
            }
            path.endings.truncate(1);
            path.endings.fill(Vec::new());
        }
        merge(paths);
    }

    /// Replaces the paths by one that says what they all say.
    fn collapse(&mut self, paths: &mut Vec<Path>) {
        if paths.len() > 1 || endings(paths) > 1 {
            self.close(paths);
        }
        let [first, _, ..] = &paths[..] else { return };
        let mut joined = first.clone();
        joined.needs.retain(|need| paths.iter().all(|path| path.needs.contains(need)));
        paths.iter_mut().for_each(|path| path.needs.retain(|need| !joined.needs.contains(need)));
        if paths.iter().all(|path| !path.needs.is_empty()) {
            for rank in 0..2 {
                let picks = paths.iter().map(|path| path.needs[rank.min(path.needs.len() - 1)]);
                let need = self.number(Need::union(picks.map(|it| &*self.needs[it as usize])));
                self.require(&mut joined, need);
            }
        }
        *paths = vec![joined];
    }

    fn number(&mut self, need: Need) -> u32 {
        let number = intern(&mut self.needs, Arc::new(need));
        if number as usize == self.chances.len() {
            self.chances.push(self.needs[number as usize].chance());
        }
        number
    }

    fn require(&self, path: &mut Path, need: u32) {
        let chance = |need: u32| self.chances[need as usize];
        if chance(need) < USELESS_CHANCE && !path.needs.contains(&need) {
            let place = path.needs.partition_point(|&it| (chance(it), it) < (chance(need), need));
            path.needs.insert(place, need);
            path.needs.truncate(MOST_NEEDS);
        }
    }
}

/// Follows each ending with each of `options`.
fn extend(paths: &mut Vec<Path>, options: &[&[u8]]) {
    match options {
        [only] => paths.iter_mut().flat_map(|it| &mut it.endings).for_each(|it| it.extend(*only)),
        _ => {
            for Path { endings, .. } in paths {
                let spell = |option: &&[u8]| -> Vec<Vec<u8>> {
                    endings.iter().map(|ending| [ending, *option].concat()).collect()
                };
                *endings = options.iter().flat_map(spell).collect();
            }
        }
    }
}

/// Joins the paths that have the same needs.
fn merge(paths: &mut Vec<Path>) {
    paths.sort_by(|a, b| a.needs.cmp(&b.needs));
    paths.dedup_by(|later, kept| {
        later.needs == kept.needs && {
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
