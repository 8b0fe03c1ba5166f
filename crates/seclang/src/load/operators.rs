//! Reads a rule's operator and compiles its argument.

use std::sync::Arc;

use tamis_diagnostic::pasted;
use tamis_scan::{ByteSet, Detector, IpRange, Matcher, Phrases, Regex, detect::Checksum};

use super::Context;
use crate::{
    model::{Comparison, MatchMode, Operator, Pattern, REGEX_ERRORS, TextTest},
    pcre::{self, Backtracker},
    syntax::{
        Fault, OperatorSyntax, Parsed, lookup, number, quoted, split_once, split_words, unknown,
    },
};

const SUGGESTED: &str = "beginsWith contains containsWord detectSQLi detectXSS endsWith ipMatch \
    ipMatchFromFile pmFromFile rx streq unconditionalMatch validateByteRange within";

const UNSUPPORTED: &[(&str, &str)] = &[
    ("inspectFile", "tamis runs no scripts or programs"),
    ("rbl", "tamis asks no other server"),
    ("gsbLookup", "tamis asks no other server"),
    ("fuzzyHash", "tamis has no ssdeep hashing"),
    ("validateSchema", "XML is only checked for being well formed"),
    ("validateDTD", "XML is only checked for being well formed"),
    ("validateHash", "responses are never signed"),
    ("rsub", "bodies are never changed"),
];

impl Context<'_> {
    pub(super) fn operator<'a>(&mut self, syntax: &OperatorSyntax<'a>) -> Parsed<'a, Operator> {
        let (name, argument) = (syntax.name.unwrap_or(b"rx"), syntax.argument);
        let detect = |detector| Operator::Match(Matcher::Detect(detector));
        let operator = match String::from_utf8_lossy(name).to_ascii_lowercase().as_str() {
            "rx" => self.search(argument, MatchMode::First)?,
            "rxglobal" => self.search(argument, MatchMode::Every)?,
            "verifycc" => self.search(argument, MatchMode::Valid(Checksum::Card))?,
            "verifycpf" => self.search(argument, MatchMode::Valid(Checksum::Cpf))?,
            "verifyssn" => self.search(argument, MatchMode::Valid(Checksum::Ssn))?,
            "verifysvnr" => self.search(argument, MatchMode::Valid(Checksum::Svnr))?,
            "eq" => Operator::Number(Comparison::Eq, self.template(argument)?),
            "ge" => Operator::Number(Comparison::Ge, self.template(argument)?),
            "gt" => Operator::Number(Comparison::Gt, self.template(argument)?),
            "le" => Operator::Number(Comparison::Le, self.template(argument)?),
            "lt" => Operator::Number(Comparison::Lt, self.template(argument)?),
            "streq" => self.text(TextTest::Equals, argument)?,
            "contains" | "strmatch" => self.text(TextTest::Contains, argument)?,
            "containsword" => self.text(TextTest::ContainsWord, argument)?,
            "beginswith" => self.text(TextTest::BeginsWith, argument)?,
            "endswith" => self.text(TextTest::EndsWith, argument)?,
            "within" => self.text(TextTest::Within, argument)?,
            "pm" => Operator::Match(phrases(argument, split_words(required(name, argument)?))?),
            "pmf" | "pmfromfile" => Operator::Match(self.phrase_files(required(name, argument)?)?),
            "ipmatch" => {
                let listed =
                    required(name, argument)?.split(|&byte| byte == b',').flat_map(split_words);
                Operator::Address(listed.map(address_range).collect::<Result<_, _>>()?)
            }
            "ipmatchf" | "ipmatchfromfile" => self.address_file(required(name, argument)?)?,
            "validatebyterange" => {
                Operator::Match(Matcher::AnyByte(byte_ranges(argument)?.complement()))
            }
            "validateurlencoding" => detect(Detector::InvalidUrlEncoding),
            "validateutf8encoding" => detect(Detector::InvalidUtf8),
            "detectsqli" => detect(Detector::Sqli),
            "detectxss" => detect(Detector::Xss),
            "geolookup" => Operator::Locate,
            "unconditionalmatch" => Operator::Always,
            "nomatch" => Operator::Never,
            _ => {
                return Err(match lookup(name, UNSUPPORTED) {
                    Some(why) => {
                        Fault::new(name, format!("{} is not supported: {why}", quoted(name)))
                    }
                    None => unknown(name, "an operator", SUGGESTED.split_whitespace()),
                });
            }
        };
        if operator.may_give_up() {
            REGEX_ERRORS.iter().for_each(|name| _ = self.slots.for_writing(name));
        }
        Ok(operator)
    }

    /// The regex of a selector such as `ARGS:/^id_/`.
    pub(super) fn key_pattern<'a>(&self, pattern: &'a [u8]) -> Parsed<'a, Regex> {
        pcre::compile(pattern, true, self.pool, &self.options.limits)
            .map_err(|error| bad_regex(pattern, error))
    }

    fn search<'a>(&mut self, text: &'a [u8], mode: MatchMode) -> Parsed<'a, Operator> {
        let template = self.template(text)?;
        if template.constant().is_none() {
            return Ok(Operator::Search(Pattern::Expanded(template), mode));
        }
        let pattern = match (
            pcre::compile(text, false, self.pool, &self.options.limits),
            self.options.backtracking_steps,
        ) {
            (Ok(regex), _) => Pattern::Linear(regex),
            (Err(error), Some(steps)) if error.needs_backtracking => {
                let regex = Backtracker::new(text, false, &self.options.limits)
                    .map_err(|error| bad_regex(text, error))?;
                Pattern::Backtracking { regex: Box::new(regex), steps }
            }
            (Err(error), _) if error.needs_backtracking => {
                let mut fault = bad_regex(text, error);
                let how =
                    self.options.limits.interface.spell(tamis_http::Setting::BacktrackingSteps);
                fault.message +=
                    &format!("; rewrite the regex, or give it a budget of steps with {how}");
                return Err(fault);
            }
            (Err(error), _) => return Err(bad_regex(text, error)),
        };
        Ok(match (pattern, mode) {
            (Pattern::Linear(regex), MatchMode::First) => Operator::Match(Matcher::Regex(regex)),
            (pattern, _) => Operator::Search(pattern, mode),
        })
    }

    fn text<'a>(&mut self, test: TextTest, argument: &'a [u8]) -> Parsed<'a, Operator> {
        let template = self.template(argument)?;
        Ok(Operator::Match(match (test, template.constant()) {
            (TextTest::Equals, Some(text)) => Matcher::Equals(text.into()),
            (TextTest::Contains, Some(text)) => Matcher::contains(text),
            (TextTest::BeginsWith, Some(text)) => Matcher::StartsWith(text.into()),
            (TextTest::EndsWith, Some(text)) => Matcher::EndsWith(text.into()),
            _ => return Ok(Operator::Text(test, template)),
        }))
    }

    fn phrase_files<'a>(&mut self, argument: &'a [u8]) -> Parsed<'a, Matcher> {
        // The argument is a list of files, unless it is the name of one that has blanks in it.
        let names: Vec<&[u8]> = if self.resolve(argument).is_file() {
            vec![argument]
        } else {
            split_words(argument).collect()
        };
        let paths: Vec<_> = names.iter().map(|name| self.resolve(name)).collect();
        if let Some(known) = self.phrase_files.get(&paths) {
            return Ok(known.clone());
        }
        let files = names.iter().map(|name| self.list_file(name)).collect::<Result<Vec<_>, _>>()?;
        let warnings =
            names.iter().zip(&files).filter_map(|(name, file)| phrase_warning(name, file));
        self.warnings.extend(warnings);
        let matcher =
            phrases(argument, files.iter().flat_map(|file| entries(file)).map(|it| it.1))?;
        self.phrase_files.insert(paths, matcher.clone());
        Ok(matcher)
    }

    fn list_file<'a>(&mut self, name: &'a [u8]) -> Parsed<'a, Vec<u8>> {
        let file = self.data_file(name)?;
        if entries(&file).next().is_none() {
            self.warnings.push(format!("{} lists nothing", quoted(name)));
        }
        Ok(file)
    }

    fn address_file<'a>(&mut self, name: &'a [u8]) -> Parsed<'a, Operator> {
        let (file, path) = (self.list_file(name)?, self.resolve(name));
        let path = &path.display();
        let ranges = entries(&file).flat_map(|(line, entry)| {
            let listed = split_once(entry, b'#').map_or(entry, |(listed, _)| listed);
            listed.split(|&byte| byte == b',').flat_map(split_words).map(move |range| {
                address_range(range)
                    .map_err(|it| Fault::new(name, format!("{path}:{line}: {}", it.message)))
            })
        });
        Ok(Operator::Address(ranges.collect::<Result<_, _>>()?))
    }
}

fn required<'a>(name: &'a [u8], argument: &'a [u8]) -> Parsed<'a, &'a [u8]> {
    match argument.trim_ascii() {
        [] => Err(Fault::new(name, format!("{} needs an argument", quoted(name)))),
        argument => Ok(argument),
    }
}

fn bad_regex(pattern: &[u8], error: pcre::Error) -> Fault<'_> {
    Fault::new(pattern.get(error.span).unwrap_or(pattern), error.message)
}

/// The lines of a data file that are neither blank nor comments, each with its number.
fn entries(file: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let lines =
        file.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    (1..).zip(lines).filter(|(_, line)| !matches!(line.trim_ascii_start(), [] | [b'#', ..]))
}

/// Describes the first line of a phrase file that will not match what it appears to.
fn phrase_warning(name: &[u8], file: &[u8]) -> Option<String> {
    entries(file).find_map(|(line, phrase)| {
        let help = match str::from_utf8(phrase) {
            _ if phrase.ends_with(b" ") || phrase.ends_with(b"\t") => {
                "the blanks at its end must match too".into()
            }
            Ok(text) => pasted(text).find(|it| !it.is_quote || it.span.start == 0)?.help,
            Err(_) => "it is not UTF-8".into(),
        };
        Some(format!("line {line} of {} is taken literally: {help}", quoted(name)))
    })
}

fn phrases<'a, 'b>(at: &'a [u8], phrases: impl Iterator<Item = &'b [u8]>) -> Parsed<'a, Matcher> {
    let phrases =
        Phrases::new(phrases).map_err(|_| Fault::new(at, "there are too many phrases"))?;
    Ok(Matcher::Phrases(Arc::new(phrases)))
}

/// An address or a CIDR block, whose host bits may be set.
fn address_range(text: &[u8]) -> Parsed<'_, IpRange> {
    let fault = || Fault::new(text, format!("{} is not an IP address or CIDR block", quoted(text)));
    let (address, prefix) = split_once(text, b'/').unzip();
    let address = String::from_utf8_lossy(address.unwrap_or(text));
    let address: std::net::IpAddr = address.parse().map_err(|_| fault())?;
    let Some(prefix) = prefix else { return Ok(IpRange::from(address)) };
    number(prefix).ok().and_then(|it| IpRange::network(address, it).ok()).ok_or_else(fault)
}

/// `9,10,32-126`
fn byte_ranges(text: &[u8]) -> Parsed<'_, ByteSet> {
    text.split(|&byte| byte == b',').try_fold(ByteSet::EMPTY, |set, range| {
        let (low, high) = split_once(range, b'-').unwrap_or((range, range));
        match (number(low)?, number(high)?) {
            (low, high) if low > high => Err(Fault::new(range, "this range runs backwards")),
            (low, high) => Ok(set.union(ByteSet::range(low, high))),
        }
    })
}
