//! Finds request heads that two servers could read differently.

use crate::{
    notice::{Notice, NoticeCode},
    target,
};

/// What a request's target and its `Host`, `Content-Length` and `Transfer-Encoding` headers add up to.
///
/// It is kept up as headers are added, so that asking costs nothing when the request is judged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Framing {
    has_host: bool,
    has_length: bool,
    fault: Option<Fault>,
    target: Target,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Target {
    #[default]
    Plain,
    /// Servers may read its path in different ways.
    OddPath,
    Fragment,
}

/// In rising order of harm: of two faults, the greater is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    InvalidHost,
    EmptyHost,
    TwoHosts,
    TransferCoding,
    ConflictingLengths,
}

impl Framing {
    #[inline]
    pub(crate) fn with_target(self, text: &[u8]) -> Self {
        let target = match memchr::memchr(b'#', text) {
            Some(_) => Target::Fragment,
            None if target::has_plain_path(text) => Target::Plain,
            None => Target::OddPath,
        };
        Self { target, ..self }
    }

    /// Whether every [reading](target::Reading) leaves the path as it is.
    #[inline]
    pub fn has_plain_path(self) -> bool {
        self.target == Target::Plain
    }

    #[inline]
    pub(crate) fn add_header(&mut self, name: &[u8], value: &[u8]) {
        let is = |known: &str| name.eq_ignore_ascii_case(known.as_bytes());
        let fault = if is("host") {
            match std::mem::replace(&mut self.has_host, true) {
                true => Some(Fault::TwoHosts),
                false if value.is_empty() => Some(Fault::EmptyHost),
                false => (!is_host(value)).then_some(Fault::InvalidHost),
            }
        } else if is("content-length") {
            let is_number = !value.is_empty() && value.iter().all(u8::is_ascii_digit);
            let is_second = std::mem::replace(&mut self.has_length, true);
            (is_second || !is_number).then_some(Fault::ConflictingLengths)
        } else if is("transfer-encoding") {
            let is_second = std::mem::replace(&mut self.has_length, true);
            let is_other = !value.eq_ignore_ascii_case(b"chunked");
            is_second
                .then_some(Fault::ConflictingLengths)
                .or(is_other.then_some(Fault::TransferCoding))
        } else {
            return;
        };
        self.fault = self.fault.max(fault);
    }

    #[inline]
    pub fn is_sound(self) -> bool {
        self.fault.is_none() && self.target != Target::Fragment
    }

    /// What is wrong with the head, if anything is.
    #[inline]
    pub fn notice(self) -> Option<Notice> {
        use NoticeCode::{InvalidHost, InvalidTarget, MalformedRequest};
        let (code, cause) = match self.fault {
            None if self.target != Target::Fragment => return None,
            None => (InvalidTarget, "its target has a fragment"),
            Some(Fault::InvalidHost) => (InvalidHost, "its host is invalid"),
            Some(Fault::EmptyHost) => (MalformedRequest, "its host is missing"),
            Some(Fault::TwoHosts) => (MalformedRequest, "it names two hosts"),
            Some(Fault::TransferCoding) => {
                (MalformedRequest, "it has a transfer coding other than chunked")
            }
            Some(Fault::ConflictingLengths) => (MalformedRequest, "its length headers conflict"),
        };
        Some(Notice::new(code, format!("the request is malformed: {cause}")))
    }
}

/// Whether it is a name or an address, with at most a port after it.
fn is_host(text: &[u8]) -> bool {
    let digits = text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let host = text[..text.len() - digits].strip_suffix(b":").unwrap_or(text);
    let (name, marks): (&[u8], &[u8]) = match host {
        [b'[', address @ .., b']'] => (address, b".-_~%:"),
        _ => (host, b".-_~%!$&'()*+,;="),
    };
    let is_mark = |byte: &u8| marks.iter().any(|mark| mark == byte);
    !name.is_empty() && name.iter().all(|byte| byte.is_ascii_alphanumeric() || is_mark(byte))
}
