//! Parses the timestamps of traffic files.

use std::{
    fmt,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use jiff::Timestamp;
use serde::de::{self, Deserialize, Deserializer, Unexpected, Visitor};

/// A time in RFC 3339 or Unix seconds.
pub struct Time(pub SystemTime);

pub fn rfc3339(text: &str) -> Option<SystemTime> {
    since_1970(text.parse().ok()?)
}

/// Reads `10/Oct/2026:13:55:36 -0700`, or RFC 3339.
pub fn in_access_log(text: &[u8]) -> Option<SystemTime> {
    match Timestamp::strptime("%d/%b/%Y:%H:%M:%S%.f %z", text) {
        Ok(time) => since_1970(time),
        Err(_) => rfc3339(str::from_utf8(text).ok()?),
    }
}

/// Reads a Unix time in any unit from seconds to nanoseconds, inferred from its magnitude.
pub fn in_any_unit(count: u64) -> Option<SystemTime> {
    UNIX_EPOCH.checked_add(match count {
        ..100_000_000_000 => Duration::from_secs(count),
        100_000_000_000..100_000_000_000_000 => Duration::from_millis(count),
        100_000_000_000_000..100_000_000_000_000_000 => Duration::from_micros(count),
        _ => Duration::from_nanos(count),
    })
}

fn since_1970(time: Timestamp) -> Option<SystemTime> {
    UNIX_EPOCH.checked_add(time.as_duration().try_into().ok()?)
}

/// Rounds to a microsecond, which is all that a float of this size holds.
fn from_seconds(seconds: f64) -> Option<SystemTime> {
    let micros = seconds.is_finite().then(|| (seconds * 1e6).round() as i64)?;
    since_1970(Timestamp::from_microsecond(micros).ok()?)
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TimeVisitor)
    }
}

struct TimeVisitor;

impl TimeVisitor {
    fn accept<E: de::Error>(self, time: Option<SystemTime>, seen: Unexpected) -> Result<Time, E> {
        time.map(Time).ok_or_else(|| E::invalid_value(seen, &self))
    }
}

impl Visitor<'_> for TimeVisitor {
    type Value = Time;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Unix seconds, or an RFC 3339 time such as 2026-01-02T03:04:05Z")
    }

    fn visit_u64<E: de::Error>(self, seconds: u64) -> Result<Time, E> {
        self.accept(from_seconds(seconds as f64), Unexpected::Unsigned(seconds))
    }

    fn visit_f64<E: de::Error>(self, seconds: f64) -> Result<Time, E> {
        self.accept(from_seconds(seconds), Unexpected::Float(seconds))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Time, E> {
        let time = rfc3339(text).or_else(|| from_seconds(text.parse().ok()?));
        self.accept(time, Unexpected::Str(text))
    }
}
