//! Makes untrusted text safe to print on a terminal.

use std::fmt::{self, Display, Write};

/// Shows text with every terminal control character escaped.
pub struct Plain<'a>(pub &'a str);

impl Display for Plain<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.contains(is_terminal_control) {
            return f.pad(self.0);
        }
        let mut shown = String::new();
        for c in self.0.chars() {
            if is_terminal_control(c) {
                write!(shown, "{}", c.escape_default())?
            } else {
                shown.push(c)
            }
        }
        f.pad(&shown)
    }
}

/// Whether a terminal may take it as a command, or reorder the text around it.
pub fn is_terminal_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Puts text in backticks for a message, and cuts it short if it is long.
pub fn quoted(text: impl AsRef<[u8]>) -> String {
    const LONGEST: usize = 80;
    let text = text.as_ref();
    let start = String::from_utf8_lossy(&text[..text.len().min(2 * LONGEST)]);
    let end = start.floor_char_boundary(LONGEST);
    format!("`{}{}`", &start[..end], if end < start.len() { "..." } else { "" })
}
