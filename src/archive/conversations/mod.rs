//! Finding, listing and naming conversations.

mod naming;
mod resume;
mod select;

use anyhow::Result;
use serde::Serialize;

pub use naming::resolve;
pub use resume::Resumption;
pub use select::{Found, ListRequest, Subject, TIME_FORMS, find, host_named, list};

use super::Archive;
use super::projects::Projects;
use super::session::SessionState;
use crate::hosts;
use crate::model::{ConversationId, Fact, Key, RecordNo, Time};
use crate::projections::catalog::{Catalog, Conversation};
use crate::projections::session_events::Touch;
use crate::text::chars;

const TITLE_CHARS: usize = 200;

#[derive(Debug, Serialize)]
pub struct Listing {
    pub code: String,
    pub host: String,
    pub session: String,
    pub subagent: Option<String>,
    pub project: String,
    pub folder: String,
    pub branch: Option<String>,
    pub title: String,
    pub records: RecordNo,
    /// The code of the conversation that this one is a subagent or a fork of.
    pub parent: Option<String>,
    pub is_subagent: bool,
    pub continued_from: Vec<String>,
    pub created: Time,
    pub updated: Time,
    /// What it did to the file or commit that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub touch: Option<Touch>,
    /// The record in which it last did so. `None` if only a subagent did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub touch_record: Option<RecordNo>,
}

impl Listing {
    pub fn of(catalog: &Catalog, projects: &Projects, found: &Found) -> Result<Self> {
        let conversation = &found.conversation;
        let code =
            |id| anyhow::Ok(catalog.conversation(id)?.filter(|other| other.opened).map(|other| other.code));
        let parent = conversation.parent.or(conversation.fork.map(|fork| fork.conversation));
        Ok(Self {
            code: conversation.code.clone(),
            host: conversation.host.clone(),
            session: conversation.session.clone(),
            subagent: conversation.subagent.clone(),
            project: projects.moved_to(&conversation.project).to_owned(),
            folder: conversation.folder.clone(),
            branch: conversation.branch.clone(),
            title: conversation.title().to_owned(),
            records: conversation.records,
            parent: parent.map(code).transpose()?.flatten(),
            is_subagent: conversation.is_subagent(),
            continued_from: conversation
                .continued_from
                .iter()
                .filter_map(|id| code(*id).transpose())
                .collect::<Result<_>>()?,
            created: conversation.created,
            updated: conversation.updated,
            touch: found.touch,
            touch_record: found.record,
        })
    }
}

/// One line, in the form `#6e94e (HOST, 5 min ago) Fix the parser`.
pub fn describe(conversation: &Conversation) -> String {
    format!(
        "{} ({}, {}) {}",
        conversation.code,
        host_title(&conversation.host),
        conversation.updated.age(),
        conversation.title()
    )
}

pub fn host_title(name: &str) -> &str {
    hosts::format(name).map_or(name, |format| format.title())
}

impl Archive {
    /// Stores the title that a host keeps outside the transcript, unless its hash equals `known`. Returns the hash of
    /// the current title.
    pub(super) fn take_host_title(
        &self,
        id: ConversationId,
        state: &SessionState,
        known: Option<Key>,
    ) -> Result<Option<Key>> {
        let title = hosts::format(&state.host).and_then(|format| format.title_of(&state.source));
        let Some(title) = title.map(|title| chars::one_line(&self.redactor.text(&title), TITLE_CHARS)) else {
            return Ok(known);
        };
        let key = Some(Key::of(&title));
        if key != known {
            self.append_fact(Fact::Renamed { conversation: id, title, by_host: true })?;
        }
        Ok(key)
    }

    /// An empty title brings back the host's own.
    pub fn rename(&self, conversation: ConversationId, title: &str) -> Result<()> {
        self.append_fact(Fact::Renamed {
            conversation,
            title: chars::one_line(&self.redactor.text(title), TITLE_CHARS),
            by_host: false,
        })?;
        Ok(self.log.sync()?)
    }
}
