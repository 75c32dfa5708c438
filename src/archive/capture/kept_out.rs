//! Keeps out the rows that a host wrote under `SUMMA_DISABLE`, or in an excluded folder. The rows may not show that,
//! but the hooks that ran meanwhile do know.
//!
//! A hook notes where such a span of rows opens and ends, for which it needs no lock. The next capture stores a stub
//! in place of each row in the span, which is called marking the row.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::Ending;
use crate::archive::Archive;
use crate::archive::hook_call::Hook;
use crate::archive::session::{KeptOut, Session, SessionState};
use crate::hosts;
use crate::hosts::hook::Moment;
use crate::hosts::store::{Position, RawRow};
use crate::log::failpoint;
use crate::model::{Key, WithholdReason};

const MOST_READINGS: usize = 4;
/// How long a host gets to finish writing its transcript anew.
const REWRITING_TIME: Duration = Duration::from_millis(100);

impl Archive {
    /// Captures for a caller that will stop keeping rows out afterwards, so that a missed row would be stored later.
    pub(in crate::archive) fn mark_all_rows(&self, session: &mut Session) -> Result<()> {
        read_until_still(&session.state.clone(), || {
            let ending = self.try_capture(session, None)?;
            if let (Ending::Short | Ending::Rewritten, KeptOut::Before(_, end)) =
                (ending, &mut session.state.privacy.kept_out)
            {
                // The span's end may have been taken from a half-written file too.
                *end = None;
            }
            Ok(ending)
        })
    }
}

/// Calls `read` again while the transcript changes, a few times at most. It fails if the host seems to be rewriting
/// the file still. One that only grows, as it does while the agent works, is no failure.
fn read_until_still(state: &SessionState, mut read: impl FnMut() -> Result<Ending>) -> Result<()> {
    let revision = || hosts::format(&state.host)?.revision(&state.source);
    let (mut is_suspect, mut was_rewritten) = (false, false);
    for _ in 0..MOST_READINGS {
        let before = revision();
        let ending = read()?;
        is_suspect |= ending != Ending::Usual;
        was_rewritten |= ending == Ending::Rewritten;
        if is_suspect {
            failpoint("capture.waits")?;
            std::thread::sleep(REWRITING_TIME);
        }
        // A short file that has not changed in the wait counts as cut for good, unless a reading has met a rewrite.
        let is_whole = ending == Ending::Usual || !was_rewritten;
        if is_whole && revision() == before {
            return Ok(());
        }
    }
    ensure!(!is_suspect, "{} is being rewritten; try again", state.source.path.display());
    Ok(())
}

impl Hook<'_> {
    /// Opens the span, or ends it if there is no `reason` any more.
    pub(in crate::archive) fn note_kept_out(&mut self, reason: Option<WithholdReason>) -> Result<()> {
        let state = &mut self.session.state;
        // The host's previous run may have written rows after its last hook, so at a run's first some may be unmarked.
        let may_be_first = matches!(self.event.moment, Moment::Start(_) | Moment::Sync);
        let may_have_rows = state.privacy.has_unmarked_rows || may_be_first;
        state.privacy.kept_out = match (reason, state.privacy.kept_out) {
            (None, KeptOut::Nothing) => return Ok(()),
            (Some(reason), earlier) => KeptOut::All(earlier.reason().map_or(reason, |why| why.max(reason))),
            (None, KeptOut::All(reason)) if may_have_rows => KeptOut::Before(reason, transcript_end(state)),
            (None, KeptOut::All(_)) => KeptOut::Nothing,
            (None, ended) => ended,
        };
        state.privacy.has_unmarked_rows = reason.is_some();
        if !self.session.is_locked() {
            return Ok(());
        }
        // It is saved first, since the capture may fail or run out of time.
        self.session.save()?;
        if matches!(self.session.state.privacy.kept_out, KeptOut::Before(..)) {
            let marked = self.archive.mark_all_rows(&mut self.session);
            if self.tolerate(marked).is_some() {
                self.session.state.privacy.kept_out = KeptOut::Nothing;
            }
        }
        Ok(())
    }
}

/// `None` if the transcript cannot be read or is being rewritten. Every row then stays out until a hook has marked it.
fn transcript_end(state: &SessionState) -> Option<Position> {
    let (format, from) =
        (hosts::format(&state.host)?, state.capture.cursor.and_then(|cursor| cursor.position));
    let mut end = None;
    let mut read = || {
        let mut rows = format.rows(&state.source, from)?;
        while rows.next_row()?.is_some() {}
        end = Some(rows.position()?);
        // A file that no longer fits its cursor may be only half written.
        let may_be_short = from.is_some() && !rows.resumed() && rows.may_be_half_rewritten();
        Ok(if may_be_short { Ending::Short } else { Ending::Usual })
    };
    read_until_still(state, || read().or_else(Ending::of_error)).ok().and(end)
}

/// Tells the span's rows from those after it.
pub struct Span {
    reason: WithholdReason,
    later_rows: HashSet<Key>,
}

impl Span {
    /// Call this after opening the rows that will be captured. A row written in between would otherwise be missing
    /// from `later_rows`, and be kept out wrongly.
    pub fn of(state: &SessionState) -> Option<Self> {
        let reason = state.privacy.kept_out.reason()?;
        let later_rows = || {
            let KeptOut::Before(_, end @ Some(_)) = state.privacy.kept_out else { return None };
            let mut rows =
                hosts::format(&state.host)?.rows(&state.source, end).ok().filter(|rows| rows.resumed())?;
            Some(std::iter::from_fn(|| rows.next_row().ok()?).map(|row| key_of(&row)).collect())
        };
        Some(Self { reason, later_rows: later_rows().unwrap_or_default() })
    }

    pub fn reason_for(&self, row: &RawRow) -> Option<WithholdReason> {
        (!self.later_rows.contains(&key_of(row))).then_some(self.reason)
    }
}

fn key_of(row: &RawRow) -> Key {
    Key::of(row.bytes.trim_ascii())
}
