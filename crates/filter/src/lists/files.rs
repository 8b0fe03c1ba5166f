//! Reads lists from text, CSV and JSON.

use std::{collections::HashSet, sync::Arc};

use tamis_diagnostic::{Diagnostic, Source, pasted, quoted};

use super::{
    entries::{Entry, lines, members},
    is_list_name, table,
};
use crate::{
    Fault,
    document::{Kind, Node, parse_json},
    expr::Members,
};

/// Reads one list. JSON is told by its content, and CSV by a name that ends in `.csv` or `.tsv`.
pub fn read_list(source: &Arc<Source>) -> Result<Members, Diagnostic> {
    let (text, name) = (source.text(), source.name().to_ascii_lowercase());
    let first_line =
        text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with("//"));
    let list = if lines(text).next().is_some_and(|(line, _)| starts_web_page(line)) {
        Err(Fault::new(&(0..0), "this is a web page, not a list").help("did its download fail?"))
    } else if name.ends_with(".csv") || name.ends_with(".tsv") {
        table::entries(text).and_then(pasted_members)
    } else if name.ends_with(".json") || first_line.is_some_and(starts_json) {
        parse_json(text).and_then(|root| json_members(&root))
    } else {
        pasted_members(lines(text).map(|(line, start)| text_entry(line, start)).collect())
    };
    list.map_err(|fault| fault.error(source))
}

/// Reads a JSON object of lists by name.
pub fn read_lists(source: &Arc<Source>) -> Result<Vec<(String, Members)>, Diagnostic> {
    let mut names = HashSet::new();
    let named = |(key, list): &(Node, Node)| match key.text()?.to_ascii_lowercase() {
        name if !is_list_name(&name) => Err(key
            .fault(format!("{} is no name for a list", quoted(&name)))
            .help("a name has letters, digits, `_` and inner dots")),
        name if !names.insert(name.clone()) => Err(key.fault(format!("`{name}` is given twice"))),
        name => Ok((name, json_members(list)?)),
    };
    let lists = parse_json(source.text()).and_then(|root| {
        let lists = root
            .members()
            .map_err(|it| it.help(r#"the file holds lists by name: {"name": [...]}"#))?;
        lists.iter().map(named).collect()
    });
    lists.map_err(|fault| fault.error(source))
}

/// Like [`members`], but rejects unquoted entries that have a pasted look-alike character.
fn pasted_members(entries: Vec<Entry<'_>>) -> Result<Members, Fault> {
    for entry in entries.iter().filter(|it| !it.is_quoted && !it.text.is_ascii()) {
        // Further in, a curly quote may well be an apostrophe.
        if let Some(found) = pasted(&entry.text).find(|it| !it.is_quote || it.span.start == 0) {
            let fault = Fault::new(&entry.span, "this entry is not what it looks like");
            return Err(fault.help(found.help + "; to keep it, give the list as JSON"));
        }
    }
    members(entries)
}

fn starts_web_page(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    line == "<html>" || line.starts_with("<!doctype html")
}

fn starts_json(line: &str) -> bool {
    let rest = line.strip_prefix(['[', '{']).map(str::trim_start);
    rest.is_some_and(|rest| {
        rest.chars().next().is_none_or(|c| "\"{}]-/".contains(c) || c.is_ascii_digit())
    })
}

fn text_entry(line: &str, start: usize) -> Entry<'_> {
    let is_comment = |rest: &str| rest.is_empty() || rest.trim_start().starts_with('#');
    let quoted = line.strip_prefix('"').and_then(|rest| rest.split_once('"'));
    let quoted = quoted.filter(|(_, rest)| is_comment(rest));
    let text = match (quoted, line.split_once([' ', '\t', ',', ';', '#'])) {
        (Some((text, _)), _) => text,
        (None, None) => line,
        (None, Some((first, rest))) if is_commented_address(first, rest) => first,
        (None, Some(_)) => {
            let comment = [" #", "\t#"].iter().filter_map(|mark| line.find(mark)).min();
            line[..comment.unwrap_or(line.len())].trim_end()
        }
    };
    let start = start + usize::from(quoted.is_some());
    Entry { text: text.into(), is_quoted: quoted.is_some(), span: start..start + text.len() }
}

/// Whether a line is an address followed by a comment, which needs no `#`.
fn is_commented_address(first: &str, rest: &str) -> bool {
    let looks = |text| Entry::unplaced(text).looks_like_address();
    // A second address, or a range written with spaces, must not be dropped as a comment.
    let next =
        rest.split([' ', '\t', ',', ';', '-']).find(|word| !word.is_empty()).unwrap_or_default();
    looks(first) && !looks(next) && !next.starts_with(['.', '/'])
}

/// Reads an array of values or of the hosted API's items, which may be wrapped in `result`.
fn json_members(node: &Node) -> Result<Members, Fault> {
    let node = if node.has("result") { node.require("result")? } else { node };
    members(node.list()?.iter().map(json_entry).collect::<Result<_, _>>()?)
}

fn json_entry(node: &Node) -> Result<Entry<'_>, Fault> {
    let keys = ["ip", "asn", "hostname", "url_hostname", "value"];
    match &node.kind {
        Kind::Map(_) => match keys.into_iter().find(|key| node.has(key)) {
            Some(key) => json_entry(node.require(key)?),
            None => Err(node.fault("expected an item with `ip`, `asn`, `hostname` or `value`")),
        },
        Kind::Quoted(text) => {
            Ok(Entry { text: (&**text).into(), is_quoted: true, span: node.span.clone() })
        }
        Kind::Plain(text) if text.parse::<i64>().is_ok() => {
            Ok(Entry { text: (&**text).into(), is_quoted: false, span: node.span.clone() })
        }
        _ => Err(node.fault("expected a string, or an integer that fits in 64 bits")),
    }
}
