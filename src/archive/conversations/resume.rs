//! The command that reopens a conversation in its own host.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::host_title;
use crate::archive::projects::Projects;
use crate::projections::catalog::{Catalog, Conversation};
use crate::text::chars;
use crate::{hosts, platform};

const MOST_SESSION_BYTES: usize = 200;

pub struct Resumption {
    /// The code of the conversation that opens. For a subagent it is that of its parent.
    pub code: String,
    /// The program and its arguments.
    pub words: Vec<String>,
    pub folder: PathBuf,
}

impl Resumption {
    pub fn of(catalog: &Catalog, asked: &Conversation) -> Result<Self> {
        let parent = asked.parent.map(|id| catalog.conversation(id)).transpose()?.flatten();
        let conversation = parent.as_ref().filter(|parent| parent.opened).unwrap_or(asked);
        let (code, session) = (&conversation.code, &conversation.session);
        let instead = format!("`summa continue {}` hands it to any agent", code.trim_start_matches('#'));
        let command = hosts::format(&conversation.host).map(|format| format.profile().resume_command);
        let command = command.filter(|command| !command.is_empty()).with_context(|| {
            format!(
                "{code} is from {}, which has no command to reopen it; {instead}",
                host_title(&conversation.host)
            )
        })?;
        // The id comes from a transcript, and must not pass for an option, a path or more than one word.
        let is_plain = session.starts_with(|first: char| first.is_ascii_alphanumeric())
            && session.len() <= MOST_SESSION_BYTES
            && session.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c));
        ensure!(
            is_plain,
            "{code} has the session id \"{}\", which is not safe to pass on; {instead}",
            chars::one_line(session, 60)
        );
        let folder = Projects::load(catalog)?
            .folder_now(conversation)
            .unwrap_or_else(|| conversation.folder.clone().into());
        let words = command.iter().copied().chain([session.as_str()]).map(str::to_owned).collect();
        Ok(Self { code: code.clone(), words, folder })
    }

    /// The command line for the user's shell, including the change of folder.
    pub fn line(&self) -> String {
        let shell = platform::Shell::of_user();
        let words: Vec<_> = self.words.iter().map(|word| shell.word(word)).collect();
        match self.folder.is_absolute() {
            true => shell.in_folder(&self.folder, &words.join(" ")),
            false => words.join(" "),
        }
    }
}
