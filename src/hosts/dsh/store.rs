//! dsh's session logs: one append-only file a session, whose first line is a header.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::wire::{Event, Header};
use super::{Dsh, home, rows};
use crate::hosts::Profile;
use crate::hosts::json::{self, Document, Json, owned};
use crate::hosts::store::{Lines, Memory, Position, Rows, Source, Store};
use crate::model::Message;

const NEWEST_FORMAT: u64 = 4;

impl Store for Dsh {
    fn name(&self) -> &'static str {
        "dsh"
    }

    fn title(&self) -> &'static str {
        "dsh"
    }

    fn profile(&self) -> &'static Profile {
        &super::PROFILE
    }

    fn locations(&self) -> Vec<PathBuf> {
        home().map(|home| home.join("sessions")).into_iter().collect()
    }

    fn recognises(&self, _path: &Path, rows: &[Json]) -> bool {
        rows.first().is_some_and(|row| row.read::<Event>().is_header())
    }

    fn sources(&self, path: &Path) -> Result<Vec<Source>> {
        if is_superseded(path) {
            return Ok(Vec::new());
        }
        let header = readable_header(path)?.context("it does not start with a dsh session header")?;
        let header: Header = header.root().read();
        Ok(vec![Source {
            path: path.to_owned(),
            session: owned(header.id).context("its header names no session")?,
            parent_session: owned(header.parent).filter(|_| header.origin == "subagent"),
            folder: owned(header.folder).map(PathBuf::from),
            ..Source::default()
        }])
    }

    fn rows(&self, source: &Source, from: Option<Position>) -> Result<Box<dyn Rows>> {
        let lines = Lines::open(&source.path, from)?;
        if !lines.resumed() {
            readable_header(&source.path)?;
        }
        Ok(Box::new(lines))
    }

    /// A session may have no folder, so it takes a path in another field to show a renaming.
    fn lacks_folder(&self, row: Json) -> bool {
        let is_path = |(_, value): (_, Json)| value.as_str().is_some_and(|text| Path::new(text).has_root());
        row.read::<Event>().is_header()
            && row.read::<Header>().folder.is_empty()
            && row.written_fields().any(is_path)
    }

    fn parse(&self, row: &[u8], memory: &mut Memory) -> Message {
        json::translate_line(row, &["type", "time", "data"], |event, _| {
            rows::translate(&event.read(), memory)
        })
    }
}

/// Rows of an unknown format wait in dsh's store, since keys made from them now might not match later.
fn readable_header(path: &Path) -> Result<Option<Document<'static>>> {
    let Some(header) =
        Lines::open(path, None)?.first_rows(1)?.pop().filter(|row| row.root().read::<Event>().is_header())
    else {
        return Ok(None);
    };
    let format = header.root().read::<Header>().version;
    ensure!(
        format <= NEWEST_FORMAT,
        "it is in dsh's log format {format}, and this summa reads formats up to {NEWEST_FORMAT}; \
             upgrade summa, then run `summa import`"
    );
    Ok(Some(header))
}

/// Opening an old session makes dsh write it again in the current format, beside the old file.
fn is_superseded(path: &Path) -> bool {
    let (Some(own), Some(folder)) = (format_by_name(path), path.parent()) else { return false };
    let siblings = folder.read_dir().into_iter().flatten().flatten();
    siblings.filter_map(|file| format_by_name(&file.path())).any(|format| format > own)
}

fn format_by_name(path: &Path) -> Option<u64> {
    let name = path.file_name()?.to_str()?;
    match name.trim_end_matches(".zstd").strip_suffix(".jsonl")?.strip_prefix("session")? {
        "" => Some(0),
        version => version.strip_prefix(".v")?.parse().ok(),
    }
}
