//! Seeded requests. Every string comes from the rules under test or from the grammars here.

pub mod bodies;
pub mod encode;
pub mod irregular;
mod place;
pub mod programs;
pub mod sample;

use fastrand::Rng;

use crate::request::Request;
use crate::rules::Rule;
use sample::Sampler;

pub trait Choose {
    fn one<T: Clone>(&mut self, items: &[T]) -> T;
    /// One of the pieces between `¦` marks.
    fn piece<'t>(&mut self, pieces: &'t str) -> &'t str;
    /// Up to `most` of them, joined.
    fn pieces(&mut self, pieces: &str, most: usize) -> String;
    fn one_in(&mut self, times: u32) -> bool;
}

impl Choose for Rng {
    fn one<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.usize(..items.len())].clone()
    }

    fn piece<'t>(&mut self, pieces: &'t str) -> &'t str {
        self.one(&pieces.split('¦').collect::<Vec<_>>())
    }

    fn pieces(&mut self, pieces: &str, most: usize) -> String {
        let pieces: Vec<&str> = pieces.split('¦').collect();
        (0..self.usize(..=most)).map(|_| self.one(&pieces)).collect()
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.u32(..times) == 0
    }
}

/// `count` requests, aimed at each rule in turn and at each place that it reads in turn.
pub fn aimed<'r>(
    rules: impl Iterator<Item = &'r Rule>,
    count: usize,
    rng: &mut Rng,
) -> Vec<Request> {
    let samplers: Vec<Sampler> =
        rules.filter(|rule| place::is_in_traffic(&rule.links[0])).map(Sampler::new).collect();
    let aim = |index: usize| {
        let (sampler, round) = (&samplers[index % samplers.len()], index / samplers.len());
        let mut request = Request::get("/");
        // Now and then other rules match too, as they would in earnest.
        while rng.one_in(6) {
            samplers[rng.usize(..samplers.len())].aim(rng.usize(..100), &mut request, rng);
        }
        sampler.aim(round, &mut request, rng);
        request
    };
    (0..count).map(aim).collect()
}

/// Makes one small random change.
pub fn damage(text: &mut Vec<u8>, rng: &mut Rng) {
    if text.is_empty() {
        return;
    }
    let (at, other) = (rng.usize(..text.len()), rng.one(text));
    match rng.u8(..8) {
        0 => text.truncate(at),
        1 => text[at] = rng.u8(..),
        2 => text[at] = other,
        3 => text.insert(at, other),
        4 => text.insert(at, rng.one(b" \n\0x-")),
        _ => _ = text.remove(at),
    }
}
