//! Passing signals on to a child.
//!
//! The child stays in this process's group, so that it can read the terminal and dies with the group when a
//! host kills that.

use std::io;
use std::process::{Child, ExitStatus};

pub use system::Relay;

/// As a shell reports it: the program's own code, or 128 and the number of the signal that ended it.
pub fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}

#[cfg(unix)]
mod system {
    use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithRawSiginfo;

    use super::{Child, io};

    /// While it exists, signals that would end this process are queued, to be passed on to a child.
    pub struct Relay(SignalsInfo<WithRawSiginfo>);

    impl Relay {
        pub fn new() -> io::Result<Self> {
            // A signal that is ignored, as under `nohup`, stays so for the child only if it is left alone.
            let signals = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
            SignalsInfo::new(signals.into_iter().filter(|&signal| !is_ignored(signal))).map(Self)
        }

        /// The child must not have been reaped, or its number could be another process's by now.
        pub fn pass_to(&mut self, child: &Child) {
            for signal in self.0.pending() {
                // SAFETY: the kernel filled the structure in, and `kill` takes plain numbers.
                unsafe {
                    // A signal from the keyboard, such as Ctrl-C, has no sender and has reached the child already.
                    if signal.si_pid() != 0 || !matches!(signal.si_signo, SIGINT | SIGQUIT) {
                        libc::kill(child.id() as libc::pid_t, signal.si_signo);
                    }
                }
            }
        }
    }

    fn is_ignored(signal: libc::c_int) -> bool {
        // SAFETY: all zeroes is a valid `sigaction`, and without a new action the call only reads.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action) == 0
                && action.sa_sigaction == libc::SIG_IGN
        }
    }
}

#[cfg(windows)]
mod system {
    use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;

    use super::{Child, io};

    /// The console gives Ctrl-C to the child as well, so this process only has to outlive it.
    pub struct Relay;

    impl Relay {
        pub fn new() -> io::Result<Self> {
            extern "system" fn handled(_event: u32) -> i32 {
                1
            }
            // SAFETY: the handler lives as long as the program and touches nothing.
            if unsafe { SetConsoleCtrlHandler(Some(handled), 1) } == 0 {
                Err(io::Error::last_os_error())
            } else {
                Ok(Self)
            }
        }

        pub fn pass_to(&mut self, _child: &Child) {}
    }
}
