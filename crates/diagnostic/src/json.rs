//! JSON that is safe on a terminal. JSON itself escapes only the controls below U+0020.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Serializer, ser::Formatter};

use crate::is_terminal_control;

/// Writes `value` and a newline.
pub fn write_json_line(mut out: impl Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(&mut out, Escaping))?;
    out.write_all(b"\n")
}

struct Escaping;

impl Formatter for Escaping {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        mut text: &str,
    ) -> io::Result<()> {
        // Most text is printable ASCII. This test has no early exit, so that it is vectorised.
        let is_printable = text.bytes().fold(true, |so_far, byte| so_far & (byte < 0x7f));
        while !is_printable
            && let Some((at, c)) = text.char_indices().find(|it| is_terminal_control(it.1))
        {
            write!(out, "{}\\u{:04x}", &text[..at], u32::from(c))?;
            text = &text[at + c.len_utf8()..];
        }
        out.write_all(text.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    #[test]
    fn terminal_controls_are_escaped_and_read_back() {
        let value = json!({"\u{202e}é": ["\x1b[2J\x7f \u{9b}2J\u{2066}漢", "plain"]});
        let mut line = Vec::new();
        super::write_json_line(&mut line, &value).unwrap();
        let json = str::from_utf8(&line).unwrap().strip_suffix('\n').unwrap();
        assert_eq!(json, r#"{"\u202eé":["\u001b[2J\u007f \u009b2J\u2066漢","plain"]}"#);
        assert_eq!(serde_json::from_str::<Value>(json).unwrap(), value);
    }
}
