//! What hooks remember of a live conversation: one small file each, so that they need no index.
//!
//! It holds hashes and paths, never stored text. Losing it costs a comparison with the catalog, never a record.

mod deferred;

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Archive, Role};
use crate::hosts::store::{Position, Source};
use crate::log::Anchor;
use crate::model::{ConversationId, DocId, Key, Opened, RecordNo, Time, WithholdReason, codec};
use crate::platform::{self, Lock};
use crate::projections::identity::Identifier;

const VERSION: u8 = 5;
const MOST_FILES: usize = 400;
/// How long a hook waits for a lock held by a process that is not a hook. A lookup's short capture is done by then.
const BRIEF_WAIT: Duration = Duration::from_millis(15);

/// The first three fields must stay first, since they are read from the files of other versions too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionState {
    pub host: String,
    /// Its path is empty for a session that keeps no transcript.
    pub source: Source,
    pub project: String,
    pub model: Option<String>,
    pub capture: CaptureState,
    pub privacy: PrivacyState,
    pub files: FileState,
    pub compaction: CompactionState,
    pub summaries: SummaryState,
    pub fold: super::fold::state::FoldState,
}

/// How much of the transcript is in the log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CaptureState {
    /// `None` until the log has the record that opens the conversation. A forgetting may erase that record, so
    /// this holds the number of the latest tombstone after which the record was known to be there.
    pub opened_since: Option<DocId>,
    /// `None` while an append is under way, and whenever it cannot be trusted.
    pub cursor: Option<Cursor>,
    /// What the rows before the cursor contribute to the keys of the next row.
    pub identifier: Identifier,
    /// A hash of the host's title as last stored, so that an unchanged title is not stored again.
    pub host_title: Option<Key>,
    pub last_capture: Option<Time>,
    /// The transcript's size when it was last read to its end.
    pub transcript_bytes: u64,
    /// The revision of the host's store at that time.
    pub revision: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    /// `None` before the transcript exists.
    pub position: Option<Position>,
    pub next_record: RecordNo,
    /// The log's last record when the cursor was saved. If the log no longer has it, the cursor is not trusted.
    pub log_end: Anchor,
    /// A row of the conversation was erased. Later bookkeeping rows may quote it, so they are not stored.
    pub has_erasures: bool,
}

/// What keeps rows of this conversation from being stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PrivacyState {
    /// Calls on files in excluded folders, whose results are not stored either, and those of their commands that are
    /// still running.
    pub excluded_calls: Vec<Key>,
    /// The latest working folder that a row named. While it is excluded, so are the rows that follow.
    pub latest_folder: Option<PathBuf>,
    pub kept_out: KeptOut,
    /// A hook could not mark the rows that are kept out, and no capture has reached the transcript's end since.
    pub has_unmarked_rows: bool,
    /// The conversation that was private when this one was forked from it.
    pub private_origin: Option<ConversationId>,
}

/// Which of the rows that are not stored yet must stay out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum KeptOut {
    #[default]
    Nothing,
    All(WithholdReason),
    /// Those before this position, or all of them if it is unknown.
    Before(WithholdReason, Option<Position>),
}

impl KeptOut {
    pub fn reason(self) -> Option<WithholdReason> {
        match self {
            Self::Nothing => None,
            Self::All(reason) | Self::Before(reason, _) => Some(reason),
        }
    }
}

/// What the agent has done with files, by [`SessionState::file_key`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileState {
    pub edited: Vec<Key>,
    pub previewed: Vec<Previewed>,
}

/// A file whose whole text the agent did not get, or no longer has in its context.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Previewed {
    pub file: Key,
    /// While this is set, overwriting the file is refused once.
    pub is_guarded: bool,
    /// `None` where it is not known what the agent lacks. Only reading the whole file then lifts the guard.
    pub rest: Option<UnseenRest>,
}

/// What a preview left out of a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnseenRest {
    /// The stored text of the whole file.
    pub doc_id: DocId,
    pub chars: u64,
    /// A hash of the file's last line, from [`Previewed::ending_of`].
    pub ending: Key,
}

impl Previewed {
    /// A guarded file of which it is not known how much the agent has seen.
    pub fn unseen(file: Key) -> Self {
        Self { file, is_guarded: true, rest: None }
    }

    /// A hash of the last line.
    pub fn ending_of(text: &str) -> Key {
        Key::of(text.trim_end().rsplit('\n').next().unwrap_or_default())
    }

    /// Counts a reading of a part. The same part may be read twice, so having read enough characters lifts the
    /// guard only with a reading that reaches the file's end.
    pub fn note_reading(&mut self, chars: u64, reaches_end: bool) {
        if let Some(rest) = &mut self.rest {
            rest.chars = rest.chars.saturating_sub(chars);
            self.is_guarded &= rest.chars > 0 || !reaches_end;
        }
    }
}

/// What the latest compaction of the agent's context did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CompactionState {
    /// The host compacted, and the agent has not had its state back yet.
    pub restore_due: bool,
    /// The latest compaction was a takeover, whose packet holds the state already.
    pub taken_over: bool,
    /// The first record that the latest takeover left in the agent's context.
    pub kept_from: Option<RecordNo>,
}

/// Enough to tell, without the catalog, whether a summary may be due and who was asked for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SummaryState {
    pub open_leaf: OpenLeaf,
    /// Summaries were due when the summary tree was last loaded.
    pub has_due: bool,
    /// The batches that the agent was reminded of. A batch is listed once for each reminder.
    pub reminded: Vec<Key>,
    pub reminded_this_turn: bool,
    /// The batch that the host's shim is writing, and when that claim lapses.
    pub claim: Option<(Key, Time)>,
    /// The shim was told at a turn's end that summaries are due, and has not asked for one since.
    pub shim_is_silent: bool,
}

/// The size of the summary tree's last leaf, which is still growing. No new summary is due before it is full.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum OpenLeaf {
    AtMostChars(u64),
    /// Only loading the tree can tell, as after a rewind.
    Unknown,
}

impl Default for OpenLeaf {
    fn default() -> Self {
        Self::AtMostChars(0)
    }
}

impl OpenLeaf {
    pub fn grow(&mut self, more: u64) {
        if let Self::AtMostChars(chars) = self {
            *chars = chars.saturating_add(more);
        }
    }

    pub fn may_reach(self, leaf_chars: u64) -> bool {
        !matches!(self, Self::AtMostChars(chars) if chars < leaf_chars)
    }
}

impl SummaryState {
    pub fn note_tree(&mut self, open_leaf_chars: u64, has_due: bool) {
        (self.open_leaf, self.has_due) = (OpenLeaf::AtMostChars(open_leaf_chars), has_due);
    }
}

impl SessionState {
    pub fn id(&self) -> ConversationId {
        ConversationId::new(&self.host, &self.source.session, self.source.subagent.as_deref())
    }

    fn encode(&self) -> io::Result<Vec<u8>> {
        let body = codec::encode(&(VERSION, self))?;
        Ok([&crc32fast::hash(&body).to_le_bytes(), &body[..]].concat())
    }

    /// Files the conversation's later turns under another project.
    pub fn reopen(&mut self, project: String) {
        (self.project, self.capture.opened_since) = (project, None);
    }

    pub fn is_subagent(&self) -> bool {
        self.source.subagent.is_some() || self.source.parent_session.is_some()
    }

    pub fn folder(&self) -> PathBuf {
        self.source.folder.clone().unwrap_or_else(|| self.project.clone().into())
    }

    /// Where the agent is now, as far as the rows say.
    pub fn working_folder(&self) -> PathBuf {
        self.privacy.latest_folder.clone().unwrap_or_else(|| self.folder())
    }

    pub fn opening(&self, id: ConversationId) -> Opened {
        let source = &self.source;
        let parent = source.parent_session.as_ref().or(source.subagent.as_ref().map(|_| &source.session));
        Opened {
            conversation: id,
            host: self.host.clone(),
            session: source.session.clone(),
            subagent: source.subagent.clone(),
            parent: parent.map(|session| ConversationId::new(&self.host, session, None)),
            project: self.project.clone(),
            folder: self.folder().to_string_lossy().into_owned(),
        }
    }

    /// The same file under any spelling has the same key.
    pub fn file_key(&self, working_folder: Option<&std::path::Path>, path: &str) -> Key {
        Key::of(self.absolute(working_folder, path).as_os_str().as_encoded_bytes())
    }

    pub fn absolute(&self, working_folder: Option<&std::path::Path>, path: &str) -> PathBuf {
        crate::config::project::resolved_from(
            &working_folder.map_or_else(|| self.folder(), PathBuf::from),
            path,
        )
    }
}

/// Adds to a list that keeps only its newest entries.
pub(super) fn remember<T: PartialEq>(list: &mut Vec<T>, item: T) {
    list.retain(|known| *known != item);
    list.drain(..(list.len() + 1).saturating_sub(MOST_FILES));
    list.push(item);
}

/// A session's state, held under its conversation's lock.
pub(super) struct Session {
    pub state: SessionState,
    saved: Option<SessionState>,
    path: PathBuf,
    /// Where hooks leave their changes while they cannot have the lock.
    deferred: PathBuf,
    /// The files in `deferred` whose changes are already applied to `state`.
    applied: Vec<PathBuf>,
    /// Empty for a hook that goes on without the lock.
    locks: Vec<Lock>,
}

impl Session {
    pub fn is_new(&self) -> bool {
        self.saved.is_none()
    }

    /// Without the lock, no row may be captured.
    pub fn is_locked(&self) -> bool {
        !self.locks.is_empty()
    }

    /// The file is not synced. After a power cut an older cursor makes capture repeat rows under the same record
    /// numbers, which the catalog ignores.
    pub fn save(&mut self) -> Result<()> {
        if !self.is_locked() {
            if self.is_new() {
                self.announce().with_context(|| format!("cannot write {}", self.path.display()))?;
            }
            return deferred::leave(&self.deferred, &self.saved.clone().unwrap_or_default(), &self.state);
        }
        self.write()?;
        for path in std::mem::take(&mut self.applied) {
            let _ = fs::remove_file(path);
        }
        Ok(())
    }

    /// Makes the first state file without the lock, since lookups and upkeep find a transcript only through it.
    /// It appears whole, and never in place of another's.
    fn announce(&self) -> io::Result<()> {
        let mut state = self.state.clone();
        state.capture.cursor = None;
        let folder = self.path.parent().unwrap_or(&self.path);
        platform::create_private_dir(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&state.encode()?)?;
        match file.persist_noclobber(&self.path) {
            Err(refused) if refused.error.kind() != io::ErrorKind::AlreadyExists => Err(refused.error),
            _ => Ok(()),
        }
    }

    fn write(&mut self) -> Result<()> {
        if self.saved.as_ref() == Some(&self.state) {
            return Ok(());
        }
        let bytes = self.state.encode()?;
        let write = || {
            if self.is_new() {
                platform::create_private_dir(self.path.parent().unwrap_or(&self.path))?;
            }
            let mut file = platform::private_file().write(true).create(true).open(&self.path)?;
            file.write_all(&bytes)?;
            file.set_len(bytes.len() as u64)
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))?;
        self.saved = Some(self.state.clone());
        Ok(())
    }

    pub fn remove(self) -> io::Result<()> {
        let _ = fs::remove_dir_all(&self.deferred);
        fs::remove_file(&self.path)
            .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }
}

impl Archive {
    /// Takes the lock under which a conversation's rows are numbered. Conversations share locks, so hold only one.
    pub(super) fn session(&self, id: ConversationId, lock_wait: Duration) -> Result<Session> {
        let mut locks = vec![self.conversation_lock("conversation", id, lock_wait)?];
        if self.role != Role::Hook {
            // Holding the `background` lock tells hooks not to wait for the `conversation` lock. Hooks take it only
            // for an instant, to test it.
            locks.push(self.conversation_lock("background", id, super::APPEND_LOCK_WAIT)?);
            self.clear_overrun(id);
        }
        Ok(self.load_session(id, locks))
    }

    /// The same, but it waits only for other hooks. While anything else has the lock, the session comes without it.
    pub(super) fn session_for_hook(&self, id: ConversationId) -> Result<Session> {
        let start = Instant::now();
        loop {
            let error = match self.conversation_lock("conversation", id, BRIEF_WAIT) {
                Ok(lock) => {
                    let session = self.load_session(id, vec![lock]);
                    // A capture that was cut off leaves no cursor, so other hooks need not look for its note.
                    let yields =
                        session.state.capture.cursor.is_none() && !session.is_new() && self.has_overrun(id);
                    return Ok(if yields { self.session_without_lock(id) } else { session });
                }
                Err(error) => error,
            };
            if error.kind() != io::ErrorKind::TimedOut || start.elapsed() >= self.lock_wait {
                return Err(error.into());
            }
            if self.conversation_lock("background", id, Duration::from_millis(1)).is_err() {
                let session = self.session_without_lock(id);
                // A state file that does not read is most likely being written.
                if !session.is_new() || !session.path.exists() {
                    return Ok(session);
                }
            }
        }
    }

    /// The state with the changes that hooks have left. Saving it leaves its own changes in the same way.
    pub(super) fn session_without_lock(&self, id: ConversationId) -> Session {
        self.load_session(id, Vec::new())
    }

    /// Applies what hooks have left since the lock was taken, and returns whether there was any. Call it after opening
    /// the rows: a hook precedes the rows that it keeps out, so none of those is then read without its word.
    pub(super) fn take_deferred(&self, session: &mut Session) -> bool {
        // Hooks wait for one another, so none has left anything.
        if self.role == Role::Hook {
            return false;
        }
        let files = deferred::Waiting::read(&session.deferred, &session.applied).apply(&mut session.state);
        let has_any = !files.is_empty();
        session.applied.extend(files);
        has_any
    }

    fn conversation_lock(&self, kind: &str, id: ConversationId, lock_wait: Duration) -> io::Result<Lock> {
        self.folder.lock(&format!("{kind}-{:02x}", id.0 >> 56), lock_wait)
    }

    fn load_session(&self, id: ConversationId, locks: Vec<Lock>) -> Session {
        let deferred = self.folder.state().join("deferred").join(id.to_string());
        // These are read first, since the lock's holder deletes them once it has saved them in the state.
        let waiting = deferred::Waiting::read(&deferred, &[]);
        let mut saved = self.session_state(id);
        let mut state = saved.clone().unwrap_or_default();
        let applied = waiting.apply(&mut state);
        if locks.is_empty() {
            // Other hooks' deferred changes join the baseline, so that `save` defers only this hook's own changes.
            saved = saved.map(|_| state.clone());
        }
        Session { state, saved, path: self.session_path(id), deferred, applied, locks }
    }

    /// Reads the state without its lock, so a hook may be about to change it.
    pub fn session_state(&self, id: ConversationId) -> Option<SessionState> {
        let bytes = fs::read(self.session_path(id)).ok()?;
        let (_, body) = bytes
            .split_first_chunk()
            .filter(|(sum, body)| u32::from_le_bytes(**sum) == crc32fast::hash(body))?;
        let (&version, body) = body.split_first()?;
        let whole = codec::decode(body).filter(|(_, length)| version == VERSION && *length == body.len());
        whole.map(|(state, _)| state).or_else(|| {
            // Every version starts with these, which let a lookup find the transcript and rebuild the rest.
            let ((host, source, project), _) = codec::decode(body)?;
            Some(SessionState { host, source, project, ..SessionState::default() })
        })
    }

    /// The conversations that hooks have seen, each with the time of its last change, newest first.
    pub fn live_sessions(&self) -> Vec<(Time, ConversationId)> {
        let files = fs::read_dir(self.folder.state().join("sessions")).into_iter().flatten().flatten();
        let mut sessions: Vec<_> = files
            .filter_map(|file| {
                let id = u64::from_str_radix(file.file_name().to_str()?, 16).ok()?;
                Some((file.metadata().ok()?.modified().ok()?.into(), ConversationId(id)))
            })
            .collect();
        sessions.sort_unstable_by(|a, b| b.cmp(a));
        sessions
    }

    fn session_path(&self, id: ConversationId) -> PathBuf {
        self.folder.state().join("sessions").join(id.to_string())
    }
}
