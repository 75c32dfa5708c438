//! Numbers as people write them: `8,000`, `650K`, `1.5M`, `30 days`, `2 GB`.

use toml_edit::Value;

const SEPARATORS: [char; 6] = [',', '_', ' ', '\'', '\u{a0}', '\u{202f}'];

/// Reads a number for the setting `key`, whose name tells its unit. `None` if the text is invalid or ambiguous.
pub fn read(key: &str, typed: &str) -> Option<Value> {
    let typed = typed.to_lowercase();
    let (digits, unit) = typed.split_at(typed.find(char::is_alphabetic).unwrap_or(typed.len()));
    let factor = factor(key, unit)?;
    let (whole, fraction) = digits.trim().split_once('.').unwrap_or((digits.trim(), ""));
    let scaled = format!("{}{fraction}", ungrouped(whole)?).parse::<i64>().ok()?.checked_mul(factor)?;
    let divisor = 10_i64.checked_pow(fraction.len().try_into().ok()?)?;
    // A number with a decimal point stays a float unless a unit multiplies it. So whole-number settings refuse
    // `8.000`, which is eight to some people and eight thousand to others.
    let is_whole = scaled % divisor == 0 && (fraction.is_empty() || factor > 1);
    Some(if is_whole { (scaled / divisor).into() } else { (scaled as f64 / divisor as f64).into() })
}

/// Whether the point could be a thousands separator, as in `8.000` or `1.500 GB`.
pub fn has_ambiguous_point(typed: &str) -> bool {
    let Some((whole, rest)) = typed.trim_start_matches('+').split_once('.') else { return false };
    let fraction = rest.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
    ungrouped(&format!("{whole},{fraction}")).is_some_and(|digits| digits.parse::<u64>().is_ok())
}

fn factor(key: &str, unit: &str) -> Option<i64> {
    let names = ["tokens", "characters", "chars"];
    let unit = names.iter().find_map(|name| unit.strip_suffix(name)).unwrap_or(unit).trim();
    match (key.rsplit('_').next(), unit) {
        (_, "") | (Some("mb"), "m" | "mb") | (Some("days"), "d" | "day" | "days") => Some(1),
        (Some("days"), "w" | "week" | "weeks") => Some(7),
        (Some("mb"), "g" | "gb") => Some(1000),
        // Refused as ambiguous: in a size `k` could mean kilobytes, and in an age `m` could mean months.
        (Some("mb" | "days"), _) => None,
        (_, "k") => Some(1000),
        (_, "m") => Some(1_000_000),
        _ => None,
    }
}

/// Removes thousands separators. `None` unless they stand between groups of three, since `1,5` may be a fraction.
pub fn ungrouped(whole: &str) -> Option<String> {
    let groups: Vec<_> = whole.split(SEPARATORS).collect();
    let (first, rest) = groups.split_first()?;
    let starts_well = (1..=3).contains(&first.len()) && !first.starts_with('0');
    (rest.is_empty() || (starts_well && rest.iter().all(|group| group.len() == 3))).then(|| groups.concat())
}
