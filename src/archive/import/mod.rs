//! Importing transcripts, stores and bundles. Importing anything twice adds nothing.

pub(in crate::archive) mod files;
mod identity;
mod indexing;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;

use self::files::{Candidate, recognise};
use self::indexing::Indexing;
use super::capture::{Intake, Known, Wanted};
use super::session::SessionState;
use super::{Archive, bundle};
use crate::config::{SettingsFile, project};
use crate::hosts;
use crate::hosts::store::{Source, Store};
use crate::model::{ConversationId, Forgotten, Key};
use crate::platform;
use crate::projections::Snapshot;
use crate::text::chars::counted;

/// An import's snapshot moves up to the catalog's last commit each time that the log has grown by this many records.
/// The catalog's file can reuse no page that an open snapshot may read, so an old one would make it several times as large.
const SNAPSHOT_RECORDS: u64 = 10_000;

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
    /// Conversations passed over because of `exclude_projects`, plus the `withheld` rows.
    pub excluded: u64,
    /// Rows that were written while their conversation was private, or under `SUMMA_DISABLE`.
    pub withheld: u64,
    /// Conversations passed over because all of them was forgotten.
    pub forgotten: u64,
    /// Records erased here because a bundle says that they were forgotten.
    pub erased: u64,
    /// Records that a bundle says were forgotten, but that are kept because the user has not agreed to erase them.
    pub not_erased: u64,
    /// The bundles' erasures that name those records.
    #[serde(skip)]
    pub erasures: Vec<Forgotten>,
    pub failed: Vec<Failed>,
    /// The `.json` files in the named folders that are no transcripts.
    pub passed_over: Vec<String>,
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
            (self.excluded.saturating_sub(self.withheld), "Left out by `exclude_projects`", "conversation"),
            (self.withheld, "Excluded as private, or under `SUMMA_DISABLE` until their file is named", "row"),
            (self.passed_over.len() as u64, "Passed over as not JSON Lines of messages", "`.json` file"),
            (self.forgotten, "Forgotten earlier, which `--include-forgotten` brings back", "conversation"),
            (self.erased, "Erased, as in the archive that the bundle came from", "record"),
            (
                self.not_erased,
                "Forgotten where the bundle came from, but not erased here without `--yes`",
                "record",
            ),
            (self.failed.len() as u64, "Failed", "file"),
        ];
        let mut remarks = remarks.into_iter().filter(|(count, ..)| *count > 0);
        remarks.try_for_each(|(count, what, noun)| write!(f, " {what}: {}.", counted(count, noun)))
    }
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
        platform::free_large_blocks_at_once();
        let lock = self.folder.lock("import", self.lock_wait)?;
        if self.log.may_have_losses()? {
            // Projections that still list the lost rows would keep them from being stored again.
            self.rebuild()?;
        }
        let (stale, grown, imported) = Default::default();
        let mut importer = Importer { archive: self, request, snapshot: None, stale, grown, imported };
        let files = files::candidates(&request.paths, chosen, &mut |path, error| importer.fail(path, &error));
        let mut progress = self.progress("Importing");
        self.while_indexing(|indexing| {
            for (done, file) in (1..).zip(&files).take_while(|_| !self.is_stopped()) {
                if let Err(error) = importer.import_file(file, indexing) {
                    importer.fail(&file.path, &error);
                }
                progress(done, files.len() as u64);
            }
            importer.snapshot = None;
        })?;
        self.log.sync()?;
        let mut imported = importer.imported;
        imported.conversations += importer.grown.len() as u64;
        drop(lock);
        self.link_projects();
        self.search_index().update()?;
        if self.log.head()?.seal_due || self.has_retention() || self.search_index().index.is_merge_due() {
            self.start_maintenance();
        }
        Ok(imported)
    }
}

impl Importer<'_> {
    fn fail(&mut self, path: &Path, error: &anyhow::Error) {
        self.imported.failed.push(Failed { path: path.display().to_string(), error: format!("{error:#}") });
    }

    fn import_file(&mut self, file: &Candidate, indexing: &mut Indexing) -> Result<()> {
        let path = &std::path::absolute(&file.path)?;
        let size = path.metadata().context("cannot read it")?.len();
        if bundle::is_bundle(path) {
            self.snapshot = None;
            return self.archive.import_bundle(path, self.request, &mut self.imported);
        }
        let is_hosts_own = self.request.paths.is_empty();
        let Some(format) = recognise(path, file.format)? else {
            if file.doubtful {
                self.imported.passed_over.push(file.path.display().to_string());
                return Ok(());
            }
            // A host's store has side files, and sessions in which nothing was said.
            if !file.expected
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
            if let Err(error) = self.import_source(format, source, file.expected && !is_hosts_own, indexing) {
                first_error.get_or_insert(error);
            }
        }
        first_error.map_or(Ok(()), Err)
    }

    fn import_source(
        &mut self,
        format: &'static dyn Store,
        source: Source,
        is_named: bool,
        indexing: &mut Indexing,
    ) -> Result<()> {
        let archive = self.archive;
        let project = match (&self.request.project, &source.folder) {
            (Some(chosen), _) => project::named(chosen),
            (None, Some(recorded)) => project::current(recorded),
            (None, None) => project::current(&std::env::current_dir()?),
        };
        let recorded =
            source.folder.iter().flat_map(|folder| [folder.clone(), project::of_folder(folder).into()]);
        // A long import must notice a project that is excluded meanwhile.
        let latest = SettingsFile::read(&archive.folder).and_then(|file| file.settings()).ok();
        if recorded
            .chain([project.clone().into(), source.path.clone()])
            .any(|path| latest.iter().chain([&archive.settings]).any(|settings| settings.excludes(&path)))
        {
            self.imported.excluded += 1;
            return Ok(());
        }
        let mut state =
            SessionState { host: format.name().to_owned(), source, project, ..SessionState::default() };
        let id = self.conversation_of(format, &state)?;

        let mut session = archive.session(id, archive.lock_wait)?;
        if !session.is_new() {
            session.state.capture.cursor = None;
            session.save()?;
            self.stale.insert(id);
        }
        let wanted = if self.request.include_forgotten { Wanted::Forgotten } else { Wanted::Skipped };
        let catalog = &self.snapshot_for(id)?.catalog;
        let known = Known::compare(catalog, id, &mut state)?;
        let title = catalog.conversation(id)?.and_then(|known| known.host_title).map(Key::of);
        let mut rows = format.rows(&state.source, None)?;
        archive.take_deferred(&mut session);
        (state.privacy.kept_out, state.privacy.private_origin) =
            (session.state.privacy.kept_out, session.state.privacy.private_origin);
        let mut intake = Intake::new(archive, format, id, &mut state, known, wanted)?.of_named_file(is_named);
        // If the file turns out to be damaged, the rows read so far are still stored, and the error is reported after
        // that.
        let mut read = || -> Result<()> {
            while let Some(row) = rows.next_row()? {
                let (bytes, stored_before) = (row.bytes.len(), intake.records());
                intake.take(row)?;
                if intake.records() > stored_before && indexing.fills_batch(bytes) {
                    intake.flush()?;
                    indexing.start_batch();
                }
            }
            Ok(())
        };
        let outcome = read();
        let taken = intake.finish();
        self.stale.insert(id);
        let taken = taken?;
        if state.capture.opened_since.is_some() && !taken.has_erasures {
            archive.take_host_title(id, &state, title)?;
        }
        if taken.withheld > 0 {
            // A fork that comes later in this import must find these rows withheld.
            self.snapshot = None;
        }
        self.imported.withheld += taken.withheld;
        self.imported.excluded += taken.withheld;
        self.imported.records += taken.records;
        self.imported.not_understood += taken.not_understood;
        self.imported.forgotten += u64::from(taken.forgotten > 0 && state.capture.opened_since.is_none());
        self.grown.extend((taken.records > 0).then_some(id));
        outcome
    }

    /// A snapshot that has all of this conversation. It is reused where possible, since a new one costs a catalog
    /// commit.
    fn snapshot_for(&mut self, id: ConversationId) -> Result<&Snapshot> {
        let head = self.archive.log.head()?;
        if self.stale.contains(&id)
            || self.snapshot.as_ref().is_none_or(|old| old.catalog.last_forget() != head.last_forget)
        {
            self.snapshot = None;
            self.snapshot = Some(match head.last.0 {
                // An empty log has an empty catalog. Its file is left for the indexing thread to create, so that the
                // first rows need not wait for the disk.
                0 => Snapshot {
                    catalog: self.archive.catalog_file().in_memory(&mut |_, _| true)?,
                    log: self.archive.log.reader()?,
                },
                _ => self.archive.snapshot()?,
            });
            self.stale.clear();
        }
        if let Some(old) = &mut self.snapshot
            && head.last.0.saturating_sub(old.log.head().last.0) > SNAPSHOT_RECORDS
        {
            old.log = self.archive.log.reader()?;
            if let Some(newer) = self.archive.catalog_file().last_commit(&old.log)
                && newer.checkpoint() >= old.catalog.checkpoint()
                && newer.last_forget() == old.catalog.last_forget()
            {
                old.catalog = newer;
            }
        }
        self.snapshot.as_ref().ok_or_else(|| anyhow!("there is no snapshot"))
    }
}
