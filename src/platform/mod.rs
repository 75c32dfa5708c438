//! Everything that differs between operating systems. `docs/platforms.md` lists the differences.

mod disk;
mod files;
mod home;
mod locale;
mod lock;
mod memory;
mod paths;
mod process;
mod shell;
pub mod signals;
mod threads;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use disk::{sync, sync_dir, sync_in_order};
pub use files::{
    allocated_bytes, create_private_dir, persist, private_file, read_at, remove_file,
    remove_unfinished_files, rename, replace_file, restrict_to_owner, truncate,
};
pub use home::{home_dir, keep_name_modules_out};
pub use locale::locale;
pub use lock::Lock;
pub use memory::{
    free_large_blocks_at_once, keep_heap, limit_own_memory, release_free_memory, use_large_pages,
    use_one_heap,
};
pub use paths::{canonical, find_program, local_app_data, native_path, spellings};
pub use process::{Finished, open_in_browser, run_with_deadline};
pub use shell::{Shell, shell_word};
pub use system::{
    MAKES_LINKS, command, is_executable, link_program, parent_process, remove_program, replace_process,
    replace_program, spawn_detached, survive_file_size_limit,
};
pub use threads::{drop_elsewhere, side_by_side};
#[cfg(unix)]
use unix as system;
#[cfg(windows)]
use windows as system;
