//! Writing command lines for a shell.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    /// `sh` and its kin, which on Windows is Git Bash.
    Posix,
    PowerShell,
}

/// A word quoted for [`Shell::Posix`].
pub fn shell_word(word: &str) -> String {
    Shell::Posix.word(word)
}

impl Shell {
    /// The shell that comes with the operating system.
    pub const USUAL: Self = if cfg!(windows) { Self::PowerShell } else { Self::Posix };

    /// The shell in which the user is likely to be typing. Git Bash sets `MSYSTEM`.
    pub fn of_user() -> Self {
        if std::env::var_os("MSYSTEM").is_some() { Self::Posix } else { Self::USUAL }
    }

    /// Quotes only where it must, and then with single quotes: double ones expand `$`, and Windows
    /// loses them on the way to PowerShell.
    pub fn word(self, word: &str) -> String {
        let is_plain = |c: char| match self {
            Self::Posix => c.is_ascii_alphanumeric() || "/._-:+=@,".contains(c),
            Self::PowerShell => c.is_alphanumeric() || "/._-:".contains(c),
        };
        if !word.is_empty() && word.chars().all(is_plain) { word.to_owned() } else { self.quoted(word) }
    }

    fn quoted(self, word: &str) -> String {
        match self {
            Self::Posix => format!("'{}'", word.replace('\'', r"'\''")),
            // PowerShell treats typographic single quotes like plain ones, so they are doubled too.
            Self::PowerShell => {
                let doubled = |c| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 });
                format!("'{}'", word.chars().flat_map(doubled).collect::<String>())
            }
        }
    }

    /// Every shell on Windows takes forward slashes, and with those most paths need no quotes.
    pub fn path(self, path: &Path) -> String {
        let path = path.to_string_lossy();
        if cfg!(windows) { self.word(&path.replace('\\', "/")) } else { self.word(&path) }
    }

    /// The start of a command that runs this program. To PowerShell a quoted path alone is only a string.
    pub fn program(self, program: &Path) -> String {
        let path = self.path(program);
        if self == Self::PowerShell && path.starts_with('\'') { format!("& {path}") } else { path }
    }

    pub fn with_variable(self, name: &str, value: &Path, command: &str) -> String {
        match self {
            Self::Posix => format!("env {name}={} {command}", self.path(value)),
            Self::PowerShell => format!("$env:{name} = {}; {command}", self.quoted(&value.to_string_lossy())),
        }
    }

    pub fn in_folder(self, folder: &Path, command: &str) -> String {
        match self {
            Self::Posix => format!("cd {} && {command}", self.path(folder)),
            // The PowerShell that comes with Windows has no `&&`.
            Self::PowerShell => format!("cd -LiteralPath {}; if ($?) {{ {command} }}", self.path(folder)),
        }
    }

    /// What the user has to do for new terminals to find the programs in this folder.
    pub fn advice_to_extend_path(self, folder: &Path) -> String {
        match self {
            Self::Posix => {
                format!(
                    "Add this line to its start-up file:\n    export PATH={}:\"$PATH\"",
                    self.path(folder)
                )
            }
            Self::PowerShell => format!(
                "Run this in PowerShell, then open a new terminal:\n    \
                 [Environment]::SetEnvironmentVariable('Path', {} + \
                 [Environment]::GetEnvironmentVariable('Path', 'User'), 'User')",
                self.quoted(&format!("{};", folder.display()))
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powershell_is_told_to_run_a_quoted_program() {
        let program = |path: &str| Shell::PowerShell.program(Path::new(path));
        assert_eq!(program("C:/Users/Zoë/summa.exe"), "C:/Users/Zoë/summa.exe");
        assert_eq!(program("C:/O'B $x’s/summa.exe"), "& 'C:/O''B $x’’s/summa.exe'");
        assert_eq!(Shell::Posix.program(Path::new("/O'B $x/summa")), r"'/O'\''B $x/summa'");
        assert_eq!(shell_word(r"a\b"), r"'a\b'");
    }
}
