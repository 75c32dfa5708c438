//! Doing two pieces of work at the same time.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread::{Builder, JoinHandle};

/// Runs `there` on a new thread and `here` on this one. If no thread can be started, both run on this one.
pub fn side_by_side<A: Send, B>(there: impl FnOnce() -> A + Send, here: impl FnOnce() -> B) -> (A, B) {
    // A failed start drops what it was given, so the thread only borrows the work.
    let mut waiting = Some(there);
    let mut there = || waiting.take().expect("the work is started once")();
    // SAFETY: the thread is joined before this returns or unwinds, so what it borrows outlives it.
    // A scoped thread would need no such care, but its handle cannot be given to the system.
    let Ok(thread) = (unsafe { Builder::new().spawn_unchecked(&mut there) }) else {
        return (there(), here());
    };
    move_to_another_core(&thread);
    let here = catch_unwind(AssertUnwindSafe(here));
    match (thread.join(), here) {
        (Ok(there), Ok(here)) => (there, here),
        (Err(panic), _) | (_, Err(panic)) => resume_unwind(panic),
    }
}

/// Frees a value of many small parts on another thread, for which a process that is about to end need not wait.
pub fn drop_elsewhere(value: impl Send + 'static) {
    if let Ok(thread) = Builder::new().spawn(move || drop(value)) {
        move_to_another_core(&thread);
    }
}

/// In a virtual machine, Linux often queues a new thread behind its parent for milliseconds, though a core is idle.
/// Barring the parent's core for an instant moves the thread, which may then run anywhere again.
#[cfg(target_os = "linux")]
fn move_to_another_core<T>(thread: &JoinHandle<T>) {
    use std::os::unix::thread::JoinHandleExt;

    const SIZE: usize = size_of::<libc::cpu_set_t>();
    // SAFETY: the sets are plain local bit masks of the stated size, and the thread has not been joined.
    unsafe {
        let mut allowed: libc::cpu_set_t = std::mem::zeroed();
        let own = usize::try_from(libc::sched_getcpu()).ok().filter(|core| *core < SIZE * 8);
        if let (0, Some(own)) = (libc::sched_getaffinity(0, SIZE, &mut allowed), own) {
            let mut others = allowed;
            libc::CPU_CLR(own, &mut others);
            // With one core the first call fails, and changes nothing.
            libc::pthread_setaffinity_np(thread.as_pthread_t() as libc::pthread_t, SIZE, &others);
            libc::pthread_setaffinity_np(thread.as_pthread_t() as libc::pthread_t, SIZE, &allowed);
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn move_to_another_core<T>(_: &JoinHandle<T>) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_here_waits_for_the_thread_that_borrows() {
        let mut has_run = false;
        let there = || {
            std::thread::sleep(std::time::Duration::from_millis(30));
            has_run = true;
        };
        assert!(catch_unwind(AssertUnwindSafe(|| side_by_side(there, || panic!("here")))).is_err());
        assert!(has_run);
        assert_eq!(side_by_side(|| 1, || 2), (1, 2));
    }
}
