//! Characters that come along with text from a web page or a word processor.

use std::ops::Range;

/// A character that looks like a plain quote or a space, or is invisible.
pub struct Pasted {
    pub span: Range<usize>,
    pub is_quote: bool,
    /// Advice that names the character and says what to do about it.
    pub help: String,
}

/// Finds each such character in `text`.
pub fn pasted(text: &str) -> impl Iterator<Item = Pasted> {
    text.char_indices().filter_map(|(at, c)| {
        let code = u32::from(c);
        let (is_quote, help) = match c {
            '“' | '”' | '„' => (true, "replace the curly quotes by plain ones: \"".into()),
            '‘' | '’' => (true, "replace the curly quotes by plain ones: ' or \"".into()),
            '\u{a0}' | '\u{202f}' => {
                (false, format!("replace the no-break space (U+{code:04X}) by a plain one"))
            }
            '\u{2000}'..='\u{200a}' | '\u{3000}' => {
                (false, format!("replace the typographic space (U+{code:04X}) by a plain one"))
            }
            '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}' => {
                (false, format!("remove the invisible character (U+{code:04X})"))
            }
            _ => return None,
        };
        Some(Pasted { span: at..at + c.len_utf8(), is_quote, help })
    })
}
