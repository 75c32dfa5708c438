//! `summa setup`, `connect`, `disconnect`, `uninstall` and `doctor`.

mod doctor;
mod questions;

use std::process::ExitCode;

use anyhow::{Result, ensure};

use self::questions::{Consent, Offers, offer_spending};
use super::import::report_failures;
use super::terminal::{Output, note, open_archive, print};
use crate::config::DataFolder;
use crate::hosts::{self, HOSTS, Host};
use crate::setup::{self, Change, Installation, program, titles};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find the agents on this machine, connect them and import their history; run it again to upgrade
    Setup {
        #[command(flatten)]
        offers: Offers,
        #[command(flatten)]
        consent: Consent,
    },
    /// Connect one host, showing the change first
    #[command(after_help = format!("Example:\n  summa connect {} --dry-run", HOSTS[0].name()))]
    Connect {
        #[arg(help = format!("One of {}", hosts::names()))]
        host: String,
        #[command(flatten)]
        offers: Offers,
        #[command(flatten)]
        consent: Consent,
    },
    /// Remove summa from one host and restore its settings
    Disconnect {
        #[arg(help = format!("One of {}", hosts::names()))]
        host: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Disconnect every host and remove what setup placed; the archive stays
    Uninstall(Consent),
    /// Check each host with a real round trip, and say how to fix what is wrong
    Doctor(Output),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let folder = DataFolder::locate()?;
        match self {
            Self::Setup { offers, consent } => setup(&folder, &offers, consent),
            Self::Connect { host, offers, consent } => {
                connect(&folder, hosts::host(&host)?, &offers, consent)
            }
            Self::Disconnect { host, consent } => {
                let change = setup::plan_disconnect(&folder, hosts::host(&host)?)?;
                show(&change)?;
                if (Consent { yes: consent.yes || change.is_empty(), ..consent }).is_given()? {
                    apply(&folder, change)?;
                }
                Ok(ExitCode::SUCCESS)
            }
            Self::Uninstall(consent) => uninstall(&folder, consent),
            Self::Doctor(output) => doctor::run(&folder, output),
        }
    }
}

fn connect(
    folder: &DataFolder,
    host: &'static dyn Host,
    offers: &Offers,
    consent: Consent,
) -> Result<ExitCode> {
    offers.check(&[host])?;
    folder.exists()?;
    if !host.is_installed() {
        note(format!("{} was not found here; it will load summa once it is installed.", host.title()));
    }
    let (settings, fold_change) = offers.settings(folder)?;
    let change = setup::plan_connect_with(folder, host, &offers.choose(folder, host, consent)?, &settings)?;
    show(&change)?;
    fold_change.map(print).transpose()?;
    let is_needless = change.is_empty() && fold_change.is_none();
    if (Consent { yes: consent.yes || is_needless, ..consent }).is_given()? {
        let exit_code = apply(folder, change)?;
        offers.save_fold(folder)?;
        if consent.can_ask() {
            offer_spending(folder, &[host], Some(host), consent)?;
        }
        return Ok(exit_code);
    }
    Ok(ExitCode::SUCCESS)
}

fn show(change: &Change) -> Result<()> {
    if !change.is_empty() {
        print(format!("{}:\n{}", change.host.title(), indented(change.to_string().lines())))?;
    }
    Ok(())
}

fn apply(folder: &DataFolder, change: Change) -> Result<ExitCode> {
    let outcome = match (change.connects(), change.is_empty()) {
        (true, false) => "is connected",
        (true, true) => "is connected already; nothing to change",
        (false, false) => "is disconnected",
        (false, true) => "holds nothing that `summa connect` adds; nothing to change",
    };
    let (host, connects, barred) = (change.host, change.connects(), change.barred_headline());
    let notes = indented(change.apply()?);
    if let Some(headline) = barred {
        return print(format!("{headline}\n{notes}")).map(|_| ExitCode::FAILURE);
    }
    // Problems whose fix is `summa connect` are ignored. Right after connecting, they can only come from the choice
    // about the fold, which is not saved yet.
    let problems = if connects { setup::status(folder, host).problems } else { Vec::new() };
    let is_held_back = problems.iter().any(|problem| !problem.fix.contains("summa connect"));
    let caveat = if is_held_back { " summa will not work there in full until this is done:" } else { "" };
    print(format!("{} {outcome}.{caveat}\n{notes}", host.title())).map(|_| ExitCode::SUCCESS)
}

fn indented(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines.into_iter().map(|line| format!("  {}\n", line.as_ref())).collect()
}

/// Reports each host's error and remembers that there was one, so that the other hosts are still handled.
#[derive(Default)]
struct Troubles {
    any: bool,
}

impl Troubles {
    fn past<T>(&mut self, host: &dyn Host, outcome: Result<T>) -> Option<T> {
        self.any |= outcome.is_err();
        outcome.map_err(|error| note(format!("summa: {}: {error:#}", host.title()))).ok()
    }

    fn exit_code(&self) -> ExitCode {
        if self.any { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}

fn setup(folder: &DataFolder, offers: &Offers, consent: Consent) -> Result<ExitCode> {
    offers.check(&HOSTS)?;
    folder.exists()?;
    let found = setup::installed_hosts();
    print(match found.is_empty() {
        true => {
            format!("No host was found ({}). Run `summa setup` again once one is installed.", titles(&HOSTS))
        }
        false => format!("Found {}.", titles(&found)),
    })?;
    let (settings, fold_change) = offers.settings(folder)?;
    let (mut troubles, mut changes) = (Troubles::default(), Vec::new());
    for &host in &found {
        let choices = offers.choose(folder, host, consent)?;
        changes.extend(troubles.past(host, setup::plan_connect_with(folder, host, &choices, &settings)));
    }
    let mut installation = Installation::new(folder, &settings, changes)?;
    let steps: Vec<_> = installation.overview().into_iter().chain(fold_change.map(str::to_owned)).collect();
    if !steps.is_empty() {
        print(format!("summa will:\n{}", indented(steps)))?;
    }
    if !consent.is_given_knowing(|| installation.changes.iter().try_for_each(show))? {
        return Ok(troubles.exit_code());
    }

    installation.place_program()?;
    print("")?;
    for change in std::mem::take(&mut installation.changes) {
        let exit_code = troubles.past(change.host, apply(folder, change));
        troubles.any |= exit_code == Some(ExitCode::FAILURE);
    }
    offers.save_fold(folder)?;
    let (advice, archive) = (program::put_on_path(folder), open_archive()?);
    if let Some(imported) = installation.import(&archive)? {
        report_failures(&imported);
        print(imported.to_string())?;
    }
    offer_spending(folder, &found, None, consent)?;
    print("")?;
    advice.map(print).transpose()?;
    print("`summa doctor` checks the connections, and `summa console` shows what is stored.")?;
    print(match setup::word_to_search(&archive)? {
        Some(word) => format!("Try a search of your history:\n  summa search --all-projects {word}"),
        None => "After your next conversation, try a search:\n  summa search WORD".to_owned(),
    })?;
    Ok(troubles.exit_code())
}

fn uninstall(folder: &DataFolder, consent: Consent) -> Result<ExitCode> {
    let mut troubles = Troubles::default();
    let planned = HOSTS.into_iter().filter_map(|host| match setup::plan_disconnect(folder, host) {
        // Broken settings in a host that summa was never connected to must not stop the uninstall.
        Err(_) if !setup::was_connected(folder, host) => None,
        planned => troubles.past(host, planned),
    });
    let changes: Vec<_> = planned.filter(|change| !change.is_empty() || !change.notes().is_empty()).collect();
    changes.iter().try_for_each(show)?;
    let placed = program::placed(folder);
    for path in &placed {
        print(format!("Remove {}", path.display()))?;
    }
    if changes.iter().all(Change::is_empty) && placed.is_empty() {
        print("There is nothing to remove.")?;
    } else if !consent.is_given()? {
        return Ok(troubles.exit_code());
    }
    for change in changes {
        troubles.past(change.host, apply(folder, change));
    }
    ensure!(!troubles.any, "a host may still call summa, so the program stays; mend the above and try again");
    program::remove(folder)?;
    if folder.root().exists() {
        print(format!("The archive stays in {}; delete that folder to erase it.", folder.root().display()))?;
    }
    Ok(ExitCode::SUCCESS)
}
