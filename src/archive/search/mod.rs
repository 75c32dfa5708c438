//! Searching the archive.

mod context;
mod hit;
mod present;
mod scan;
mod scope;

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Archive;
use super::caller::Caller;
use super::conversations::Subject;
use crate::model::{DocId, Kind, Time};
use crate::projections::Snapshot;
use crate::projections::search::{Correction, Reader, Searchable};
pub use context::Context;
use hit::Source;
pub use hit::{FileState, Hit};
pub use present::LaidOut;
pub use scan::Scan;
use scope::Scope;

pub const DEFAULT_LIMIT: usize = 5;
/// An agent's answer grows with its limit, and must not flood its context.
const MOST_FOR_AGENT: usize = 20;
/// Hosts give up on a tool after about a minute.
const AGENT_TIME_LIMIT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Words,
    Exact,
    Regex,
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub query: String,
    pub mode: Mode,
    /// If false, only the caller's project is searched.
    pub all_projects: bool,
    /// Any name for a conversation. It is searched whatever its project, with its subagents and what it inherited.
    pub conversation: Option<String>,
    /// Only the conversations that touched this.
    pub subject: Option<Subject>,
    pub host: Option<String>,
    /// Empty for all.
    pub kinds: Vec<Kind>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub doc_id: Option<DocId>,
    /// The most hits to return. `None` means [`DEFAULT_LIMIT`].
    pub limit: Option<usize>,
}

#[derive(Debug, Default, Serialize)]
pub struct Answer {
    pub hits: Vec<Hit>,
    /// How many log records the search could not cover yet.
    pub unindexed: u64,
    #[serde(skip)]
    pub lag_cause: Option<String>,
    /// Words that found nothing as typed, and what was searched for instead.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub corrected: Vec<Correction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scan: Option<Scan>,
    /// What was searched, in words.
    #[serde(skip)]
    pub scope: String,
    /// The search was limited to a project and not to a conversation or record, so searching all projects may find
    /// more.
    #[serde(skip)]
    pub may_widen: bool,
    /// The folders of the caller's project.
    #[serde(skip)]
    own_projects: Vec<String>,
}

impl Archive {
    /// Indexes what is new first, however long that takes, unless another process is at it.
    pub fn search(&self, caller: &Caller, request: &Request) -> Result<Answer> {
        self.search_within(caller, request, self.lock_wait)
    }

    /// The plain-text answer of the agent's `search` and `lcm_find`.
    pub fn search_for_agent(&self, caller: &Caller, request: &Request) -> Result<String> {
        let request =
            Request { limit: request.limit.map(|limit| limit.clamp(1, MOST_FOR_AGENT)), ..request.clone() };
        let answer = self.search_within(caller, &request, AGENT_TIME_LIMIT)?;
        let laid_out = answer.for_agent(caller);
        self.count_hits_read_back(caller, &answer, &laid_out.shown_chars);
        Ok(laid_out.text)
    }

    /// Counts what an agent was shown of each hit against the saving.
    pub fn count_hits_read_back(&self, caller: &Caller, answer: &Answer, shown_chars: &[usize]) {
        let mut documents =
            answer.hits.iter().zip(shown_chars).filter(|(hit, _)| hit.label.is_some()).peekable();
        if let Some(Ok(snapshot)) = documents.peek().map(|_| self.snapshot()) {
            documents.for_each(|(hit, chars)| self.count_read_back(caller, &snapshot, hit.doc_id, *chars));
        }
    }

    fn search_within(&self, caller: &Caller, request: &Request, time_limit: Duration) -> Result<Answer> {
        let is_blank = if request.mode == Mode::Words {
            request.query.trim().is_empty()
        } else {
            request.query.is_empty()
        };
        ensure!(!is_blank, "the query is empty; give some words to look for");
        let pattern = scan::pattern(request)?;
        self.collect_recent()?;
        self.search_index().mending(|| {
            let (index, lag) = self.search_index().current(time_limit)?;
            if lag.records > 0 {
                self.start_maintenance();
            }
            let snapshot = self.snapshot()?;
            let scope = Scope::of(&snapshot, caller, request)?;
            let limit = request.limit.unwrap_or(DEFAULT_LIMIT);
            let mut answer = match &pattern {
                _ if scope.is_empty => Answer::default(),
                Some(pattern) => scan::scan(&snapshot, &index, pattern, &scope, limit)?,
                None => by_words(&snapshot, &index, &request.query, &scope, limit)?,
            };
            self.complete_hits(&mut answer.hits, &scope.filter);
            answer.hits.iter_mut().for_each(|hit| hit.context = Context::of(&snapshot, hit));
            let may_widen = !scope.filter.projects.is_empty() && request.doc_id.is_none();
            let Scope { words: scope, own_projects, .. } = scope;
            Ok(Answer {
                unindexed: lag.records,
                lag_cause: lag.cause,
                scope,
                may_widen,
                own_projects,
                ..answer
            })
        })
    }
}

fn by_words(snapshot: &Snapshot, index: &Reader, query: &str, scope: &Scope, limit: usize) -> Result<Answer> {
    let mut sources = HashMap::new();
    let (matches, corrected) = index.search(query, &scope.filter, limit, &mut |doc_id, examine| {
        if let Some(view) = scope.open(snapshot, doc_id) {
            examine(&Searchable::of(&view));
            sources.insert(doc_id, Source::of(&view));
        }
    })?;
    let hits = matches.into_iter().filter_map(|found| Some(sources.get(&found.doc_id)?.hit(found))).collect();
    Ok(Answer { hits, corrected, ..Answer::default() })
}
