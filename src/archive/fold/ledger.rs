//! What is left in view of the messages that a fold removes. It is pure, like the policy.
//!
//! The user's words and what the agent must follow stay whole. Replies and one-line stubs of calls share
//! [`LEDGER_TOKENS`], from the newest backwards. Where that leaves room, some of them say more.

use std::collections::{HashMap, HashSet};

use super::details::{Detail, without_number};
use super::policy::LEDGER_TOKENS;
use super::stubs::{self, Outcome, Stub};
use crate::archive::packets::sections::{block, fitted_block};
use crate::hosts;
use crate::model::{Action, Directive, DocId, Part, QuestionAnswered, ToolCall, ToolResult, markers};
use crate::projections::session_events;
use crate::text::{chars, quote, shell, tokens};

/// A longer message of the user is a paste, of which the start and the end stay.
const PASTE_CHARS: usize = 24_000;
/// Replaces [`PASTE_CHARS`] once the user's newer messages have taken [`WHOLE_TOKENS`].
const OLD_PASTE_CHARS: usize = 8000;
const CUT_PASTE_CHARS: usize = 3000;
/// Once rules, skills and plans have taken this many tokens, older ones are cut, or a fold could overfill the window.
const WHOLE_TOKENS: u64 = 30_000;
/// This much of the budget is reserved for the replies that ended turns, which say what came of each request.
const ENDINGS_TOKENS: u64 = 2500;
/// Details are added only while this much of the budget stays free, since every request pays for them.
const UNSPENT_TOKENS: u64 = 2500;
/// The budget for the text of files read since the latest edit or user message, which the next edit is likely to
/// need.
const OPEN_FILES_TOKENS: u64 = 7000;
const ENDING_CHARS: usize = 3000;
const OLD_ENDING_CHARS: usize = 700;
const REMARK_CHARS: usize = 600;
const SUMMARY_CHARS: usize = 6000;
const PLAN: &str = "your plan, which the user approved";
const LOADED: &str = "instructions that the host loaded";
/// What stands in a message's text for each thing that is not text.
const ATTACHMENTS: [(&str, &str); 6] = [
    ("[image]", "image"),
    ("[document]", "document"),
    ("[file]", "file"),
    ("[input_file]", "file"),
    ("[audio]", "audio"),
    ("[input_audio]", "audio"),
];

/// A part of a removed message, with the `doc_id` under which it can be read back.
#[derive(Clone, Copy)]
pub struct OldPart<'a> {
    pub doc_id: DocId,
    pub part: &'a Part,
    /// The directive of the message that the part belongs to.
    pub directive: Option<&'a Directive>,
}

pub struct Line {
    /// The index of the `OldPart` that the line stands for.
    pub index: usize,
    /// The finished text, with any heading and escaping.
    pub text: String,
}

/// The lines for everything from the conversation's start to the cut, oldest first. Paths are given from `folder`.
/// `rate` is how many tokens the model counts for each one that summa estimates.
pub fn lines(old: &[OldPart], folder: &str, rate: f64) -> Vec<Line> {
    let mut ledger =
        Ledger { folder, rate, left: LEDGER_TOKENS, left_for_files: OPEN_FILES_TOKENS, ..Ledger::default() };
    let (mut lines, mut details) = (Vec::new(), Vec::new());
    for (index, part) in old.iter().enumerate().rev() {
        let text = ledger.line(*part);
        if let Some(detail) = ledger.detail.take().filter(|_| text.is_some()) {
            details.push((lines.len(), detail));
        }
        if let (Part::User(_), Some((_, detail))) = (part.part, details.last_mut()) {
            *detail = detail.right_after_request();
        }
        lines.extend(text.map(|text| Line { index, text }));
    }
    details.sort_by_key(|(_, detail)| detail.rank());
    for (at, detail) in details {
        let room = ledger.left.saturating_sub(UNSPENT_TOKENS);
        if room == 0 {
            break;
        }
        let Some(fuller) = detail.added_to(&lines[at].text) else { continue };
        let more = ledger.size(&fuller).saturating_sub(ledger.size(&lines[at].text));
        if more <= room {
            (lines[at].text, ledger.left) = (fuller, ledger.left - more);
        }
    }
    lines.reverse();
    // Each run of stubs gets a heading. Without one, a stub below a quoted prompt would read as the user's words.
    let mut follows_stub = false;
    for line in &mut lines {
        let is_stub = !line.text.starts_with(markers::TAG);
        if is_stub && !follows_stub {
            line.text.insert_str(0, &block("calls and notices:", ""));
        }
        follows_stub = is_stub;
    }
    lines
}

/// Takes the parts from the newest to the oldest.
#[derive(Default)]
struct Ledger<'a> {
    folder: &'a str,
    rate: f64,
    left: u64,
    /// What is left of [`OPEN_FILES_TOKENS`]. It drops to 0 once the walk back meets a message of the user's, or a
    /// call that may change files, since files read before that may no longer be in use or up to date.
    left_for_files: u64,
    user_tokens: u64,
    rule_tokens: u64,
    /// The results that await their calls.
    outcomes: HashMap<&'a str, (Outcome<'a>, Option<&'a Directive>)>,
    /// What newer lines have shown already: the subjects of stubs, and the texts of instructions.
    shown: HashSet<String>,
    /// The calls that fetched the rules in newer lines.
    rule_calls: HashSet<&'a str>,
    /// No reply or call lies between here and the user's next message.
    is_turns_end: bool,
    has_summary: bool,
    /// The files that newer calls have changed.
    changed: HashSet<&'a str>,
    /// Extra text for the line just made, to be added if room remains.
    detail: Option<Detail<'a>>,
}

impl<'a> Ledger<'a> {
    fn line(&mut self, OldPart { doc_id, part, directive }: OldPart<'a>) -> Option<String> {
        match (part, directive) {
            (Part::User(_), Some(Directive::Answers(answers))) => self.answers(doc_id, answers),
            (Part::User(text), _) => {
                (self.is_turns_end, self.left_for_files) = (true, 0);
                let skill = match directive {
                    Some(Directive::InvokedSkill(skill)) => self.rule(LOADED, doc_id, skill),
                    _ => None,
                };
                Some(skill.unwrap_or_default() + &self.user_words(doc_id, text)?)
            }
            (Part::Result(result), _) => {
                self.outcomes.insert(&result.call_id, (Outcome { doc_id, result }, directive));
                match directive? {
                    Directive::ApprovedPlan(plan) => self.rule(PLAN, doc_id, plan),
                    Directive::Instructions => {
                        self.rule("instructions that you loaded", doc_id, &result.text)
                    }
                    Directive::Answers(answers) => self.answers(doc_id, answers),
                    Directive::InvokedSkill(_) => None,
                }
            }
            (Part::System(_), Some(Directive::ApprovedPlan(plan))) => self.rule(PLAN, doc_id, plan),
            (Part::System(text), Some(Directive::Instructions)) => self.rule(LOADED, doc_id, text),
            (Part::System(text), _) if self.left > ENDINGS_TOKENS => {
                self.stub(stubs::of_notice(doc_id, text)?)
            }
            (Part::Call(call), _) => self.call(doc_id, call),
            (Part::Assistant(text), _) if !text.trim().is_empty() => self.reply(doc_id, text.trim()),
            (Part::Summary(text), _) if !self.has_summary && !text.contains(markers::TAKEOVER) => {
                self.has_summary = true;
                let heading = format!("the host's summary of what came before, doc_id={doc_id}");
                let room = SUMMARY_CHARS.min(self.left as usize * 2);
                self.spend(fitted_block(&heading, text, room)?, 0)
            }
            _ => None,
        }
    }

    fn size(&self, text: &str) -> u64 {
        (tokens::estimate(text) as f64 * self.rate) as u64
    }

    fn answers(&mut self, doc_id: DocId, answers: &[QuestionAnswered]) -> Option<String> {
        let mut text = String::new();
        for QuestionAnswered { question, answer } in answers {
            text.extend((!question.is_empty()).then(|| block("you asked:", question)));
            text.extend(self.user_words(doc_id, answer));
        }
        // A row may hold the answers twice, as a result and as the user's words, so a repeat is dropped.
        self.shown.insert(text.clone()).then_some(text)
    }

    fn user_words(&mut self, doc_id: DocId, text: &str) -> Option<String> {
        let longest = if self.user_tokens < WHOLE_TOKENS { PASTE_CHARS } else { OLD_PASTE_CHARS };
        let most = if chars::count(text) <= longest { usize::MAX } else { CUT_PASTE_CHARS };
        let quoted = user_block(doc_id, text, most)?;
        self.user_tokens += self.size(&quoted);
        Some(quoted)
    }

    fn rule(&mut self, what: &str, doc_id: DocId, text: &str) -> Option<String> {
        if text.is_empty() || !self.shown.insert(text.to_owned()) {
            return None;
        }
        let size = self.size(text);
        if self.rule_tokens + size > WHOLE_TOKENS {
            return fitted_block(
                &format!("{what}; read doc_id={doc_id} before you rely on it"),
                text,
                REMARK_CHARS,
            );
        }
        self.rule_tokens += size;
        Some(block(&format!("{what}, doc_id={doc_id}:"), text))
    }

    fn call(&mut self, doc_id: DocId, call: &'a ToolCall) -> Option<String> {
        self.is_turns_end = false;
        let (outcome, directive) = self.outcomes.remove(call.id.as_str()).unzip();
        match directive.flatten() {
            Some(Directive::ApprovedPlan(plan)) if plan.is_empty() => {
                return self.rule(PLAN, doc_id, &call.text);
            }
            // The result's directive is quoted already, so its call needs no line. But every result in the
            // same row gets that directive, so a call of a known kind, such as a read or a command, keeps its line.
            Some(_) if call.action == Action::Other => return None,
            _ => {}
        }
        if let Some((Outcome { doc_id, result }, what)) =
            outcome.filter(|outcome| holds_text(outcome.result)).zip(binding_source(call))
        {
            // An older reading of the same file is out of date.
            return self.rule_calls.insert(&call.text).then(|| self.rule(&what, doc_id, &result.text))?;
        }
        if self.left <= ENDINGS_TOKENS {
            return None;
        }
        let is_outdated =
            matches!(&call.action, Action::Read { path, .. } if self.changed.contains(path.as_str()));
        if outcome.is_some_and(|outcome| !outcome.result.failed) {
            self.changed.extend(stubs::changed_files(&call.action));
        }
        if self.left_for_files > 0 && may_change_files(call) {
            self.left_for_files = 0;
        }
        let line = self.stub(stubs::of_call(doc_id, call, outcome, self.folder, is_outdated)?)?;
        let text = outcome
            .filter(|_| matches!(call.action, Action::Read { .. }))
            .and_then(|outcome| self.open_file(outcome));
        Some(text.map_or(line.clone(), |text| line + &text))
    }

    /// The text of a file that the agent read, if all of it fits in `left_for_files`. Each line gets a leading `|`, so
    /// that none can pass for a stub.
    fn open_file(&mut self, Outcome { result, .. }: Outcome) -> Option<String> {
        if self.left_for_files == 0 || !holds_text(result) || result.text.len() as u64 > OPEN_FILES_TOKENS * 8
        {
            return None;
        }
        let lines = result.text.lines().map(|line| format!("|{}\n", without_number(line)));
        let text = quote::for_agent(&lines.collect::<String>()).into_owned();
        self.left_for_files = self.left_for_files.checked_sub(self.size(&text))?;
        self.detail = None;
        Some(text)
    }

    fn stub(&mut self, stub: Stub<'a>) -> Option<String> {
        self.detail = stub.detail;
        self.shown.insert(stub.subject).then(|| self.spend(stub.line, ENDINGS_TOKENS))?
    }

    fn reply(&mut self, doc_id: DocId, text: &'a str) -> Option<String> {
        let (most, reserve) = match std::mem::take(&mut self.is_turns_end) {
            true if self.left > ENDINGS_TOKENS => (ENDING_CHARS, 0),
            true => (OLD_ENDING_CHARS, 0),
            false => (REMARK_CHARS, ENDINGS_TOKENS),
        };
        if self.left <= reserve {
            return None;
        }
        self.detail = (chars::count(text) > most).then_some(Detail::Reply(text));
        let heading =
            if chars::count(text) <= most { "you:".into() } else { format!("you, doc_id={doc_id}:") };
        self.spend(block(&heading, &chars::clip_middle(text, most)), reserve)
    }

    /// Charges the line to the budget, leaving at least `reserve`. If it does not fit, the budget drops to `reserve`,
    /// so that no older, shorter line gets in and leaves a gap in the ledger.
    fn spend(&mut self, line: String, reserve: u64) -> Option<String> {
        let left = self.left.checked_sub(self.size(&line)).filter(|left| *left >= reserve);
        self.left = left.unwrap_or(reserve.min(self.left));
        left.map(|_| line)
    }
}

/// An edit that failed counts too, since it often fails because the file has changed.
fn may_change_files(call: &ToolCall) -> bool {
    match &call.action {
        Action::Shell { command } => !session_events::only_looks(command),
        Action::Write { .. } | Action::Change { .. } | Action::Await { .. } => true,
        _ => stubs::is_delegation(&call.text),
    }
}

/// Some hosts answer a second reading of a file by only saying that it has not changed.
fn holds_text(result: &ToolResult) -> bool {
    let only_refers = result.text.len() <= REMARK_CHARS && {
        let text = result.text.to_lowercase();
        hosts::profiles().filter_map(|host| host.unchanged_file_words).any(|words| text.contains(words))
    };
    !result.failed && !result.unfinished && !only_refers
}

/// The user's words under their heading, which mentions an attachment that the fold removes.
pub(super) fn user_block(doc_id: DocId, text: &str, most: usize) -> Option<String> {
    let lost = match ATTACHMENTS.iter().find(|(mark, _)| text.contains(mark)) {
        Some((_, kind)) => format!(" (its {kind} was folded away; ask the user for it if you need it)"),
        None => String::new(),
    };
    fitted_block(&format!("user, doc_id={doc_id}{lost}"), text, most)
}

/// Describes what the call fetched, if that is a rule file or a handed-over task, which the agent must keep
/// following.
fn binding_source(call: &ToolCall) -> Option<String> {
    let files = match &call.action {
        Action::Summa(tool) if tool == "lcm_continue" => return Some("the task that you took over".into()),
        Action::Read { path, .. } => vec![path.clone()],
        Action::Shell { command } => shell::purpose(command).printed_files,
        _ => return None,
    };
    let path = files.iter().find(|path| hosts::is_rule_file(path))?;
    let path = chars::one_line(path, 200);
    Some(match &call.action {
        // A command may print more than the rules, and the rest must not pass for them.
        Action::Shell { command } => {
            format!("the output of `{}`, of which only {path} holds rules", chars::one_line(command, 200))
        }
        _ => format!("rules that you read in {path}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skill_that_came_with_a_request_stays_apart_from_it() {
        let (part, skill) = (Part::User("Only src.".into()), Directive::InvokedSkill("Be tidy.".into()));
        let old = [OldPart { doc_id: DocId(4), part: &part, directive: Some(&skill) }];
        assert_eq!(
            lines(&old, "/", 1.0)[0].text,
            format!("[summa] {LOADED}, doc_id=4:\nBe tidy.\n[summa] user, doc_id=4:\nOnly src.\n")
        );
    }

    #[test]
    fn a_file_that_was_read_since_the_last_change_stays_in_view() {
        let call = |id: &str, action| {
            Part::Call(ToolCall { id: id.into(), name: "Tool".into(), text: format!("Tool\n{id}"), action })
        };
        let result = |id: &str, text: &str| {
            Part::Result(ToolResult { call_id: id.into(), text: text.into(), ..ToolResult::default() })
        };
        let read = |path: &str| call(path, Action::Read { path: path.into(), ranged: false });
        let parts = [
            read("old.rs"),
            result("old.rs", &"1\tlet old = 1;\n".repeat(20)),
            call("edit", Action::Write { path: "other.rs".into() }),
            result("edit", "written"),
            read("new.rs"),
            result("new.rs", &"1\t  let new = 2;\n".repeat(20)),
            read("huge.rs"),
            result("huge.rs", &"1\tlet huge = 3;\n".repeat(3000)),
        ];
        let old: Vec<_> = (1..)
            .zip(&parts)
            .map(|(id, part)| OldPart { doc_id: DocId(id), part, directive: None })
            .collect();
        let ledger: String = lines(&old, "/", 1.0).into_iter().map(|line| line.text).collect();
        assert!(ledger.contains("new.rs → 20 lines\n|  let new = 2;\n"), "{ledger}");
        assert!(!ledger.contains("let old") && !ledger.contains("let huge"), "{ledger}");
    }

    #[test]
    fn the_text_of_a_file_goes_once_any_call_may_have_changed_it() {
        let is_carried = |action, text: &str, failed| {
            let read = Action::Read { path: "a.rs".into(), ranged: false };
            let result = |id: &str, text: String, failed| {
                Part::Result(ToolResult { call_id: id.into(), text, failed, ..ToolResult::default() })
            };
            let parts = [
                Part::Call(ToolCall {
                    id: "1".into(),
                    name: "Read".into(),
                    text: "Read".into(),
                    action: read,
                }),
                result("1", "1\tlet old = 1;\n".repeat(20), false),
                Part::Call(ToolCall { id: "2".into(), name: "Tool".into(), text: text.into(), action }),
                result("2", String::new(), failed),
            ];
            let old = parts.each_ref().map(|part| OldPart { doc_id: DocId(1), part, directive: None });
            lines(&old, "/", 1.0).iter().any(|line| line.text.contains("|let old = 1;"))
        };
        let shell = |command: &str| is_carried(Action::Shell { command: command.into() }, "Tool", false);
        assert!(shell("grep -n old a.rs 2>/dev/null | head; git diff"));
        for command in ["sed -i s/1/2/ *.rs", "cargo fmt", "git stash", "git checkout x", "echo > a.rs"] {
            assert!(!shell(command), "{command}");
        }
        assert!(!is_carried(Action::Write { path: "a.rs".into() }, "Tool", true));
        assert!(!is_carried(Action::Other, "Agent\nprompt: Rename it.", false));
    }
}
