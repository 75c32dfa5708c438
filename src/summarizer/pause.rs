//! The wait after a writer's failure or a usage limit. It is kept in a file, so it outlives the process.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::{DataFolder, Settings};
use crate::model::{Key, Time};
use crate::platform;

const FIRST_WAIT_SECONDS: i64 = 60;
const LIMIT_WAIT_SECONDS: i64 = 30 * 60;
const LONGEST_WAIT_SECONDS: i64 = 6 * 3600;

/// Why a summary was not written.
#[derive(Clone, Debug)]
pub struct Setback {
    pub reason: String,
    /// How long the provider said to wait.
    pub retry_after: Option<Duration>,
}

impl Setback {
    pub fn new(reason: impl std::fmt::Display) -> Self {
        Self { reason: format!("{reason:#}"), retry_after: None }
    }

    pub fn is_usage_limit(&self) -> bool {
        let reason = self.reason.to_lowercase().replace(['_', '-'], " ");
        reason.split([' ', ':', '"', '{', '}']).any(|word| word == "429") && !reason.contains("characters")
            || ["rate limit", "usage limit", "limit reached", "hit your", "quota", "credit balance"]
                .iter()
                .any(|sign| reason.contains(sign))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pause {
    pub until: Time,
    pub reason: String,
    /// The provider asked for it, so it holds for `summa summarize` too.
    pub is_firm: bool,
    failures: u32,
}

impl Pause {
    /// The pause that a host's writer is in.
    pub fn current(folder: &DataFolder, settings: &Settings, host: &str) -> Option<Self> {
        Self::last(folder, settings, host).filter(|pause| pause.until > Time::now())
    }

    /// Each failure in a row doubles the wait.
    pub fn begin(folder: &DataFolder, settings: &Settings, host: &str, setback: &Setback) -> Result<()> {
        let failures = Self::last(folder, settings, host).map_or(0, |last| last.failures);
        let first = if setback.is_usage_limit() { LIMIT_WAIT_SECONDS } else { FIRST_WAIT_SECONDS };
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

/// Named after the settings that failed, so that mending them ends the pause.
fn path(folder: &DataFolder, settings: &Settings, host: &str) -> PathBuf {
    let account = match settings.writer(host) {
        crate::config::Writer::Api => format!("{:?}", settings.api),
        _ => host.to_owned(),
    };
    let key = Key::of(format!("{account} {:?} {}", settings.model(host), settings.daily_tokens));
    folder.state().join("pauses").join(key.to_string())
}
