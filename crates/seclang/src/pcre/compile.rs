//! Compiles a parsed pattern to the backtracker's instructions.

use std::ops::Range;

use tamis_http::{Limit, Limits};
use tamis_scan::ByteSet;

use super::{
    Error,
    node::{Anchor, Node, NonRegular, Pattern, Reference},
};

type Register = usize;
/// An index into [`Code::labels`].
type Label = usize;

/// Registers `2 * n` and `2 * n + 1` hold the span of group `n`. Backtracking undoes every write.
#[derive(Clone, Copy, Debug)]
pub(super) enum Instruction {
    Byte(ByteSet),
    Anchor(Anchor),
    EndOrFinalLineFeed,
    /// Goes to the first, and on failure to the second.
    Fork(Label, Label),
    Jump(Label),
    /// Jumps if the position is still that in the register, which ends a loop that matches nothing.
    JumpIfAt(Register, Label),
    SavePosition(Register),
    RestorePosition(Register),
    StepBack(usize),
    CloseGroup {
        group: usize,
        start: Register,
    },
    SaveForks(Register),
    /// Forgets the forks since [`Self::SaveForks`].
    Commit(Register),
    BackReference {
        group: usize,
        caseless: bool,
    },
    GroupIsSet(usize),
    Call(Label),
    Return,
    Match,
}

use Instruction as I;

#[derive(Debug, Default)]
pub(super) struct Code {
    pub instructions: Vec<Instruction>,
    pub labels: Vec<usize>,
    pub registers: usize,
}

struct Compiler<'p> {
    pattern: &'p Pattern,
    limits: &'p Limits,
    code: Code,
    /// The groups that are called, and where each one's copy goes.
    called: Vec<(usize, Label)>,
    nodes: usize,
    length: usize,
    open_look_arounds: usize,
}

/// Compiles `pattern`. `length` is the length of its source, for the span of an error.
pub(super) fn compile(pattern: &Pattern, length: usize, limits: &Limits) -> Result<Code, Error> {
    let code = Code { registers: 2 * (pattern.groups + 1), ..Code::default() };
    let (called, nodes, open_look_arounds) = Default::default();
    let mut compiler = Compiler { pattern, limits, code, called, nodes, length, open_look_arounds };
    compiler.emit([I::SavePosition(0)]);
    compiler.node(&pattern.root)?;
    compiler.emit([I::SavePosition(1), I::Match]);
    let mut done = 0;
    while let Some(&(group, label)) = compiler.called.get(done) {
        compiler.place(label);
        compiler.node(pattern.root.find_group(group).unwrap_or(&pattern.root))?;
        compiler.emit([I::Return]);
        done += 1;
    }
    Ok(compiler.code)
}

impl Compiler<'_> {
    fn emit<const N: usize>(&mut self, instructions: [Instruction; N]) {
        self.code.instructions.extend(instructions);
    }

    fn label(&mut self) -> Label {
        self.code.labels.push(0);
        self.code.labels.len() - 1
    }

    fn place(&mut self, label: Label) {
        self.code.labels[label] = self.code.instructions.len();
    }

    fn register(&mut self) -> Register {
        self.code.registers += 1;
        self.code.registers - 1
    }

    /// Chooses between the next instruction and `other`.
    fn fork(&mut self, other: Label, next_first: bool) {
        let next = self.label();
        self.emit([if next_first { I::Fork(next, other) } else { I::Fork(other, next) }]);
        self.place(next);
    }

    fn node(&mut self, node: &Node) -> Result<(), Error> {
        self.nodes += 1;
        let size = self.nodes.max(self.code.instructions.len()) * size_of::<Instruction>();
        if size > self.limits.get(Limit::RegexSize) {
            let what = "the regex is too large once compiled";
            let message = self.limits.exceeded(Limit::RegexSize, what);
            return Err(Error::invalid(0..self.length, message));
        }
        match node {
            Node::Byte(set) => self.emit([I::Byte(*set)]),
            Node::Anchor(anchor) => self.emit([I::Anchor(*anchor)]),
            Node::Sequence(nodes) => nodes.iter().try_for_each(|node| self.node(node))?,
            Node::Choice(nodes) => self.choice(nodes, Self::node)?,
            Node::Repeat { body, min, max, greedy } => self.repeat(body, *min, *max, *greedy)?,
            Node::Group(group, body) => {
                let start = self.register();
                self.emit([I::SavePosition(start)]);
                self.node(body)?;
                self.emit([I::CloseGroup { group: *group, start }]);
            }
            Node::NonRegular(kind, span) => self.non_regular(kind, span)?,
        }
        Ok(())
    }

    fn choice(
        &mut self,
        nodes: &[Node],
        each: impl Fn(&mut Self, &Node) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let end = self.label();
        for (index, node) in nodes.iter().enumerate() {
            let next = self.label();
            if index + 1 < nodes.len() {
                self.fork(next, true);
            }
            each(self, node)?;
            self.emit([I::Jump(end)]);
            self.place(next);
        }
        self.place(end);
        Ok(())
    }

    fn repeat(
        &mut self,
        body: &Node,
        min: u32,
        max: Option<u32>,
        greedy: bool,
    ) -> Result<(), Error> {
        (0..min).try_for_each(|_| self.node(body))?;
        let (again, end) = (self.label(), self.label());
        self.place(again);
        for _ in min..max.unwrap_or(min + 1) {
            self.fork(end, greedy);
            let start = (max.is_none() && body.width().unwrap_or(0) == 0).then(|| self.register());
            self.code.instructions.extend(start.map(I::SavePosition));
            self.node(body)?;
            self.code.instructions.extend(start.map(|start| I::JumpIfAt(start, end)));
        }
        if max.is_none() {
            self.emit([I::Jump(again)]);
        }
        self.place(end);
        Ok(())
    }

    fn non_regular(&mut self, kind: &NonRegular, span: &Range<usize>) -> Result<(), Error> {
        match kind {
            NonRegular::EndOrFinalLineFeed => self.emit([I::EndOrFinalLineFeed]),
            NonRegular::ResetStart if self.open_look_arounds > 0 => {
                return Err(Error::invalid(span.clone(), r"`\K` cannot stand in a look-around"));
            }
            NonRegular::ResetStart => self.emit([I::SavePosition(0)]),
            NonRegular::Atomic { body, .. } => {
                let forks = self.register();
                self.emit([I::SaveForks(forks)]);
                self.node(body)?;
                self.emit([I::Commit(forks)]);
            }
            NonRegular::LookAround { body, behind, negated } => {
                self.look_around(body, *behind, *negated, span)?
            }
            NonRegular::BackReference { group, caseless } => {
                let group = self.resolve(group, span)?;
                self.emit([I::BackReference { group, caseless: *caseless }]);
            }
            NonRegular::GroupIsSet(group) => {
                let group = self.resolve(group, span)?;
                self.emit([I::GroupIsSet(group)]);
            }
            NonRegular::Call(group) => {
                let group = self.resolve(group, span)?;
                let known =
                    self.called.iter().find(|called| called.0 == group).map(|called| called.1);
                let label = known.unwrap_or_else(|| self.label());
                self.called.extend(known.is_none().then_some((group, label)));
                self.emit([I::Call(label)]);
            }
            NonRegular::Conditional { test, yes, no } => {
                let (forks, otherwise, end) = (self.register(), self.label(), self.label());
                self.emit([I::SaveForks(forks)]);
                self.fork(otherwise, true);
                self.node(test)?;
                self.emit([I::Commit(forks)]);
                self.node(yes)?;
                self.emit([I::Jump(end)]);
                self.place(otherwise);
                self.node(no)?;
                self.place(end);
            }
        }
        Ok(())
    }

    fn look_around(
        &mut self,
        body: &Node,
        behind: bool,
        negated: bool,
        span: &Range<usize>,
    ) -> Result<(), Error> {
        let (position, forks, end) = (self.register(), self.register(), self.label());
        self.emit([I::SavePosition(position), I::SaveForks(forks)]);
        if negated {
            self.fork(end, true);
        }
        self.open_look_arounds += 1;
        self.choice(body.alternatives(), |compiler, node| {
            if behind {
                let message = "each alternative of a look-behind needs a fixed length";
                compiler.emit([I::StepBack(
                    node.width().ok_or_else(|| Error::invalid(span.clone(), message))?,
                )]);
            }
            compiler.node(node)
        })?;
        self.open_look_arounds -= 1;
        self.emit([
            I::Commit(forks),
            if negated { I::Byte(ByteSet::EMPTY) } else { I::RestorePosition(position) },
        ]);
        self.place(end);
        Ok(())
    }

    fn resolve(&self, group: &Reference, span: &Range<usize>) -> Result<usize, Error> {
        let number = match group {
            Reference::Number(number) => {
                Some(*number).filter(|&number| number <= self.pattern.groups)
            }
            Reference::Name(name) => {
                self.pattern.names.iter().find(|named| named.0 == *name).map(|named| named.1)
            }
        };
        number.ok_or_else(|| Error::invalid(span.clone(), "there is no such group"))
    }
}
