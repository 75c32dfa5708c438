//! Finds out whether summa really works in each host, and says how to mend what does not.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::program;
use super::unread::{self, Unread};
use super::version::Version;
use crate::archive::Archive;
use crate::archive::failures::{self, Failure, FailureKind};
use crate::config::{DataFolder, SettingsFile};
use crate::hosts::connection::{Problem, Step};
use crate::hosts::{HOSTS, Host};
use crate::model::Time;
use crate::platform;
use crate::projections::Snapshot;
use crate::text::chars;
use crate::text::preview;

const PROGRAM_TIME: Duration = Duration::from_secs(20);
/// This many hook failures since the last capture are reported as a problem. Fewer may be chance.
const FAILURES_IN_A_ROW: usize = 3;

#[derive(Serialize)]
pub struct Report {
    pub ok: bool,
    pub version: &'static str,
    pub data_folder: String,
    /// Records that the catalog had yet to take in.
    pub backlog_records: Option<u64>,
    /// The problems that concern every host.
    pub problems: Vec<Problem>,
    /// The latest error that belongs to no host.
    pub last_error: Option<Failure>,
    pub hosts: Vec<HostReport>,
}

#[derive(Serialize)]
pub struct HostReport {
    pub host: &'static str,
    pub title: &'static str,
    pub installed: bool,
    pub connected: bool,
    pub version: Version,
    /// Whether the installed program shortened a sample output and read it back. Tried only when connected.
    pub round_trip: Option<bool>,
    pub last_capture: Option<Time>,
    /// The bytes that live transcripts have gained since their last capture.
    pub backlog_bytes: u64,
    /// The last error of a hook or a summary writer.
    pub last_error: Option<Failure>,
    /// The last fold or takeover that summa declined.
    pub last_declined_takeover: Option<Failure>,
    pub not_understood: Unread,
    pub problems: Vec<Problem>,
}

/// Stores nothing in the archive, and works whatever is wrong with it.
pub fn examine(folder: &DataFolder) -> Report {
    let mut problems = Vec::new();
    let archive = open(folder).map_err(|problem| problems.push(problem)).ok().flatten();
    let backlog_records = archive.as_ref().and_then(|archive| {
        if archive.settings.disable {
            let fix = "run `summa config unset disable`, and unset SUMMA_DISABLE";
            problems.push(problem("every hook is turned off", fix));
        }
        let fix = "free some disk space or restore the folder's permissions, then run `summa verify`";
        let unusable = |error| problem(format!("the archive cannot be written: {error:#}"), fix);
        archive.probe().map_err(|error| problems.push(unusable(error))).ok()
    });

    let mut failures = failures::all(folder);
    // Drop the entries that are not failures. A host asks for a takeover even while that is off, and that does not
    // count as a declined one.
    failures.retain(|failure| {
        failure.kind != FailureKind::Told && !failure.reason.starts_with("`takeover.enabled` is off")
    });
    // The snapshot is optional, so that the report is still made if the catalog cannot be used.
    let snapshot =
        archive.as_ref().filter(|_| backlog_records.is_some()).and_then(|archive| archive.snapshot().ok());
    let hosts: Vec<_> =
        HOSTS.map(|host| examine_host(folder, archive.as_ref(), snapshot.as_ref(), host, &failures)).into();
    if hosts.iter().any(|host| host.connected) {
        problems.extend(version_mismatch(folder));
    }
    Report {
        ok: problems.is_empty() && hosts.iter().all(|host| host.problems.is_empty()),
        version: env!("CARGO_PKG_VERSION"),
        data_folder: folder.root().display().to_string(),
        backlog_records,
        problems,
        last_error: failures.into_iter().rfind(|failure| hosts.iter().all(|host| host.host != failure.host)),
        hosts,
    }
}

fn problem(what: impl Into<String>, fix: impl Into<String>) -> Problem {
    Problem { what: what.into(), fix: fix.into() }
}

/// `None` before anything was stored.
fn open(folder: &DataFolder) -> Result<Option<Archive>, Problem> {
    let unusable =
        |error| problem(format!("{error:#}"), "until that is done, nothing is shortened or archived");
    let exists = folder.exists().map_err(unusable)?;
    let settings = SettingsFile::read(folder).and_then(|file| file.settings()).map_err(unusable)?;
    exists.then(|| Archive::for_hook(folder.clone(), settings)).transpose().map_err(unusable)
}

fn examine_host(
    folder: &DataFolder,
    archive: Option<&Archive>,
    snapshot: Option<&Snapshot>,
    host: &'static dyn Host,
    failures: &[Failure],
) -> HostReport {
    let (name, status) = (host.name(), super::status(folder, host));
    let (connected, mut problems) = (status.connected, status.problems);
    let reconnect = format!("run `summa connect {name}`");
    let planned = connected.then(|| super::plan_as_chosen(folder, host).ok()).flatten();
    let steps = planned.map(|change| change.plan.steps).unwrap_or_default();
    let trip = connected.then(|| {
        ensure!(!is_plugin_gone(&steps), "its plugin's files are gone");
        round_trip(folder, host)
    });
    if let Some(Err(error)) = &trip {
        problems.push(problem(format!("the round trip failed: {error:#}"), &reconnect));
    }
    if connected && problems.iter().all(|problem| problem.fix != reconnect) && !steps.is_empty() {
        problems.push(problem(
            "its plugin or settings do not match this version of summa and its settings",
            reconnect,
        ));
    }

    let (last_capture, backlog_bytes) =
        archive.map(|archive| archive.capture_state(name)).unwrap_or_default();
    let own = || failures.iter().filter(|failure| failure.host == name);
    let unanswered =
        own().filter(|failure| failure.kind == FailureKind::Hook && Some(failure.time) > last_capture);
    if connected && unanswered.count() >= FAILURES_IN_A_ROW {
        let fix = "remove the cause that the last error names; this clears with the next capture";
        problems.push(problem("its hooks keep failing", fix));
    }
    let last = |declined| {
        own().rfind(|failure| (failure.kind == FailureKind::TakeoverDeclined) == declined).cloned()
    };
    HostReport {
        host: name,
        title: host.title(),
        installed: connected || host.is_installed(),
        connected,
        version: Version::of(host, snapshot),
        round_trip: trip.map(|trip| trip.is_ok()),
        last_capture,
        backlog_bytes,
        last_error: last(false),
        last_declined_takeover: last(true),
        not_understood: snapshot.and_then(|snapshot| unread::find(snapshot, name).ok()).unwrap_or_default(),
        problems,
    }
}

/// Whether the plan places plugin files, and none of their folders exists.
fn is_plugin_gone(steps: &[Step]) -> bool {
    let folders = steps
        .iter()
        .filter_map(|step| if let Step::Place { path, .. } = step { path.parent() } else { None });
    folders.map(|folder| !folder.exists()).reduce(|all, this| all && this) == Some(true)
}

/// Sends the installed program an output as the host would, and reads it back, in a throwaway archive.
fn round_trip(folder: &DataFolder, host: &dyn Host) -> Result<()> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let run = |arguments: &[&str], input: &[u8]| {
        let mut command = Command::new(program::path(folder));
        command.args(arguments).current_dir(scratch.path());
        if let Some(variable) = host.profile().project_variable {
            command.env_remove(variable);
        }
        let own_variables =
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SUMMA_"));
        for (name, _) in own_variables {
            command.env_remove(name);
        }
        output(command.env("SUMMA_DIR", scratch.path().join("archive")), input)
    };
    let sample: String = (1..=500).map(|line| format!("line {line} of the sample output\n")).collect();
    let event = host.sample_output_event("doctor", scratch.path(), &sample);
    let reply = run(&["hook", host.name()], event.to_string().as_bytes())?;
    let doc_id = preview::notes(&reply).find_map(|note| note.doc_id);
    let doc_id = doc_id.context("the hook did not shorten a large output")?.to_string();
    ensure!(
        run(&["read", &doc_id, "--all"], &[])?.contains(sample.trim_end()),
        "the output came back changed"
    );
    Ok(())
}

fn output(command: &mut Command, input: &[u8]) -> Result<String> {
    let program = command.get_program().display().to_string();
    let finished = platform::run_with_deadline(command, input, PROGRAM_TIME)
        .with_context(|| format!("cannot run {program}"))?;
    let complaint = chars::one_line(&String::from_utf8_lossy(&finished.stderr), 300);
    ensure!(
        finished.status.success() && complaint.is_empty(),
        "{program} ended with {} {complaint}",
        finished.status
    );
    Ok(String::from_utf8_lossy(&finished.stdout).into_owned())
}

fn version_mismatch(folder: &DataFolder) -> Option<Problem> {
    program::is_current(folder).ok().filter(|is_current| !is_current)?;
    // A program that does not run at all is not reported here, since the round trip reports it.
    let version = output(Command::new(program::path(folder)).arg("--version"), &[]).ok()?;
    let (theirs, own) = (chars::one_line(&version, 40), env!("CARGO_PKG_VERSION"));
    let what = format!("the hosts call another build ({theirs}) than this one (summa {own})");
    Some(problem(what, "run `summa setup` with the one that you want"))
}
