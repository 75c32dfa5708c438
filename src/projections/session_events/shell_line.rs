//! A shell call, and what its steps did once it has ended.

use serde::{Deserialize, Serialize};

use super::commands::{self, Step, UNKNOWN_FOLDER};
use super::ended::Ended;
use super::{Observation, edits, git, outcome};
use crate::text::shell;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShellLine {
    pub steps: Vec<Step>,
    /// The files that an inline Python script writes, as it names them.
    scripted: Vec<String>,
    /// The files that it prints, as it names them.
    pub printed: Vec<String>,
}

impl ShellLine {
    pub fn of(command: &str, folder: Option<String>) -> Self {
        let steps = commands::steps_from(folder, command);
        let has_script = steps.iter().any(edits::is_inline_python);
        let scripted = if has_script { edits::of_script(command) } else { Vec::new() };
        let printed = shell::purpose(command).printed_files.into_iter().take(16).collect();
        Self { steps, scripted, printed }
    }

    pub fn start_in(&mut self, start: &str) {
        for step in &mut self.steps {
            step.folder = Some(commands::joined(Some(start), step.folder.as_deref().unwrap_or(".")));
        }
    }

    /// Where the line left the shell, if it may have moved it.
    pub fn end_folder(&self, output: &str, failed: bool) -> Option<String> {
        let ended = Ended { steps: &self.steps, output, failed: Some(failed) };
        let moves =
            (0..self.steps.len()).filter(|at| self.steps[*at].moves_shell() && !self.steps[*at].is_nested);
        let last = moves.clone().next_back()?;
        let is_sure = moves.into_iter().all(|at| ended.has_moved(at));
        self.steps[last].folder.clone().filter(|_| is_sure).or(Some(UNKNOWN_FOLDER.into()))
    }

    /// Makes the folder unknown for the steps that run whether or not an earlier `cd` worked, unless it surely did.
    pub fn doubt_folders(&mut self, output: &str, failed: bool) {
        let ended = Ended { steps: &self.steps, output, failed: Some(failed) };
        let is_unsure = |at: &usize| self.steps[*at].moves_shell() && !ended.has_moved(*at);
        let Some(unsure) = (0..self.steps.len()).find(is_unsure) else { return };
        let (before, after) = self.steps.split_at_mut(unsure + 1);
        let is_nested = before[unsure].is_nested;
        let later = after.iter_mut().skip_while(|step| step.follows_and);
        for step in later.take_while(|step| step.is_nested || !is_nested) {
            step.folder = Some(UNKNOWN_FOLDER.into());
        }
    }

    /// What the steps did to files and to the repository, in their order, with the `verdicts` after the last check.
    pub fn effects(
        &self,
        output: &str,
        failed: Option<bool>,
        mut verdicts: Vec<Observation>,
    ) -> Vec<Observation> {
        let ended = Ended { steps: &self.steps, output, failed };
        // A failed test, build or lint does not undo the edits before it. After any other failure they are unknown.
        let believes_edits = failed == Some(false) || failed.is_some() && outcome::blames_check(&verdicts);
        let last_check = self.steps.iter().rposition(outcome::is_check);
        let mut observations = Vec::new();
        for (at, (step, events)) in self.steps.iter().zip(git::events(&ended)).enumerate() {
            if !ended.was_stopped(at) {
                observations.extend(edits::of(
                    step,
                    &self.scripted,
                    believes_edits && ended.has_run(at),
                    output,
                ));
            }
            let folder = &step.folder;
            observations
                .extend(events.into_iter().map(|event| Observation::Git { event, folder: folder.clone() }));
            if last_check == Some(at) {
                observations.append(&mut verdicts);
            }
        }
        observations.append(&mut verdicts);
        observations
    }
}
