//! Keeps credentials out of the log, and as much as it can of the rest in.

use std::{borrow::Cow, sync::LazyLock};

use regex::bytes::{Regex, RegexBuilder};
use tamis::{Match, Transformation};

const MARK: &str = "redacted";

/// A name is that of a secret if it holds one of these.
const SECRET: &str = concat!(
    "pass(?:w|phrase|code|$|[^a-z])|pwd|secret|token|cookie|credential|sess|signature|assertion",
    "|auth(?:[^o]|ori|$)|[cx]srf|jwt|(?:api|access|private|[-_.]|^)key$|^(?:otp|pin|sid|sig|code|cv[cv])$",
);

/// Gives the length of the value that a text starts with.
type End = fn(&[u8]) -> usize;

/// The ways to write a named value: in a query or form, in JSON, in XML, and as a part of a
/// multipart body. Each is a pattern that ends where the value starts, and a way to find its end.
const NOTATIONS: [(&str, End); 4] = [
    (r"(?:^|[?&;#])([^?&;#=\s]{1,128})=", |rest| end_at(rest, b"&")),
    (r#""([^"\s]{1,128})"\s{0,64}:\s*"#, json_value_end),
    (r"<([\w:.-]{1,128})(?:\s[^<>]{0,256})?>", |rest| end_at(rest, b"</")),
    (r#";\s?name="?([^"\r\n;]{1,128})[^\r\n]{0,256}\r\n(?:[^\r\n]{1,256}\r\n){0,4}\r\n"#, |rest| {
        end_at(rest, b"\r\n--")
    }),
];

/// Text under more layers of percent-encoding than this is taken for a secret.
const MOST_LAYERS: usize = 4;

pub struct Redactor {
    user_info: Regex,
    secret: Regex,
    notations: [(Regex, End); 4],
}

impl Redactor {
    pub fn new(more_names: &[String]) -> Self {
        let regex = |pattern: &str| {
            let regex = RegexBuilder::new(pattern).unicode(false).case_insensitive(true).build();
            regex.expect("the patterns are fixed, and the names escaped")
        };
        let more: String =
            more_names.iter().map(|name| format!("|{}", regex::escape(name))).collect();
        Self {
            user_info: regex(r#"://[^/?#\s"<>]+@"#),
            secret: regex(&format!("{SECRET}{more}")),
            notations: NOTATIONS.map(|(start, end)| (regex(start), end)),
        }
    }

    fn is_secret(&self, name: &[u8]) -> bool {
        self.secret.is_match(&percent_decoded(name))
    }

    pub fn header<'v>(&self, name: &[u8], value: &'v [u8]) -> Cow<'v, [u8]> {
        if name.eq_ignore_ascii_case(b"cookie") {
            // Rules often ask only whether a cookie is there.
            let crumbs = value.split(|&byte| byte == b';').map(|crumb| {
                let name = memchr::memchr(b'=', crumb).map_or(&[][..], |at| &crumb[..=at]);
                [name, MARK.as_bytes()].concat()
            });
            Vec::from_iter(crumbs).join(&b';').into()
        } else if self.is_secret(name) {
            MARK.as_bytes().into()
        } else {
            self.text(value)
        }
    }

    /// Replaces the values with secret names, in whichever notation.
    pub fn text<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        self.text_within(text, MOST_LAYERS)
    }

    fn text_within<'t>(&self, text: &'t [u8], layers: usize) -> Cow<'t, [u8]> {
        let text = self.plain_text(text);
        if !text.contains(&b'%') {
            return text;
        }
        let pairs = text.split(|&byte| byte == b'&').map(|pair| {
            let (name, value) = pair.split_at(memchr::memchr(b'=', pair).map_or(0, |at| at + 1));
            if self.encodes_secret(name, layers) {
                Cow::from(MARK.as_bytes())
            } else if self.encodes_secret(value, layers) {
                [name, MARK.as_bytes()].concat().into()
            } else {
                pair.into()
            }
        });
        let redacted = Vec::from_iter(pairs).join(&b'&');
        if redacted == *text { text } else { redacted.into() }
    }

    fn encodes_secret(&self, text: &[u8], layers: usize) -> bool {
        let decoded = percent_decoded(text);
        decoded.len() < text.len()
            && (layers == 0 || self.text_within(&decoded, layers - 1) != decoded)
    }

    fn plain_text<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        let mut text = self.user_info.replace_all(text, format!("://{MARK}@").as_bytes());
        for (start, end) in &self.notations {
            let (mut redacted, mut copied, mut at) = (Vec::new(), 0, 0);
            while let Some(found) = start.captures_at(&text, at) {
                at = found.get_match().end();
                let length = if self.is_secret(&found[1]) { end(&text[at..]) } else { 0 };
                if length > 0 {
                    let quote = if found[0].starts_with(b"\"") { "\"" } else { "" };
                    redacted.extend_from_slice(&text[copied..at]);
                    redacted.extend([quote, MARK, quote].concat().bytes());
                    at += length;
                    copied = at;
                }
            }
            if copied > 0 {
                redacted.extend_from_slice(&text[copied..]);
                text = redacted.into();
            }
        }
        text
    }

    /// Whether the texts of a match are safe to log. Transformed text can hide a secret's name, so of a
    /// request that `has_secrets` only a single argument or header is.
    pub fn may_quote(&self, found: Match<'_>, has_secrets: bool) -> bool {
        let variable = found.variable().unwrap_or_default();
        let is_single = variable.starts_with(b"ARGS:") || variable.starts_with(b"REQUEST_HEADERS:");
        let mut names = variable.split(|byte| b":.".contains(byte)).chain([variable]);
        let mut texts = [found.value(), found.data()].into_iter().flatten();
        (is_single || !has_secrets)
            && !names.any(|name| self.is_secret(name))
            && texts.all(|text| matches!(self.text(text), Cow::Borrowed(_)))
    }
}

/// As a form is decoded, if the text has any `%`.
fn percent_decoded(text: &[u8]) -> Cow<'_, [u8]> {
    static DECODE: LazyLock<Transformation> =
        LazyLock::new(|| Transformation::from_name("urlDecode").expect("it is built in"));
    if text.contains(&b'%') { DECODE.apply(text) } else { text.into() }
}

fn end_at(rest: &[u8], end: &[u8]) -> usize {
    memchr::memmem::find(rest, end).unwrap_or(rest.len())
}

fn json_value_end(rest: &[u8]) -> usize {
    let mut values =
        serde_json::Deserializer::from_slice(rest).into_iter::<serde::de::IgnoredAny>();
    match values.next() {
        Some(Ok(_)) => values.byte_offset(),
        _ => rest.len(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_secrets_under_percent_encoding_and_in_urls() {
        let redactor = Redactor::new(&[]);
        let redact = |text: &str| String::from_utf8(redactor.text(text.as_bytes()).into()).unwrap();
        for (text, expected) in [
            ("/?%70assword=S&q=a%20b", "/?%70assword=redacted&q=a%20b"),
            ("/?next=%2Fa%3Ftoken%3DS&q=1", "/?next=redacted&q=1"),
            ("next=%252Fa%253Ftoken%253DS", "next=redacted"),
            ("a=1&data=%7B%22token%22%3A+%22S%22%7D", "a=1&data=redacted"),
            ("%7B%22token%22%3A%22S%22%7D=&a=1", "redacted&a=1"),
            ("a=%252525252525", "a=redacted"),
            ("http://u:S@S@a.test/b@c", "http://redacted@a.test/b@c"),
            ("to=http%3A%2F%2Fu%3AS%40a.test", "to=redacted"),
        ] {
            assert_eq!(redact(text), expected);
        }
        for text in ["/a%20b?next=%2Fa%3Fq%3D1&n=100%", "http://a.test/?to=me@a.test"] {
            assert_eq!(redact(text), text);
        }
    }

    #[test]
    fn a_value_under_too_many_layers_is_redacted_whole() {
        let redactor = Redactor::new(&[]);
        let encoded = |layers: usize| format!("a=%{}20", "25".repeat(layers - 1)).into_bytes();
        assert_eq!(redactor.text(&encoded(4)), encoded(4));
        assert_eq!(&*redactor.text(&encoded(5)), b"a=redacted");
    }

    #[test]
    fn redacts_secrets_and_keeps_the_rest() {
        let redactor = Redactor::new(&["iban".into()]);
        for text in [
            "/login?author=me&access_token=@&q=1",
            "user=me&user%5BPassword%5D=@&IBAN=@&keyword=a&api_key=@",
            "https://shop.example.com/?next=/a?sid=@",
            "<a><ns:password kind='x'>@</ns:password><passenger>b</passenger></a>",
            "--b\r\nContent-Disposition: form-data; name=\"pass\"\r\nContent-Type: text/plain\r\n\r\n@\r\n--b--",
        ] {
            let redacted = redactor.text(text.replace('@', "hunter 2").as_bytes()).into_owned();
            assert_eq!(String::from_utf8_lossy(&redacted), text.replace('@', MARK));
        }
        for secret in [r#""a\"b,}""#, "1234", r#"{"a": ["b"]}"#] {
            let json =
                |value: &str| format!(r#"{{"q":"a","apiKey" : {value},"n":1}}"#).into_bytes();
            assert_eq!(redactor.text(&json(secret)), json(r#""redacted""#));
        }
        assert_eq!(&*redactor.text(br#"{"token":"cut sho"#), br#"{"token":"redacted""#);
        assert_eq!(
            &*redactor.header(b"Cookie", b"a=1; b=2=3;4"),
            b"a=redacted; b=redacted;redacted"
        );
        for name in ["Authorization", "Set-Cookie", "X-Api-Key", "X-Auth-User"] {
            assert_eq!(&*redactor.header(name.as_bytes(), b"Basic eA=="), b"redacted");
        }
    }
}
