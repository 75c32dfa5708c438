//! Follows live conversations: a hook is the trigger, and the host's transcript the source.
//!
//! The saved cursor never passes a row that is not durable in the log, and is cleared before any append.
//! So a crash costs a comparison with the catalog, never a record.

mod backlog;
mod excluded_rows;
mod exclusion;
mod follow;
mod intake;
mod kept_out;
mod known;

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

pub use self::backlog::Backlog;
pub(super) use self::exclusion::{call_reaches_excluded, follows_excluded, lists_excluded, reaches_excluded};
pub(super) use self::follow::{changed_files, touched_files};
pub(super) use self::intake::{Intake, Wanted};
pub(super) use self::known::Known;
use super::Archive;
use super::erase::{Withheld, blocklist_keys};
use super::failures::{self, FailureKind};
use super::session::{Cursor, Session, SessionState};
use crate::hosts;
use crate::hosts::store::{Position, Rewritten};
use crate::log::{Anchor, failpoint, io_cause, is_unwritable};
use crate::model::{ConversationId, Fact, Time};
use crate::projections::Snapshot;
use crate::projections::blocklist::Blocklist;

/// A lookup checks this many of the most recently active conversations.
const RECENT_SESSIONS: usize = 32;
/// How long a lookup may capture one conversation. It is less than a hook waits for that conversation's lock.
const LOOKUP_TIME: Duration = Duration::from_secs(2);
/// A session's state is deleted after this long without a change. Its transcript is then gone or no longer written.
const SESSION_LIFETIME_MS: i64 = 30 * Time::DAY_MS;
/// A host is assumed to have finished copying a fork's history once the transcript has been unchanged this long.
const FORK_WRITING_TIME: Duration = Duration::from_secs(60);
/// The background child is started each time that the log grows by this many records.
const BACKLOG_STEP: u64 = 1024;

/// How a reading of a transcript ended.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Usual,
    /// The file ends before its last stored row, for good or because its host is halfway through writing it anew.
    Short,
    Rewritten,
}

impl Ending {
    /// A rewrite is an ending. Any other error is passed on.
    fn of_error(error: anyhow::Error) -> Result<Self> {
        if Rewritten::is_cause_of(&error) { Ok(Self::Rewritten) } else { Err(error) }
    }
}

impl Archive {
    /// Stores the conversation's new rows. What is left at the deadline goes to the background, and what is left at
    /// a rewrite to the next capture.
    pub(super) fn capture(&self, session: &mut Session, deadline: Option<Instant>) -> Result<()> {
        self.try_capture(session, deadline).map(drop)
    }

    fn try_capture(&self, session: &mut Session, deadline: Option<Instant>) -> Result<Ending> {
        self.read_transcript(session, deadline).or_else(Ending::of_error)
    }

    fn read_transcript(&self, session: &mut Session, deadline: Option<Instant>) -> Result<Ending> {
        if !session.is_locked() {
            self.start_maintenance();
            return Ok(Ending::Usual);
        }
        let format = hosts::format(&session.state.host).context("the session's host is unknown")?;
        let Ok(transcript) = session.state.source.path.metadata() else {
            session.state.privacy.has_unmarked_rows = false;
            return Ok(Ending::Usual);
        };
        // The revision is taken before the rows are read, so a row that is written meanwhile counts as a change.
        let revision = format.revision(&session.state.source);
        let reader = self.log.reader()?;
        let head = reader.head();
        let cursor = match session.state.capture.cursor {
            Some(cursor) if reader.has_anchor(cursor.log_end)? => Some(cursor),
            _ => None,
        };
        drop(reader);
        let mut rows = format.rows(&session.state.source, cursor.and_then(|cursor| cursor.position))?;
        failpoint("capture.rewritten").map_err(|_| io::Error::from(Rewritten))?;
        let first = rows.next_row()?;
        if first.is_none() && rows.resumed() {
            (session.state.capture.transcript_bytes, session.state.capture.revision) =
                (transcript.len(), revision);
            session.state.privacy.has_unmarked_rows = false;
            return Ok(Ending::Usual);
        }

        let id = session.state.id();
        let snapshot;
        let known = match cursor.filter(|cursor| rows.resumed() || cursor.position.is_none()) {
            Some(cursor) => Known::up_to(cursor),
            None => {
                snapshot = self.snapshot()?;
                Known::compare(&snapshot.catalog, id, &mut session.state)?
            }
        };
        if session.state.capture.opened_since != Some(head.last_forget) {
            self.learn_parent(session);
        }

        let has_news = self.take_deferred(session);
        session.state.capture.cursor = None;
        session.save()?;
        let mut intake = Intake::new(self, format, id, &mut session.state, known, Wanted::New)?;
        let mut next = first;
        while let Some(row) = next.take_if(|_| deadline.is_none_or(|deadline| Instant::now() < deadline)) {
            intake.take(row)?;
            next = rows.next_row()?;
        }
        let taken = intake.finish()?;
        self.log.sync_in_order()?;

        let reader = self.log.reader()?;
        let end = reader.head();
        // Copies of private rows are known only through the catalog, so a fork gets no cursor while it may be growing.
        let age = transcript.modified().ok().and_then(|modified| modified.elapsed().ok());
        let may_grow = taken.may_copy_withheld && age.is_none_or(|age| age < FORK_WRITING_TIME);
        // Rows after a position count as new, but the missing ones may be about to come back.
        let may_return = taken.ended_early && rows.may_be_half_rewritten();
        if next.is_none() && !may_grow {
            // The last record is read back only if this capture did not append it.
            let appended = taken.appended.filter(|anchor| anchor.number == end.last);
            session.state.capture.cursor = Some(Cursor {
                position: Some(if may_return { Position::NOWHERE } else { rows.position()? }),
                next_record: taken.next_record,
                log_end: appended.map_or_else(|| reader.anchor(end.last), Ok)?,
                has_erasures: taken.has_erasures,
            });
            (session.state.capture.transcript_bytes, session.state.capture.revision) =
                (transcript.len(), revision);
        }
        // Rows that may come back have not been marked either.
        session.state.privacy.has_unmarked_rows &= next.is_some() || has_news || may_return;
        session.state.capture.last_capture = Some(Time::now());
        session.save()?;
        let backlog_grew = end.last.0 / BACKLOG_STEP != head.last.0 / BACKLOG_STEP;
        if next.is_some() || backlog_grew || end.seal_due || end.erasure_unfinished {
            self.start_maintenance();
        }
        Ok(if may_return { Ending::Short } else { Ending::Usual })
    }

    /// Readies the cursor of a conversation with no transcript yet, so that its tool hooks need no catalog.
    pub(super) fn await_transcript(&self, session: &mut Session) -> Result<()> {
        if session.state.capture.cursor.is_some() || session.state.source.path.exists() {
            return Ok(());
        }
        let Snapshot { catalog, log } = self.snapshot()?;
        if catalog.conversation(session.state.id())?.is_none_or(|conversation| conversation.records == 0) {
            let log_end = log.anchor(catalog.checkpoint())?;
            session.state.capture.identifier = Default::default();
            session.state.capture.cursor =
                Some(Cursor { position: None, next_record: 1, log_end, has_erasures: false });
        }
        Ok(())
    }

    /// Some hosts' hooks do not say that a session is a subagent, but their stores do.
    fn learn_parent(&self, session: &mut Session) {
        let state = &mut session.state;
        if state.source.subagent.is_none() && state.source.parent_session.is_none() {
            let sources =
                hosts::format(&state.host).and_then(|format| format.sources(&state.source.path).ok());
            let own = sources.into_iter().flatten().find(|source| source.session == state.source.session);
            state.source.parent_session = own.and_then(|own| own.parent_session);
        }
    }

    /// Makes sure that the log knows the conversation, before something is stored in its name.
    pub(super) fn open_conversation(&self, session: &mut Session) -> Result<()> {
        let blocklist = Blocklist::open(&self.folder, &self.log)?;
        let (id, last_forget) = (session.state.id(), blocklist.last_forget);
        session.state.check_opening(id, &blocklist)?;
        if session.state.capture.opened_since.is_none() {
            self.learn_parent(session);
            ensure!(!self.is_private_by(&blocklist, id, Some(&session.state))?, Withheld);
            self.append_fact(Fact::Opened(session.state.opening(session.state.id())))?;
            session.state.capture.opened_since = Some(last_forget);
        }
        Ok(())
    }

    /// Captures the new rows of recently active conversations, and notes how many it had to leave unfinished.
    pub(super) fn collect_recent(&self) -> Result<()> {
        let reader = self.log.reader()?;
        // Checking a cursor against a sealed segment would slow every lookup, so that is left to the background.
        let is_sound =
            |end: Anchor| end.number < reader.head().active_from || reader.has_anchor(end).unwrap_or(true);
        let mut unfinished = 0;
        for (_, id) in self.live_sessions().into_iter().take(RECENT_SESSIONS) {
            let deadline = Instant::now() + LOOKUP_TIME;
            match self.collect(id, is_sound, Duration::from_millis(500), Some(deadline)) {
                // A capture that ran out of time leaves no cursor.
                Ok(()) if Instant::now() >= deadline => {
                    let cursor = self.session_state(id).and_then(|state| state.capture.cursor);
                    unfinished += usize::from(cursor.is_none());
                }
                Ok(()) => {}
                // A hook or the background child has the conversation's lock, and is capturing it.
                Err(error) if io_cause(&error).is_some_and(|cause| cause.kind() == ErrorKind::TimedOut) => {
                    unfinished += 1;
                }
                // A lookup in a read-only sandbox is no fault.
                Err(error) if io_cause(&error).is_some_and(is_unwritable) => {}
                Err(error) => self.record_failed_capture(id, &error),
            }
        }
        self.backlog.note(unfinished);
        Ok(())
    }

    /// Captures the new rows of every live conversation, and deletes the state of those that ended long ago.
    pub fn collect_all(&self) {
        let Ok(reader) = self.log.reader() else { return };
        for (changed, id) in self.live_sessions() {
            let is_sound = |end| reader.has_anchor(end).unwrap_or(true);
            if let Err(error) = self.collect(id, is_sound, super::APPEND_LOCK_WAIT, None) {
                self.record_failed_capture(id, &error);
            }
            if Time::now().0 - changed.0 > SESSION_LIFETIME_MS {
                let _ = self.session(id, Duration::ZERO).map(Session::remove);
            }
        }
        self.forget_old_processes();
    }

    fn record_failed_capture(&self, id: ConversationId, error: &anyhow::Error) {
        if let Some(state) = self.session_state(id) {
            failures::record(&self.folder, &state.host, FailureKind::Hook, &format!("{error:#}"));
        }
    }

    fn collect(
        &self,
        id: ConversationId,
        is_sound: impl Fn(Anchor) -> bool,
        lock_wait: Duration,
        deadline: Option<Instant>,
    ) -> Result<()> {
        let Some(state) = self.session_state(id).filter(|state| state.source.path.exists()) else {
            return Ok(());
        };
        let revision = hosts::format(&state.host).and_then(|format| format.revision(&state.source));
        let unchanged = revision.is_some()
            && revision == state.capture.revision
            && state.capture.cursor.is_some_and(|cursor| is_sound(cursor.log_end));
        // With `archive` off, capture must read each call together with its result. This may run in the middle of a
        // turn, so it leaves the rows to the hooks that run between turns.
        if unchanged
            || self.settings.disable
            || !self.settings.archive
            || self.settings.excludes(state.folder())
        {
            return Ok(());
        }
        if !state.capture.cursor.is_some_and(|cursor| is_sound(cursor.log_end)) {
            // The catalog may take long to catch up, and a compaction would wait for the lock meanwhile.
            self.snapshot()?;
        }
        let mut session = self.session(id, lock_wait)?;
        if !session.is_new() && !self.settings.excludes(&state.project) {
            self.capture(&mut session, deadline)?;
            session.save()?;
        }
        Ok(())
    }
}

impl SessionState {
    /// Clears `opened_since` if a forgetting has erased the record that opens the conversation, so that it is written
    /// again.
    fn check_opening(&mut self, id: ConversationId, blocklist: &Blocklist) -> Result<()> {
        if self.capture.opened_since.is_some_and(|since| since != blocklist.last_forget) {
            self.capture.opened_since =
                (!blocklist.contains(blocklist_keys::opening_erased(id))?).then_some(blocklist.last_forget);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::DataFolder;

    /// The failure may pass before the lookup opens the log again, and its answer would then lack the newest turns.
    #[test]
    fn a_log_that_cannot_be_opened_fails_the_collection() {
        let scratch = tempfile::tempdir().unwrap();
        let archive = Archive::open_at(DataFolder::at(scratch.path())).unwrap();
        archive.collect_recent().unwrap();
        std::fs::create_dir_all(scratch.path().join("log/head")).unwrap();
        assert!(archive.collect_recent().is_err());
    }
}
