//! The wait after a writer's failure or a usage limit. It is kept in a file, so it outlives the process.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Cause, Setback};
use crate::config::{DataFolder, Settings, Writer};
use crate::model::{Key, Time};
use crate::platform;

const FIRST_WAIT_SECONDS: i64 = 60;
const LIMIT_WAIT_SECONDS: i64 = 30 * 60;
const LONGEST_WAIT_SECONDS: i64 = 6 * 3600;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pause {
    pub until: Time,
    pub reason: String,
    /// The provider asked for this wait, so even `summa summarize` observes it.
    pub is_firm: bool,
    failures: u32,
}

impl Pause {
    /// The pause that a host's writer is in.
    pub fn current(folder: &DataFolder, settings: &Settings, host: &str) -> Option<Self> {
        Self::last(folder, settings, host).filter(|pause| pause.until > Time::now())
    }

    /// Whether the writer has failed since the last summary that it wrote.
    pub fn is_failing(folder: &DataFolder, settings: &Settings, host: &str) -> bool {
        path(folder, settings, host).exists()
    }

    /// Each failure in a row doubles the wait.
    pub fn begin(folder: &DataFolder, settings: &Settings, host: &str, setback: &Setback) -> Result<()> {
        let failures = Self::last(folder, settings, host).map_or(0, |last| last.failures);
        let first = if setback.cause == Cause::UsageLimit { LIMIT_WAIT_SECONDS } else { FIRST_WAIT_SECONDS };
        let asked = setback.retry_after.map(|wait| wait.as_secs().min(86_400) as i64);
        let until =
            Time::now().plus_seconds(asked.unwrap_or((first << failures.min(10)).min(LONGEST_WAIT_SECONDS)));
        let pause =
            Self { until, reason: setback.reason.clone(), is_firm: asked.is_some(), failures: failures + 1 };
        platform::create_private_dir(&folder.state().join("pauses"))?;
        Ok(platform::replace_file(&path(folder, settings, host), &serde_json::to_vec(&pause)?)?)
    }

    pub fn end(folder: &DataFolder, settings: &Settings, host: &str) {
        let _ = std::fs::remove_file(path(folder, settings, host));
    }

    fn last(folder: &DataFolder, settings: &Settings, host: &str) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path(folder, settings, host)).ok()?).ok()
    }
}

/// The pause's file. Its name is a hash of the writer's settings, so changing them ends the pause.
fn path(folder: &DataFolder, settings: &Settings, host: &str) -> PathBuf {
    let key = Key::of(format!("{} {}", writer_identity(settings, host), settings.daily_tokens));
    folder.state().join("pauses").join(key.to_string())
}

/// The account and the model that write a host's summaries.
pub(super) fn writer_identity(settings: &Settings, host: &str) -> String {
    let account =
        if settings.writer(host) == Writer::Api { format!("{:?}", settings.api) } else { host.to_owned() };
    format!("{account} {:?}", settings.model(host))
}
