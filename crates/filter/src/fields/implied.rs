//! Fields that a request does not spell out, but that have a value even if no host supplies one.

use std::{net::IpAddr, sync::LazyLock};

use tamis_http::{Field, Request, Type, Value};

use crate::expr::{Arena, Argument, List, ValueRef};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Implied {
    /// A default from Cloudflare's catalogue of fields.
    Default(Value),
    /// A value that the operator gave. It holds even for a request that has another.
    Fixed(Value),
    /// Whether the client's address is in the list.
    IsListed(List),
    IsTcp,
    RandomSeed,
    VisitorId,
}

impl Implied {
    pub fn of<'a>(&self, request: &'a Request, arena: &'a Arena) -> Argument<'a> {
        Some(match self {
            Self::Default(value) | Self::Fixed(value) => ValueRef::copy_of(value, arena),
            Self::IsListed(list) => {
                ValueRef::Bool(client(request).is_some_and(|ip| list.contains(ValueRef::Ip(ip))))
            }
            Self::IsTcp => ValueRef::Bool(!request.version().starts_with(b"HTTP/3")),
            Self::RandomSeed => ValueRef::Bytes(request.random_seed()),
            Self::VisitorId => {
                let address = client(request)?.to_canonical().to_string();
                ValueRef::Bytes(arena.alloc_slice_copy(address.as_bytes()))
            }
        })
    }
}

/// The value of `ip.src`.
pub(super) fn client(request: &Request) -> Option<IpAddr> {
    static SOURCE: LazyLock<Field> = LazyLock::new(|| Field::new("ip.src", Type::Ip));
    match request.field(&SOURCE) {
        Some(Value::Ip(ip)) => Some(*ip),
        _ => request.ip(),
    }
}
