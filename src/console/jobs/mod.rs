//! Work that takes a while: how far it is, how to stop it, and how it ended.
//!
//! An outcome waits until some page has shown it, even if that page belongs to a later console.

mod carried;
mod loads;
mod memo;
mod outcome;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};

use self::carried::Carried;
pub use self::loads::{Loading, Loads, Progress};
use self::memo::Memo;
pub use self::outcome::{Outcome, Tone};
use super::html::{Link, words};
use super::locked;
use crate::archive::Archive;
use crate::config::DataFolder;

#[derive(Clone)]
pub struct Job {
    pub id: usize,
    pub title: &'static str,
    /// The unfinished stages, with the one that reported last at the end. Stages can nest, as when writing a summary
    /// updates the catalog.
    pub stages: Vec<Progress>,
    pub outcome: Option<Outcome>,
    /// The page that shows its outcome.
    pub back: Link,
    stop: Arc<AtomicBool>,
}

impl Job {
    pub fn is_stopping(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub fn link(&self) -> Link {
        Link::to("work").with("id", self.id)
    }
}

struct Slot {
    job: Job,
    is_unseen: bool,
    memo: Option<Memo>,
}

pub struct Jobs {
    /// A job's id is its place here.
    slots: Mutex<Vec<Slot>>,
    ended: Condvar,
    folder: DataFolder,
    pub carried: Carried,
}

impl Jobs {
    pub fn new(folder: &DataFolder) -> Self {
        let (slots, ended, carried) = Default::default();
        let jobs = Self { slots, ended, folder: folder.clone(), carried };
        for (memo, outcome) in Memo::inherited(folder) {
            let notes = vec!["This is from an earlier console.".to_owned()];
            jobs.add("", Link::to("./"), Some(Outcome { notes, ..outcome }), Some(memo));
        }
        jobs
    }

    pub fn start(
        self: &Arc<Self>,
        title: &'static str,
        back: Link,
        archive: Archive,
        work: impl FnOnce(&Archive) -> Result<Outcome> + Send + 'static,
    ) -> Job {
        let cut_short = format!("{title} was cut short when the console ended. Start it again to finish it.");
        // The work runs even if no memo can be written, since on a full disk it may be what frees space.
        let memo = Memo::create(&self.folder, &Outcome::partial(cut_short, Vec::new())).ok();
        let job = self.add(title, back, None, memo);
        let (id, jobs, watched) = (job.id, self.clone(), self.clone());
        let archive =
            archive.stopping_on(job.stop.clone()).reporting_to(Arc::new(move |stage, done, total| {
                let stages = &mut locked(&watched.slots)[id].job.stages;
                stages.retain(|earlier| earlier.stage != stage);
                stages.extend((done < total).then(|| Progress { stage: stage.to_owned(), done, total }));
            }));
        std::thread::spawn(move || {
            let ended = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&archive)));
            let ended =
                ended.unwrap_or_else(|_| Err(anyhow!("it crashed; `summa verify` checks the archive")));
            let outcome = ended.unwrap_or_else(|error| match archive.is_stopped() {
                true => Outcome::partial(format!("{title} was stopped."), vec![words::error(&error)]),
                false => Outcome::failed(format!("{title} failed."), vec![words::error(&error)]),
            });
            let slot = &mut locked(&jobs.slots)[id];
            let _ = slot.memo.as_mut().map(|memo| memo.write(&outcome));
            slot.job.outcome = Some(outcome);
            jobs.ended.notify_all();
        });
        job
    }

    /// Keeps the outcome of work that is already done, and returns the link that shows it.
    pub fn keep(&self, back: Link, outcome: Outcome) -> Link {
        self.add("", back, Some(outcome), None).back
    }

    fn add(&self, title: &'static str, back: Link, outcome: Option<Outcome>, memo: Option<Memo>) -> Job {
        let mut slots = locked(&self.slots);
        let id = slots.len();
        let job =
            Job { id, title, stages: Vec::new(), outcome, back: back.with("done", id), stop: Arc::default() };
        slots.push(Slot { job: job.clone(), is_unseen: true, memo });
        job
    }

    /// The job once it has ended, or as it is after `limit`.
    pub fn wait(&self, id: usize, limit: Duration) -> Option<Job> {
        let is_running = |slots: &mut Vec<Slot>| slots.get(id).is_some_and(|slot| slot.job.outcome.is_none());
        let waited = self.ended.wait_timeout_while(locked(&self.slots), limit, is_running);
        waited.unwrap_or_else(PoisonError::into_inner).0.get(id).map(|slot| slot.job.clone())
    }

    pub fn stop(&self, job: &Job) {
        job.stop.store(true, Ordering::Relaxed);
    }

    pub fn running(&self) -> Vec<Job> {
        let slots = locked(&self.slots);
        slots.iter().filter(|slot| slot.job.outcome.is_none()).map(|slot| slot.job.clone()).collect()
    }

    /// The outcomes for a page to show: that of the job `asked` first, and then each that no page has shown.
    pub fn deliver(&self, asked: Option<usize>) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        for slot in locked(&self.slots).iter_mut() {
            let is_asked = Some(slot.job.id) == asked;
            let Some(outcome) = slot.job.outcome.clone().filter(|_| is_asked || slot.is_unseen) else {
                continue;
            };
            outcomes.insert(if is_asked { 0 } else { outcomes.len() }, outcome);
            slot.is_unseen = false;
            slot.memo.take().into_iter().for_each(Memo::discard);
        }
        outcomes
    }
}
