//! Private conversations, of which nothing more is stored.
//!
//! Each switch, on or off, is a tombstone that blocks one more key of the conversation. So the log records the
//! switch, hooks can read it without the catalog, and the gate checks a pending batch again after one.

use anyhow::{Result, ensure};

use crate::archive::caller::Caller;
use crate::archive::import::files::{candidates, recognise};
use crate::archive::session::SessionState;
use crate::archive::{Archive, conversations};
use crate::hosts::HOSTS;
use crate::model::{ConversationId, Key};
use crate::projections::blocklist::Blocklist;

/// Bounds the walk up from a subagent or a fork, in case two state files name each other.
const MOST_GENERATIONS: usize = 16;

/// Blocked once the conversation has been switched more than `earlier` times. It is stored, so it may never change.
fn switch_key(id: ConversationId, earlier: u32) -> Key {
    Key::of_all(&[b"private", &earlier.to_le_bytes()]).within(id)
}

/// How often privacy was switched on or off. The count is odd while the conversation is private.
fn switches(blocklist: &Blocklist, id: ConversationId) -> Result<u32> {
    let mut count = 0;
    while blocklist.contains(switch_key(id, count))? {
        count += 1;
    }
    Ok(count)
}

impl Archive {
    /// Whether the conversation is private, or is a subagent or fork of a private one. If `state` is given, it is
    /// used instead of the saved session state.
    pub(in crate::archive) fn is_private_by(
        &self,
        blocklist: &Blocklist,
        id: ConversationId,
        state: Option<&SessionState>,
    ) -> Result<bool> {
        if blocklist.last_forget.0 == 0 {
            return Ok(false);
        }
        let saved_origins = |id| self.session_state(id).map(|state| state.origins(id)).unwrap_or_default();
        let mut origins = state.map_or_else(|| saved_origins(id), |state| state.origins(id));
        let mut is_private = switches(blocklist, id)? % 2 == 1;
        for _ in 0..MOST_GENERATIONS {
            let Some(origin) = origins.pop() else { break };
            is_private |= switches(blocklist, origin)? % 2 == 1;
            origins.extend(saved_origins(origin));
        }
        Ok(is_private)
    }

    pub(in crate::archive) fn is_private(&self, id: ConversationId) -> Result<bool> {
        self.is_private_by(&Blocklist::open(&self.folder, &self.log)?, id, None)
    }

    pub(in crate::archive) fn is_private_session(&self, state: &SessionState) -> Result<bool> {
        self.is_private_by(&Blocklist::open(&self.folder, &self.log)?, state.id(), Some(state))
    }

    pub(in crate::archive) fn refuse_private(&self, caller: &Caller) -> Result<()> {
        let Some(id) = caller.conversation else { return Ok(()) };
        ensure!(!self.is_private(id)?, "this conversation is private, so nothing of it is stored");
        Ok(())
    }

    /// Also finds a conversation of which nothing is stored, since it is new or has been private from its start.
    /// It collects no rows, which might be the very ones that the person wants kept out.
    pub fn conversation_to_switch(&self, name: &str) -> Result<ConversationId> {
        let name = name.trim();
        let code = name.trim_start_matches('#');
        ensure!(!code.is_empty(), "the code is empty; `summa list` shows the codes");
        let (caller, blocklist) = (self.terminal_caller(None)?, Blocklist::open(&self.folder, &self.log)?);
        let whole_id = u64::from_str_radix(code, 16).ok().filter(|_| code.len() == 16).map(ConversationId);
        let mut known = Vec::new();
        for id in HOSTS.map(|host| ConversationId::new(host.name(), name, None)).into_iter().chain(whole_id) {
            if caller.conversation == Some(id) {
                return Ok(id);
            } else if self.session_state(id).is_some() || switches(&blocklist, id)? > 0 {
                known.push(id);
            }
        }
        ensure!(
            known.len() <= 1,
            "{} conversations have that session id, and nothing was changed; name one by its code: {}",
            known.len(),
            known.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
        );
        if let Some(id) = known.pop() {
            return Ok(id);
        }
        let catalog = self.snapshot()?.catalog;
        conversations::resolve(&catalog, Some(name), &caller).map(|found| found.id).or_else(|error| {
            // The user must be able to end privacy by code, even if the conversation was forgotten while private.
            match &catalog.conversations_starting(code)?[..] {
                [only] if switches(&blocklist, only.id)? % 2 == 1 => Ok(only.id),
                _ => Err(error),
            }
        })
    }

    pub fn make_private(&self, id: ConversationId) -> Result<()> {
        self.switch(id, true)
    }

    /// Returns false if the transcript was not found, so that rows which no hook has seen could not be marked.
    pub fn end_private(&self, id: ConversationId) -> Result<bool> {
        if !self.is_private(id)? {
            return Ok(true);
        }
        let was_read = self.mark_private_rows()?.contains(&id);
        self.switch(id, false)?;
        ensure!(
            !self.is_private(id)?,
            "it is a subagent or a fork of a private conversation, and stays private as long as that one does"
        );
        Ok(was_read)
    }

    fn switch(&self, id: ConversationId, to_private: bool) -> Result<()> {
        // No capture of the conversation is under way while this is held.
        let session = self.session(id, self.lock_wait)?;
        let count = switches(&Blocklist::open(&self.folder, &self.log)?, id)?;
        if (count % 2 == 1) != to_private {
            self.order_forgetting(Vec::new(), vec![switch_key(id, count)], Vec::new())?;
        }
        drop(session);
        self.finish_any_erasure()
    }

    /// Reads every private conversation to its end, also those that no hook follows. Returns the ones that it read.
    fn mark_private_rows(&self) -> Result<Vec<ConversationId>> {
        let live = self.live_sessions().into_iter().filter_map(|(_, id)| self.session_state(id));
        let mut states: Vec<_> = live.collect();
        for file in candidates(&[], None, &mut |_, _| {}) {
            let Ok(Some(format)) = recognise(&file.path, file.format) else { continue };
            let sources = format.sources(&file.path).into_iter().flatten();
            states.extend(sources.map(|source| SessionState {
                host: format.name().to_owned(),
                source,
                ..SessionState::default()
            }));
        }
        let (blocklist, mut read) = (Blocklist::open(&self.folder, &self.log)?, Vec::new());
        for state in states {
            let id = state.id();
            if read.contains(&id)
                || !state.source.path.exists()
                || !self.is_private_by(&blocklist, id, Some(&state))?
            {
                continue;
            }
            let mut session = self.session(id, self.lock_wait)?;
            let is_followed = !session.is_new();
            if !is_followed {
                session.state = state;
            } else if !session.state.source.path.exists() {
                session.state.source = state.source;
            }
            let captured = self.mark_all_rows(&mut session);
            if !is_followed {
                session.remove()?;
            }
            captured?;
            read.push(id);
        }
        Ok(read)
    }
}

impl SessionState {
    /// The conversations whose privacy covers this one, which is stored as `id`.
    fn origins(&self, id: ConversationId) -> Vec<ConversationId> {
        let sessions = [&self.source.session].into_iter().chain(&self.source.parent_session);
        let named = sessions.map(|session| ConversationId::new(&self.host, session, None));
        named.chain(self.privacy.private_origin).filter(|origin| *origin != id).collect()
    }
}
