//! Presents `summa doctor`.

use std::process::ExitCode;

use anyhow::Result;

use super::indented;
use crate::archive::failures::Failure;
use crate::cli::terminal::Output;
use crate::config::DataFolder;
use crate::hosts::connection::Problem;
use crate::model::Time;
use crate::setup::doctor::{self, HostReport, Report};
use crate::text::chars;

pub fn run(folder: &DataFolder, output: Output) -> Result<ExitCode> {
    let report = doctor::examine(folder);
    output.show(&report, || describe(&report))?;
    Ok(if report.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn describe(report: &Report) -> String {
    let backlog = report.backlog_records.filter(|&records| records > 0);
    let lines =
        (backlog.iter().map(|records| format!("Backlog: {} to catalog", chars::counted(records, "record"))))
            .chain(failure("Last error", &report.last_error))
            .chain(problems(&report.problems));
    let verdict = match (report.ok, report.hosts.iter().any(|host| host.connected)) {
        (false, _) => "Something needs fixing; see above.",
        (true, true) => "No problems found.",
        (true, false) => "No host is connected; `summa setup` connects those that are installed.",
    };
    let hosts: String = report.hosts.iter().map(describe_host).collect();
    format!(
        "summa {}, with its archive in {}\n{}\n{hosts}\n{verdict}",
        report.version,
        report.data_folder,
        indented(lines)
    )
}

fn describe_host(host: &HostReport) -> String {
    let state = match (host.round_trip, host.installed) {
        (Some(true), _) => "connected, round trip works".into(),
        (Some(false), _) => "connected, round trip FAILS".into(),
        (None, true) => format!("not connected (`summa connect {}`)", host.host),
        (None, false) => "not installed".to_owned(),
    };
    let capture = (host.connected || host.last_capture.is_some()).then(|| {
        let last = host.last_capture.map_or("none yet".into(), Time::age);
        format!("Last capture: {last}; backlog: {}", chars::size(host.backlog_bytes))
    });
    let lines = (capture.into_iter().chain(failure("Last error", &host.last_error)))
        .chain(failure("Last declined fold or takeover", &host.last_declined_takeover))
        .chain(host.version.remark())
        .chain(not_understood(host))
        .chain(problems(&host.problems));
    format!("{}: {state}\n{}", host.title, indented(lines))
}

fn not_understood(HostReport { not_understood: unread, .. }: &HostReport) -> Option<String> {
    const KINDS_SHOWN: usize = 6;
    let mut kinds: Vec<_> = unread.kinds.iter().collect();
    kinds.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let kinds: Vec<_> =
        kinds.iter().take(KINDS_SHOWN).map(|(kind, count)| format!("{kind} ({count})")).collect();
    let rows = chars::counted(unread.rows, "row");
    (unread.rows > 0).then(|| format!("Kept but not understood: {rows}; lately {}", kinds.join(", ")))
}

fn failure(label: &str, failure: &Option<Failure>) -> Option<String> {
    failure.as_ref().map(|failure| format!("{label}, {}: {}", failure.time.age(), failure.reason))
}

fn problems(problems: &[Problem]) -> impl Iterator<Item = String> {
    problems.iter().flat_map(|Problem { what, fix }| [format!("Problem: {what}"), format!("    Fix: {fix}")])
}
