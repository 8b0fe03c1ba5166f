//! Named lists, and the files that they are read from.

mod entries;
mod files;
mod table;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tamis_http::Type;

use crate::expr::{List, Members};

pub use entries::members_of;
pub use files::{read_list, read_lists};

/// A list that can be replaced, but only by one of the type that rules use. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct NamedList {
    list: List,
    /// The types that rules look for in it. Only an empty list can have several.
    uses: Arc<Mutex<Vec<Type>>>,
}

impl NamedList {
    pub fn new(members: Members) -> Self {
        let named = Self::default();
        named.list.replace(Arc::new(members));
        named
    }

    pub fn is_empty(&self) -> bool {
        matches!(*self.list.members(), Members::Empty)
    }

    /// Replaces its members with those of `other`. The error is the type needed and the type given.
    pub fn replace(&self, other: &Self) -> Result<(), (Type, Type)> {
        let (members, uses) = (other.list.members(), self.uses());
        if let Some(new) = type_of(&members)
            && let Some(needed) = uses.iter().find(|&needed| *needed != new)
        {
            return Err((needed.clone(), new));
        }
        self.list.replace(members);
        Ok(())
    }

    /// Registers a use as a list of `wanted`. The error is the type that it actually has.
    pub(crate) fn use_for(&self, wanted: &Type) -> Result<List, Type> {
        let mut uses = self.uses();
        if let Some(other) = type_of(&self.list.members()).filter(|held| held != wanted) {
            return Err(other);
        }
        if !uses.contains(wanted) {
            uses.push(wanted.clone());
        }
        Ok(self.list.clone())
    }

    fn uses(&self) -> MutexGuard<'_, Vec<Type>> {
        self.uses.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn type_of(members: &Members) -> Option<Type> {
    match members {
        Members::Empty => None,
        Members::Texts { .. } => Some(Type::Bytes),
        Members::Ints(_) => Some(Type::Int),
        Members::Ips(_) => Some(Type::Ip),
    }
}

/// Whether a rule can refer to a list of this name, as `$name`.
pub fn is_list_name(name: &str) -> bool {
    let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'.');
    !name.is_empty()
        && name.bytes().all(is_allowed)
        && !name.starts_with('.')
        && !name.ends_with('.')
}
