//! The comments of C, SQL and HTML.

use memchr::memmem;

use super::rewrite::{keep, rewrite};
use crate::bytes::find_byte;

pub(super) fn replace(input: &[u8], out: &mut Vec<u8>) -> bool {
    rewrite(input, out, find_byte(b'/'), |rest, out| {
        let Some(comment) = rest.strip_prefix(b"/*") else { return keep(rest, out) };
        out.push(b' ');
        memmem::find(comment, b"*/").map_or(rest.len(), |end| end + 4)
    })
}

pub(super) fn remove_marks(input: &[u8], out: &mut Vec<u8>) -> bool {
    rewrite(input, out, find_mark, |rest, out| match rest {
        [b'<', b'!', b'-', b'-', ..] => 4,
        [b'-', b'-', b'>', ..] => 3,
        [b'/', b'*', ..] | [b'*', b'/', ..] | [b'-', b'-', ..] => 2,
        [b'#', ..] => 1,
        _ => keep(rest, out),
    })
}

pub(super) fn remove(input: &[u8], out: &mut Vec<u8>) -> bool {
    rewrite(input, out, find_mark, |rest, out| {
        let start = match rest {
            [b'/', b'*', ..] => 2,
            [b'<', b'!', b'-', b'-', ..] => 4,
            [b'-', b'-', ..] | [b'#', ..] => return rest.len(),
            _ => return keep(rest, out),
        };
        // Either kind of comment ends at either closing mark.
        let end = (start..rest.len()).find_map(|at| match rest[at..] {
            [b'*', b'/', ..] => Some(at + 2),
            [b'-', b'-', b'>', ..] => Some(at + 3),
            _ => None,
        });
        end.unwrap_or_else(|| {
            out.push(b' ');
            rest.len()
        })
    })
}

fn find_mark(text: &[u8]) -> Option<usize> {
    text.iter().position(|byte| matches!(byte, b'/' | b'*' | b'<' | b'-' | b'#'))
}
