//! The bill as the hosts recorded it, beside what it would have been without summa.
//!
//! Both sides of a saving come from the same replay, once as recorded and once with summa taken out. So the replay's
//! own error cancels, and a conversation that summa never touched shows no saving.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::AddAssign;

use anyhow::Result;
use jiff::civil::Date;
use serde::Serialize;

use crate::archive::Archive;
use crate::archive::estimate::pricing::{Pricing, recorded_cost};
use crate::archive::estimate::quotes::Quotes;
use crate::archive::estimate::recording::Recording;
use crate::archive::estimate::replay::{Replayed, replay};
use crate::archive::estimate::scenario::Scenario;
use crate::archive::estimate::transcript::{Counted, Transcript};
use crate::archive::estimate::{Selection, parallel};
use crate::config::{Prices, Writer};
use crate::model::{RecordNo, Time};
use crate::projections::Snapshot;
use crate::projections::catalog::{Conversation, UsageBucket};

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Bill {
    pub requests: u64,
    pub tokens: Tokens,
    /// The cost of all requests whose model has a price, plus that of background summaries.
    pub dollars: f64,
    /// The part of `dollars` that was spent with summa running. The next field is what it would have cost without
    /// summa.
    pub dollars_with_summa: f64,
    pub dollars_without_summa: f64,
    /// The saving as a share of the cost without summa: negative for a loss, and `None` if nothing ran with summa. If
    /// no model has a price, it is computed with `Prices::TYPICAL`.
    pub saved_share: Option<f64>,
    #[serde(skip)]
    unpriced_with_summa: f64,
    #[serde(skip)]
    unpriced_without_summa: f64,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tokens {
    pub uncached_input: u64,
    pub cache_write: u64,
    pub cache_read: u64,
    pub output: u64,
}

#[derive(Debug, Default, Serialize)]
pub struct Bills {
    #[serde(flatten)]
    pub total: Bill,
    /// The local days that had requests.
    pub by_day: BTreeMap<Date, Bill>,
    /// The dearest first. A subagent counts toward the conversation that started it.
    pub by_conversation: Vec<ConversationBill>,
    pub conversations_without_usage: u64,
    pub unknown_models: BTreeSet<String>,
}

#[derive(Debug, Serialize)]
pub struct ConversationBill {
    pub code: String,
    pub title: String,
    pub host: String,
    #[serde(flatten)]
    pub bill: Bill,
}

/// The size of the context at one request.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct RequestSize {
    pub record: RecordNo,
    pub time: Option<Time>,
    pub tokens: u64,
    pub tokens_without_summa: u64,
    /// The record of a fold, or of the host's own compaction, that came just before the request.
    pub fold: Option<RecordNo>,
    pub host_compaction: Option<RecordNo>,
}

/// One conversation, replayed both ways.
struct Comparison {
    recording: Recording,
    prices: Vec<Prices>,
    /// A model that has no known price. If it is set, `prices` holds `Prices::TYPICAL`.
    unknown_model: Option<String>,
    /// For each step, with summa and without. Empty if summa did not run.
    replayed: Vec<(Replayed, Replayed)>,
}

impl Archive {
    pub fn bills(&self, snapshot: &Snapshot, selection: &Selection) -> Result<Bills> {
        self.bills_of(snapshot, &selection.conversations(&snapshot.catalog)?, selection)
    }

    pub(super) fn bills_of(
        &self,
        snapshot: &Snapshot,
        conversations: &[Conversation],
        selection: &Selection,
    ) -> Result<Bills> {
        let (mut bills, mut by_conversation) = (Bills::default(), HashMap::<_, Bill>::new());
        let counted = Counted::load(snapshot)?;
        let priced = parallel::map::<_, Result<_>>(conversations.iter().collect(), |conversation| {
            let usage = counted.of(conversation.id);
            let Some(comparison) = self.compare(snapshot, conversation, usage)? else { return Ok(None) };
            Ok(Some((
                self.days(snapshot, conversation, usage, &comparison, selection)?,
                comparison.unknown_model,
            )))
        });
        let parents: HashMap<_, _> =
            conversations.iter().filter_map(|known| Some((known.id, known.parent?))).collect();
        for (conversation, priced) in conversations.iter().zip(priced) {
            let Some((days, unknown_model)) = priced? else {
                bills.conversations_without_usage += 1;
                continue;
            };
            bills.unknown_models.extend(unknown_model);
            let ancestors = std::iter::successors(Some(conversation.id), |id| parents.get(id).copied());
            let main = ancestors.take(parents.len() + 1).last().unwrap_or(conversation.id);
            for (day, bill) in days {
                bills.total += bill;
                *bills.by_day.entry(day).or_default() += bill;
                *by_conversation.entry(main).or_default() += bill;
            }
        }
        for (id, bill) in by_conversation {
            let Some(known) = snapshot.catalog.conversation(id)? else { continue };
            let title = known.title().to_owned();
            bills.by_conversation.push(ConversationBill { code: known.code, title, host: known.host, bill });
        }
        bills.by_conversation.sort_by(|one, other| {
            other.bill.dollars.total_cmp(&one.bill.dollars).then(one.code.cmp(&other.code))
        });
        Ok(bills)
    }

    /// Empty if the host recorded no usage.
    pub fn request_sizes(
        &self,
        snapshot: &Snapshot,
        conversation: &Conversation,
    ) -> Result<Vec<RequestSize>> {
        let counted = Counted::load(snapshot)?;
        let Some(Comparison { recording, replayed, .. }) =
            self.compare(snapshot, conversation, counted.of(conversation.id))?
        else {
            return Ok(Vec::new());
        };
        let sizes = recording.steps.iter().enumerate().map(|(index, step)| {
            let spared = replayed.get(index).map_or(0.0, |(with, without)| without.context - with.context);
            let replaced =
                |is_fold| step.compaction.filter(|found| found.is_fold == is_fold).map(|found| found.record);
            RequestSize {
                record: step.record,
                time: step.time,
                tokens: step.usage.input(),
                tokens_without_summa: (step.usage.input() as f64 + spared).round() as u64,
                fold: replaced(true),
                host_compaction: replaced(false),
            }
        });
        Ok(sizes.collect())
    }

    fn compare(
        &self,
        snapshot: &Snapshot,
        conversation: &Conversation,
        usage: &[UsageBucket],
    ) -> Result<Option<Comparison>> {
        let mut transcript = Transcript::of_archive(snapshot, conversation, usage)?;
        let Some(recording) = Recording::new(&mut transcript) else { return Ok(None) };
        let (prices, unknown_model) = match Pricing::Table(&self.settings.prices).of_steps(&recording) {
            Ok(prices) => (prices, None),
            Err(model) => (vec![Prices::TYPICAL; recording.steps.len()], Some(model)),
        };
        let mut replayed = Vec::new();
        if transcript.had_summa || self.session_state(conversation.id).is_some() || recording.shows_summa() {
            // The read-backs that really happened are in the recording, so none are added.
            let run = |recording| replay(recording, &Quotes::default(), &prices, Scenario::default());
            let without_summa = recording.clone().without_summa(&transcript);
            replayed.extend(run(&recording).into_iter().zip(run(&without_summa)));
        }
        Ok(Some(Comparison { recording, prices, unknown_model, replayed }))
    }

    fn days(
        &self,
        snapshot: &Snapshot,
        conversation: &Conversation,
        counted: &[UsageBucket],
        comparison: &Comparison,
        selection: &Selection,
    ) -> Result<BTreeMap<Date, Bill>> {
        let Comparison { recording, prices, unknown_model, replayed } = comparison;
        let mut days = BTreeMap::<_, Bill>::new();
        let mut count = |time: Time, bill: Bill| {
            if selection.counts(Some(time)) {
                let bill = if unknown_model.is_some() { bill.unpriced() } else { bill };
                *days.entry(time.local_day()).or_default() += bill;
            }
        };
        for (index, (step, prices)) in recording.steps.iter().zip(prices).enumerate() {
            let usage = &step.usage;
            let tokens = Tokens {
                uncached_input: usage.uncached_input,
                cache_write: usage.cache_write,
                cache_read: usage.cache_read,
                output: usage.output,
            };
            let dollars = recorded_cost(usage, usage.output as f64, prices) / 1e6;
            let mut bill = Bill { requests: 1, tokens, dollars, ..Bill::default() };
            if let Some((with, without)) = replayed.get(index) {
                // The replay also has the host's compaction requests, whose usage hosts do not record.
                bill.dollars = if with.compacted { dollars.max(with.cost / 1e6) } else { dollars };
                bill.dollars_with_summa = bill.dollars;
                bill.dollars_without_summa = bill.dollars + (without.cost - with.cost) / 1e6;
            }
            count(step.time.unwrap_or(conversation.updated), bill);
        }

        // Adds the cost of background summaries. Those that the agent wrote are already part of its requests.
        let summaries = snapshot.catalog.summaries(conversation.id)?;
        let model = summaries
            .iter()
            .rev()
            .find_map(|entry| entry.summary.model.as_deref())
            .or(self.settings.model(&conversation.host));
        let own = model.and_then(|model| self.settings.prices.of(model)).filter(|_| unknown_model.is_none());
        let writer = own.or(prices.last().copied()).unwrap_or(Prices::TYPICAL);
        for bucket in counted {
            let totals = bucket.totals;
            if bucket.tool != Writer::Agent.name() && totals.writer_tokens() > 0 {
                let dollars = (totals.writer_input_tokens as f64 * writer.input
                    + totals.writer_output_tokens as f64 * writer.output)
                    / 1e6;
                count(bucket.hour, Bill { dollars, dollars_with_summa: dollars, ..Bill::default() });
            }
        }
        Ok(days)
    }
}

impl Bill {
    /// The same amounts, as multiples of an unknown price rather than dollars.
    fn unpriced(self) -> Self {
        let (unpriced_with_summa, unpriced_without_summa) =
            (self.dollars_with_summa, self.dollars_without_summa);
        Self {
            requests: self.requests,
            tokens: self.tokens,
            unpriced_with_summa,
            unpriced_without_summa,
            ..Self::default()
        }
    }
}

impl AddAssign for Bill {
    fn add_assign(&mut self, other: Self) {
        let add = |sum: &mut u64, more: u64| *sum = sum.saturating_add(more);
        add(&mut self.requests, other.requests);
        add(&mut self.tokens.uncached_input, other.tokens.uncached_input);
        add(&mut self.tokens.cache_write, other.tokens.cache_write);
        add(&mut self.tokens.cache_read, other.tokens.cache_read);
        add(&mut self.tokens.output, other.tokens.output);
        self.dollars += other.dollars;
        self.dollars_with_summa += other.dollars_with_summa;
        self.dollars_without_summa += other.dollars_without_summa;
        self.unpriced_with_summa += other.unpriced_with_summa;
        self.unpriced_without_summa += other.unpriced_without_summa;
        let share = |with: f64, without: f64| (without > 0.0).then(|| 1.0 - with / without);
        self.saved_share = share(self.dollars_with_summa, self.dollars_without_summa)
            .or(share(self.unpriced_with_summa, self.unpriced_without_summa));
    }
}
