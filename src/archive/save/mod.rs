//! Saving files and texts as documents.

mod content;
mod guards;
mod plan;
mod report;
mod unchanged;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::Archive;
use super::caller::Caller;
use crate::config::project;
use crate::model::{DocId, DropReason, Erasure, Key, Meta, Origin, Tombstone};
use crate::platform::Lock;
use crate::text::chars;
use crate::text::extract::{self, Decoded, Guess, Hints, Unreadable};
pub use content::extract_here;
pub use guards::Reach;
use guards::{Guards, Passed};
pub use report::{Failure, Guessed, Saved, SavedDocument};
pub(super) use unchanged::Fingerprint;

impl Archive {
    /// A file that cannot be saved is reported in the result, and the others go on.
    pub fn save_paths(
        &self,
        caller: &Caller,
        paths: &[PathBuf],
        label: Option<&str>,
        encoding: Option<&str>,
        reach: Reach,
    ) -> Result<Saved> {
        ensure!(
            paths.iter().all(|path| !path.as_os_str().is_empty()),
            "the path is empty; name a file or a folder"
        );
        let mut save = Save::begin(self, caller, label)?;
        save.hints.named = encoding.map(known_encoding).transpose()?;
        let guards = Guards::new(self, caller, reach);
        // Several paths under one label are like a folder of that name.
        let group = label.filter(|_| paths.len() > 1);
        let is_stdin = |typed: &PathBuf| reach == Reach::Anywhere && typed.as_os_str() == "-";
        ensure!(
            group.is_none() || !paths.iter().any(is_stdin),
            "stdin cannot share a label with files; save it on its own"
        );
        for typed in paths {
            if is_stdin(typed) {
                save.stdin(label)?;
                continue;
            }
            let own = plan::default_label(caller, typed);
            let own = group.map_or_else(
                || label.map_or(own.clone(), str::to_owned),
                |group| plan::inner_label(group, &own),
            );
            let path = caller.folder.join(project::expand_home(typed));
            match guards.admit(&path) {
                Ok(folder) if folder.is_dir() => {
                    save.folder(&guards, typed, &folder, &own, group.unwrap_or(&own))?
                }
                _ => {
                    save.file(&guards, Item { shown: typed, path: &path, label: &own, group, is_met: false })?
                }
            }
        }
        save.finish()
    }

    pub fn save_text(&self, caller: &Caller, text: &str, label: &str) -> Result<Saved> {
        ensure!(!text.trim().is_empty(), "the text is empty, so there is nothing to save");
        self.check_size(text.len() as u64).map_err(|cause| anyhow!("the text {cause}"))?;
        let mut save = Save::begin(self, caller, Some(label))?;
        save.store(label, Origin::Text, text, None)?;
        save.finish()
    }
}

fn known_encoding(name: &str) -> Result<&'static encoding_rs::Encoding> {
    extract::encoding_named(name).with_context(|| {
        let name = chars::one_line(name, 40);
        format!("summa knows no encoding `{name}`; use a name such as windows-1250, KOI8-R, GBK or UTF-8")
    })
}

/// One file to save.
struct Item<'a> {
    shown: &'a Path,
    path: &'a Path,
    label: &'a str,
    group: Option<&'a str>,
    /// It was met in a folder, not asked for by name.
    is_met: bool,
}

struct Save<'a> {
    archive: &'a Archive,
    project: &'a str,
    hints: Hints,
    saved: Saved,
    /// The stored labels whose earlier documents this save replaces.
    renewed: BTreeSet<String>,
    /// The stored labels of files and folders that failed this time, whose earlier documents stay.
    spared: BTreeSet<String>,
    /// Two saves of one folder would otherwise replace parts of each other.
    lock: Option<Lock>,
}

impl<'a> Save<'a> {
    fn begin(archive: &'a Archive, caller: &'a Caller, label: Option<&str>) -> Result<Self> {
        ensure!(label.is_none_or(|label| !label.trim().is_empty()), "the label is empty; give a short name");
        archive.refuse_private(caller)?;
        Ok(Self {
            archive,
            project: &caller.project,
            hints: content::local_hints(),
            saved: Saved::default(),
            renewed: BTreeSet::new(),
            spared: BTreeSet::new(),
            lock: None,
        })
    }

    fn stdin(&mut self, label: Option<&str>) -> Result<()> {
        match self.archive.readable_text(std::io::stdin().lock(), None, self.hints) {
            Ok(Decoded { text, guess }) => {
                // Without a label of its own, one text must not replace another.
                let by_content =
                    || format!("stdin-{}", &Key::of(&*self.archive.redactor.text(&text)).to_string()[..8]);
                self.store(&label.map_or_else(by_content, str::to_owned), Origin::Text, &text, guess)
            }
            Err(cause) => {
                self.fail(Path::new("stdin"), &cause, false);
                Ok(())
            }
        }
    }

    fn folder(
        &mut self,
        guards: &Guards,
        shown: &Path,
        folder: &Path,
        label: &str,
        group: &str,
    ) -> Result<()> {
        let found =
            plan::walk(folder).inspect_err(|cause| self.fail(shown, cause, false)).unwrap_or_default();
        if found.is_empty() || found.iter().any(Result::is_err) {
            self.spared.insert(self.archive.stored_label(label));
        }
        let mut progress = self.archive.progress("Saving");
        for (done, file) in found.iter().enumerate() {
            match file {
                Ok(below) => {
                    let label = plan::inner_label(label, &below.to_string_lossy());
                    let (shown, path) = (shown.join(below), folder.join(below));
                    self.file(
                        guards,
                        Item { shown: &shown, path: &path, label: &label, group: Some(group), is_met: true },
                    )?;
                }
                Err(error) => self.fail(shown, &anyhow!("cannot be read in full: {error}"), false),
            }
            progress(done as u64 + 1, found.len() as u64);
        }
        Ok(())
    }

    fn file(&mut self, guards: &Guards, item: Item) -> Result<()> {
        let read = || {
            let real = guards.admit(item.path)?;
            let metadata = fs::metadata(&real).map_err(content::unreadable)?;
            // Opening a pipe would wait for ever.
            ensure!(metadata.is_file(), Passed("is not a regular file; `summa save -` reads a pipe"));
            self.archive.check_size(metadata.len())?;
            let hints = Hints { spares_unicode: item.is_met, ..self.hints };
            let text = self.archive.readable_text(
                File::open(&real).map_err(content::unreadable)?,
                Some(&real),
                hints,
            )?;
            let origin = Origin::File {
                path: real.to_string_lossy().into_owned(),
                bytes: metadata.len(),
                modified: metadata.modified().map(Into::into).unwrap_or_default(),
                folder_label: item.group.map(str::to_owned),
            };
            Ok((origin, text))
        };
        match read() {
            Ok((origin, Decoded { text, guess })) => {
                self.renewed.extend(item.group.map(|group| self.archive.stored_label(group)));
                self.store(item.label, origin, &text, guess)
            }
            Err(cause) => {
                // An encoding that the user named, and that does not fit, is a failure even in a folder.
                let is_of_no_use = |cause: &Unreadable| !matches!(cause, Unreadable::NotIn(_));
                let skipped =
                    item.is_met && (cause.is::<Passed>() || cause.downcast_ref().is_some_and(is_of_no_use));
                self.spared.extend((!skipped).then(|| self.archive.stored_label(item.label)));
                self.fail(item.shown, &cause, skipped);
                Ok(())
            }
        }
    }

    fn fail(&mut self, shown: &Path, cause: &anyhow::Error, skipped: bool) {
        self.saved.failed.push(Failure {
            path: shown.to_string_lossy().into_owned(),
            reason: cause.to_string(),
            skipped,
        });
    }

    fn store(&mut self, label: &str, origin: Origin, text: &str, guess: Option<Guess>) -> Result<()> {
        if self.lock.is_none() {
            self.lock = Some(self.archive.folder.lock("save", self.archive.lock_wait)?);
        }
        let redacted = self.archive.redactor.text(text);
        let doc_id = self.archive.append_document(self.project, label, origin, None, &redacted)?;
        let label = self.archive.stored_label(label);
        self.renewed.insert(label.clone());
        self.saved.documents.push(SavedDocument {
            doc_id,
            label,
            chars: chars::count(&redacted),
            gaps: extract::pdf::gaps(&redacted),
            guessed: guess.map(|guess| Guessed::new(guess, &redacted)),
        });
        Ok(())
    }

    /// Whether the label's earlier documents are kept: its file or folder failed, and no new version was saved.
    fn is_spared(&self, label: &str) -> bool {
        let covers = |spared: &String| spared == label || label.starts_with(&plan::inner_label(spared, ""));
        self.spared.iter().any(covers) && self.saved.documents.iter().all(|new| new.label != label)
    }

    /// Syncs the new documents, and only then drops the ones that they replace.
    fn finish(mut self) -> Result<Saved> {
        let Some(first_new) = self.saved.documents.first().map(|document| document.doc_id) else {
            return Ok(self.saved);
        };
        self.archive.log.sync()?;
        let catalog = self.archive.snapshot()?.catalog;
        let mut old: BTreeSet<DocId> = BTreeSet::new();
        for label in &self.renewed {
            let earlier = catalog.labelled(self.project, label)?.into_iter().filter(|entry| {
                let is_output = matches!(entry.document.origin, Origin::Output { .. });
                entry.doc_id < first_new
                    && entry.dropped.is_none()
                    && !is_output
                    && !self.is_spared(&entry.document.label)
            });
            old.extend(earlier.map(|entry| entry.doc_id));
        }
        self.saved.replaced = old.len();
        if !old.is_empty() {
            let numbers = old.iter().map(|doc_id| (*doc_id, *doc_id)).collect();
            let tombstone =
                Tombstone { erasure: Erasure::Drop(DropReason::Replaced), numbers, blocked: Vec::new() };
            self.archive.append(&Meta::Tombstone(tombstone), &[])?;
            self.archive.log.sync()?;
        }
        if !old.is_empty() || self.archive.has_retention() {
            self.archive.start_maintenance();
        }
        Ok(self.saved)
    }
}
