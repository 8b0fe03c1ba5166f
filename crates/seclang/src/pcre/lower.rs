//! From the tree to `regex-syntax`'s.

use std::ops::Range;

use regex_syntax::hir::{Capture, Class, ClassBytes, ClassBytesRange, Hir, Look, Repetition};
use tamis_scan::ByteSet;

use super::{
    Error,
    node::{Anchor, Irregular, Node},
};

/// What the pattern goes on to after a node.
#[derive(Clone, Copy)]
struct After {
    first: ByteSet,
    is_nothing: bool,
}

pub(super) fn lower(root: &Node) -> Result<Hir, Error> {
    lower_node(root, After { first: ByteSet::EMPTY, is_nothing: true })
}

fn lower_node(node: &Node, after: After) -> Result<Hir, Error> {
    Ok(match node {
        Node::Byte(set) => class(*set),
        Node::Anchor(anchor) => Hir::look(match anchor {
            Anchor::Start => Look::Start,
            Anchor::End => Look::End,
            Anchor::LineStart => Look::StartLF,
            Anchor::LineEnd => Look::EndLF,
            Anchor::WordEdge => Look::WordAscii,
            Anchor::NotWordEdge => Look::WordAsciiNegate,
        }),
        Node::Sequence(nodes) => {
            let mut afters = vec![after];
            for node in nodes.iter().skip(1).rev() {
                afters.push(After {
                    first: node.first(afters[afters.len() - 1].first),
                    is_nothing: false,
                });
            }
            let lowered = nodes
                .iter()
                .zip(afters.into_iter().rev())
                .map(|(node, after)| lower_node(node, after));
            Hir::concat(lowered.collect::<Result<_, _>>()?)
        }
        Node::Choice(nodes) => Hir::alternation(
            nodes.iter().map(|node| lower_node(node, after)).collect::<Result<_, _>>()?,
        ),
        &Node::Repeat { ref body, min, max, greedy } => {
            let after = match max {
                Some(..=1) => after,
                _ => After { first: body.first(after.first).union(after.first), is_nothing: false },
            };
            Hir::repetition(Repetition {
                min,
                max,
                greedy,
                sub: Box::new(lower_node(body, after)?),
            })
        }
        Node::Group(number, body) => Hir::capture(Capture {
            index: *number as u32,
            name: None,
            sub: Box::new(lower_node(body, after)?),
        }),
        Node::Irregular(kind, span) => lower_irregular(kind, span, after)?,
    })
}

fn lower_irregular(kind: &Irregular, span: &Range<usize>, after: After) -> Result<Hir, Error> {
    let what = match kind {
        Irregular::EndOrFinalLineFeed if after.is_nothing => {
            let end = || Hir::look(Look::End);
            return Ok(Hir::alternation(vec![
                end(),
                Hir::concat(vec![Hir::literal(*b"\n"), end()]),
            ]));
        }
        // Backtracking into the group is forbidden, but could never have helped.
        Irregular::Atomic { body, given_back }
            if after.is_nothing
                || *given_back != ByteSet::ALL
                    && given_back.intersection(after.first).is_empty() =>
        {
            return lower_node(body, after);
        }
        Irregular::EndOrFinalLineFeed => "looking for the end before the pattern's own end",
        Irregular::Atomic { .. } => "an atomic group or possessive repeat",
        Irregular::LookAround { behind: false, .. } => "a look-ahead",
        Irregular::LookAround { behind: true, .. } => "a look-behind",
        Irregular::BackReference { .. } => "a back-reference",
        Irregular::Call(_) => "recursion",
        Irregular::GroupIsSet(_) | Irregular::Conditional { .. } => "a conditional group",
        Irregular::ResetStart => r"`\K`",
    };
    Err(Error {
        span: span.clone(),
        message: format!("{what} needs backtracking"),
        needs_backtracking: true,
    })
}

fn class(set: ByteSet) -> Hir {
    Hir::class(Class::Bytes(ClassBytes::new(
        set.iter().map(|byte| ClassBytesRange::new(byte, byte)),
    )))
}
