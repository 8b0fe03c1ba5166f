//! A regex simplified to what a prefilter can use. Case, groups and assertions are dropped, and so
//! is any branch that needs a byte outside the alphabet.

use regex_syntax::hir::{Class, Hir, HirKind};

use crate::ByteSet;

#[derive(Debug, PartialEq)]
pub(super) enum SimpleHir {
    /// In lower case, and perhaps empty.
    Literal(Vec<u8>),
    /// One of two or more bytes, none of them a capital.
    Byte(ByteSet),
    /// A character that starts with one of these bytes.
    Character(ByteSet),
    Sequence(Vec<SimpleHir>),
    /// `ways` is about the number of paths that each path becomes by going through the branches.
    Choice {
        branches: Vec<SimpleHir>,
        ways: usize,
    },
    Repeat {
        min: u32,
        max: Option<u32>,
        sub: Box<SimpleHir>,
    },
}

const NOTHING: SimpleHir = SimpleHir::Literal(Vec::new());

impl SimpleHir {
    /// Returns `None` if every match of `hir` has a byte outside `alphabet`.
    pub fn of(hir: &Hir, alphabet: ByteSet) -> Option<Self> {
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => Some(NOTHING),
            HirKind::Literal(literal) => (literal.0.iter().all(|&byte| alphabet.contains(byte)))
                .then(|| Self::Literal(literal.0.to_ascii_lowercase())),
            HirKind::Class(class) => Self::of_class(class, alphabet),
            HirKind::Capture(capture) => Self::of(&capture.sub, alphabet),
            HirKind::Repetition(repetition) => match Self::of(&repetition.sub, alphabet) {
                None => (repetition.min == 0).then_some(NOTHING),
                Some(sub) if sub == NOTHING => Some(NOTHING),
                Some(sub) => {
                    Some(Self::Repeat { min: repetition.min, max: repetition.max, sub: sub.into() })
                }
            },
            HirKind::Concat(parts) => {
                let mut simplified = Vec::new();
                for part in parts {
                    match (simplified.last_mut(), Self::of(part, alphabet)?) {
                        (Some(Self::Literal(text)), Self::Literal(more)) => text.extend(more),
                        (_, part) => simplified.push(part),
                    }
                }
                if simplified.len() == 1 {
                    simplified.pop()
                } else {
                    Some(Self::Sequence(simplified))
                }
            }
            HirKind::Alternation(branches) => {
                let mut branches: Vec<_> =
                    branches.iter().filter_map(|it| Self::of(it, alphabet)).collect();
                let ways = branches.iter().map(Self::ways).sum();
                if branches.len() < 2 {
                    branches.pop()
                } else {
                    Some(Self::Choice { branches, ways })
                }
            }
        }
    }

    fn of_class(class: &Class, alphabet: ByteSet) -> Option<Self> {
        let (bytes, is_one_byte): (ByteSet, bool) = match class {
            Class::Bytes(class) => {
                (class.iter().flat_map(|it| it.start()..=it.end()).collect(), true)
            }
            Class::Unicode(class) => {
                let ascii = class
                    .iter()
                    .flat_map(|it| u32::from(it.start())..=u32::from(it.end()).min(127));
                let leads = (0xc2..=0xf4).filter(|_| !class.is_ascii());
                (ascii.map(|code| code as u8).chain(leads).collect(), class.is_ascii())
            }
        };
        let bytes: ByteSet =
            bytes.intersection(alphabet).iter().map(|it| it.to_ascii_lowercase()).collect();
        match bytes.len() {
            0 => None,
            _ if !is_one_byte => Some(Self::Character(bytes)),
            1 => Some(Self::Literal(bytes.iter().collect())),
            _ => Some(Self::Byte(bytes)),
        }
    }

    fn ways(&self) -> usize {
        match self {
            Self::Choice { ways, .. } => *ways,
            Self::Sequence(parts) => parts.iter().map(Self::ways).max().unwrap_or(1),
            Self::Repeat { min: 1.., sub, .. } => sub.ways(),
            _ => 1,
        }
    }
}
