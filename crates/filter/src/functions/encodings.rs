//! Functions that encode, decode or format a value.

use std::io::{Cursor, Write};

use base64::{
    Engine,
    alphabet::STANDARD,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig, general_purpose},
};
use tamis_http::Type::{Bool, Bytes, Int, Ip};
use tamis_scan::Transform;

use super::{Bound, Call};
use crate::{
    expr::{Arena, ValueRef},
    term::Operation,
};

/// Accepts missing padding and non-zero trailing bits, as the servers behind a firewall do.
const LENIENT_BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

pub(super) fn url_decode(call: Call<'_>) -> Bound {
    call.takes(&[Bytes, Bytes], 1)?;
    let transform = match call.flags(1, b"ru")? {
        [false, false] => Transform::UrlDecode,
        [true, false] => Transform::UrlDecodeRepeatedly,
        [false, true] => Transform::UrlDecodeUtf8,
        [true, true] => Transform::UrlDecodeUtf8Repeatedly,
    };
    call.performs(Operation::Transform(transform), Bytes)
}

pub(super) fn decode_base64(call: Call<'_>) -> Bound {
    call.takes(&[Bytes], 0)?;
    call.returns(Bytes, |arguments, arena| {
        let text = arguments[0]?.bytes()?;
        let out = arena.alloc_slice_fill_copy(base64::decoded_len_estimate(text.len()), 0);
        let len = LENIENT_BASE64.decode_slice(text, out).ok()?;
        Some(ValueRef::Bytes(&out[..len]))
    })
}

pub(super) fn encode_base64(call: Call<'_>) -> Bound {
    call.takes(&[Bytes, Bytes], 1)?;
    let [is_url_safe, is_padded] = call.flags(1, b"up")?;
    let engine = match (is_url_safe, is_padded) {
        (false, false) => general_purpose::STANDARD_NO_PAD,
        (false, true) => general_purpose::STANDARD,
        (true, false) => general_purpose::URL_SAFE_NO_PAD,
        (true, true) => general_purpose::URL_SAFE,
    };
    call.returns(Bytes, move |arguments, arena| {
        let text = arguments[0]?.bytes()?;
        let len = base64::encoded_len(text.len(), is_padded).filter(|&len| arena.allows(len))?;
        let out = arena.alloc_slice_fill_copy(len, 0);
        engine.encode_slice(text, out).ok()?;
        Some(ValueRef::Bytes(out))
    })
}

pub(super) fn to_string(call: Call<'_>) -> Bound {
    call.count(1..=1)?;
    call.require(0, "an Int, Bool or Ip", |ty| matches!(ty, Int | Bool | Ip))?;
    call.returns(Bytes, |arguments, arena| Some(ValueRef::Bytes(written(arguments[0]?, arena))))
}

/// A scalar as text.
pub(super) fn written<'a>(value: ValueRef<'a>, arena: &'a Arena) -> &'a [u8] {
    const MAX_LEN: usize = "ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255".len();
    let mut text = Cursor::new([0; MAX_LEN]);
    let _ = match value {
        ValueRef::Int(int) => write!(text, "{int}"),
        ValueRef::Bool(bool) => write!(text, "{bool}"),
        ValueRef::Ip(ip) => write!(text, "{ip}"),
        other => return other.bytes().unwrap_or_default(),
    };
    arena.alloc_slice_copy(&text.get_ref()[..text.position() as usize])
}
