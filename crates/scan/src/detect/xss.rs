//! Cross-site scripting, by libinjection's method: read the text as part of a page, and look for
//! the tags and attributes that can run a script.
//!
//! The `libinjectionrs` crate reads the HTML. Its own verdict differs from ModSecurity's, since it
//! knows a fixed list of events, which it searches one by one.

use libinjectionrs::xss::{Html5Flags, Html5State, TokenType};
use memchr::memchr;

use crate::ByteSet;

/// Tags, comments and doctypes need a `<`, and the value of a named attribute needs an `=`.
pub(super) const REQUIRED_BYTES: ByteSet = ByteSet::of(b"<=");

/// The places in a page where the text might land, each with the byte that gets out of it.
const CONTEXTS: [(Html5Flags, u8); 4] = [
    (Html5Flags::DataState, b'<'),
    (Html5Flags::ValueSingleQuote, b'\''),
    (Html5Flags::ValueDoubleQuote, b'"'),
    (Html5Flags::ValueBackQuote, b'`'),
];

/// One more than the length of the longest tag or attribute name that is looked for.
const MAX_NAME: usize = 14;

pub(super) fn is_match(text: &[u8]) -> bool {
    let has = |byte| memchr(byte, text).is_some();
    let escaped = CONTEXTS.into_iter().filter(|&(_, exit)| has(exit)).map(|(context, _)| context);
    (has(b'<') || has(b'='))
        && escaped.chain([Html5Flags::ValueNoQuote]).any(|context| is_match_in(text, context))
}

fn is_match_in(text: &[u8], context: Html5Flags) -> bool {
    let (mut page, mut attribute) = (Html5State::new(text, context), None);
    while page.next() {
        let token = &page.token_start[..page.token_len];
        let is_active = match page.token_type {
            TokenType::Doctype => true,
            TokenType::TagNameOpen => is_active_tag(token),
            TokenType::TagComment => is_active_comment(token),
            TokenType::AttrValue => match attribute.and_then(risk) {
                Some(Risk::AnyValue) => true,
                Some(Risk::Url) => is_active_url(token),
                Some(Risk::NamesAnother) => risk(token).is_some(),
                None => false,
            },
            _ => false,
        };
        if is_active {
            return true;
        }
        attribute = (page.token_type == TokenType::AttrName).then_some(token);
    }
    false
}

fn starts_with(text: &[u8], prefix: &str) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}

/// The start of a name, in lower case and without NULs, which some browsers skip.
fn plain<'b>(name: &[u8], buffer: &'b mut [u8; MAX_NAME]) -> &'b [u8] {
    let letters = name.iter().filter(|&&byte| byte != 0);
    let slots = buffer.iter_mut().zip(letters);
    let length = slots.map(|(slot, letter)| *slot = letter.to_ascii_lowercase()).count();
    &buffer[..length]
}

fn is_active_tag(name: &[u8]) -> bool {
    match plain(name, &mut [0; MAX_NAME]) {
        b"script" | b"noscript" | b"style" | b"link" | b"meta" | b"base" | b"isindex" => true,
        b"frame" | b"frameset" | b"iframe" | b"vmlframe" | b"applet" | b"embed" | b"object" => true,
        b"comment" | b"handler" | b"import" | b"listener" | b"xml" | b"xss" => true,
        _ => starts_with(name, "svg") || starts_with(name, "xsl"),
    }
}

/// Old browsers end a comment at a backtick, and act on some that start with these words.
fn is_active_comment(text: &[u8]) -> bool {
    text.contains(&b'`')
        || text.len() > 3
            && ["[if", "xml", "import", "entity"].iter().any(|word| starts_with(text, word))
}

enum Risk {
    AnyValue,
    Url,
    /// The value is the name of an attribute to set.
    NamesAnother,
}

fn risk(attribute: &[u8]) -> Option<Risk> {
    if attribute.len() >= 5
        && ["on", "xmlns", "xlink"].iter().any(|word| starts_with(attribute, word))
    {
        return Some(Risk::AnyValue);
    }
    match plain(attribute, &mut [0; MAX_NAME]) {
        b"style" | b"filter" | b"datasrc" | b"dataformatas" => Some(Risk::AnyValue),
        b"href" | b"xlink:href" | b"src" | b"dynsrc" | b"lowsrc" | b"action" | b"formaction" => {
            Some(Risk::Url)
        }
        b"background" | b"poster" | b"folder" | b"handler" | b"from" | b"to" | b"by"
        | b"values" => Some(Risk::Url),
        b"attributename" => Some(Risk::NamesAnother),
        _ => None,
    }
}

fn is_active_url(url: &[u8]) -> bool {
    let mut rest = &url[url.iter().take_while(|byte| !byte.is_ascii_graphic()).count()..];
    let codes = std::iter::from_fn(move || {
        let (code, length) = reference(rest).or(rest.first().map(|&byte| (byte.into(), 1)))?;
        rest = &rest[length..];
        Some(code)
    });
    let codes = codes.skip_while(|&code| code <= 0x20).filter(|&code| code != 0 && code != 0x0a);
    let mut start = [0; MAX_NAME];
    start.iter_mut().zip(codes).for_each(|(slot, code)| *slot = u8::try_from(code).unwrap_or(0));
    ["java", "vbscript", "data", "view-source"].iter().any(|scheme| starts_with(&start, scheme))
}

/// The code and the length of the numeric character reference that `text` starts with.
fn reference(text: &[u8]) -> Option<(u32, usize)> {
    const MAX_CODE: u32 = 0x10_00ff;
    let (start, radix) = if starts_with(text, "&#x") {
        (3, 16)
    } else {
        text.starts_with(b"&#").then_some((2, 10))?
    };
    let mut digits = text[start..].iter().map_while(|&byte| char::from(byte).to_digit(radix));
    let (code, end) = digits.try_fold((0, start), |(code, end), digit| {
        Some((code * radix + digit, end + 1)).filter(|next| next.0 <= MAX_CODE)
    })?;
    (end > start).then_some((code, end + usize::from(text.get(end) == Some(&b';'))))
}
