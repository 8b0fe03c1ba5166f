//! The `TIME` variables, in UTC.

use std::{io::Write, time::Duration};

use jiff::{Timestamp, tz::Offset};

use super::Inputs;
use crate::model::Variable as V;

pub(crate) fn read_time(now: Duration, inputs: &mut Inputs) {
    if !inputs.wants(&V::CLOCK) {
        return;
    }
    let time =
        Offset::UTC.to_datetime(Timestamp::UNIX_EPOCH.checked_add(now).unwrap_or(Timestamp::MAX));
    let (day, hour, minute, second) = (time.day(), time.hour(), time.minute(), time.second());
    inputs.set_with(V::Time, |out| _ = write!(out, "{hour:02}:{minute:02}:{second:02}"));
    inputs.set_number(V::TimeEpoch, now.as_secs());
    inputs.set_number(V::TimeYear, time.year());
    inputs.set_number(V::TimeMon, time.month() - 1);
    inputs.set_number(V::TimeWday, time.weekday().to_sunday_zero_offset());
    for (variable, number) in
        [(V::TimeDay, day), (V::TimeHour, hour), (V::TimeMin, minute), (V::TimeSec, second)]
    {
        inputs.set_with(variable, |out| _ = write!(out, "{number:02}"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Variables;

    #[test]
    fn dates_are_in_utc_with_months_and_weekdays_from_zero() {
        let date = |seconds| {
            let (mut inputs, mut wanted) = (Inputs::default(), Variables::default());
            V::CLOCK.into_iter().for_each(|variable| wanted.insert(variable));
            inputs.reset(wanted);
            read_time(Duration::from_secs(seconds), &mut inputs);
            let parts = [V::TimeYear, V::TimeMon, V::TimeDay, V::TimeWday, V::Time];
            String::from_utf8(parts.map(|it| inputs.find(it, b"").unwrap()).join(&b' ')).unwrap()
        };
        assert_eq!(date(0), "1970 0 01 4 00:00:00");
        assert_eq!(date(11_016 * 86_400 + 3723), "2000 1 29 2 01:02:03");
        assert_eq!(date(11_017 * 86_400), "2000 2 01 3 00:00:00");
        assert_eq!(date(20_454 * 86_400 - 1), "2025 11 31 3 23:59:59");
        assert_eq!(date(47_540 * 86_400), "2100 1 28 0 00:00:00");
        assert_eq!(date(47_541 * 86_400), "2100 2 01 1 00:00:00");
        assert!(date(u64::MAX).starts_with("9999 11 "));
    }
}
