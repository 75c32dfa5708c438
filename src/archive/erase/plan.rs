//! What a forgetting erases, as it is shown to the person.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use anyhow::Result;
use serde::Serialize;

use super::selection::Selection;
use super::trace::{Role, Trace};
use crate::archive::conversations::describe;
use crate::model::{ConversationId, DocId, Meta, Stub};
use crate::projections::catalog::Catalog;
use crate::text::chars::{counted, grouped, one_line};

/// What a person must be told with every forgetting.
pub const NOT_ERASED: &str =
    "summa cannot erase the hosts' own transcripts and files, or your backups and exports.";
const NAMES_SHOWN: usize = 8;

/// When the target is a text, the plan holds no title, label or project, since any of those may contain that text.
#[derive(Debug, Default, Serialize)]
pub struct Plan {
    /// How many records are erased: those counted below, plus titles, events and savings.
    pub forgotten: u64,
    pub rows: u64,
    pub documents: u64,
    pub summaries: u64,
    /// The codes of the conversations that lose a record.
    pub conversations: Vec<String>,
    /// The projects of the records that the target names.
    pub projects: BTreeSet<String>,
    /// Damaged records, which could not be checked and stay.
    pub unreadable: u64,
    /// How many other files of the data folder hold the target, and are deleted.
    pub files: u64,
    /// The files that hold the target but are kept, since they are the user's or summa needs them.
    pub kept_files: Vec<String>,
    /// How many records match the target but are kept, because they were stored after the plan was shown.
    pub arrived: u64,
    /// The last record that the plan covers. [`crate::archive::Archive::forget_shown`] takes it.
    #[serde(skip)]
    pub through: DocId,
    #[serde(skip)]
    conversation_lines: Vec<String>,
    /// The conversations of other projects that lose something. Nobody expects these, so every one is shown.
    #[serde(skip)]
    lines_from_elsewhere: Vec<String>,
    #[serde(skip)]
    labels: BTreeSet<String>,
    #[serde(skip)]
    hides_names: bool,
    #[serde(skip)]
    may_leave_quotations: bool,
}

impl Plan {
    pub(super) fn new(selection: &Selection) -> Self {
        let hides_names = matches!(selection, Selection::Containing(_));
        let may_leave_quotations = !hides_names && !matches!(selection, Selection::Everything);
        Self { hides_names, may_leave_quotations, ..Self::default() }
    }

    pub(super) fn note_chosen(&mut self, project: Option<&String>, meta: &Meta) {
        if self.hides_names {
            return;
        }
        self.projects.extend(project.cloned());
        if let Meta::Document(document) | Meta::Stub(Stub::Dropped(document, _)) = meta {
            self.labels.insert(one_line(&document.label, 100));
        }
    }

    pub(super) fn count(
        &mut self,
        traces: &[Trace],
        doomed: &HashSet<DocId>,
        whole: &HashSet<ConversationId>,
        catalog: &Catalog,
    ) -> Result<()> {
        let count = |goes: bool, has_role: fn(Role) -> bool| {
            traces
                .iter()
                .filter(|trace| has_role(trace.role) && doomed.contains(&trace.number) == goes)
                .count() as u64
        };
        self.forgotten = doomed.len() as u64;
        self.rows = count(true, |role| matches!(role, Role::Row { .. }));
        self.documents = count(true, |role| role == Role::Document);
        self.summaries = count(true, |role| matches!(role, Role::Summary { .. }));
        self.unreadable = count(false, |role| role == Role::Damaged);
        let losing = traces
            .iter()
            .filter(|trace| doomed.contains(&trace.number))
            .filter_map(|trace| trace.conversation);
        (self.conversations, self.conversation_lines, self.lines_from_elsewhere) = Default::default();
        for id in losing.collect::<BTreeSet<_>>() {
            let Some(conversation) = catalog.conversation(id)? else { continue };
            let name = if self.hides_names || !conversation.opened {
                conversation.code.clone()
            } else {
                describe(&conversation)
            };
            let line = format!("{} of {name}", if whole.contains(&id) { "All" } else { "Part" });
            if conversation.opened
                && !self.projects.is_empty()
                && !self.projects.contains(&conversation.project)
            {
                self.lines_from_elsewhere
                    .push(format!("In {}: {line}", one_line(&conversation.project, 200)));
            } else {
                self.conversation_lines.push(line);
            }
            self.conversations.push(conversation.code);
        }
        self.conversation_lines.sort_unstable();
        self.lines_from_elsewhere.sort_unstable();
        Ok(())
    }

    /// Whether there is nothing to erase.
    pub fn is_empty(&self) -> bool {
        self.forgotten == 0 && self.files == 0
    }

    /// Such as `7 records (1 document, 4 transcript rows, 2 summaries)`.
    pub fn amount(&self) -> String {
        let others = self.forgotten - self.documents - self.rows - self.summaries;
        let kinds = [
            (self.documents, counted(self.documents, "document")),
            (self.rows, counted(self.rows, "transcript row")),
            (self.summaries, counted(self.summaries, "summary")),
            (others, format!("{} of bookkeeping", grouped(others))),
        ];
        let kinds: Vec<_> =
            kinds.into_iter().filter(|(count, _)| *count > 0).map(|(_, words)| words).collect();
        let records = counted(self.forgotten, "record");
        let records = if kinds.is_empty() { records } else { format!("{records} ({})", kinds.join(", ")) };
        if self.files == 0 { records } else { format!("{records} and {}", counted(self.files, "file")) }
    }

    /// Describes what the forgetting does not erase.
    pub fn limits(&self) -> String {
        let mut lines = Vec::new();
        if self.arrived > 0 {
            let records = counted(self.arrived, "more record");
            lines.push(format!(
                "{records} arrived after you were asked. Repeat the command to erase what is new."
            ));
        }
        lines.extend(
            self.kept_files.iter().map(|file| format!("{file} holds it too; edit that file yourself.")),
        );
        if self.may_leave_quotations {
            lines.push(
                "Text that was said, quoted or saved again elsewhere stays; `summa forget --containing -` finds it."
                    .to_owned(),
            );
        }
        if self.unreadable > 0 {
            let records = counted(self.unreadable, "damaged record");
            lines.push(format!("{records} could not be checked; `summa verify` tells what to do."));
        }
        lines.push(NOT_ERASED.to_owned());
        lines.join("\n")
    }
}

/// What the person is asked to agree to.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "This permanently erases {}.", self.amount())?;
        let labels = self.labels.iter().map(|label| format!("Document: {label}")).collect();
        for (lines, noun) in [(&labels, "more label"), (&self.conversation_lines, "more conversation")] {
            lines.iter().take(NAMES_SHOWN).try_for_each(|line| writeln!(f, "  {line}"))?;
            if lines.len() > NAMES_SHOWN {
                writeln!(f, "  and {}", counted(lines.len() - NAMES_SHOWN, noun))?;
            }
        }
        self.lines_from_elsewhere.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        f.write_str(&self.limits())
    }
}
