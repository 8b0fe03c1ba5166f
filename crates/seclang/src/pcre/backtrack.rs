//! A backtracking matcher for the patterns that automata cannot run, such as look-arounds.
//!
//! It tries one alternative at a time, and undoes register writes when it returns to a fork. That
//! can take exponential time, so every search has a budget of steps, which bounds its memory too.

use std::ops::Range;

use tamis_http::Limits;
use tamis_scan::ByteSet;

use super::{
    Error,
    compile::{Code, Instruction as I, compile},
    node::{Anchor, WORD},
    with_tree,
};

const UNSET: usize = usize::MAX;

/// A search used up its budget, so whether the pattern matches is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfSteps;

/// A compiled pattern of any kind.
#[derive(Debug)]
pub struct Backtracker {
    code: Code,
    groups: usize,
    /// The bytes at which a match can start.
    first: ByteSet,
}

impl Backtracker {
    pub fn new(pattern: &[u8], caseless: bool, limits: &Limits) -> Result<Self, Error> {
        with_tree(pattern, caseless, |parsed| {
            let code = compile(parsed, pattern.len(), limits)?;
            Ok(Self { code, groups: parsed.groups, first: parsed.root.first(ByteSet::ALL) })
        })
    }

    /// Looks for the leftmost match from `start` on, taking what that costs from `steps`.
    ///
    /// After a match, `captures` holds the span of the whole and then that of each group.
    pub fn search(
        &self,
        text: &[u8],
        start: usize,
        steps: &mut u64,
        captures: &mut Vec<Option<Range<usize>>>,
    ) -> Result<bool, OutOfSteps> {
        let mut search = Search {
            code: &self.code,
            text,
            steps,
            registers: vec![UNSET; self.code.registers],
            overwritten: Vec::new(),
            forks: Vec::new(),
            calls: Vec::new(),
        };
        captures.clear();
        for at in start..=text.len() {
            if text.get(at).is_none_or(|&byte| self.first.contains(byte)) && search.run(at)? {
                captures.extend((0..=self.groups).map(|group| search.group(group)));
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// One path of a search: the next instruction, and the position in the text.
#[derive(Clone, Copy)]
struct Thread {
    instruction: usize,
    at: usize,
    /// An index into [`Search::calls`].
    call: Option<usize>,
}

struct Call {
    caller: Thread,
    registers: Vec<usize>,
}

struct Search<'s> {
    code: &'s Code,
    text: &'s [u8],
    steps: &'s mut u64,
    registers: Vec<usize>,
    overwritten: Vec<(usize, usize)>,
    /// The threads to resume on failure, each with the length to unwind `overwritten` to.
    forks: Vec<(Thread, usize)>,
    calls: Vec<Call>,
}

impl Search<'_> {
    fn run(&mut self, at: usize) -> Result<bool, OutOfSteps> {
        self.calls.clear();
        let mut thread = Thread { instruction: 0, at, call: None };
        while !matches!(self.code.instructions[thread.instruction], I::Match) {
            if !self.step(&mut thread)? {
                let fork = self.forks.pop();
                for (register, value) in
                    self.overwritten.drain(fork.map_or(0, |fork| fork.1)..).rev()
                {
                    self.registers[register] = value;
                }
                let Some((resumed, _)) = fork else { return Ok(false) };
                thread = resumed;
            }
        }
        Ok(true)
    }

    /// Runs one instruction. Returns false if the thread fails.
    #[inline]
    fn step(&mut self, thread: &mut Thread) -> Result<bool, OutOfSteps> {
        self.spend(1)?;
        let (labels, text, at) = (&self.code.labels, self.text, thread.at);
        thread.instruction += 1;
        match self.code.instructions[thread.instruction - 1] {
            I::Byte(set) => {
                thread.at += 1;
                return Ok(text.get(at).is_some_and(|&byte| set.contains(byte)));
            }
            I::Anchor(anchor) => return Ok(holds(anchor, &text[..at], &text[at..])),
            I::EndOrFinalLineFeed => return Ok(matches!(text[at..], [] | [b'\n'])),
            I::Fork(first, second) => {
                self.forks.push((
                    Thread { instruction: labels[second], ..*thread },
                    self.overwritten.len(),
                ));
                thread.instruction = labels[first];
            }
            I::Jump(label) => thread.instruction = labels[label],
            I::JumpIfAt(register, label) if self.registers[register] == at => {
                thread.instruction = labels[label]
            }
            I::JumpIfAt(..) | I::Match => {}
            I::SavePosition(register) => self.set(register, at),
            I::RestorePosition(register) => thread.at = self.registers[register],
            I::StepBack(width) => {
                thread.at = at.wrapping_sub(width);
                return Ok(width <= at);
            }
            I::CloseGroup { group, start } => {
                self.set(2 * group, self.registers[start]);
                self.set(2 * group + 1, at);
            }
            I::SaveForks(register) => self.set(register, self.forks.len()),
            I::Commit(register) => self.forks.truncate(self.registers[register]),
            I::BackReference { group, caseless } => {
                let Some(wanted) = self.group(group).map(|span| &text[span]) else {
                    return Ok(false);
                };
                let Some(found) = text[at..].get(..wanted.len()) else { return Ok(false) };
                self.spend(wanted.len())?;
                thread.at += wanted.len();
                return Ok(found == wanted || caseless && found.eq_ignore_ascii_case(wanted));
            }
            I::GroupIsSet(group) => return Ok(self.group(group).is_some()),
            I::Call(label) => {
                self.spend(self.registers.len())?;
                self.calls.push(Call { caller: *thread, registers: self.registers.clone() });
                *thread =
                    Thread { instruction: labels[label], at, call: Some(self.calls.len() - 1) };
            }
            I::Return => {
                let Some(call) = thread.call else { return Ok(false) };
                self.spend(self.registers.len())?;
                // As in PCRE, captures that were made inside the call are discarded.
                (2..self.registers.len())
                    .for_each(|register| self.set(register, self.calls[call].registers[register]));
                *thread = Thread { at, ..self.calls[call].caller };
            }
        }
        Ok(true)
    }

    fn spend(&mut self, steps: usize) -> Result<(), OutOfSteps> {
        let left = self.steps.checked_sub(steps as u64);
        *self.steps = left.unwrap_or(0);
        left.map(drop).ok_or(OutOfSteps)
    }

    fn set(&mut self, register: usize, value: usize) {
        self.overwritten.push((register, std::mem::replace(&mut self.registers[register], value)));
    }

    fn group(&self, group: usize) -> Option<Range<usize>> {
        let (start, end) = (self.registers[2 * group], self.registers[2 * group + 1]);
        (end != UNSET).then_some(start.min(end)..end)
    }
}

fn holds(anchor: Anchor, before: &[u8], after: &[u8]) -> bool {
    let is_word = |byte: Option<&u8>| byte.is_some_and(|&byte| WORD.contains(byte));
    match anchor {
        Anchor::Start => before.is_empty(),
        Anchor::End => after.is_empty(),
        Anchor::LineStart => before.is_empty() || before.ends_with(b"\n") && !after.is_empty(),
        Anchor::LineEnd => after.is_empty() || after.starts_with(b"\n"),
        Anchor::WordEdge => is_word(before.last()) != is_word(after.first()),
        Anchor::NotWordEdge => is_word(before.last()) == is_word(after.first()),
    }
}
