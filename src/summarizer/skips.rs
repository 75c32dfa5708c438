//! The spans at which a writer has failed, so that they are passed over. A file for each conversation keeps them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::pause::writer_identity;
use super::{Cause, Setback, batch_id};
use crate::config::{DataFolder, Settings};
use crate::model::{Key, Time};
use crate::platform;
use crate::projections::summary_tree::{Node, Tree};

/// After this long the user may have changed the server, such as its context size, which summa cannot see.
const REFUSAL_SECONDS: i64 = 3600;

pub struct Skips {
    path: PathBuf,
    /// By batch id, which changes with a span's content.
    failures: BTreeMap<String, Failures>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Failures {
    refusals: u32,
    bad_answers: u32,
    #[serde(default)]
    unclear: u32,
    #[serde(default)]
    last: Time,
}

impl Skips {
    /// The file is named after the writer too, so another model or endpoint tries every span afresh.
    pub fn of(folder: &DataFolder, settings: &Settings, tree: &Tree) -> Self {
        let name = Key::of(writer_identity(settings, &tree.conversation.host)).within(tree.conversation.id);
        let path = folder.state().join("skips").join(name.to_string());
        let failures = std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { path, failures: failures.unwrap_or_default() }
    }

    /// The due nodes that a background writer takes: none that was refused, or answered badly twice.
    pub fn worth_writing<'a>(&self, tree: &'a Tree) -> impl Iterator<Item = &'a Node> {
        self.due(tree, |failures| failures.refusals == 0 && failures.bad_answers < 2)
    }

    /// The due nodes that are tried when the user asks: all but those that were refused twice, the last time within
    /// `REFUSAL_SECONDS`.
    pub fn worth_asking_for<'a>(&self, tree: &'a Tree) -> impl Iterator<Item = &'a Node> {
        self.due(tree, |failures| {
            failures.refusals < 2 || failures.last.plus_seconds(REFUSAL_SECONDS) < Time::now()
        })
    }

    /// A span with an unclear failure goes last, so that the others show whether the writer works.
    fn due<'a>(&self, tree: &'a Tree, is_worth: fn(&Failures) -> bool) -> std::vec::IntoIter<&'a Node> {
        if self.failures.is_empty() {
            return Vec::from_iter(tree.due()).into_iter();
        }
        let failures = |node: &Node| self.failures.get(&batch_id(tree, node)).copied().unwrap_or_default();
        let mut due: Vec<_> = tree.due().filter(|node| is_worth(&failures(node))).collect();
        due.sort_by_cached_key(|node| failures(node).unclear);
        due.into_iter()
    }

    /// Records a failure that the span itself may have caused. An unclear failure counts as a refusal if the span has
    /// had one before and the writer has written another summary since.
    pub fn note(mut self, batch: &str, setback: &mut Setback, writer_works: bool) -> Result<()> {
        let failures = self.failures.entry(batch.to_owned()).or_default();
        if setback.cause == Cause::Unclear && failures.unclear > 0 && writer_works {
            setback.cause = Cause::RefusedSpan;
        }
        let count = match setback.cause {
            Cause::RefusedSpan => &mut failures.refusals,
            Cause::BadAnswer => &mut failures.bad_answers,
            Cause::Unclear => &mut failures.unclear,
            Cause::Writer | Cause::UsageLimit => return Ok(()),
        };
        *count = count.saturating_add(1);
        failures.last = Time::now();
        self.path.parent().map(platform::create_private_dir).transpose()?;
        Ok(platform::replace_file(&self.path, &serde_json::to_vec(&self.failures)?)?)
    }
}
