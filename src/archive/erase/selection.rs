//! The records that the user asks to forget, before anything that depends on them is added.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow, bail, ensure};
use memchr::memmem::Finder;

use super::blocklist_keys;
use super::needle::record_contains;
use crate::archive::Archive;
use crate::config::project;
use crate::hosts::{self, store::Memory};
use crate::log::{LogError, Scanned};
use crate::model::{ConversationId, DocId, Fact, Forgotten, Key, Message, Meta, ProjectLink, Record, Stub};
use crate::projections::Snapshot;
use crate::text::chars::one_line;

const RECORDS_PER_TASK: u64 = 8192;
/// Each thread caches up to a segment.
const MOST_THREADS: usize = 16;

/// What to forget. It has no `Debug`, because it may hold a secret.
#[derive(Clone)]
pub enum Target {
    /// Every version of the documents with this label, or saved with a folder of this label.
    Label {
        project: String,
        label: String,
    },
    Doc(DocId),
    /// A conversation and its subagents.
    Conversation(ConversationId),
    Project(String),
    /// In every project.
    Containing(String),
    /// What other archives have forgotten, as their bundles say.
    Carried(Vec<Forgotten>),
    /// A purge.
    Everything,
}

pub enum Selection {
    Numbers(HashSet<DocId>),
    Conversation(ConversationId),
    /// With it, whether each folder that was met so far belongs to the project.
    Project(String, Mutex<HashMap<String, bool>>),
    Containing(Box<Finder<'static>>),
    Carried(HashSet<Key>),
    Everything,
}

impl Selection {
    pub fn resolve(archive: &Archive, snapshot: &Snapshot, target: &Target) -> Result<Self> {
        let catalog = &snapshot.catalog;
        Ok(match target {
            Target::Label { project, label } => {
                let label = archive.stored_label(label);
                let numbers: HashSet<_> =
                    catalog.labelled(project, &label)?.iter().map(|entry| entry.doc_id).collect();
                if numbers.is_empty() {
                    let elsewhere = catalog.documents()?.iter().any(|entry| entry.document.label == label);
                    let next = match elsewhere {
                        true => "another project has that label, so forget it from that project's folder",
                        false => "a search shows each hit's label and doc_id",
                    };
                    bail!(
                        "nothing in this project is labelled `{}`, and nothing was changed; {next}",
                        one_line(&label, 200)
                    );
                }
                Self::Numbers(numbers)
            }
            Target::Doc(doc_id) => {
                check_forgettable(snapshot, *doc_id)?;
                Self::Numbers([*doc_id].into())
            }
            Target::Conversation(id) => {
                let known =
                    catalog.conversation(*id)?.filter(|known| known.opened || known.shown_records > 0);
                Self::Conversation(
                    known.context("there is no such conversation; `summa list` shows them")?.id,
                )
            }
            // The catalog knows only a conversation's latest project, so the log has to tell whether there is any.
            Target::Project(project) => Self::Project(project.clone(), Mutex::default()),
            Target::Containing(text) => {
                ensure!(!text.trim().is_empty(), "the text to forget is empty, and nothing was changed");
                Self::Containing(Box::new(Finder::new(text).into_owned()))
            }
            Target::Carried(erasures) => {
                Self::Carried(erasures.iter().flat_map(|one| &one.keys).copied().collect())
            }
            Target::Everything => Self::Everything,
        })
    }

    /// Whether the selection names whole conversations. If so, erasing their copies of other conversations' messages
    /// does not erase the originals.
    pub fn takes_whole_conversations(&self) -> bool {
        matches!(self, Self::Conversation(_) | Self::Project(..) | Self::Carried(_))
    }

    pub fn names_number(&self, number: DocId) -> bool {
        match self {
            Self::Numbers(numbers) => numbers.contains(&number),
            other => matches!(other, Self::Everything),
        }
    }

    /// If a project is selected and the record says where its conversation is from here on: whether that is in the
    /// project. Where no hook saw a conversation move, only its rows tell.
    pub fn leads_into_project(&self, record: &Record) -> Option<bool> {
        let Self::Project(project, folders) = self else { return None };
        if let Meta::Fact(Fact::Opened(opened)) = &record.meta {
            return Some(opened.project == *project);
        }
        let folder = parsed_message(record).folder?;
        let mut folders = folders.lock().unwrap_or_else(PoisonError::into_inner);
        Some(
            *folders
                .entry(folder)
                .or_insert_with_key(|folder| project::of_folder(folder.as_ref()) == *project),
        )
    }

    pub fn names(&self, record: &Record) -> bool {
        match (self, &record.meta) {
            (Self::Numbers(_) | Self::Everything, _) => self.names_number(record.number),
            (Self::Conversation(id), meta) => meta.conversation() == Some(*id),
            (Self::Project(project, _), Meta::Fact(Fact::Project(link))) => names_project(link, project),
            (Self::Project(..), Meta::Row(_)) => self.leads_into_project(record) == Some(true),
            (Self::Project(project, _), meta) => stated_project(meta) == Some(project),
            (Self::Carried(keys), _) => {
                blocklist_keys::bundle_keys(record).iter().any(|key| keys.contains(key))
            }
            (Self::Containing(finder), meta) => {
                // What is shown of a row may join texts that its bytes keep apart.
                let is_shown = || {
                    parsed_message(record)
                        .parts
                        .iter()
                        .any(|part| finder.find(part.text().as_bytes()).is_some())
                };
                record_contains(finder, meta, &record.payload) || is_shown()
            }
        }
    }

    /// The records that it may name, and the damaged ones that it could not rule out, in order.
    pub fn find(&self, archive: &Archive, snapshot: &Snapshot) -> Result<Vec<DocId>> {
        let end = snapshot.catalog.checkpoint();
        let mut found = match self {
            Self::Numbers(numbers) => numbers.iter().copied().collect(),
            Self::Conversation(id) => snapshot.catalog.numbers(*id)?,
            Self::Everything => (1..=end.0).map(DocId).collect(),
            Self::Project(..) | Self::Containing(_) | Self::Carried(_) => self.scan(archive, end)?,
        };
        found.sort_unstable();
        Ok(found)
    }

    /// Reads the whole log, on every core.
    fn scan(&self, archive: &Archive, end: DocId) -> Result<Vec<DocId>> {
        let next = AtomicU64::new(0);
        let work = || -> Result<Vec<DocId>> {
            let (reader, mut found) = (archive.log.reader()?, Vec::new());
            loop {
                let after = next.fetch_add(RECORDS_PER_TASK, Ordering::Relaxed);
                if after >= end.0 {
                    return Ok(found);
                }
                ensure!(!archive.is_stopped(), "stopped; nothing was erased");
                archive.progress("Searching the log")(after, end.0);
                let last = end.0.min(after + RECORDS_PER_TASK);
                for scanned in reader.scan(DocId(after)) {
                    let (first, reached, is_found) = match scanned? {
                        Scanned::Record(record) => (record.number, record.number, self.names(&record)),
                        Scanned::Damage(damage) => (damage.numbers.0, damage.numbers.1, true),
                    };
                    found.extend((first.0..=reached.0.min(last)).filter(|_| is_found).map(DocId));
                    if reached.0 >= last {
                        break;
                    }
                }
            }
        };
        std::thread::scope(|scope| {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            let workers: Vec<_> = (0..cores.min(MOST_THREADS)).map(|_| scope.spawn(work)).collect();
            let found =
                workers.into_iter().map(|worker| worker.join().map_err(|_| anyhow!("the search failed"))?);
            Ok(found.collect::<Result<Vec<_>>>()?.concat())
        })
    }
}

pub fn parsed_message(record: &Record) -> Message {
    match &record.meta {
        Meta::Row(row) => hosts::parse(&row.host, &record.payload, &mut Memory::new()),
        _ => Message::default(),
    }
}

fn names_project(link: &ProjectLink, named: &String) -> bool {
    match link {
        ProjectLink::Repository { project, .. } => project == named,
        ProjectLink::Moved { from, to } => from == named || to == named,
    }
}

/// The project that the record itself gives.
pub fn stated_project(meta: &Meta) -> Option<&String> {
    match meta {
        Meta::Document(document) | Meta::Stub(Stub::Dropped(document, _)) => Some(&document.project),
        Meta::Fact(Fact::Opened(opened)) => Some(&opened.project),
        Meta::Fact(Fact::Usage(usage)) => Some(&usage.project),
        Meta::Fact(Fact::Project(ProjectLink::Repository { project, .. })) => Some(project),
        _ => None,
    }
}

fn check_forgettable(snapshot: &Snapshot, doc_id: DocId) -> Result<()> {
    let record = match snapshot.log.get(doc_id) {
        Err(LogError::Damaged(_)) => return Ok(()),
        found => found?,
    };
    match record.map(|record| record.meta) {
        None => {
            bail!("there is no doc_id {doc_id}, and nothing was changed; a search gives each hit's doc_id")
        }
        Some(Meta::Row(_) | Meta::Document(_) | Meta::Summary(_) | Meta::Stub(Stub::Dropped(..))) => Ok(()),
        Some(Meta::Stub(Stub::Erased | Stub::ErasedRow(_))) => bail!("doc_id {doc_id} is forgotten already"),
        Some(_) => {
            bail!("doc_id {doc_id} holds no text, and nothing was changed; a search gives each hit's doc_id")
        }
    }
}
