//! Adds git's events up to the branch, the commits and the stashes. A claim lasts only until an event casts doubt on it.

use super::commands::{is_known, joined};
use super::git_event::{Branches, GitEvent};
use super::paths::{is_in_folder, relative};
use super::state::{Commit, GitStatus, LeftBranch, Place, Push, PushShown, WorkState};

/// A line of commits. One whose name no record gives may be any branch.
#[derive(Clone, PartialEq)]
enum Line {
    Named(String),
    Unnamed(Place),
}

impl Line {
    fn name(&self) -> Option<String> {
        if let Self::Named(name) = self { Some(name.clone()) } else { None }
    }

    fn may_be(&self, other: &Self) -> bool {
        self == other || matches!(self, Self::Unnamed(_)) || matches!(other, Self::Unnamed(_))
    }
}

struct Checkout {
    /// `None` for the conversation's own.
    folder: Option<String>,
    head: Line,
    is_detached: bool,
    kinship: Kinship,
}

/// Whether a checkout shares its branches with the conversation's own.
#[derive(Clone, Copy, PartialEq)]
enum Kinship {
    /// It is the conversation's own, a worktree, or a folder that a variable names.
    Likely,
    Possible,
    /// It was cloned or initialised as a repository of its own.
    None,
}

struct Tracked {
    commit: Commit,
    made_on: Line,
    /// The lines that surely hold it, and those of which it is surely the last commit.
    held_by: Vec<Line>,
    tip_of: Vec<Line>,
}

impl Tracked {
    fn has_hash(&self, hash: &str) -> bool {
        let own = &self.commit.hash;
        !own.is_empty() && !hash.is_empty() && (own.starts_with(hash) || hash.starts_with(own))
    }

    /// Keeps the push, unless an earlier one shows more.
    fn note_push(&mut self, shows: PushShown, place: Place) {
        let push = &mut self.commit.push;
        if push.as_ref().is_none_or(|known| shows.weight() > known.shows.weight()) {
            *push = Some(Push { shows, place });
        }
    }
}

#[derive(Default)]
pub struct Repository {
    checkouts: Vec<Checkout>,
    /// The oldest first.
    commits: Vec<Tracked>,
    /// The folders that hold a worktree or a repository of their own.
    nested: Vec<(String, Kinship)>,
    /// The names that were seen to be branches.
    branches: Vec<String>,
    left: Option<LeftBranch>,
    status: Option<GitStatus>,
    stashes: Vec<Place>,
}

impl Repository {
    pub fn last_commit(&self) -> Option<Place> {
        self.commits
            .iter()
            .rfind(|tracked| tracked.commit.folder.is_none())
            .map(|tracked| tracked.commit.place)
    }

    /// The folder of a command that ran outside the conversation's checkout, or `None` if it ran inside.
    pub fn elsewhere(&self, named: Option<&str>, folder: &str) -> Option<String> {
        let path = joined(Some(folder), named?);
        let root = self
            .nested
            .iter()
            .map(|(root, _)| root)
            .find(|root| path == **root || relative(&path, root) != path);
        let outside = root.or((!is_known(&path) || !is_in_folder(Some(&path), folder)).then_some(&path));
        outside.map(|path| relative(path, folder).to_owned())
    }

    pub fn follow(&mut self, event: &GitEvent, named: Option<&str>, folder: &str, place: Place) {
        let elsewhere = self.elsewhere(named, folder);
        let is_own = elsewhere.is_none();
        // A folder that a variable names may be the conversation's own.
        let kinship = match &elsewhere {
            Some(path) => match self.nested.iter().rfind(|(root, _)| relative(root, folder) == path) {
                Some((_, kinship)) => *kinship,
                None if is_known(path) => Kinship::Possible,
                None => Kinship::Likely,
            },
            None => Kinship::Likely,
        };
        let may_be_own = kinship == Kinship::Likely && elsewhere.as_ref().is_none_or(|path| !is_known(path));
        let at = self.checkout(elsewhere, kinship, place);
        match event {
            GitEvent::Nested { path, is_worktree } => {
                let path = joined(Some(folder), path);
                if path != folder && relative(folder, &path) == folder {
                    self.nested.push((path, if *is_worktree { Kinship::Likely } else { Kinship::None }));
                }
            }
            GitEvent::Status(files) if is_own => {
                let uncommitted = files.iter().map(|file| relative(file, folder).to_owned()).collect();
                self.status = Some(GitStatus { uncommitted, place })
            }
            GitEvent::StatusOutdated if may_be_own => self.status = None,
            GitEvent::Staged if may_be_own => {
                self.status
                    .take_if(|status| status.uncommitted.iter().any(|file| file.ends_with("(conflict)")));
            }
            GitEvent::Stashed if is_own => self.stashes.push(place),
            // Worktrees share their stashes.
            GitEvent::Unstashed { any } => {
                self.stashes.truncate(if *any { 0 } else { self.stashes.len().saturating_sub(1) })
            }
            event => self.follow_in(at, event, place),
        }
        if may_be_own && !is_own {
            let own = self.checkout(None, Kinship::Likely, place);
            match event {
                GitEvent::Left
                | GitEvent::Branched(_)
                | GitEvent::CheckedOut(_)
                | GitEvent::Renamed { .. } => self.leave(own, place),
                GitEvent::Rewritten(_) | GitEvent::Committed { amends: true, .. } => {
                    self.rewrite(own, &Branches::Any, place)
                }
                GitEvent::Committed { .. } | GitEvent::Advanced => self.advance(own),
                _ => {}
            }
        }
    }

    fn checkout(&mut self, folder: Option<String>, kinship: Kinship, place: Place) -> usize {
        self.checkouts.iter().position(|known| known.folder == folder).unwrap_or_else(|| {
            self.checkouts.push(Checkout { folder, head: Line::Unnamed(place), is_detached: false, kinship });
            self.checkouts.len() - 1
        })
    }

    /// The commits that were made in a checkout.
    fn made_in(&mut self, at: usize) -> impl DoubleEndedIterator<Item = &mut Tracked> {
        let folder = &self.checkouts[at].folder;
        self.commits.iter_mut().filter(move |tracked| tracked.commit.folder == *folder)
    }

    fn follow_in(&mut self, at: usize, event: &GitEvent, place: Place) {
        let head = self.checkouts[at].head.clone();
        match event {
            GitEvent::OnBranch(name) => {
                if head.name().is_none() && !self.checkouts[at].is_detached {
                    self.rename(at, &head, name);
                }
                self.arrive(at, name);
            }
            GitEvent::Branched(name) => {
                let new = Line::Named(name.clone());
                for lines in self.made_in(at).flat_map(|tracked| [&mut tracked.held_by, &mut tracked.tip_of])
                {
                    let is_inherited = lines.contains(&head);
                    lines.retain(|line| *line != new);
                    lines.extend(is_inherited.then(|| new.clone()));
                }
                self.arrive(at, name);
            }
            GitEvent::CheckedOut(name) if self.branches.contains(name) => self.arrive(at, name),
            GitEvent::Renamed { from, to } => {
                let old = from.clone().map_or(head.clone(), Line::Named);
                if old.name().as_ref() != Some(to) {
                    self.rewrite(at, &Branches::Named(to.clone()), place);
                }
                // Any of the known branches may be the one that lost its name.
                if old.name().is_none() {
                    self.rewrite(at, &Branches::Current, place);
                }
                self.rename(at, &old, to);
                self.branches.retain(|known| old.name().is_some_and(|old| old != *known));
                if old == head {
                    self.arrive(at, to);
                }
            }
            GitEvent::Left | GitEvent::CheckedOut(_) => self.leave(at, place),
            GitEvent::Detached if !self.checkouts[at].is_detached => {
                self.leave(at, place);
                self.checkouts[at].is_detached = true;
            }
            GitEvent::Committed { hash, subject, amends } => self.commit(at, hash, subject, *amends, place),
            GitEvent::Advanced => self.advance(at),
            GitEvent::Rewritten(branches) => self.rewrite(at, branches, place),
            GitEvent::Pushed { branch, tip, is_forced } => {
                self.push(at, &branch.clone().map_or(head, Line::Named), tip, *is_forced, place)
            }
            GitEvent::MayHavePushed => self.may_have_pushed(at, place),
            GitEvent::Level => {
                let held = self.made_in(at).filter(|tracked| tracked.held_by.contains(&head));
                for tracked in held.filter(|tracked| !tracked.commit.rewritten) {
                    tracked.note_push(PushShown::Level, place);
                    tracked.commit.pushed = true;
                }
            }
            _ => {}
        }
    }

    fn arrive(&mut self, at: usize, name: &str) {
        let checkout = &mut self.checkouts[at];
        (checkout.head, checkout.is_detached) = (Line::Named(name.into()), false);
        if checkout.folder.is_none() {
            self.left = None;
            if !self.branches.iter().any(|known| known == name) {
                self.branches.push(name.into());
            }
        }
    }

    fn leave(&mut self, at: usize, place: Place) {
        let checkout = &mut self.checkouts[at];
        let old = std::mem::replace(&mut checkout.head, Line::Unnamed(place));
        checkout.is_detached = false;
        if let (Line::Named(name), None) = (old, &checkout.folder) {
            self.left = Some(LeftBranch { name, place });
        }
    }

    fn rename(&mut self, at: usize, old: &Line, name: &str) {
        for Tracked { made_on, held_by, tip_of, .. } in self.made_in(at) {
            let lines = held_by.iter_mut().chain(tip_of).chain([made_on]);
            lines.filter(|line| *line == old).for_each(|line| *line = Line::Named(name.into()));
        }
    }

    fn advance(&mut self, at: usize) {
        let head = &self.checkouts[at].head;
        self.commits.iter_mut().for_each(|tracked| tracked.tip_of.retain(|line| !line.may_be(head)));
    }

    fn commit(&mut self, at: usize, hash: &str, subject: &str, amends: bool, place: Place) {
        let (head, folder) = (self.checkouts[at].head.clone(), self.checkouts[at].folder.clone());
        let is_tip = |tracked: &Tracked| tracked.commit.folder == folder && tracked.tip_of.contains(&head);
        let mut subject = subject.to_owned();
        match self.commits.iter().rposition(is_tip) {
            Some(amended) if amends => {
                let Tracked { commit, made_on, held_by, .. } = &mut self.commits[amended];
                if subject.is_empty() {
                    subject.clone_from(&commit.subject);
                }
                held_by.retain(|line| *line != head);
                if *made_on == head || held_by.is_empty() {
                    self.commits.remove(amended);
                }
            }
            None if amends => self.rewrite(at, &Branches::Current, place),
            _ => {}
        }
        self.advance(at);
        self.commits.retain(|known| !known.has_hash(hash));
        let commit = Commit { hash: hash.into(), subject, folder, place, ..Commit::default() };
        let (held_by, tip_of) = (vec![head.clone()], vec![head.clone()]);
        self.commits.push(Tracked { commit, made_on: head, held_by, tip_of });
    }

    fn rewrite(&mut self, at: usize, branches: &Branches, place: Place) {
        let Checkout { folder, head, kinship, .. } = &self.checkouts[at];
        for tracked in &mut self.commits {
            // Another folder may be a worktree of the same repository. It cannot be on this one's current branch.
            let checkout = self.checkouts.iter().find(|checkout| checkout.folder == tracked.commit.folder);
            let other = checkout.filter(|other| other.folder != *folder);
            let is_busy = |line: &Line| {
                other.is_some_and(|other| {
                    other.head == *line || [other.kinship, *kinship].contains(&Kinship::None)
                })
            };
            let is_hit = |line: &Line| match branches {
                _ if is_busy(line) => false,
                Branches::Current => line.may_be(head),
                Branches::Named(name) => line.name().is_none_or(|own| own == *name),
                Branches::Unnamed => line.name().is_none(),
                Branches::Any => true,
            };
            tracked.held_by.retain(|line| !is_hit(line));
            tracked.tip_of.retain(|line| !is_hit(line));
            let commit = &mut tracked.commit;
            if is_hit(&tracked.made_on) {
                (commit.rewritten, commit.pushed, commit.push) = (true, false, None);
                commit.rewritten_at = Some(place);
            }
        }
    }

    fn push(&mut self, at: usize, line: &Line, tip: &str, is_forced: bool, place: Place) {
        // If another commit arrived than the last one recorded, the branch changed where no record shows it.
        let expected = self.made_in(at).rfind(|tracked| tracked.tip_of.contains(line));
        let is_other = expected
            .is_some_and(|last| !last.commit.hash.is_empty() && !tip.is_empty() && !last.has_hash(tip));
        if is_other && is_forced {
            self.rewrite(at, &line.name().map_or(Branches::Current, Branches::Named), place);
        }
        let arrived = self.commits.iter().position(|tracked| tracked.has_hash(tip));
        if let Some((last, earlier)) = arrived.and_then(|last| self.commits[..=last].split_last_mut()) {
            let is_ancestor = |tracked: &&mut Tracked| {
                tracked.commit.folder == last.commit.folder
                    && tracked.held_by.contains(&last.made_on)
                    && last.held_by.contains(&last.made_on)
            };
            let ancestors: Vec<_> = earlier.iter_mut().filter(is_ancestor).collect();
            for tracked in ancestors.into_iter().chain([last]) {
                tracked.note_push(PushShown::Commit, place);
                tracked.commit.pushed = true;
            }
        }
        let folder = self.checkouts[at].folder.clone();
        for tracked in self.commits.iter_mut().filter(|tracked| !tracked.commit.pushed) {
            let is_here = tracked.commit.folder == folder;
            let is_held = tracked.held_by.contains(line);
            if is_here && (is_held || tracked.made_on == *line) {
                tracked.note_push(PushShown::Branch(line.name()), place);
                tracked.commit.pushed |= is_held && !is_other && !tracked.commit.rewritten;
            } else if is_held {
                tracked.note_push(PushShown::Unknown, place);
            }
        }
        self.may_have_pushed(at, place);
    }

    fn may_have_pushed(&mut self, at: usize, place: Place) {
        let is_kin =
            |other: usize| [at, other].iter().all(|at| self.checkouts[*at].kinship == Kinship::Likely);
        for other in
            (0..self.checkouts.len()).filter(|other| *other == at || is_kin(*other)).collect::<Vec<_>>()
        {
            self.made_in(other).for_each(|tracked| tracked.note_push(PushShown::Unknown, place));
        }
    }

    pub fn conclude(self, state: &mut WorkState) {
        let own = self.checkouts.iter().find(|checkout| checkout.folder.is_none());
        state.branch = own.and_then(|own| own.head.name());
        let commits = self.commits.into_iter().rev();
        state.commits =
            commits.map(|tracked| Commit { branch: tracked.made_on.name(), ..tracked.commit }).collect();
        state.stashes = self.stashes.into_iter().rev().collect();
        (state.left_branch, state.git_status) = (self.left, self.status);
    }
}
