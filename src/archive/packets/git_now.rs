//! What git says of a folder now.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::sections::fitted_block;
use crate::archive::projects::git;
use crate::projections::digest::listed;
use crate::text::chars;

const STATUS_LIMIT: Duration = Duration::from_millis(300);
const MOST_FILES: usize = 200;

#[derive(Debug, Default, Serialize)]
pub struct GitNow {
    pub folder: PathBuf,
    /// `None` with a detached head.
    pub branch: Option<String>,
    pub head: Option<String>,
    pub upstream: Option<String>,
    /// Commits ahead of the upstream, as it was last fetched.
    pub ahead: Option<u32>,
    pub behind: Option<u32>,
    /// The first of the files that differ from the head, or are new.
    pub uncommitted: Vec<String>,
    pub uncommitted_count: usize,
}

impl GitNow {
    /// `None` if the folder is no repository here, or git is slow.
    pub(super) fn of(folder: &Path) -> Option<Self> {
        if !folder.is_absolute()
            || !folder.is_dir()
            || !folder.ancestors().any(|above| above.join(".git").exists())
        {
            return None;
        }
        let arguments = ["status", "--porcelain=v2", "--branch", "--no-renames", "--ignore-submodules=dirty"];
        let status = git::ask(folder, &arguments, STATUS_LIMIT).ok()??;
        let mut now = Self { folder: folder.to_owned(), ..Self::default() };
        status.lines().for_each(|line| now.read(line));
        Some(now)
    }

    fn read(&mut self, line: &str) {
        let header = line.strip_prefix("# branch.").and_then(|header| header.split_once(' '));
        let known = |value: &str| (!value.starts_with('(')).then(|| value.to_owned());
        match header {
            Some(("oid", hash)) => self.head = known(chars::slice(hash, 0, 8)),
            Some(("head", name)) => self.branch = known(name),
            Some(("upstream", name)) => self.upstream = known(name),
            Some(("ab", counts)) => {
                let mut counts =
                    counts.split(' ').map(|count| count.trim_start_matches(['+', '-']).parse().ok());
                (self.ahead, self.behind) = (counts.next().flatten(), counts.next().flatten());
            }
            _ => {
                let (fields, note) = match line.chars().next() {
                    Some('1') => (
                        9,
                        if line.get(2..4).is_some_and(|change| change.contains('D')) {
                            " (removed)"
                        } else {
                            ""
                        },
                    ),
                    Some('u') => (11, " (conflict)"),
                    Some('?') => (2, " (untracked)"),
                    _ => return,
                };
                self.uncommitted_count += 1;
                let path = line.splitn(fields, ' ').last().filter(|_| self.uncommitted.len() < MOST_FILES);
                self.uncommitted.extend(path.map(|path| format!("{path}{note}")));
            }
        }
    }

    pub(super) fn section(&self, most: usize) -> String {
        let branch = self.branch.as_ref().map_or("No branch".into(), |branch| format!("Branch {branch}"));
        let head = self.head.as_ref().map_or(" with no commit".into(), |head| format!(" at {head}"));
        let upstream = match (&self.upstream, self.ahead, self.behind) {
            (Some(name), Some(0), Some(0)) => format!("level with {name} as last fetched"),
            (Some(name), Some(ahead), Some(behind)) => format!("{ahead} ahead of {name} and {behind} behind"),
            _ => "with no upstream".into(),
        };
        let first = format!("{branch}{head} in {}, {upstream}.", self.folder.display());
        let heading = format!("Not committed ({})", chars::counted(self.uncommitted_count, "file"));
        let files = listed(&heading, &self.uncommitted, ", ", most.saturating_sub(chars::count(&first) + 80));
        let text = format!("{first}\n{}", files.as_deref().unwrap_or("Nothing is uncommitted."));
        let section =
            fitted_block("WHAT GIT SAYS NOW, which is not from the records", &text, most.saturating_sub(1));
        section.map(|section| format!("\n{section}")).unwrap_or_default()
    }
}
