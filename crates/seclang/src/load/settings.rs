//! Reads the directives that configure the engine, and knows those to ignore or refuse.

use std::sync::Arc;

use tamis_scan::transform::UnicodeMap;

use super::{Directive, Loader, actions::body_limit};
use crate::{
    model::Engine,
    syntax::{
        self, Fault, Parsed, keyword, number, quoted, split_once, split_words, switch, unquote,
    },
};

const SUGGESTED: &str = "Include SecAction SecDefaultAction SecMarker SecRequestBodyAccess \
    SecRequestBodyLimit SecResponseBodyAccess SecRule SecRuleEngine SecRuleRemoveById \
    SecRuleRemoveByTag SecRuleUpdateActionById SecRuleUpdateTargetById SecRuleUpdateTargetByTag";

const LIMIT_ACTIONS: &[(&str, bool)] = &[("Reject", true), ("ProcessPartial", false)];

/// Directives that change no verdict, by the start of their names in lower case.
const IGNORED: &[(&[&str], &str)] = &[
    (
        &["secaudit", "secdebuglog", "secguardianlog"],
        "matches are reported in the verdict, and the host logs them",
    ),
    (&["secpcrematchlimit"], "regexes take linear time and need no limit"),
    (
        &[
            "sectmp",
            "secdatadir",
            "secuploaddir",
            "secuploadkeepfiles",
            "secuploadfilemode",
            "secrequestbodyinmemory",
        ],
        "nothing is written to disk",
    ),
    (
        &["secstatusengine", "secsensorid", "secserversignature", "secremoterulesfailaction"],
        "it changes no verdict",
    ),
    (&["secgeolookupdb"], "the host supplies the geolocation database"),
];

/// Directives that are accepted only with the value that turns their feature off.
const FIXED: &[(&str, (&str, &str))] = &[
    ("SecCookieFormat", ("0", "only cookies of format 0 are read")),
    ("SecXmlExternalEntity", ("Off", "external XML entities are never loaded")),
    ("SecContentInjection", ("Off", "responses are never changed")),
    ("SecStreamInBodyInspection", ("Off", "bodies are never changed")),
    ("SecStreamOutBodyInspection", ("Off", "bodies are never changed")),
    ("SecHashEngine", ("Off", "responses are never changed")),
    ("SecConnEngine", ("Off", "connections are the host's concern")),
];

const UNSUPPORTED: &[(&str, &str)] = &[
    ("SecRuleScript", "tamis runs no scripts or programs"),
    ("SecRemoteRules", "tamis fetches nothing; download the file and `Include` it"),
    ("SecHttpBlKey", "tamis asks no other server"),
    ("SecGsbLookupDb", "tamis asks no other server"),
];

impl Loader<'_> {
    /// Applies a configuration directive. `name` is in lower case.
    pub(super) fn setting<'a>(&mut self, name: &str, directive: &Directive<'a>) -> Parsed<'a, ()> {
        let value = || directive.expect("VALUE").map(|[value]| unquote(value));
        let settings = &mut self.settings;
        match name {
            "secruleengine" => settings.engine = keyword(value()?, Engine::NAMES)?,
            "secrequestbodyaccess" => settings.request_body.access = switch(value()?)?,
            "secrequestbodylimit" => {
                settings.request_body.limit = body_limit(value()?)?;
                settings.request_body.is_limit_set = true;
            }
            "secwebappid" => settings.application = value()?.to_vec(),
            "secrequestbodylimitaction" => {
                settings.request_body.reject = keyword(value()?, LIMIT_ACTIONS)?
            }
            "secrequestbodynofileslimit" => settings.no_files_limit = number(value()?)?,
            "secrequestbodyjsondepthlimit" => settings.json_depth_limit = number(value()?)?,
            "secargumentslimit" => settings.arguments_limit = number(value()?)?,
            "secuploadfilelimit" => settings.upload_file_limit = number(value()?)?,
            "secargumentseparator" => match value()? {
                [separator] => settings.argument_separator = *separator,
                other => return Err(Fault::new(other, "expected one character")),
            },
            "secresponsebodyaccess" => settings.response_body.access = switch(value()?)?,
            "secresponsebodylimit" => settings.response_body.limit = body_limit(value()?)?,
            "secresponsebodylimitaction" => {
                settings.response_body.reject = keyword(value()?, LIMIT_ACTIONS)?
            }
            "secresponsebodymimetype" => {
                let types = directive.arguments.iter().flat_map(|list| split_words(list));
                settings.response_types.get_or_insert_default().extend(types.map(<[u8]>::to_vec));
            }
            "secresponsebodymimetypesclear" => settings.response_types = Some(Vec::new()),
            "seccollectiontimeout" => settings.collection_timeout = number(value()?)?,
            "secunicodemapfile" => {
                let [path, code_page] = directive.expect("FILE CODE_PAGE")?;
                let map = unicode_map(&self.context.data_file(path)?, number(code_page)?);
                let missing =
                    || Fault::new(code_page, format!("{} has no such code page", quoted(path)));
                settings.unicode_map = Arc::new(map.ok_or_else(missing)?);
            }
            "seccomponentsignature" => {}
            _ => {
                let note = format!(
                    "{} is ignored: {}",
                    quoted(directive.name),
                    why_ignored(name, directive)?
                );
                self.diagnostics.push(directive.site(directive.name).warning(note));
            }
        }
        Ok(())
    }
}

fn why_ignored<'a>(name: &str, directive: &Directive<'a>) -> Parsed<'a, &'static str> {
    let spelled = quoted(directive.name);
    if let Some((_, reason)) =
        IGNORED.iter().find(|(starts, _)| starts.iter().any(|start| name.starts_with(start)))
    {
        return Ok(reason);
    }
    if let Some((harmless, reason)) = syntax::lookup(directive.name, FIXED) {
        let [value] = directive.expect("VALUE")?;
        let refusal =
            || Fault::new(value, format!("{spelled} is supported only as `{harmless}`: {reason}"));
        let is_harmless = value.eq_ignore_ascii_case(harmless.as_bytes());
        return if is_harmless { Ok(reason) } else { Err(refusal()) };
    }
    Err(match syntax::lookup(directive.name, UNSUPPORTED) {
        Some(reason) => Fault::new(directive.name, format!("{spelled} is not supported: {reason}")),
        None => syntax::unknown(
            directive.name,
            "a directive that tamis knows",
            SUGGESTED.split_whitespace(),
        ),
    })
}

/// The file has a line that starts with each code page's number, and then its `00a0:20` pairs.
fn unicode_map(file: &[u8], code_page: u32) -> Option<UnicodeMap> {
    let mut lines = file.split(|&byte| byte == b'\n');
    lines.find(|line| {
        split_words(line).next().is_some_and(|first| number(first).ok() == Some(code_page))
    })?;
    let hex = |digits| u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    let pairs = lines.flat_map(split_words).map_while(|word| {
        let (code_point, byte) = split_once(word, b':')?;
        Some((hex(code_point)?, u8::try_from(hex(byte)?).ok()?))
    });
    Some(pairs.collect())
}
