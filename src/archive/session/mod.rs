//! What hooks remember of a live conversation: one small file each, so that they need no index.
//!
//! It holds hashes and paths, never stored text. Losing it costs a comparison with the catalog, never a record.

mod deferred;
mod state;

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub use self::state::{CompactionState, Cursor, KeptOut, OpenLeaf, Previewed, SessionState, UnseenRest};
use super::{Archive, Role};
use crate::model::{ConversationId, Time, codec};
use crate::platform::{self, Lock};

const VERSION: u8 = 7;
const CHECKSUM_BYTES: usize = 4;
/// A state that has shrunk is padded to its file's size, up to this one. A larger file is shortened instead, since
/// every later hook reads and writes the padding.
const MOST_PADDED_BYTES: u64 = 64 << 10;
const MOST_FILES: usize = 400;
/// How long a hook waits for a lock held by a process that is not a hook. A lookup's short capture is done by then.
const BRIEF_WAIT: Duration = Duration::from_millis(15);

impl SessionState {
    /// A checksum, the version and the state, padded with zeros to at least `least_bytes`.
    fn encode(&self, least_bytes: usize) -> io::Result<Vec<u8>> {
        let mut bytes = codec::encode(&([0_u8; CHECKSUM_BYTES], VERSION, self))?;
        bytes.resize(bytes.len().max(least_bytes), 0);
        let (sum, body) = bytes.split_at_mut(CHECKSUM_BYTES);
        sum.copy_from_slice(&crc32fast::hash(body).to_le_bytes());
        Ok(bytes)
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (_, body) = bytes
            .split_first_chunk::<CHECKSUM_BYTES>()
            .filter(|(sum, body)| u32::from_le_bytes(**sum) == crc32fast::hash(body))?;
        let (&version, body) = body.split_first()?;
        let whole = (version == VERSION).then(|| codec::decode(body)).flatten();
        whole.map(|(state, _)| state).or_else(|| {
            // Every version starts with these, which let a lookup find the transcript and rebuild the rest.
            let ((host, source, project), _) = codec::decode(body)?;
            Some(Self { host, source, project, ..Self::default() })
        })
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
        file.write_all(&state.encode(0)?)?;
        match file.persist_noclobber(&self.path) {
            Err(refused) if refused.error.kind() != io::ErrorKind::AlreadyExists => Err(refused.error),
            _ => Ok(()),
        }
    }

    fn write(&mut self) -> Result<()> {
        if self.saved.as_ref() == Some(&self.state) {
            return Ok(());
        }
        let write = || {
            if self.is_new() {
                platform::create_private_dir(self.path.parent().unwrap_or(&self.path))?;
            }
            let mut file = platform::private_file().write(true).create(true).open(&self.path)?;
            // Padding covers a longer earlier state in the same write. Cutting the file would take longer, and a crash
            // before the cut would leave a file that fails its checksum.
            let earlier_bytes = file.metadata()?.len();
            let bytes = self.state.encode(earlier_bytes.min(MOST_PADDED_BYTES) as usize)?;
            file.write_all(&bytes)?;
            if earlier_bytes > bytes.len() as u64 { file.set_len(bytes.len() as u64) } else { Ok(()) }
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
        SessionState::decode(&fs::read(self.session_path(id)).ok()?)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::DataFolder;

    #[test]
    fn a_state_that_replaces_a_longer_one_reads_back() {
        let scratch = tempfile::tempdir().unwrap();
        let (archive, id) = (Archive::open_at(DataFolder::at(scratch.path())).unwrap(), ConversationId(1));
        let saved_with = |model_bytes: usize| {
            let mut session = archive.session(id, Duration::ZERO).unwrap();
            session.state.model = Some("m".repeat(model_bytes));
            session.save().unwrap();
            assert_eq!(archive.session_state(id).as_ref(), Some(&session.state));
            fs::read(&session.path).unwrap()
        };
        let (long, short) = (saved_with(1000), saved_with(1));
        assert_eq!(short.len(), long.len());
        assert!(!short.windows(4).any(|bytes| bytes == b"mmmm"));
        assert!(saved_with(1 << 20).len() > 1 << 20);
        assert_eq!(saved_with(1).len() as u64, MOST_PADDED_BYTES);
    }
}
