//! A hook's answer to a tool's output: a preview, a note on where it is stored, or nothing.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::keep::Output;
use super::policy;
use crate::archive::hook_call::Hook;
use crate::archive::session::remember;
use crate::hosts::hook::{Delivery, ToolOutput};
use crate::model::{Action, Key, markers};
use crate::text::bounded::HeadAndTail;
use crate::text::preview::{self, Extent, FileKind, Shape};
use crate::text::shell::Purpose;
use crate::text::{chars, shell};

/// When the host cuts an output that summa does not replace, summa adds a note of at most this many characters.
const NOTE_BUDGET: usize = 2000;
/// A host may put a line with the exit code before the preview of a failure.
const EXIT_CODE_LINE: usize = 16;

impl Hook<'_> {
    pub(in crate::archive) fn shorten(&mut self, output: &ToolOutput) -> Result<()> {
        let settings = self.archive.settings;
        self.reply.strip_images = output.has_images && settings.strip_images;
        self.note_changes(&output.action);
        if self.is_excluded(output) {
            remember(&mut self.session.state.privacy.excluded_calls, Key::of(&output.call_id));
            return Ok(());
        }
        let purpose = match &output.action {
            Action::Shell { command } => shell::purpose(command),
            _ => Purpose::default(),
        };
        let is_own = matches!(output.action, Action::Summa(_)) || purpose.summa_command.is_some();
        if output.delivery == Delivery::Lost && !is_own {
            self.reply.context = Some(format!(
                "{} {} cut this failed command's output and did not keep the rest; `summa run -- COMMAND` keeps a command's whole output.",
                markers::TAG,
                self.host.title()
            ));
        }
        let Some(given) = output.text.as_deref().filter(|_| !is_own && output.delivery != Delivery::Lost)
        else {
            return Ok(());
        };
        let is_reread = self.count_reread(output, given)?;
        let threshold = policy::threshold(settings, &output.action, &purpose, output.exit_code);
        let host_chars = output.host_chars.unwrap_or_else(|| chars::count(given));
        let failed = output.exit_code.is_some_and(|code| code != 0);
        // Whatever the thresholds say, a failure that the host will cut is stored, since a rerun may be long.
        let failure_is_cut = failed && output.whole_text_file.is_none() && exceeds(given, host_chars);
        let must_store = failure_is_cut || output.whole_text_file.is_some();
        let is_cut = failure_is_cut || output.delivery == Delivery::FixedAndCut;
        if !must_store && !exceeds(given, if is_cut { threshold.min(settings.max_chars) } else { threshold })
        {
            return Ok(());
        }
        let ranged = purpose.ranged || matches!(output.action, Action::Read { ranged: true, .. });
        let stays_whole = ranged || is_reread || self.must_stay_whole(output);
        if stays_whole && !must_store {
            return Ok(());
        }

        let text = self.whole_text(output, given)?;
        let shortens = !stays_whole && output.delivery == Delivery::Replaceable && exceeds(&text, threshold);
        let reserved = if failed { EXIT_CODE_LINE } else { 0 };
        let caller = self.as_caller();
        let described = Output {
            caller: &caller,
            tool: &output.tool,
            subject: subject(&output.action),
            call: Some(&output.call_id),
            text: &text,
            shape: shape(output, &purpose),
            extent: extent(output, given, &text),
            host_chars: Some(host_chars),
            budget: shortens.then(|| preview::budget(host_chars, threshold).saturating_sub(reserved)),
            ending: "",
        };
        self.archive.open_conversation(&mut self.session)?;
        let kept = self.archive.keep_output(&described)?;

        if let Some(shortened) = kept.shortened {
            if let Action::Read { path, .. } = &output.action {
                self.note_preview(path, kept.doc_id, &text, &shortened.preview);
            }
            (self.reply.replacement, self.saving) = (Some(shortened.preview), shortened.saving);
        } else if is_cut {
            let request = described.request(&kept.secrets, NOTE_BUDGET);
            self.tell_agent(preview::note_beside_cut(&request, host_chars, kept.doc_id));
        }
        Ok(())
    }

    /// All of the output that is to be had, which may be more than the hook was `given`.
    fn whole_text<'a>(&self, output: &ToolOutput, given: &'a str) -> Result<Cow<'a, str>> {
        if let Some(file) = &output.whole_text_file {
            return read_side_file(file).map(Cow::Owned);
        }
        // The host stopped before a log's end, where the totals are.
        if let Action::Read { path, .. } = &output.action
            && is_incomplete(output, given)
            && FileKind::of(path) == FileKind::Log
            && let Ok(whole) = read_side_file(&self.absolute(path))
            && whole.len() > given.len()
            && whole.starts_with(given)
        {
            return Ok(whole.into());
        }
        Ok(given.into())
    }
}

fn exceeds(text: &str, most_chars: usize) -> bool {
    text.len() > most_chars && chars::count(text) > most_chars
}

fn is_incomplete(output: &ToolOutput, given: &str) -> bool {
    output.is_incomplete || output.file_lines.is_some_and(|lines| lines > given.split('\n').count())
}

fn subject(action: &Action) -> &str {
    match action {
        Action::Shell { command: subject }
        | Action::Read { path: subject, .. }
        | Action::Search { pattern: subject } => subject,
        _ => "",
    }
}

fn shape<'a>(output: &'a ToolOutput, purpose: &Purpose) -> Shape<'a> {
    match &output.action {
        Action::Shell { .. } => Shape::command(purpose, output.exit_code),
        Action::Read { path, .. } => {
            Shape::File { path, reader: &output.tool, host_numbers_lines: output.host_numbers_lines }
        }
        Action::Search { .. } => Shape::Search,
        _ => Shape::Other,
    }
}

fn extent(output: &ToolOutput, given: &str, text: &str) -> Extent {
    let was_completed = output.whole_text_file.is_some() || text.len() > given.len();
    match output.action {
        Action::Read { .. } if was_completed => Extent::WholeFile { lines_per_read: given.lines().count() },
        Action::Read { .. } if is_incomplete(output, given) => Extent::FirstLines { of: output.file_lines },
        _ if output.is_incomplete && !was_completed => Extent::CutByHost,
        _ => Extent::Whole,
    }
}

fn read_side_file(path: &Path) -> Result<String> {
    let read = || {
        ensure!(path.metadata()?.is_file(), "it is not a file");
        let mut text = HeadAndTail::default();
        std::io::copy(&mut std::fs::File::open(path)?, &mut text)?;
        Ok(text.finish_text())
    };
    read().with_context(|| format!("cannot read the whole output from {}", path.display()))
}
