//! The kinds of value that a setting can take, and how each is read and checked.

use anyhow::{Context, Result, anyhow, bail, ensure};
use toml_edit::Value;

use super::credential::looks_like_key;
use super::number;
use super::project::expand_home;

#[derive(Clone, Copy)]
pub enum Shape {
    Switch,
    Number {
        least: i64,
        most: i64,
    },
    /// A number above zero, which may have a fraction.
    Amount,
    Choice(&'static [&'static str]),
    Text,
    Url,
    Folders,
    Globs,
    Patterns,
    Prices,
}

impl Shape {
    /// Reads a value of the setting `key` as a person writes it: in the console, on a command line or in a variable.
    pub fn read(self, key: &str, typed: &str) -> Result<Value> {
        let typed = typed.trim();
        let as_toml = || typed.parse().unwrap_or_else(|_| Value::from(typed));
        let unquoted = || Some(as_toml()).filter(Value::is_str).unwrap_or_else(|| typed.into());
        let is_array = typed.starts_with('[') && typed.ends_with(']');
        let lines = || typed.lines().map(str::trim).filter(|line| !line.is_empty());
        let value = match self {
            Self::Switch => match typed.to_lowercase().as_str() {
                "true" | "1" | "on" | "yes" => true.into(),
                "false" | "0" | "off" | "no" => false.into(),
                _ => typed.into(),
            },
            // Two of these settings erase data, so a limit that is a thousand times too low does real harm.
            Self::Amount if number::has_ambiguous_point(typed) => bail!(
                "its point could mark thousands or a fraction; leave it out for thousands, or use other than three decimals"
            ),
            Self::Number { .. } | Self::Amount => number::read(key, typed).unwrap_or_else(as_toml),
            Self::Choice(_) => unquoted().as_str().unwrap_or_default().to_lowercase().into(),
            Self::Text | Self::Url => unquoted(),
            Self::Folders | Self::Globs | Self::Patterns | Self::Prices if is_array => as_toml(),
            Self::Folders => {
                lines().flat_map(std::env::split_paths).map(|path| path.display().to_string()).collect()
            }
            Self::Globs | Self::Patterns | Self::Prices => lines().collect(),
        };
        self.check(&value)?;
        Ok(value)
    }

    /// Extra checks for a value that is about to be saved. They do not run when the file is read, as every hook does.
    pub fn admit(self, key: &str, value: &Value) -> Result<()> {
        let entries = value.as_array().into_iter().flatten().chain([value]);
        entries.filter_map(Value::as_str).try_for_each(|text| self.admit_text(key, text))
    }

    fn admit_text(self, key: &str, text: &str) -> Result<()> {
        match self {
            Self::Text if key.ends_with(".key_env") => {
                let is_name = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                ensure!(
                    is_name && !looks_like_key(text),
                    "it takes the name of a variable, not the key itself"
                );
            }
            Self::Text if key.ends_with(".key_file") => {
                // A key in base64 can start with a slash and so look like a path. If a folder of the path exists,
                // other than the root, only the file's name is tested for being a key. Otherwise the whole text is.
                let path = expand_home(text.as_ref());
                let is_placed = path.ancestors().any(|above| above.parent().is_some() && above.is_dir());
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let is_path = path.is_absolute() && !looks_like_key(if is_placed { &name } else { text });
                ensure!(is_path || path.is_file(), "it takes the whole path of a file, not the key itself");
            }
            Self::Text | Self::Globs | Self::Prices => {
                ensure!(!looks_like_key(text), "it looks like an API key, and summa stores none")
            }
            Self::Patterns => {
                let compiled = regex::Regex::new(text).context("it needs regular expressions")?;
                ensure!(!compiled.is_match(""), "it cannot hold a pattern that matches the empty text");
            }
            _ => {}
        }
        Ok(())
    }

    pub fn check(self, value: &Value) -> Result<()> {
        let text = value.as_str();
        match self {
            Self::Switch => ensure!(value.is_bool(), "it must be true or false"),
            Self::Number { least, most }
                if !value.as_integer().is_some_and(|n| (least..=most).contains(&n)) =>
            {
                match most {
                    i64::MAX => bail!("it must be a whole number, at least {least}"),
                    _ => bail!("it must be a whole number from {least} to {most}"),
                }
            }
            Self::Number { .. } => {}
            Self::Amount => ensure!(
                amount(value).is_some_and(|n| n > 0.0 && n.is_finite()),
                "it must be a number above 0"
            ),
            Self::Choice(choices) => {
                ensure!(
                    text.is_some_and(|text| choices.contains(&text)),
                    "it must be one of {}",
                    choices.join(", ")
                );
            }
            Self::Text => ensure!(text.is_some(), "it must be text"),
            Self::Url => {
                let rest = text.and_then(|url| url.strip_prefix("http://").or(url.strip_prefix("https://")));
                let valid = rest.is_some_and(|rest| !rest.is_empty() && !rest.contains(char::is_whitespace));
                ensure!(valid, "it must be an http:// or https:// address");
            }
            Self::Folders | Self::Globs | Self::Patterns | Self::Prices => {
                let items = value.as_array().filter(|items| items.iter().all(Value::is_str));
                let items =
                    items.ok_or_else(|| anyhow!("it must be a list of strings, such as '[\"a\", \"b\"]'"))?;
                items.iter().filter_map(Value::as_str).try_for_each(|item| self.check_item(item))?;
            }
        }
        Ok(())
    }

    fn check_item(self, item: &str) -> Result<()> {
        ensure!(!item.is_empty(), "an entry is empty");
        match self {
            Self::Globs => drop(globset::Glob::new(item)?),
            Self::Prices => drop(super::prices::parse_line(item)?),
            Self::Folders => {
                let absolute = item.starts_with(['/', '~']) || std::path::Path::new(item).is_absolute();
                ensure!(
                    absolute || !looks_like_key(item),
                    "it takes folders, and that looks like an API key"
                );
                ensure!(absolute, "`{item}` must be an absolute path, or start with ~");
            }
            _ => {}
        }
        Ok(())
    }
}

pub fn amount(value: &Value) -> Option<f64> {
    value.as_float().or(value.as_integer().map(|whole| whole as f64))
}
