//! Finds request bodies that an application could read differently from the rules.
//!
//! Applications disagree about odd charsets and irregular multipart bodies, and the rules can follow
//! only one of them. No browser or HTTP library sends what is found here unless it is told to.

use std::collections::HashSet;

use memchr::memmem;

use crate::{
    message::Request,
    multipart::{self, Part, parameters},
    notice::{Notice, NoticeCode},
};

/// What is wrong with a body that has been inflated. `is_whole` is false if it was cut at a limit.
pub fn of_body(request: &Request, body: &[u8], is_whole: bool) -> Option<Notice> {
    let mut types = request.header_values("content-type");
    let content_type = types.next()?;
    let media_type = multipart::media_type(content_type);
    if types.any(|other| other != content_type) {
        Some(ambiguous("it has two content types"))
    } else if !has_ascii_charset(content_type) {
        Some(undecodable("its charset does not spell ASCII as ASCII"))
    } else if claims_json(request) && body.iter().take(4).any(|&byte| byte == 0) {
        // Python and Java work out the encoding of JSON from where its zeros are.
        Some(undecodable("it is JSON in UTF-16 or UTF-32"))
    } else if multipart::is_of_type(media_type, "multipart/form-data") {
        of_multipart(content_type, body, is_whole)
    } else {
        None
    }
}

/// Finds text in a compressed body that is not in `inflated`. An application that ignores
/// `Content-Encoding` would read that text, and the rules would not.
pub fn of_coding(request: &Request, sent: &[u8], inflated: &[u8]) -> Option<Notice> {
    /// Compressed bytes look like the start of a field this long about once in 200 MB.
    const FIELD_START: usize = 10;
    fn field_starts(form: &[u8]) -> impl Iterator<Item = &[u8]> {
        form.split(|&byte| byte == b'&').filter_map(|field| field.get(..FIELD_START))
    }
    let content_type = request.header_values("content-type").next().unwrap_or_default();
    let hides_text = match &*multipart::media_type(content_type).to_ascii_lowercase() {
        _ if gzip_header_has_text(sent) => true,
        b"application/x-www-form-urlencoded" => {
            let is_field =
                |start: &&[u8]| start.contains(&b'=') && start.iter().all(u8::is_ascii_graphic);
            let mut found = field_starts(sent).filter(is_field).peekable();
            found.peek().is_some() && {
                let known: HashSet<_> = field_starts(inflated).collect();
                found.any(|start| !known.contains(start))
            }
        }
        b"multipart/form-data" => {
            let count = |text: &[u8]| {
                memmem::find_iter(&text.to_ascii_lowercase(), b"content-disposition").count()
            };
            count(sent) > count(inflated)
        }
        _ => claims_json(request) && sent.trim_ascii_start().starts_with(b"{"),
    };
    hides_text.then(|| undecodable("its compressed form holds text that the inflated form lacks"))
}

/// Whether the request's `Content-Type` is some kind of JSON.
pub fn claims_json(request: &Request) -> bool {
    let mut types = request.header_values("content-type").map(multipart::media_type);
    types.any(|it| it.last_chunk::<4>().is_some_and(|end| end.eq_ignore_ascii_case(b"json")))
}

/// `gzip FILE` writes the file's name in the header. Nothing ordinary writes more.
fn gzip_header_has_text(sent: &[u8]) -> bool {
    let decoder = flate2::bufread::GzDecoder::new(sent);
    decoder.header().is_some_and(|header| {
        let is_markup = |byte: &u8| b"&=\"<\r\n".contains(byte);
        header.filename().is_some_and(|name| name.iter().any(is_markup))
            || header.comment().or(header.extra()).is_some_and(|text| text.len() > 8)
    })
}

fn has_ascii_charset(content_type: &[u8]) -> bool {
    parameters(content_type).filter(|it| it.is_named("charset") || it.is_named("charset*")).all(
        |it| {
            // Python and MySQL have spellings of their own, such as `latin-1` and `utf8mb4`.
            let mut label = it.value.to_ascii_lowercase();
            label.retain(u8::is_ascii_alphanumeric);
            let encoding = encoding_rs::Encoding::for_label(it.value)
                .or(encoding_rs::Encoding::for_label(&label));
            matches!(&*label, b"" | b"binary" | b"utf8mb4")
                || encoding.is_some_and(|it| it.is_ascii_compatible())
        },
    )
}

fn of_multipart(content_type: &[u8], body: &[u8], is_whole: bool) -> Option<Notice> {
    let boundary = match sole_parameter(content_type, "boundary") {
        Some([]) => {
            return Some(Notice::new(
                NoticeCode::BodyMalformed,
                "the multipart body has no boundary",
            ));
        }
        // Some parsers end a boundary at a comma.
        Some(boundary) if !boundary.contains(&b',') => boundary,
        _ => return Some(ambiguous("it does not have one plain boundary")),
    };
    let mut parts = multipart::Parts::new(boundary, body);
    if let Some(notice) = parts.by_ref().find_map(of_part) {
        Some(notice)
    } else if parts.has_stray_delimiter() {
        Some(ambiguous("it has a part whose delimiter is irregular, or comes after the last"))
    } else if is_whole && !parts.is_closed() {
        Some(Notice::new(NoticeCode::BodyMalformed, "the multipart body has no closing delimiter"))
    } else {
        None
    }
}

fn of_part(part: Part<'_>) -> Option<Notice> {
    let is_identity = |name: &[u8]| {
        ["", "7bit", "8bit", "binary"].iter().any(|it| name.eq_ignore_ascii_case(it.as_bytes()))
    };
    if part.has_bare_carriage_return() {
        return Some(ambiguous("a part's head has a bare carriage return"));
    }
    let mut dispositions = part.headers("content-disposition");
    let disposition = dispositions.next()?;
    let is_file = parameters(disposition).any(|it| it.is_named("filename") && !it.value.is_empty());
    if dispositions.next().is_some() || sole_parameter(disposition, "name").is_none() {
        Some(ambiguous("a part does not have one plain name"))
    } else if !part.headers("content-transfer-encoding").all(is_identity) {
        Some(undecodable("a part has a Content-Transfer-Encoding"))
    } else if !is_file && !part.headers("content-type").all(has_ascii_charset) {
        Some(undecodable("a field's charset does not spell ASCII as ASCII"))
    } else {
        None
    }
}

/// The value of a parameter, or nothing if it is absent. `None` if parsers disagree on it, as they
/// do when it is repeated, has RFC 2231's `*`, or has a backslash that escapes nothing.
fn sole_parameter<'h>(header: &'h [u8], name: &str) -> Option<&'h [u8]> {
    let mut named = parameters(header).filter(|it| {
        let stem = it.name.split(|&byte| byte == b'*').next().unwrap_or_default();
        stem.eq_ignore_ascii_case(name.as_bytes())
    });
    let Some(first) = named.next() else { return Some(&[]) };
    let is_plain = first.is_named(name) && first.unescaped().iter().all(|&byte| byte != b'\\');
    (is_plain && named.next().is_none()).then_some(first.value)
}

fn ambiguous(cause: &str) -> Notice {
    Notice::new(
        NoticeCode::BodyAmbiguous,
        format!("the request's body can be read in two ways: {cause}"),
    )
}

fn undecodable(cause: &str) -> Notice {
    Notice::new(
        NoticeCode::RequestBodyUndecodable,
        format!("the request's body was inspected as it is, but {cause}"),
    )
}
