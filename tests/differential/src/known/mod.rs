//! The known differences, each with a test of whether it accounts for one that was seen.
//!
//! docs/modsecurity-differences.md describes them under the same names.

mod evidence;
pub mod witnesses;

use crate::request::Request;
use crate::rules::Rule;
use evidence::*;

/// D2 loses only a log message, and D5 shows in every field of several lines.
pub const UNCOUNTED: &[&str] = &["D2", "D5"];

/// A rule on which the engines disagree.
pub struct Difference<'d> {
    pub request: &'d Request,
    pub rule: &'d Rule,
    /// What the rule saw, for each engine in which it matched.
    pub ours: Option<Vec<&'d str>>,
    pub theirs: Option<Vec<&'d str>>,
    /// Whether tamis, and the reference, reported the body as faulty.
    pub refuses_body: [bool; 2],
}

pub fn cause(difference: &Difference) -> Option<&'static str> {
    let &Difference { request, rule, refuses_body: [refused_by_ours, refused_by_theirs], .. } =
        difference;
    let (only_ours, only_theirs) = (difference.theirs.is_none(), difference.ours.is_none());
    let reads = |prefixes: &[&str]| {
        rule.targets().any(|target| prefixes.iter().any(|prefix| target.starts_with(prefix)))
    };
    let uses = |name: &str| {
        rule.links
            .iter()
            .any(|link| link.operator == name || link.transforms.iter().any(|it| it == name))
    };
    let is_chain_on =
        |prefix: &str| rule.links.iter().skip(1).any(|link| link.targets[0].starts_with(prefix));
    let reads_parsed_body = rule.links.is_empty()
        || reads(&["ARGS", "FILES", "XML", "MULTIPART_", "REQBODY_ERROR", "TX:"]);
    let causes = [
        ("D2", only_ours && rule.multi_match && rule.links.len() > 1),
        ("D5", reads(&["ARGS"]) && has_field_of_several_lines(request)),
        (
            "D7",
            reads(&["REQUEST_FILENAME", "REQUEST_BASENAME", "PATH_INFO"])
                && path_has_escaped_question_mark(request),
        ),
        (
            "D11",
            reads(&["MULTIPART_PART_HEADERS", "TX:/MULTIPART_HEADERS"])
                && differs_by_line_end(difference),
        ),
        ("D15", uses("cssDecode") && css_decoding_gives_nul(rule, request)),
        ("D4", only_ours && uses("pm") && has_phrase_inside_partial_match(rule, request)),
        ("D9", only_theirs && is_chain_on("MATCHED_VARS") && values(request).len() > 1),
        ("D3", is_chain_on("TX:") && head_matches_twice(rule, request)),
        (
            "F1",
            uses("sqlHexDecode")
                && (was_cut_short(difference) || body_matches(r"(?i)0x([\da-f]{2})+0x", request)),
        ),
        (
            "F2",
            uses("base64DecodeExt")
                && difference.theirs.as_deref() == Some(&["x"])
                && request.body.iter().any(|byte| b"=9".contains(byte)),
        ),
        ("F3", uses("removeComments") && has_comment_before_mark_or_end(&request.body)),
        ("F4", uses("normalizePathWin") && has_three_slashes(request)),
        ("F5", only_theirs && uses("eq") && starts_with_huge_number(&request.body)),
        ("F6", reads_parsed_body && refused_by_ours && refused_by_theirs),
        ("F7", reads_parsed_body && refused_by_ours && has_unreported_fault(request)),
        ("F8", reads(&["XML"]) && body_matches(r#"xmlns[^"]*"[^"]*&e;"#, request)),
        ("F9", reads(&["ARGS"]) && body_matches(r"\\ud[89ab]..\\u([^d]|d[^c-f])", request)),
        (
            "F10",
            reads_parsed_body
                && request.body.starts_with("\u{feff}".as_bytes())
                && !has_xml_type(request),
        ),
        (
            "G1",
            uses("rx")
                && request.body.ends_with(b"\n")
                && has_inner_line_start(&rule.links[0].argument),
        ),
        ("G2", reads_parsed_body && has_unknown_xml_encoding(request)),
        ("G3", reads_parsed_body && refused_by_theirs && body_matches("<!ELEMENT", request)),
    ];
    causes.into_iter().find(|&(_, applies)| applies).map(|(name, _)| name)
}
