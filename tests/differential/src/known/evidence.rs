//! What a request must hold for each known difference to show.

use tamis_scan::{RegexPool, Transform};
use tamis_seclang::{
    body::{Form, Json, JsonLimits, Multipart, MultipartLimits, Xml},
    pcre,
};

use super::Difference;
use crate::{
    request::Request,
    rules::{Link, Rule},
};

fn apply(transform: Transform, text: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    if transform.apply(text, &mut out) { out } else { text.to_vec() }
}

fn multipart(request: &Request) -> Multipart {
    let mut multipart = Multipart::default();
    multipart.parse(request.content_type().as_bytes(), &request.body, MultipartLimits::NONE);
    multipart
}

/// Every text that a rule could be given, and some more.
pub fn values(request: &Request) -> Vec<Vec<u8>> {
    let (path, query) = request.uri.split_once('?').unwrap_or((&request.uri, ""));
    let mut values = vec![
        apply(Transform::UrlDecode, path.replace('+', "%2B").as_bytes()),
        request.body.clone(),
    ];
    let mut add = |name: &[u8], value: &[u8]| values.extend([name.to_vec(), value.to_vec()]);
    Form::default().parse(query.as_bytes(), b'&', usize::MAX, &mut add);
    for (name, value) in &request.headers {
        add(name.as_bytes(), value.as_bytes());
        for cookie in value.split(';').filter(|_| name == "Cookie") {
            let (name, value) = cookie.split_once('=').unwrap_or((cookie, ""));
            add(name.trim_start().as_bytes(), value.as_bytes());
        }
    }
    if request.content_type().to_lowercase().contains("urlencoded") {
        Form::default().parse(&request.body, b'&', usize::MAX, &mut add);
    }
    _ = Json::default().parse(&request.body, JsonLimits::NONE, &mut add);
    for part in multipart(request).parts(&request.body) {
        add(part.name(), part.filename().filter(|_| part.is_file()).unwrap_or(part.content()));
    }
    let mut xml = Xml::default();
    _ = xml.parse(&request.body, 1 << 20);
    values.extend(xml.text().into_iter().chain(xml.attributes()).map(<[u8]>::to_vec));
    values.extend(request.response.iter().map(|response| response.body.clone()));
    values
}

/// Each value after the link's transformations, up to and including `last`.
fn transformed(
    link: &Link,
    last: Option<&str>,
    request: &Request,
) -> impl Iterator<Item = Vec<u8>> {
    let count = link
        .transforms
        .iter()
        .position(|name| Some(name.as_str()) == last)
        .map_or(usize::MAX, |at| at + 1);
    values(request).into_iter().map(move |value| {
        let transforms =
            link.transforms.iter().take(count).filter_map(|name| Transform::from_name(name));
        transforms.fold(value, |value, transform| apply(transform, &value))
    })
}

pub fn has_field_of_several_lines(request: &Request) -> bool {
    multipart(request)
        .parts(&request.body)
        .any(|part| !part.is_file() && part.content().contains(&b'\n'))
}

pub fn path_has_escaped_question_mark(request: &Request) -> bool {
    request.uri.split('?').next().is_some_and(|path| path.to_uppercase().contains("%3F"))
}

pub fn differs_by_line_end(difference: &Difference) -> bool {
    match (&difference.ours, &difference.theirs) {
        (Some(ours), Some(theirs)) => {
            let mut lines: Vec<&str> = theirs
                .iter()
                .map(|hex| hex.trim_end_matches("0a").trim_end_matches("0d"))
                .collect();
            lines.sort_unstable();
            let ours: Vec<&str> = ours.iter().map(|hex| hex.trim_end_matches("0d")).collect();
            lines == ours
        }
        // A probe matches whatever the line ends are.
        _ => difference.rule.links[0].operator == "rx",
    }
}

pub fn css_decoding_gives_nul(rule: &Rule, request: &Request) -> bool {
    transformed(&rule.links[0], Some("cssDecode"), request).any(|value| value.contains(&0))
}

/// Whether a phrase occurs that starts inside the beginning of a longer one.
pub fn has_phrase_inside_partial_match(rule: &Rule, request: &Request) -> bool {
    let link = &rule.links[0];
    let phrases: Vec<Vec<u8>> =
        link.phrases.iter().map(|phrase| phrase.to_ascii_lowercase().into()).collect();
    transformed(link, None, request).any(|value| {
        let value = value.to_ascii_lowercase();
        let mut starts = (0..value.len())
            .filter(|&at| phrases.iter().any(|phrase| value[at..].starts_with(phrase)));
        starts.any(|at| {
            (0..at)
                .any(|before| phrases.iter().any(|phrase| phrase.starts_with(&value[before..=at])))
        })
    })
}

/// Then the captures that the next link reads depend on the order of the values.
pub fn head_matches_twice(rule: &Rule, request: &Request) -> bool {
    let head = &rule.links[0];
    let Ok(regex) =
        pcre::compile(head.argument.as_bytes(), false, &RegexPool::default(), &Default::default())
    else {
        return false;
    };
    head.targets.iter().any(|target| !target.contains(':'))
        && transformed(head, None, request).filter(|value| regex.is_match(value)).count() > 1
}

/// By its last byte, or at a NUL.
pub fn was_cut_short(difference: &Difference) -> bool {
    let (Some([ours]), Some([theirs])) = (difference.ours.as_deref(), difference.theirs.as_deref())
    else {
        return false;
    };
    ours.strip_prefix(theirs).is_some_and(|lost| lost.len() == 2 || lost.starts_with("00"))
}

pub fn has_comment_before_mark_or_end(text: &[u8]) -> bool {
    (0..text.len()).any(|at| {
        let after = text[at..].strip_prefix(b"*/").or(text[at..].strip_prefix(b"-->"));
        after.is_some_and(|after| after.first().is_none_or(|next| b"/<-#".contains(next)))
    })
}

/// The last of them a backslash, once `.` segments are set aside.
pub fn has_three_slashes(request: &Request) -> bool {
    let is_run = |bytes: &[u8]| matches!(bytes, [b'/' | b'\\' | b'.', b'/' | b'\\', b'\\']);
    values(request).iter().any(|value| apply(Transform::UrlDecodeUni, value).windows(3).any(is_run))
}

pub fn starts_with_huge_number(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    let digits: String = text
        .trim_start()
        .trim_start_matches(['+', '-'])
        .chars()
        .take_while(char::is_ascii_digit)
        .collect();
    !digits.is_empty() && digits.parse::<i32>().is_err()
}

/// An empty multipart boundary, an open quote in a part's header, or one after a JSON value.
pub fn has_unreported_fault(request: &Request) -> bool {
    let body = &request.body;
    if request.content_type().contains("json") {
        let error = Json::default().parse(body, JsonLimits::NONE, |_, _| {}).err();
        return error.is_some_and(|error| {
            error.cause.text().contains("follows")
                && error.offset.is_some_and(|at| body[at] == b'"')
        });
    }
    let is_open = |line: &str| {
        line.contains("name")
            && ['"', '\''].iter().any(|&quote| line.matches(quote).count() % 2 == 1)
    };
    let has_open_quote = String::from_utf8_lossy(body).replace(r#"\""#, "").lines().any(is_open);
    request.content_type().starts_with("multipart")
        && (request.content_type().ends_with("boundary=") || has_open_quote)
}

pub fn has_inner_line_start(pattern: &str) -> bool {
    pcre::translate(pattern.as_bytes(), false).is_ok()
        && pattern.trim_start_matches(['(', '?', ':', '^']).replace("[^", "").contains('^')
}

pub fn body_matches(pattern: &str, request: &Request) -> bool {
    pcre::compile(pattern.as_bytes(), false, &RegexPool::default(), &Default::default())
        .is_ok_and(|regex| regex.is_match(&request.body))
}

pub fn has_unknown_xml_encoding(request: &Request) -> bool {
    Xml::default()
        .parse(&request.body, 1 << 20)
        .is_err_and(|error| error.cause.text().contains("encoding is not supported"))
}

pub fn has_xml_type(request: &Request) -> bool {
    let mut types = request.headers.iter().filter(|it| it.0.eq_ignore_ascii_case("content-type"));
    types.any(|it| it.1.to_ascii_lowercase().contains("xml"))
}
