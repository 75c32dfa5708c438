//! Answering a host's event. Whatever goes wrong here, the host goes on with its original output.

use std::io;
use std::sync::OnceLock;
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::Value;

use super::Archive;
use super::failures;
use super::hook_archive::HookArchive;
use super::hook_call::{CAPTURE_TIME, Hook};
use super::session::Session;
use crate::config::{DataFolder, Settings, SettingsFile, project};
use crate::hosts::hook::{Delivery, HookEvent, HookReply, Moment, StartReason};
use crate::hosts::{self, Host, json};
use crate::model::{ConversationId, Usage, WithholdReason};

/// The conversation that this process answers, for the thread that ends a hook which has run out of time.
static ANSWERING: OnceLock<ConversationId> = OnceLock::new();

/// Handles one event, and passes what the host should get to `print`.
pub fn run(
    folder: &DataFolder,
    host: &str,
    input: &[u8],
    print: &mut dyn FnMut(&Value) -> io::Result<()>,
) -> Result<()> {
    let settings = match SettingsFile::read(folder).and_then(|file| Ok((file.settings()?, file))) {
        Ok((settings, file)) if settings.disable => {
            // The off switch never troubles the host, not even with a failure.
            let _ = mark_disabled_rows(folder, &file, settings, host, input);
            return Ok(());
        }
        Err(_) if disabled_by_variable() => return Ok(()),
        read => read.map(|(settings, _)| settings),
    };
    let host = hosts::host(host)?;
    let input =
        json::parse(input).filter(Value::is_object).context("the hook's input is not a JSON object")?;
    let Some(event) = host.decode(&input)? else { return Ok(()) };

    let opened = settings.and_then(|settings| Archive::for_hook(folder.clone(), settings));
    let outcome = opened.and_then(|archive| Ok((archive.answer(host, &event)?, archive)));
    let mut reply = outcome.as_ref().map(|((reply, _), _)| reply.clone()).unwrap_or_default();
    if matches!(event.moment, Moment::Start(_)) {
        reply.user_notice = failures::notice(folder, host.name());
    }
    if let Some(output) = host.encode(&input, &reply) {
        print(&output).context("cannot answer the host")?;
    }
    // The process is about to end, and freeing a large input piece by piece would keep the host waiting.
    std::mem::forget((input, event));
    match outcome? {
        ((_, Some(saving)), archive) => archive.count_usage(saving),
        _ => Ok(()),
    }
}

/// Has upkeep capture what a hook could not in its time. Later hooks go on beside it.
pub fn leave_to_background(folder: DataFolder) -> Result<()> {
    let settings = SettingsFile::read(&folder)?.settings()?;
    // Opening an archive that is not current would wait for its migration.
    if folder.exists()? && !folder.is_outdated()? {
        let archive = Archive::for_hook(folder, settings)?;
        // With `archive` off, only hooks capture.
        let noted = ANSWERING.get().filter(|_| archive.settings.archive).map(|id| archive.note_overrun(*id));
        archive.start_maintenance();
        noted.transpose()?;
    }
    Ok(())
}

/// If `SUMMA_DISABLE` rather than the settings file turned summa off, marks the rows so that no later turn or routine
/// import stores them.
fn mark_disabled_rows(
    folder: &DataFolder,
    file: &SettingsFile,
    settings: Settings,
    host: &str,
    input: &[u8],
) -> Result<()> {
    let is_by_variable = file.get("disable")?.source != "file";
    if !is_by_variable || std::env::var_os("SUMMA_WORKER").is_some() {
        return Ok(());
    }
    let (host, input) = (hosts::host(host)?, json::parse(input).context("the hook's input is not JSON")?);
    let Some(event) = host.decode(&input)? else { return Ok(()) };
    Archive::for_hook(folder.clone(), settings)?.answer(host, &event).map(drop)
}

/// The off switch must work even while a setting is broken.
fn disabled_by_variable() -> bool {
    std::env::var("SUMMA_DISABLE").is_ok_and(|value| value == "1" || value == "true")
}

impl Archive {
    fn answer(&self, host: &'static dyn Host, event: &HookEvent) -> Result<(HookReply, Option<Usage>)> {
        let told = &event.session;
        let id = ConversationId::new(host.name(), &told.id, told.subagent.as_deref());
        ANSWERING.get_or_init(|| id);
        let (mut session, lock_failure) = match self.session_for_moment(id, &event.moment) {
            Ok(session) => (session, None),
            Err(error) => (self.session_without_lock(id), Some(error)),
        };
        let is_excluded = self.settings.excludes(&told.folder);
        if session.is_new() {
            let state = &mut session.state;
            (state.host, state.project) = (host.name().to_owned(), project::current(&told.folder));
            (state.source.session, state.source.subagent) = (told.id.clone(), told.subagent.clone());
            state.source.folder = Some(told.folder.clone());
        }
        if (is_excluded && session.is_new()) || self.settings.excludes(&session.state.project) {
            return Ok(Default::default());
        }
        self.follow_session(host, event, &mut session, is_excluded)?;
        let mut hook = Hook {
            archive: HookArchive::of(self),
            host,
            event,
            session,
            reply: HookReply::default(),
            saving: None,
            wants_worker: false,
        };
        // Some hosts' rows do not say where they were written, so those from an excluded folder must stay out for good.
        let reason = (is_excluded.then_some(WithholdReason::Private))
            .or(self.settings.disable.then_some(WithholdReason::Disabled));
        hook.note_kept_out(reason)?;
        if let Some(error) = lock_failure {
            return hook.session.save().and(Err(error));
        }
        // Even in a private session, writes are handled, so that a file seen earlier as a preview stays guarded.
        let is_write = matches!(event.moment, Moment::BeforeWrite { .. });
        if reason.is_some() || (!is_write && self.is_private_session(&hook.session.state)?) {
            hook.capture();
        } else {
            hook.respond()?;
        }
        hook.session.save()?;
        if hook.wants_worker {
            self.start_worker(hook.session.state.id());
        }
        Ok((hook.reply, hook.saving))
    }

    /// Only a host that is compacting waits for upkeep: without an answer it would wait far longer for its model.
    fn session_for_moment(&self, id: ConversationId, moment: &Moment) -> Result<Session> {
        match moment {
            Moment::Takeover(request) if request.host_is_compacting => self.session(id, self.lock_wait),
            _ => self.session_for_hook(id),
        }
    }

    /// Takes in what the event says of its session.
    fn follow_session(
        &self,
        host: &dyn Host,
        event: &HookEvent,
        session: &mut Session,
        is_excluded: bool,
    ) -> Result<()> {
        let told = &event.session;
        // The folder was renamed, or the host was sent to another.
        if matches!(event.moment, Moment::Start(_) | Moment::Prompt)
            && !is_excluded
            && session.state.source.folder.as_ref() != Some(&told.folder)
        {
            let project = project::current(&told.folder);
            if project != session.state.project && !self.settings.excludes(&project) {
                session.state.source.folder = Some(told.folder.clone());
                session.state.reopen(project);
            }
        }
        if told.model.is_some() {
            session.state.model.clone_from(&told.model);
        }
        if let Some(path) = told.transcript.as_ref().filter(|path| **path != session.state.source.path) {
            // The host has moved on to another file, and may have left rows in the last one.
            let _ = self.capture(session, Some(Instant::now() + CAPTURE_TIME));
            session.state.source.path.clone_from(path);
            session.state.capture.cursor.take_if(|cursor| cursor.position.is_some());
        }
        if let (Some(process), None, Moment::Start(_) | Moment::Prompt) =
            (told.process, &told.subagent, &event.moment)
        {
            self.note_process(host.name(), process, session.state.id())?;
        }
        Ok(())
    }
}

impl Hook<'_> {
    fn respond(&mut self) -> Result<()> {
        self.note_reported_requests();
        match &self.event.moment {
            Moment::BeforeWrite { path } => {
                // If the session's state was lost, the guard is rebuilt from the transcript.
                if self.session.state.capture.cursor.is_none() {
                    self.capture_mid_turn();
                }
                self.guard_write(path);
            }
            Moment::ToolDone(output) => {
                // An output that cannot be replaced may be in the transcript already. It is stored first, so that the
                // catalog can join its row to it.
                let is_replaceable = output.delivery == Delivery::Replaceable;
                if is_replaceable {
                    self.capture_mid_turn();
                }
                self.shorten(output).or_else(|error| error.downcast::<super::erase::Withheld>().map(drop))?;
                if !is_replaceable {
                    self.capture_mid_turn();
                }
                self.restore_if_due();
                self.tend_summaries();
            }
            Moment::Step => {
                self.capture_mid_turn();
                self.restore_if_due();
                self.tend_summaries();
            }
            Moment::Start(reason) => {
                self.capture();
                match reason {
                    StartReason::New => {
                        let prepared = self.archive.await_transcript(&mut self.session);
                        self.tolerate(prepared);
                    }
                    StartReason::Resumed => self.session.state.compaction.restore_due = true,
                    StartReason::Compacted => self.note_compaction(),
                }
                self.restore_if_due();
            }
            Moment::Prompt => {
                self.capture();
                self.session.state.compaction.taken_over = false;
                self.restore_if_due();
                self.tend_summaries();
            }
            Moment::Compacted => {
                self.capture();
                self.note_compaction();
            }
            Moment::TurnEnd => {
                self.capture();
                self.follow_title()?;
                self.tend_summaries();
            }
            Moment::Sync => self.capture(),
            Moment::End => {
                self.capture();
                self.tend_summaries();
                self.archive.start_maintenance();
            }
            Moment::Takeover(request) => self.take_over(request),
            Moment::SummaryWanted => self.offer_job()?,
            Moment::SummaryWritten { batch_id, answer } => self.take_answer(batch_id, answer)?,
        }
        if matches!(
            self.event.moment,
            Moment::Start(_) | Moment::Prompt | Moment::Step | Moment::TurnEnd | Moment::Sync
        ) {
            self.advise_on_compaction();
        }
        Ok(())
    }

    /// A title quotes the conversation, so none is taken once something of it was forgotten.
    fn follow_title(&mut self) -> Result<()> {
        let (is_locked, state) = (self.session.is_locked(), &mut self.session.state);
        if self.archive.settings.archive
            && is_locked
            && state.capture.opened_since.is_some()
            && state.capture.cursor.is_some_and(|cursor| !cursor.has_erasures)
        {
            state.capture.host_title = self.archive.take_host_title(state)?;
        }
        Ok(())
    }
}
