//! Reads targets and macros, the two ways in which rules name variables.

use super::Context;
use crate::model::{Exclusion, Part, Selector, Target, Template, Variable, xpath};
use crate::syntax::{self, Fault, KeySyntax, Parsed, Piece, TargetSyntax, quoted};

#[derive(Clone, Debug, Default)]
pub(super) struct Targets {
    pub included: Vec<Target>,
    pub excluded: Vec<Exclusion>,
}

impl Context<'_> {
    pub(super) fn targets<'a>(&mut self, text: &'a [u8], faults: &mut Vec<Fault<'a>>) -> Targets {
        let mut targets = Targets::default();
        for syntax in syntax::targets(text).map_err(|fault| faults.push(fault)).unwrap_or_default()
        {
            match self.selection(&syntax) {
                Ok((variable, selector)) if syntax.excluded => {
                    targets.excluded.push(Exclusion { variable, selector })
                }
                Ok((variable, selector)) => {
                    let (counted, slots) = (syntax.counted, Vec::new());
                    targets.included.push(Target { variable, selector, counted, slots });
                }
                Err(fault) => faults.push(fault),
            }
        }
        targets
    }

    /// The target of a `ctl:ruleRemoveTarget...`.
    pub(super) fn removed_target<'a>(&mut self, text: &'a [u8]) -> Parsed<'a, Exclusion> {
        match syntax::targets(text)?.as_slice() {
            [only] if !only.counted => {
                self.selection(only).map(|(variable, selector)| Exclusion { variable, selector })
            }
            _ => Err(Fault::new(text, "expected one variable, with or without a key")),
        }
    }

    fn selection<'a>(&mut self, syntax: &TargetSyntax<'a>) -> Parsed<'a, (Variable, Selector)> {
        let variable = variable(syntax.name, syntax.key.is_some())?;
        let selector = match syntax.key {
            None => Selector::All,
            Some(KeySyntax::Pattern(pattern)) => Selector::Pattern(self.key_pattern(pattern)?),
            Some(KeySyntax::Name(key)) if key.starts_with(b"%{") => {
                return Err(Fault::new(key, "a macro cannot stand in a target's key"));
            }
            Some(KeySyntax::Name(key)) => {
                check_key(variable, key)?;
                if variable == Variable::Tx {
                    self.slots.for_reading(key);
                }
                Selector::Key(key.into())
            }
        };
        Ok((variable, selector))
    }

    pub(super) fn template<'a>(&mut self, text: &'a [u8]) -> Parsed<'a, Template> {
        let parts = syntax::pieces(text).into_iter().map(|piece| match piece {
            Piece::Text(text) => Ok(Part::Text(text.into())),
            Piece::Macro { name, key } => match (variable(name, key.is_some())?, key) {
                (Variable::Tx, Some(key)) => Ok(Part::Slot(self.slots.for_reading(key))),
                (variable, None) => Ok(Part::Variable(variable, Box::default())),
                (variable, Some(key)) => {
                    check_key(variable, key).map(|()| Part::Variable(variable, key.into()))
                }
            },
        });
        Ok(Template { parts: parts.collect::<Result<_, _>>()? })
    }

    /// Parses a message or tag, and removes the backslashes that escape its quotes.
    pub(super) fn message_template<'a>(&mut self, text: &'a [u8]) -> Parsed<'a, Template> {
        let mut template = self.template(text)?;
        for part in &mut template.parts {
            if let Part::Text(text) = part {
                let escapes_quote = |at: usize| matches!(text[at..], [b'\\', b'\'' | b'"', ..]);
                *text =
                    (0..text.len()).filter(|&at| !escapes_quote(at)).map(|at| text[at]).collect();
            }
        }
        Ok(template)
    }
}

fn variable(name: &[u8], has_key: bool) -> Parsed<'_, Variable> {
    const UNSUPPORTED: &[(&str, &str)] = &[
        ("FILES_TMPNAMES", "uploads are not written to disk"),
        ("FILES_TMP_CONTENT", "the content of uploads is not kept"),
        ("MODSEC_BUILD", "this is not ModSecurity"),
        ("WEBAPPID", "`SecWebAppId` is ignored"),
    ];
    let message = match (Variable::from_name(name), syntax::lookup(name, UNSUPPORTED)) {
        (Some(variable), _) if variable.is_keyed() || !has_key => return Ok(variable),
        (Some(_), _) => "is a single value and takes no key".to_owned(),
        (None, Some(reason)) => format!("is not supported: {reason}"),
        (None, None) => {
            let known = Variable::ALL.iter().map(|it| it.name());
            return Err(syntax::unknown(name, "a variable", known));
        }
    };
    Err(Fault::new(name, format!("{} {message}", quoted(name))))
}

fn check_key(variable: Variable, key: &[u8]) -> Parsed<'_, ()> {
    if variable == Variable::Xml && ![xpath::TEXT, xpath::ATTRIBUTES].contains(&key) {
        return Err(Fault::new(
            key,
            "this XPath is not supported: only `/*` (all text) and `//@*` (all attributes) are",
        ));
    }
    Ok(())
}
