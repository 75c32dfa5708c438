//! The files that a shell command changes or prints, as far as its words show.

use super::checks::Check;
use super::commands::{Step, is_among, is_known, line_of, steps};
use super::{LINE_CHARS, Observation, git_step};
use crate::model::SessionEvent;
use crate::text::{chars, shell};

const MOST_FILES: usize = 24;
/// Programs that change no file's content but those that their words name.
const NAME_THEIR_FILES: &str = "rm unlink touch mv cp mkdir rmdir chmod mktemp env printenv uname whoami id nproc \
    seq yes read wait trap case esac break continue shift local return ss netstat ping dig sha256sum shasum md5sum";
/// Words by which a formatter, a generator or a package manager is told to change files.
const CHANGING: &str = "fmt format fix gofmt gofumpt goimports rustfmt black isort prettier write get tidy install add \
    remove update upgrade generate codegen patch";

/// What a step changes. Files are named only if it `has_run`. Unless they are surely all that it can have changed, the
/// command itself is noted. `scripted` are the files that the line's inline Python script writes.
pub fn of(step: &Step, scripted: &[String], has_run: bool, output: &str) -> Vec<Observation> {
    let (mut written, removed) = named_files(step);
    written.extend(
        step.outputs.iter().filter(|file| !file.ends_with(".log") && !file.starts_with("/dev/")).cloned(),
    );
    if is_inline_python(step) && !output.contains("Traceback (most recent") {
        written.extend_from_slice(scripted);
    }
    let named = written.len() + removed.len();
    let denials: Vec<&str> =
        if named > 0 || step.program == "git" { denials(output).collect() } else { Vec::new() };
    // The exit code is not enough, since a `;` can hide it.
    let is_denied =
        |file: &str| denials.iter().any(|line| line.contains(file.rsplit('/').next().unwrap_or(file)));
    let path =
        |file: &str| Some(step.path(file)).filter(|path| has_run && is_known(path) && !is_denied(file));
    let paths = |files: Vec<String>| {
        files.into_iter().filter(|file| is_file_name(file)).filter_map(|file| path(&file))
    };
    let mut observations: Vec<_> = paths(removed).map(Observation::FileRemoved).collect();
    observations.extend(paths(written).map(|path| Observation::Event(SessionEvent::FileEdited(path))));
    observations.truncate(MOST_FILES);
    let is_complete = observations.len() == named;
    observations.extend(restored(step).filter_map(path).map(Observation::FileRestored).take(MOST_FILES));
    if !is_complete || !changes_no_others(step) {
        let is_likely = !is_complete || step.program == "git" || is_meant_to_change(step);
        let destination = match step.outputs.first() {
            _ if step.feeds_action => " | …".to_owned(),
            Some(file) => format!(" > {}", chars::one_line(file, LINE_CHARS)),
            None => String::new(),
        };
        observations.push(Observation::UnnamedChanges {
            command: line_of(&[step]) + &destination,
            folder: step.folder.clone(),
            is_likely,
        });
    }
    observations
}

/// Whether the step is known to change no files but those that it names. What a test or a build leaves behind is not
/// counted.
fn changes_no_others(step: &Step) -> bool {
    let is_known_kind = step.is_incidental()
        || is_among(&step.program, NAME_THEIR_FILES)
        || only_writes(step)
        || step.is_git("mv rm")
        || git_step::leaves_files(step)
        || step.is_forge() && !step.has("checkout co clone download sync")
        || step.program == "curl" && !step.has_letter('o') && !step.has_letter('O')
        || Check::of(step).is_some() && !is_meant_to_change(step)
        || step.operands().next() == Some("version") && step.arguments.len() == 1
        || is_among(&step.program, "gofmt gofumpt goimports") && !step.has("-w")
        || step.program == "go"
            && step.operands().take(2).any(|word| is_among(word, "doc list env graph why"));
    is_known_kind && !step.feeds_action && !has_editing_option(step)
}

fn is_meant_to_change(step: &Step) -> bool {
    let words = step.arguments.iter().filter(|word| !word.contains(['/', '.', ' '])).chain([&step.program]);
    words.flat_map(|word| word.split([':', '-'])).any(|word| is_among(word, CHANGING))
}

fn has_editing_option(step: &Step) -> bool {
    step.has("-exec -execdir -delete inplace") || step.program == "yq" && step.has("-i")
}

/// Whether all that the step does is to write or remove the files that it names.
pub fn only_writes(step: &Step) -> bool {
    writes(step) && (step.outputs.is_empty() || step.is_incidental()) && step.program != "git"
}

pub fn is_inline_python(step: &Step) -> bool {
    step.program.starts_with("python") && (step.has("-c -") || step.arguments.is_empty())
}

/// Whether the step's words show that it writes or removes files, also ones that a pattern names.
fn writes(step: &Step) -> bool {
    let (written, removed) = named_files(step);
    !written.is_empty() || !removed.is_empty() || step.outputs.iter().any(|file| !file.starts_with("/dev/"))
}

/// Whether a command line surely leaves every file as it is.
pub fn only_looks(command: &str) -> bool {
    steps(command).iter().all(|step| {
        let may_change = writes(step) || has_editing_option(step) || step.has("--in-place");
        step.is_incidental() && !may_change
    }) && !command.contains("xargs")
}

/// The lines of an output that say that a file could not be reached.
pub fn denials(output: &str) -> impl Iterator<Item = &str> {
    const DENIALS: [&str; 4] = ["o such file", "ermission denied", "not permitted", "did not match any"];
    output.lines().filter(|line| DENIALS.iter().any(|denial| line.contains(denial)))
}

/// The paths whose changes git discards. A branch name may be mistaken for one, which is harmless as it matches no
/// changed file.
fn restored(step: &Step) -> impl Iterator<Item = &str> {
    let has_source = step.has("--") && step.arguments.get(1).is_some_and(|word| !is_among(word, "-- HEAD"))
        || step.arguments.iter().any(|word| word.starts_with("--source"));
    let restores = step.is_git("checkout restore")
        && !has_source
        && !step.has("-b -B -p -s -S --staged --ours --theirs");
    let everything = (step.is_git("reset") && step.has("--hard")).then_some(".");
    step.operands().skip(1).filter(move |_| restores).chain(everything)
}

/// The files that it writes, and those that it removes.
fn named_files(step: &Step) -> (Vec<String>, Vec<String>) {
    let (program, arguments) = match step.is_git("mv rm") {
        true => (step.arguments[0].as_str(), &step.arguments[1..]),
        false => (step.program.as_str(), &step.arguments[..]),
    };
    let is_short = |word: &&String| word.starts_with('-') && !word.starts_with("--");
    let has_letter = |letter| {
        let mut letters = arguments.iter().filter(is_short).filter_map(|word| word.split('.').next());
        letters.any(|letters| letters.len() <= 6 && letters.contains(letter))
    };
    let mut files = shell::operands(arguments, "-e --expression");
    files.retain(|file| !file.is_empty());
    match program {
        "sed" | "gsed" | "perl"
            if has_letter('i') || arguments.iter().any(|word| word.starts_with("--in-place")) =>
        {
            // BSD sed takes the backup's ending as a word of its own.
            files.retain(|file| !is_among(file, ".bak .orig"));
            let scripts = usize::from(!step.has("-e --expression"));
            (files.into_iter().skip(scripts).collect(), Vec::new())
        }
        "rm" | "unlink" if !step.has("--cached") => (Vec::new(), files),
        "touch" => (files, Vec::new()),
        "mv" | "cp" => {
            let Some(target) = files.pop() else { return Default::default() };
            let is_folder = target.ends_with('/') || target == "." || files.len() > 1;
            let moved = |file: &String| match is_folder {
                true => {
                    format!("{}/{}", target.trim_end_matches('/'), file.rsplit('/').next().unwrap_or(file))
                }
                false => target.clone(),
            };
            (files.iter().map(moved).collect(), if program == "mv" { files } else { Vec::new() })
        }
        _ => Default::default(),
    }
}

/// Nothing is expanded here, so a pattern or a variable names no file.
fn is_file_name(word: &str) -> bool {
    !word.is_empty()
        && !word.starts_with("/dev/")
        && !word.contains(['$', '*', '?', '{', '`', '\n'])
        && word != "."
}

/// The files that a Python script in a command line opens for writing by a literal name.
pub fn of_script(line: &str) -> Vec<String> {
    let literal = |text: &str| {
        let quote = text.chars().next().filter(|first| "'\"".contains(*first))?;
        text[1..].split(quote).next().map(str::to_owned)
    };
    // A name stands for the literal that was last assigned to it.
    let value = |word: &str, before: &str| {
        literal(word).or_else(|| {
            let assigned = before
                .lines()
                .rev()
                .find_map(|line| line.trim().strip_prefix(word)?.trim_start().strip_prefix('='))?;
            literal(assigned.trim().trim_start_matches("pathlib.").trim_start_matches("Path("))
        })
    };
    let opened = line.match_indices("open(").filter_map(|(at, call)| {
        let (file, mode) = line[at + call.len()..].split(')').next()?.split_once(',')?;
        literal(mode.trim())?.starts_with(['w', 'a']).then(|| value(file.trim(), &line[..at]))?
    });
    let written = line.match_indices(".write_text(").filter_map(|(at, _)| {
        let receiver = line[..at].rsplit('\n').next()?.trim();
        value(receiver.trim_start_matches("pathlib.").trim_start_matches("Path("), &line[..at])
    });
    opened.take(MOST_FILES).chain(written.take(MOST_FILES)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Removed files are marked with `-`, and `?` stands for changes that are not named.
    fn changes(line: &str) -> String {
        let effects =
            super::super::shell_line::ShellLine::of(line, None).effects("", Some(false), Vec::new());
        let named = effects.into_iter().filter_map(|observation| match observation {
            Observation::Event(SessionEvent::FileEdited(path)) => Some(path),
            Observation::FileRemoved(path) => Some(format!("-{path}")),
            Observation::UnnamedChanges { .. } => Some("?".into()),
            _ => None,
        });
        named.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_shell_changes_files_too() {
        for (line, files) in [
            ("sed -i '' 's/a/b/' a.rs b.rs", "a.rs b.rs"),
            ("cd src && perl -p -i -e 's/a/b/' c.pl", "src/c.pl"),
            ("cat > notes.md <<'END'\nrm x\nEND", "notes.md"),
            ("echo a | tee -a list.txt >/dev/null", "list.txt"),
            ("git mv a.rs lib/ && rm -f old.rs *.o", "-a.rs lib/a.rs -old.rs ?"),
            ("python3 - <<'E'\np = 'm.py'\ns = open(p).read()\nopen(p, 'w').write(s)\nE", "m.py ?"),
            ("if [ -f a ]; then rm a; fi", "?"),
            ("test -f a && rm a; ls", "?"),
            ("./probe && touch a; ls", "? ?"),
            ("(cd web && touch a); touch b", "web/a b"),
            ("cd $OUT && touch a", "?"),
            ("rg -l a | xargs sed -i s/a/b/", "?"),
            ("cargo clippy --fix; go get ./...; cargo test", "? ?"),
            ("test -f a && rm a", "-a"),
            ("sed -n 1,5p a.rs 2> err; make > build.log", ""),
        ] {
            assert_eq!(changes(line), files, "{line}");
        }
    }
}
