//! Translates a parsed pattern to `regex-syntax`'s `Hir`, for the linear-time engines.

use std::ops::Range;

use regex_syntax::hir::{Capture, Class, ClassBytes, ClassBytesRange, Hir, Look, Repetition};
use tamis_scan::ByteSet;

use super::{
    Error,
    node::{Anchor, Node, NonRegular},
};

/// What follows a node: the bytes that can come next, and whether the pattern ends there.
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
                let first = node.first(afters[afters.len() - 1].first);
                afters.push(After { first, is_nothing: false });
            }
            let lowered =
                nodes.iter().zip(afters.into_iter().rev()).map(|it| lower_node(it.0, it.1));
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
            let sub = Box::new(lower_node(body, after)?);
            Hir::repetition(Repetition { min, max, greedy, sub })
        }
        Node::Group(number, body) => Hir::capture(Capture {
            index: *number as u32,
            name: None,
            sub: Box::new(lower_node(body, after)?),
        }),
        Node::NonRegular(kind, span) => lower_non_regular(kind, span, after)?,
    })
}

fn lower_non_regular(kind: &NonRegular, span: &Range<usize>, after: After) -> Result<Hir, Error> {
    let what = match kind {
        NonRegular::EndOrFinalLineFeed if after.is_nothing => {
            let end = || Hir::look(Look::End);
            let after_line_feed = Hir::concat(vec![Hir::literal(*b"\n"), end()]);
            return Ok(Hir::alternation(vec![end(), after_line_feed]));
        }
        // Backtracking into this group could never lead to a match, so it need not be atomic.
        NonRegular::Atomic { body, given_back }
            if after.is_nothing
                || *given_back != ByteSet::ALL
                    && given_back.intersection(after.first).is_empty() =>
        {
            return lower_node(body, after);
        }
        NonRegular::EndOrFinalLineFeed => "looking for the end before the pattern's own end",
        NonRegular::Atomic { .. } => "an atomic group or possessive repeat",
        NonRegular::LookAround { behind: false, .. } => "a look-ahead",
        NonRegular::LookAround { behind: true, .. } => "a look-behind",
        NonRegular::BackReference { .. } => "a back-reference",
        NonRegular::Call(_) => "recursion",
        NonRegular::GroupIsSet(_) | NonRegular::Conditional { .. } => "a conditional group",
        NonRegular::ResetStart => r"`\K`",
    };
    let message = format!("{what} needs backtracking");
    Err(Error { span: span.clone(), message, needs_backtracking: true })
}

fn class(set: ByteSet) -> Hir {
    Hir::class(Class::Bytes(ClassBytes::new(
        set.iter().map(|byte| ClassBytesRange::new(byte, byte)),
    )))
}
