//! Functions built on hashes and random bytes.

use std::io::Write;

use base64::{Engine, engine::general_purpose};
use hmac::{Hmac, Mac};
use sha2::{Digest, Sha256};
use tamis_http::Type::{Bool, Bytes, Int, Ip};
use tamis_scan::percent::{self, Plus};

use super::{Bound, Call};
use crate::expr::{Arena, ArenaVec, Argument, ValueRef};

pub(super) fn sha256(call: Call<'_>) -> Bound {
    call.takes(&[Bytes], 0)?;
    call.returns(Bytes, |arguments, arena| {
        Some(ValueRef::Bytes(arena.alloc_slice_copy(&Sha256::digest(arguments[0]?.bytes()?))))
    })
}

pub(super) fn uuidv4(call: Call<'_>) -> Bound {
    call.takes(&[Bytes], 0)?;
    call.returns(Bytes, |arguments, arena| {
        let mut bytes: [u8; 16] = *arguments[0]?.bytes()?.first_chunk()?;
        bytes[6] = bytes[6] & 0x0f | 0x40;
        bytes[8] = bytes[8] & 0x3f | 0x80;
        let text = arena.alloc([0; 36]);
        let mut rest = &mut text[..];
        for (at, byte) in bytes.iter().enumerate() {
            write!(rest, "{}{byte:02x}", if matches!(at, 4 | 6 | 8 | 10) { "-" } else { "" })
                .ok()?;
        }
        Some(ValueRef::Bytes(text))
    })
}

/// Hashes a value with its type and length, so that different sequences of values never collide.
pub(crate) fn hash_value(hash: &mut Sha256, value: Argument<'_>) {
    let mut tagged = |tag: u8, bytes: &[u8]| {
        hash.update([tag]);
        hash.update((bytes.len() as u64).to_le_bytes());
        hash.update(bytes);
    };
    match value {
        None => tagged(0, &[]),
        Some(ValueRef::Bytes(bytes)) => tagged(1, bytes),
        Some(ValueRef::Int(int)) => tagged(2, &int.to_le_bytes()),
        Some(ValueRef::Bool(bool)) => tagged(3, &[bool.into()]),
        Some(ValueRef::Ip(std::net::IpAddr::V4(ip))) => tagged(4, &ip.octets()),
        Some(ValueRef::Ip(std::net::IpAddr::V6(ip))) => tagged(4, &ip.octets()),
        Some(ValueRef::Array(items)) => {
            tagged(5, &(items.len() as u64).to_le_bytes());
            items.iter().for_each(|&item| hash_value(hash, Some(item)));
        }
        Some(ValueRef::Map(entries)) => {
            tagged(6, &(entries.len() as u64).to_le_bytes());
            let parts = entries.iter().flat_map(|&(key, value)| [ValueRef::Bytes(key), value]);
            parts.for_each(|part| hash_value(hash, Some(part)));
        }
    }
}

pub(super) fn hash_in_range(call: Call<'_>) -> Bound {
    call.count(3..)?;
    let low = call.literal_int(0, i64::MIN..=i64::MAX - 1)?;
    let width = call.literal_int(1, low + 1..=i64::MAX)?.abs_diff(low);
    (2..call.len()).try_for_each(|at| {
        call.require(at, "an Int, Bytes or Ip", |ty| matches!(ty, Int | Bytes | Ip))
    })?;
    call.returns(Int, move |arguments, _| {
        let mut seeds = arguments[2..].iter().filter(|seed| seed.is_some()).peekable();
        seeds.peek()?;
        let mut hash = Sha256::new();
        seeds.for_each(|&seed| hash_value(&mut hash, seed));
        let draw = u128::from_le_bytes(*hash.finalize().first_chunk()?) % u128::from(width);
        Some(ValueRef::Int(low.wrapping_add_unsigned(draw as u64)))
    })
}

pub(super) fn timed_hmac(call: Call<'_>) -> Bound {
    call.takes(&[Bytes, Bytes, Int, Int, Int, Bytes], 2)?;
    let mac = Hmac::new_from_slice(call.literal_text(0)?).map_err(|_| call.fault(0, "bad key"))?;
    let lifetime = call.literal_int(2, 0..=i64::MAX)?;
    let separator =
        if call.len() > 4 { call.literal_int(4, 0..=u16::MAX.into())? as usize } else { 0 };
    let [is_url_safe] = call.flags(5, b"s")?;
    let check = TokenCheck { mac, lifetime, separator, is_url_safe };
    call.returns(Bool, move |arguments, arena| {
        let (token, now) = (arguments[1]?.bytes()?, arguments[3]?.int()?);
        Some(ValueRef::Bool(check.verify(token, now, arena).is_some()))
    })
}

struct TokenCheck {
    mac: Hmac<Sha256>,
    lifetime: i64,
    separator: usize,
    is_url_safe: bool,
}

impl TokenCheck {
    const TIME_DIGITS: usize = 10;
    /// The length of a MAC in Base64, without padding.
    const MAC_CHARACTERS: usize = 43;

    /// `token` is a message, a separator, the time, `-` and the MAC.
    fn verify(&self, token: &[u8], now: i64, arena: &Arena) -> Option<()> {
        let dash =
            memchr::memrchr(b'-', token.get(..token.len().checked_sub(Self::MAC_CHARACTERS)?)?)?;
        let (before, time) = token[..dash].split_last_chunk::<{ Self::TIME_DIGITS }>()?;
        let message = before.get(..before.len().checked_sub(self.separator)?)?;
        let issued: i64 =
            str::from_utf8(time).ok().filter(|it| !it.starts_with(['+', '-']))?.parse().ok()?;
        let claimed = self.decode(&token[dash + 1..], arena)?;
        let mac = self.mac.clone().chain_update(message).chain_update(time);
        mac.verify_slice(&claimed[..32]).ok()?;
        (now < issued.saturating_add(self.lifetime)).then_some(())
    }

    fn decode(&self, text: &[u8], arena: &Arena) -> Option<[u8; 33]> {
        let mut decoded = ArenaVec::new_in(arena);
        let (engine, characters) = if self.is_url_safe {
            (general_purpose::URL_SAFE_NO_PAD, text)
        } else {
            percent::decode(text, Plus::Literal, &mut decoded);
            (general_purpose::STANDARD_NO_PAD, decoded.strip_suffix(b"=").unwrap_or(&decoded))
        };
        let mut mac = [0; 33];
        (engine.decode_slice(characters, &mut mac).ok()? == 32).then_some(mac)
    }
}
