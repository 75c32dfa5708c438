//! Connecting hosts: a host plans the change, and this shows it, carries it out and can undo it exactly.

mod apply;
mod change;
pub mod doctor;
mod installation;
mod journal;
mod ledger;
pub mod program;
pub mod settings;
pub mod spending;
mod unread;
mod version;

use std::collections::BTreeMap;

use anyhow::Result;

pub use change::Change;
use change::Direction;
pub use installation::{Installation, installed_hosts, titles, word_to_search};
use ledger::Ledger;

use crate::config::{DataFolder, Settings, SettingsFile};
use crate::hosts::connection::{Problem, Setup, Status};
use crate::hosts::{HOSTS, Host};

/// Yes or no for each offer, by name. An offer is an optional change to a host, chosen with `--with` or `--without`.
pub type Choices = BTreeMap<String, bool>;

/// Plans to connect a host, or to bring it up to date. An offer without a choice keeps its earlier answer,
/// else takes its default.
pub fn plan_connect(folder: &DataFolder, host: &'static dyn Host, choices: &Choices) -> Result<Change> {
    folder.exists()?;
    plan_connect_with(folder, host, choices, &SettingsFile::read(folder)?.settings()?)
}

/// Like [`plan_connect`], but with the given settings, which need not be saved yet.
pub fn plan_connect_with(
    folder: &DataFolder,
    host: &'static dyn Host,
    choices: &Choices,
    settings: &Settings,
) -> Result<Change> {
    journal::finish_interrupted(folder, host)?;
    let mut ledger = Ledger::read(folder, host)?;
    ledger.choices.extend(choices.clone());
    for offer in host.offers() {
        ledger.choices.entry(offer.name.into()).or_insert(offer.by_default);
    }
    let setup = setup(folder, host, &ledger, Some(settings));
    let direction = Direction::Connect { was_connected: host.status(&setup).connected };
    let (mut plan, barriers) = (host.connect(&setup)?, host.barriers());
    // The hosts that expand a `~` have had it expanded by now. The others would look below wherever they start.
    if let Some(step) = plan.steps.iter().find(|step| step.path().starts_with("~")) {
        anyhow::bail!(
            "{} does not expand the `~` in {}; give its home's variable a full path",
            host.title(),
            step.path().display()
        );
    }
    plan.notes.splice(..0, barriers.iter().map(|Problem { what, fix }| format!("Note that {what}: {fix}.")));
    let mut change = Change::new(folder, host, direction, plan, ledger);
    change.is_barred = !barriers.is_empty();
    change.installs_program = !program::is_current(folder)?;
    Ok(change)
}

/// Plans to disconnect a host. It needs neither the settings nor the archive, so it works if those are broken.
pub fn plan_disconnect(folder: &DataFolder, host: &'static dyn Host) -> Result<Change> {
    // If an interrupted change cannot be finished, the plan below removes whatever it left.
    let _ = journal::finish_interrupted(folder, host);
    let ledger = Ledger::read(folder, host).unwrap_or_default();
    let plan = host.disconnect(&setup(folder, host, &ledger, None))?;
    Ok(Change::new(folder, host, Direction::Disconnect, plan, ledger))
}

/// How the host's offers were answered when it was connected.
pub fn choices(folder: &DataFolder, host: &dyn Host) -> Choices {
    Ledger::read(folder, host).unwrap_or_default().choices
}

pub fn status(folder: &DataFolder, host: &dyn Host) -> Status {
    let settings = SettingsFile::read(folder).and_then(|file| file.settings()).ok();
    let mut status =
        host.status(&setup(folder, host, &Ledger::read(folder, host).unwrap_or_default(), settings.as_ref()));
    if status.connected {
        status.problems.splice(..0, host.barriers());
    }
    status
}

/// Whether the host is connected now, or an earlier connection was never undone.
pub fn was_connected(folder: &DataFolder, host: &dyn Host) -> bool {
    Ledger::exists(folder, host) || status(folder, host).connected
}

/// Brings connected hosts in line with the settings for the fold and takeover. Returns what the user should know.
fn follow_compaction_settings(folder: &DataFolder) -> Vec<String> {
    let hosts = HOSTS.into_iter().filter(|&host| is_served(folder, host));
    let notes = hosts.flat_map(|host| {
        update(folder, host).unwrap_or_else(|error| {
            let (title, name) = (host.title(), host.name());
            vec![format!("{title} was not updated: {error:#}. Afterwards run `summa connect {name}`.")]
        })
    });
    notes.collect()
}

fn update(folder: &DataFolder, host: &'static dyn Host) -> Result<Vec<String>> {
    let mut change = plan_as_chosen(folder, host)?;
    change.installs_program &= !program::path(folder).exists();
    if change.is_empty() {
        return Ok(Vec::new());
    }
    Ok([vec![format!("Updated {}.", host.title())], change.apply()?].concat())
}

/// Plans to connect with the saved answers. An unanswered offer counts as declined, unless it is one that applies
/// until the user declines it. Nothing was answered if the plugin came from a marketplace.
fn plan_as_chosen(folder: &DataFolder, host: &'static dyn Host) -> Result<Change> {
    let earlier = choices(folder, host);
    let kept = host.offers().iter().map(|offer| (offer.name.into(), is_taken(host, &earlier, offer.name)));
    plan_connect(folder, host, &kept.collect())
}

fn is_taken(host: &dyn Host, choices: &Choices, offer: &str) -> bool {
    choices.get(offer).copied().unwrap_or_else(|| host.offers_held_unasked().contains(&offer))
}

/// Whether the host is connected to this archive, and not to another data folder.
fn is_served(folder: &DataFolder, host: &dyn Host) -> bool {
    (folder.is_default() || Ledger::exists(folder, host)) && status(folder, host).connected
}

fn setup(folder: &DataFolder, host: &dyn Host, ledger: &Ledger, settings: Option<&Settings>) -> Setup {
    Setup {
        program: program::path(folder),
        plugin_folder: folder.root().join("plugins").join(host.name()),
        custom_data_folder: (!folder.is_default()).then(|| folder.root().to_owned()),
        takeover: settings.and_then(Settings::takeover),
        fold: settings.is_some_and(|settings| settings.fold_enabled),
        accepted: (host.offers().iter().map(|offer| offer.name.to_owned()))
            .filter(|offer| is_taken(host, &ledger.choices, offer))
            .collect(),
        remembered: ledger.remembered.clone(),
    }
}
