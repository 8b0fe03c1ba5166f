//! The fields that rules may name.

use std::sync::LazyLock;

use foldhash::HashMap;
use tamis_http::Field;

use crate::fields::{ALIASES, Derivation, standard_fields};

/// The fields that rules may name, with their types.
#[derive(Clone, Debug)]
pub struct Scheme {
    /// Each field under its name, and again under each alias.
    entries: HashMap<Box<str>, (Field, Option<Derivation>)>,
}

/// Why a field could not be added to a [`Scheme`], or be given a value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SchemeError {
    /// The name is not one that a rule could spell.
    #[error(
        "`{0}` is no name for a field: it must be words of letters, digits and `_`, joined by dots"
    )]
    Name(String),
    /// This existing field has the same name, but another type.
    #[error("there is already a field `{}`, of type {}", .0.name(), .0.ty())]
    Taken(Field),
    /// There is no field of this name to give a value to.
    #[error("there is no field `{0}`")]
    Unknown(String),
    /// What was given for this field is not of its type.
    #[error("the field `{}` takes a value of type {}", .0.name(), .0.ty())]
    Value(Field),
    /// A list that has to hold addresses holds something else.
    #[error("the list holds something other than addresses")]
    NotAddresses,
}

impl Scheme {
    /// The standard HTTP fields.
    pub fn http() -> Self {
        static STANDARD: LazyLock<Scheme> = LazyLock::new(|| {
            let mut entries: HashMap<Box<str>, _> =
                standard_fields().into_iter().map(|entry| (entry.0.name().into(), entry)).collect();
            for (alias, name) in ALIASES {
                entries.insert(alias.into(), entries[name].clone());
            }
            Scheme { entries }
        });
        STANDARD.clone()
    }

    /// No field at all, for a host that has only its own.
    pub fn empty() -> Self {
        Self { entries: HashMap::default() }
    }

    /// Declares a field that the host supplies. Adding one that is already there changes nothing.
    pub fn add(&mut self, field: Field) -> Result<(), SchemeError> {
        let is_word = |word: &str| {
            !word.is_empty()
                && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        if !field.name().split('.').all(is_word) {
            return Err(SchemeError::Name(field.name().into()));
        }
        let (known, _) = self.entries.entry(field.name().into()).or_insert((field.clone(), None));
        if known.ty() == field.ty() { Ok(()) } else { Err(SchemeError::Taken(known.clone())) }
    }

    /// The field with this name or alias.
    #[inline]
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.entries.get(name).map(|(field, _)| field)
    }

    /// Every field by each of its names, in no order.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Field)> + Clone {
        self.entries.iter().map(|(name, (field, _))| (&**name, field))
    }
}

impl Derivation {
    /// How `field` is worked out when a request does not supply it.
    pub fn of(field: &Field, scheme: &Scheme) -> Option<Self> {
        scheme.entries.get(field.name())?.1.clone()
    }

    /// Makes this the way to work `field` out, under each of its names.
    pub fn assign(self, field: &Field, scheme: &mut Scheme) {
        for (_, derivation) in scheme.entries.values_mut().filter(|(own, _)| own == field) {
            *derivation = Some(self.clone());
        }
    }
}
