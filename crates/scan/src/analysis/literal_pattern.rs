//! Recognises regexes that only look for a few fixed texts.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

const MAX_TEXTS: usize = 16;

/// A regex that is equivalent to a choice among `texts`, with optional anchors around it.
#[derive(Debug, PartialEq, Eq)]
pub struct LiteralPattern {
    pub texts: Vec<String>,
    /// If this is set, `texts` are in lower case.
    pub ignores_case: bool,
    pub start: Anchor,
    pub end: Anchor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    None,
    Text,
    Line,
}

impl LiteralPattern {
    pub fn of(hir: &Hir) -> Option<Self> {
        let parts = match hir.kind() {
            HirKind::Concat(parts) => parts,
            _ => std::slice::from_ref(hir),
        };
        let anchor = |part: Option<&Hir>, text, line| match part.map(Hir::kind) {
            Some(HirKind::Look(look)) if *look == text => Anchor::Text,
            Some(HirKind::Look(look)) if *look == line => Anchor::Line,
            _ => Anchor::None,
        };
        let start = anchor(parts.first(), Look::Start, Look::StartLF);
        let end = anchor(parts.last(), Look::End, Look::EndLF);
        let width = |anchor| usize::from(anchor != Anchor::None);
        let inside = &parts[width(start)..parts.len() - width(end)];
        [false, true].into_iter().find_map(|ignores_case| {
            let texts =
                product(inside, ignores_case)?.into_iter().map(|it| String::from_utf8(it).ok());
            Some(Self { texts: texts.collect::<Option<_>>()?, ignores_case, start, end })
        })
    }
}

fn product(parts: &[Hir], ignores_case: bool) -> Option<Vec<Vec<u8>>> {
    parts.iter().try_fold(vec![Vec::new()], |heads, part| {
        let tails = texts(part, ignores_case)?;
        let joined =
            heads.iter().flat_map(|head| tails.iter().map(|tail| [&head[..], tail].concat()));
        (heads.len() * tails.len() <= MAX_TEXTS).then(|| joined.collect())
    })
}

fn texts(hir: &Hir, ignores_case: bool) -> Option<Vec<Vec<u8>>> {
    match hir.kind() {
        HirKind::Empty => Some(vec![Vec::new()]),
        HirKind::Literal(literal) => {
            let has_case = literal.0.iter().any(u8::is_ascii_alphabetic);
            (!(ignores_case && has_case)).then(|| vec![literal.0.to_vec()])
        }
        HirKind::Class(Class::Bytes(class)) if ignores_case => {
            let bytes: Vec<u8> = class.iter().flat_map(|it| it.start()..=it.end()).collect();
            match bytes[..] {
                [capital @ b'A'..=b'Z', small] if small == capital | 0x20 => {
                    Some(vec![vec![small]])
                }
                _ => None,
            }
        }
        HirKind::Capture(group) => texts(&group.sub, ignores_case),
        HirKind::Concat(parts) => product(parts, ignores_case),
        HirKind::Alternation(options) => {
            let options = options.iter().map(|option| texts(option, ignores_case));
            Some(options.collect::<Option<Vec<_>>>()?.concat())
        }
        _ => None,
    }
}
