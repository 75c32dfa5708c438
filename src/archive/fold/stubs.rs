//! One line of a ledger for a call and its result, or for a notice of the host.

use super::details::Detail;
use crate::model::{Action, DocId, Refuser, ToolCall, ToolResult, markers};
use crate::projections::digest::relative;
use crate::text::{chars, preview, quote};

const CALL_CHARS: usize = 170;
/// A result up to this size is quoted, which saves the lookup.
const SHORT_RESULT_CHARS: usize = 140;
/// What is always quoted of a report that another model wrote.
const REPORT_CHARS: usize = 600;
const IDS_CHARS: usize = 800;
/// A shorter notice gets no stub. Short ones are the host's routine reminders, and say nothing about the work.
const LEAST_NOTICE_CHARS: usize = 350;

#[derive(Clone, Copy)]
pub struct Outcome<'a> {
    pub doc_id: DocId,
    pub result: &'a ToolResult,
}

pub struct Stub<'a> {
    /// Of several stubs with one subject, only the newest is worth its line.
    pub subject: String,
    pub line: String,
    pub detail: Option<Detail<'a>>,
}

pub fn changed_files(action: &Action) -> Vec<&str> {
    match action {
        Action::Write { path } => vec![path],
        Action::Change { edited, created } => edited.iter().chain(created).map(String::as_str).collect(),
        _ => Vec::new(),
    }
}

/// Whether a call with these arguments hands work to another model.
pub fn is_delegation(arguments: &str) -> bool {
    ["\nprompt: ", "\ngoal: "].iter().any(|field| arguments.contains(field))
}

/// The stub for text that the host added, such as a background subagent's report or a file that the user attached.
pub fn of_notice(doc_id: DocId, text: &str) -> Option<Stub<'_>> {
    if text.len() < LEAST_NOTICE_CHARS || text.contains(markers::TAG) {
        return None;
    }
    // The report on a background task opens with ids and paths, which tell the agent nothing.
    let text = text
        .find("<summary>")
        .filter(|at| text.starts_with('<') && *at < IDS_CHARS)
        .map_or(text, |at| &text[at..]);
    // The subject is the notice's opening, so that repeated reminders get only one line.
    let subject = chars::one_line(text, CALL_CHARS);
    let line = format!("doc_id={doc_id} notice: {}\n", quote::for_agent(&subject));
    let is_reminder = text.trim_start().starts_with("<system-reminder>");
    Some(Stub { subject, line, detail: (!is_reminder).then_some(Detail::Report(text)) })
}

/// `None` for a change to the task list, which the packet lists elsewhere, and for summa's own summary tools.
/// `is_outdated` says that the call read a file which has changed since.
pub fn of_call<'a>(
    doc_id: DocId,
    call: &ToolCall,
    outcome: Option<Outcome<'a>>,
    folder: &str,
    is_outdated: bool,
) -> Option<Stub<'a>> {
    let arguments = call.text.strip_prefix(&call.name).unwrap_or(&call.text);
    let changed_files: Vec<_> =
        changed_files(&call.action).iter().map(|path| relative(path, folder)).collect();
    let what = match &call.action {
        Action::SetTasks(_) | Action::SetTask(_) | Action::UpdateTasks(_) => return None,
        Action::Summa(tool) if tool.starts_with("lcm_summary") => return None,
        Action::Shell { command } => format!("$ {command}"),
        Action::Read { path, .. } => {
            let range = arguments.lines().filter(|line| !line.contains(path.as_str()));
            format!("{} {path}{}", call.name, range.collect::<Vec<_>>().join(" "))
        }
        _ if !changed_files.is_empty() => format!("{} {}", call.name, changed_files.join(", ")),
        _ => format!("{} {arguments}", call.name),
    };
    let what = chars::slice(&what, 0, 4 * CALL_CHARS);
    let what = if folder.len() > 1 { what.replace(&format!("{folder}/"), "") } else { what.to_owned() };
    let what = chars::one_line(&what, CALL_CHARS);
    let is_report = is_delegation(arguments);
    // Of a subagent in the background, the result only confirms the start, and the report comes as a notice.
    let is_started =
        is_report && outcome.is_some_and(|Outcome { result, .. }| result.unfinished && !result.failed);
    // An edit's line points to its call, which holds the change. Any other line points to the result.
    let (doc_id, ending) = match outcome {
        None => (doc_id, " → no result".to_owned()),
        Some(Outcome { result, .. }) if !changed_files.is_empty() && !result.failed => {
            (doc_id, String::new())
        }
        Some(Outcome { doc_id, .. }) if is_started => (doc_id, " → started in the background".to_owned()),
        Some(Outcome { doc_id, result }) => (doc_id, format!(" → {}", ending(result, is_report))),
    };
    let outdated = if is_outdated { ", changed since" } else { "" };
    let line = quote::for_agent(&format!("doc_id={doc_id} {what}{ending}{outdated}\n")).into_owned();
    let text = outcome
        .map(|outcome| outcome.result.text.trim())
        .filter(|text| text.len() > SHORT_RESULT_CHARS && !is_started);
    let detail = text.and_then(|text| match &call.action {
        _ if is_report => Some(Detail::Report(text)),
        Action::Read { .. } => Some(Detail::Definitions(text)),
        Action::Shell { .. } | Action::Search { .. } | Action::Other => Some(Detail::Output(text)),
        _ => None,
    });
    Some(Stub { subject: if changed_files.is_empty() { call.text.clone() } else { what }, line, detail })
}

fn ending(result: &ToolResult, is_report: bool) -> String {
    let text = result.text.trim();
    let start = |most| chars::one_line(text, most);
    match result.refused_by {
        Some(Refuser::User) => "REFUSED by the user".into(),
        Some(Refuser::Rule) => format!("REFUSED: {}", start(SHORT_RESULT_CHARS)),
        None if result.unfinished => format!("unfinished: {}", start(SHORT_RESULT_CHARS)),
        None if result.failed => {
            let line = preview::failure_line(text).unwrap_or_else(|| text.into());
            format!("FAILED: {}", chars::one_line(&line, SHORT_RESULT_CHARS))
        }
        None if text.is_empty() => "no output".into(),
        None if is_report => start(REPORT_CHARS),
        None if chars::count(text) <= SHORT_RESULT_CHARS => start(SHORT_RESULT_CHARS),
        None => chars::counted(text.lines().count(), "line"),
    }
}
