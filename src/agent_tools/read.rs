//! `read`, `lcm_read` and `stats`.

use anyhow::{Result, ensure};

use super::conversation::named;
use super::{Call, Reply};
use crate::archive::projects::Projects;
use crate::archive::read::{self, PAGE_CHARS, Window};
use crate::model::{DocId, RecordNo, markers};
use crate::text::{chars, quote};

/// The cap on `max_chars`. It is below the size at which any host cuts a tool's result.
const MOST_CHARS: usize = 40_000;
/// A record that must be split starts on the next page if fewer characters than this are left on this one.
const LEAST_PART_CHARS: usize = 400;

pub fn read(call: &Call) -> Result<Reply> {
    let arguments = &call.arguments;
    let doc_id = DocId(arguments.number("doc_id").unwrap_or_default());
    let snapshot = call.archive.snapshot()?;
    let view = read::open(&snapshot, doc_id)?;
    let linked = Projects::load(&snapshot.catalog)?.linked(&call.caller.project);
    let in_scope = linked.contains(&view.project) || arguments.switch("all_projects");
    ensure!(in_scope, "doc_id {doc_id} is not in {}; all_projects=true reads it", call.caller.scope(false));
    let lines = arguments.text("lines").map(read::parse_lines).transpose()?;
    let offset = arguments.number("offset").unwrap_or_default() as usize;
    let page = read::page(&view, Window { offset, lines, max_chars: PAGE_CHARS })?;

    let (length, label) = (chars::count(&page.text), page.label.as_deref().unwrap_or(page.kind.name()));
    let rest = page
        .next_offset
        .map_or("That is the end.".into(), |next| format!("The rest starts at offset={next}."));
    let (start, end, label) = (page.offset, page.offset + length, chars::one_line(label, 80));
    let note = format!("doc_id={doc_id} ({label}), characters {start}-{end} of {}. {rest}", page.total_chars);
    let answer = format!("{}\n{} {}", quote::for_agent(&page.text), markers::TAG, quote::for_agent(&note));
    call.archive.count_reading(call.caller, &snapshot, doc_id, length, page.next_offset.is_none());
    Ok(answer.into())
}

pub fn read_records(call: &Call) -> Result<Reply> {
    let arguments = &call.arguments;
    let record =
        |name| arguments.number(name).map(|number| RecordNo::try_from(number).unwrap_or(RecordNo::MAX));
    let (from, to) = (record("from").unwrap_or_default().max(1), record("to"));
    let mut offset = arguments.number("char_offset").unwrap_or_default() as usize;
    let most = arguments
        .number("max_chars")
        .filter(|most| *most > 0)
        .map_or(PAGE_CHARS, |most| (most as usize).min(MOST_CHARS));
    let snapshot = call.archive.lookup()?;
    let conversation = named(call, &snapshot)?;

    let mut text = String::new();
    let mut left = most;
    for shown in read::records(&snapshot, &conversation, from, to.unwrap_or(RecordNo::MAX))? {
        let total = chars::count(&shown.text);
        ensure!(
            offset <= total,
            "char_offset {offset} is past the end: record {} has {total} characters",
            shown.record
        );
        let heading = format!("{} {}\n", markers::TAG, shown.heading());
        // The first record always makes progress, however small the page.
        let room = if text.is_empty() { left } else { left.saturating_sub(heading.len()) };
        let length = if total - offset <= room || text.is_empty() || room >= LEAST_PART_CHARS {
            room.min(total - offset)
        } else {
            0
        };
        if length > 0 || total == offset {
            text += &format!("{heading}{}\n", quote::for_agent(chars::slice(&shown.text, offset, length)));
            shown
                .outputs
                .iter()
                .take(1)
                .for_each(|output| call.archive.count_read_back(call.caller, &snapshot, *output, length));
        }
        left = left.saturating_sub(heading.len() + length);
        if offset + length < total {
            let (code, record, offset) = (&conversation.code, shown.record, offset + length);
            return Ok(format!(
                "{text}{} The rest of {code} starts at from={record} char_offset={offset}.",
                markers::TAG
            )
            .into());
        }
        offset = 0;
    }
    let end = to.unwrap_or(RecordNo::MAX).min(conversation.records);
    let what =
        if text.is_empty() { "hold only bookkeeping, copies or forgotten text" } else { "are complete" };
    Ok(format!(
        "{text}{} Records {from}-{end} of {} {what}; it has {}.",
        markers::TAG,
        conversation.code,
        conversation.records
    )
    .into())
}

pub fn stats(call: &Call) -> Result<Reply> {
    let project = (!call.arguments.switch("all_projects")).then_some(call.caller.project.as_str());
    Ok(call.archive.stats(project)?.to_string().into())
}
