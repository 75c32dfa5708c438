//! Points in time, as stored and as shown.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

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

    /// Reads RFC 3339, or a date or time without a zone, which is then local.
    pub fn parse(text: &str) -> Option<Self> {
        let stamp = text.parse::<Timestamp>().ok().or_else(|| {
            let local = text.parse::<jiff::civil::DateTime>().ok()?;
            Some(local.to_zoned_datetime(TimeZone::system()).ok()?.timestamp())
        })?;
        Some(Self(stamp.as_millisecond()))
    }

    /// Like [`Time::parse`], but a bare day means its last moment.
    pub fn parse_end(text: &str) -> Option<Self> {
        match text.parse::<Date>() {
            Ok(day) if !text.contains(':') => {
                Some(Self(Self::parse(&day.tomorrow().ok()?.to_string())?.0 - 1))
            }
            _ => Self::parse(text),
        }
    }

    pub fn plus_seconds(self, seconds: i64) -> Self {
        Self(self.0.saturating_add(seconds.saturating_mul(1000)))
    }

    /// Such as `2026-03-01 14:05 +01:00`.
    pub fn local(self) -> String {
        self.stamp().to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M %:z").to_string()
    }

    pub fn local_day(self) -> Date {
        self.stamp().to_zoned_datetime(TimeZone::system()).date()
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
        Self::parse(&String::deserialize(deserializer)?).ok_or_else(|| serde::de::Error::custom("not a time"))
    }
}
