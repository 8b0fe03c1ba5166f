//! Functions of addresses and bits, and those whose answers the host supplies.

use tamis_http::Type::{Bool, Bytes, Int, Ip};
use tamis_scan::IpRange;

use super::{Bound, Call};
use crate::{
    expr::{Function, ValueRef},
    term::Operation,
};

pub(super) fn cidr(call: Call<'_>) -> Bound {
    call.takes(&[Ip, Int, Int], 0)?;
    let prefixes = (call.literal_int(1, 1..=32)?, call.literal_int(2, 1..=128)?);
    network(call, prefixes)
}

pub(super) fn cidr6(call: Call<'_>) -> Bound {
    call.takes(&[Ip, Int], 0)?;
    let prefixes = (32, call.literal_int(1, 1..=128)?);
    network(call, prefixes)
}

fn network(call: Call<'_>, (v4, v6): (i64, i64)) -> Bound {
    call.returns(Ip, move |arguments, _| {
        let ValueRef::Ip(ip) = arguments[0]? else { return None };
        let prefix = if ip.is_ipv4() { v4 } else { v6 };
        Some(ValueRef::Ip(IpRange::network(ip, prefix as u32).ok()?.first()))
    })
}

/// `int & bits`
pub(crate) fn mask(bits: i64) -> Operation {
    Operation::Function(Function::new(format!("& {bits}"), move |arguments, _| {
        Some(ValueRef::Int(arguments[0]?.int()? & bits))
    }))
}

pub(super) fn bit_slice(mut call: Call<'_>) -> Bound {
    const LAST_OFFSET: i64 = 2040;
    call.takes(&[Bytes, Int, Int], 0)?;
    if !matches!(call.literal_text(0)?, b"ip" | b"tcp" | b"udp") {
        return Err(call.fault(0, r#"the protocol must be "ip", "tcp" or "udp""#));
    }
    let from = call.literal_int(1, 0..=LAST_OFFSET - 1)?;
    let to = call.literal_int(2, from + 1..=LAST_OFFSET.min(from + 32))?;
    call.look_up_in("packet.headers", Bytes)?;
    call.returns(Int, move |arguments, _| {
        let header = arguments[0]?.bytes()?;
        let bit = |at: i64| Some(i64::from(header.get(at as usize / 8)? >> (7 - at % 8) & 1));
        (from..to).try_fold(0, |bits, at| Some(bits << 1 | bit(at)?)).map(ValueRef::Int)
    })
}

pub(super) fn is_jwt_present(call: Call<'_>) -> Bound {
    token_verdict(call, "http.request.jwt.present")
}

pub(super) fn is_jwt_valid(call: Call<'_>) -> Bound {
    token_verdict(call, "http.request.jwt.valid")
}

fn token_verdict(mut call: Call<'_>, field: &str) -> Bound {
    call.takes(&[Bytes], 0)?;
    call.look_up_in(field, Bool)?;
    call.returns(Bool, |arguments, _| arguments[0])
}
