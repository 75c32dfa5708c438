//! Tool calls that reach into an excluded folder from outside it.
//!
//! A command cannot be fully understood, so this errs toward leaving out: naming the folder is enough.
//! What a program opens by itself, as `grep -r x .` does, cannot be seen in its call.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::config::Settings;
use crate::config::project::expand_home;
use crate::model::{Action, Key};
use crate::platform;
use crate::text::shell;

/// A call may hold a whole file. Only this many of its words are looked up on disk, where a link may lead anywhere.
const MOST_LOOKUPS: usize = 256;
const MOST_NESTED_SHELLS: usize = 4;
/// The most working folders tracked for one call. Beyond that, its paths count as unresolved.
const MOST_FOLDERS: usize = 16;
/// An argument whose name has one of these in it holds paths.
const PATH_ARGUMENTS: [&str; 15] = [
    "path",
    "dir",
    "folder",
    "file",
    "cwd",
    "root",
    "glob",
    "include",
    "target",
    "src",
    "dest",
    "repo",
    "location",
    "project",
    "workspace",
];
/// The arguments in which tools other than a host's own shell take a command line.
const COMMAND_ARGUMENTS: [&str; 4] = ["command", "cmd", "chars", "script"];
/// The options after which a program works in the folder that they name.
const FOLDER_OPTIONS: [&str; 5] = ["-C", "--chdir", "--cwd", "--directory", "--prefix"];

/// Whether any word of a shell command leads into an excluded folder.
pub fn reaches_excluded(settings: &Settings, from: &Path, command: &str) -> bool {
    call_reaches_excluded(settings, from, &Action::Shell { command: command.to_owned() }, "")
}

/// The same for any call. `text` lists its arguments, as [`crate::model::ToolCall::text`] does.
pub fn call_reaches_excluded(settings: &Settings, from: &Path, action: &Action, text: &str) -> bool {
    if settings.exclude_projects.is_empty() {
        return false;
    }
    let mut reach = Reach::new(settings, from);
    let command = if let Action::Shell { command } = action { command } else { "" };
    let found = reach.arguments(text, command.is_empty())
        || reach.command(command, 0)
        || reach.paths_in(command)
        || reach.paths_in(text)
        || matches!(action, Action::Read { path, .. } if reach.path(path));
    let holds_name = |text: &str| {
        let mut names = settings.exclude_projects.iter().filter_map(|folder| folder.file_name());
        names.any(|name| holds_whole(text.as_bytes(), &name.to_string_lossy()))
    };
    found || reach.has_unresolved_word && (holds_name(command) || holds_name(text))
}

/// The key under which a command that is still running stands among the excluded calls.
pub fn running_key(handle: &str) -> Key {
    Key::of_all(&[b"running", handle.as_bytes()])
}

/// Whether the call asks for more of an excluded command's output. It may do so with any tool, such as one that reads
/// a file named after the command's handle. A mere number could mean anything, so only waiting for it counts.
pub fn follows_excluded(excluded_calls: &[Key], action: &Action, text: &str) -> bool {
    matches!(action, Action::Await { handle } if excluded_calls.contains(&running_key(handle)))
        || names_running(excluded_calls, text.as_bytes())
}

/// Whether one of the text's first words is the handle of an excluded command.
pub fn names_running(excluded_calls: &[Key], text: &[u8]) -> bool {
    let words = text.split(|byte| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte));
    let words = words.filter(|word| word.iter().any(u8::is_ascii_alphabetic)).take(MOST_LOOKUPS);
    !excluded_calls.is_empty()
        && words.flat_map(str::from_utf8).any(|word| excluded_calls.contains(&running_key(word)))
}

/// Whether a search's output has a match from an excluded folder. Each of its lines starts with a file's path.
pub fn lists_excluded(settings: &Settings, from: &Path, output: &str) -> bool {
    let mut reach = Reach::new(settings, from);
    let folders = output.lines().filter_map(|line| line.split(':').next()?.trim().rsplit_once(['/', '\\']));
    names_excluded(settings, output.as_bytes()) || folders.into_iter().any(|(folder, _)| reach.path(folder))
}

/// Whether the text, which may be JSON, holds an excluded folder's full path.
pub fn names_excluded(settings: &Settings, text: &[u8]) -> bool {
    let spellings = settings.exclude_projects.iter().flat_map(|folder| platform::spellings(folder));
    spellings.flat_map(|path| [path.replace('\\', r"\\"), path]).any(|path| holds_whole(text, &path))
}

/// Whether the text holds the name, and not just a longer name that starts or ends so.
fn holds_whole(text: &[u8], name: &str) -> bool {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
    memchr::memmem::find_iter(text, name).any(|at| {
        let joins_earlier =
            name.as_bytes().first().is_some_and(in_name) && text[..at].last().is_some_and(in_name);
        !joins_earlier && !text.get(at + name.len()).is_some_and(in_name)
    })
}

/// Follows the words of one call. Each method says whether its words lead into an excluded folder.
struct Reach<'a> {
    settings: &'a Settings,
    /// Every folder that the call may be in by now, the latest last. A `cd` may fail, or stand in a subshell.
    folders: Vec<PathBuf>,
    looked_up: HashSet<PathBuf>,
    has_unresolved_word: bool,
}

impl<'a> Reach<'a> {
    fn new(settings: &'a Settings, from: &Path) -> Self {
        Self {
            settings,
            folders: vec![from.to_owned()],
            looked_up: HashSet::new(),
            has_unresolved_word: false,
        }
    }

    /// With `has_commands`, an argument may be a command line that the caller does not know as one.
    fn arguments(&mut self, text: &str, has_commands: bool) -> bool {
        let arguments = text.lines().filter_map(|line| line.split_once(": "));
        arguments.filter(|(name, _)| !name.contains(' ')).any(|(name, value)| {
            let nested = value.starts_with(['{', '[']).then(|| serde_json::from_str(value).ok()).flatten();
            self.argument(name, &nested.unwrap_or_else(|| value.into()), has_commands)
        })
    }

    fn argument(&mut self, name: &str, value: &Value, has_commands: bool) -> bool {
        let value = match value {
            Value::String(value) => value,
            Value::Array(items) => return items.iter().any(|item| self.argument(name, item, has_commands)),
            Value::Object(fields) => {
                return fields.iter().any(|(name, value)| self.argument(name, value, has_commands));
            }
            _ => return false,
        };
        let name = name.to_lowercase();
        if COMMAND_ARGUMENTS.contains(&name.as_str()) {
            return has_commands && self.command(value, 0);
        }
        // A search's pattern may be a glob or an expression. Only the first has folders in it.
        let is_glob = name == "pattern" && value.contains('/');
        // A notebook's `new_source` is code.
        let holds_paths =
            is_glob || name.starts_with("source") || PATH_ARGUMENTS.iter().any(|part| name.contains(part));
        let found = holds_paths && value.split('"').any(|path| self.word(path));
        if name.contains("dir") || name == "cwd" {
            self.enter(value);
        }
        found
    }

    fn command(&mut self, line: &str, depth: usize) -> bool {
        shell::pipelines(line).iter().flatten().any(|command| {
            let mut previous = "";
            let found = command.words.iter().chain(&command.input).any(|word| {
                let is_script = matches!(previous, "eval" | "-Command" | "/c")
                    || previous.starts_with('-') && previous.ends_with('c')
                    || command.words.first().is_some_and(|program| program == "watch");
                let found = self.word(word) || is_script && self.script(word, depth);
                let joined = FOLDER_OPTIONS.iter().find_map(|option| match word.strip_prefix(option)? {
                    rest if option.len() == 2 && !rest.is_empty() => Some(rest),
                    rest => rest.strip_prefix('='),
                });
                joined.into_iter().for_each(|folder| self.enter(folder));
                // An option may stand between `cd` and its folder.
                let (is_cd, is_option) =
                    (matches!(previous, "cd" | "pushd"), word.starts_with('-') && word != "-");
                if !(is_option && is_cd) {
                    if is_cd || FOLDER_OPTIONS.contains(&previous) {
                        self.enter(word);
                    }
                    previous = word;
                }
                found
            });
            if previous == "cd" {
                self.enter("~");
            }
            let is_shell = || {
                shell::program_and_arguments(&command.words)
                    .is_some_and(|(program, _)| shell::is_shell(&program))
            };
            found
                || command.here_document.as_ref().is_some_and(|lines| is_shell() && self.script(lines, depth))
        })
    }

    fn script(&mut self, text: &str, depth: usize) -> bool {
        depth < MOST_NESTED_SHELLS && self.command(text, depth + 1)
    }

    /// Paths anywhere in a text: in quotes, in a script, or after a redirection.
    fn paths_in(&mut self, text: &str) -> bool {
        let words = text.split(|c: char| c.is_whitespace() || "\"'`;|&()<>=,".contains(c));
        names_excluded(self.settings, text.as_bytes())
            || words
                .filter(|word| word.contains(['/', '\\']) || *word == "..")
                .any(|word| self.path(&self.expanded(word)))
    }

    fn word(&mut self, word: &str) -> bool {
        let word = self.expanded(word);
        // The folder that `..` starts from may have changed in an earlier call.
        let is_lost =
            || word.starts_with("..") && self.folders.iter().all(|folder| !folder.join(&word).exists());
        // `~name` is another home or an earlier folder, and git's `:/path` starts at the repository's root.
        let has_other_root = matches!(word.as_bytes(), [b'~', next, ..] if !b"/\\".contains(next))
            || word.starts_with(":/")
            || word.starts_with(":(");
        self.has_unresolved_word |=
            word.contains(['$', '`']) || word.starts_with('%') || has_other_root || is_lost();
        let after_sign = word.split_once('=').filter(|(name, _)| !name.contains(' ')).map(|(_, value)| value);
        let after_option = word.strip_prefix('-').and_then(|rest| rest.get(1..));
        // A path may also be a part of the word, as in `--dir=x`, `-Ix`, `HEAD:x` and `@x`.
        let parts = word
            .split(['=', ':', ',', '@'])
            .filter(|_| !word.contains(' '))
            .chain(after_option)
            .chain(after_sign);
        // A backslash before a letter is kept for Windows' paths, but a Unix shell drops it.
        let unescaped = word.contains('\\').then(|| word.replace('\\', ""));
        let whole = std::iter::once(word.as_str()).chain(unescaped.as_deref());
        whole.chain(parts).any(|part| self.path(part) || self.pattern(part))
    }

    fn expanded(&self, word: &str) -> String {
        // A strict parser would refuse or cut short some URLs that a tool accepts, and so miss their folder.
        if let Some(path) = word.strip_prefix("file://") {
            let path = path.strip_prefix("localhost").filter(|rest| rest.starts_with('/')).unwrap_or(path);
            return percent_decode_str(path).decode_utf8_lossy().into_owned();
        }
        const HOME: [&str; 5] = ["${HOME}", "$HOME", "$env:USERPROFILE", "$USERPROFILE", "%USERPROFILE%"];
        let word = HOME.iter().fold(word.to_owned(), |word, variable| word.replace(variable, "~"));
        ["${PWD}", "$PWD", "$(pwd)", "$(pwd"].iter().fold(word, |word, variable| word.replace(variable, "."))
    }

    fn enter(&mut self, folder: &str) {
        let latest = self.folders.last().map(|latest| joined(latest, &self.expanded(folder)));
        self.has_unresolved_word |= folder == "-" || self.folders.len() >= MOST_FOLDERS;
        self.folders.extend(latest.filter(|_| self.folders.len() < MOST_FOLDERS));
    }

    fn path(&mut self, typed: &str) -> bool {
        !typed.is_empty()
            && self.folders.iter().any(|folder| {
                let as_typed = folder.join(expand_home(typed.as_ref()));
                let path = joined(folder, typed);
                self.settings.exclude_projects.iter().any(|excluded| path.starts_with(excluded))
                    || self.looked_up.len() < MOST_LOOKUPS
                        && self.looked_up.insert(as_typed.clone())
                        && self.settings.excludes(as_typed)
            })
    }

    /// Whether a glob such as `cli*/a` can expand to a path in an excluded folder.
    fn pattern(&self, typed: &str) -> bool {
        let matches = |folder: &PathBuf, excluded: &PathBuf| {
            let start: PathBuf =
                joined(folder, typed).components().take(excluded.components().count()).collect();
            let glob = globset::GlobBuilder::new(&start.to_string_lossy()).literal_separator(true).build();
            // A leading `**` would match every folder, so it counts as a recursive search, not as naming this one.
            !typed.starts_with("**") && glob.is_ok_and(|glob| glob.compile_matcher().is_match(excluded))
        };
        typed.contains(['*', '?', '[', '{'])
            && !typed.contains(char::is_whitespace)
            && self.looked_up.len() < MOST_LOOKUPS
            && self
                .folders
                .iter()
                .any(|folder| self.settings.exclude_projects.iter().any(|excluded| matches(folder, excluded)))
    }
}

/// Where a typed path leads by its letters alone, without a look at the disk.
fn joined(folder: &Path, typed: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for part in folder.join(expand_home(typed.as_ref())).components() {
        match part {
            Component::ParentDir => drop(path.pop()),
            part => path.push(part),
        }
    }
    path
}
