//! Where the host's shell starts its next command.

use serde::{Deserialize, Serialize};

use super::commands::UNKNOWN_FOLDER;
use super::shell_line::ShellLine;
use crate::model::{Key, Shell};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ShellFolder {
    first: Option<Key>,
    /// `None` while it is where it was at first.
    now: Option<String>,
    /// One of the agents that share the shell has moved it, so none of them is known to be anywhere.
    is_lost: bool,
}

impl ShellFolder {
    pub fn hear(&mut self, shell: &Shell) {
        if let Shell::At(folder) = shell {
            let key = Key::of(folder);
            self.now = (*self.first.get_or_insert(key) != key).then(|| folder.clone());
        }
    }

    /// Puts a line that has just run in the folder where it began, and follows it to where it left the shell.
    pub fn follow(&mut self, line: &mut ShellLine, shell: &Shell, output: &str, failed: bool) {
        let is_lost = self.is_lost && *shell == Shell::Shared;
        if let Some(start) = if is_lost { Some(UNKNOWN_FOLDER) } else { self.now.as_deref() } {
            line.start_in(start);
        }
        match (shell, line.end_folder(output, failed)) {
            (Shell::Kept, Some(end)) => self.now = Some(end),
            (Shell::Shared, Some(_)) => self.is_lost = true,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kept_shell_is_followed_until_a_move_is_unsure() {
        let mut folder = ShellFolder::default();
        let lines = [
            ("cd web && ls", ""),
            ("(cd api; ls)", ""),
            ("cd gone; ls", "sh: cd: gone: No such file"),
            ("ls", ""),
        ];
        let starts = lines.map(|(command, output)| {
            let mut line = ShellLine::of(&format!("pwd; {command}"), None);
            folder.follow(&mut line, &Shell::Kept, output, false);
            line.steps[0].path("a")
        });
        assert_eq!(starts, ["a", "web/a", "web/a", "$PWD/a"]);
    }
}
