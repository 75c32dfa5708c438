//! Tells copies from new messages.
//!
//! A compaction writes a summary and rewrites the messages that it keeps, and a branch starts with its parent's
//! messages. Neither marks the copies. Equal text is no proof, since people repeat themselves, so a copy must also
//! lie in such a batch of rows and keep the order of its originals. In doubt, a message counts as new.

use anyhow::Result;
use serde_json::{Value, json};

use super::database::{Database, Descent, Session};
use super::rows;
use super::wire::{Row, Seconds, Standing};
use crate::hosts::json;
use crate::model::Key;

/// Rows written in one batch get times one microsecond apart; this allows for rounding.
const BATCH_STEP_MICROS: i64 = 2;
const MOST_ANCESTORS: usize = 200;
const MOST_MERGED: usize = 16;

/// What is needed of a message to tell whether it is a copy. It holds no text, so a whole session fits in memory.
#[derive(Clone, Debug)]
pub struct MessageTraits {
    pub row: i64,
    pub likeness: Key,
    /// The likeness of the one message that Hermes makes of this and the user messages just before it.
    merged: Option<Key>,
    micros: i64,
    compacted: bool,
    pub undone: bool,
    /// It says nothing but text, as a context engine's summary would.
    plain: bool,
    /// It has the marks of a summary, or stands where a context engine puts one.
    pub summary: bool,
    pub copy: bool,
    /// A compaction's batch starts here.
    pub compaction: bool,
    /// It was written as a part of a compaction or of a branch's history.
    in_batch: bool,
    /// Where it first appeared.
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub struct Origin {
    pub session: String,
    /// Made of the role and the timestamp, which unlike the row id survive most rewrites.
    pub id: String,
    pub likeness: Key,
}

impl MessageTraits {
    /// Whether it is still in the model's context.
    pub fn is_live(&self) -> bool {
        !self.compacted && !self.undone
    }

    pub fn resembles(&self, likeness: Key) -> bool {
        self.likeness == likeness || self.merged == Some(likeness)
    }

    /// Whether it bears no sign of a compaction or an undo.
    fn is_ordinary(&self) -> bool {
        self.is_live() && !self.summary && !self.in_batch
    }

    fn new(session: &str, message: &Value) -> Self {
        json::view(message, |message| Self::of_columns(session, &message.read(), &message.read()))
    }

    fn of_columns(session: &str, row: &Row, standing: &Standing) -> Self {
        let seconds = row.timestamp.read::<Seconds>().0.unwrap_or_default();
        let (micros, likeness) = ((seconds * 1e6).round() as i64, rows::likeness_of(row));
        Self {
            row: standing.id.unwrap_or_default() as i64,
            likeness,
            merged: None,
            micros,
            compacted: standing.compacted == 1,
            undone: standing.active == Some(0) && standing.compacted != 1,
            plain: row.role != "tool" && row.calls.is_null(),
            summary: rows::holds_summary(row),
            copy: false,
            compaction: false,
            in_batch: false,
            origin: Origin { session: session.to_owned(), id: format!("{}@{micros}", row.role), likeness },
        }
    }
}

/// The session's messages in order, each traced to its origin.
pub fn entries(database: &Database, session: &Session) -> Result<Vec<MessageTraits>> {
    traced(database, session, MOST_ANCESTORS)
}

/// Whether the session ends well clear of any batch, so that new rows can be judged without the earlier ones.
pub fn is_settled(entries: &[MessageTraits]) -> bool {
    /// A row may still turn out to belong to the batch before it until two more rows have come.
    const CLEAR_ROWS: usize = 3;
    let Some(ending @ [.., last]) = entries.last_chunk::<CLEAR_ROWS>() else { return false };
    ending.iter().all(MessageTraits::is_ordinary)
        && entries.iter().all(|entry| entry.undone || entry.micros <= last.micros)
}

/// The messages from `row` on, in a session that was settled at that row. It reads no earlier ones.
/// `None` if any of them may be a copy or was undone, which only [`entries`] can work out.
pub fn ordinary_entries_from(
    database: &Database,
    session: &str,
    row: i64,
) -> Result<Option<Vec<MessageTraits>>> {
    let entries = database.messages_from(session, row, |message| MessageTraits::new(session, &message))?;
    let written_apart = |pair: &[MessageTraits]| {
        pair[1].micros == pair[0].micros || pair[1].micros > pair[0].micros.saturating_add(BATCH_STEP_MICROS)
    };
    Ok((entries.iter().all(MessageTraits::is_ordinary) && entries.windows(2).all(written_apart))
        .then_some(entries))
}

fn traced(database: &Database, session: &Session, ancestors: usize) -> Result<Vec<MessageTraits>> {
    let mut prompts = Vec::new();
    let mut entries = database.messages(&session.id, |message| {
        let mut entry = json::view(&message, |message| {
            let row: Row = message.read();
            let entry = MessageTraits::of_columns(&session.id, &row, &message.read());
            match row.content.as_str().filter(|_| row.role == "user") {
                _ if entry.undone => {}
                Some(text) if prompts.len() < MOST_MERGED => prompts.push(text.to_owned()),
                _ => prompts.clear(),
            }
            entry
        });
        if prompts.len() > 1 {
            entry.merged = Some(rows::likeness(&json!({"role": "user", "content": prompts.join("\n\n")})));
        }
        entry
    })?;
    let mut next = 0;
    if let Some((parent, descent @ (Descent::Branch | Descent::Compaction))) = &session.parent
        && ancestors > 0
        && let Some(parent) = database.session(parent)?
    {
        let started = (session.started * 1e6).round() as i64;
        let mut inherited = traced(database, &parent, ancestors - 1)?;
        inherited.retain(|entry| !entry.undone && entry.micros <= started);
        let batch = Batch::at_start_of(&entries, &inherited, Write::at_start_of(&entries, i64::MIN), true);
        next = batch.mark(&mut entries, &inherited, *descent == Descent::Compaction);
    }
    mark_compactions(&mut entries, next);
    Ok(entries)
}

fn mark_compactions(entries: &mut [MessageTraits], mut next: usize) {
    let (mut earlier, mut latest, mut taken) = (Vec::<MessageTraits>::new(), i64::MIN, 0);
    while next < entries.len() {
        let follows_batch = entries[taken..next].iter().any(|entry| entry.compaction);
        for entry in entries[taken..next].iter().filter(|entry| !entry.undone) {
            latest = latest.max(entry.micros);
            earlier.push(entry.clone());
        }
        taken = next;
        let rest = &mut entries[next..];
        // Hermes' `compacted` column shows where only the latest compaction was. It is never set on an undone row.
        let flagged = earlier.last().is_some_and(|last| last.compacted) && rest[0].is_live();
        let write = Write::at_start_of(rest, latest);
        let possible = flagged || rest[0].summary || write.is_batch || follows_batch;
        let batch =
            (possible && !earlier.is_empty()).then(|| Batch::at_start_of(rest, &earlier, write, flagged));
        next += match batch {
            Some(batch) if flagged || batch.new_summary || write.has_stepped_times && batch.has_copies() => {
                batch.mark(rest, &earlier, true)
            }
            // Branching straight after a compaction writes its batch to the parent a second time.
            Some(batch) if batch.repeats_summary(&earlier) => batch.mark(rest, &earlier, false),
            _ => 1,
        };
    }
}

/// The next rows that Hermes may have written in one transaction, going by their times.
#[derive(Clone, Copy, Default)]
struct Write {
    rows: usize,
    /// Their times rise by a microsecond a row, as Hermes numbers the rows of one batch.
    has_stepped_times: bool,
    /// The times are stepped, or a copy kept its old time. Either way these rows are exactly one batch.
    is_batch: bool,
}

impl Write {
    /// `latest` is the newest time before `rows`.
    fn at_start_of(rows: &[MessageTraits], latest: i64) -> Self {
        let (mut write, mut written) = (Self::default(), None::<i64>);
        for (index, row) in rows.iter().enumerate() {
            let is_later =
                |written: i64| row.micros > written.saturating_add(BATCH_STEP_MICROS * index as i64);
            if written.is_some_and(is_later) || crosses_compaction(rows, index) {
                break;
            }
            write.rows += 1;
            write.has_stepped_times |= written.is_some_and(|written| row.micros > written);
            write.is_batch |= write.has_stepped_times || row.micros < latest;
            written = written.or((row.micros >= latest).then_some(row.micros));
        }
        write
    }
}

fn crosses_compaction(rows: &[MessageTraits], index: usize) -> bool {
    index > 0 && rows[index - 1].compacted && rows[index].is_live()
}

/// Consecutive rows that may have been copied together.
#[derive(Default)]
struct Batch {
    /// For each row, the earlier message that it repeats.
    originals: Vec<Option<usize>>,
    new_summary: bool,
}

impl Batch {
    /// In a branch the times do not show where the batch ends. It then lasts while its rows repeat earlier ones in order.
    fn at_start_of(rows: &[MessageTraits], earlier: &[MessageTraits], write: Write, certain: bool) -> Self {
        let rows = if write.is_batch { &rows[..write.rows] } else { rows };
        let (mut batch, mut cursor, mut left_in_run) = (Self::default(), 0, 0);
        for (index, row) in rows.iter().enumerate() {
            let run = match left_in_run {
                0 => longest_run(&rows[index..], earlier, cursor),
                length => Some((cursor, length)),
            };
            let follows_copy = batch.originals.last().is_some_and(Option::is_some);
            // Hermes may have altered one copy beyond recognition.
            let resumes =
                || longest_run(&rows[index + 1..], earlier, cursor).is_some_and(|(_, length)| length > 1);
            let belongs = index < write.rows
                || run.is_some_and(|(_, length)| follows_copy || length > 1)
                || certain && (row.summary && !batch.new_summary || follows_copy && resumes());
            if !belongs || crosses_compaction(rows, index) {
                break;
            }
            batch.new_summary |= row.summary && run.is_none();
            (cursor, left_in_run) = run.map_or((cursor, 0), |(start, length)| (start + 1, length - 1));
            batch.originals.push(run.map(|(start, _)| start));
        }
        batch
    }

    fn has_copies(&self) -> bool {
        self.originals.iter().any(Option::is_some)
    }

    fn repeats_summary(&self, earlier: &[MessageTraits]) -> bool {
        self.originals.iter().flatten().any(|&original| earlier[original].summary)
    }

    /// Marks the batch's rows as copies or summaries, and returns how many rows the batch has.
    fn mark(&self, rows: &mut [MessageTraits], earlier: &[MessageTraits], compaction: bool) -> usize {
        let last_copy = self.originals.iter().rposition(Option::is_some).unwrap_or_default();
        for (index, (row, original)) in rows.iter_mut().zip(&self.originals).enumerate() {
            (row.in_batch, row.compaction) = (true, compaction && index == 0);
            match original.map(|original| &earlier[original]) {
                Some(original) => {
                    // Hermes may merge its summary into a copy, which then has something new to say.
                    row.copy = original.summary || !row.summary;
                    row.summary |= original.summary;
                    row.origin = original.origin.clone();
                }
                None => row.summary |= compaction && !self.new_summary && row.plain && index < last_copy,
            }
        }
        self.originals.len()
    }
}

/// The start and length of the longest run of `earlier[from..]` that `rows` begins with.
/// Among equals, one that reaches the end wins, and then the first.
fn longest_run(rows: &[MessageTraits], earlier: &[MessageTraits], from: usize) -> Option<(usize, usize)> {
    let length = |start: usize| {
        rows.iter().zip(&earlier[start..]).take_while(|(row, other)| other.resembles(row.likeness)).count()
    };
    let runs = (from..earlier.len()).rev().map(|start| (start, length(start)));
    runs.filter(|(_, length)| *length > 0)
        .max_by_key(|(start, length)| (*length, start + length == earlier.len()))
}
