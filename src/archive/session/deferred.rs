//! How a hook goes on while upkeep, an import or a lookup holds its conversation's lock.
//!
//! The hook works on a copy of the session's state and captures nothing. Changes that a later capture could not
//! derive from the rows are written to a small file, which the next holder of the lock applies to the state.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{CompactionState, KeptOut, Previewed, SessionState, remember};
use crate::model::{Key, Time};
use crate::platform;

/// One hook's changes to a session's state. It holds no text and no path.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Changes {
    previewed: Vec<Previewed>,
    no_longer_previewed: Vec<Key>,
    excluded_calls: Vec<Key>,
    compaction: Option<CompactionState>,
    kept_out: Option<KeptOut>,
    /// The shim's claim on a batch, and whether it is silent.
    shim: Option<(Option<(Key, Time)>, bool)>,
}

impl Changes {
    fn between(before: &SessionState, after: &SessionState) -> Self {
        let files = before.files.previewed.iter().map(|seen| seen.file);
        let shim = |state: &SessionState| (state.summaries.claim, state.summaries.shim_is_silent);
        Self {
            previewed: added(&before.files.previewed, &after.files.previewed),
            no_longer_previewed: files
                .filter(|file| after.files.previewed.iter().all(|seen| seen.file != *file))
                .collect(),
            excluded_calls: added(&before.privacy.excluded_calls, &after.privacy.excluded_calls),
            compaction: Some(after.compaction.clone()).filter(|now| *now != before.compaction),
            // An open span is repeated, since the hook has left its rows unmarked.
            kept_out: Some(after.privacy.kept_out)
                .filter(|now| *now != before.privacy.kept_out || matches!(now, KeptOut::All(_))),
            shim: Some(shim(after)).filter(|now| *now != shim(before)),
        }
    }

    fn apply(self, state: &mut SessionState) {
        state.files.previewed.retain(|seen| !self.no_longer_previewed.contains(&seen.file));
        for changed in self.previewed {
            state.files.previewed.retain(|seen| seen.file != changed.file);
            remember(&mut state.files.previewed, changed);
        }
        self.excluded_calls.into_iter().for_each(|call| remember(&mut state.privacy.excluded_calls, call));
        if let Some(compaction) = self.compaction {
            state.compaction = compaction;
        }
        if let Some(kept_out) = self.kept_out {
            state.privacy.kept_out = kept_out;
            state.privacy.has_unmarked_rows = matches!(kept_out, KeptOut::All(_));
        }
        if let Some(shim) = self.shim {
            (state.summaries.claim, state.summaries.shim_is_silent) = shim;
        }
    }
}

fn added<T: Clone + PartialEq>(before: &[T], after: &[T]) -> Vec<T> {
    after.iter().filter(|item| !before.contains(item)).cloned().collect()
}

/// Leaves a file in the folder if the two states differ in anything that must be kept.
pub fn leave(folder: &Path, before: &SessionState, after: &SessionState) -> Result<()> {
    let changes = Changes::between(before, after);
    if changes == Changes::default() {
        return Ok(());
    }
    platform::create_private_dir(folder)?;
    let path = folder.join(format!("{:016}-{}", Time::now().0, std::process::id()));
    let mut file = platform::private_file().write(true).create(true).truncate(true).open(path)?;
    Ok(file.write_all(&serde_json::to_vec(&changes)?)?)
}

/// The changes that hooks have left in a folder, oldest first.
pub struct Waiting(Vec<(PathBuf, Changes)>);

impl Waiting {
    /// A file that is still being written is left for later.
    pub fn read(folder: &Path, applied: &[PathBuf]) -> Self {
        let mut files: Vec<_> =
            fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path()).collect();
        files.retain(|file| !applied.contains(file));
        files.sort_unstable();
        let read = |path: PathBuf| {
            let changes = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
            Some((path, changes))
        };
        Self(files.into_iter().filter_map(read).collect())
    }

    /// Returns the files whose changes the state now has.
    pub fn apply(self, state: &mut SessionState) -> Vec<PathBuf> {
        let (files, changes): (Vec<_>, Vec<_>) = self.0.into_iter().unzip();
        changes.into_iter().for_each(|changes| changes.apply(state));
        files
    }
}
