//! What a git step's words alone say.

use super::commands::Step;
use crate::text::shell;

/// Whether a git step surely leaves the files in the working tree as they are.
pub fn leaves_files(step: &Step) -> bool {
    step.is_git("commit push fetch tag notes gc init")
        || step.is_git("reset") && !step.has("--hard --merge --keep")
        || step.is_git("restore") && step.has("--staged -S") && !step.has("--worktree -W")
        || step.is_git("stash") && step.has("drop clear")
        || is_move(step) && starts_here(step)
}

/// The operands after the subcommand, less the values of options.
pub fn targets(step: &Step) -> Vec<String> {
    let valued = "-m -X --strategy --strategy-option --onto -o --push-option --exec --depth --reason";
    shell::operands(&step.arguments[1..], if step.is_git("branch checkout switch") { "" } else { valued })
}

pub fn creates_branch(step: &Step) -> bool {
    "bBcC".chars().any(|letter| step.has_letter(letter)) || step.has("--create --force-create")
}

pub fn starts_here(step: &Step) -> bool {
    creates_branch(step) && targets(step).len() == 1
}

/// A checkout that may move the head, and is not surely one of files.
pub fn is_move(step: &Step) -> bool {
    let has_paths = || {
        let targets = targets(step);
        step.arguments[..step.arguments.len() - 1].iter().any(|word| word == "--")
            || step.has("-p --patch --ours --theirs .")
            || targets.len() > 1 && !creates_branch(step) && !step.has("--orphan")
    };
    step.is_git("switch") || step.is_git("checkout") && !has_paths()
}
