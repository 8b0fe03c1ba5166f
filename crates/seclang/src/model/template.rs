//! Text with macros in it.

use super::{SlotId, Variable};

#[derive(Clone, Debug, Default)]
pub(crate) struct Template {
    /// Adjacent text is always merged into one part.
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug)]
pub(crate) enum Part {
    Text(Box<[u8]>),
    /// `%{TX.name}`
    Slot(SlotId),
    /// Any other macro. The key is empty if none is given.
    Variable(Variable, Box<[u8]>),
}

impl Template {
    pub fn text(text: &[u8]) -> Self {
        Self { parts: vec![Part::Text(text.into())] }
    }

    /// The text, if there is no macro in it.
    pub fn constant(&self) -> Option<&[u8]> {
        match self.parts.as_slice() {
            [] => Some(b""),
            [Part::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// Whether it reads the traffic and nothing that a rule can change.
    #[inline]
    pub fn reads_only_inputs(&self) -> bool {
        self.variables().next().is_some() && self.variables().all(Variable::is_input)
    }

    /// Whether some expansion might equal `name`, ignoring case.
    pub fn may_expand_to(&self, name: &[u8]) -> bool {
        fn text(part: Option<&Part>) -> &[u8] {
            if let Some(Part::Text(text)) = part { text } else { &[] }
        }
        let (prefix, suffix) = (text(self.parts.first()), text(self.parts.last()));
        let end = name.len().checked_sub(suffix.len()).map(|at| &name[at..]);
        name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
            && end.is_some_and(|end| end.eq_ignore_ascii_case(suffix))
    }

    pub fn slots(&self) -> impl Iterator<Item = SlotId> {
        self.parts
            .iter()
            .filter_map(|part| if let Part::Slot(slot) = part { Some(*slot) } else { None })
    }

    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        self.parts.iter().filter_map(|part| match part {
            Part::Text(_) => None,
            Part::Slot(_) => Some(Variable::Tx),
            Part::Variable(variable, _) => Some(*variable),
        })
    }
}
