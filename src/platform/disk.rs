//! Syncing files and folders to the disk, with a cheaper form for writes that only need to keep their order.

use std::fs::File;
use std::io;
use std::path::Path;

/// Makes the file's content survive a power cut. On macOS this empties the drive's whole cache, which is slow.
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_data().or_else(|error| if is_refusal(&error) { plain_sync(file) } else { Err(error) })
}

/// Makes sure that no later write survives a power cut without the file's content. That is enough for what
/// can be made again. Only macOS has a cheaper way to this than [`sync`].
pub fn sync_in_order(file: &File) -> io::Result<()> {
    #[cfg(target_os = "macos")]
    // SAFETY: the descriptor is open, and the request takes no argument.
    if unsafe { libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(file), libc::F_BARRIERFSYNC) } == 0 {
        return Ok(());
    }
    sync(file)
}

/// Makes a creation, rename or removal in the folder durable. Windows and some shares cannot sync a folder.
pub fn sync_dir(path: &Path) -> io::Result<()> {
    if cfg!(windows) {
        return Ok(());
    }
    let folder = File::open(path)?;
    let full = folder.sync_all();
    full.or_else(|error| if is_refusal(&error) { plain_sync(&folder) } else { Err(error) })
        .or_else(|error| if is_refusal(&error) { Ok(()) } else { Err(error) })
}

/// Whether the file system does not know the request, as SMB does not know macOS's full sync. Any other
/// failure may have lost data, and a second try could hide that.
#[cfg(unix)]
fn is_refusal(error: &io::Error) -> bool {
    use rustix::io::Errno;
    let refusals = [Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOSYS, Errno::NOTTY, Errno::INVAL];
    Errno::from_io_error(error).is_some_and(|number| refusals.contains(&number))
}

#[cfg(unix)]
fn plain_sync(file: &File) -> io::Result<()> {
    Ok(rustix::io::retry_on_intr(|| rustix::fs::fsync(file))?)
}

#[cfg(windows)]
fn is_refusal(_: &io::Error) -> bool {
    false
}

#[cfg(windows)]
fn plain_sync(file: &File) -> io::Result<()> {
    file.sync_all()
}
