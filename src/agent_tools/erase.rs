//! `forget` and `purge`, which only a person can confirm.

use anyhow::{Result, bail, ensure};

use super::{Call, Reply};
use crate::archive::erase::{NOT_ERASED, Target};
use crate::model::DocId;
use crate::platform;
use crate::text::chars::counted;
use crate::text::quote;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    /// Tells the user what would be erased.
    pub message: String,
    /// The same erasure as a terminal command. A confirmation applies only to a call with an equal command.
    command: String,
    /// The last record that the message covers. Records that arrive later are not erased.
    through: DocId,
}

impl Question {
    pub fn without_dialog(&self) -> String {
        let command = quote::for_agent(&self.command);
        format!(
            "Nothing was erased: only the user can confirm this, by running `{command}` in a terminal of their own."
        )
    }
}

pub fn forget(call: &Call) -> Result<Reply> {
    let project = &call.caller.project;
    let (target, flag) =
        match (call.arguments.text("label"), call.arguments.number("doc_id").filter(|number| *number > 0)) {
            (Some(label), None) => (
                Target::Label { project: project.clone(), label: label.to_owned() },
                format!("--label {}", platform::Shell::USUAL.word(label)),
            ),
            (None, Some(number)) => {
                let stored = call.archive.snapshot()?.catalog.document(DocId(number))?;
                let is_here = stored.is_some_and(|stored| stored.document.project == *project);
                ensure!(
                    is_here,
                    "doc_id {number} is not a stored output or saved text in {}",
                    call.caller.scope(false)
                );
                (Target::Doc(DocId(number)), format!("--doc {number}"))
            }
            _ => bail!("give either `label` or `doc_id`"),
        };
    erase(call, &target, format!("summa forget {flag}"))
}

pub fn purge(call: &Call) -> Result<Reply> {
    erase(call, &Target::Everything, "summa purge".into())
}

fn erase(call: &Call, target: &Target, command: String) -> Result<Reply> {
    if let Some(question) = call.confirmed.filter(|question| question.command == command) {
        let erased = call.archive.forget_shown(target, question.through)?;
        let arrived = match erased.arrived {
            0 => String::new(),
            count => format!(" {} arrived after the question, and stayed.", counted(count, "more record")),
        };
        return Ok(format!("Erased {}.{arrived} {NOT_ERASED}", erased.amount()).into());
    }
    let plan = call.archive.plan_forget(target)?;
    let message = quote::for_terminal(&plan.to_string()).into_owned();
    Ok(Reply::Question(Question { message, command, through: plan.through }))
}
