//! Where transcripts are, and whose they are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::wire::Row;
use super::{ClaudeCode, config_folder, rows};
use crate::hosts::Profile;
use crate::hosts::json::{self, Document, Json, owned};
use crate::hosts::store::{Lines, Memory, Rows, Source, Store};
use crate::model::{Message, ToolResult};

impl Store for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn profile(&self) -> &'static Profile {
        &super::PROFILE
    }

    fn locations(&self) -> Vec<PathBuf> {
        config_folder().map(|folder| folder.join("projects")).into_iter().collect()
    }

    fn recognises(&self, _path: &Path, rows: &[Json]) -> bool {
        let own_fields = ["sessionId", "uuid", "leafUuid", "snapshot"];
        let is_typed = |row: &&Json| row.get("type").as_str().is_some();
        rows.iter().filter(is_typed).any(|row| own_fields.iter().any(|field| row.get(field).exists()))
    }

    fn sources(&self, path: &Path) -> Result<Vec<Source>> {
        let (mut lines, mut named, mut opening) = (Lines::open_to_name(path)?, None, Document::default());
        while let Some(line) = lines.next_row()? {
            let document = Document::parse(&line.bytes).unwrap_or_default();
            let row: Row = document.root().read();
            named = owned(row.session).or(named);
            if named.is_some() && row.folder.is_some() {
                opening = document.into_owned();
                break;
            }
        }
        let opening: Row = opening.root().read();
        let name = path.file_stem().context("the path names no file")?.to_string_lossy();
        let subagent = opening.agent.string().filter(|_| opening.is_in_subagent()).or_else(|| {
            name.strip_prefix("agent-").filter(|_| opening.is_sidechain != Some(false)).map(str::to_owned)
        });
        // Older versions resume into a new file, whose first rows still name the earlier session.
        let session = named.filter(|_| !is_uuid(&name)).unwrap_or_else(|| name.into_owned());
        let folder = opening.folder.and_then(owned).map(PathBuf::from);
        Ok(vec![Source { path: path.to_owned(), session, subagent, folder, ..Source::default() }])
    }

    /// Only the file's name is taken from the row, so a row cannot make summa read anything outside `tool-results`.
    fn whole_output(&self, source: &Source, result: &ToolResult) -> Option<PathBuf> {
        let name = super::output::saved_to(&result.text)?.rsplit(['/', '\\']).next()?;
        let session_folder = match source.path.parent().filter(|folder| folder.ends_with("subagents")) {
            Some(subagents) => subagents.parent()?.to_owned(),
            None => source.path.with_extension(""),
        };
        let file = session_folder.join("tool-results").join(Path::new(name).file_name()?);
        file.symlink_metadata().ok()?.is_file().then_some(file)
    }

    /// A row with no version was written by another program, which may know no folder.
    fn lacks_folder(&self, row: Json) -> bool {
        let row: Row = row.read();
        matches!(row.kind, "user" | "assistant") && !row.version.is_empty() && row.folder.is_none()
    }

    fn parse(&self, row: &[u8], memory: &mut Memory) -> Message {
        json::translate_line(row, &["type", "sessionId"], |row, _| rows::translate(&row.read(), memory))
    }
}

fn is_uuid(name: &str) -> bool {
    name.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && name.bytes().all(|b| b == b'-' || b.is_ascii_hexdigit())
}

/// A session's transcript. Its folder is named after the project by rules that vary, so all are tried.
pub fn find_transcript(session: &str) -> Option<PathBuf> {
    let projects = config_folder()?.join("projects").read_dir().ok()?;
    let candidates = projects.flatten().map(|project| project.path().join(format!("{session}.jsonl")));
    candidates
        .filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path)))
        .max()
        .map(|(_, path)| path)
}

pub fn subagent_transcript(main: &Path, agent: &str) -> PathBuf {
    main.with_extension("").join("subagents").join(format!("agent-{agent}.jsonl"))
}
