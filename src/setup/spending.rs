//! The two choices that change the bill, the fold and the writer of summaries, each with what it would cost this user.

use anyhow::Result;

use super::installation::titles;
use crate::archive::Archive;
use crate::archive::estimate::{Estimate, Estimator, Selection, SummaryCosts, saving};
use crate::config::{DataFolder, Prices, SettingsFile, Writer};
use crate::hosts::{Folds, HOSTS, Host};
use crate::model::Time;
use crate::text::chars::counted;

pub const FOLD_OPTION: &str = "fold";
const RECOMMENDED_FROM_SHARE: f64 = 0.1;
const RECENT_DAYS: i64 = 30;
/// The share that each writer adds to a typical bill, for a user with no history. `docs/savings.md` says how the
/// shares were measured.
const TYPICAL_COSTS: SummaryCosts = SummaryCosts { agent: 0.041, own_model: 0.04, small_model: 0.008 };

pub struct WriterChoice {
    pub description: String,
    /// The keys and values that it sets.
    pub settings: Vec<(String, String)>,
}

pub fn can_fold(host: &dyn Host) -> bool {
    host.profile().folds != Folds::Never
}

pub fn is_fold_undecided(folder: &DataFolder) -> Result<bool> {
    Ok(SettingsFile::read(folder)?.get("fold.enabled")?.source == "default")
}

pub fn is_writer_undecided(folder: &DataFolder) -> Result<bool> {
    let listed = SettingsFile::read(folder)?.list(&HOSTS.map(|host| host.name()))?;
    Ok(listed.iter().all(|setting| !setting.key.ends_with(".writer") || setting.source == "default"))
}

/// An estimate from the user's last 30 days, or from all history if those have no requests. `host` limits it to one
/// host, whose transcripts are read directly if the archive has no requests of it.
pub fn own_estimate(archive: &Archive, host: Option<&'static dyn Host>) -> Result<Option<Estimate>> {
    let month_ago = Time::now().plus_seconds(-RECENT_DAYS * 86_400);
    for since in [Some(month_ago), None] {
        // With models of unknown price, the usual ratios still give a share.
        for uniform_prices in [None, Some(Prices::TYPICAL)] {
            let selection = Selection { host: host.map(|host| host as _), since, project: None };
            let estimator = Estimator { settings: &archive.settings, selection, uniform_prices };
            let mut estimate = estimator.of_archive(archive)?;
            if estimate.requests == 0 && host.is_some() {
                estimate = estimator.of_files(&[]);
            }
            if estimate.requests > 0 {
                return Ok(Some(estimate));
            } else if estimate.left_out.unknown_models.is_empty() {
                break;
            }
        }
    }
    Ok(None)
}

pub fn describe_fold(estimate: Option<&Estimate>, hosts: &[&dyn Host]) -> String {
    let mut text =
        "The fold replaces old context with a ledger when that pays; the rest stays one lookup away.\n"
            .to_owned();
    text += &match estimate {
        Some(Estimate { policies, conversations, in_dollars, .. }) => format!(
            "  Replayed on {} of yours{}, the bill is {} with it,\n  and {} with the host's own compaction at 120K instead.\n  {}\n",
            counted(conversations, "conversation"),
            if *in_dollars { "" } else { " at the usual price ratios" },
            saving(policies.fold.saved_share),
            saving(policies.host_compaction.saved_share),
            if policies.fold.saved_share >= RECOMMENDED_FROM_SHARE { "The fold is recommended." } else { "The fold saves too little to recommend." },
        ),
        None => "  There is no history to estimate it on yet. Long conversations gain, and short ones hardly do.\n".into(),
    };
    for host in hosts {
        if let Folds::BetweenTurns { mid_turn_at } = host.profile().folds {
            text += &format!(
                "  It sets {}'s compaction threshold to {}K tokens.\n",
                host.title(),
                mid_turn_at / 1000
            );
        }
    }
    text + "  Its effect on task success is unmeasured."
}

/// The summary writers to offer. The first choice, which is the default, is no writer.
pub fn writer_choices(estimate: Option<&Estimate>, hosts: &[&dyn Host]) -> Vec<WriterChoice> {
    let costs = estimate.map_or(&TYPICAL_COSTS, |estimate| &estimate.summary_costs);
    let whose = if estimate.is_some() { "your" } else { "a typical" };
    let adds = |share: f64| format!("adds {:.1}% to {whose} bill", share * 100.0);
    let choice = |description: String, writer: Writer| WriterChoice {
        description,
        settings: vec![("summary.writer".into(), writer.name().into())],
    };
    let mut choices = vec![choice("Nobody: digests stand in, at no cost".into(), Writer::Off)];

    let with_small_model: Vec<_> =
        hosts.iter().copied().filter(|host| host.small_model().is_some()).collect();
    if !with_small_model.is_empty() {
        let description = format!(
            "A small model on your login ({}): {} (recommended)",
            titles(&with_small_model),
            adds(costs.small_model)
        );
        let mut small = choice(description, Writer::Off);
        for host in with_small_model {
            let values = [("writer", Writer::Host.name()), ("model", host.small_model().unwrap_or_default())];
            small.settings.extend(
                values.map(|(field, value)| (format!("hosts.{}.{field}", host.name()), value.to_owned())),
            );
        }
        choices.push(small);
    }
    choices.push(choice(
        format!("The conversation's own model, in the background: {}", adds(costs.own_model)),
        Writer::Host,
    ));
    choices.push(choice(format!("The agent, between its steps: {}", adds(costs.agent)), Writer::Agent));
    choices
}
