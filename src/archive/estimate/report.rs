//! An estimate's totals, and their text form.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::replay::Replayed;
use crate::archive::import::Failed;
use crate::text::chars::{self, counted, grouped};

const ASSUMPTIONS: &str = "\
Assumes that the agent acts as recorded, but reads a removed text back, whole, when a call quotes from it.
Prices are the API's, with the cache. The effect on task success and on subscription limits is unmeasured.";

#[derive(Debug, Serialize)]
pub struct Estimate {
    /// How many conversations were replayed, subagents included.
    pub conversations: u64,
    pub requests: u64,
    /// Whether costs are in dollars. With uniform prices they are in millions of input tokens.
    pub in_dollars: bool,
    pub without_summa: Outcome,
    pub policies: Policies,
    pub summary_costs: SummaryCosts,
    pub left_out: LeftOut,
    pub failed: Vec<Failed>,
}

#[derive(Debug, Serialize)]
pub struct Policies {
    /// summa with the user's settings, and without the fold.
    pub defaults: Outcome,
    pub fold: Outcome,
    pub host_compaction: Outcome,
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub cost: f64,
    /// The saving as a share of the bill without summa. It is negative for a loss.
    pub saved_share: f64,
    /// The mean context, as a share of that without summa.
    pub context_share: f64,
    pub mean_context_tokens: u64,
    pub read_backs: u64,
    pub folds: u64,
    pub host_compactions: u64,
}

/// What each writer of summaries would add, as a share of the bill without summa.
#[derive(Debug, Serialize)]
pub struct SummaryCosts {
    pub agent: f64,
    pub own_model: f64,
    /// The host's small model, or the conversation's own where a host has none.
    pub small_model: f64,
}

/// Counts of conversations.
#[derive(Debug, Default, Serialize)]
pub struct LeftOut {
    pub without_usage: u64,
    /// Conversations with previews whose full outputs are not available.
    pub recorded_with_summa: u64,
    pub unknown_models: BTreeMap<String, u64>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    pub requests: u64,
    cost: f64,
    context: f64,
    read_backs: u64,
    folds: u64,
    compactions: u64,
}

#[derive(Default)]
pub(super) struct Sums {
    pub conversations: u64,
    pub without_summa: Sum,
    pub defaults: Sum,
    pub fold: Sum,
    pub host_compaction: Sum,
    pub no_writer: Sum,
    pub agent_writer: Sum,
    pub own_model_writer: Sum,
    pub small_model_writer: Sum,
    pub left_out: LeftOut,
}

impl Sum {
    pub fn of(requests: impl Iterator<Item = Replayed>) -> Self {
        let mut sum = Self::default();
        for Replayed { cost, context, read_back, folded, compacted } in requests {
            let [read_backs, folds, compactions] = [read_back, folded, compacted].map(u64::from);
            sum.add(Self { requests: 1, cost, context, read_backs, folds, compactions });
        }
        sum
    }

    fn add(&mut self, other: Self) {
        self.requests += other.requests;
        self.cost += other.cost;
        self.context += other.context;
        self.read_backs += other.read_backs;
        self.folds += other.folds;
        self.compactions += other.compactions;
    }
}

impl Sums {
    pub fn add(&mut self, other: &Self) {
        self.conversations += other.conversations;
        self.without_summa.add(other.without_summa);
        self.defaults.add(other.defaults);
        self.fold.add(other.fold);
        self.host_compaction.add(other.host_compaction);
        self.no_writer.add(other.no_writer);
        self.agent_writer.add(other.agent_writer);
        self.own_model_writer.add(other.own_model_writer);
        self.small_model_writer.add(other.small_model_writer);
    }

    pub fn report(self, in_dollars: bool) -> Estimate {
        let base = self.without_summa;
        let share = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };
        let outcome = |sum: Sum| Outcome {
            cost: sum.cost / 1e6,
            saved_share: share(base.cost - sum.cost, base.cost),
            context_share: share(sum.context, base.context),
            mean_context_tokens: share(sum.context, sum.requests as f64) as u64,
            read_backs: sum.read_backs,
            folds: sum.folds,
            host_compactions: sum.compactions,
        };
        let added = |sum: Sum| share(sum.cost - self.no_writer.cost, base.cost);
        Estimate {
            conversations: self.conversations,
            requests: base.requests,
            in_dollars,
            without_summa: outcome(base),
            policies: Policies {
                defaults: outcome(self.defaults),
                fold: outcome(self.fold),
                host_compaction: outcome(self.host_compaction),
            },
            summary_costs: SummaryCosts {
                agent: added(self.agent_writer),
                own_model: added(self.own_model_writer),
                small_model: added(self.small_model_writer),
            },
            left_out: self.left_out,
            failed: Vec::new(),
        }
    }
}

/// Such as `$1,204.50`.
pub fn dollars(amount: f64) -> String {
    let cents = (amount.abs() * 100.0).round() as u64;
    format!(
        "{}${}.{:02}",
        if amount < 0.0 && cents > 0 { "-" } else { "" },
        grouped(cents / 100),
        cents % 100
    )
}

/// Such as `12.3% less`, or `0.4% more` for a loss.
pub fn saving(saved_share: f64) -> String {
    format!("{:.1}% {}", saved_share.abs() * 100.0, if saved_share < 0.0 { "more" } else { "less" })
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.requests == 0 {
            return write!(
                f,
                "There is no request with a recorded usage and a price to replay.\n{}",
                self.left_out
            );
        }
        writeln!(
            f,
            "Replayed {} in {}.\n",
            counted(self.requests, "request"),
            counted(self.conversations, "conversation")
        )?;
        let mut row = |name: &str, [cost, saved, context, read_backs]: [&str; 4]| {
            writeln!(f, "{name:<26}{cost:>12}{saved:>13}{context:>14}{read_backs:>12}")
        };
        row("", ["Bill", "Difference", "Mean context", "Read-backs"])?;
        let Policies { defaults, fold, host_compaction } = &self.policies;
        let rival = format!("Host compacts at {}K", super::HOST_COMPACTION_TOKENS / 1000);
        let rows = [
            ("Without summa", &self.without_summa),
            ("With summa", defaults),
            ("With summa and the fold", fold),
            (&rival, host_compaction),
        ];
        for (index, (name, outcome)) in rows.into_iter().enumerate() {
            let cost = if self.in_dollars { dollars(outcome.cost) } else { format!("{:.2}M", outcome.cost) };
            let saved = if index == 0 { String::new() } else { saving(outcome.saved_share) };
            row(name, [&cost, &saved, &grouped(outcome.mean_context_tokens), &grouped(outcome.read_backs)])?;
        }
        if !self.in_dollars {
            writeln!(f, "The bill is in millions of tokens at the price of uncached input.")?;
        }
        write!(f, "\n{ASSUMPTIONS}\n{}", self.left_out)
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |count: u64, why: &str| match count {
            0 => Ok(()),
            _ => writeln!(f, "Left out: {} {why}.", counted(count, "conversation")),
        };
        line(self.without_usage, "with no usage recorded")?;
        line(self.recorded_with_summa, "with previews whose whole outputs are not at hand")?;
        let models: Vec<_> = self.unknown_models.keys().map(|model| chars::one_line(model, 60)).collect();
        let why = format!(
            "on a model of unknown price ({}); set `prices`, or give --write and --read",
            models.join(", ")
        );
        line(self.unknown_models.values().sum(), &why)
    }
}
