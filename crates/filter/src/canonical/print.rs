//! Prints a syntax tree, wrapping long lines.

use super::tree::{Bytes, Slice, Subscript, Tree};
use crate::syntax::{quote, quote_regex};

const INDENT: &str = "  ";

pub(super) fn print(tree: &Tree, width: usize) -> String {
    let mut printer = Printer { out: String::new(), width, depth: 0 };
    printer.tree(tree);
    printer.out
}

struct Printer {
    out: String,
    width: usize,
    depth: usize,
}

impl Printer {
    /// Prints `tree` on the current line if it fits, or else breaks it at its outermost level.
    fn tree(&mut self, tree: &Tree) {
        let flat = flat(tree);
        if self.fits(&flat) {
            return self.out += &flat;
        }
        match (tree, tree.junction()) {
            (_, Some((word, operands))) => {
                for (at, operand) in operands.iter().enumerate() {
                    if at > 0 {
                        self.new_line();
                        self.out += &format!("{word} ");
                    }
                    self.operand(operand);
                }
            }
            (Tree::Not(operand), _) => {
                self.out += "not ";
                self.operand(operand);
            }
            (Tree::Call { name, arguments }, _) => match &arguments[..] {
                [only] if can_break(only) => {
                    self.indented(&format!("{name}("), ")", |it| it.tree(only))
                }
                _ => self.out += &flat,
            },
            (Tree::Test { operator, right, .. }, _) => {
                let operand = right_side(operator, right);
                let head = &flat[..flat.len() - operand.len()];
                match &**right {
                    Tree::Set(items) => {
                        self.indented(&format!("{head}{{"), "}", |it| it.fill(items))
                    }
                    // A multi-line pattern cannot be indented, so start it on its own line.
                    _ if operand.contains('\n') => {
                        self.out += head.trim_end();
                        self.new_line();
                        self.out.extend([INDENT, &operand]);
                    }
                    _ => self.out += &flat,
                }
            }
            _ => self.out += &flat,
        }
    }

    fn operand(&mut self, tree: &Tree) {
        let flat = flat_operand(tree);
        match tree.junction() {
            _ if self.fits(&flat) => self.out += &flat,
            Some(_) => self.indented("(", ")", |it| it.tree(tree)),
            None => self.tree(tree),
        }
    }

    fn fill(&mut self, items: &[Tree]) {
        for (at, item) in items.iter().map(flat).enumerate() {
            match at {
                0 => {}
                _ if self.fits(&format!(" {item}")) => self.out.push(' '),
                _ => self.new_line(),
            }
            self.out += &item;
        }
    }

    fn indented(&mut self, opening: &str, closing: &str, inside: impl FnOnce(&mut Self)) {
        self.out += opening;
        self.depth += 1;
        self.new_line();
        inside(self);
        self.depth -= 1;
        self.new_line();
        self.out += closing;
    }

    fn new_line(&mut self) {
        self.out.push('\n');
        self.out += &INDENT.repeat(self.depth);
    }

    fn fits(&self, text: &str) -> bool {
        let line = self.out.rsplit('\n').next().unwrap_or_default();
        self.width == usize::MAX
            || (!text.contains('\n') && line.chars().chain(text.chars()).nth(self.width).is_none())
    }
}

fn can_break(tree: &Tree) -> bool {
    tree.junction().is_some()
        || matches!(tree, Tree::Test { right, .. } if matches!(**right, Tree::Set(_)))
}

/// Mixed `and`, `or` and `xor` always get parentheses, so that no reader needs their precedence.
fn flat_operand(tree: &Tree) -> String {
    if tree.junction().is_some() { format!("({})", flat(tree)) } else { flat(tree) }
}

fn flat(tree: &Tree) -> String {
    match tree {
        Tree::And(operands) => joined(operands, flat_operand, " and "),
        Tree::Xor(operands) => joined(operands, flat_operand, " xor "),
        Tree::Or(operands) => joined(operands, flat_operand, " or "),
        Tree::Not(operand) => format!("not {}", flat_operand(operand)),
        Tree::Group(inner) => format!("({})", flat(inner)),
        Tree::Test { quantifier, left, operator, right } => {
            let right = right_side(operator, right);
            let quantifier = quantifier.as_ref().map(|word| format!("{word} ")).unwrap_or_default();
            format!("{quantifier}{} {operator} {right}", flat(left))
        }
        Tree::Masked { value, mask } => format!("{} & {}", flat(value), flat(mask)),
        Tree::Access { value, steps } => flat(value) + &joined(steps, subscript, ""),
        Tree::Call { name, arguments } => format!("{name}({})", joined(arguments, flat, ", ")),
        Tree::Word(word) => word.clone(),
        Tree::Text(Bytes(text)) => quote(text),
        Tree::Set(items) => format!("{{{}}}", joined(items, flat, " ")),
        Tree::Range(first, last) => format!("{first}..{last}"),
        Tree::List(name) => format!("${name}"),
    }
}

fn right_side(operator: &str, right: &Tree) -> String {
    match right {
        Tree::Text(Bytes(pattern)) if operator == "matches" => {
            quote_regex(&String::from_utf8_lossy(pattern))
        }
        other => flat(other),
    }
}

fn subscript(step: &Subscript) -> String {
    let slice = |slice: &Slice| match slice {
        Slice::Through { first, last } => format!("{first}-{last}"),
        Slice::Length { start, length: Some(length) } => format!("{start}:{length}"),
        Slice::Length { start, length: None } => format!("{start}:"),
    };
    match step {
        Subscript::Index(index) => format!("[{index}]"),
        Subscript::Key(Bytes(key)) => format!("[{}]", quote(key)),
        Subscript::Each => "[*]".into(),
        Subscript::Slice(slices) => format!("[{}]", joined(slices, slice, ",")),
    }
}

fn joined<T>(items: &[T], spell: impl Fn(&T) -> String, separator: &str) -> String {
    Vec::from_iter(items.iter().map(spell)).join(separator)
}
