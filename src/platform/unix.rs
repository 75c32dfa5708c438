//! Programs and processes on Linux and macOS. `windows.rs` has the same names.

use std::ffi::OsStr;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::NamedTempFile;

pub const MAKES_LINKS: bool = true;

pub fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(program, link)
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.mode() & 0o111 != 0)
}

/// Puts a new program in the place of one that may be running.
pub fn replace_program(new: NamedTempFile, path: &Path) -> io::Result<()> {
    super::persist(new, path)
}

/// Removes a program that may be running.
pub fn remove_program(path: &Path) -> io::Result<()> {
    std::fs::remove_file(path)
}

/// Runs the program that a shell would run by this name.
pub fn command(program: &OsStr) -> Command {
    Command::new(program)
}

/// Starts a program that outlives this one and shares none of its streams.
pub fn spawn_detached(command: &mut Command) -> io::Result<()> {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.process_group(0).spawn()?;
    // A long-lived caller must reap it.
    std::thread::spawn(move || child.wait());
    Ok(())
}

/// A child and all that it starts.
pub struct Family(Pid);

impl Family {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let child = command.process_group(0).spawn()?;
        let group = Pid::from_child(&child);
        Ok((child, Self(group)))
    }

    pub fn kill(&self) {
        let _ = kill_process_group(self.0, Signal::KILL);
    }
}

/// Replaces this process with the program, which gets its terminal and signals. It returns only on failure.
pub fn replace_process(command: &mut Command) -> io::Result<ExitCode> {
    Err(command.exec())
}

pub fn parent_process() -> Option<u32> {
    Some(std::os::unix::process::parent_id())
}

/// Makes a write past `ulimit -f` an error, where it would otherwise kill the process.
pub fn survive_file_size_limit() {
    // SAFETY: ignoring a signal installs no handler.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}
