//! Files and folders: owner-only from creation, and replaced atomically.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::{canonical, sync, sync_dir};

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Options under which a new file is readable by its owner alone.
pub fn private_file() -> OpenOptions {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// How the name of a file starts and ends while [`replace_file`] writes it.
const UNFINISHED: (&str, &str) = (".summa-", ".tmp");

/// Removes what a [`replace_file`] that was killed has left in the folder.
pub fn remove_unfinished_files(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if name.to_str().is_some_and(|name| name.starts_with(UNFINISHED.0) && name.ends_with(UNFINISHED.1)) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Durably replaces or creates a file. An existing file keeps its mode, and a symlink to it stays a symlink.
pub fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = canonical(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut temporary =
        tempfile::Builder::new().prefix(UNFINISHED.0).suffix(UNFINISHED.1).tempfile_in(folder)?;
    temporary.write_all(content)?;
    if let Ok(existing) = fs::metadata(&path) {
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    persist(temporary, &path)?;
    sync_dir(folder)
}

/// Syncs a temporary file, and puts it in the place of `path` in one step.
pub fn persist(temporary: NamedTempFile, path: &Path) -> io::Result<()> {
    sync(temporary.as_file())?;
    // On Windows `keep` clears the file's "temporary" attribute, which a rename would preserve.
    let written = temporary.into_temp_path().keep()?;
    rename(&written, path).inspect_err(|_| drop(fs::remove_file(&written)))
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    once_closed(|| fs::rename(from, to))
}

/// Removes a file that another process may have open or mapped.
pub fn remove_file(path: &Path) -> io::Result<()> {
    once_closed(|| fs::remove_file(path))
}

/// Windows may refuse to replace or remove a file that a reader or a virus scanner has open, so there this
/// waits some seconds for it to be closed.
fn once_closed(change: impl Fn() -> io::Result<()>) -> io::Result<()> {
    const PATIENCE: Duration = Duration::from_secs(3);
    // Access denied, sharing violation, and a file that is mapped.
    const IN_USE: [i32; 3] = [5, 32, 1224];
    let is_in_use = |error: &io::Error| error.raw_os_error().is_some_and(|code| IN_USE.contains(&code));
    let start = Instant::now();
    loop {
        match change() {
            Err(error) if cfg!(windows) && is_in_use(&error) && start.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(20));
            }
            result => return result,
        }
    }
}

/// Cuts a file short. It takes a path, since Windows denies this to a handle that was opened for appending.
pub fn truncate(path: &Path, length: u64) -> io::Result<()> {
    OpenOptions::new().write(true).open(path)?.set_len(length)
}

/// Fills `buffer` from a position in the file.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset);
    #[cfg(windows)]
    {
        let mut done = 0;
        while done < buffer.len() {
            match std::os::windows::fs::FileExt::seek_read(file, &mut buffer[done..], offset + done as u64)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => done += count,
            }
        }
        Ok(())
    }
}

/// The space that a file really takes.
pub fn allocated_bytes(metadata: &Metadata) -> u64 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::blocks(metadata) * 512;
    #[cfg(not(unix))]
    metadata.len()
}

/// Makes a folder or a program usable by its owner alone.
pub fn restrict_to_owner(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    #[cfg(not(unix))]
    fs::metadata(path).map(drop)
}
