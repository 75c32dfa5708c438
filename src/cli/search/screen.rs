//! Search hits for a person: under each conversation's title, with the matches marked.

use std::ops::Range;

use console::measure_text_width;

use crate::archive::search::{Answer, FileState, Hit};
use crate::cli::terminal::{Look, Screen};
use crate::text::analyser::excerpt::excerpt;
use crate::text::{chars, quote};

const INDENT: &str = "    ";
const ROWS_PER_HIT: usize = 4;

/// One line on the screen: runs of text, each with whether it matched.
type Row = Vec<(String, bool)>;

pub fn hits(screen: &Screen, answer: &Answer) -> String {
    let several_projects = answer.hits.iter().any(|hit| hit.project != answer.hits[0].project);
    let mut text = String::new();
    for (index, hit) in answer.hits.iter().enumerate() {
        let follows_kin = index > 0
            && hit.conversation.is_some()
            && answer.hits[index - 1].conversation == hit.conversation;
        if !follows_kin {
            text += if index > 0 { "\n" } else { "" };
            text += &title(screen, hit, several_projects);
        }
        text +=
            &format!("  {}\n", screen.paint(Look::Faint, &Screen::fit(&details(hit), screen.columns - 2)));
        for row in rows(hit, screen.columns - INDENT.len()) {
            let painted = row.iter().map(|(piece, matched)| {
                screen.paint(if *matched { Look::Match } else { Look::Plain }, piece)
            });
            text += &format!("{INDENT}{}\n", painted.collect::<String>());
        }
        if let Some(context) = &hit.context.text {
            let line =
                Screen::fit(&format!("↳ {}: {context}", hit.context.role()), screen.columns - INDENT.len());
            text += &format!("{INDENT}{}\n", screen.paint(Look::Faint, &line));
        }
    }
    let next_step = match answer.hits.first() {
        None if answer.may_widen => "--all-projects searches the other projects too.".into(),
        None => String::new(),
        Some(Hit { conversation: Some(code), record: Some(record), .. }) => {
            format!("More: summa show {} --from {record}", code.trim_start_matches('#'))
        }
        Some(hit) => format!("More: summa read {} --offset {}", hit.doc_id, hit.offset),
    };
    text += if answer.hits.is_empty() { "" } else { "\n" };
    let closing = [answer.summary(), next_step].into_iter().filter(|line| !line.is_empty());
    text + &closing.map(|line| screen.paint(Look::Faint, &line) + "\n").collect::<String>()
}

fn title(screen: &Screen, hit: &Hit, with_project: bool) -> String {
    let code = hit.conversation.as_deref().map_or("saved", |code| code.trim_start_matches('#'));
    let project = hit.project.rsplit(['/', '\\']).next().filter(|_| with_project);
    let place: Vec<_> = hit.host.as_deref().into_iter().chain(project).collect();
    let place = if place.is_empty() {
        String::new()
    } else {
        format!("  {}", Screen::fit(&place.join(" · "), screen.columns / 3))
    };
    let room = screen.columns.saturating_sub(code.len() + 2 + measure_text_width(&place));
    let title = Screen::fit(hit.title.as_deref().or(hit.label.as_deref()).unwrap_or_default(), room);
    format!(
        "{}  {}{}\n",
        screen.paint(Look::Code, code),
        screen.paint(Look::Strong, &title),
        screen.paint(Look::Faint, &place)
    )
}

fn details(hit: &Hit) -> String {
    let details = [
        Some(hit.kind.name().replace('_', " ")),
        hit.record.map(|record| format!("record {record}")),
        hit.page.map(|page| format!("page {page}")),
        Some(Screen::date(hit.time)),
        Some(format!("doc {}", hit.doc_id)),
        hit.by_subagent.then(|| "subagent".into()),
        hit.abandoned.then(|| "abandoned".into()),
        hit.file
            .map(|state| if state == FileState::Changed { "changed since" } else { "file is gone" }.into()),
        hit.label.clone().filter(|_| hit.title.is_some()),
    ];
    details.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// The best-matching part, wrapped. Where it has too many rows, those with a match are kept first.
fn rows(hit: &Hit, columns: usize) -> Vec<Row> {
    let ranges = excerpt(&hit.text, &hit.marks, (ROWS_PER_HIT - 1) * columns);
    let rows: Vec<Row> = ranges.into_iter().flat_map(|range| wrapped(hit, range, columns)).collect();
    let matched: Vec<usize> =
        (0..rows.len()).filter(|at| rows[*at].iter().any(|(_, matched)| *matched)).collect();
    let mut kept: Vec<usize> = (0..rows.len()).collect();
    kept.sort_by_key(|at| matched.iter().map(|matched| matched.abs_diff(*at)).min());
    kept.truncate(ROWS_PER_HIT);
    kept.sort();
    kept.into_iter().map(|at| rows[at].clone()).collect()
}

fn wrapped(hit: &Hit, range: Range<usize>, columns: usize) -> Vec<Row> {
    let cut = |is_cut: bool| is_cut.then(|| ("…".to_owned(), false));
    let (before, after) = (&hit.text[..range.start], &hit.text[range.end..]);
    let mut cells: Vec<(String, bool)> =
        cut(!before.is_empty() && !before.ends_with('\n')).into_iter().collect();
    for (at, character) in
        hit.text[range.clone()].trim_end().char_indices().filter(|(_, character)| *character != '\r')
    {
        let matched = hit.marks.iter().any(|mark| mark.bytes.contains(&(range.start + at)));
        let shown = if character == '\t' {
            " ".into()
        } else {
            quote::for_terminal(&character.to_string()).into_owned()
        };
        cells.push((shown, matched));
    }
    cells.extend(cut(!after.trim().is_empty() && !after.starts_with('\n')));

    let mut rows = Vec::new();
    for mut line in cells.split(|(cell, _)| cell == "\n") {
        while let Some(start) = line.iter().position(|(cell, _)| cell != " ") {
            line = &line[start..];
            let mut width = 0;
            let fitting = line.iter().take_while(|(cell, _)| {
                width += measure_text_width(cell);
                width <= columns
            });
            let fitting = fitting.count().max(1);
            let space =
                line.get(..=fitting).and_then(|start| start.iter().rposition(|(cell, _)| cell == " "));
            let (row, rest) = line.split_at(space.filter(|at| *at > fitting / 2).unwrap_or(fitting));
            let runs = row.chunk_by(|one, next| one.1 == next.1);
            rows.push(
                runs.map(|run| (run.iter().map(|(cell, _)| cell.as_str()).collect(), run[0].1)).collect(),
            );
            line = rest;
        }
    }
    rows.retain(|row: &Row| row.iter().any(|(piece, _)| chars::count(piece.trim_matches(['…', ' '])) > 0));
    rows
}
