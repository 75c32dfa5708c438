//! What history would have cost with summa, with the fold, and with the host's own earlier compaction.
//!
//! `recording` turns a `transcript` into requests, and `weigh` gives each block of text its tokens. `undo` removes
//! summa's effects. `replay` then prices the requests under each `scenario`, and charges a read-back whenever a call
//! quotes text (`quotes`) that has left the `context`. `stats` uses the same modules to price what really happened.

mod context;
pub(super) mod parallel;
pub(super) mod pricing;
pub(super) mod quotes;
pub(super) mod recording;
pub(super) mod replay;
mod report;
pub(super) mod scenario;
pub(super) mod transcript;
mod undo;
mod weigh;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use self::pricing::Pricing;
use self::quotes::Quotes;
use self::recording::Recording;
use self::replay::replay;
pub use self::report::{Estimate, LeftOut, Outcome, Policies, SummaryCosts, dollars, saving};
use self::report::{Sum, Sums};
use self::scenario::{Scenario, Summaries};
use self::transcript::{Counted, Transcript};
use super::Archive;
use super::import::Failed;
use super::import::files::{self, Candidate};
use crate::config::{Prices, Settings, Writer};
use crate::hosts::store::Store;
use crate::model::Time;
use crate::projections::catalog::{Catalog, Conversation};

/// The context size at which the host compacts, in the scenario that the fold is compared with.
pub const HOST_COMPACTION_TOKENS: u64 = 120_000;

/// Which history counts. The default is all of it.
#[derive(Clone, Default)]
pub struct Selection {
    pub project: Option<String>,
    pub host: Option<&'static dyn Store>,
    /// Earlier requests are replayed, but not counted.
    pub since: Option<Time>,
}

impl Selection {
    /// The project's folders, or `None` for every project.
    pub(super) fn folders(&self, catalog: &Catalog) -> Result<Option<Vec<String>>> {
        let projects = super::projects::Projects::load(catalog)?;
        Ok(self.project.as_ref().map(|project| projects.linked(project)))
    }

    /// Subagents are included, since their requests are on the bill too.
    pub(super) fn conversations(&self, catalog: &Catalog) -> Result<Vec<Conversation>> {
        let folders = self.folders(catalog)?;
        let mut conversations = catalog.conversations()?;
        conversations.retain(|conversation| {
            conversation.shown_records > 0
                && folders.as_ref().is_none_or(|folders| folders.contains(&conversation.project))
                && self.host.is_none_or(|host| host.name() == conversation.host)
                && self.counts(Some(conversation.updated))
        });
        conversations.sort_by_key(|conversation| (conversation.created, conversation.id));
        Ok(conversations)
    }

    pub(super) fn counts(&self, time: Option<Time>) -> bool {
        self.since.zip(time).is_none_or(|(since, time)| time >= since)
    }
}

pub struct Estimator<'a> {
    pub settings: &'a Settings,
    pub selection: Selection,
    /// Prices for every model, in place of the table.
    pub uniform_prices: Option<Prices>,
}

/// Why a conversation is not replayed.
enum Obstacle {
    NoUsage,
    MissingOutputs,
    UnknownModel(String),
}

impl Estimator<'_> {
    pub fn of_archive(&self, archive: &Archive) -> Result<Estimate> {
        let snapshot = archive.lookup()?;
        let conversations = self.selection.conversations(&snapshot.catalog)?;
        let counted = Counted::load(&snapshot)?;
        let (mut sums, mut progress) = (Sums::default(), archive.progress("Replaying"));
        for (done, batch) in (0..).step_by(parallel::BATCH).zip(conversations.chunks(parallel::BATCH)) {
            progress(done, conversations.len() as u64);
            let price = |conversation: &Conversation| {
                Ok(self.price(Transcript::of_archive(&snapshot, conversation, counted.of(conversation.id))?))
            };
            for priced in parallel::map::<_, Result<_>>(batch.iter().collect(), price) {
                sums.take(priced?);
            }
        }
        Ok(sums.report(self.uniform_prices.is_none()))
    }

    /// Reads transcripts and folders of them, or with no path the hosts' own stores. Needs no archive.
    pub fn of_files(&self, paths: &[PathBuf]) -> Estimate {
        let (mut sums, mut failed, mut seen) = (Sums::default(), Vec::new(), HashSet::new());
        let mut fail = |path: &Path, error: anyhow::Error| {
            failed.push(Failed { path: path.display().to_string(), error: format!("{error:#}") });
        };
        let candidates = files::candidates(paths, self.selection.host, &mut fail);
        for batch in candidates.chunks(parallel::BATCH) {
            let mut transcripts = Vec::new();
            for (file, read) in batch.iter().zip(parallel::map(batch.iter().collect(), read_file)) {
                transcripts.extend(read.map_err(|error| fail(&file.path, error)).unwrap_or_default());
            }
            transcripts.iter_mut().for_each(|transcript| transcript.mark_copies(&mut seen));
            transcripts.retain(|transcript| {
                transcript.rows.iter().any(|row| !row.is_copy && !row.message.parts.is_empty())
            });
            parallel::map(transcripts, |transcript| self.price(transcript))
                .into_iter()
                .for_each(|priced| sums.take(priced));
        }
        Estimate { failed, ..sums.report(self.uniform_prices.is_none()) }
    }

    fn price(&self, mut transcript: Transcript) -> Result<Sums, Obstacle> {
        let mut recording = Recording::new(&mut transcript).ok_or(Obstacle::NoUsage)?;
        if recording.lacks_outputs(&transcript) {
            return Err(Obstacle::MissingOutputs);
        } else if transcript.had_summa || recording.shows_summa() {
            recording = recording.without_summa(&transcript);
        }
        let pricing = self.uniform_prices.map_or(Pricing::Table(&self.settings.prices), Pricing::Uniform);
        let prices = pricing.of_steps(&recording).map_err(Obstacle::UnknownModel)?;
        let quotes = Quotes::find(&recording);
        let sum = |scenario| {
            let replayed = recording.steps.iter().zip(replay(&recording, &quotes, &prices, scenario));
            let counted = replayed.filter(|(step, _)| !step.is_left_out && self.selection.counts(step.time));
            Sum::of(counted.map(|(_, request)| request))
        };

        let host = recording.host.map_or("", |host| host.name());
        let in_background =
            |model: Option<&str>| Summaries::InBackground(model.and_then(|model| pricing.of_model(model)));
        let summaries = match self.settings.writer(host) {
            Writer::Off => Summaries::None,
            Writer::Agent => Summaries::ByAgent,
            Writer::Host | Writer::Api => in_background(self.settings.model(host)),
        };
        let summa = |summaries| Scenario { summa: Some(self.settings), summaries, ..Scenario::default() };
        let without_summa = sum(Scenario::default());
        Ok(Sums {
            conversations: u64::from(without_summa.requests > 0),
            without_summa,
            defaults: sum(summa(summaries)),
            fold: sum(Scenario { folds: true, ..summa(summaries) }),
            host_compaction: sum(Scenario {
                host_limit: Some(HOST_COMPACTION_TOKENS as f64),
                ..Scenario::default()
            }),
            no_writer: sum(summa(Summaries::None)),
            agent_writer: sum(summa(Summaries::ByAgent)),
            own_model_writer: sum(summa(in_background(None))),
            small_model_writer: sum(summa(in_background(recording.host.and_then(|host| host.small_model())))),
            left_out: LeftOut::default(),
        })
    }
}

fn read_file(file: &Candidate) -> Result<Vec<Transcript>> {
    let path = &std::path::absolute(&file.path)?;
    path.metadata().context("cannot read it")?;
    match files::recognise(path, file.format)? {
        Some(format) => {
            format.sources(path)?.iter().map(|source| Transcript::of_file(format, source)).collect()
        }
        None if file.expected => bail!("it is not a known host's transcript"),
        // A folder may hold bundles and a host's side files.
        None => Ok(Vec::new()),
    }
}

impl Sums {
    fn take(&mut self, priced: Result<Self, Obstacle>) {
        match priced {
            Ok(sums) => self.add(&sums),
            Err(Obstacle::NoUsage) => self.left_out.without_usage += 1,
            Err(Obstacle::MissingOutputs) => self.left_out.recorded_with_summa += 1,
            Err(Obstacle::UnknownModel(model)) => {
                *self.left_out.unknown_models.entry(model).or_default() += 1
            }
        }
    }
}
