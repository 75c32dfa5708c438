//! The facts and doubts that a step can yield about a repository.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum GitEvent {
    /// The current branch has this name. It follows [`Self::Left`] if the step moved there.
    OnBranch(String),
    /// A new branch was started from the current commit.
    Branched(String),
    /// A checkout of this name worked. It may be a branch, a tag or a file.
    CheckedOut(String),
    /// `from` is `None` for the current branch.
    Renamed {
        from: Option<String>,
        to: String,
    },
    /// The head may have left its branch.
    Left,
    Detached,
    /// The hash is empty if git did not print it.
    Committed {
        hash: String,
        subject: String,
        amends: bool,
    },
    /// The current branch may have gained commits that were not reported.
    Advanced,
    /// Commits of these branches may have been replaced or dropped.
    Rewritten(Branches),
    /// `branch` is `None` for the current one. `tip` is the hash that arrived, and empty if git did not print it.
    Pushed {
        branch: Option<String>,
        tip: String,
        is_forced: bool,
    },
    /// A push ran, and what it sent is not shown.
    MayHavePushed,
    /// The current branch is not ahead of its upstream.
    Level,
    /// The files that git named as uncommitted. With none, the tree is clean.
    Status(Vec<String>),
    /// Git may have changed what is uncommitted.
    StatusOutdated,
    Staged,
    Stashed,
    /// The latest stash may have been applied or dropped, or with `any`, whichever.
    Unstashed {
        any: bool,
    },
    /// This folder holds a worktree or a repository of its own.
    Nested {
        path: String,
        is_worktree: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Branches {
    Current,
    Named(String),
    /// Only what was committed on no known branch.
    Unnamed,
    Any,
}

use GitEvent::*;

impl GitEvent {
    pub fn branch(&self) -> Option<&str> {
        match self {
            OnBranch(name) | Branched(name) | Renamed { from: None, to: name } => Some(name),
            _ => None,
        }
    }

    pub fn may_leave_branch(&self) -> bool {
        matches!(self, Left | Detached | CheckedOut(_))
    }
}
