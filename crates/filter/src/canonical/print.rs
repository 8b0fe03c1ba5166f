//! Prints a syntax tree, wrapping long lines.

use crate::syntax::{
    Accessor, Expr, ExprKind, Operator, Quantifier, SliceRange, Spanned, quote, quote_regex,
};

const INDENT: &str = "  ";

pub(super) fn print(tree: &Expr, width: usize) -> String {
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
    fn tree(&mut self, tree: &Expr) {
        let flat = flat(tree);
        if self.fits(&flat) {
            return self.out += &flat;
        }
        match (&tree.kind, tree.logic()) {
            (_, Some((junction, operands))) => {
                for (at, operand) in operands.iter().enumerate() {
                    if at > 0 {
                        self.new_line();
                        self.out += &format!("{} ", junction.name());
                    }
                    self.operand(operand);
                }
            }
            (ExprKind::Not(operand), _) => {
                self.out += "not ";
                self.operand(operand);
            }
            (ExprKind::Call { name, arguments }, _) => match &arguments[..] {
                [only] if can_break(only) => {
                    self.indented(&format!("{name}("), ")", |it| it.tree(only))
                }
                _ => self.out += &flat,
            },
            (ExprKind::Test { operator, right, .. }, _) => {
                let operand = right_side(operator, right);
                let head = &flat[..flat.len() - operand.len()];
                match &right.kind {
                    ExprKind::Set(items) => {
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

    fn operand(&mut self, tree: &Expr) {
        let flat = flat_operand(tree);
        match tree.logic() {
            _ if self.fits(&flat) => self.out += &flat,
            Some(_) => self.indented("(", ")", |it| it.tree(tree)),
            None => self.tree(tree),
        }
    }

    fn fill(&mut self, items: &[Expr]) {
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

fn can_break(tree: &Expr) -> bool {
    tree.logic().is_some()
        || matches!(&tree.kind, ExprKind::Test { right, .. } if matches!(right.kind, ExprKind::Set(_)))
}

/// Mixed `and`, `or` and `xor` always get parentheses, so that no reader needs their precedence.
fn flat_operand(tree: &Expr) -> String {
    if tree.logic().is_some() { format!("({})", flat(tree)) } else { flat(tree) }
}

fn flat(tree: &Expr) -> String {
    match &tree.kind {
        ExprKind::And(operands) => joined(operands, flat_operand, " and "),
        ExprKind::Xor(operands) => joined(operands, flat_operand, " xor "),
        ExprKind::Or(operands) => joined(operands, flat_operand, " or "),
        ExprKind::Not(operand) => format!("not {}", flat_operand(operand)),
        ExprKind::Group(inner) => format!("({})", flat(inner)),
        ExprKind::Test { quantifier, left, operator, right } => {
            let right = right_side(operator, right);
            let quantifier =
                quantifier.map_or("", |it| if it == Quantifier::Any { "any " } else { "all " });
            format!("{quantifier}{} {} {right}", flat(left), operator.name())
        }
        ExprKind::Masked { value, mask } => format!("{} & {}", flat(value), flat(mask)),
        ExprKind::Access { value, steps } => flat(value) + &joined(steps, subscript, ""),
        ExprKind::Call { name, arguments } => format!("{name}({})", joined(arguments, flat, ", ")),
        ExprKind::Word(word) => word.clone(),
        ExprKind::Text(text) => quote(text),
        ExprKind::Set(items) => format!("{{{}}}", joined(items, flat, " ")),
        ExprKind::Range(first, last) => format!("{first}..{last}"),
        ExprKind::List(name) => format!("${name}"),
    }
}

fn right_side(operator: &Operator, right: &Expr) -> String {
    match &right.kind {
        ExprKind::Text(pattern) if *operator == Operator::Matches => {
            quote_regex(&String::from_utf8_lossy(pattern))
        }
        _ => flat(right),
    }
}

fn subscript(step: &Spanned<Accessor>) -> String {
    let slice = |slice: &SliceRange| match slice {
        SliceRange::Through { first, last } => format!("{first}-{last}"),
        SliceRange::Length { start, length: Some(length) } => format!("{start}:{length}"),
        SliceRange::Length { start, length: None } => format!("{start}:"),
    };
    match &step.kind {
        Accessor::Index(index) => format!("[{index}]"),
        Accessor::Key(key) => format!("[{}]", quote(key)),
        Accessor::Each => "[*]".into(),
        Accessor::Slice(slices) => format!("[{}]", joined(slices, slice, ",")),
    }
}

fn joined<T>(items: &[T], spell: impl Fn(&T) -> String, separator: &str) -> String {
    Vec::from_iter(items.iter().map(spell)).join(separator)
}
