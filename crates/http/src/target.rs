//! Request targets, and the ways in which servers read one path.
//!
//! `/x/..%2fadmin` is `/admin` to nginx, and a page under `/x` to Express. The firewall cannot know
//! which server stands behind it, so a request must pass the rules in every reading.

use memchr::{memchr, memchr3};
use tamis_scan::percent;

/// How one kind of server turns the path that was sent into the path that it routes by.
///
/// Every reading decodes the escapes of letters, digits and `-._~`, and upper-cases the rest.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    /// Whether all other escapes are decoded too, so that `%2F` separates segments.
    decodes_all: bool,
    backslash_separates: bool,
    merges_slashes: bool,
    resolves_dots: bool,
    /// Whether a segment ends at a `;`, as in `/admin;jsessionid=1`.
    drops_parameters: bool,
}

impl Reading {
    /// Cloudflare's normalisation, which is what the URI fields hold.
    pub const NORMAL: Self = Self { backslash_separates: true, decodes_all: false, ..Self::NGINX };

    const NGINX: Self = Self {
        decodes_all: true,
        backslash_separates: false,
        merges_slashes: true,
        resolves_dots: true,
        drops_parameters: false,
    };
    const IIS: Self = Self { backslash_separates: true, ..Self::NGINX };
    const TOMCAT: Self = Self { drops_parameters: true, ..Self::NGINX };
    const FLASK: Self = Self { resolves_dots: false, ..Self::NGINX };
    const EXPRESS: Self = Self { decodes_all: false, merges_slashes: false, ..Self::FLASK };

    pub const ALL: [Self; 6] =
        [Self::NORMAL, Self::NGINX, Self::IIS, Self::TOMCAT, Self::FLASK, Self::EXPRESS];

    /// The path in this reading. A byte has an escape if a URI needs one for it.
    pub fn of(self, path: &[u8]) -> Vec<u8> {
        let mut text = Vec::with_capacity(path.len());
        percent::decode_with(path, percent::Plus::Literal, &mut text, |escape, out| {
            let is_decoded = |&byte: &u8| self.decodes_all && self.may_stand_bare(byte);
            keep_reserved_escape(escape, out, is_decoded)
        });
        let is_separator =
            |byte: &u8| *byte == b'/' || (*byte == b'\\' && self.backslash_separates);
        let is_absolute = text.first().is_some_and(is_separator);
        let mut kept: Vec<&[u8]> = Vec::new();
        let mut segments = text[usize::from(is_absolute)..].split(is_separator).peekable();
        while let Some(segment) = segments.next() {
            let end = memchr(b';', segment).filter(|_| self.drops_parameters);
            let (segment, is_last) =
                (&segment[..end.unwrap_or(segment.len())], segments.peek().is_none());
            let is_dots = self.resolves_dots && matches!(segment, b"." | b"..");
            if is_dots && segment == b".." {
                kept.pop();
            }
            let is_merged = segment.is_empty() && self.merges_slashes;
            if !is_dots && !is_merged {
                kept.push(segment);
            } else if is_last {
                // The path keeps its final slash.
                kept.push(b"");
            }
        }
        let mut out = Vec::from_iter(is_absolute.then_some(b'/'));
        for byte in kept.join(&b'/') {
            // Express alone leaves bytes beyond ASCII as they came.
            match byte.is_ascii() || !self.merges_slashes {
                true => out.push(byte),
                false => out.extend(format!("%{byte:02X}").bytes()),
            }
        }
        out
    }

    fn may_stand_bare(self, byte: u8) -> bool {
        b"/!$&'()*+,;=:@".contains(&byte) || (byte == b'\\' && self.backslash_separates)
    }
}

/// For [`percent::decode_with`]: copies the escape at the start of `text` in upper case, unless it
/// stands for a letter, a digit, one of `-._~`, or a byte that `is_decoded` picks.
#[inline]
pub fn keep_reserved_escape(
    text: &[u8],
    out: &mut impl Extend<u8>,
    is_decoded: impl Fn(&u8) -> bool,
) -> Option<usize> {
    percent::leading_escape(text).filter(|byte| !is_unreserved(*byte) && !is_decoded(byte))?;
    out.extend(text[..3].iter().map(u8::to_ascii_uppercase));
    Some(3)
}

/// Whether a byte means the same in a URI with an escape as without.
#[inline]
pub fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'~')
}

/// Whether every [`Reading`] leaves the path of this target as it is.
#[inline]
pub(crate) fn has_plain_path(target: &[u8]) -> bool {
    let mut previous = 0;
    for &byte in split_origin(target).1 {
        match byte {
            b'?' => break,
            b'%' | b'\\' | b';' | 0x80.. => return false,
            b'/' | b'.' if previous == b'/' => return false,
            b'.' if previous == 0 => return false,
            _ => previous = byte,
        }
    }
    true
}

/// The host of an absolute target, or nothing, and what follows it.
#[inline]
pub fn split_origin(target: &[u8]) -> (&[u8], &[u8]) {
    let scheme = target.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let Some(rest) = target[scheme..].strip_prefix(b"://").filter(|_| scheme > 0) else {
        return (&[], target);
    };
    let (authority, rest) = rest.split_at(memchr3(b'/', b'?', b'#', rest).unwrap_or(rest.len()));
    (authority.rsplit(|&byte| byte == b'@').next().unwrap_or_default(), rest)
}

/// The path of a target, and the query with its `?`.
#[inline]
pub fn split_query(target: &[u8]) -> (&[u8], &[u8]) {
    let rest = split_origin(target).1;
    rest.split_at(memchr(b'?', rest).unwrap_or(rest.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_server_reads_a_path_in_its_own_way() {
        // Cloudflare, nginx, IIS, Tomcat, Flask, Express
        for (path, expected) in [
            ("/x/..%2fadmin", "/x/..%2Fadmin /admin /admin /admin /x/../admin /x/..%2Fadmin"),
            (r"/a/x\..\..\y", r"/y /a/x\..\..\y /y /a/x\..\..\y /a/x\..\..\y /a/x\..\..\y"),
            ("//%61/./b/..", "/a/ /a/ /a/ /a/ /a/./b/.. //a/./b/.."),
            ("/x/..;/a;b=1", "/x/..;/a;b=1 /x/..;/a;b=1 /x/..;/a;b=1 /a /x/..;/a;b=1 /x/..;/a;b=1"),
            (
                "/é%3f%25",
                "/%C3%A9%3F%25 /%C3%A9%3F%25 /%C3%A9%3F%25 /%C3%A9%3F%25 /%C3%A9%3F%25 /é%3F%25",
            ),
            ("/..", "/ / / / /.. /.."),
        ] {
            let readings =
                Reading::ALL.map(|it| String::from_utf8(it.of(path.as_bytes())).unwrap());
            assert_eq!(readings.join(" "), expected);
        }
    }

    #[test]
    fn no_reading_changes_a_plain_path() {
        let (mut random, mut plain) = (fastrand::Rng::with_seed(5), 0);
        for _ in 0..20_000 {
            let pieces = ["/", "/", "a", "a", "b.", ".", "..", "%2f", "%61", "\\", ";", "é"];
            let path =
                String::from_iter((0..random.usize(..6)).filter_map(|_| random.choice(pieces)));
            if has_plain_path(path.as_bytes()) {
                plain += 1;
                assert!(
                    Reading::ALL.iter().all(|it| it.of(path.as_bytes()) == path.as_bytes()),
                    "{path}"
                );
            }
        }
        assert!(plain > 2000, "{plain}");
    }
}
