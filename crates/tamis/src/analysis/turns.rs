//! The order in which the two languages judge a record, for the tools that watch them do it.

use tamis_filter::Side;
use tamis_http::{Exchange, Phase, Verdict};

use crate::{RuleSet, traffic::Record};

#[derive(Clone, Copy)]
pub(super) enum Turn {
    Filter((Phase, Side)),
    SecLang(Phase),
}

/// Has `take` take each turn that [`super::judge`] would, and returns the verdict that they make.
#[inline]
pub(super) fn take_turns(
    rules: &RuleSet,
    record: &Record,
    mut take: impl FnMut(Turn, &Exchange<'_>, &mut Verdict),
) -> Verdict {
    use Phase::{Logging, RequestBody, RequestHeaders, ResponseBody, ResponseHeaders};
    let whole = rules.0.exchange(record.request(), record.response());
    let early = Exchange { response: None, response_body: Default::default(), ..whole };
    let phases = [RequestHeaders, RequestBody, ResponseHeaders, ResponseBody, Logging];
    let mut verdict = Verdict::default();
    for &phase in &phases[..if whole.response.is_some() { phases.len() } else { 2 }] {
        let exchange = if phase <= RequestBody { &early } else { &whole };
        if phase == RequestBody {
            rules.0.note_long_body(record.request(), &mut verdict);
        }
        let [before, after] = [Side::Before, Side::After].map(|side| Turn::Filter((phase, side)));
        for turn in [before, Turn::SecLang(phase), after] {
            if verdict.ruling.is_none() || matches!(turn, Turn::SecLang(Logging)) {
                take(turn, exchange, &mut verdict);
            }
        }
    }
    verdict
}
