//! The members of a JSON body, at any depth.

use tamis_http::json::{Dialect, Lexer, Scalar};

use crate::{
    expr::{Arena, ArenaVec, Mishap},
    fields::text::lower_cased,
};

/// Each scalar with the name of the member that holds it. Applications often ignore the content
/// type, so any body that starts as JSON does is read, and so are several documents in a row.
pub(super) fn members<'a>(body: &'a [u8], arena: &'a Arena) -> &'a [(&'a [u8], &'a [u8])] {
    let lexer = &mut Lexer::new(body, Dialect::Lenient);
    let (mut members, is_object) = (ArenaVec::new_in(arena), lexer.starts_object());
    while matches!(lexer.peek(), Some(b'{' | b'[')) {
        if read_document(lexer, &mut members, arena).is_err() {
            if is_object {
                arena.report(Mishap::UnreadableJson);
            }
            break;
        }
    }
    members.into_bump_slice()
}

fn read_document<'a>(
    lexer: &mut Lexer<'a>,
    members: &mut ArenaVec<'a, (&'a [u8], &'a [u8])>,
    arena: &'a Arena,
) -> Result<(), &'static str> {
    // The closing bracket of each open container, and the name that the container has.
    let mut open: Vec<(u8, &[u8])> = Vec::new();
    loop {
        let mut decoded = ArenaVec::new_in(arena);
        let name = match open.last().copied() {
            Some((closer, _)) if lexer.eat(closer) => {
                open.pop();
                if open.is_empty() {
                    return Ok(());
                }
                continue;
            }
            Some(_) if lexer.eat(b',') => continue,
            Some((b'}', _)) => {
                let key = lexer.key(|part| decoded.extend_from_slice_copy(part))?;
                folded(key.unwrap_or_else(|| decoded.into_bump_slice()), arena)
            }
            other => other.unwrap_or_default().1,
        };
        if let Some((_, closer)) =
            [(b'{', b'}'), (b'[', b']')].into_iter().find(|it| lexer.eat(it.0))
        {
            open.push((closer, name));
            continue;
        }
        let mut decoded = ArenaVec::new_in(arena);
        match lexer.scalar(|part| decoded.extend_from_slice_copy(part))? {
            Scalar::String(text) => {
                members.push((name, text.unwrap_or_else(|| decoded.into_bump_slice())))
            }
            Scalar::Bare(text) => members.push((name, text)),
            Scalar::Null => {}
        }
    }
}

/// Go and .NET match names in any case. Go also takes the Kelvin sign for `k`, and the long s for `s`.
fn folded<'a>(name: &'a [u8], arena: &'a Arena) -> &'a [u8] {
    let name = lower_cased(name, arena);
    match str::from_utf8(name) {
        Ok(text) if !text.is_ascii() => {
            arena.alloc_str(&text.replace('\u{212a}', "k").replace('\u{17f}', "s")).as_bytes()
        }
        _ => name,
    }
}
