//! Keeps the whole output of `summa run`'s command, which a host might have cut before any hook saw it.

use std::borrow::Cow;
use std::ffi::OsString;

use anyhow::{Result, ensure};

use super::keep::{Output, Shortened};
use super::policy;
use super::process::Ran;
use crate::archive::Archive;
use crate::archive::caller::Caller;
use crate::archive::capture::reaches_excluded;
use crate::hosts;
use crate::model::{Action, MAX_PAYLOAD_BYTES};
use crate::platform;
use crate::text::preview::{self, Extent, Shape};
use crate::text::{chars, shell};

const TOOL: &str = "summa run";

impl Archive {
    /// Returns the caller of `summa run`. Fails if the output must not be stored, because the project is excluded
    /// or the conversation is private.
    pub fn run_caller(&self) -> Result<Caller> {
        let caller = self.terminal_caller(None)?;
        ensure!(!caller.is_excluded(&self.settings), "{} is in `exclude_projects`", caller.folder.display());
        self.refuse_private(&caller)?;
        Ok(caller)
    }

    /// Stores the output durably. Returns its preview, or `None` if it is to be printed whole.
    pub fn keep_run(&self, caller: &Caller, command: &[OsString], ran: &Ran) -> Result<Option<Shortened>> {
        if ran.output.is_empty() {
            return Ok(None);
        }
        let words: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
        let line = words.iter().map(|word| platform::shell_word(word)).collect::<Vec<_>>().join(" ");
        ensure!(
            !reaches_excluded(&self.settings, &caller.folder, &line),
            "the command leads into a folder in `exclude_projects`"
        );
        // Quoting can hide a secret from its rule, so each word is masked on its own as well.
        let masked: Vec<_> =
            words.iter().map(|word| platform::shell_word(&self.redactor.text(word))).collect();
        let text = decoded(&ran.output);
        let purpose = shell::purpose(&line);
        let threshold = policy::threshold(
            &self.settings,
            &Action::Shell { command: line },
            &purpose,
            Some(ran.exit_code),
        );
        let stays_whole = chars::count(&text) <= threshold
            || purpose.printed_files.iter().any(|path| hosts::is_rule_file(path));
        let host_chars = caller.host.map(|host| host.shell_output_chars(&text, ran.exit_code));
        // One character is left for the line feed that ends what is printed.
        let budget = preview::budget(host_chars.unwrap_or(usize::MAX), threshold).saturating_sub(1);
        let output = Output {
            caller,
            tool: TOOL,
            subject: &masked.join(" "),
            call: None,
            text: &text,
            shape: Shape::command(&purpose, Some(ran.exit_code)),
            extent: Extent::Whole,
            host_chars,
            budget: (!stays_whole).then_some(budget),
            ending: "\n",
        };
        Ok(self.keep_output(&output)?.shortened)
    }

    pub fn count_printed(&self, shortened: Shortened) {
        // The command's own exit status matters more than a count that cannot be written.
        let _ = shortened.saving.map(|saving| self.count_usage(saving));
    }
}

fn decoded(output: &[u8]) -> Cow<'_, str> {
    // The usual replacement character takes three bytes, which could triple a huge binary output.
    if output.len() <= MAX_PAYLOAD_BYTES / 3 {
        return String::from_utf8_lossy(output);
    }
    str::from_utf8(output).map(Cow::Borrowed).unwrap_or_else(|_| {
        let mut text = String::with_capacity(output.len());
        for chunk in output.utf8_chunks() {
            text.extend([chunk.valid(), if chunk.invalid().is_empty() { "" } else { "?" }]);
        }
        text.into()
    })
}
