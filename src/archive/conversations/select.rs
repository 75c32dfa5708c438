//! Choosing conversations: by project, host and time, and by the file or commit that they touched.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::archive::caller::Caller;
use crate::archive::projects::Projects;
use crate::config::project;
use crate::hosts;
use crate::model::{ConversationId, RecordNo, Time};
use crate::projections::Snapshot;
use crate::projections::catalog::{Catalog, Conversation};
use crate::projections::session_events::{Sought, Touch};
use crate::text::chars;

pub const TIME_FORMS: &str = "give a day such as 2026-03-01, a time such as 2026-03-01T14:05:00Z, `today`, `yesterday`, or an age such as 12h, 7d or 2w";
/// Clocks differ, so a date only counts as wrong if it lies this far ahead.
const CLOCK_SLACK_SECONDS: i64 = 3600;

#[derive(Clone, Default)]
pub struct ListRequest {
    /// `None` for every project. The folders that are linked to it count too.
    pub project: Option<String>,
    pub host: Option<String>,
    pub subagents: bool,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub limit: Option<usize>,
}

#[derive(Clone, Debug)]
pub enum Subject {
    File(String),
    Commit(String),
}

pub struct Found {
    pub conversation: Conversation,
    /// The strongest action of the conversation or its subagents on the subject: an edit outranks a read.
    pub touch: Option<Touch>,
    /// The record of its latest such action. `None` if only a subagent acted.
    pub record: Option<RecordNo>,
}

impl From<Conversation> for Found {
    fn from(conversation: Conversation) -> Self {
        Self { conversation, touch: None, record: None }
    }
}

impl Found {
    /// Such as `edited it at record 12`.
    pub fn deed(&self) -> Option<String> {
        let verb = self.touch?.verb();
        Some(self.record.map_or_else(
            || format!("a subagent {verb} it"),
            |record| format!("{verb} it at record {record}"),
        ))
    }
}

impl Subject {
    /// A path inside the caller's project is made relative to the project's folder, so that it also matches in
    /// worktrees and after a rename. A loose name that is not on disk is matched as typed.
    pub fn of(file: Option<&str>, commit: Option<&str>, caller: &Caller) -> Result<Option<Self>> {
        ensure!(file.is_none() || commit.is_none(), "give a file or a commit, not both");
        let file = file.map(|typed| {
            let path = project::resolved_from(&caller.folder, typed);
            let is_exact = path.exists()
                || Path::new(typed).is_absolute()
                || typed.starts_with(['~', '.']) && typed.contains('/');
            let folders = project::worktrees(&caller.project);
            let inner = folders
                .iter()
                .filter_map(|folder| path.strip_prefix(folder).ok())
                .min_by_key(|inner| inner.as_os_str().len());
            let exact = inner.filter(|inner| !inner.as_os_str().is_empty()).unwrap_or(&path);
            Self::File(if is_exact { exact.to_string_lossy().into_owned() } else { typed.to_owned() })
        });
        let subject = file.or(commit.map(|hash| Self::Commit(hash.trim().to_owned())));
        subject.as_ref().map(Self::sought).transpose()?;
        Ok(subject)
    }

    fn sought(&self) -> Result<Sought> {
        match self {
            Self::File(path) => Sought::file(path)
                .with_context(|| format!("\"{}\" names no file", chars::one_line(path, 200))),
            Self::Commit(hash) => Sought::commit(hash).with_context(|| {
                format!(
                    "\"{}\" is no commit hash; give at least its first four hex digits",
                    chars::one_line(hash, 60)
                )
            }),
        }
    }

    /// Each conversation that touched the subject, with its strongest action and the latest record of that action.
    pub fn touches(&self, catalog: &Catalog) -> Result<Vec<Found>> {
        let sought = self.sought()?;
        let mut found: HashMap<ConversationId, Found> = HashMap::new();
        for (id, record, mention) in catalog.mentions(sought.term)? {
            let known = match found.entry(id) {
                std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
                std::collections::hash_map::Entry::Vacant(free) => match catalog.conversation(id)? {
                    Some(conversation) => free.insert(conversation.into()),
                    None => continue,
                },
            };
            if mention.is_of(&sought, &known.conversation.folder) {
                (known.touch, known.record) =
                    (known.touch, known.record).max((Some(mention.touch), Some(record)));
            }
        }
        Ok(found.into_values().filter(|found| found.touch.is_some() && found.conversation.opened).collect())
    }

    /// The words that complete the phrase "conversations that…".
    pub fn condition(&self) -> String {
        match self {
            Self::File(path) => format!("edited or read {}", chars::one_line(path, 200)),
            Self::Commit(hash) => format!("made commit {hash}"),
        }
    }
}

impl ListRequest {
    /// What was looked for, such as ` that made commit 1db3bcf, since 2026-03-01 00:00 +01:00`.
    pub fn conditions(&self, subject: Option<&Subject>) -> String {
        let conditions = [
            self.host.as_ref().map(|host| format!(" of {}", chars::one_line(host, 40))),
            subject.map(|subject| format!(" that {}", subject.condition())),
            self.since.map(|time| format!(" since {}", time.local())),
            self.until.map(|time| format!(" until {}", time.local())),
        ];
        conditions.into_iter().flatten().collect()
    }

    /// Keeps the conversations that match the request, and sorts them: edits before reads, then the newest first.
    fn choose(&self, catalog: &Catalog, found: &mut Vec<Found>) -> Result<()> {
        let host = self.host.as_deref().map(host_named).transpose()?;
        let projects = self
            .project
            .as_ref()
            .map(|project| Projects::load(catalog).map(|all| all.linked(project)))
            .transpose()?;
        found.retain(|Found { conversation, .. }| {
            shows_something(conversation)
                && projects.as_ref().is_none_or(|projects| projects.contains(&conversation.project))
                && host.is_none_or(|host| host == conversation.host)
                && self.since.is_none_or(|since| conversation.updated >= since)
                && self.until.is_none_or(|until| conversation.created <= until)
                && (self.subagents || listed_parent(catalog, conversation).is_none())
        });
        found.sort_by_key(|found| Reverse((found.touch, found.conversation.updated, found.conversation.id)));
        Ok(())
    }
}

fn shows_something(conversation: &Conversation) -> bool {
    conversation.shown_records > 0 || (conversation.opened && conversation.fork.is_some())
}

/// The parent under which a subagent is listed. `None` if the parent has nothing to show, so the subagent is listed
/// alone.
fn listed_parent(catalog: &Catalog, conversation: &Conversation) -> Option<Conversation> {
    catalog.conversation(conversation.parent?).ok()?.filter(shows_something)
}

pub(super) fn is_in_future(conversation: &Conversation) -> bool {
    conversation.updated > Time::now().plus_seconds(CLOCK_SLACK_SECONDS)
}

/// The host or format that a name, a title or a short name means.
pub fn host_named(typed: &str) -> Result<&'static str> {
    hosts::format_called(typed).map_or_else(|| Ok(hosts::host(typed)?.name()), |format| Ok(format.name()))
}

/// Conversations with something to show, newest first. One matches a period if the time from its first message to its
/// last overlaps the period.
pub fn list(catalog: &Catalog, request: &ListRequest) -> Result<Vec<Conversation>> {
    let mut found = catalog.conversations()?.into_iter().map(Found::from).collect();
    request.choose(catalog, &mut found)?;
    Ok(found.into_iter().map(|found| found.conversation).take(request.limit.unwrap_or(usize::MAX)).collect())
}

/// As [`list`], but only those that touched the subject, and that have a message within the period.
pub fn find(snapshot: &Snapshot, request: &ListRequest, subject: Option<&Subject>) -> Result<Vec<Found>> {
    if let (Some(since), Some(until)) = (request.since, request.until) {
        ensure!(
            since <= until,
            "the period ends at {}, before its start at {}",
            until.local(),
            since.local()
        );
    }
    let catalog = &snapshot.catalog;
    let mut found = match subject {
        Some(subject) => with_parents(catalog, subject.touches(catalog)?),
        None => catalog.conversations()?.into_iter().map(Found::from).collect(),
    };
    request.choose(catalog, &mut found)?;
    let active = found.into_iter().filter(|found| was_active(snapshot, &found.conversation, request));
    Ok(active.take(request.limit.unwrap_or(usize::MAX)).collect())
}

/// What a subagent did counts for the conversation that started it too.
fn with_parents(catalog: &Catalog, found: Vec<Found>) -> Vec<Found> {
    const MOST_DEPTH: usize = 8;
    let mut all = Vec::new();
    for own in found {
        let parents = std::iter::successors(listed_parent(catalog, &own.conversation), |child| {
            listed_parent(catalog, child)
        });
        all.extend(parents.take(MOST_DEPTH).map(|conversation| Found {
            conversation,
            touch: own.touch,
            record: None,
        }));
        all.push(own);
    }
    all.sort_by_key(|found| (found.conversation.id, Reverse((found.touch, found.record))));
    all.dedup_by_key(|found| found.conversation.id);
    all
}

/// Whether the conversation has a message in the period. One that spans the period may have been idle throughout it.
fn was_active(snapshot: &Snapshot, conversation: &Conversation, request: &ListRequest) -> bool {
    let (Some(since), Some(until)) = (request.since, request.until) else { return true };
    if conversation.created >= since || conversation.updated <= until {
        return true;
    }
    let mut rows = snapshot.catalog.tree_rows(conversation).unwrap_or_default();
    rows.retain(|row| row.is_shown());
    let time = |record| {
        let entry = snapshot.catalog.entry(conversation.id, record).ok()??;
        snapshot.message(conversation, &entry).ok()?.time
    };
    let first = rows.partition_point(|row| time(row.record).is_some_and(|time| time < since));
    rows.get(first).and_then(|row| time(row.record)).is_none_or(|time| time <= until)
}
