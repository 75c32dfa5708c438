//! The files that a shell command changes or prints, as far as its words show.

use super::Observation;
use super::commands::{Step, is_among, steps};
use crate::model::SessionEvent;
use crate::text::shell;

const MOST_FILES: usize = 24;

/// What the steps change, if they run to their end.
pub fn of(steps: &[Step]) -> Vec<Observation> {
    let mut observations = Vec::new();
    // After a condition, only the line's exit code can show that a step ran.
    let condition = steps.iter().position(is_condition).unwrap_or(steps.len());
    let has_run = |(at, step): &(usize, &Step)| !step.is_fallback && (*at <= condition || step.decides_exit);
    for (_, step) in steps.iter().enumerate().filter(has_run) {
        observations.extend(restored(step).map(|path| Observation::FileRestored(step.path(path))));
        let (written, removed) = named_files(step);
        let paths = |files: Vec<String>| {
            files.into_iter().filter(|file| is_file_name(file)).map(|file| step.path(&file))
        };
        observations.extend(paths(removed).map(Observation::FileRemoved));
        let outputs = step.outputs.iter().filter(|file| !file.ends_with(".log")).cloned();
        let written = paths(written.into_iter().chain(outputs).collect());
        observations.extend(written.map(|path| Observation::Event(SessionEvent::FileEdited(path))));
    }
    observations.truncate(MOST_FILES);
    observations
}

fn is_condition(step: &Step) -> bool {
    is_among(&step.program, "test [ [[") || is_among(&step.program, "grep rg") && step.has("-q --quiet")
}

/// Whether the step's words show that it writes or removes files, also ones that a pattern names.
pub fn writes(step: &Step) -> bool {
    let (written, removed) = named_files(step);
    !written.is_empty() || !removed.is_empty() || step.outputs.iter().any(|file| !file.starts_with("/dev/"))
}

/// Whether a command line surely leaves every file as it is.
pub fn only_looks(command: &str) -> bool {
    steps(command).iter().all(|step| {
        let may_change = writes(step)
            || step.is_git("stash")
            || step.has("-exec -execdir -delete inplace --in-place")
            || (step.program == "yq" && step.has("-i"));
        step.is_incidental() && !may_change
    }) && !command.contains("xargs")
}

/// Drops the changes whose file an error in the output names. The exit code is not enough, since a `;` can hide it.
pub fn not_denied(mut changes: Vec<Observation>, output: &str) -> Vec<Observation> {
    const DENIALS: [&str; 4] = ["o such file", "ermission denied", "not permitted", "did not match any"];
    if changes.is_empty() {
        return changes;
    }
    let denials: Vec<&str> =
        output.lines().filter(|line| DENIALS.iter().any(|denial| line.contains(denial))).collect();
    changes.retain(|change| match change {
        Observation::Event(SessionEvent::FileEdited(path))
        | Observation::FileRemoved(path)
        | Observation::FileRestored(path) => {
            let name = path.rsplit('/').next().unwrap_or(path);
            !denials.iter().any(|line| line.contains(name))
        }
        _ => true,
    });
    changes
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
pub fn of_script(line: &str, step: &Step) -> Vec<Observation> {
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
    let files = opened.take(MOST_FILES).chain(written.take(MOST_FILES)).filter(|file| is_file_name(file));
    files.map(|file| Observation::Event(SessionEvent::FileEdited(step.path(&file)))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(line: &str) -> String {
        let steps = steps(line);
        let named =
            [of(&steps), of_script(line, &steps[0])].concat().into_iter().map(
                |observation| match observation {
                    Observation::Event(SessionEvent::FileEdited(path)) => path,
                    Observation::FileRemoved(path) => format!("-{path}"),
                    other => panic!("{other:?}"),
                },
            );
        named.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_shell_changes_files_too() {
        for (line, files) in [
            ("sed -i '' 's/a/b/' a.rs b.rs", "a.rs b.rs"),
            ("cd src && perl -p -i -e 's/a/b/' c.pl", "src/c.pl"),
            ("cat > notes.md <<'END'\nrm x\nEND", "notes.md"),
            ("echo a | tee -a list.txt >/dev/null", "list.txt"),
            ("git mv a.rs lib/ && rm -f old.rs *.o", "-a.rs lib/a.rs -old.rs"),
            ("python3 - <<'E'\np = 'm.py'\ns = open(p).read()\nopen(p, 'w').write(s)\nE", "m.py"),
            ("if [ -f a ]; then rm a; fi", ""),
            ("test -f a && rm a; ls", ""),
            ("test -f a && rm a", "-a"),
            ("sed -n 1,5p a.rs 2> err; make > build.log", ""),
        ] {
            assert_eq!(changes(line), files, "{line}");
        }
    }
}
