//! What summa changed in one host, kept until that host is disconnected.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Choices;
use crate::config::DataFolder;
use crate::hosts::Host;
use crate::hosts::connection::read_settings;
use crate::model::Key;
use crate::platform;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    pub choices: Choices,
    pub remembered: BTreeMap<String, Value>,
    /// The user's files that only summa has changed since they were first touched.
    pub restorable: BTreeMap<PathBuf, Restorable>,
    pub created_folders: BTreeSet<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct Restorable {
    /// The backup of the file as summa found it; `None` if there was no file.
    pub original: Option<PathBuf>,
    /// The [`digest`] of the file as summa left it.
    pub left_as: Option<String>,
}

pub fn digest(content: Option<&str>) -> Option<String> {
    content.map(|content| Key::of(content).to_string())
}

pub fn folder_of(data: &DataFolder) -> PathBuf {
    data.root().join("connections")
}

pub fn backups_of(data: &DataFolder) -> PathBuf {
    folder_of(data).join("backups")
}

fn path(data: &DataFolder, host: &dyn Host) -> PathBuf {
    folder_of(data).join(format!("{}.json", host.name()))
}

impl Ledger {
    pub fn exists(data: &DataFolder, host: &dyn Host) -> bool {
        path(data, host).exists()
    }

    pub fn read(data: &DataFolder, host: &dyn Host) -> Result<Self> {
        let path = path(data, host);
        let Some(text) = read_settings(&path)? else { return Ok(Self::default()) };
        serde_json::from_str(&text).with_context(|| format!("{} is damaged; delete it", path.display()))
    }

    pub fn save(&self, data: &DataFolder, host: &dyn Host) -> Result<()> {
        platform::create_private_dir(&folder_of(data))?;
        Ok(platform::replace_file(&path(data, host), &serde_json::to_vec_pretty(self)?)?)
    }

    /// Removes the folders that connecting created, if they are empty.
    pub fn remove_created_folders(&self) {
        for folder in self.created_folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }

    pub fn close(&self, data: &DataFolder, host: &dyn Host) -> Result<()> {
        self.remove_created_folders();
        if Self::exists(data, host) {
            fs::remove_file(path(data, host))?;
        }
        Ok(())
    }

    /// The file's present and original text, if nobody else has changed it and its backup is still there.
    pub fn restoration(&self, file: &Path) -> Option<(Option<String>, Option<String>)> {
        let (kept, now) = (self.restorable.get(file)?, read_settings(file).ok()?);
        let original = kept.original.as_ref().map(fs::read_to_string).transpose().ok()?;
        (digest(now.as_deref()) == kept.left_as).then_some((now, original))
    }
}
