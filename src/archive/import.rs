//! Importing transcripts, stores and bundles. Importing anything twice adds nothing.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;

use super::capture::{Intake, Known, Wanted, source_key};
use super::session::SessionState;
use super::{Archive, export};
use crate::config::project;
use crate::hosts::store::{Lines, Memory, Rows, Source, Store, first_rows};
use crate::hosts::{self, HOSTS};
use crate::model::{ConversationId, Key, Time};
use crate::projections::Snapshot;
use crate::text::chars::counted;

/// A transcript may open with many rows that any format could hold.
const ROWS_TO_RECOGNISE: [usize; 2] = [3, 300];
const BYTES_WORTH_A_COMMIT: u64 = 2 << 20;
const ROWS_TO_DATE: usize = 30;

#[derive(Clone, Default)]
pub struct ImportRequest {
    /// Files or folders. None means each host's own store.
    pub paths: Vec<PathBuf>,
    pub host: Option<String>,
    /// Overrides the recorded folders.
    pub project: Option<PathBuf>,
    pub include_forgotten: bool,
}

/// Counts only what is new.
#[derive(Debug, Default, Serialize)]
pub struct Imported {
    pub conversations: u64,
    pub records: u64,
    pub not_understood: u64,
    /// Conversations passed over because of `exclude_projects`.
    pub excluded: u64,
    pub failed: Vec<Failed>,
}

#[derive(Debug, Serialize)]
pub struct Failed {
    pub path: String,
    pub error: String,
}

impl std::fmt::Display for Imported {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.records {
            0 => f.write_str("Nothing new to import.")?,
            records => write!(
                f,
                "Imported {} in {}.",
                counted(records, "record"),
                counted(self.conversations, "conversation")
            )?,
        }
        let remarks = [
            (self.not_understood, "Kept but not understood", "row"),
            (self.excluded, "Left out by `exclude_projects`", "conversation"),
            (self.failed.len() as u64, "Failed", "file"),
        ];
        let mut remarks = remarks.into_iter().filter(|(count, ..)| *count > 0);
        remarks.try_for_each(|(count, what, noun)| write!(f, " {what}: {}.", counted(count, noun)))
    }
}

struct Candidate {
    path: PathBuf,
    format: Option<&'static dyn Store>,
    /// The user named this very file, so it must be understood.
    named: bool,
}

struct Importer<'a> {
    archive: &'a Archive,
    request: &'a ImportRequest,
    snapshot: Option<Snapshot>,
    /// The conversations that have changed since the snapshot.
    stale: HashSet<ConversationId>,
    grown: HashSet<ConversationId>,
    imported: Imported,
}

impl Archive {
    /// A file that fails is named in the result, and the others go on.
    pub fn import(&self, request: &ImportRequest) -> Result<Imported> {
        ensure!(
            self.settings.archive,
            "`archive` is off, so no conversation is stored; `summa config set archive true` turns it on"
        );
        let chosen = match request.host.as_deref() {
            Some(name) => {
                Some(hosts::format(name).map_or_else(|| hosts::host(name).map(|host| host as _), Ok)?)
            }
            None => None,
        };
        let lock = self.folder.lock("import", self.patience)?;
        let (stale, grown, imported) = Default::default();
        let mut importer = Importer { archive: self, request, snapshot: None, stale, grown, imported };
        let files = importer.candidates(chosen);
        let mut progress = self.progress("Importing");
        self.indexing_meanwhile(|index_now| {
            let mut unindexed_bytes = 0;
            for (done, file) in (1..).zip(&files) {
                let before = importer.imported.records;
                if let Err(error) = importer.import_file(file) {
                    importer.fail(&file.path, &error);
                }
                if importer.imported.records > before {
                    unindexed_bytes += file.path.metadata().map_or(0, |file| file.len());
                }
                if unindexed_bytes >= BYTES_WORTH_A_COMMIT {
                    unindexed_bytes = 0;
                    index_now();
                }
                progress(done, files.len() as u64);
            }
        })?;
        self.log.sync()?;
        let mut imported = importer.imported;
        imported.conversations += importer.grown.len() as u64;
        drop((importer.snapshot, lock));
        self.index_everything()?;
        if self.log.head()?.seal_due || self.has_retention() {
            self.start_maintenance();
        }
        Ok(imported)
    }
}

impl Importer<'_> {
    fn fail(&mut self, path: &Path, error: &anyhow::Error) {
        self.imported.failed.push(Failed { path: path.display().to_string(), error: format!("{error:#}") });
    }

    /// The oldest first, so that a parent precedes its forks.
    fn candidates(&mut self, chosen: Option<&'static dyn Store>) -> Vec<Candidate> {
        let mut roots: Vec<_> = self.request.paths.iter().map(|path| (path.clone(), chosen)).collect();
        if roots.is_empty() {
            for host in
                HOSTS.into_iter().filter(|host| chosen.is_none_or(|chosen| chosen.name() == host.name()))
            {
                roots.extend(
                    host.locations()
                        .into_iter()
                        .filter(|path| path.exists())
                        .map(|path| (path, Some(host as _))),
                );
            }
        }
        let mut candidates = Vec::new();
        for (root, format) in roots {
            if !root.is_dir() {
                candidates.push(Candidate { path: root, format, named: true });
                continue;
            }
            for entry in ignore::WalkBuilder::new(&root).standard_filters(false).build() {
                match entry {
                    Ok(entry) if entry.path().is_file() && may_be_transcript(entry.path()) => {
                        candidates.push(Candidate { path: entry.into_path(), format, named: false });
                    }
                    Ok(_) => {}
                    Err(error) => self.fail(&root, &error.into()),
                }
            }
        }
        candidates.sort_by_cached_key(|file| (age(file), file.path.clone()));
        candidates
    }

    fn import_file(&mut self, file: &Candidate) -> Result<()> {
        let path = &std::path::absolute(&file.path)?;
        let size = path.metadata().context("cannot read it")?.len();
        if export::is_bundle(path) {
            self.snapshot = None;
            return self.archive.import_bundle(path, self.request, &mut self.imported);
        }
        let Some(format) = recognise(path, file.format)? else {
            // A host's store has side files, and sessions in which nothing was said.
            let is_hosts_own = self.request.paths.is_empty();
            if !file.named
                && (is_hosts_own || size == 0 || path.extension().is_some_and(|ending| ending == "db"))
            {
                return Ok(());
            }
            ensure!(size > 0, "it is empty");
            bail!(match file.format {
                Some(format) => format!("it is not a transcript of {}", format.title()),
                None => "it is not a known host's transcript, JSON Lines of {\"role\", \"content\"}, or a summa bundle".into(),
            });
        };
        let mut first_error = None;
        for source in format.sources(path)? {
            if let Err(error) = self.import_source(format, source) {
                first_error.get_or_insert(error);
            }
        }
        first_error.map_or(Ok(()), Err)
    }

    fn import_source(&mut self, format: &'static dyn Store, source: Source) -> Result<()> {
        let archive = self.archive;
        let project = match (&self.request.project, &source.folder) {
            (Some(chosen), _) => project::named(chosen),
            (None, Some(recorded)) => project::current(recorded),
            (None, None) => project::current(&std::env::current_dir()?),
        };
        let recorded =
            source.folder.iter().flat_map(|folder| [folder.clone(), project::of_folder(folder).into()]);
        if recorded
            .chain([project.clone().into(), source.path.clone()])
            .any(|path| archive.settings.excludes(path))
        {
            self.imported.excluded += 1;
            return Ok(());
        }
        let mut state =
            SessionState { host: format.name().to_owned(), source, project, ..SessionState::default() };
        let id = self.conversation_of(format, &state)?;

        let mut session = archive.session(id, archive.patience)?;
        if !session.is_new() {
            session.state.cursor = None;
            session.save()?;
            self.stale.insert(id);
        }
        let wanted = if self.request.include_forgotten { Wanted::Forgotten } else { Wanted::Skipped };
        let catalog = &self.snapshot_for(id)?.catalog;
        let known = Known::compare(catalog, id, &mut state)?;
        let title = catalog.conversation(id)?.and_then(|known| known.host_title).map(Key::of);
        let mut rows = format.rows(&state.source, None)?;
        let mut intake = Intake::new(archive, format, id, &mut state, known, wanted, catalog.last_forget());
        // The rows before a damaged stretch are kept.
        let mut read =
            || std::iter::from_fn(|| rows.next_row().transpose()).try_for_each(|row| intake.take(row?));
        let outcome = read();
        let taken = intake.finish();
        self.stale.insert(id);
        let taken = taken?;
        if state.opened_since.is_some() && !taken.careful {
            archive.take_host_title(id, &state, title)?;
        }
        self.imported.records += taken.records;
        self.imported.not_understood += taken.not_understood;
        self.grown.extend((taken.records > 0).then_some(id));
        outcome
    }

    /// A snapshot that is current for one conversation. A new one for each file would cost a commit each.
    fn snapshot_for(&mut self, id: ConversationId) -> Result<&Snapshot> {
        let last_forget = self.archive.log.head()?.last_forget;
        if self.stale.contains(&id)
            || self.snapshot.as_ref().is_none_or(|old| old.catalog.last_forget() != last_forget)
        {
            self.snapshot = None;
            self.snapshot = Some(self.archive.snapshot()?);
            self.stale.clear();
        }
        self.snapshot.as_ref().ok_or_else(|| anyhow!("there is no snapshot"))
    }

    /// A file with no session id is a known conversation only if one of the two begins with all of the other.
    fn conversation_by_content(
        &mut self,
        format: &'static dyn Store,
        state: &SessionState,
    ) -> Result<ConversationId> {
        let (mut id, blank) = (state.id(), source_key(format, b"").0);
        loop {
            let entries = self.snapshot_for(id)?.catalog.all_entries(id)?;
            let mut stored = entries.iter().map(|entry| entry.source_key).filter(|key| *key != blank);
            let mut rows = format.rows(&state.source, None)?;
            id = loop {
                let Some(row) = rows.next_row()? else { return Ok(id) };
                let key = source_key(format, &row.bytes).0;
                match (key != blank).then(|| stored.next()) {
                    Some(None) => return Ok(id),
                    Some(Some(known)) if known != key => break id.variant(key),
                    _ => {}
                }
            };
        }
    }

    /// A file that has a known session's id but none of its messages is a conversation of its own.
    fn conversation_of(
        &mut self,
        format: &'static dyn Store,
        state: &SessionState,
    ) -> Result<ConversationId> {
        let id = state.id();
        if hosts::host(format.name()).is_err() {
            return self.conversation_by_content(format, state);
        }
        let is_live =
            self.archive.session_state(id).is_some_and(|live| live.source.path == state.source.path);
        if state.source.continues || is_live {
            return Ok(id);
        }
        let catalog = &self.snapshot_for(id)?.catalog;
        let Some(conversation) = catalog.conversation(id)? else { return Ok(id) };
        if conversation.shown_records == 0 && !conversation.has_erasures {
            return Ok(id);
        }
        let stored: HashSet<Key> = catalog.all_entries(id)?.iter().map(|entry| entry.source_key).collect();
        let mut rows = format.rows(&state.source, None)?;
        let mut first_message = None;
        while let Some(row) = rows.next_row()? {
            let (key, message, _) = source_key(format, &row.bytes);
            if !message.parts.is_empty() {
                if stored.contains(&key) {
                    return Ok(id);
                }
                first_message.get_or_insert(key);
            }
        }
        Ok(first_message.map_or(id, |key| id.variant(key)))
    }
}

/// When its first row was written, and then the file. A fork may repeat the first, and copying a folder loses the second.
fn age(file: &Candidate) -> (Option<Time>, Option<SystemTime>) {
    let first_time = || {
        let format = recognise(&file.path, file.format).ok()??;
        let mut rows = Lines::open(&file.path, None).ok()?;
        let rows = std::iter::from_fn(|| rows.next_row().ok()?).take(ROWS_TO_DATE);
        rows.filter_map(|row| hosts::parse(format.name(), &row.bytes, &mut Memory::new()).time).next()
    };
    (first_time(), file.path.metadata().and_then(|file| file.created().or(file.modified())).ok())
}

fn may_be_transcript(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    [".jsonl", ".ndjson", ".jsonl.zst", ".jsonl.zstd", ".db", ".summa", ".bundle"]
        .iter()
        .any(|ending| name.ends_with(ending))
}

fn recognise(path: &Path, chosen: Option<&'static dyn Store>) -> Result<Option<&'static dyn Store>> {
    for lines in ROWS_TO_RECOGNISE {
        let rows = first_rows(path, lines)?;
        let mut allowed =
            hosts::formats().filter(|format| chosen.is_none_or(|chosen| chosen.name() == format.name()));
        if let Some(format) = allowed.find(|format| format.recognises(path, &rows)) {
            return Ok(Some(format));
        }
    }
    Ok(None)
}
