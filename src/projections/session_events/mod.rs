//! What happened in a conversation: what was asked and answered, and what its tool calls did.
//!
//! [`Calls`] turns each row into a few [`Observation`]s, which the catalog keeps. [`WorkState`] adds them up.

mod calls;
mod checks;
mod commands;
mod edits;
mod ended;
mod failures;
mod git;
mod git_event;
mod git_output;
mod git_status;
mod git_step;
mod links;
mod mentions;
mod outcome;
mod paths;
mod repository;
mod shell_folder;
mod shell_line;
mod state;
mod sum;
mod totals;
pub mod wording;

use serde::{Deserialize, Serialize};

pub use calls::{Calls, Observed, is_own};
pub use commands::command_and_place;
pub use commands::joined;
pub use edits::only_looks;
pub use git_event::GitEvent;
pub use mentions::{Mention, Sought, Touch};
pub use paths::{is_in_folder, relative};
pub use state::{
    ChangedFile, Commit, Failure, FileChange, GitStatus, Link, Passed, Place, PushShown, Refusal, WorkState,
};
pub use wording::{Importance, offer_title};

use crate::model::SessionEvent;

/// The most characters that are kept of a command, a reason or a subject.
const LINE_CHARS: usize = 200;

/// The little that digests and the state of the work need of a row, so that they read no records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Observation {
    /// The start of a user's message, word for word, and whether that is all of it.
    Asked {
        text: String,
        whole: bool,
        importance: Importance,
    },
    /// The first words of a reply that say something.
    Replied(String),
    /// An event of a kind that the log keeps even while `archive` is off.
    Event(SessionEvent),
    FileRemoved(String),
    /// Git put this file, or all below this folder, back as it was.
    FileRestored(String),
    /// A command may have changed files that no observation names. A formatter or a package manager `is_likely` to.
    UnnamedChanges {
        command: String,
        folder: Option<String>,
        is_likely: bool,
    },
    /// The user pasted the output of tests that passed.
    PassPasted,
    /// A command ran and shows neither a failure nor a pass, or has not ended.
    Inconclusive(String),
    /// A call that was not allowed to run.
    Refused {
        call: String,
        by_user: bool,
    },
    /// A call that had been refused has now run.
    Allowed(String),
    /// An edit of the same file as a refused one has run. It need not be the same edit.
    AllowedAnother(String),
    /// `folder` is set if the command named one.
    Git {
        event: GitEvent,
        folder: Option<String>,
    },
    /// A pull request or a ticket, and whether a call of this conversation opened it.
    Link {
        url: String,
        opened: bool,
    },
    /// A ticket or a pull request that was named without its address, such as `issue #63`.
    Ticket(String),
    /// A hook stopped the prompt in the row before.
    PromptStopped,
    PlanApproved,
    /// The row holds something other than a prompt that the agent must go on following: a plan, rules, a skill or a handoff.
    Binding,
    /// The row holds the summary that the host wrote when it compacted.
    HostSummary,
}

impl Observation {
    /// Whether its row must stay in the agent's context, however old it gets.
    pub fn binds(&self) -> bool {
        matches!(self, Self::Asked { .. } | Self::Binding)
    }

    /// Whether the observation counts for the parent when a subagent made it. Changes to files and the repository do;
    /// its tasks and command results do not.
    fn outlasts_subagent(&self) -> bool {
        use SessionEvent::{Error, Passed, Task, Tasks};
        !matches!(self, Self::Event(Task(_) | Tasks(_) | Error { .. } | Passed(_)) | Self::Inconclusive(_))
    }
}
