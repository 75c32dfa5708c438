//! Programs and processes on Windows. `unix.rs` has the same names.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode};
use std::ptr::null;
use std::{fs, io};

use tempfile::NamedTempFile;
use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, CREATE_UNICODE_ENVIRONMENT,
    CreateProcessW, PROCESS_INFORMATION, STARTF_USESTDHANDLES, STARTUPINFOW,
};

const IN_BACKGROUND: u32 = CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP;
/// How the name of a program starts that was moved out of the way while it ran.
const RETIRED: &str = ".summa-retired-";

/// A link needs privileges, and a copy would miss the next upgrade. So the program's own folder goes on `PATH`.
pub const MAKES_LINKS: bool = false;

pub fn link_program(_program: &Path, _link: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file()
}

/// Puts a new program in the place of one that may be running, which can be renamed but not replaced.
pub fn replace_program(new: NamedTempFile, path: &Path) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    super::sync(new.as_file())?;
    let new = new.into_temp_path().keep()?;
    let replaced = fs::rename(&new, path).or_else(|_| {
        let retired = retire(path, folder)?;
        super::rename(&new, path).inspect_err(|_| drop(fs::rename(retired, path)))
    });
    remove_retired(folder);
    replaced.inspect_err(|_| drop(fs::remove_file(&new)))
}

/// Removes a program. Windows cannot delete a running one, so that is moved to the temporary folder instead.
pub fn remove_program(path: &Path) -> io::Result<()> {
    remove_retired(path.parent().unwrap_or(path));
    fs::remove_file(path).or_else(|error| retire(path, &std::env::temp_dir()).map(drop).map_err(|_| error))
}

/// Moves a program into `folder`. The name is random, since one that an earlier upgrade moved may still be running.
fn retire(program: &Path, folder: &Path) -> io::Result<PathBuf> {
    let number = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
    let retired = folder.join(format!("{RETIRED}{number:x}"));
    super::rename(program, &retired).map(|()| retired)
}

fn remove_retired(folder: &Path) {
    for file in fs::read_dir(folder).into_iter().flatten().flatten() {
        if file.file_name().to_string_lossy().starts_with(RETIRED) {
            let _ = fs::remove_file(file.path());
        }
    }
}

/// Runs the program that a shell would run by this name. By itself, Rust finds no `.cmd` file.
pub fn command(program: &OsStr) -> Command {
    Command::new(super::find_program(program).unwrap_or_else(|| program.into()))
}

/// Starts a program that outlives this one and shares none of its streams.
///
/// [`Command::spawn`] would pass on every inheritable handle, among them the pipes of the host and of the
/// shell that ran the hook. The host would then wait for the child.
pub fn spawn_detached(command: &mut Command) -> io::Result<()> {
    let program = super::find_program(command.get_program()).ok_or(io::ErrorKind::NotFound)?;
    let words = std::iter::once(program.as_os_str()).chain(command.get_args());
    let mut line = words.map(quoted).collect::<Vec<_>>().join(&u16::from(b' '));
    line.push(0);
    let (variables, folder) = (environment(command), command.get_current_dir().map(terminated));
    // The child gets the standard streams named here, which are none. Otherwise it may get copies of ours.
    let size = size_of::<STARTUPINFOW>() as u32;
    let startup = STARTUPINFOW { cb: size, dwFlags: STARTF_USESTDHANDLES, ..Default::default() };
    let mut started = PROCESS_INFORMATION::default();
    // A host may run its hooks in a job object, and kill the job when they end. So first try to start the child
    // outside the job, which not every job allows.
    for leaving in [CREATE_BREAKAWAY_FROM_JOB, 0] {
        // SAFETY: every text ends with a zero and outlives the call, and the two new handles are ours to close.
        unsafe {
            if CreateProcessW(
                null(),
                line.as_mut_ptr(),
                null(),
                null(),
                false.into(),
                IN_BACKGROUND | CREATE_UNICODE_ENVIRONMENT | leaving,
                variables.as_ptr().cast(),
                folder.as_ref().map_or(null(), |folder| folder.as_ptr()),
                &startup,
                &mut started,
            ) != 0
            {
                drop((owned(started.hProcess), owned(started.hThread)));
                return Ok(());
            }
        }
    }
    Err(io::Error::last_os_error())
}

fn terminated(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// One word of a command line. A backslash is special only in a run that ends at a quote.
fn quoted(word: &OsStr) -> Vec<u16> {
    const QUOTE: u16 = b'"' as u16;
    const BACKSLASH: u16 = b'\\' as u16;
    let (mut line, mut backslashes) = (vec![QUOTE], 0);
    for unit in word.encode_wide() {
        if unit == QUOTE {
            line.extend(std::iter::repeat_n(BACKSLASH, backslashes + 1));
        }
        backslashes = if unit == BACKSLASH { backslashes + 1 } else { 0 };
        line.push(unit);
    }
    line.extend(std::iter::repeat_n(BACKSLASH, backslashes).chain([QUOTE]));
    // A plain word is left unquoted, because `rundll32` parses its command line by rules of its own.
    let is_plain = !word.is_empty() && !word.as_encoded_bytes().iter().any(|byte| b" \t\"".contains(byte));
    if is_plain { word.encode_wide().collect() } else { line }
}

/// This process's variables with the command's changes, sorted by name without regard to case.
fn environment(command: &Command) -> Vec<u16> {
    let own = std::env::vars_os().map(|(name, value)| (name, Some(value)));
    let changes = command.get_envs().map(|(name, value)| (name.to_owned(), value.map(OsStr::to_owned)));
    let lines: BTreeMap<_, Option<OsString>> = own
        .chain(changes)
        .map(|(name, value)| {
            (name.to_ascii_uppercase(), value.map(|value| [name, value].join(OsStr::new("="))))
        })
        .collect();
    lines.into_values().flatten().flat_map(terminated).chain([0, 0]).collect()
}

/// # Safety
/// The handle must be one that nothing else closes, or a sign of failure.
unsafe fn owned(handle: HANDLE) -> Option<OwnedHandle> {
    // SAFETY: the caller guarantees that nothing else closes the handle.
    (!handle.is_null() && handle != INVALID_HANDLE_VALUE)
        .then(|| unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// A child and all that it starts. Killing the child alone would end only the `cmd.exe` around a `.cmd` file.
pub struct Family(Option<OwnedHandle>);

impl Family {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        // SAFETY: a job needs neither attributes nor a name, and its handle is new.
        let job = unsafe { owned(CreateJobObjectW(null(), null())) };
        let child = command.creation_flags(IN_BACKGROUND).spawn()?;
        if let Some(job) = &job {
            // SAFETY: both handles are open.
            unsafe { AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()) };
        }
        Ok((child, Self(job)))
    }

    pub fn kill(&self) {
        if let Some(job) = &self.0 {
            // SAFETY: the handle is open.
            unsafe { TerminateJobObject(job.as_raw_handle(), 1) };
        }
    }
}

/// Hands the terminal, its Ctrl-C and the exit code to a program.
pub fn replace_process(command: &mut Command) -> io::Result<ExitCode> {
    let _outlives_ctrl_c = super::signals::Relay::new()?;
    Ok(command.status()?.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1).into())
}

pub fn parent_process() -> Option<u32> {
    let mut entry = PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    // SAFETY: the snapshot's handle is new, and the entry states its own size.
    unsafe {
        let processes = owned(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0))?;
        let mut found = Process32FirstW(processes.as_raw_handle(), &mut entry);
        while found != 0 && entry.th32ProcessID != std::process::id() {
            found = Process32NextW(processes.as_raw_handle(), &mut entry);
        }
        (found != 0).then_some(entry.th32ParentProcessID)
    }
}

/// Windows has no such limit.
pub fn survive_file_size_limit() {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_keeps_its_quotes_and_backslashes() {
        for (word, line) in
            [(r"C:\a\", r"C:\a\"), ("", r#""""#), (r"C:\a b\", r#""C:\a b\\""#), (r#"a\"b"#, r#""a\\\"b""#)]
        {
            assert_eq!(String::from_utf16_lossy(&quoted(word.as_ref())), line);
        }
    }
}
