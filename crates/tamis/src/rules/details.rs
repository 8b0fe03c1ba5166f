//! A match as JSON, for the command's output and the proxy's log alike.

use std::borrow::Cow;

use serde::Serialize;

use crate::Match;

/// An entry of a verdict's `details`. A log may withhold what quotes the traffic.
#[derive(Debug, Serialize)]
#[doc(hidden)]
pub struct MatchDetails<'v> {
    id: &'v str,
    message: Option<&'v str>,
    severity: Option<u8>,
    severity_name: Option<&'static str>,
    tags: Vec<&'v str>,
    variable: Option<Cow<'v, str>>,
    pub value: Option<Cow<'v, str>>,
    pub data: Option<Cow<'v, str>>,
}

impl<'v> Match<'v> {
    /// `None` if there is no more to say than its id. Each quote is cut at `longest` bytes.
    #[doc(hidden)]
    pub fn details(self, longest: usize) -> Option<MatchDetails<'v>> {
        let quote = |bytes: &'v [u8]| String::from_utf8_lossy(&bytes[..bytes.len().min(longest)]);
        let is_bare =
            self.message().is_none() && self.tags().len() == 0 && self.variable().is_none();
        (!is_bare).then(|| MatchDetails {
            id: self.id(),
            message: self.message(),
            severity: self.severity(),
            severity_name: self.severity_name(),
            tags: self.tags().collect(),
            variable: self.variable().map(quote),
            value: self.value().map(quote),
            data: self.data().map(quote),
        })
    }
}
