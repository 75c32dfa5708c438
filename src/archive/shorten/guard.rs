//! The files that the agent has not seen whole. Overwriting one is refused once, and reading one again
//! returns all of it.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;

use super::keep;
use crate::archive::caller::Caller;
use crate::archive::capture::{changed_files, touched_files};
use crate::archive::hook_call::{CAPTURE_TIME, Hook};
use crate::archive::session::{Previewed, UnseenRest, remember};
use crate::hosts::hook::ToolOutput;
use crate::model::{Action, DocId, Key, UsageKind, markers};
use crate::text::chars;

impl Hook<'_> {
    pub(in crate::archive) fn guard_write(&mut self, path: &str) {
        let file = self.file_key(path);
        self.recall_preview(file);
        let previewed =
            self.session.state.files.previewed.iter_mut().find(|seen| seen.file == file && seen.is_guarded);
        let Some(previewed) = previewed else {
            return;
        };
        previewed.is_guarded = false;
        self.reply.refusal = Some(format!(
            "{} Not written: you have seen only a preview of {path}, or its text has left your context, so \
             overwriting it could drop lines that you cannot see. \
             Reading it again returns the whole file, and an edit changes only a part. Repeating this write will go through.",
            markers::TAG
        ));
    }

    /// A lost state is rebuilt by the next capture. With `archive` off that comes only between turns, so until then
    /// the transcript is searched for each file that the state does not know.
    fn recall_preview(&mut self, file: Key) {
        let state = &self.session.state;
        let is_known =
            state.files.edited.contains(&file) || state.files.previewed.iter().any(|seen| seen.file == file);
        if !self.archive.settings.archive
            && state.capture.cursor.is_none()
            && !is_known
            && state.rows_guard(file, Instant::now() + CAPTURE_TIME) == Some(true)
        {
            self.mark_unseen(file);
        }
    }

    /// The agent was given only `preview` of this file's `text`.
    pub(super) fn note_preview(&mut self, path: &str, doc_id: DocId, text: &str, preview: &str) {
        let unseen_chars = chars::count(text).saturating_sub(chars::count(preview)) as u64;
        let file = self.file_key(path);
        let rest = Some(UnseenRest { doc_id, chars: unseen_chars, ending: Previewed::ending_of(text) });
        let previewed = Previewed { file, is_guarded: unseen_chars > 0, rest };
        remember(&mut self.session.state.files.previewed, previewed);
    }

    /// Notes that the file's text has left the agent's context, so that the next overwrite is refused.
    /// Reading the whole file again lifts this guard, but reading it in ranges does not.
    pub(in crate::archive) fn mark_unseen(&mut self, file: Key) {
        let previewed = &mut self.session.state.files.previewed;
        previewed.retain(|seen| seen.file != file);
        remember(previewed, Previewed::unseen(file));
    }

    pub(super) fn note_changes(&mut self, action: &Action) {
        for path in changed_files(action) {
            let file = self.file_key(path);
            remember(&mut self.session.state.files.edited, file);
            if matches!(action, Action::Write { .. }) {
                self.session.state.files.previewed.retain(|seen| seen.file != file);
            }
        }
    }

    /// Returns whether this output shows a file that was previewed before, or whose text has left the context.
    /// If so, its characters are counted against summa's savings, and a whole read lifts the overwrite guard.
    pub(super) fn count_reread(&mut self, output: &ToolOutput, given: &str) -> Result<bool> {
        if self.session.state.files.previewed.is_empty() || !changed_files(&output.action).is_empty() {
            return Ok(false);
        }
        let files: Vec<Key> = touched_files(&output.action).iter().map(|path| self.file_key(path)).collect();
        let Some(seen) =
            self.session.state.files.previewed.iter_mut().find(|seen| files.contains(&seen.file))
        else {
            return Ok(false);
        };
        let chars = output.host_chars.unwrap_or_else(|| chars::count(given)) as u64;
        let is_whole = matches!(output.action, Action::Read { ranged: false, .. });
        let reaches_end = seen.rest.as_ref().is_some_and(|rest| rest.ending == Previewed::ending_of(given));
        seen.note_reading(chars, reaches_end);
        seen.is_guarded &= !is_whole;
        self.archive.count_usage(keep::usage(
            &self.as_caller(),
            &output.tool,
            UsageKind::ReadBack { chars },
        ))?;
        Ok(true)
    }

    pub(super) fn as_caller(&self) -> Caller {
        let state = &self.session.state;
        let (host, conversation) = (Some(self.host), Some(state.id()));
        Caller { host, conversation, project: state.project.clone(), folder: state.folder() }
    }

    pub(super) fn absolute(&self, path: &str) -> PathBuf {
        self.session.state.absolute(self.event.session.working_folder.as_deref(), path)
    }

    pub(super) fn file_key(&self, path: &str) -> Key {
        self.session.state.file_key(self.event.session.working_folder.as_deref(), path)
    }
}
