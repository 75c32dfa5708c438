//! A file that carries a job's outcome to the next console, in case this one ends before anyone has seen it.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Outcome;
use crate::config::DataFolder;
use crate::platform::{self, Lock};

/// Its lock tells another console that runs meanwhile to leave it alone. The lock is a file of its own, since
/// an erasure reads the memo, and Windows lets nobody read a locked file.
pub struct Memo {
    file: File,
    path: PathBuf,
    lock: Lock,
}

fn memos(folder: &DataFolder) -> PathBuf {
    folder.state().join("console")
}

fn lock(folder: &DataFolder, memo: &Path, patience: Duration) -> io::Result<Lock> {
    folder.lock(&memo.file_name().unwrap_or_default().to_string_lossy(), patience)
}

impl Memo {
    pub fn create(folder: &DataFolder, outcome: &Outcome) -> io::Result<Self> {
        platform::create_private_dir(&memos(folder))?;
        let (file, path) = tempfile::Builder::new().prefix("job-").tempfile_in(memos(folder))?.keep()?;
        let mut memo = Self { lock: lock(folder, &path, Duration::from_secs(1))?, file, path };
        memo.write(outcome)?;
        Ok(memo)
    }

    /// The memos that earlier consoles left behind, each with its outcome.
    pub fn inherited(folder: &DataFolder) -> Vec<(Self, Outcome)> {
        let take = |path: PathBuf| {
            let lock = lock(folder, &path, Duration::ZERO).ok()?;
            let file = File::options().read(true).write(true).open(&path).ok()?;
            let outcome = serde_json::from_str(&io::read_to_string(&file).ok()?).ok()?;
            Some((Self { file, path, lock }, outcome))
        };
        fs::read_dir(memos(folder))
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| take(entry.path()))
            .collect()
    }

    pub fn write(&mut self, outcome: &Outcome) -> io::Result<()> {
        self.file.set_len(0)?;
        self.file.rewind()?;
        self.file.write_all(&serde_json::to_vec(outcome)?)
    }

    pub fn discard(self) {
        // A failure is harmless: the next console only shows the outcome once more.
        if fs::remove_file(self.path).is_ok() {
            self.lock.remove();
        }
    }
}
