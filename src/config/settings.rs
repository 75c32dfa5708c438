//! The settings, checked and typed. `keys` has their defaults and limits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::value::MapDeserializer;
use serde::{Deserialize, Deserializer};

use super::prices::PriceTable;
use super::project::{expand_home, of_folder, resolved};

#[derive(Clone, Debug, Deserialize)]
pub struct Settings {
    pub disable: bool,
    pub max_chars: usize,
    /// Takes the place of `max_chars` for source files, documents and diffs.
    pub max_source_chars: usize,
    pub keep_whole: Vec<String>,
    /// The folders from which an agent may save files. `None` means the project's worktrees.
    #[serde(default, deserialize_with = "some_folders")]
    pub roots: Option<Vec<PathBuf>>,
    pub max_file_mb: f64,
    pub max_age_days: Option<f64>,
    pub max_stored_mb: Option<f64>,
    pub strip_images: bool,
    pub archive: bool,
    #[serde(deserialize_with = "folders")]
    pub exclude_projects: Vec<PathBuf>,
    pub redact: bool,
    pub redact_patterns: Vec<String>,
    #[serde(rename = "summary.writer")]
    writer: Writer,
    #[serde(rename = "summary.model")]
    model: Option<String>,
    #[serde(rename = "summary.leaf_chars")]
    pub leaf_chars: u64,
    #[serde(rename = "summary.fan_out")]
    pub fan_out: usize,
    #[serde(rename = "summary.daily_tokens")]
    pub daily_tokens: u64,
    #[serde(flatten)]
    pub api: Api,
    #[serde(rename = "fold.enabled")]
    pub fold_enabled: bool,
    /// How many of the newest tokens a fold leaves word for word.
    #[serde(rename = "fold.keep")]
    pub fold_keep: u64,
    #[serde(rename = "fold.min_context")]
    pub fold_min_context: u64,
    pub prices: PriceTable,
    #[serde(rename = "takeover.enabled")]
    pub takeover_enabled: bool,
    #[serde(rename = "takeover.threshold")]
    pub takeover_threshold: u64,
    #[serde(rename = "takeover.keep")]
    pub takeover_keep: u64,
    hosts: BTreeMap<String, HostSettings>,
}

#[derive(Clone, Debug, Deserialize)]
struct HostSettings {
    writer: Option<Writer>,
    model: Option<String>,
}

/// Who writes summaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Writer {
    Agent,
    Host,
    Api,
    Off,
}

impl Writer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Host => "host",
            Self::Api => "api",
            Self::Off => "off",
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Api {
    #[serde(rename = "summary.api.kind")]
    pub kind: Option<ApiKind>,
    #[serde(rename = "summary.api.url")]
    pub url: Option<String>,
    #[serde(rename = "summary.api.key_env")]
    pub key_env: Option<String>,
    #[serde(rename = "summary.api.key_file", default, deserialize_with = "some_file")]
    pub key_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ApiKind {
    Anthropic,
    OpenAi,
}

fn folders<'de, D: Deserializer<'de>>(written: D) -> Result<Vec<PathBuf>, D::Error> {
    Ok(Vec::<PathBuf>::deserialize(written)?.iter().map(|folder| resolved(&expand_home(folder))).collect())
}

fn some_folders<'de, D: Deserializer<'de>>(written: D) -> Result<Option<Vec<PathBuf>>, D::Error> {
    folders(written).map(Some)
}

fn some_file<'de, D: Deserializer<'de>>(written: D) -> Result<Option<PathBuf>, D::Error> {
    Ok(Some(expand_home(&PathBuf::deserialize(written)?)))
}

impl Settings {
    /// Takes every value in force, by key. An empty text is the same as none.
    pub(super) fn from_values<'a>(
        values: impl Iterator<Item = (&'a str, serde_json::Value)>,
    ) -> Result<Self> {
        let (mut fields, mut hosts) = (Vec::new(), serde_json::json!({}));
        for (key, value) in values.filter(|(_, value)| value != "") {
            match key.strip_prefix("hosts.").and_then(|rest| rest.split_once('.')) {
                Some((host, field)) => hosts[host][field] = value,
                None => fields.push((key, value)),
            }
        }
        fields.push(("hosts", hosts));
        Self::deserialize(MapDeserializer::new(fields.into_iter())).context("the settings cannot be used")
    }

    /// The host's own choice of writer, else the general one.
    pub fn writer(&self, host: &str) -> Writer {
        self.hosts.get(host).and_then(|own| own.writer).unwrap_or(self.writer)
    }

    pub fn model(&self, host: &str) -> Option<&str> {
        self.hosts.get(host).and_then(|own| own.model.as_deref()).or(self.model.as_deref())
    }

    /// The takeover threshold in tokens, or `None` if takeover is off.
    pub fn takeover(&self) -> Option<u64> {
        self.takeover_enabled.then_some(self.takeover_threshold)
    }

    /// Whether nothing from this project, folder or file may be stored.
    pub fn excludes(&self, path: impl AsRef<Path>) -> bool {
        !self.exclude_projects.is_empty() && {
            let path = resolved(path.as_ref());
            // A worktree belongs to its repository, wherever it lies.
            let project = PathBuf::from(of_folder(&path));
            self.exclude_projects
                .iter()
                .any(|excluded| path.starts_with(excluded) || project.starts_with(excluded))
        }
    }
}
