//! One call of a hook: what shortening, folding and summaries share while they answer a host's event.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::Busy;
use super::failures::{self, FailureKind};
use super::hook_archive::HookArchive;
use super::session::Session;
use crate::hosts::Host;
use crate::hosts::hook::{HookEvent, HookReply};
use crate::model::Usage;

/// A longer backlog of rows is captured in the background.
pub(super) const CAPTURE_TIME: Duration = Duration::from_millis(1000);

/// One event being handled.
pub(super) struct Hook<'a> {
    pub archive: HookArchive<'a>,
    pub host: &'static dyn Host,
    pub event: &'a HookEvent,
    pub session: Session,
    pub reply: HookReply,
    /// Counted only once the host has the reply.
    pub saving: Option<Usage>,
    /// Started only once the session's state is saved.
    pub wants_worker: bool,
}

impl Hook<'_> {
    pub fn tell_agent(&mut self, text: String) {
        let earlier = self.reply.context.take();
        self.reply.context = Some(earlier.map(|earlier| format!("{earlier}\n{text}")).unwrap_or(text));
    }

    pub fn capture(&mut self) {
        let captured = self.archive.capture(&mut self.session, Some(Instant::now() + CAPTURE_TIME));
        self.tolerate(captured);
    }

    /// Does nothing with `archive` off: a call and its result must then be read in one capture, which is left to the
    /// hooks that run between turns.
    pub fn capture_mid_turn(&mut self) {
        if self.archive.settings.archive {
            self.capture();
        }
    }

    /// Records a failure that need not cost the host its answer.
    pub fn tolerate<T>(&self, outcome: Result<T>) -> Option<T> {
        if let Some(error) = outcome.as_ref().err().filter(|error| !error.is::<Busy>()) {
            failures::record(self.archive.folder, self.host.name(), FailureKind::Hook, &format!("{error:#}"));
        }
        outcome.ok()
    }
}
