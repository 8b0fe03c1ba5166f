//! The grammar of expressions.

use nom::{
    Parser,
    branch::alt,
    bytes::complete::take_while,
    character::complete::{alphanumeric1, char, multispace0},
    combinator::{not, opt, peek, recognize, value},
    multi::separated_list1,
    sequence::{preceded, separated_pair, terminated},
};
use tamis_scan::stack::with_stack;

use super::{
    Accessor, Expr, ExprKind, Operator, Quantifier, SliceRange, Spanned, integer, strings,
    tokens::{KEYWORDS, Parsed, Stop, expect, expected, fault, keyword, operator, symbol, word},
};
use crate::{Fault, Span, expr::Junction};

/// The greatest nesting of parentheses, `not` and calls.
const MAX_NESTING: usize = 128;

pub fn parse(text: &str) -> Result<Expr, Fault> {
    let fault = match (Grammar { len: text.len(), depth: 0 }).logic(text) {
        Ok((rest, expr)) if rest.trim_ascii().is_empty() => return Ok(expr),
        Ok((rest, expr)) => expected_after(&expr, "the end of the expression", rest),
        Err(nom::Err::Failure(Stop(Some(fault)))) => *fault,
        Err(_) => expected("an expression", text),
    };
    Err(Fault { span: text.len() - fault.span.start..text.len() - fault.span.end, ..fault })
}

fn expected_after(mut expr: &Expr, closer: &str, rest: &str) -> Fault {
    loop {
        expr = match &expr.kind {
            ExprKind::And(operands) | ExprKind::Xor(operands) | ExprKind::Or(operands) => {
                &operands[operands.len() - 1]
            }
            ExprKind::Not(operand) => operand,
            ExprKind::Test { .. } | ExprKind::Group(_) => {
                return expected(&format!("`and`, `or` or {closer}"), rest);
            }
            _ => {
                let what = format!("an operator such as `eq` or `contains`, or {closer}");
                return expected(&what, rest);
            }
        }
    }
}

fn junction(input: &str) -> Parsed<'_, Junction> {
    alt((
        value(Junction::And, alt((keyword("and"), symbol("&&")))),
        value(Junction::Xor, alt((keyword("xor"), symbol("^^")))),
        value(Junction::Or, alt((keyword("or"), symbol("||")))),
    ))
    .parse(input)
}

/// Combines `operands` and `last` into one expression, and empties `operands`.
fn join(junction: Junction, operands: &mut Vec<Expr>, last: Expr) -> Expr {
    let Some(first) = operands.first() else { return last };
    let span = first.span.start..last.span.end;
    operands.push(last);
    let kind = match junction {
        Junction::And => ExprKind::And,
        Junction::Xor => ExprKind::Xor,
        Junction::Or => ExprKind::Or,
    };
    Expr { kind: kind(std::mem::take(operands)), span }
}

#[derive(Clone, Copy)]
struct Grammar {
    /// The length of the whole text.
    len: usize,
    depth: usize,
}

impl Grammar {
    /// From the first token of `start` to where `rest` begins.
    fn span(self, start: &str, rest: &str) -> Span {
        self.len - start.trim_ascii_start().len()..self.len - rest.len()
    }

    fn expr<'s>(self, start: &str, rest: &'s str, kind: ExprKind) -> Parsed<'s, Expr> {
        Ok((rest, Expr { kind, span: self.span(start, rest) }))
    }

    fn deeper(self, at: &str) -> Result<Self, Fault> {
        if self.depth == MAX_NESTING {
            let message = format!("the expression is nested more than {MAX_NESTING} levels deep");
            return Err(fault(at.trim_ascii_start(), 1, message));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }

    /// Parses `and`, `xor` and `or` in a single loop, which keeps the stack shallow.
    fn logic(self, mut input: &str) -> Parsed<'_, Expr> {
        let mut open = [Junction::And, Junction::Xor, Junction::Or].map(|it| (it, Vec::new()));
        'operands: loop {
            let (rest, mut operand) = with_stack(|| self.unary(input))?;
            let (rest, next) = opt(junction).parse(rest)?;
            input = rest;
            for (junction, operands) in &mut open {
                if next == Some(*junction) {
                    operands.push(operand);
                    continue 'operands;
                }
                operand = join(*junction, operands, operand);
            }
            return Ok((rest, operand));
        }
    }

    fn unary(self, input: &str) -> Parsed<'_, Expr> {
        if let Ok((rest, _)) = alt((keyword("not"), symbol("!"))).parse(input) {
            let (rest, operand) = with_stack(|| self.deeper(input)?.unary(rest))?;
            return self.expr(input, rest, ExprKind::Not(Box::new(operand)));
        }
        if let Ok((rest, _)) = symbol("(").parse(input) {
            let (rest, inner) = self.deeper(input)?.logic(rest)?;
            let (rest, _) =
                symbol(")").parse(rest).map_err(|_| expected_after(&inner, "`)`", rest))?;
            return self.expr(input, rest, ExprKind::Group(Box::new(inner)));
        }
        let (rest, quantifier) = opt(prefix_quantifier).parse(input)?;
        let (rest, left) = self.operand(rest, "a field, a function or `(`")?;
        self.test(input, quantifier, left, rest)
    }

    /// Parses the operator and right side that follow `left`, if there are any.
    fn test<'s>(
        self,
        start: &str,
        prefix: Option<Quantifier>,
        left: Expr,
        input: &'s str,
    ) -> Parsed<'s, Expr> {
        let (rest, (own, found)) = match opt(operator).parse(input)? {
            (rest, Some(found)) => (rest, found),
            (_, None) if prefix.is_some() => return Err(expected("an operator", input).into()),
            (_, None) => return Ok((input, left)),
        };
        if prefix.is_some() && own.is_some() {
            return Err(expected("an operator with no `any` or `all` of its own", input).into());
        }
        let (rest, right) = match found {
            Operator::Matches => {
                self.token(rest, "a regex in quotes", strings::regex.map(ExprKind::Text))?
            }
            Operator::In | Operator::NotIn => self.members(rest)?,
            _ => self.operand(rest, "a value")?,
        };
        let (left, right) = (Box::new(left), Box::new(right));
        if found == Operator::BitwiseAnd
            && matches!(operator(rest), Ok((_, (_, Operator::Compare(_)))))
        {
            let span = left.span.start..right.span.end;
            let masked = Expr { kind: ExprKind::Masked { value: left, mask: right }, span };
            return self.test(start, prefix, masked, rest);
        }
        let kind = ExprKind::Test { quantifier: prefix.or(own), left, operator: found, right };
        self.expr(start, rest, kind)
    }

    fn token<'s>(
        self,
        input: &'s str,
        what: &'static str,
        parser: impl Parser<&'s str, Output = ExprKind, Error = Stop>,
    ) -> Parsed<'s, Expr> {
        let (rest, kind) = expect(what, preceded(multispace0, parser))(input)?;
        self.expr(input, rest, kind)
    }

    fn operand<'s>(self, input: &'s str, what: &'static str) -> Parsed<'s, Expr> {
        let name =
            word.map_opt(|word| (!KEYWORDS.contains(&word)).then(|| ExprKind::Word(word.into())));
        let (mut rest, mut base) =
            self.token(input, what, alt((strings::string.map(ExprKind::Text), name)))?;
        if let (ExprKind::Word(name), Ok((inside, _))) = (&mut base.kind, symbol("(").parse(rest)) {
            let arguments;
            (rest, arguments) = self.deeper(input)?.arguments(inside)?;
            let name = std::mem::take(name);
            base = self.expr(input, rest, ExprKind::Call { name, arguments })?.1;
        }
        let mut steps = Vec::new();
        while let Ok((inside, _)) = symbol("[").parse(rest) {
            let (after, accessor) = accessor(inside)?;
            steps.push(Spanned { kind: accessor, span: self.span(rest, after) });
            rest = after;
        }
        if steps.is_empty() {
            return Ok((rest, base));
        }
        self.expr(input, rest, ExprKind::Access { value: Box::new(base), steps })
    }

    /// Parses the arguments of a call, from after the opening parenthesis.
    fn arguments(self, mut input: &str) -> Parsed<'_, Vec<Expr>> {
        let mut arguments = Vec::new();
        if let Ok((rest, _)) = symbol(")").parse(input) {
            return Ok((rest, arguments));
        }
        loop {
            let (rest, argument) = self.logic(input)?;
            let closer = alt((symbol(","), symbol(")"))).parse(rest);
            let (rest, closer) = closer.map_err(|_| expected("`,` or `)`", rest))?;
            arguments.push(argument);
            input = rest;
            if closer == ")" {
                return Ok((rest, arguments));
            }
        }
    }

    /// Parses the set, list or CIDR block after `in`.
    fn members(self, input: &str) -> Parsed<'_, Expr> {
        let Ok((mut rest, _)) = symbol("{").parse(input) else {
            let name = take_while(|c: char| c.is_ascii_alphanumeric() || "_.".contains(c));
            let list = preceded(char('$'), name).map(|name: &str| ExprKind::List(name.into()));
            let block =
                word.map_opt(|word| word.contains('/').then(|| ExprKind::Word(word.into())));
            return self.token(input, "a set in `{}` or a `$list`", alt((list, block)));
        };
        let mut items = Vec::new();
        loop {
            if let Ok((rest, _)) = symbol("}").parse(rest) {
                return self.expr(input, rest, ExprKind::Set(items));
            }
            let (after, item) = self.token(rest, "an item or `}`", set_item)?;
            items.push(item);
            if after.starts_with(|c: char| c == '"' || c.is_ascii_alphanumeric()) {
                return Err(expected("a space between the items", after).into());
            }
            rest = opt(symbol(",")).parse(after)?.0;
        }
    }
}

/// The `any` of `any a > 1`, as opposed to that of `any(...)` or a field of that name.
fn prefix_quantifier(input: &str) -> Parsed<'_, Quantifier> {
    let quantifier =
        alt((value(Quantifier::Any, keyword("any")), value(Quantifier::All, keyword("all"))));
    terminated(quantifier, peek((not(operator), not(junction), multispace0, word))).parse(input)
}

fn set_item(input: &str) -> Parsed<'_, ExprKind> {
    let last = preceded(symbol(".."), expect("the end of the range", preceded(multispace0, word)));
    let unquoted = (word, opt(last)).map(|(first, last)| match last {
        Some(last) => ExprKind::Range(first.into(), last.into()),
        None => ExprKind::Word(first.into()),
    });
    alt((strings::string.map(ExprKind::Text), unquoted)).parse(input)
}

/// Parses a subscript, from after its opening bracket.
fn accessor(input: &str) -> Parsed<'_, Accessor> {
    let inside = alt((
        value(Accessor::Each, char('*')),
        strings::string.map(Accessor::Key),
        terminated(offset, peek(symbol("]"))).map(Accessor::Index),
        separated_list1(symbol(","), slice_range).map(Accessor::Slice),
    ));
    let inside = expect("an index, a key in quotes or `*`", preceded(multispace0, inside));
    terminated(inside, expect("`]`", symbol("]"))).parse(input)
}

fn slice_range(input: &str) -> Parsed<'_, SliceRange> {
    alt((
        separated_pair(opt(offset), symbol(":"), opt(offset))
            .map(|(start, length)| SliceRange::Length { start: start.unwrap_or(0), length }),
        separated_pair(offset, symbol("-"), offset)
            .map(|(first, last)| SliceRange::Through { first, last }),
        offset.map(|start| SliceRange::Length { start, length: Some(1) }),
    ))
    .parse(input)
}

fn offset(input: &str) -> Parsed<'_, i64> {
    preceded(multispace0, recognize((opt(char('-')), alphanumeric1))).map_res(integer).parse(input)
}
