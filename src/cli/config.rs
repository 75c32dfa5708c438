//! `summa config`.

use std::process::ExitCode;

use anyhow::Result;

use super::terminal::{Output, note};
use crate::archive::browse::limits;
use crate::config::{DataFolder, Listed, SettingsFile};
use crate::hosts::HOSTS;
use crate::setup::settings;
use crate::text::chars::counted;

/// Read and change settings
#[derive(clap::Args)]
#[command(after_help = "Examples:
  summa config set max_chars 12k
  summa config set keep_whole '[\"docs/**\", \"mcp__linear__*\"]'
  summa config set summary.writer host")]
pub struct Config {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print one setting
    Get {
        key: String,
        #[command(flatten)]
        output: Output,
    },
    /// Check and save one setting
    Set {
        key: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Return one setting to its default
    Unset { key: String },
    /// Print every setting
    List {
        #[command(flatten)]
        output: Output,
    },
}

impl Config {
    pub fn run(self) -> Result<ExitCode> {
        let folder = DataFolder::locate()?;
        folder.exists()?;
        let change = |key: &str, value: &str| {
            // Count the documents first, since the change starts their expiry. An error is ignored here, because
            // `settings::change` reports a wrong value.
            let expiring = limits::documents_lost(&folder, &[(key, value)]).unwrap_or_default();
            settings::change(&folder, &[(key, value)])?.iter().for_each(note);
            if expiring > 0 {
                note(format!("This erases the text of {}.", counted(expiring, "document")));
            }
            Ok(ExitCode::SUCCESS)
        };
        match self.action {
            Action::Set { key, value } => change(&key, &value),
            Action::Unset { key } => change(&key, ""),
            Action::Get { key, output } => {
                let setting = SettingsFile::read(&folder)?.get(&key)?;
                output.show(&setting, || setting.typed())
            }
            Action::List { output } => {
                let file = SettingsFile::read(&folder)?;
                let settings = file.list(&HOSTS.map(|host| host.name()))?;
                let by_key: serde_json::Map<_, _> =
                    settings.iter().map(|one| (one.key.clone(), one.value.clone())).collect();
                output.show(&by_key, || settings.iter().map(line).collect())?;
                file.settings().map(|_| ExitCode::SUCCESS)
            }
        }
    }
}

fn line(setting: &Listed) -> String {
    match (&setting.value, setting.source) {
        (serde_json::Value::Null, _) => format!("# {} is not set\n", setting.key),
        (value, "default") => format!("{} = {value}\n", setting.key),
        (value, "file") => format!("{} = {value}  # set in config.toml\n", setting.key),
        (value, variable) => format!("{} = {value}  # set by {variable}\n", setting.key),
    }
}
