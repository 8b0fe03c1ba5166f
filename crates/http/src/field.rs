//! Named, typed inputs of rules.

use std::{
    hash::{BuildHasher, Hash, Hasher},
    sync::Arc,
};

use smallvec::SmallVec;

use crate::{Type, Value};

/// A field that rules can read. Two fields are equal if their names and types are.
#[derive(Clone, Debug, Eq)]
pub struct Field {
    /// The hash of the name, which tells most fields apart without following the pointer.
    hash: u64,
    parts: Arc<(Box<str>, Type)>,
}

impl Field {
    /// A field called `name`, with values of type `ty`.
    pub fn new(name: &str, ty: Type) -> Self {
        let hash = foldhash::fast::FixedState::default().hash_one(name);
        Self { hash, parts: Arc::new((name.into(), ty)) }
    }

    /// The name that rules use for it.
    pub fn name(&self) -> &str {
        &self.parts.0
    }

    /// The type of its values.
    pub fn ty(&self) -> &Type {
        &self.parts.1
    }
}

/// A small map from fields to values, stored inline so that a look-up follows no pointer.
#[derive(Clone, Debug, Default, Eq)]
#[repr(C)]
pub struct FieldValues {
    /// A Bloom filter of the fields that have a value, with one bit for each field's hash.
    bits: u64,
    /// Sorted by that bit, so a search can skip one entry for each lower bit that is set.
    entries: SmallVec<[(Field, Value); 4]>,
}

impl FieldValues {
    fn bit(field: &Field) -> u64 {
        1 << (field.hash % 64)
    }

    #[inline]
    fn position(&self, field: &Field) -> Option<usize> {
        let bit = Some(Self::bit(field)).filter(|bit| self.bits & bit != 0)?;
        let earliest = (self.bits & (bit - 1)).count_ones() as usize;
        (earliest..self.entries.len()).find(|&at| self.entries[at].0 == *field)
    }

    #[inline]
    pub fn get(&self, field: &Field) -> Option<&Value> {
        self.position(field).map(|at| &self.entries[at].1)
    }

    pub fn set(&mut self, field: &Field, value: Value) {
        if let Some(at) = self.position(field) {
            self.entries[at].1 = value;
            return;
        }
        self.bits |= Self::bit(field);
        let at = self.entries.partition_point(|(known, _)| Self::bit(known) <= Self::bit(field));
        self.entries.insert(at, (field.clone(), value));
    }

    /// Iterates in no particular order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Field, &Value)> + Clone {
        self.entries.iter().map(|(field, value)| (field, value))
    }
}

/// Ignores the order in which the fields were set.
impl PartialEq for FieldValues {
    fn eq(&self, other: &Self) -> bool {
        self.entries.len() == other.entries.len()
            && self.iter().all(|(field, value)| other.get(field) == Some(value))
    }
}

impl PartialEq for Field {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && self.parts == other.parts
    }
}

impl Hash for Field {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash.hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_field_keeps_its_own_value() {
        let fields =
            Vec::from_iter((0..200).map(|number| Field::new(&format!("f{number}"), Type::Int)));
        let mut values = FieldValues::default();
        for (count, field) in (0..).zip(&fields) {
            values.set(field, Value::Int(-1));
            values.set(field, Value::Int(count));
            for (number, field) in (0..).zip(&fields) {
                assert_eq!(values.get(field), (number <= count).then_some(&Value::Int(number)));
            }
        }
    }
}
