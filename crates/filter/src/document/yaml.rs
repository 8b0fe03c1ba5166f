//! Reads YAML.

use foldhash::{HashMap, HashSet};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle};
use tamis_diagnostic::pasted;
use tamis_http::{Limit, Limits};

use super::{Kind, MAX_DEPTH, Node, too_deep};
use crate::{Fault, Span};

/// The bytes that each node counts for against the limit on aliases, besides its text.
const NODE_SIZE: usize = 16;

/// A node, with the depth and size that it would have if its aliases were expanded.
#[derive(Clone)]
struct SizedNode {
    node: Node,
    depth: usize,
    size: usize,
}

struct Open {
    anchor: usize,
    start: usize,
    children: Vec<SizedNode>,
}

/// Parses a file, and returns the root of each of its documents.
pub fn parse_yaml(text: &str, limits: &Limits) -> Result<Vec<Node>, Fault> {
    // The parser's offsets count characters, and spans count bytes.
    let offsets: Vec<usize> =
        if text.is_ascii() { Vec::new() } else { text.char_indices().map(|it| it.0).collect() };
    let offset = |marker: &Marker| match offsets.is_empty() {
        true => marker.index().min(text.len()),
        false => offsets.get(marker.index()).copied().unwrap_or(text.len()),
    };
    let (mut documents, mut open) = (Vec::new(), Vec::<Open>::new());
    let (mut anchors, mut aliased) = (HashMap::<usize, SizedNode>::default(), 0);
    for event in Parser::new_from_str(text) {
        let (event, span) =
            event.map_err(|error| syntax_fault(text, offset(error.marker()), error.info()))?;
        let span = offset(&span.start)..offset(&span.end);
        let (anchor, finished) = match event {
            Event::Scalar(.., Some(tag)) if !tag.is_yaml_core_schema() => {
                let fault = Fault::new(&span, "YAML reads a leading `!` as a tag, and drops it");
                return Err(fault.help("write `not`, or put the value in quotes"));
            }
            Event::Scalar(value, style, anchor, _) => {
                (anchor, scalar(&value, style, without_properties(text, span)))
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if open.len() >= MAX_DEPTH => {
                return Err(too_deep(&span));
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push(Open { anchor, start: span.start, children: Vec::new() });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(closed) = open.pop() else { continue };
                (closed.anchor, closed.finish(event == Event::MappingEnd, span.end))
            }
            Event::Alias(anchor) => {
                let target = anchors
                    .get(&anchor)
                    .ok_or_else(|| Fault::new(&span, "this alias holds itself"))?;
                aliased = target.size.saturating_add(aliased);
                if aliased > limits.get(Limit::AliasSize) {
                    let what = "the aliases stand for too much";
                    return Err(Fault::new(&span, limits.exceeded(Limit::AliasSize, what)));
                }
                (0, target.clone())
            }
            _ => continue,
        };
        if let Kind::Map(members) = &finished.node.kind {
            members.iter().try_for_each(|(key, _)| refuse_pasted(key))?;
        }
        if open.len() + finished.depth > MAX_DEPTH {
            return Err(too_deep(&finished.node.span));
        }
        if anchor != 0 {
            anchors.insert(anchor, finished.clone());
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(finished),
            None => documents.push(finished.node),
        }
    }
    Ok(documents)
}

fn syntax_fault(text: &str, at: usize, cause: &str) -> Fault {
    // The parser often stops on the line after the mistake, so look at both lines.
    let start = text[..at].rmatch_indices('\n').nth(1).map_or(0, |(end, _)| end + 1);
    let around = &text[start..text[at..].find('\n').map_or(text.len(), |length| at + length)];
    let help = if cause.contains("tab") || around.contains("\n\t") {
        "indent with spaces, not tabs"
    } else if around.trim_start().starts_with("```") {
        "remove the lines of Markdown's code fence"
    } else if around.contains("expression") {
        "an expression is safest on lines of its own, indented under `expression: |`"
    } else {
        "check the indentation, and put in quotes any value with `: `, ` #` or brackets"
    };
    Fault::new(&(at..text.ceil_char_boundary(at + 1)), format!("this is not valid YAML: {cause}"))
        .help(help)
        .hint_pasted(around)
}

/// Rejects a key with a pasted look-alike. YAML takes no-break spaces for part of the key.
fn refuse_pasted(key: &Node) -> Result<(), Fault> {
    let Kind::Plain(name) = &key.kind else { return Ok(()) };
    match pasted(name).find(|it| !it.is_quote || it.span.start == 0) {
        Some(found) => Err(key.fault("this key is not what it looks like").help(found.help)),
        None => Ok(()),
    }
}

/// The span of a scalar starts at its `&anchor` or `!!tag`, which are no part of its value.
fn without_properties(text: &str, span: Span) -> Span {
    let mut rest = text.get(span.clone()).unwrap_or_default();
    while rest.starts_with(['&', '!', '#'])
        && let Some((_, after)) =
            rest.split_once(|c| c == '\n' || (c == ' ' && !rest.starts_with('#')))
    {
        rest = after.trim_ascii_start();
    }
    span.end - rest.len()..span.end
}

fn scalar(text: &str, style: ScalarStyle, span: Span) -> SizedNode {
    let kind = match (style, text) {
        (ScalarStyle::Plain, "" | "~" | "null" | "Null" | "NULL") => Kind::Null,
        (ScalarStyle::Plain, _) => Kind::Plain(text.into()),
        _ => Kind::Quoted(text.into()),
    };
    SizedNode { node: Node { kind, span }, depth: 0, size: NODE_SIZE + text.len() }
}

impl Open {
    fn finish(self, is_map: bool, end: usize) -> SizedNode {
        let depth = 1 + self.children.iter().map(|child| child.depth).max().unwrap_or(0);
        let size =
            self.children.iter().map(|child| child.size).fold(NODE_SIZE, usize::saturating_add);
        let mut nodes = self.children.into_iter().map(|child| child.node);
        let kind = match is_map {
            true => Kind::Map(merged(std::iter::from_fn(|| nodes.next().zip(nodes.next()))).into()),
            false => Kind::List(nodes.collect()),
        };
        SizedNode { node: Node { kind, span: self.start..end }, depth, size }
    }
}

/// Replaces each `<<` member by the members of its maps that are not yet there.
fn merged(members: impl Iterator<Item = (Node, Node)>) -> Vec<(Node, Node)> {
    let (merges, mut members): (Vec<_>, Vec<_>) =
        members.partition(|(key, _)| matches!(&key.kind, Kind::Plain(key) if &**key == "<<"));
    if !merges.is_empty() {
        let name = |key: &Node| key.text().unwrap_or_default().to_owned();
        let mut names: HashSet<String> = members.iter().map(|(key, _)| name(key)).collect();
        let maps = merges
            .iter()
            .flat_map(|(_, value)| value.list().unwrap_or(std::slice::from_ref(value)));
        let inherited = maps.flat_map(|map| map.members().unwrap_or_default());
        members.extend(inherited.filter(|(key, _)| names.insert(name(key))).cloned());
    }
    members
}
