//! Writes texts and patterns as literals.

use tamis_diagnostic::is_terminal_control;

use super::strings;

/// Writes a string literal, raw if that avoids escaping a backslash. A newline becomes `\x0a`,
/// since wirefilter and Cloudflare have no `\n`.
pub(crate) fn quote(text: &[u8]) -> String {
    let is_shown = |c: char| c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric();
    match str::from_utf8(text) {
        Ok(text) if text.contains('\\') && text.chars().all(is_shown) => return raw(text),
        _ => {}
    }
    let hex = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!(r"\x{byte:02x}")));
    let mut literal = String::from('"');
    for chunk in text.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '"' | '\\' => literal.extend(['\\', c]),
                _ if is_shown(c) => literal.push(c),
                _ => literal += &hex(c.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        literal += &hex(chunk.invalid());
    }
    literal + "\""
}

/// Writes a regex literal: in plain quotes if it reads back unchanged, and otherwise raw.
pub(crate) fn quote_regex(pattern: &str) -> String {
    let quoted = format!("\"{pattern}\"");
    let reads_back =
        matches!(strings::regex(&quoted), Ok(("", read)) if read == pattern.as_bytes());
    if reads_back && !pattern.contains(['"', '\n']) { quoted } else { raw(pattern) }
}

/// Returns an equivalent pattern in which terminal control characters are escaped.
pub(crate) fn visible_regex(pattern: &str) -> String {
    // Under the flag `x`, white space means nothing unless it is escaped.
    let has_flags = pattern.contains("(?");
    let may_be_layout = |c: char| has_flags || matches!(c, '\n' | '\r' | '\t');
    let (mut visible, mut is_escaped) = (String::new(), false);
    for c in pattern.chars() {
        if is_terminal_control(c) && !(c.is_whitespace() && may_be_layout(c)) {
            visible.extend((!is_escaped).then_some('\\'));
            let code = u32::from(c);
            visible += &if c.is_ascii() { format!("x{code:02x}") } else { format!("u{code:04x}") };
        } else {
            visible.push(c);
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    visible
}

fn raw(text: &str) -> String {
    let after_quotes = text.split('"').skip(1);
    let hashes = after_quotes.map(|rest| 1 + rest.bytes().take_while(|&it| it == b'#').count());
    let hashes = "#".repeat(hashes.max().unwrap_or(0));
    format!("r{hashes}\"{text}\"{hashes}")
}
