//! Where Codex keeps its rollouts, and which conversation each one holds.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use memchr::memmem;
use serde_json::Value;

use super::wire::Row;
use super::{Codex, home, rows};
use crate::hosts::Profile;
use crate::hosts::json::{self, Document, Json, owned, string};
use crate::hosts::store::{Lines, Memory, Source, Store};
use crate::model::Message;
use crate::platform;

const FOLDERS: [&str; 2] = ["sessions", "archived_sessions"];

impl Store for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn replays_history(&self, row: &[u8]) -> bool {
        memmem::find(row, b"\"replacement_history\"").is_some()
    }

    fn profile(&self) -> &'static Profile {
        &super::PROFILE
    }

    fn locations(&self) -> Vec<PathBuf> {
        home().iter().flat_map(|home| FOLDERS.map(|name| home.join(name))).collect()
    }

    fn recognises(&self, _path: &Path, rows: &[Json]) -> bool {
        rows.iter().map(|row| row.read::<Row>()).any(|row| {
            row.header().is_some() || (row.kind.as_str() == Some("response_item") && row.payload.is_object())
        })
    }

    fn sources(&self, path: &Path) -> Result<Vec<Source>> {
        let rows = Lines::open_to_name(path)?.first_rows(8)?;
        let header = rows.iter().find_map(|row| row.root().read::<Row>().header()).unwrap_or_default();
        let named = ids_in_name(path);
        let thread = header.thread.and_then(owned).or_else(|| named.first().cloned()).with_context(|| {
            format!("{} names no Codex session, in its first line or its name", path.display())
        })?;
        let mut source = Source {
            path: path.to_owned(),
            folder: owned(header.folder).or_else(|| rows.iter().find_map(stated_folder)).map(PathBuf::from),
            continues: named.len() > 1
                || (header.history_base.json.is_object() && header.forked_from.is_null()),
            ..Source::default()
        };
        let parent = owned(header.parent)
            .or_else(|| header.source.get("subagent").get("thread_spawn").get("parent_thread_id").string());
        // Hooks name a subagent by the root's session and its own thread. Older files do not record the root.
        match owned(header.root_session).filter(|root| *root != thread && parent.is_some()) {
            Some(root) => (source.session, source.subagent) = (root, Some(thread)),
            None => (source.session, source.parent_session) = (thread, parent),
        }
        Ok(vec![source])
    }

    fn title_of(&self, source: &Source) -> Option<String> {
        let home = source
            .path
            .ancestors()
            .find(|folder| FOLDERS.iter().any(|name| folder.ends_with(name)))?
            .parent()?;
        let thread = source.subagent.as_ref().unwrap_or(&source.session);
        string(
            &latest_row(&home.join("session_index.jsonl"), thread, |row| row["id"] == *thread)?["thread_name"],
        )
    }

    /// The earliest header has neither a type nor a folder.
    fn lacks_folder(&self, row: Json) -> bool {
        let row: Row = row.read();
        row.kind.exists() && row.header().is_some_and(|header| header.folder.is_empty())
    }

    fn parse(&self, row: &[u8], memory: &mut Memory) -> Message {
        let mut uncounted = Memory::new();
        json::translate_line(row, &["timestamp", "type", "payload"], |row, is_alone| {
            // Identities count a turn's rows, and format 1 did not count those that share a line with debris.
            rows::translate(&row.read(), if is_alone { memory } else { &mut uncounted })
        })
    }
}

/// `rollout-<time>-<thread id>.jsonl`, with `_<file id>` added for the file that a revert opens.
fn ids_in_name(path: &Path) -> Vec<String> {
    const UUID_LENGTH: usize = 36;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split(['_', '.'])
        .filter_map(|piece| piece.get(piece.len().checked_sub(UUID_LENGTH)?..))
        .filter(|id| id.split('-').map(str::len).eq([8, 4, 4, 4, 12]))
        .map(str::to_owned)
        .collect()
}

/// The earliest format has the folder only in what Codex told the model.
fn stated_folder(row: &Document) -> Option<String> {
    rows::stated_folder(&row.root().get("content").text())
}

/// The last wanted row near the end of a file, among those that mention an id.
pub fn latest_row(path: &Path, id: &str, is_wanted: impl Fn(&Value) -> bool) -> Option<Value> {
    /// Room for the records of a dozen commands that ended together, or for thousands of titles.
    const TAIL_BYTES: u64 = 1 << 20;
    let length = path.metadata().ok().filter(|metadata| metadata.is_file())?.len();
    let start = length.saturating_sub(TAIL_BYTES);
    let mut tail = vec![0; (length - start) as usize];
    platform::read_at(&File::open(path).ok()?, &mut tail, start).ok()?;
    memchr::memmem::rfind_iter(&tail, id).find_map(|at| {
        let from = memchr::memrchr(b'\n', &tail[..at]).map_or(0, |feed| feed + 1);
        let to = memchr::memchr(b'\n', &tail[at..]).map_or(tail.len(), |feed| at + feed);
        json::parse(&tail[from..to]).filter(&is_wanted)
    })
}
