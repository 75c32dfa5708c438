//! Numbers, names and messages as the pages word them.

use crate::archive::conversations::host_title;
use crate::model::{Kind, Time};
use crate::text::redact::Redactor;

/// Such as `950`, `12.4K` or `3M`, never rounded up.
pub fn short(number: impl Into<i128>) -> String {
    let number: i128 = number.into();
    let units = [(1_000_000_000, "B"), (1_000_000, "M"), (1_000, "K")];
    let Some((unit, letter)) = units.into_iter().find(|(unit, _)| number.abs() >= *unit) else {
        return number.to_string();
    };
    match (number / unit, (number * 10 / unit % 10).abs()) {
        (whole, tenths) if tenths == 0 || whole.abs() >= 100 => format!("{whole}{letter}"),
        (whole, tenths) => format!("{whole}.{tenths}{letter}"),
    }
}

/// Rounded down, so that a saving is never overstated.
pub fn tenths_of_percent(share: f64) -> i64 {
    // Adding 1e-9 keeps floating-point error from rounding an exact share down by a tenth of a percent.
    (share * 1000.0 + 1e-9).floor() as i64
}

/// Such as `12.5%` or `-3%`.
pub fn percent(share: f64) -> String {
    format!("{}%", tenths_of_percent(share) as f64 / 10.0)
}

/// An operation's message, with a capital and a full stop. The name summa keeps its small letter.
pub fn sentence(message: &str) -> String {
    let stop = if message.ends_with(['.', '?', '!', ':']) { "" } else { "." };
    if message.starts_with("summa") {
        return format!("{message}{stop}");
    }
    let mut letters = message.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(stop.chars()).collect()
}

/// An error and its causes, as a sentence.
pub fn error(error: &anyhow::Error) -> String {
    sentence(&masked(&format!("{error:#}")))
}

/// A message may quote a setting or an endpoint's answer, and either can hold a key.
pub fn masked(message: &str) -> String {
    Redactor::builtin().text(message).into_owned()
}

/// The last part of a project's path.
pub fn project_name(project: &str) -> &str {
    project.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(match project {
        "" => "No project",
        root => root,
    })
}

pub fn host_name(host: &str) -> &str {
    if host.is_empty() { "Terminal" } else { host_title(host) }
}

pub fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::User => "You",
        Kind::Assistant => "Agent",
        Kind::Thinking => "Thinking",
        Kind::ToolCall => "Tool call",
        Kind::ToolResult => "Tool result",
        Kind::System => "System",
        Kind::Summary => "Summary",
        Kind::Document => "Document",
    }
}

/// An age for the last two weeks, and before that a day.
pub fn when(time: Time) -> String {
    match Time::now().0.saturating_sub(time.0) < 14 * Time::DAY_MS {
        true => time.age(),
        false => time.local_day().strftime("%-d %b %Y").to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::short;

    #[test]
    fn a_short_number_never_overstates() {
        assert_eq!([999, 1_000, 1_999, 999_999, -12_460].map(short), ["999", "1K", "1.9K", "999K", "-12.4K"]);
    }
}
