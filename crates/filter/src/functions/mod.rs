//! The built-in functions. Each checks a call's arguments at load time, and returns its code.

mod call;
mod collections;
mod digests;
mod encodings;
mod host;
mod json;
mod json_tree;
mod network;
mod replace;
mod text;
mod transforms;

use std::sync::LazyLock;

use crate::{
    Fault,
    expr::{Arena, Argument, ValueRef},
    term::Term,
};
pub(crate) use call::Call;
pub use host::HostFunction;
pub(crate) use {digests::hash_value, network::mask, text::slice};

type Bound = Result<Term, Fault>;
type Bind = fn(Call<'_>) -> Bound;

pub struct BuiltIn {
    pub name: String,
    /// The call as the manual and error messages show it, such as `len(value)`.
    pub signature: String,
    bind: Box<dyn Fn(Call<'_>) -> Bound + Send + Sync>,
}

impl BuiltIn {
    fn new(signature: &str, bind: impl Fn(Call<'_>) -> Bound + Send + Sync + 'static) -> Self {
        let name = signature.split('(').next().unwrap_or_default();
        Self { name: name.into(), signature: signature.into(), bind: Box::new(bind) }
    }

    pub(crate) fn bind(&self, call: Call<'_>) -> Bound {
        (self.bind)(call)
    }
}

/// Sorted by name.
pub fn all() -> &'static [BuiltIn] {
    static ALL: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| {
        let hosted: [(&str, Bind); _] = [
            ("bit_slice(protocol, from, to)", network::bit_slice),
            ("cidr(ip, v4_bits, v6_bits)", network::cidr),
            ("cidr6(ip, v6_bits)", network::cidr6),
            ("coalesce(a, b, ...)", collections::coalesce),
            ("concat(a, b, ...)", collections::concat),
            ("count(array)", collections::count),
            ("decode_base64(text)", encodings::decode_base64),
            ("encode_base64(text[, flags])", encodings::encode_base64),
            ("ends_with(text, suffix)", text::ends_with),
            ("has_key(map, key)", collections::has_key),
            ("has_value(container, value)", collections::has_value),
            ("hash_in_range(low, high, seed, ...)", digests::hash_in_range),
            ("is_jwt_present(id)", network::is_jwt_present),
            ("is_jwt_valid(id)", network::is_jwt_valid),
            (
                "is_timed_hmac_valid_v0(key, text, ttl, now[, separator_length[, flags]])",
                digests::timed_hmac,
            ),
            ("join(array, separator)", collections::join),
            ("len(value)", collections::len),
            ("lookup_json_integer(json, key, ...)", json::lookup_integer),
            ("lookup_json_string(json, key, ...)", json::lookup_string),
            ("regex_replace(text, regex, replacement)", replace::regex_replace),
            ("remove_bytes(text, bytes)", text::remove_bytes),
            ("remove_query_args(query, name, ...)", text::remove_query_args),
            ("sha256(text)", digests::sha256),
            ("split(text, separator, limit)", collections::split),
            ("starts_with(text, prefix)", text::starts_with),
            ("string(value)", encodings::to_string),
            ("substring(text, start[, end])", text::substring),
            ("to_string(value)", encodings::to_string),
            ("url_decode(text[, options])", encodings::url_decode),
            ("uuidv4(seed)", digests::uuidv4),
            ("wildcard_replace(text, pattern, replacement[, flags])", replace::wildcard_replace),
        ];
        let hosted = hosted.into_iter().map(|(signature, bind)| BuiltIn::new(signature, bind));
        let mut all: Vec<_> = hosted.chain(transforms::all()).collect();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    });
    &ALL
}

pub(crate) fn find(name: &str) -> Option<&'static BuiltIn> {
    all().binary_search_by_key(&name, |function| &function.name).ok().map(|at| &all()[at])
}

/// Concatenates `parts`. The result is missing if it would exceed the limit on results.
fn joined<'a, 'p>(arena: &'a Arena, parts: impl Iterator<Item = &'p [u8]> + Clone) -> Argument<'a> {
    let len = parts.clone().fold(0, |len: usize, part| len.saturating_add(part.len()));
    arena.allows(len).then(|| ValueRef::joined(arena, parts))
}
