//! Checks an operator and what stands on its two sides.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    sync::Arc,
};

use tamis_diagnostic::quoted;
use tamis_http::{Type, Value};
use tamis_scan::{IpRange, Matcher, Wildcard};

use super::{Checker, Operand, literals, values::access};
use crate::{
    Fault, Span,
    expr::Test,
    syntax::{Accessor, Comparison, Expr, ExprKind, Operator, Quantifier},
    term::{Predicate, Term, TermKind, element, is_scalar},
};

impl Checker<'_> {
    pub(super) fn test(self, whole: &Expr) -> Result<Term, Fault> {
        let ExprKind::Test { quantifier, left, operator, right } = &whole.kind else {
            return self.bools(whole);
        };
        let mut subject = self.value(left)?;
        let quantifier = quantifier.filter(|_| matches!(subject.term.ty, Type::Array(_)));
        if quantifier.is_some() && !subject.each && is_scalar(element(subject.ty())) {
            subject = access(subject, &Accessor::Each, &left.span)?;
        }
        let mut term = self.apply(subject, *operator, right, whole)?;
        let span = || whole.span.clone();
        if *operator == Operator::NotIn {
            let ty = term.ty.clone();
            term = Term::new(TermKind::Not(Box::new(term)), ty, span());
        }
        let kind = match quantifier {
            None => return Ok(term),
            Some(Quantifier::Any) => TermKind::Any(Box::new(term)),
            Some(Quantifier::All) => TermKind::All { bools: Box::new(term), if_empty: false },
        };
        Ok(Term::new(kind, Type::Bool, span()))
    }

    fn apply(
        self,
        mut subject: Operand,
        operator: Operator,
        right: &Expr,
        whole: &Expr,
    ) -> Result<Term, Fault> {
        let predicate = match (operator, subject.ty()) {
            (Operator::Compare(comparison), ty) if is_scalar(ty) => {
                self.comparison(ty, comparison, right, whole)?
            }
            (Operator::In | Operator::NotIn, ty @ (Type::Bytes | Type::Int | Type::Ip)) => {
                Predicate::Passes(self.membership(ty, right)?)
            }
            (Operator::BitwiseAnd, _) => {
                subject = self.masked(subject, right, &whole.span)?;
                Predicate::Passes(Test::Ints([i64::MIN..=-1, 1..=i64::MAX].into_iter().collect()))
            }
            (_, Type::Bytes) => Predicate::Passes(Test::Bytes(self.search(operator, right)?)),
            _ => return Err(self.type_mismatch(&subject, operator)),
        };
        Ok(subject.tested(predicate, whole))
    }

    fn type_mismatch(self, subject: &Operand, operator: Operator) -> Fault {
        let (ty, name, span) = (subject.ty(), operator.name(), &subject.term.span);
        let fault = Fault::new(span, format!("`{name}` does not apply to {ty}"));
        if is_scalar(ty) {
            return fault;
        }
        let stars = if is_scalar(element(ty)) { "[*]" } else { "[*][*]" };
        fault.help(format!("test its elements: `any({}{stars} {name} ...)`", &self.1[span.clone()]))
    }

    fn search(self, operator: Operator, right: &Expr) -> Result<Matcher, Fault> {
        Ok(match operator {
            Operator::Contains => Matcher::contains(&literals::bytes(right)?),
            Operator::Matches => {
                let (pattern, spelling) = (literals::text(right)?, &self.1[right.span.clone()]);
                Matcher::Regex(literals::regex(pattern, spelling, &right.span, self.0)?)
            }
            _ => {
                let pattern =
                    Wildcard::new(literals::text(right)?, operator == Operator::StrictWildcard);
                Matcher::Wildcard(Arc::new(
                    pattern.map_err(|cause| Fault::new(&right.span, cause.to_string()))?,
                ))
            }
        })
    }

    fn comparison(
        self,
        ty: &Type,
        comparison: Comparison,
        right: &Expr,
        whole: &Expr,
    ) -> Result<Predicate, Fault> {
        let is_ordering = !matches!(comparison, Comparison::Eq | Comparison::Ne);
        if is_ordering && *ty == Type::Bool {
            let message = "a Bool has no order: it takes only `eq` and `ne`";
            return Err(Fault::new(&whole.span, message));
        }
        let is_literal = match &right.kind {
            ExprKind::Word(word) => self.0.scheme.field(word).is_none(),
            kind => matches!(kind, ExprKind::Text(_)),
        };
        if is_literal {
            return self.comparison_with_literal(ty, comparison, right).map_err(
                |fault| match &right.kind {
                    ExprKind::Word(word) if word.contains('.') => {
                        fault.suggest(word, self.0.scheme.fields().map(|(name, _)| name))
                    }
                    _ => fault,
                },
            );
        }
        let other = self.value(right)?;
        if other.each {
            return Err(Fault::new(&right.span, "`[*]` can only stand on the left of an operator"));
        }
        if other.ty() != ty {
            return Err(Fault::new(&right.span, format!("expected {ty}, found {}", other.ty())));
        }
        Ok(self.compares(comparison, other.term))
    }

    fn compares(self, comparison: Comparison, other: Term) -> Predicate {
        let if_missing = comparison == Comparison::Ne && self.0.missing_is_unequal;
        Predicate::Compares { comparison, other: Box::new(other), if_missing }
    }

    fn comparison_with_literal(
        self,
        ty: &Type,
        comparison: Comparison,
        right: &Expr,
    ) -> Result<Predicate, Fault> {
        let is_equality = matches!(comparison, Comparison::Eq | Comparison::Ne);
        let plainly = |value: Value| {
            let other = Term::new(TermKind::Constant(value), ty.clone(), right.span.clone());
            Ok(self.compares(comparison, other))
        };
        let test = match ty {
            Type::Bytes if is_equality => {
                Test::Bytes(Matcher::Equals(literals::bytes(right)?.into()))
            }
            Type::Bytes => return plainly(literals::bytes(right)?.into()),
            Type::Int => {
                let bounds = [i64::MIN, literals::int(right)?, i64::MAX];
                let range =
                    range(comparison, bounds, |it| it.checked_sub(1), |it| it.checked_add(1));
                Test::Ints(range.map(|(first, last)| first..=last).into_iter().collect())
            }
            Type::Ip if is_equality => {
                Test::Ips(Arc::new([literals::ip_range(right)?].into_iter().collect()))
            }
            Type::Ip => Test::Ips(Arc::new(
                addresses(comparison, literals::ip(right)?).into_iter().collect(),
            )),
            _ => return plainly(literals::bool(right)?.into()),
        };
        Ok(match comparison {
            Comparison::Ne => Predicate::Fails { test, if_missing: self.0.missing_is_unequal },
            _ => Predicate::Passes(test),
        })
    }

    fn membership(self, ty: &Type, right: &Expr) -> Result<Test, Fault> {
        let items = match &right.kind {
            ExprKind::List(name) => return self.list(name, ty, &right.span),
            ExprKind::Set(items) => items.iter(),
            _ if *ty == Type::Ip => std::slice::from_ref(right).iter(),
            _ => return Err(Fault::new(&right.span, "expected a set in `{}` or a `$list`")),
        };
        Ok(match ty {
            Type::Int => Test::Ints(items.map(literals::int_range).collect::<Result<_, _>>()?),
            Type::Ip => {
                Test::Ips(Arc::new(items.map(literals::ip_range).collect::<Result<_, _>>()?))
            }
            _ => {
                let texts = items.map(|item| literals::bytes(item).map(Box::from));
                Test::Bytes(Matcher::OneOf(Arc::new(texts.collect::<Result<_, _>>()?)))
            }
        })
    }

    fn list(self, name: &str, ty: &Type, span: &Span) -> Result<Test, Fault> {
        let Some(list) = self.0.lists.get(name) else {
            let fault = Fault::new(span, format!("unknown list {}", quoted(format!("${name}"))));
            let fault = fault.help("load a list of this name along with the rules");
            return Err(fault.suggest(name, self.0.lists.keys().map(String::as_str)));
        };
        let mismatch = |held| {
            Fault::new(span, format!("`${name}` is a list of {held}, but the value is {ty}")).help(
                "a list has the type of most of its entries, and a number in quotes is a text",
            )
        };
        list.use_for(ty).map(Test::List).map_err(mismatch)
    }
}

/// Returns the range that satisfies `comparison` with `value`. For `ne`, the range that fails it.
fn range<T: Copy + Ord>(
    comparison: Comparison,
    [least, value, greatest]: [T; 3],
    before: impl Fn(T) -> Option<T>,
    after: impl Fn(T) -> Option<T>,
) -> Option<(T, T)> {
    let (first, last) = match comparison {
        Comparison::Eq | Comparison::Ne => (value, value),
        Comparison::Lt => (least, before(value)?),
        Comparison::Le => (least, value),
        Comparison::Gt => (after(value)?, greatest),
        Comparison::Ge => (value, greatest),
    };
    (first <= last).then_some((first, last))
}

fn addresses(comparison: Comparison, address: IpAddr) -> Option<IpRange> {
    let (bits, greatest) = match address {
        IpAddr::V4(address) => (address.to_bits().into(), u32::MAX.into()),
        IpAddr::V6(address) => (address.to_bits(), u128::MAX),
    };
    let (first, last) =
        range(comparison, [0, bits, greatest], |it| it.checked_sub(1), |it| it.checked_add(1))?;
    let of_family = |bits: u128| match address {
        IpAddr::V4(_) => IpAddr::V4(Ipv4Addr::from_bits(bits as u32)),
        IpAddr::V6(_) => IpAddr::V6(Ipv6Addr::from_bits(bits)),
    };
    IpRange::new(of_family(first), of_family(last)).ok()
}
