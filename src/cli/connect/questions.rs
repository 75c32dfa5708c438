//! What `setup` and `connect` ask. Pressing Enter never starts a fold or a model call.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};

use crate::cli::terminal::{ask, confirm, note, open_archive, print};
use crate::config::{DataFolder, Settings, SettingsFile};
use crate::hosts::Host;
use crate::setup::spending::{self, FOLD_OPTION};
use crate::setup::{self, Choices};

#[derive(clap::Args, Clone, Copy)]
pub struct Consent {
    /// Only show what would change
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(clap::Args)]
pub struct Offers {
    /// Take an option, such as fold or output-limit
    #[arg(long, value_name = "OPTION")]
    with: Vec<String>,
    /// Decline an option, such as allow-rules
    #[arg(long, value_name = "OPTION")]
    without: Vec<String>,
}

impl Consent {
    pub fn can_ask(self) -> bool {
        !self.yes && !self.dry_run && io::stdin().is_terminal()
    }

    pub fn is_given(self) -> Result<bool> {
        Self::settle(!self.dry_run && confirm("Go ahead?", self.yes)?)
    }

    /// Like [`Self::is_given`], but shows the details in a dry run or when the person asks for them.
    pub fn is_given_knowing(self, show_details: impl Fn() -> Result<()>) -> Result<bool> {
        if self.can_ask() {
            match ask("Go ahead? [y/N, or d for the full change]")?.to_lowercase().as_str() {
                "d" => show_details()?,
                answer => return Self::settle(matches!(answer, "y" | "yes")),
            }
        } else if self.dry_run {
            show_details()?;
        }
        self.is_given()
    }

    fn settle(given: bool) -> Result<bool> {
        if !given {
            print("Nothing was changed.")?;
        }
        Ok(given)
    }
}

impl Offers {
    pub fn check(&self, hosts: &[&dyn Host]) -> Result<()> {
        let fold = hosts.iter().any(|host| spending::can_fold(*host)).then_some(FOLD_OPTION);
        let names: Vec<_> =
            hosts.iter().flat_map(|host| host.offers()).map(|offer| offer.name).chain(fold).collect();
        let known =
            if names.is_empty() { "there are none".into() } else { format!("use {}", names.join(" or ")) };
        for name in self.with.iter().chain(&self.without) {
            ensure!(names.contains(&name.as_str()), "`{name}` is not an option here; {known}");
        }
        Ok(())
    }

    fn answer(&self, name: &str) -> Option<bool> {
        let is_in = |names: &[String]| names.iter().any(|given| given == name);
        (is_in(&self.with) || is_in(&self.without)).then(|| !is_in(&self.without))
    }

    /// The answers to a host's offers. A flag overrides a saved answer, and the person is asked if there is neither.
    pub fn choose(&self, folder: &DataFolder, host: &dyn Host, consent: Consent) -> Result<Choices> {
        let mut choices = setup::choices(folder, host);
        for offer in host.offers() {
            if let Some(taken) = self.answer(offer.name) {
                choices.insert(offer.name.into(), taken);
            } else if !choices.contains_key(offer.name) && consent.can_ask() {
                let question = format!("{}: {}", host.title(), offer.question);
                choices.insert(offer.name.into(), agrees(&question, offer.by_default)?);
            }
        }
        Ok(choices)
    }

    /// The settings as they will be once [`Self::save_fold`] has run, and what that will change.
    pub fn settings(&self, folder: &DataFolder) -> Result<(Settings, Option<&'static str>)> {
        let mut settings = SettingsFile::read(folder)?.settings()?;
        let changed = self.answer(FOLD_OPTION).filter(|on| *on != settings.fold_enabled);
        let line = changed.map(|on| if on { "Turn the fold on" } else { "Turn the fold off" });
        settings.fold_enabled = changed.unwrap_or(settings.fold_enabled);
        Ok((settings, line))
    }

    pub fn save_fold(&self, folder: &DataFolder) -> Result<()> {
        self.answer(FOLD_OPTION).map_or(Ok(()), |on| save(folder, &[("fold.enabled", &on.to_string())]))
    }
}

/// Offers the fold and a summary writer, unless they are set already. Both change the bill. `only` is the host that
/// `connect` was given.
pub fn offer_spending(
    folder: &DataFolder,
    hosts: &[&dyn Host],
    only: Option<&'static dyn Host>,
    consent: Consent,
) -> Result<()> {
    let archive = open_archive()?;
    let offers_fold =
        hosts.iter().any(|host| spending::can_fold(*host)) && spending::is_fold_undecided(folder)?;
    let offers_writer = only.is_none() && !hosts.is_empty() && spending::is_writer_undecided(folder)?;
    if !archive.settings.archive || !(offers_fold || offers_writer) {
        return Ok(());
    }
    let estimate =
        if offers_fold || consent.can_ask() { spending::own_estimate(&archive, only)? } else { None };
    if offers_fold {
        print(format!("\n{}", spending::describe_fold(estimate.as_ref(), hosts)))?;
        match consent.can_ask() {
            true => save(folder, &[("fold.enabled", &agrees("Turn the fold on?", false)?.to_string())])?,
            false => drop(print("  It stays off; `summa config set fold.enabled true` turns it on.")?),
        }
    }
    if offers_writer && consent.can_ask() {
        let choices = spending::writer_choices(estimate.as_ref(), hosts);
        let listed: String = (1..)
            .zip(&choices)
            .map(|(number, choice)| format!("  {number}. {}\n", choice.description))
            .collect();
        print(format!(
            "\nSummaries improve outlines, handoffs and ledgers. Who should write them?\n{listed}  An endpoint of your own is set with `summary.api.*`."
        ))?;
        let chosen = loop {
            let answer = ask(&format!("Choose 1 to {} [1]:", choices.len()))?;
            let number = if answer.is_empty() { Some(1) } else { answer.parse::<usize>().ok() };
            if let Some(chosen) = number.and_then(|number| choices.get(number.checked_sub(1)?)) {
                break chosen;
            }
        };
        save(
            folder,
            &chosen.settings.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect::<Vec<_>>(),
        )?;
    } else if offers_writer {
        print(
            "Nobody writes summaries yet, so digests stand in; `summa setup` in a terminal offers writers.",
        )?;
        setup::settings::takeover_warnings(&archive.settings).iter().for_each(note);
    }
    Ok(())
}

fn agrees(question: &str, by_default: bool) -> Result<bool> {
    let answer = ask(&format!("{question} {}", if by_default { "[Y/n]" } else { "[y/N]" }))?.to_lowercase();
    Ok(if answer.is_empty() { by_default } else { answer.starts_with('y') })
}

fn save(folder: &DataFolder, changes: &[(&str, &str)]) -> Result<()> {
    setup::settings::change(folder, changes).map(|notes| notes.iter().for_each(note))
}
