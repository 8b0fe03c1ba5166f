//! Tests one text with a link's operator, and stores what it captures.

use std::{net::IpAddr, ops::Range};

use tamis_http::{Limit, Limits, Notice, NoticeCode, Setting};
use tamis_scan::{Detector, Matcher, Regex, RegexPool, detect::sqli_fingerprint, id::Id};

use super::{Run, Workspace, link::ActiveLink};
use crate::{
    model::{CAPTURE_SLOTS, MatchMode, Operator, Pattern, REGEX_ERRORS, SlotId, Template},
    pcre,
};

type Groups = Vec<Option<Range<usize>>>;

/// A cache of the regexes that were most recently compiled from macros.
#[derive(Debug, Default)]
pub(super) struct Patterns {
    latest: Vec<(Vec<u8>, Result<Regex, String>)>,
    size_limit: usize,
}

impl Patterns {
    const KEPT: usize = 16;

    fn get(&mut self, text: &[u8], limits: &Limits) -> Result<Regex, String> {
        // The text may come from a client.
        if text.len() > limits.get(Limit::MacroRegexSize) {
            return Err(limits.exceeded(Limit::MacroRegexSize, "it is too long"));
        }
        // One thread's rule sets may differ in their limits.
        let size_limit = limits.get(Limit::RegexSize);
        if std::mem::replace(&mut self.size_limit, size_limit) != size_limit {
            self.latest.clear();
        }
        if let Some((_, known)) = self.latest.iter().find(|(known, _)| known == text) {
            return known.clone();
        }
        let regex = pcre::compile(text, false, &RegexPool::default().within(size_limit), limits)
            .map_err(|it| it.message);
        self.latest.truncate(Self::KEPT - 1);
        self.latest.insert(0, (text.to_vec(), regex.clone()));
        regex
    }
}

impl Run<'_> {
    /// The operator's answer, before any negation.
    pub(super) fn test(
        &mut self,
        active: ActiveLink<'_>,
        text: &[u8],
        workspace: &mut Workspace,
    ) -> bool {
        let link = active.link;
        match &link.operator {
            Operator::Always => true,
            Operator::Never => false,
            Operator::Match(matcher) if link.capture => {
                self.capture(matcher, text, &mut workspace.groups)
            }
            Operator::Match(matcher) => {
                (active.hits.is_some() && !link.multi_match) || matcher.is_match(text)
            }
            Operator::Number(comparison, argument) => {
                comparison.holds(text, self.argument(active, argument, workspace))
            }
            Operator::Text(test, argument) => {
                test.holds(text, self.argument(active, argument, workspace))
            }
            Operator::Address(ranges) => {
                address(text).is_some_and(|address| ranges.contains(address))
            }
            Operator::Search(pattern, mode) => {
                self.search(active, pattern, *mode, text, workspace).unwrap_or_else(|notice| {
                    self.give_up(active, notice);
                    false
                })
            }
            Operator::Locate if self.geo.is_none() => {
                let how = self.config.settings.limits.interface.spell(Setting::Geoip);
                let text = format!("@geoLookup has no geolocation database; give one with {how}");
                self.note(active.rule, Notice::new(NoticeCode::NoGeoipDatabase, text));
                false
            }
            Operator::Locate => self.locate(text),
        }
    }

    #[inline]
    fn argument<'s>(
        &'s self,
        active: ActiveLink<'s>,
        template: &'s Template,
        workspace: &'s mut Workspace,
    ) -> &'s [u8] {
        if template.reads_only_inputs() {
            &workspace.argument
        } else {
            self.view(active.rule).expand(template, &mut workspace.text)
        }
    }

    fn capture(&mut self, matcher: &Matcher, text: &[u8], groups: &mut Groups) -> bool {
        let tx = &mut self.memory.tx;
        match matcher {
            Matcher::Regex(regex) => {
                groups.clear();
                let found = regex.captures(text, 0, groups);
                self.store_groups(0, text, groups);
                found
            }
            Matcher::Phrases(phrases) => {
                phrases.first_in(text).map(|it| tx.set(SlotId::new(0), Some(it))).is_some()
            }
            Matcher::Detect(Detector::Sqli) => sqli_fingerprint(text)
                .map(|it| tx.set(SlotId::new(0), Some(it.as_bytes())))
                .is_some(),
            Matcher::Detect(Detector::Xss) => {
                matcher.is_match(text).then(|| tx.set(SlotId::new(0), Some(text))).is_some()
            }
            _ => matcher.is_match(text),
        }
    }

    fn store_groups(&mut self, first: usize, text: &[u8], groups: &[Option<Range<usize>>]) {
        for (number, span) in (first..).zip(groups) {
            let Some(group) = span.clone().and_then(|span| text.get(span)) else { continue };
            if number < CAPTURE_SLOTS {
                self.memory.tx.set(SlotId::new(number), Some(group));
            } else {
                let mut name = itoa::Buffer::new();
                self.memory.tx.set_named(
                    name.format(number).as_bytes(),
                    &self.config.slots,
                    Some(group),
                );
            }
        }
    }

    /// Runs a regex that no [`Matcher`] covers. The error is the reason why it gave no answer.
    fn search(
        &mut self,
        active: ActiveLink<'_>,
        pattern: &Pattern,
        mode: MatchMode,
        text: &[u8],
        Workspace { text: buffer, groups, patterns, .. }: &mut Workspace,
    ) -> Result<bool, Notice> {
        let limits = &self.config.settings.limits;
        let expanded;
        let pattern = match pattern {
            Pattern::Expanded(template) => {
                let regex = patterns.get(self.view(active.rule).expand(template, buffer), limits);
                expanded = Pattern::Linear(regex.map_err(|cause| {
                    Notice::new(
                        NoticeCode::RegexUnusable,
                        format!("its regex is unusable: {cause}"),
                    )
                })?);
                &expanded
            }
            fixed => fixed,
        };
        let mut steps = if let Pattern::Backtracking { steps, .. } = pattern { *steps } else { 0 };
        let (mut start, mut stored) = (0, 0);
        // Each further search may read all the rest of the text, so their number is bounded.
        for searches in 0.. {
            groups.clear();
            let found = start <= text.len()
                && match pattern {
                    Pattern::Linear(regex) => regex.captures(text, start, groups),
                    Pattern::Backtracking { regex, .. } => {
                        match regex.search(text, start, &mut steps, groups) {
                            Err(_) if stored == 0 => {
                                let how = limits.interface.spell(Setting::BacktrackingSteps);
                                let text =
                                    format!("its regex ran out of steps; give it more with {how}");
                                return Err(Notice::new(NoticeCode::RegexOutOfSteps, text));
                            }
                            result => result == Ok(true),
                        }
                    }
                    Pattern::Expanded(_) => false,
                };
            let Some(whole) = groups.first().cloned().flatten().filter(|_| found) else {
                return Ok(stored > 0);
            };
            if searches == limits.get(Limit::RegexMatches) {
                break;
            }
            start = whole.end.max(whole.start + 1);
            if matches!(mode, MatchMode::Valid(checksum) if !checksum.is_valid(&text[whole.clone()]))
            {
                start = whole.start + 1;
                continue;
            }
            if active.link.capture {
                self.store_groups(stored, text, groups);
            }
            stored += groups.len();
            if mode != MatchMode::Every || !active.link.capture {
                return Ok(true);
            }
        }
        let text = limits.exceeded(Limit::RegexMatches, "its regex matches one value too often");
        let notice = Notice::new(NoticeCode::TooManyRegexMatches, text);
        if stored == 0 {
            return Err(notice);
        }
        self.note(active.rule, notice);
        Ok(true)
    }

    fn give_up(&mut self, active: ActiveLink<'_>, notice: Notice) {
        for name in REGEX_ERRORS {
            self.memory.tx.set_named(name, &self.config.slots, Some(b"1"));
        }
        self.note(active.rule, notice);
    }

    /// Fills `GEO`.
    fn locate(&mut self, text: &[u8]) -> bool {
        let Some(place) = self.geo.zip(address(text)).and_then(|(geo, ip)| geo.locate(ip)) else {
            return false;
        };
        let spell = |number: Option<f64>| number.map(|number| number.to_string());
        let numbers = [place.latitude, place.longitude, place.metro_code.map(f64::from)].map(spell);
        let members = [
            ("COUNTRY_CODE", place.country),
            ("COUNTRY_NAME", place.country_name),
            ("COUNTRY_CONTINENT", place.continent),
            ("REGION", place.region_codes[0]),
            ("CITY", place.city),
            ("POSTAL_CODE", place.postal_code),
            ("LATITUDE", numbers[0].as_deref()),
            ("LONGITUDE", numbers[1].as_deref()),
            ("DMA_CODE", numbers[2].as_deref()),
        ];
        for (key, value) in members {
            self.memory.geo.set(key.as_bytes(), value.map(str::as_bytes));
        }
        true
    }
}

fn address(text: &[u8]) -> Option<IpAddr> {
    str::from_utf8(text).ok()?.parse().ok()
}
