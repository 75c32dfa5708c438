//! What a model's tokens cost: a built-in table, which the setting `prices` overrides.

use anyhow::{Context, Result, bail, ensure};

const BUILT_IN: &str = include_str!("../prices.txt");

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Prices {
    /// Input that is neither read from the cache nor written to it.
    pub input: f64,
    /// Input that is written to the cache. It equals `input` where a vendor adds no charge for that.
    pub write: f64,
    /// The same, for a cache that lasts an hour.
    pub write_hour: f64,
    pub read: f64,
    pub output: f64,
}

impl Prices {
    /// The usual ratios, for decisions about a model that is not in the table. They are not dollars.
    pub const TYPICAL: Self = Self::relative(1.25, 0.1);

    /// Multiples of the input price, with output at five times that.
    pub const fn relative(write: f64, read: f64) -> Self {
        Self { input: 1.0, write, write_hour: write, read, output: 5.0 }
    }

    /// The prices of a conversation that uses the one-hour cache.
    pub fn with_hour_cache(self) -> Self {
        Self { write: self.write_hour, ..self }
    }
}

/// The user's prices. A model that is not among them is looked up in the built-in table.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct PriceTable {
    own: Vec<(String, Prices)>,
}

impl TryFrom<Vec<String>> for PriceTable {
    type Error = anyhow::Error;

    fn try_from(lines: Vec<String>) -> Result<Self> {
        let own = lines.iter().map(|line| parse_line(line).map(|(name, prices)| (plain_name(name), prices)));
        Ok(Self { own: own.collect::<Result<_>>()? })
    }
}

impl PriceTable {
    /// `None` for an unknown model. A newer version is never given the price of an older one.
    pub fn of(&self, model: &str) -> Option<Prices> {
        let wanted = plain_name(model);
        let own = self.own.iter().rev().find(|(name, _)| *name == wanted);
        own.map(|(_, prices)| *prices).or_else(|| {
            let is_wanted =
                |line: &&str| line.split(' ').next().is_some_and(|name| plain_name(name) == wanted);
            parse_line(built_in_lines().find(is_wanted)?).ok().map(|(_, prices)| prices)
        })
    }
}

fn built_in_lines() -> impl Iterator<Item = &'static str> {
    BUILT_IN.lines().filter(|line| !line.starts_with('#'))
}

/// Reads `MODEL INPUT WRITE READ OUTPUT`, with an optional price for writing to a one-hour cache.
pub(super) fn parse_line(line: &str) -> Result<(&str, Prices)> {
    let form =
        || format!("`{line}` must be a model and its prices for input, cache write, cache read and output");
    let mut words = line.split_whitespace();
    let name = words.next().with_context(form)?;
    let numbers: Vec<f64> = words.map(str::parse).collect::<Result<_, _>>().ok().with_context(form)?;
    ensure!(numbers.iter().all(|price| price.is_finite() && *price >= 0.0), "`{line}` has a price below 0");
    let (input, write, read, output, write_hour) = match numbers[..] {
        [input, write, read, output] => (input, write, read, output, write),
        [input, write, read, output, write_hour] => (input, write, read, output, write_hour),
        _ => bail!(form()),
    };
    Ok((name, Prices { input, write, write_hour, read, output }))
}

/// A model's name without what gateways add: a vendor or region in front, and a date, revision or window behind.
fn plain_name(model: &str) -> String {
    let model = model.to_lowercase();
    let name = model.rsplit('/').next().unwrap_or_default();
    let name = name.rsplit("anthropic.").next().unwrap_or_default();
    let name = name.split(['[', '@']).next().unwrap_or_default();
    let name = name.trim_end_matches("-v1:0").trim_end_matches("-v1").trim_end_matches("-latest");
    let is_date =
        |part: &str| matches!(part.len(), 4 | 8) && part.starts_with("20") && part.parse::<u32>().is_ok();
    let mut parts: Vec<_> = name.split(['-', '.']).take_while(|part| !is_date(part)).collect();
    parts.pop_if(|last| *last == "0");
    parts.join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_line_is_found_under_its_own_name() {
        for line in built_in_lines() {
            let (name, prices) = parse_line(line).unwrap();
            assert_eq!(PriceTable::default().of(name), Some(prices), "{name}");
            assert!(prices.read < prices.input && prices.input <= prices.write, "{name}");
        }
    }

    #[test]
    fn the_users_prices_come_first_and_match_a_gateways_spelling() {
        let table = PriceTable::try_from(vec!["gpt-5.4 1 2 3 4".into(), "big-4-5 5 6 7 8 9".into()]).unwrap();
        assert_eq!(table.of("openai/gpt-5.4-2026-03-05").unwrap().output, 4.0);
        for name in ["us.anthropic.big-4-5-20251101-v1:0", "Big-4.5[1m]", "big-4-5@20251101"] {
            assert_eq!(table.of(name).unwrap().with_hour_cache().write, 9.0, "{name}");
        }
        for unknown in ["big-4", "big-4-5-mini", "big-4-6", ""] {
            assert_eq!(table.of(unknown), None, "{unknown}");
        }
    }

    #[test]
    fn a_wrong_line_is_refused() {
        for line in ["", "big", "big 1 2 3", "big 1 2 3 x", "big 1 2 3 -4", "big 1 2 3 NaN"] {
            assert!(parse_line(line).is_err(), "{line}");
        }
    }
}
