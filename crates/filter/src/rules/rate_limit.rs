//! The `ratelimit` block of a rule.

use std::time::Duration;

use super::{Expression, expression::Expressions};
use crate::{Fault, document::Node};

const MAX: u64 = u32::MAX as u64;

#[derive(Debug)]
pub struct RateLimit {
    pub characteristics: Vec<Expression>,
    /// Which requests count, if not those that the rule matches.
    pub counting: Option<Expression>,
    pub period: Duration,
    /// The most requests, or the greatest score, that a period may have.
    pub threshold: u64,
    pub mitigation: Duration,
    pub ignores_cache_hits: bool,
    /// The response header that gives each request's cost.
    pub score_header: Option<String>,
}

impl RateLimit {
    pub(super) fn read(node: &Node, expressions: Expressions<'_>) -> Result<Self, Fault> {
        // Exports write what is not in use as 0 or "".
        let given = |key| {
            node.get(key)
                .map(|it| it.filter(|it| !matches!(it.text().map(str::trim), Ok("" | "0"))))
        };
        let (threshold, score_header) =
            match (given("requests_per_period")?, given("score_per_period")?) {
                (Some(_), Some(score)) => {
                    return Err(score.fault(
                        "a rate limit has `requests_per_period` or `score_per_period`, not both",
                    ));
                }
                (None, Some(score)) => {
                    (score, Some(node.require("score_response_header_name")?.text()?.to_owned()))
                }
                (_, None) => (node.require("requests_per_period")?, None),
            };
        let characteristics =
            node.require("characteristics")?.list()?.iter().map(|it| expressions.value(it));
        Ok(Self {
            characteristics: characteristics.collect::<Result<_, _>>()?,
            counting: given("counting_expression")?
                .map(|it| expressions.condition(it))
                .transpose()?,
            period: Duration::from_secs(node.require("period")?.number(1..=MAX)?),
            threshold: threshold.number(1..=MAX)?,
            mitigation: Duration::from_secs(
                node.read("mitigation_timeout", |it| it.number(0..=MAX))?.unwrap_or(0),
            ),
            ignores_cache_hits: node.read("requests_to_origin", Node::bool)?.unwrap_or(false),
            score_header,
        })
    }
}
