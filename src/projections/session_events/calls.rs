//! Follows tool calls to their results, since only both together tell what happened.

use serde::{Deserialize, Serialize};

use super::commands::Step;
use super::ended::WHOLE_CHARS;
use super::mentions::{Mention, Touch};
use super::paths::is_in_folder;
use super::shell_folder::ShellFolder;
use super::shell_line::ShellLine;
use super::totals::Totals;
use super::wording::{self, Importance};
use super::{GitEvent, LINE_CHARS, Observation, git, links, outcome};
use crate::hosts;
use crate::model::{
    Action, Directive, Key, Message, Note, Part, RecordNo, Refuser, SessionEvent, Shell, Task, ToolCall,
    ToolResult, markers,
};
use crate::text::{chars, shell};

const ASKED_CHARS: usize = 300;
const REPLIED_CHARS: usize = 280;
const MOST_PENDING: usize = 128;
/// The most background commands that are tracked, and the most results that may wait for their calls.
const MOST_WAITING: usize = 4;
/// This many characters of an output are kept until the rest of it, or its call, arrives.
const WAITING_CHARS: usize = WHOLE_CHARS;
/// A result comes at most this many rows before its call.
const EARLY_ROWS: RecordNo = 4;
/// The host's word on the branch waits at most this many rows for the result of a git command.
const BRANCH_ROWS: RecordNo = 16;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Calls {
    pending: Vec<Pending>,
    /// Commands that have not ended, by the host's handle, each with its output so far.
    running: Vec<(Key, ShellLine, String)>,
    early: Vec<(Key, RecordNo, Ending)>,
    last_answered: Key,
    /// The attempts that failed and the calls that were refused, so that it is noticed when they work.
    troubled: Vec<Key>,
    /// The branch that the host reported while a git command was open. It may be where that command ended.
    held_branch: Option<String>,
    shell_folder: ShellFolder,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Pending {
    id: Key,
    record: RecordNo,
    /// How the call is described if it is refused.
    label: String,
    /// Its result is a rule file or a handoff, which must stay in the agent's context.
    binds: bool,
    work: Work,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Work {
    Own,
    Shell(ShellLine),
    OpensLink,
    Other(Action),
}

/// A result, in the form in which it can wait for its call.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Ending {
    output: String,
    failed: bool,
    refused_by: Option<Refuser>,
    unfinished: bool,
    handle: Option<Key>,
    created_file: bool,
    task_id: Option<String>,
    shell: Shell,
}

#[derive(Debug, Default)]
pub struct Observed {
    pub observations: Vec<Observation>,
    pub mentions: Vec<Mention>,
    /// The indexes of the parts that are summa's own calls, answers, notes and packets.
    pub own_parts: Vec<u32>,
    /// The first record that this row must not be parted from: a call that it answers, or a result that came early.
    pub answers: Option<RecordNo>,
}

impl Observed {
    /// The branch that is current after this row, if the row shows one for the repository at `folder`.
    pub fn branch(&self, folder: &str) -> Option<String> {
        self.observations.iter().rev().find_map(|observation| match observation {
            Observation::Git { event, folder: named } if is_in_folder(named.as_deref(), folder) => {
                event.branch().map(Into::into)
            }
            _ => None,
        })
    }

    fn belongs_with(&mut self, record: RecordNo) {
        self.answers = Some(self.answers.map_or(record, |earlier| earlier.min(record)));
    }

    fn hear(&mut self, text: &str, is_decision: bool) {
        let start = chars::slice(text, 0, ASKED_CHARS);
        let importance = if is_decision { Importance::Order } else { wording::importance(text) };
        self.observations.push(Observation::Asked {
            text: start.to_owned(),
            whole: start.len() == text.len(),
            importance,
        });
        if text.lines().nth(2).is_some() && ["PASS", "ok ", " passed"].iter().any(|word| text.contains(word))
        {
            let totals = Totals::of(text);
            self.observations.extend(
                (totals.passed_tests && totals.failure().is_none()).then_some(Observation::PassPasted),
            );
        }
        if importance > Importance::Pasted {
            let start = chars::slice(text, 0, 2000);
            self.link(start, false);
            self.observations.extend(links::tickets(start).into_iter().map(Observation::Ticket));
        }
    }

    fn link(&mut self, text: &str, opened: bool) {
        let urls = links::within(text).into_iter().take(if opened { 1 } else { usize::MAX });
        self.observations.extend(urls.map(|url| Observation::Link { url, opened }));
    }

    fn index(&mut self) {
        self.mentions.extend(self.observations.iter().filter_map(|observation| match observation {
            Observation::Event(SessionEvent::FileEdited(path) | SessionEvent::FileCreated(path))
            | Observation::FileRemoved(path) => Mention::of_file(path, Touch::Edited),
            Observation::Git { event: GitEvent::Committed { hash, .. }, .. } => Mention::of_commit(hash),
            _ => None,
        }));
    }
}

impl Calls {
    pub fn observe(&mut self, record: RecordNo, message: &Message) -> Observed {
        let mut observed = Observed::default();
        self.early.retain(|(_, at, _)| at.saturating_add(EARLY_ROWS) >= record);
        for note in &message.notes {
            match note {
                Note::Branch(name) => self.held_branch = Some(chars::one_line(name, LINE_CHARS)),
                Note::PromptStopped => observed.observations.push(Observation::PromptStopped),
                Note::PullRequest(url) => observed
                    .observations
                    .push(Observation::Link { url: chars::one_line(url, LINE_CHARS), opened: false }),
                _ => {}
            }
        }
        // Words that come with a result are an answer to the agent's question, or the reason for a refusal.
        let is_decision = matches!(message.directive, Some(Directive::Answers(_)))
            || message
                .parts
                .iter()
                .any(|part| matches!(part, Part::Result(result) if result.refused_by.is_some()));
        for (index, part) in (0..).zip(&message.parts) {
            let mut is_own = false;
            match part {
                Part::Call(call) => is_own = self.call(record, call, &mut observed),
                Part::Result(result) => is_own = self.answer(record, result, &message.shell, &mut observed),
                Part::System(text) | Part::Summary(text) if text.trim_start().starts_with(markers::TAG) => {
                    is_own = true
                }
                _ if message.unseen || part.text().trim().is_empty() => {}
                Part::Summary(text) if !text.contains(markers::TAKEOVER) => {
                    observed.observations.push(Observation::HostSummary)
                }
                Part::User(text) => observed.hear(text, is_decision),
                Part::Assistant(text) => {
                    observed.observations.push(Observation::Replied(wording::substance(text, REPLIED_CHARS)))
                }
                _ => {}
            }
            observed.own_parts.extend(is_own.then_some(index));
        }
        self.shell_folder.hear(&message.shell);
        self.release_branch(record, message, &mut observed);
        if let Some(Directive::ApprovedPlan(_)) = message.directive {
            observed.observations.push(Observation::PlanApproved);
        }
        observed.observations.extend(message.directive.as_ref().map(|_| Observation::Binding));
        if message.by_subagent {
            observed.observations.retain(Observation::outlasts_subagent);
        }
        observed.index();
        observed
    }

    /// A host may stamp a call's row after the command has run, so its branch counts only after the command's events.
    fn release_branch(&mut self, record: RecordNo, message: &Message, observed: &mut Observed) {
        let is_open = |call: &Pending| {
            call.record.saturating_add(BRANCH_ROWS) >= record
                && matches!(&call.work, Work::Shell(line) if line.steps.iter().any(git::may_move))
        };
        let mut events = observed.observations.iter().filter_map(|observation| match observation {
            Observation::Git { event, folder: None } => Some(event),
            _ => None,
        });
        // A host's word may also lag behind, so git's own outweighs it.
        let last = events.rfind(|event| event.branch().is_some() || event.may_leave_branch());
        if last.and_then(GitEvent::branch).is_some() {
            self.held_branch = None;
        }
        let is_prompt = message.parts.iter().any(|part| matches!(part, Part::User(_)));
        if let Some(name) = self.held_branch.take_if(|_| is_prompt || !self.pending.iter().any(is_open)) {
            observed.observations.push(Observation::Git { event: GitEvent::OnBranch(name), folder: None });
        }
    }

    /// Whether a call from this record or a later one has no result yet.
    pub fn open_since(&self, record: RecordNo) -> bool {
        self.pending.iter().any(|call| call.record >= record)
    }

    /// Returns whether the call is summa's own.
    fn call(&mut self, record: RecordNo, call: &ToolCall, observed: &mut Observed) -> bool {
        let work = Work::of(call);
        let binds = match (&call.action, &work) {
            (Action::Read { path, .. }, _) => hosts::is_rule_file(path),
            (Action::Summa(tool), _) => tool == "lcm_continue",
            (Action::Shell { command }, Work::Own) => command.contains("summa continue"),
            (_, Work::Shell(line)) => line.printed.iter().any(|path| hosts::is_rule_file(path)),
            _ => false,
        };
        let pending = Pending { id: Key::of(&call.id), record, label: label(call), binds, work };
        let is_own = matches!(pending.work, Work::Own);
        match self.early.iter().position(|(id, ..)| *id == pending.id) {
            Some(at) => {
                let (_, result_record, ending) = self.early.remove(at);
                observed.belongs_with(result_record);
                self.finish(pending, &ending, &ending.output, observed);
            }
            None => push_within(&mut self.pending, pending, MOST_PENDING),
        }
        is_own
    }

    /// Returns whether the result is summa's own.
    fn answer(
        &mut self,
        record: RecordNo,
        result: &ToolResult,
        shell: &Shell,
        observed: &mut Observed,
    ) -> bool {
        let id = Key::of(&result.call_id);
        let ending = Ending {
            output: String::new(),
            failed: result.failed,
            refused_by: result.refused_by,
            unfinished: result.unfinished,
            handle: result.running.as_ref().map(Key::of),
            created_file: result.created_file,
            task_id: result.task_id.clone(),
            shell: shell.clone(),
        };
        let Some(index) = self.pending.iter().rposition(|call| call.id == id) else {
            // A second result of one call must not be taken for that of a later call with the same id.
            if id != self.last_answered {
                let output = chars::clip_middle(result.output(), WAITING_CHARS).into_owned();
                push_within(&mut self.early, (id, record, Ending { output, ..ending }), MOST_WAITING);
            }
            return false;
        };
        let call = self.pending.remove(index);
        let is_own = matches!(call.work, Work::Own);
        self.last_answered = id;
        observed.belongs_with(call.record);
        self.finish(call, &ending, result.output(), observed);
        is_own
    }

    fn finish(&mut self, call: Pending, ending: &Ending, output: &str, observed: &mut Observed) {
        let label = Key::of_all(&[b"refused", call.label.as_bytes()]);
        if let Some(refuser) = ending.refused_by {
            push_within(&mut self.troubled, label, MOST_PENDING);
            return observed
                .observations
                .push(Observation::Refused { call: call.label, by_user: refuser == Refuser::User });
        } else if self.troubled.contains(&label) {
            self.troubled.retain(|troubled| *troubled != label);
            observed.observations.push(match call.work {
                Work::Other(Action::Write { .. } | Action::Change { .. }) => {
                    Observation::AllowedAnother(call.label)
                }
                _ => Observation::Allowed(call.label),
            });
        }
        observed.observations.extend((call.binds && !ending.failed).then_some(Observation::Binding));
        let mut happened = |event| observed.observations.push(Observation::Event(event));
        match call.work {
            Work::Shell(mut line) => {
                self.shell_folder.follow(&mut line, &ending.shell, output, ending.failed);
                self.follow_shell(line, ending, output, observed)
            }
            Work::Other(Action::Await { handle }) => {
                let Some(at) = self.running.iter().position(|(known, ..)| *known == Key::of(&handle)) else {
                    return;
                };
                let (handle, line, earlier) = self.running.remove(at);
                let ending = Ending { handle: Some(handle), ..ending.clone() };
                self.follow_shell(line, &ending, &(earlier + output), observed);
            }
            _ if ending.failed => {}
            Work::OpensLink => observed.link(output, true),
            Work::Other(Action::Read { path, .. }) => {
                observed.mentions.extend(Mention::of_file(&path, Touch::Read))
            }
            Work::Other(Action::Write { path }) if ending.created_file => {
                happened(SessionEvent::FileCreated(path))
            }
            Work::Other(Action::Write { path }) => happened(SessionEvent::FileEdited(path)),
            Work::Other(Action::Change { edited, created }) => {
                created.into_iter().map(SessionEvent::FileCreated).for_each(&mut happened);
                edited.into_iter().map(SessionEvent::FileEdited).for_each(happened);
            }
            Work::Other(Action::SetTasks(tasks)) => happened(SessionEvent::Tasks(tasks)),
            Work::Other(Action::SetTask(task)) => {
                happened(SessionEvent::Task(Task { id: ending.task_id.clone().unwrap_or(task.id), ..task }))
            }
            Work::Other(Action::UpdateTasks(tasks)) => {
                tasks.into_iter().map(SessionEvent::Task).for_each(happened)
            }
            Work::Own | Work::Other(_) => {}
        }
    }

    fn follow_shell(&mut self, mut line: ShellLine, ending: &Ending, output: &str, observed: &mut Observed) {
        let output = &*crate::text::preview::without_colours(output);
        if ending.unfinished {
            observed.observations.extend(line.effects("", None, outcome::unfinished(&line.steps, output)));
            if let Some(handle) = ending.handle {
                let so_far = chars::clip_middle(output, WAITING_CHARS).into_owned();
                push_within(&mut self.running, (handle, line, so_far), MOST_WAITING);
            }
            return;
        }
        line.doubt_folders(output, ending.failed);
        let attempt = |step: &Step| Key::of(step.attempt());
        let verdicts =
            outcome::judge(&line.steps, output, ending.failed, |step| self.troubled.contains(&attempt(step)));
        if verdicts
            .iter()
            .any(|observation| matches!(observation, Observation::Event(SessionEvent::Error { .. })))
        {
            for step in line.steps.iter().filter(|step| !step.is_incidental()) {
                self.troubled.retain(|troubled| *troubled != attempt(step));
                push_within(&mut self.troubled, attempt(step), MOST_PENDING);
            }
        }
        if !ending.failed || outcome::blames_check(&verdicts) {
            let printed = line.printed.iter().filter_map(|file| Some(line.steps.last()?.path(file)));
            observed.mentions.extend(printed.filter_map(|path| Mention::of_file(&path, Touch::Read)));
        }
        observed.observations.extend(line.effects(output, Some(ending.failed), verdicts));
        if line.steps.iter().any(|step| step.is_forge() && step.operands().nth(1) == Some("create")) {
            let alone = output.lines().rev().find(|line| line.trim().starts_with("https://"));
            observed.link(alone.unwrap_or_default(), !ending.failed && !output.contains("already exists"));
        } else if !ending.failed {
            observed.observations.extend(line.steps.iter().filter_map(|step| links::viewed(step, output)));
        }
    }
}

fn push_within<T>(list: &mut Vec<T>, item: T, most: usize) {
    list.drain(..(list.len() + 1).saturating_sub(most));
    list.push(item);
}

impl Work {
    fn of(call: &ToolCall) -> Self {
        let short =
            |task: &Task| Task { subject: chars::one_line(&task.subject, LINE_CHARS), ..task.clone() };
        Self::Other(match &call.action {
            action if is_own(action) => return Self::Own,
            Action::Shell { command } => {
                return Self::Shell(ShellLine::of(command, named_folder(call, command)));
            }
            Action::Other if links::is_opened_by(&call.name) => return Self::OpensLink,
            Action::SetTasks(tasks) => Action::SetTasks(tasks.iter().map(short).collect()),
            Action::UpdateTasks(tasks) => Action::UpdateTasks(tasks.iter().map(short).collect()),
            Action::SetTask(task) => Action::SetTask(short(task)),
            Action::Search { .. } => Action::Other,
            other => other.clone(),
        })
    }
}

/// The folder in which a shell call asks to be run. The hosts that have such an argument agree on its name.
fn named_folder(call: &ToolCall, command: &str) -> Option<String> {
    let arguments = call.text.replacen(command, "", 1);
    let folder = arguments.lines().find_map(|line| line.strip_prefix("workdir: "))?;
    (!["", "."].contains(&folder)).then(|| chars::one_line(folder, 2 * LINE_CHARS))
}

/// Whether the action calls summa itself. What `summa run` prints is the command's output, not summa's.
pub fn is_own(action: &Action) -> bool {
    match action {
        Action::Summa(_) => true,
        Action::Shell { command } => {
            command.contains("summa")
                && shell::purpose(command).summa_command.is_some_and(|name| name != "run")
        }
        _ => false,
    }
}

/// A command's first line, or another tool's name and file.
fn label(call: &ToolCall) -> String {
    let label = match &call.action {
        Action::Shell { command } => match command.trim().split_once('\n') {
            Some((first, _)) => format!("{first} …"),
            None => command.clone(),
        },
        Action::Read { path, .. } | Action::Write { path } => format!("{} {path}", call.name),
        Action::Change { edited, created } => {
            format!("{} {}", call.name, [&edited[..], created].concat().join(" "))
        }
        _ => call.name.clone(),
    };
    chars::one_line(&label, LINE_CHARS)
}
