//! A planned change to one host, and how it is shown.

use std::fmt;
use std::path::Path;

use similar::udiff::UnifiedHunkHeader;

use super::ledger::Ledger;
use super::program;
use crate::config::DataFolder;
use crate::hosts::Host;
use crate::hosts::connection::{Plan, Step};
use crate::text::diff;
use crate::text::redact::Redactor;

/// The unchanged lines that are shown on each side of a change.
const CONTEXT_LINES: usize = 1;

/// Displays as what it would do, with a diff for each file of the user's.
pub struct Change {
    pub host: &'static dyn Host,
    /// The host will not run summa even after this change. The notes say why.
    pub(super) is_barred: bool,
    pub(super) folder: DataFolder,
    pub(super) direction: Direction,
    pub(super) installs_program: bool,
    pub(super) plan: Plan,
    pub(super) ledger: Ledger,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Connect { was_connected: bool },
    Disconnect,
}

impl Change {
    pub(super) fn new(
        folder: &DataFolder,
        host: &'static dyn Host,
        direction: Direction,
        mut plan: Plan,
        ledger: Ledger,
    ) -> Self {
        if direction == Direction::Disconnect {
            for file in ledger.restorable.keys() {
                let Some((now, original)) = ledger.restoration(file) else { continue };
                plan.steps.retain(|step| !matches!(step, Step::Edit { path, .. } if path == file));
                plan.edit(file, now, original);
            }
        }
        Self {
            host,
            is_barred: false,
            folder: folder.clone(),
            direction,
            installs_program: false,
            plan,
            ledger,
        }
    }

    /// For a caller that installs the program itself.
    pub fn without_program(self) -> Self {
        Self { installs_program: false, ..self }
    }

    pub fn connects(&self) -> bool {
        self.direction != Direction::Disconnect
    }

    /// Whether applying this would change nothing.
    pub fn is_empty(&self) -> bool {
        self.plan.steps.is_empty() && !self.installs_program
    }

    /// What to say in place of "is connected", where that would mislead.
    pub fn barred_headline(&self) -> Option<String> {
        self.is_barred
            .then(|| format!("summa's files are in place, but {} will not run it yet.", self.host.title()))
    }

    /// What the user should know or do afterwards.
    pub fn notes(&self) -> &[String] {
        &self.plan.notes
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.installs_program {
            writeln!(f, "Copy this program to {}", program::path(&self.folder).display())?;
        }
        for step in &self.plan.steps {
            match step {
                Step::Edit { path, before, after } => edit(f, path, before.as_deref(), after.as_deref())?,
                Step::Place { path, .. } => writeln!(f, "Write {}", path.display())?,
                Step::Remove { path } => writeln!(f, "Remove {}", path.display())?,
            }
        }
        Ok(())
    }
}

fn edit(f: &mut fmt::Formatter<'_>, path: &Path, before: Option<&str>, after: Option<&str>) -> fmt::Result {
    let verb = match (before, after) {
        (None, _) => "Create",
        (_, None) => "Delete",
        _ => "Change",
    };
    writeln!(f, "{verb} {}", path.display())?;
    // Settings hold keys, and one may stand on a line that changes or next to it.
    let [before, after] = [before, after].map(|text| Redactor::builtin().text(text.unwrap_or_default()));
    let [before, after] = [&before, &after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    for hunk in similar::group_diff_ops(diff::lines(&before, &after), CONTEXT_LINES) {
        writeln!(f, "    {}", UnifiedHunkHeader::new(&hunk))?;
        for change in hunk.iter().flat_map(|step| step.iter_changes(&before, &after)) {
            writeln!(f, "    {}{}", change.tag(), change.value().trim_end_matches(['\r', '\n']))?;
        }
    }
    Ok(())
}
