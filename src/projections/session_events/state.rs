//! Where the work stands. It says nothing that the records do not show.

use serde::Serialize;

use crate::model::{RecordNo, Task};

/// A record of one of a history's conversations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    /// Which of the conversations, from the oldest.
    #[serde(skip)]
    pub part: usize,
    pub record: RecordNo,
    /// Orders what one record shows, such as a commit and an edit in one command line.
    #[serde(skip)]
    pub order: usize,
}

/// Every list but the tasks has the latest first.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct WorkState {
    pub branch: Option<String>,
    /// Stands in place of `branch` once a command may have left that.
    pub left_branch: Option<LeftBranch>,
    pub files: Vec<ChangedFile>,
    /// The last few commands that may have changed files which `files` does not name.
    pub unnamed_changes: Vec<UnnamedChanges>,
    pub commits: Vec<Commit>,
    pub links: Vec<Link>,
    /// The tickets and pull requests whose URL is not known.
    pub tickets: Vec<Ticket>,
    pub failing: Vec<Failure>,
    /// Failures that were not seen to pass, but that later work may have put right.
    pub unconfirmed: Vec<Failure>,
    /// Recent failures that a later run has put right.
    pub solved: Vec<Failure>,
    /// The last test, build and lint that were seen to pass, unless one has failed since.
    pub passed: Vec<Passed>,
    pub refused: Vec<Refusal>,
    pub tasks: Vec<Task>,
    #[serde(skip)]
    pub tasks_updated: Place,
    /// What `git status` last printed, unless git may have changed that since.
    pub git_status: Option<GitStatus>,
    /// The records that stashed changes, where no later record shows the stash applied or dropped.
    pub stashes: Vec<Place>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LeftBranch {
    pub name: String,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UnnamedChanges {
    pub command: String,
    /// It is of a kind that exists to change files, such as a formatter.
    #[serde(skip)]
    pub is_likely: bool,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct GitStatus {
    /// Empty if the tree was clean.
    pub uncommitted: Vec<String>,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ticket {
    pub name: String,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ChangedFile {
    /// Relative to the conversation's folder, if the file is inside it.
    pub path: String,
    pub change: FileChange,
    /// Where it was first changed.
    #[serde(skip)]
    pub first: Place,
    /// A subagent made the change, so `place` names one of the subagent's records.
    pub by_subagent: bool,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileChange {
    Edited,
    Created,
    Removed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Commit {
    /// Empty if git did not print it.
    pub hash: String,
    pub subject: String,
    pub branch: Option<String>,
    /// Set if it was made outside the conversation's folder.
    pub folder: Option<String>,
    /// A remote has it, unless the branch changed where no record shows that.
    pub pushed: bool,
    /// The most telling push since it was made or last `rewritten`.
    pub push: Option<Push>,
    /// A later command, the one at `rewritten_at`, may have replaced or dropped it.
    pub rewritten: bool,
    pub rewritten_at: Option<Place>,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Push {
    #[serde(flatten)]
    pub shows: PushShown,
    #[serde(flatten)]
    pub place: Place,
}

/// What a record shows of a commit's way to a remote.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case", tag = "shows", content = "branch")]
pub enum PushShown {
    /// Git printed that it arrived, or that a commit on top of it did.
    Commit,
    /// The branch that it was made on, or one started from that, was pushed.
    Branch(Option<String>),
    /// A status showed such a branch not to be ahead of its upstream.
    Level,
    /// A push ran that may or may not have held it.
    Unknown,
}

impl PushShown {
    pub(super) fn weight(&self) -> u8 {
        match self {
            Self::Commit => 2,
            Self::Branch(_) | Self::Level => 1,
            Self::Unknown => 0,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Link {
    pub url: String,
    /// A call of the conversation opened it.
    pub opened: bool,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Failure {
    pub command: String,
    /// The steps of `command`, if it has several and the output does not show which of them failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub one_of: Vec<String>,
    /// Empty if the command printed nothing.
    pub reason: String,
    #[serde(flatten)]
    pub place: Place,
    /// Where the command, or one that includes it, last ran again with no clear result.
    pub tried_again: Option<Place>,
    /// The command whose success cleared this failure, if it was a different command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub solved_by: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Passed {
    pub command: String,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Refusal {
    pub call: String,
    /// False if a rule or a hook refused it.
    pub by_user: bool,
    /// Where another edit of the same file was let through.
    pub another_ran: Option<Place>,
    #[serde(flatten)]
    pub place: Place,
}

impl WorkState {
    pub fn has_changed_since(&self, place: Place) -> bool {
        self.files.iter().any(|file| !file.by_subagent && file.place > place)
    }

    pub fn may_have_changed_since(&self, place: Place) -> bool {
        self.unnamed_changes.iter().any(|changes| changes.place > place)
    }
}
