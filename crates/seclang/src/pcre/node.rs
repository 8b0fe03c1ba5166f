//! The tree of a parsed pattern. Flags are already applied, so a node's meaning needs no context.

use std::ops::Range;

use tamis_scan::ByteSet;

pub(super) const DIGIT: ByteSet = ByteSet::range(b'0', b'9');
pub(super) const LETTER: ByteSet = ByteSet::range(b'A', b'Z').union(ByteSet::range(b'a', b'z'));
pub(super) const WORD: ByteSet = LETTER.union(DIGIT).union(ByteSet::of(b"_"));
pub(super) const SPACE: ByteSet = ByteSet::of(b" \t\n\x0b\x0c\r");
pub(super) const LINE_FEED: ByteSet = ByteSet::of(b"\n");

pub(super) struct Pattern {
    pub root: Node,
    /// The number of capture groups, not counting the whole match.
    pub groups: usize,
    pub names: Vec<(Vec<u8>, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Anchor {
    Start,
    End,
    LineStart,
    LineEnd,
    WordEdge,
    NotWordEdge,
}

/// Names a group, which may come later in the pattern.
pub(super) enum Reference {
    Number(usize),
    Name(Vec<u8>),
}

pub(super) enum Node {
    Byte(ByteSet),
    Anchor(Anchor),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat {
        body: Box<Node>,
        min: u32,
        max: Option<u32>,
        greedy: bool,
    },
    Group(usize, Box<Node>),
    /// A construct that automata cannot run in general, and its span.
    NonRegular(Box<NonRegular>, Range<usize>),
}

pub(super) enum NonRegular {
    /// `\Z`
    EndOrFinalLineFeed,
    /// Only the first match of `body` counts. A `given_back` byte follows any other.
    Atomic {
        body: Node,
        given_back: ByteSet,
    },
    LookAround {
        body: Node,
        behind: bool,
        negated: bool,
    },
    BackReference {
        group: Reference,
        caseless: bool,
    },
    Call(Reference),
    /// Matches the empty string if the group has matched.
    GroupIsSet(Reference),
    Conditional {
        test: Node,
        yes: Node,
        no: Node,
    },
    /// `\K`
    ResetStart,
}

impl Node {
    pub const EMPTY: Self = Self::Sequence(Vec::new());
    pub const FAIL: Self = Self::Byte(ByteSet::EMPTY);

    pub fn non_regular(kind: NonRegular, span: Range<usize>) -> Self {
        Self::NonRegular(Box::new(kind), span)
    }

    pub fn atomic(self, span: Range<usize>) -> Self {
        let given_back = match &self {
            Self::Repeat { body, greedy: true, .. } => match **body {
                Self::Byte(set) => set,
                _ => ByteSet::ALL,
            },
            _ => ByteSet::ALL,
        };
        Self::non_regular(NonRegular::Atomic { body: self, given_back }, span)
    }

    /// Returns the bytes that a match of this node can start at, given those that can follow it.
    pub fn first(&self, after: ByteSet) -> ByteSet {
        match self {
            Self::Byte(set) => *set,
            Self::Anchor(Anchor::End) => ByteSet::EMPTY,
            Self::Anchor(Anchor::LineEnd) => LINE_FEED,
            Self::Sequence(nodes) => nodes.iter().rev().fold(after, |next, node| node.first(next)),
            Self::Choice(nodes) => {
                nodes.iter().fold(ByteSet::EMPTY, |set, node| set.union(node.first(after)))
            }
            Self::Repeat { body, min: 0, .. } => body.first(after).union(after),
            Self::Repeat { body, .. } | Self::Group(_, body) => body.first(after),
            Self::NonRegular(kind, _) => match &**kind {
                NonRegular::Atomic { body, .. } => body.first(after),
                NonRegular::EndOrFinalLineFeed => LINE_FEED,
                _ => ByteSet::ALL,
            },
            Self::Anchor(_) => ByteSet::ALL,
        }
    }

    /// The length of every match, if they all have the same.
    pub fn width(&self) -> Option<usize> {
        match self {
            Self::Byte(_) => Some(1),
            Self::Anchor(_) => Some(0),
            Self::Sequence(nodes) => {
                nodes.iter().try_fold(0usize, |sum, node| sum.checked_add(node.width()?))
            }
            Self::Choice(nodes) => {
                nodes.iter().map(Self::width).reduce(|a, b| a.filter(|_| a == b))?
            }
            Self::Repeat { body, min, max, .. } => {
                body.width().filter(|_| *max == Some(*min))?.checked_mul(*min as usize)
            }
            Self::Group(_, body) => body.width(),
            Self::NonRegular(kind, _) => match &**kind {
                NonRegular::Atomic { body, .. } => body.width(),
                NonRegular::LookAround { .. }
                | NonRegular::EndOrFinalLineFeed
                | NonRegular::ResetStart => Some(0),
                _ => None,
            },
        }
    }

    /// Whether this can match after a final line feed. `line_start` says whether `^` matches there.
    pub fn matches_after_final_line_feed(&self, line_start: bool) -> bool {
        let matches = |node: &Self| node.matches_after_final_line_feed(line_start);
        match self {
            Self::Byte(_) | Self::Anchor(Anchor::Start | Anchor::WordEdge) => false,
            Self::Anchor(anchor) => line_start || *anchor != Anchor::LineStart,
            Self::Sequence(nodes) => nodes.iter().all(matches),
            Self::Choice(nodes) => nodes.iter().any(matches),
            Self::Repeat { body, min, .. } => *min == 0 || matches(body),
            Self::Group(_, body) => matches(body),
            Self::NonRegular(kind, _) => match &**kind {
                NonRegular::Atomic { body, .. } => matches(body),
                _ => true,
            },
        }
    }

    pub fn alternatives(&self) -> &[Self] {
        match self {
            Self::Choice(nodes) => nodes,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn find_group(&self, number: usize) -> Option<&Self> {
        match self {
            Self::Group(own, _) if *own == number => Some(self),
            Self::Byte(_) | Self::Anchor(_) => None,
            Self::Sequence(nodes) | Self::Choice(nodes) => {
                nodes.iter().find_map(|node| node.find_group(number))
            }
            Self::Repeat { body, .. } | Self::Group(_, body) => body.find_group(number),
            Self::NonRegular(kind, _) => match &**kind {
                NonRegular::Atomic { body, .. } | NonRegular::LookAround { body, .. } => {
                    body.find_group(number)
                }
                NonRegular::Conditional { test, yes, no } => {
                    [test, yes, no].into_iter().find_map(|node| node.find_group(number))
                }
                _ => None,
            },
        }
    }
}
