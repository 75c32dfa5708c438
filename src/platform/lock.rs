//! Advisory locks between processes. The system frees one when its holder dies.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// A lock that is held until it is dropped. Its file must not be renamed or replaced. The file stays empty, since
/// Windows lets no other process read a locked file.
#[derive(Debug)]
pub struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    /// Fails with [`io::ErrorKind::TimedOut`] once `lock_wait` has run out.
    pub fn take(path: &Path, lock_wait: Duration) -> io::Result<Self> {
        let file = super::private_file().read(true).write(true).create(true).open(path)?;
        let start = Instant::now();
        let mut pause = Duration::from_micros(100);
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self { file, path: path.to_owned() }),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if start.elapsed() >= lock_wait => {
                    let message = format!("{} is locked by another summa process", path.display());
                    return Err(io::Error::new(io::ErrorKind::TimedOut, message));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(pause),
            }
            pause = (pause * 2).min(Duration::from_millis(8));
        }
    }

    /// Deletes the lock's file. Use it only once the guarded thing is gone for good, since two processes could then
    /// hold the lock at once.
    pub fn remove(self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A child forked by another thread shares the descriptor until its exec, so closing is not enough.
        let _ = self.file.unlock();
    }
}
