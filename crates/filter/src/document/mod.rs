//! A tree for both JSON and YAML files, in which every node has its span in the file.

mod json;
mod offsets;
mod yaml;

use std::{ops::RangeInclusive, rc::Rc};

use tamis_diagnostic::{nearest, quoted};

use crate::{Fault, Span};
pub(crate) use json::syntax_fault;
pub(crate) use offsets::{block_header, place_in_file};
pub use {json::parse_json, yaml::parse_yaml};

const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Null,
    /// An unquoted scalar: a number, a boolean, or in YAML any text.
    Plain(Rc<str>),
    Quoted(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<[(Node, Node)]>),
}

impl Node {
    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::new(&self.span, message)
    }

    /// Reports an invalid scalar, with a hint if it has a pasted look-alike character.
    fn invalid(&self, message: impl Into<String>) -> Fault {
        self.fault(message).hint_pasted(self.text().unwrap_or_default())
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    /// Whether it is a scalar equal to one of `names`, ignoring case.
    pub fn is_one_of(&self, names: &[&str]) -> bool {
        self.text().is_ok_and(|text| names.iter().any(|name| name.eq_ignore_ascii_case(text)))
    }

    /// Adds help to `fault`: the one of `names` closest to this scalar, or else all of them.
    pub fn with_choices<'a>(
        &self,
        fault: Fault,
        names: impl Iterator<Item = &'a str> + Clone,
    ) -> Fault {
        let text = self.text().unwrap_or_default();
        let known = format!("expected one of: {}", Vec::from_iter(names.clone()).join(", "));
        fault.help(known).suggest(text, names).hint_pasted(text)
    }

    /// Reports that this key has no effect.
    pub fn ignored(&self) -> Fault {
        self.fault(format!("the key {} is ignored", quoted(self.text().unwrap_or_default())))
    }

    pub fn text(&self) -> Result<&str, Fault> {
        match &self.kind {
            Kind::Plain(text) | Kind::Quoted(text) => Ok(text),
            _ => Err(self.fault("expected a string")),
        }
    }

    pub fn bool(&self) -> Result<bool, Fault> {
        match &*self.text().unwrap_or_default().to_ascii_lowercase() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ => Err(self.invalid("expected `true` or `false`")),
        }
    }

    pub fn number(&self, allowed: RangeInclusive<u64>) -> Result<u64, Fault> {
        let number = self.text().ok().and_then(|text| text.parse().ok());
        let (min, max) = (allowed.start(), allowed.end());
        let fault = || self.invalid(format!("expected a whole number from {min} to {max}"));
        number.filter(|number| allowed.contains(number)).ok_or_else(fault)
    }

    /// Returns the value of the option that this scalar names, ignoring case.
    pub fn choice<T: Copy>(&self, what: &str, options: &[(&str, T)]) -> Result<T, Fault> {
        let (text, names) = (self.text()?, options.iter().map(|option| option.0));
        let found = options.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        found.map(|option| option.1).ok_or_else(|| {
            self.with_choices(self.fault(format!("unknown {what} {}", quoted(text))), names)
        })
    }

    pub fn list(&self) -> Result<&[Node], Fault> {
        let Kind::List(items) = &self.kind else { return Err(self.fault("expected a list")) };
        Ok(items)
    }

    pub fn texts(&self) -> Result<Vec<String>, Fault> {
        self.list()?.iter().map(|item| item.text().map(String::from)).collect()
    }

    pub fn members(&self) -> Result<&[(Node, Node)], Fault> {
        let Kind::Map(members) = &self.kind else { return Err(self.fault("expected an object")) };
        Ok(members)
    }

    /// Returns the member called `name`, ignoring case. Null is absent; a repeat is an error.
    pub fn get(&self, name: &str) -> Result<Option<&Node>, Fault> {
        let mut found = self.members()?.iter().filter(|(key, _)| key.is_one_of(&[name]));
        match (found.next(), found.next()) {
            (_, Some((key, _))) => Err(key.fault(format!("`{name}` is given twice"))),
            (first, None) => Ok(first.map(|(_, value)| value).filter(|it| !it.is_null())),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.members().is_ok() && !matches!(self.get(name), Ok(None))
    }

    /// Reads the member called `name`, if it is there.
    pub fn read<'n, T>(
        &'n self,
        name: &str,
        read: impl FnOnce(&'n Node) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        self.get(name)?.map(read).transpose()
    }

    pub fn require(&self, name: &str) -> Result<&Node, Fault> {
        self.get(name)?.ok_or_else(|| {
            let typo = self.typos(&[name]).next();
            let first_line =
                self.members().ok().and_then(<[_]>::first).map_or(self, |(key, _)| key);
            let missing = first_line.fault(format!("`{name}` is missing"));
            typo.map_or(missing.clone(), |typo| Fault { message: missing.message, ..typo })
        })
    }

    /// Reports each key that looks like a typo for one of `known`.
    pub fn typos(&self, known: &[&str]) -> impl Iterator<Item = Fault> {
        self.members().unwrap_or_default().iter().filter_map(|(key, _)| {
            let name = key.text().ok().filter(|_| !key.is_one_of(known))?;
            let meant = nearest(name.trim(), known.iter().copied())?;
            Some(key.ignored().help(format!("did you mean `{meant}`?")).hint_pasted(name))
        })
    }
}

fn too_deep(span: &Span) -> Fault {
    Fault::new(span, format!("the file is nested more than {MAX_DEPTH} levels deep"))
}
