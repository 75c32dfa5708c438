//! Limiting this process's memory, and tuning the allocator.

/// Caps this process's memory, so that going past the cap ends it, and forbids a core dump.
pub fn limit_own_memory(bytes: u64) {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, setrlimit};
        let limit = |most| Rlimit { current: Some(most), maximum: Some(most) };
        let _ = setrlimit(Resource::Core, limit(0));
        // This fails only where a lower limit is in force already.
        #[cfg(target_os = "linux")]
        let _ = setrlimit(Resource::As, limit(bytes));
    }
    // Otherwise a crash waits for an error report or a debugger.
    #[cfg(windows)]
    {
        #[link(name = "kernel32")]
        unsafe extern "system" {
            safe fn SetErrorMode(mode: u32) -> u32;
        }
        const SEM_NOGPFAULTERRORBOX: u32 = 2;
        SetErrorMode(SEM_NOGPFAULTERRORBOX);
    }
    #[cfg(not(target_os = "linux"))]
    counting::ALLOCATOR.cap(bytes);
}

/// macOS refuses a limit on the address space, so outside Linux the allocator keeps the count.
#[cfg(any(test, not(target_os = "linux")))]
mod counting {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

    const NO_CAP: i64 = i64::MAX;

    #[cfg(not(target_os = "linux"))]
    #[global_allocator]
    pub static ALLOCATOR: Capped = Capped::new();

    /// Until it has a cap it counts nothing, and costs one read of a number that never changes.
    pub struct Capped {
        cap: AtomicI64,
        used: AtomicI64,
    }

    impl Capped {
        const fn new() -> Self {
            Self { cap: AtomicI64::new(NO_CAP), used: AtomicI64::new(0) }
        }

        /// Allows this many bytes beyond those in use.
        pub fn cap(&self, bytes: u64) {
            self.cap.store(bytes.try_into().unwrap_or(NO_CAP), Relaxed);
        }

        #[inline]
        fn grow(&self, bytes: i64, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
            let cap = self.cap.load(Relaxed);
            if cap == NO_CAP {
                return allocate();
            }
            let fits = self.used.fetch_add(bytes, Relaxed).saturating_add(bytes) <= cap || bytes <= 0;
            let memory = if fits { allocate() } else { std::ptr::null_mut() };
            if memory.is_null() {
                self.used.fetch_sub(bytes, Relaxed);
            }
            memory
        }
    }

    // SAFETY: each request goes unchanged to the system's allocator, or fails with a null pointer.
    unsafe impl GlobalAlloc for Capped {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            self.grow(layout.size() as i64, || unsafe { System.alloc(layout) })
        }

        unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
            self.grow(layout.size() as i64, || unsafe { System.alloc_zeroed(layout) })
        }

        unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
            self.grow(size as i64 - layout.size() as i64, || unsafe { System.realloc(memory, layout, size) })
        }

        unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
            unsafe { System.dealloc(memory, layout) };
            if self.cap.load(Relaxed) != NO_CAP {
                self.used.fetch_sub(layout.size() as i64, Relaxed);
            }
        }
    }

    #[test]
    fn only_memory_in_use_counts_against_the_cap() {
        let (allocator, bytes) = (Capped::new(), |count| Layout::array::<u8>(count).unwrap());
        allocator.cap(1000);
        // SAFETY: no size is zero, and each block is freed once with its own layout.
        unsafe {
            let first = allocator.alloc(bytes(600));
            assert!(!first.is_null());
            assert!(allocator.alloc_zeroed(bytes(600)).is_null());
            assert!(allocator.realloc(first, bytes(600), 1001).is_null());
            let grown = allocator.realloc(first, bytes(600), 1000);
            assert!(!grown.is_null());
            allocator.dealloc(grown, bytes(1000));
            let second = allocator.alloc(bytes(1000));
            assert!(!second.is_null());
            allocator.dealloc(second, bytes(1000));
        }
    }
}

/// Makes all threads share one heap, since [`release_free_memory`] cannot shrink glibc's per-thread heaps.
pub fn use_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it sets a number in the allocator.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Makes the heap grow in large steps and rarely shrink, which saves time in a short-lived process.
pub fn keep_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it sets numbers in the allocator.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 4 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 64 << 20);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 4 << 20);
    }
}

/// Asks Linux for 2 MB pages for the next 24 MB that are allocated. Faulting in fresh memory 4 KB at a time takes a
/// fifth of a fold's or a handoff's time. Call it after [`keep_heap`].
pub fn use_large_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the advice changes no content, and is for a range inside a block that this function owns.
    unsafe {
        const PAGE: usize = 2 << 20;
        const AHEAD: usize = 24 << 20;
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        let block = libc::malloc(AHEAD + PAGE);
        if !block.is_null() {
            let before_page = block.addr().next_multiple_of(PAGE) - block.addr();
            libc::madvise(block.byte_add(before_page), AHEAD, libc::MADV_HUGEPAGE);
            // The part before the first large page stays taken, so that the next allocation starts on that page.
            std::hint::black_box(libc::realloc(block, before_page.max(1)));
        }
    }
}

/// Gives freed memory back to the system, which glibc otherwise keeps for as long as the process lives.
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Has large blocks go back to the system as they are freed. Otherwise glibc, once it has seen a huge row, keeps
/// up to 64 MB of them for each thread.
pub fn free_large_blocks_at_once() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it sets numbers in the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 2 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 8 << 20);
    }
}
