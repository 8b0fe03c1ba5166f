//! Removal of dot segments, with ModSecurity's reading of them.

/// Removes `.` and `..` segments and repeated slashes. `separator` also counts as a slash.
///
/// ModSecurity treats any segment that ends in `..` as a step up, and keeps some such steps in a
/// relative path. Rules are tuned against both oddities, so both are copied exactly.
pub(super) fn normalize(input: &[u8], out: &mut Vec<u8>, separator: u8) -> bool {
    let is_slash = |byte: &u8| *byte == b'/' || *byte == separator;
    if is_already_normal(input, separator) {
        return false;
    }
    let relative = !input.first().is_some_and(is_slash);
    if !relative {
        out.push(b'/');
    }
    let mut at_root = false;
    for segment in input.split(is_slash) {
        let Some((&last, start)) = segment.split_last() else { continue };
        out.extend_from_slice(start);
        match (out.last(), last) {
            (Some(b'.'), b'.') if relative && (at_root || out.len() <= 2) => {
                at_root = true;
                out.push(last);
            }
            (Some(b'.'), b'.') => {
                let parent =
                    out[..out.len() - 2].iter().rposition(|&byte| byte == b'/').unwrap_or(0);
                out.truncate(parent);
                at_root |= parent == 0;
            }
            (None | Some(b'/'), b'.') => _ = out.pop(),
            (before, _) => {
                at_root &= before.is_none() || last == b'.';
                out.push(last);
            }
        }
        if !(relative && out.is_empty()) {
            out.push(b'/');
        }
    }
    if !input.last().is_some_and(is_slash) {
        out.pop_if(|byte| *byte == b'/');
    }
    out != input
}

/// True if no segment is empty or ends in a dot, and no other separator is used.
fn is_already_normal(path: &[u8], separator: u8) -> bool {
    let Some(&last) = path.last() else { return true };
    last != b'.'
        && memchr::memchr2_iter(b'/', separator, path)
            .all(|at| path[at] == b'/' && !matches!(path[..at], [.., b'.' | b'/']))
}
