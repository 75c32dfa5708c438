//! Random command lines run against real git. After each, all that the state claims must be true of the repository.
//!
//! `HANDOFF_SEEDS=0..500` tries more of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value, json};
use summa::model::{Action, Message, Note, Part, Shell, ToolCall, ToolResult};
use summa::projections::session_events::{Calls, WorkState};

use super::state::state;
use crate::harness::{Home, text};

const LINES: u32 = 24;
const START: &str = "rm -r .git && git init -q --bare -b main ../remote.git && git init -q -b main && mkdir web \
    && for f in a.txt b.txt web/a.txt web/b.txt; do echo start > $f; done && git add . && git commit -qm Start \
    && git remote add origin \"$HOME/remote.git\" && git push -qu origin main && git branch old && git tag v1 \
    && git clone -q ../remote.git ../colleague";
const CONFIG: &str = "[user]\nname = T\nemail = t@example.com\n[core]\neditor = true\n[gc]\nauto = 0\n\
    [maintenance]\nauto = false\n[pull]\nrebase = false\n";
/// Logs where the shell ends, where each `echo` wrote, and which `git` failed.
const SPIES: &str = r#"trap 'pwd > "$HOME/folder"' EXIT
echo() { printf '%s\n' "$*"; printf 'wrote %s/%s\n' "$PWD" "$2" >> "$HOME/spied"; }
git() { command git "$@"; code=$?; [ $code = 0 ] || printf 'failed %s\n' "$*" >> "$HOME/spied"; return $code; }
"#;
const COLLEAGUE: &str = "cd ../colleague && git fetch -q && git reset -q --hard origin/main && echo theirs >> a.txt \
    && git commit -qam Theirs && git push -q";

/// `%N` becomes a new number, `%F` a file, `%B` a branch, and `%Q` either `-q` or nothing.
const STEPS: &[&str] = &[
    "echo %N %F >> %F",
    "echo %N %F >> %F",
    "echo %N %F >> %F && git commit %Q -am 'Change %N.'",
    "echo %N %F >> %F && git commit %Q -am 'Change %N.'",
    "echo %N %F >> %F && git add -A && git commit %Q -m \"$(cat <<'END'\nChange %N.\n\nWhy.\nEND\n)\"",
    "echo %N %F >> %F; git commit %Q -am 'Change %N.'; git log --oneline -2",
    "git commit %Q -am 'Change %N.'",
    "git commit %Q -a --amend --no-edit --date '%N days ago'",
    "git commit %Q -a --amend -m 'Amend %N.'",
    "git add -A",
    "git push %Q",
    "git push %Q -u origin HEAD",
    "git push %Q -u origin HEAD",
    "git push %Q origin %B",
    "git push %Q --force origin HEAD",
    "git fetch %Q",
    "git pull %Q",
    "git pull %Q --rebase",
    "git reset %Q --hard HEAD~1",
    "git reset %Q --soft HEAD~1",
    "git reset %Q --hard",
    "git restore %F",
    "git checkout -- %F",
    "git rebase %Q %B",
    "git rebase %Q origin/main",
    "git rebase main %B",
    "git add -A && git rebase --continue",
    "git rebase --abort",
    "git merge %Q %B",
    "git merge %Q --no-ff %B -m 'Merge %N.'",
    "git merge --abort",
    "git cherry-pick %B",
    "git revert --no-edit HEAD",
    "git stash %Q",
    "echo %N %F >> %F && git stash",
    "git stash pop %Q",
    "git stash drop",
    "git checkout %Q %B",
    "git checkout %Q %B",
    "git switch %Q %B",
    "git checkout %Q -",
    "git checkout %Q -b %B",
    "git switch %Q -c %B",
    "git checkout %Q -B %B origin/main",
    "git checkout %Q HEAD~1",
    "git checkout %Q v1",
    "git branch -m %B",
    "git branch -D %B",
    "git branch -f %B HEAD",
    "git update-ref HEAD HEAD~1",
    "git branch --show-current",
    "git status",
    "git status",
    "git status -sb",
    "git status --short",
    "cd web",
    "cd missing",
    "(cd web && echo %N %F >> %F)",
    "git worktree add %Q ../second -b %B",
    "git -C ../second commit %Q --allow-empty -m 'Second %N.'",
    "(cd ../second && git checkout %Q %B && git reset --hard HEAD~1)",
    "git -C ~/colleague status",
];
/// Half of the steps are these, so that the repository does not stay stuck, and work gets pushed.
const EVERYDAY: &[&str] = &[
    "echo %N %F >> %F && git commit %Q -am 'Change %N.'",
    "echo %N %F >> %F && git commit -am 'Change %N.' && git push %Q -u origin HEAD",
    "git push %Q --force -u origin HEAD",
    "git checkout -f %B",
    "git status",
];
const FILTERS: &[&str] = &["", "", "", "", "", "", " 2>&1 | tail -3", " 2>&1 | head -1", " >/dev/null 2>&1"];
const JOINTS: &[&str] = &[" && ", " && ", " && ", "; ", "\n", " || "];

struct Dice {
    state: u64,
    numbers: u32,
}

impl Dice {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        choices[(self.state >> 33) as usize % choices.len()]
    }

    fn step(&mut self) -> String {
        self.numbers += 1;
        let (file, branch) =
            (self.pick(&["a.txt", "b.txt"]), self.pick(&["main", "main", "cart", "till", "old"]));
        let steps = self.pick(&[STEPS, EVERYDAY]);
        let step = self.pick(steps).replace(" %Q", self.pick(&["", "", " -q"]));
        let step = step.replace("%F", file).replace("%B", branch).replace("%N", &self.numbers.to_string());
        let filter = if step.starts_with("git") { self.pick(FILTERS) } else { "" };
        step + filter
    }

    fn line(&mut self) -> String {
        let first = self.step();
        (0..self.pick(&[0, 0, 1, 1, 2])).fold(first, |line, _| line + self.pick(JOINTS) + &self.step())
    }
}

fn shell(home: &Home, line: &str) -> Output {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).current_dir(&home.project).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &home.root).env("LC_ALL", "C");
    command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CEILING_DIRECTORIES", &home.root).output().unwrap()
}

fn printed(home: &Home, line: &str) -> String {
    String::from_utf8(shell(home, line).stdout).unwrap()
}

/// What really happened so far.
#[derive(Default)]
struct Truth {
    branch: String,
    uncommitted: BTreeSet<String>,
    stashes: usize,
    /// The subject and the parents of every commit, and the commit of every branch.
    commits: BTreeMap<String, (String, Vec<String>)>,
    branches: BTreeMap<String, String>,
    ever_pushed: BTreeSet<String>,
    /// What the spies logged, by the record of the result.
    spied: BTreeMap<u64, String>,
}

impl Truth {
    fn update(&mut self, home: &Home, record: u64) {
        let asked = "git status --porcelain -b; echo ==; git stash list; echo ==; \
            git log --all --reflog --format='%H|%P|%s'; echo ==; \
            git for-each-ref --format='%(refname:lstrip=2) %(objectname)' refs/heads; echo ==; \
            git -C ../remote.git rev-list --all --reflog";
        let answers = printed(home, asked);
        let [status, stashes, log, branches, remote] = answers.split("==\n").collect::<Vec<_>>()[..] else {
            panic!("{answers}")
        };
        self.branch = status[3..].split(['.', ' ', '\n']).next().unwrap().to_owned();
        self.uncommitted = status.lines().skip(1).map(|line| line[3..].to_owned()).collect();
        self.stashes = stashes.lines().count();
        for line in log.lines() {
            let [hash, parents, subject] = line.splitn(3, '|').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            self.commits
                .insert(hash.into(), (subject.into(), parents.split_whitespace().map(Into::into).collect()));
        }
        let branches = branches.lines().filter_map(|line| line.split_once(' '));
        self.branches = branches.map(|(name, hash)| (name.into(), hash.into())).collect();
        self.ever_pushed.extend(remote.lines().map(Into::into));
        let spied = home.root.join("spied");
        self.spied.insert(record, fs::read_to_string(&spied).unwrap_or_default());
        fs::write(spied, "").unwrap();
    }

    fn holds(&self, tip: &str, hash: &str) -> bool {
        tip == hash || self.commits[tip].1.iter().any(|parent| self.holds(parent, hash))
    }

    /// The first claim of the state that is not true.
    fn check(&self, state: &Value, project: &Path) -> Result<(), String> {
        let ensure =
            |is_true: bool, claim: &str, of: &Value| is_true.then_some(()).ok_or(format!("{claim}: {of}"));
        let list = |name: &str| state[name].as_array().unwrap();
        let record = |item: &Value| item["record"].as_u64().unwrap();
        ensure(state["branch"].as_str().is_none_or(|name| name == self.branch), "branch", &state["branch"])?;
        ensure(list("stashes").len() <= self.stashes, "stashes", &state["stashes"])?;
        for commit in list("commits") {
            let (hash, subject) = (text(&commit["hash"]), text(&commit["subject"]));
            let has_subject =
                |real: &str| real == subject || subject.is_empty() || subject.starts_with("(by ");
            let real =
                self.commits.iter().filter(|(full, (real, _))| full.starts_with(&hash) && has_subject(real));
            let real: Vec<&String> = real.map(|(full, _)| full).collect();
            ensure(!real.is_empty(), "made", commit)?;
            let is_pushed = |hash: &&String| self.ever_pushed.contains(*hash);
            ensure(commit["pushed"] == false || real.iter().any(is_pushed), "pushed", commit)?;
            if commit["rewritten"] == true {
                continue;
            }
            ensure(!commit["push"].is_null() || !real.iter().all(is_pushed), "no push", commit)?;
            if let Some(branch) = commit["branch"].as_str() {
                let holds = |tip: &String| real.iter().any(|hash| self.holds(tip, hash));
                ensure(self.branches.get(branch).is_some_and(holds), "on its branch", commit)?;
            }
        }
        for file in list("files") {
            let wrote = format!("wrote {}\n", project.join(text(&file["path"])).display());
            ensure(self.spied[&record(file)].contains(&wrote), "changed", file)?;
        }
        for failure in list("failing") {
            let failed = self.spied[&record(failure)].lines().filter_map(|line| line.strip_prefix("failed "));
            let mut starts = failed.map(|words| words.split(' ').take(1).collect::<String>());
            ensure(
                starts.any(|start| text(&failure["command"]).contains(&format!("git {start}"))),
                "failed",
                failure,
            )?;
        }
        let status = &state["git_status"];
        let mut changes = list("files").iter().chain(list("unnamed_changes"));
        if !status.is_null() && changes.all(|change| record(change) < record(status)) {
            let files = status["uncommitted"].as_array().unwrap().iter();
            let files: BTreeSet<String> =
                files.map(|file| text(file).split(" (").next().unwrap().into()).collect();
            ensure(
                files.is_subset(&self.uncommitted) && files.is_empty() == self.uncommitted.is_empty(),
                "status",
                status,
            )?;
        }
        Ok(())
    }
}

/// Returns the state after each line.
fn play(seed: u64) -> Vec<Value> {
    let (home, mut dice) = (Home::new(), Dice { state: seed, numbers: 0 });
    fs::write(home.root.join(".gitconfig"), CONFIG).unwrap();
    assert!(
        shell(&home, &format!("{START} && git -C ../remote.git config core.logAllRefUpdates true"))
            .status
            .success()
    );
    // Some hosts keep one shell and tell its folder and the branch with every row. Others do neither.
    let tells_branch = seed.is_multiple_of(2);
    let (chat, mut calls, mut observations) = (home.chat("s"), Calls::default(), Vec::new());
    let (mut truth, mut told, mut story, mut states) =
        (Truth::default(), String::new(), String::new(), Vec::new());
    let (mut record, mut folder) = (0, home.project.clone());
    let mut add = |role: &str, block: Value, part: Part, branch: &str, folder: &Path| {
        let branch = if tells_branch { branch } else { "HEAD" };
        chat.row(json!({"type": role, "gitBranch": branch, "cwd": folder, "message": {"role": role, "content": [block]}}));
        let is_news = branch != "HEAD" && std::mem::replace(&mut told, branch.into()) != branch;
        let notes = Vec::from_iter(is_news.then(|| Note::Branch(branch.into())));
        let shell = if role == "user" { Shell::At(folder.display().to_string()) } else { Shell::Untold };
        record += 1;
        let observed =
            calls.observe(record, &Message { parts: vec![part], notes, shell, ..Message::default() });
        observations.extend(observed.observations.into_iter().map(|observation| (record, observation)));
        json!(WorkState::after(&[(&observations, home.project.to_str().unwrap())]))
    };
    add("user", json!({"type": "text", "text": "Ship it."}), Part::User("Ship it.".into()), "main", &folder);
    for number in 1..=LINES {
        if dice.pick(&[true, false, false, false, false, false, false, false]) {
            shell(&home, COLLEAGUE);
        }
        let (command, id) = (dice.line(), format!("call-{number}"));
        let ran = shell(&home, &format!("cd '{}'\n{SPIES}{command}", folder.display()));
        let end = PathBuf::from(fs::read_to_string(home.root.join("folder")).unwrap().trim_end());
        folder = if tells_branch && end.is_dir() { end } else { home.project.clone() };
        let (output, failed) =
            (String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap(), !ran.status.success());
        truth.update(&home, u64::from(2 * number + 1));
        story += &format!("[{}] $ {command}\n{output}{}\n", 2 * number + 1, ran.status);

        let block = json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}});
        let call = ToolCall { id: id.clone(), action: Action::Shell { command }, ..ToolCall::default() };
        add("assistant", block, Part::Call(call), &truth.branch, &folder);
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed});
        let result = ToolResult { call_id: id, text: output, failed, ..ToolResult::default() };
        let state = add("user", block, Part::Result(result), &truth.branch, &folder);
        if let Err(claim) = truth.check(&state, &home.project) {
            panic!("seed {seed}:\n{story}\nThis is not true. {claim}");
        }
        states.push(state);
    }
    assert_eq!(
        truth.check(&state(&home, &chat), &home.project),
        Ok(()),
        "seed {seed}, as a transcript:\n{story}"
    );
    states
}

#[test]
fn every_claim_is_true_of_the_repository() {
    let seeds = std::env::var("HANDOFF_SEEDS").unwrap_or("0..6".into());
    let (from, to) = seeds.split_once("..").unwrap();
    let states: Vec<Value> = (from.parse().unwrap()..to.parse().unwrap()).flat_map(play).collect();

    // A state that says nothing would be true as well.
    let share =
        |has: &dyn Fn(&Value) -> bool| states.iter().filter(|state| has(state)).count() * 100 / states.len();
    let any_commit = |state: &Value, field| {
        state["commits"].as_array().unwrap().iter().any(|commit| commit[field] == true)
    };
    let shares = [
        share(&|state| state["branch"].is_string()),
        share(&|state| state["commits"][0].is_object()),
        share(&|state| state["files"][0].is_object()),
        share(&|state| any_commit(state, "pushed")),
    ];
    println!("Per cent of the states with a branch, a commit, a file and a pushed commit: {shares:?}");
    assert!(shares.iter().zip([50, 50, 50, 25]).all(|(share, least)| *share >= least), "{shares:?}");
}
