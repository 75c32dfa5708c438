//! Points in time, as stored and as shown.

use std::fmt;
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Milliseconds since the Unix epoch. JSON holds it as RFC 3339, the log as a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

impl Time {
    pub const DAY_MS: i64 = 86_400_000;

    pub fn now() -> Self {
        SystemTime::now().into()
    }

    /// The local time zone. To learn its name, jiff lists every zone on the machine, which costs a short command over
    /// a millisecond. So the zone's file is read directly, and only a process that lasts asks jiff, to see changes.
    pub fn zone() -> TimeZone {
        const FRESH: Duration = Duration::from_secs(60);
        static AT_START: LazyLock<Option<(Instant, TimeZone)>> = LazyLock::new(|| {
            let is_from_file = cfg!(unix) && std::env::var_os("TZ").is_none();
            let rules = is_from_file.then(|| std::fs::read("/etc/localtime"))?.ok()?;
            Some((Instant::now(), TimeZone::tzif("Local", &rules).ok()?))
        });
        match &*AT_START {
            Some((read, zone)) if read.elapsed() < FRESH => zone.clone(),
            _ => TimeZone::system(),
        }
    }

    /// Reads RFC 3339, or a date or time without a zone, which is then local.
    pub fn iso(text: &str) -> Option<Self> {
        let stamp = text.parse::<Timestamp>().ok().or_else(|| {
            let local = text.parse::<jiff::civil::DateTime>().ok()?;
            Some(local.to_zoned_datetime(Self::zone()).ok()?.timestamp())
        })?;
        Some(Self(stamp.as_millisecond()))
    }

    /// Seconds, milliseconds, microseconds or nanoseconds since the epoch, told apart by their size.
    pub fn from_epoch(number: f64) -> Option<Self> {
        let milliseconds = match number {
            ..1e11 => number * 1e3,
            ..1e14 => number,
            ..1e17 => number / 1e3,
            _ => number / 1e6,
        };
        Timestamp::from_millisecond(milliseconds as i64).ok().map(|stamp| Self(stamp.as_millisecond()))
    }

    /// Reads a time as programs write one: [`Time::iso`], RFC 2822, an epoch number, or a date with spaces or slashes.
    pub fn recorded(text: &str) -> Option<Self> {
        /// Shorter numbers are years or dates.
        const EPOCH_DIGITS: usize = 9;
        let text = text.trim();
        if text.bytes().take_while(u8::is_ascii_digit).count() >= EPOCH_DIGITS {
            return Self::iso(text).or_else(|| Self::from_epoch(text.parse().ok()?));
        }
        let mail = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
        Self::iso(text).or_else(|| Some(Self(mail()?.as_millisecond()))).or_else(|| Self::iso(&as_iso(text)?))
    }

    /// Reads a time as people type one: also `today`, `yesterday`, and ages such as `7d` or `3 hours ago`.
    pub fn parse(text: &str) -> Option<Self> {
        match named_day(text) {
            Some(day) => Self::iso(&day.to_string()),
            None => Self::recorded(text).or_else(|| Some(Self::now().plus_seconds(-age_seconds(text)?))),
        }
    }

    /// Like [`Time::parse`], but a bare day means its last moment.
    pub fn parse_end(text: &str) -> Option<Self> {
        let written = || text.trim().parse::<Date>().ok().or_else(|| as_iso(text)?.parse().ok());
        match named_day(text).or_else(written) {
            Some(day) if !text.contains(':') => {
                Some(Self(Self::iso(&day.tomorrow().ok()?.to_string())?.0 - 1))
            }
            _ => Self::parse(text),
        }
    }

    pub fn plus_seconds(self, seconds: i64) -> Self {
        Self(self.0.saturating_add(seconds.saturating_mul(1000)))
    }

    /// Such as `2026-03-01 14:05 +01:00`.
    pub fn local(self) -> String {
        self.stamp().to_zoned_datetime(Self::zone()).strftime("%Y-%m-%d %H:%M %:z").to_string()
    }

    pub fn local_day(self) -> Date {
        self.stamp().to_zoned_datetime(Self::zone()).date()
    }

    /// Such as `5 min ago`.
    pub fn age(self) -> String {
        match Self::now().0.saturating_sub(self.0) / 60_000 {
            ..1 => "just now".into(),
            minutes @ 1..60 => format!("{minutes} min ago"),
            minutes @ 60..2880 => format!("{} h ago", minutes / 60),
            minutes => format!("{} days ago", minutes / 1440),
        }
    }

    fn stamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or(Timestamp::UNIX_EPOCH)
    }
}

fn named_day(text: &str) -> Option<Date> {
    match text.trim().to_lowercase().as_str() {
        "today" => Some(Time::now().local_day()),
        "yesterday" => Time::now().local_day().yesterday().ok(),
        _ => None,
    }
}

fn age_seconds(text: &str) -> Option<i64> {
    const DAY: i64 = Time::DAY_MS / 1000;
    let text = text.trim().to_lowercase();
    if text == "now" {
        return Some(0);
    }
    let (count, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit())?);
    let unit = match unit.strip_suffix("ago").unwrap_or(unit).trim() {
        "s" | "sec" | "second" | "seconds" => 1,
        "m" | "min" | "mins" | "minute" | "minutes" => 60,
        "h" | "hour" | "hours" => 3600,
        "d" | "day" | "days" => DAY,
        "w" | "week" | "weeks" => 7 * DAY,
        "mo" | "month" | "months" => 30 * DAY,
        "y" | "year" | "years" => 365 * DAY,
        _ => return None,
    };
    Some(i64::from(count.parse::<u32>().ok()?) * unit)
}

/// Rewrites a time such as `2026/3/4 9:15 PM +0100` in ISO 8601. `None` for an ambiguous date such as `03/04/2026`,
/// and for a zone's abbreviation other than UTC or GMT.
fn as_iso(text: &str) -> Option<String> {
    let text = text.trim().to_uppercase();
    let (date, rest) = text.split_once([' ', 'T']).unwrap_or((&text, ""));
    let numbers = date.trim_end_matches(',').split(['/', '-', '.']).map(|number| number.parse::<u16>().ok());
    let (year, month, day) = match numbers.collect::<Option<Vec<u16>>>()?[..] {
        [year @ 1000..=9999, month, day] | [day @ 13..=31, month, year @ 1000..=9999] => (year, month, day),
        [month, day, year @ 1000..=9999] if day > 12 || day == month => (year, month, day),
        _ => return None,
    };
    let date = format!("{year}-{month:02}-{day:02}");
    let mut words = rest.split_whitespace().peekable();
    let Some(clock) = words.next() else { return Some(date) };
    let (hour, minutes) = clock.split_once(':')?;
    let hour = match (hour.parse::<u8>().ok()?, words.next_if(|word| matches!(*word, "AM" | "PM"))) {
        (hour, None) => hour,
        (hour @ 1..=12, Some(half)) => hour % 12 + if half == "PM" { 12 } else { 0 },
        _ => return None,
    };
    let zone = match words.next().map(|zone| zone.trim_start_matches("UTC").trim_start_matches("GMT")) {
        None => "",
        Some("") => "Z",
        Some(offset) if offset == "Z" || offset.starts_with(['+', '-']) => offset,
        Some(_) => return None,
    };
    Some(format!("{date}T{hour:02}:{minutes}{zone}"))
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self(time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stamp().fmt(f)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return i64::deserialize(deserializer).map(Self);
        }
        Self::iso(&String::deserialize(deserializer)?).ok_or_else(|| serde::de::Error::custom("not a time"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn programs_write_one_moment_in_many_ways() {
        for text in [
            "2026-03-14T22:15:00Z",
            "2026-03-14 22:15:00 UTC",
            "2026-03-14 23:15:00.000 +0100 CET",
            "2026/3/14 10:15 pm GMT",
            "14/03/2026 22:15:00Z",
            "03/14/2026, 17:15:00 -05:00",
            "Sat, 14 Mar 2026 22:15:00 GMT",
            "1773526500",
            "1773526500.0",
            "1773526500000",
            "1773526500000000",
        ] {
            assert_eq!(Time::recorded(text), Some(Time(1_773_526_500_000)), "{text}");
        }
        for text in ["03/04/2026", "2026-03-14 22:15 IST", "2026-13-40", "2026", "7d", "today", ""] {
            assert_eq!(Time::recorded(text), None, "{text}");
        }
    }

    #[test]
    fn people_type_ages_and_days() {
        for (text, hours) in [("7d", 168), ("12h", 12), ("2W", 336), ("3 hours ago", 3), ("now", 0)] {
            let then = Time::parse(text).unwrap();
            assert_eq!((Time::now().0 - then.0) / 3_600_000, hours, "{text}");
        }
        assert_eq!(Time::parse_end("yesterday").unwrap().0 + 1, Time::parse("Today").unwrap().0);
        assert_eq!(Time::parse_end("2026/03/14").unwrap().0 + 1, Time::parse("2026-03-15").unwrap().0);
        assert_eq!(Time::parse("7 fortnights"), None);
    }
}
