//! The lines in which git reports a commit, a change of branch or a push.

use super::LINE_CHARS;
use crate::text::chars;

const MOST_LINES: usize = 2000;
const MOST_REPORTS: usize = 64;

/// What a line's output reports, in its order. Which step printed what is not known here.
#[derive(Default)]
pub struct Reports<'a> {
    pub lines: Vec<&'a str>,
    pub commits: Vec<CommitLine<'a>>,
    /// The branch to which each checkout went, or `None` where it detached the head.
    pub moves: Vec<Option<&'a str>>,
    pub pushes: Vec<PushLine<'a>>,
}

pub struct CommitLine<'a> {
    pub branch: Option<&'a str>,
    pub hash: &'a str,
    pub subject: &'a str,
}

pub struct PushLine<'a> {
    pub source: &'a str,
    /// Empty for a new branch.
    pub tip: &'a str,
    pub is_forced: bool,
}

impl<'a> Reports<'a> {
    pub fn of(output: &'a str) -> Self {
        // Git ends its progress lines with a carriage return alone.
        let lines = output.split(['\n', '\r']).take(MOST_LINES).map(str::trim_end).collect();
        let mut reports = Self { lines, ..Self::default() };
        let mut is_fetch = false;
        for line in &reports.lines {
            is_fetch = line.starts_with("From ") || is_fetch && !line.starts_with("To ");
            reports.commits.extend(commit_line(line));
            reports.moves.extend(move_line(line));
            reports.pushes.extend(push_line(line).filter(|_| !is_fetch));
        }
        reports.commits.truncate(MOST_REPORTS);
        reports.pushes.truncate(MOST_REPORTS);
        reports
    }

    /// The rest of each line that starts so.
    pub fn after(&self, start: &str) -> impl Iterator<Item = &'a str> {
        self.lines.iter().filter_map(move |line| line.strip_prefix(start))
    }

    pub fn has(&self, starts: &[&str]) -> bool {
        starts.iter().any(|start| self.after(start).next().is_some())
    }

    /// The hash under which a one-line log shows the subject, if it shows it just once.
    pub fn logged(&self, subject: &str) -> Option<&'a str> {
        let mut hashes = self.lines.iter().filter_map(|line| {
            let (hash, rest) = line.split_once(' ')?;
            let decoration = rest.strip_suffix(subject).filter(|_| !subject.is_empty())?;
            (is_hash(hash) && (decoration.is_empty() || decoration.ends_with(") "))).then_some(hash)
        });
        hashes.next().filter(|first| hashes.all(|other| other == *first))
    }
}

pub fn branch_name(printed: &str) -> String {
    chars::one_line(printed, LINE_CHARS)
}

/// Reads `[main (root-commit) 1db3bcf] Subject`.
fn commit_line(line: &str) -> Option<CommitLine<'_>> {
    let (inside, subject) = line.strip_prefix('[')?.split_once("] ")?;
    let (branch, hash) = inside.rsplit_once(' ')?;
    let branch = branch.split(" (").next().filter(|branch| !branch.contains(' '));
    is_hash(hash).then_some(CommitLine { branch, hash, subject })
}

fn move_line(line: &str) -> Option<Option<&str>> {
    const OPENINGS: [&str; 5] = [
        "Switched to branch '",
        "Switched to a new branch '",
        "Switched to and reset branch '",
        "Reset branch '",
        "Already on '",
    ];
    let named = OPENINGS.iter().find_map(|opening| line.strip_prefix(opening)?.strip_suffix('\''));
    named.map(Some).or(line.starts_with("HEAD is now at ").then_some(None))
}

/// Reads ` + 2cd03f6...a35cb87 fix -> fix (forced update)`.
fn push_line(line: &str) -> Option<PushLine<'_>> {
    let (before, target) = line.split_once(" -> ")?;
    let (mark, source) = before.trim().rsplit_once(' ')?;
    let range = mark.trim_matches(['+', ' ']).split_once("..").filter(|(from, _)| is_hash(from));
    let tip =
        range.map(|(_, to)| to.trim_start_matches('.')).or(mark.contains("[new branch]").then_some(""))?;
    // A fetch prints the same lines, with the remote's name before the target.
    let is_fetch = target.split(' ').next()?.strip_suffix(source).is_some_and(|remote| remote.ends_with('/'));
    (!is_fetch).then_some(PushLine { source, tip, is_forced: mark.starts_with('+') })
}

fn is_hash(word: &str) -> bool {
    (7..=64).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}
