//! Formats expressions in their canonical form, and converts their syntax trees to and from JSON.

mod file;
mod normalize;
mod print;
#[cfg(test)]
mod tests;

use crate::{
    Fault,
    document::syntax_fault,
    syntax::{self, Expr},
};
pub use file::format_file;
use normalize::normalize;

/// Lines longer than this are wrapped where they can be.
const WIDTH: usize = 80;

pub fn format(text: &str) -> Result<String, Fault> {
    printed(&tree(text)?, WIDTH).ok_or_else(|| unprintable(text))
}

pub fn to_json(text: &str) -> Result<String, Fault> {
    let mut line = Vec::new();
    let written = tamis_diagnostic::write_json_line(&mut line, &tree(text)?);
    let json = written.ok().map(|()| String::from_utf8_lossy(line.trim_ascii_end()).into_owned());
    let json = json.filter(|json| serde_json::from_str::<Expr>(json).is_ok());
    json.ok_or_else(|| Fault::new(&(0..text.len()), "the expression is nested too deeply for JSON"))
}

pub fn from_json(json: &str) -> Result<String, Fault> {
    let mut tree: Expr = serde_json::from_str(json)
        .map_err(|error| syntax_fault(json, &error, "this is not a syntax tree"))?;
    normalize(&mut tree);
    let text = printed(&tree, WIDTH);
    text.ok_or_else(|| Fault::new(&(0..json.len()), "no expression has this syntax tree"))
}

fn unprintable(text: &str) -> Fault {
    Fault::new(&(0..text.len()), "the canonical form of this expression would not read back")
        .help("it may be nested too deeply, or have a literal on the left of an operator")
}

/// Parses an expression to its normalized tree.
fn tree(text: &str) -> Result<Expr, Fault> {
    let mut tree = syntax::parse(text)?;
    normalize(&mut tree);
    Ok(tree)
}

/// Prints the tree, if the text parses back to it. The check stops injected syntax.
fn printed(expr: &Expr, width: usize) -> Option<String> {
    Some(print::print(expr, width)).filter(|text| tree(text).as_ref() == Ok(expr))
}
