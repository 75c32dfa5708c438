//! Has Linux ask the test before it carries out chosen system calls, with seccomp's notifications.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};

/// A system call whose first argument is a file descriptor.
pub struct Call {
    pub number: c_long,
    thread: u32,
    descriptor: u64,
}

impl Call {
    /// Leads to the file, even if that is deleted.
    pub fn link(&self) -> PathBuf {
        format!("/proc/{}/fd/{}", self.thread, self.descriptor).into()
    }

    pub fn path(&self) -> PathBuf {
        self.link().read_link().unwrap_or_default()
    }

    /// A line of what the kernel says of the descriptor, such as `flags` or `lock`.
    pub fn fact(&self, name: &str) -> Option<String> {
        let facts =
            std::fs::read_to_string(format!("/proc/{}/fdinfo/{}", self.thread, self.descriptor)).ok()?;
        facts.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim().to_owned()))
    }
}

/// Runs the scenario. Each of these calls by a process that it starts goes to `judge`, which may give an error number.
pub fn supervised(
    calls: &[c_long],
    mut judge: impl FnMut(&Call) -> Option<i32>,
    scenario: impl FnOnce() + Send,
) {
    let (sender, receiver) = mpsc::channel();
    std::thread::scope(|scope| {
        // A filter holds for one thread and what that starts.
        let scenario = scope.spawn(move || {
            sender.send(listen_to(calls)).unwrap();
            scenario();
        });
        let listener = receiver.recv().unwrap();
        let mut waiting = libc::pollfd { fd: listener.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: the pointer is to one local.
        while unsafe { libc::poll(&mut waiting, 1, 200) } > 0 && waiting.revents & libc::POLLIN != 0
            || !scenario.is_finished()
        {
            if waiting.revents & libc::POLLIN != 0 {
                answer(&listener, &mut judge);
            }
        }
    });
}

fn listen_to(calls: &[c_long]) -> OwnedFd {
    let step = |code: u32, skip: usize, k: u32| sock_filter { code: code as u16, jt: skip as u8, jf: 0, k };
    let mut steps = vec![step(BPF_LD | BPF_W | BPF_ABS, 0, 0)];
    for (index, call) in calls.iter().enumerate() {
        steps.push(step(BPF_JMP | BPF_JEQ | BPF_K, calls.len() - index, *call as u32));
    }
    steps
        .extend([libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF].map(|k| step(BPF_RET | BPF_K, 0, k)));
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the program outlives the call, and the descriptor is new.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
        let listener = libc::syscall(libc::SYS_seccomp, mode, flags, &program);
        assert!(listener >= 0, "seccomp: {}", std::io::Error::last_os_error());
        OwnedFd::from_raw_fd(listener as i32)
    }
}

fn answer(listener: &OwnedFd, judge: &mut impl FnMut(&Call) -> Option<i32>) {
    // SAFETY: all zeroes is a valid question, and both structures are those that the requests name.
    unsafe {
        let mut asked: libc::seccomp_notif = std::mem::zeroed();
        // Either request fails if the caller has been killed meanwhile.
        if libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut asked) != 0 {
            return;
        }
        let call = Call { number: asked.data.nr.into(), thread: asked.pid, descriptor: asked.data.args[0] };
        let is_the_tests_own = Path::new(&format!("/proc/self/task/{}", call.thread)).exists();
        let refusal = if is_the_tests_own { None } else { judge(&call) };
        let flags = if refusal.is_some() { 0 } else { libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 };
        let mut reply =
            libc::seccomp_notif_resp { id: asked.id, val: 0, error: -refusal.unwrap_or(0), flags };
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut reply);
    }
}
