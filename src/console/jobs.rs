//! Work that takes a while: how far it is, and how it ended.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;

use super::html::Link;
use super::locked;
use crate::archive::{Archive, Reporter};

/// What a change came to. It outlives its request, so it must hold no stored text.
#[derive(Clone)]
pub struct Outcome {
    pub is_good: bool,
    pub headline: String,
    pub notes: Vec<String>,
}

impl Outcome {
    pub fn good(headline: impl Into<String>, notes: Vec<String>) -> Self {
        Self { is_good: true, headline: headline.into(), notes }
    }

    pub fn failed(headline: impl Into<String>, notes: Vec<String>) -> Self {
        Self { is_good: false, ..Self::good(headline, notes) }
    }
}

#[derive(Clone, serde::Serialize)]
pub struct Progress {
    pub stage: String,
    pub done: u64,
    pub total: u64,
}

#[derive(Clone)]
pub struct Job {
    pub title: &'static str,
    /// The unfinished ones, the latest last. One stage runs inside another, as when each summary updates the catalog.
    pub stages: Vec<Progress>,
    pub outcome: Option<Outcome>,
    /// The page that shows its outcome.
    pub back: Link,
}

#[derive(Default)]
pub struct Jobs {
    /// A job's id is its place here.
    jobs: Mutex<Vec<Job>>,
    ended: Condvar,
    /// The requests that are being answered. One may be waiting for the catalog or the index.
    loads: Mutex<BTreeMap<u64, Option<Progress>>>,
}

impl Jobs {
    pub fn start(
        self: &Arc<Self>,
        title: &'static str,
        back: Link,
        archive: Archive,
        work: impl FnOnce(&Archive) -> Result<Outcome> + Send + 'static,
    ) -> usize {
        let id = self.add(title, back, None);
        let (jobs, watched) = (self.clone(), self.clone());
        let archive = archive.reporting_to(Arc::new(move |stage, done, total| {
            let stages = &mut locked(&watched.jobs)[id].stages;
            stages.retain(|earlier| earlier.stage != stage);
            stages.extend((done < total).then(|| Progress { stage: stage.to_owned(), done, total }));
        }));
        std::thread::spawn(move || {
            let ended = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&archive)));
            let outcome = ended
                .unwrap_or_else(|_| Err(anyhow::anyhow!("it crashed; `summa verify` checks the archive")))
                .unwrap_or_else(|error| {
                    Outcome::failed(format!("{title} failed."), vec![format!("{error:#}")])
                });
            locked(&jobs.jobs)[id].outcome = Some(outcome);
            jobs.ended.notify_all();
        });
        id
    }

    /// Keeps the outcome of work that is already done, and returns the link that shows it.
    pub fn keep(&self, back: Link, outcome: Outcome) -> Link {
        let id = self.add("", back, Some(outcome));
        locked(&self.jobs)[id].back.clone()
    }

    fn add(&self, title: &'static str, back: Link, outcome: Option<Outcome>) -> usize {
        let mut jobs = locked(&self.jobs);
        let id = jobs.len();
        jobs.push(Job { title, stages: Vec::new(), outcome, back: back.with("done", id) });
        id
    }

    /// The job once it has ended, or as it is after `patience`.
    pub fn wait(&self, id: usize, patience: Duration) -> Option<Job> {
        let is_running = |jobs: &mut Vec<Job>| jobs.get(id).is_some_and(|job| job.outcome.is_none());
        let waited = self.ended.wait_timeout_while(locked(&self.jobs), patience, is_running);
        waited.unwrap_or_else(PoisonError::into_inner).0.get(id).cloned()
    }

    /// Each with its id.
    pub fn running(&self) -> Vec<(usize, &'static str)> {
        let jobs = locked(&self.jobs);
        jobs.iter()
            .enumerate()
            .filter(|(_, job)| job.outcome.is_none())
            .map(|(id, job)| (id, job.title))
            .collect()
    }

    pub fn is_busy(&self) -> bool {
        !self.running().is_empty() || !locked(&self.loads).is_empty()
    }

    pub fn loading(self: &Arc<Self>) -> Loading {
        let mut loads = locked(&self.loads);
        let id = loads.last_key_value().map_or(0, |(last, _)| last + 1);
        loads.insert(id, None);
        Loading { jobs: self.clone(), id }
    }

    /// How far the newest slow page is.
    pub fn load_progress(&self) -> Option<Progress> {
        locked(&self.loads).values().flatten().next_back().cloned()
    }
}

/// A request, for as long as it is being answered.
pub struct Loading {
    jobs: Arc<Jobs>,
    id: u64,
}

impl Loading {
    pub fn reporter(&self) -> Reporter {
        let (jobs, id) = (self.jobs.clone(), self.id);
        Arc::new(move |stage, done, total| {
            if let Some(progress) = locked(&jobs.loads).get_mut(&id) {
                *progress = Some(Progress { stage: stage.to_owned(), done, total });
            }
        })
    }
}

impl Drop for Loading {
    fn drop(&mut self) {
        locked(&self.jobs.loads).remove(&self.id);
    }
}
