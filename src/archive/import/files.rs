//! Which files to import, in which order and format.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, anyhow};
use serde::de::IgnoredAny;

use crate::hosts::json::Document;
use crate::hosts::store::{Lines, Memory, Rows, Store};
use crate::hosts::{self, HOSTS};
use crate::model::Time;

/// How many rows are read to recognise a format. The second try is for files that open with rows which any format
/// could hold.
const ROWS_TO_RECOGNISE: [usize; 2] = [3, 300];
const ROWS_TO_DATE: usize = 30;
const BUNDLE_ENDINGS: [&str; 2] = [".summa", ".bundle"];

pub struct Candidate {
    pub path: PathBuf,
    pub format: Option<&'static dyn Store>,
    /// The user named this very file, or it is a host's database, so it must be understood.
    pub expected: bool,
    /// A `.json` file in a folder that the user named. Most such files are no transcripts.
    pub doubtful: bool,
}

/// The files in `paths`, or without any in the hosts' own stores. The oldest first, so that a parent precedes its forks.
pub fn candidates(
    paths: &[PathBuf],
    chosen: Option<&'static dyn Store>,
    fail: &mut dyn FnMut(&Path, anyhow::Error),
) -> Vec<Candidate> {
    let mut roots: Vec<_> = paths.iter().map(|path| (path.clone(), chosen)).collect();
    if paths.is_empty() {
        for host in HOSTS.into_iter().filter(|host| chosen.is_none_or(|chosen| chosen.name() == host.name()))
        {
            let stores = host.locations().into_iter().filter(|path| path.exists());
            roots.extend(stores.map(|path| (path, Some(host as _))));
        }
    }
    let mut candidates = Vec::new();
    let mut consider = |file: Candidate, fail: &mut dyn FnMut(&Path, anyhow::Error)| {
        // Opening a pipe would wait for ever.
        if file.path.metadata().is_ok_and(|found| !found.is_file()) {
            fail(
                &file.path,
                anyhow!("it is a pipe or a device; save its content to a file, and import that"),
            );
        } else if file.expected && is_one_document(&file.path) {
            let reason =
                "it is one JSON document, not JSON Lines; `jq -c '.[]'` turns a list of messages into lines";
            fail(&file.path, anyhow!(reason));
        } else {
            candidates.push(file);
        }
    };
    for (root, format) in roots {
        if !root.is_dir() {
            consider(Candidate { path: root, format, expected: true, doubtful: false }, fail);
            continue;
        }
        for entry in ignore::WalkBuilder::new(&root).standard_filters(false).build() {
            match entry.map(ignore::DirEntry::into_path) {
                Ok(path) if path.is_dir() || !path.exists() => {}
                Ok(path) => {
                    let doubtful = !paths.is_empty() && is_json(&path);
                    if doubtful || may_be_transcript(&path) {
                        consider(Candidate { path, format, expected: false, doubtful }, fail);
                    }
                }
                Err(error) => fail(&root, error.into()),
            }
        }
    }
    candidates.sort_by_cached_key(|file| (age(file), file.path.clone()));
    candidates
}

/// The sort key: the time of the first row, then that of the file. Neither is enough alone, since a fork may repeat
/// its parent's first row, and copying a folder changes the files' times.
fn age(file: &Candidate) -> (Option<Time>, Option<SystemTime>) {
    let first_time = || {
        let format = recognise(&file.path, file.format).ok()??;
        let mut rows = Lines::open(&file.path, None).ok()?;
        let rows = std::iter::from_fn(|| rows.next_row().ok()?).take(ROWS_TO_DATE);
        rows.filter_map(|row| hosts::parse(format.name(), &row.bytes, &mut Memory::new()).time).next()
    };
    (first_time(), file.path.metadata().and_then(|file| file.created().or(file.modified())).ok())
}

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"))
}

fn may_be_transcript(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let endings = hosts::profiles().flat_map(|host| host.file_endings);
    endings.chain(&BUNDLE_ENDINGS).any(|ending| name.ends_with(ending))
}

/// Whether the file is a JSON list, or an object spread over many lines. One of those lines may look like a row,
/// and importing that would drop the others.
fn is_one_document(path: &Path) -> bool {
    let Ok(file) = File::open(path) else { return false };
    let mut bytes = BufReader::new(file);
    let is_spread = |start: &[u8]| matches!(start.trim_ascii_start(), [b'[', ..] | [b'{', b'\n' | b'\r', ..]);
    bytes.fill_buf().is_ok_and(is_spread) && serde_json::from_reader::<_, IgnoredAny>(bytes).is_ok()
}

pub fn recognise(path: &Path, chosen: Option<&'static dyn Store>) -> Result<Option<&'static dyn Store>> {
    if path.is_file() && is_one_document(path) {
        return Ok(None);
    }
    for lines in ROWS_TO_RECOGNISE {
        let rows = Lines::open(path, None)?.first_rows(lines)?;
        let rows: Vec<_> = rows.iter().map(Document::root).collect();
        let mut allowed =
            hosts::formats().filter(|format| chosen.is_none_or(|chosen| chosen.name() == format.name()));
        if let Some(format) = allowed.find(|format| format.recognises(path, &rows)) {
            return Ok(Some(format));
        }
    }
    Ok(None)
}
