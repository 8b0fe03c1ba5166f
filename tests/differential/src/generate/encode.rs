//! The escapes that carry a string, and those that hide it from a rule.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fastrand::Rng;

use super::Choose;

/// The transformations that [`disguise`] can give work to.
pub const DISGUISES: &[&str] = &[
    "urlDecodeUni",
    "utf8toUnicode",
    "htmlEntityDecode",
    "jsDecode",
    "escapeSeqDecode",
    "cssDecode",
    "base64Decode",
    "lowercase",
    "removeNulls",
    "cmdLine",
    "replaceComments",
    "removeWhitespace",
    "normalizePath",
];

/// Rewrites `text` so that the named transformation more or less restores it.
pub fn disguise(transform: &str, text: &[u8], rng: &mut Rng) -> Vec<u8> {
    if transform == "base64Decode" {
        return STANDARD.encode(text).into();
    }
    let rarity = rng.one(&[1, 3, 8]);
    let disguised = text.iter().map(|&byte| {
        let before = |extra: &str| [extra.as_bytes(), &[byte]].concat();
        let wide = if byte.is_ascii_graphic() { 0xfee0 + u32::from(byte) } else { byte.into() };
        match transform {
            _ if !rng.one_in(rarity) => vec![byte],
            "urlDecodeUni" => rng
                .one(&[format!("%{byte:02X}"), format!("%u{byte:04x}"), format!("%u{wide:04X}")])
                .into(),
            "utf8toUnicode" => char::from_u32(wide).unwrap_or_default().to_string().into(),
            "htmlEntityDecode" => rng
                .one(&[format!("&#{byte};"), format!("&#x{byte:x};"), format!("&#00{byte}")])
                .into(),
            "jsDecode" => rng
                .one(&[format!("\\u{byte:04x}"), format!("\\x{byte:02x}"), format!("\\{byte:03o}")])
                .into(),
            "escapeSeqDecode" => format!("\\x{byte:02X}").into(),
            "cssDecode" => rng.one(&[format!("\\{byte:x} "), format!("\\{byte:06x}")]).into(),
            "removeNulls" => before("\0"),
            "cmdLine" => before(rng.piece("^¦\\¦'¦\"")),
            "replaceComments" | "removeCommentsChar" if byte == b' ' => b"/**/".into(),
            "removeWhitespace" | "compressWhitespace" => before(rng.piece(" ¦\t¦\r\n¦\u{a0}")),
            "normalizePath" | "normalizePathWin" if byte == b'/' => {
                before(rng.piece("/¦/.¦/x/..¦\\"))
            }
            _ => vec![byte.to_ascii_uppercase()],
        }
    });
    disguised.flatten().collect()
}

/// Escapes all but letters, digits and the bytes of `kept`.
pub fn percent(text: &[u8], kept: &str) -> String {
    let escape = |&byte: &u8| match byte.is_ascii_alphanumeric() || kept.as_bytes().contains(&byte)
    {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.iter().map(escape).collect()
}

/// Reads what is not UTF-8 as Latin-1, since a traffic file holds only text outside the body.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8(bytes.to_vec())
        .unwrap_or_else(|_| bytes.iter().copied().map(char::from).collect())
}

pub fn json(bytes: &[u8]) -> String {
    serde_json::Value::from(text(bytes)).to_string()
}

pub fn xml(bytes: &[u8]) -> String {
    let escape = |letter: char| match letter {
        '<' => "&lt;".into(),
        '&' | '>' | '"' | '\t' | '\r' => format!("&#{};", u32::from(letter)),
        '\n' | ' '.. => letter.to_string(),
        _ => " ".into(),
    };
    text(bytes).chars().map(escape).collect()
}

/// As a browser writes a name or file name in a part's header.
pub fn quoted(bytes: &[u8]) -> Vec<u8> {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' => vec![b'\\', byte],
        b'\r' | b'\n' | 0 => format!("%{byte:02X}").into(),
        _ => vec![byte],
    };
    [b'"'].into_iter().chain(bytes.iter().flat_map(escape)).chain([b'"']).collect()
}
