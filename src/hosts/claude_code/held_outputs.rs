//! Keeps a failed command's whole output within reach, without touching the shell and without a copy.
//!
//! The host writes each command's output to a file, and after a failure deletes it before any hook runs. So the mod
//! starts a hook ahead of the command. That hook opens each output file that appears, which keeps the content
//! readable until the hook ends. Nothing is read unless the mod then reports a failure that the host cut.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::text::bounded::HeadAndTail;

/// The variable in which the mod lists the host's temporary folders for the session, as JSON.
const FOLDERS_VARIABLE: &str = "SUMMA_HOLD_OUTPUTS";
/// How much of a file is read to match it. The host takes the text that it keeps from the first 30,000 characters,
/// which fit in this many bytes.
const START_BYTES: u64 = 128 << 10;
/// The most files held open. Many other commands may run during a long one, and must not use up the file descriptors.
const MOST_FILES: usize = 64;

static HELD: Mutex<Vec<(PathBuf, File)>> = Mutex::new(Vec::new());

/// In a hook that was started ahead of a command, holds new output files until the hook's input begins or ends.
pub fn hold_until_input() {
    let folders = std::env::var(FOLDERS_VARIABLE).ok();
    let Some(folders) = folders.and_then(|list| serde_json::from_str::<Vec<PathBuf>>(&list).ok()) else {
        return;
    };
    let earlier = output_files(&folders).collect();
    let _ = std::thread::Builder::new().stack_size(256 << 10).spawn(move || watch(&folders, earlier));
    let _ = writeln!(io::stdout()).and_then(|()| io::stdout().flush());
    // The input ends unused if the command succeeds, or if the host is killed.
    if io::stdin().lock().fill_buf().map_or(true, <[u8]>::is_empty) {
        std::process::exit(0);
    }
}

fn watch(folders: &[PathBuf], mut seen: HashSet<PathBuf>) {
    let started = Instant::now();
    while let Ok(mut held) = HELD.lock() {
        let new: Vec<_> = output_files(folders).filter(|path| !seen.contains(path)).collect();
        // A subagent's `.output` is a link to its transcript.
        for path in new.into_iter().filter(|path| path.symlink_metadata().is_ok_and(|file| file.is_file())) {
            // On Windows a virus scanner may have it to itself for a moment, so it is tried again.
            let Ok(file) = File::open(&path) else { continue };
            seen.insert(path.clone());
            held.push((path, file));
            if held.len() > MOST_FILES {
                // Close a file that the host has deleted, or else the newest. This hook's own file is among the
                // oldest, and exists for as long as its command runs.
                let ended = held.iter().position(|(path, _)| !path.exists());
                held.remove(ended.unwrap_or(MOST_FILES));
            }
        }
        drop(held);
        // The pause grows, since a permission prompt may stay open for hours. Only a command that is over
        // within one pause can be missed, and that is a cheap one to run again.
        let pause = started.elapsed() / 500;
        std::thread::sleep(pause.clamp(Duration::from_millis(1), Duration::from_millis(100)));
    }
}

fn output_files(folders: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let entries = folders.iter().filter_map(|folder| folder.join("tasks").read_dir().ok()).flatten();
    entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|it| it == "output"))
}

/// The output that the host cut down to `head` and `tail`. The files do not name their calls, so it is known by
/// its content, and `None` if commands that ran side by side leave a doubt.
pub fn whole_output(head: &str, tail: &str) -> Option<String> {
    // The cut may fall inside a character, which then arrives as U+FFFD.
    let (head, tail) = (head.trim_end_matches('\u{fffd}'), tail.trim_matches('\u{fffd}'));
    let held = HELD.lock().ok()?;
    let mut matching = held.iter().map(|(_, file)| file).filter_map(|mut file| {
        let mut start = Vec::new();
        file.take(START_BYTES).read_to_end(&mut start).ok()?;
        String::from_utf8_lossy(&start).strip_prefix(head).filter(|rest| rest.contains(tail))?;
        let mut whole = HeadAndTail::default();
        file.rewind().ok()?;
        // A child that the command left running may still be writing.
        io::copy(&mut file.take(file.metadata().ok()?.len()), &mut whole).ok()?;
        Some(whole.finish_text())
    });
    let first = matching.next()?;
    matching.all(|other| other == first).then_some(first)
}
