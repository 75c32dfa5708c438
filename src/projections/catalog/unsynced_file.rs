//! The catalog's file as redb sees it, without redb's eight syncs an update.
//!
//! The stamp file replaces them: it is empty while the catalog changes, so a file that a power cut tore is checked
//! in full, and built again from the log if need be.

use std::fs::File;
use std::io;
use std::ops::Bound;
use std::path::Path;

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

type Result<T> = std::result::Result<T, BackendError>;

#[derive(Debug)]
pub struct UnsyncedFile(FileBackend);

impl UnsyncedFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(FileBackend::new(File::options().read(true).write(true).open(path)?)))
    }
}

macro_rules! pass_on {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, $($argument: $kind),*) -> Result<$result> {
            self.0.$name($($argument),*)
        })*
    };
}

impl StorageBackend for UnsyncedFile {
    fn sync_data(&self) -> Result<()> {
        Ok(())
    }

    pass_on! {
        len() -> u64;
        read(offset: u64, out: &mut [u8]) -> ();
        set_len(length: u64) -> ();
        write(offset: u64, data: &[u8]) -> ();
        close() -> ();
        try_lock_range(start: Bound<u64>, end: Bound<u64>) -> bool;
        try_lock_shared_range(start: Bound<u64>, end: Bound<u64>) -> bool;
        lock_range(start: Bound<u64>, end: Bound<u64>) -> ();
        lock_shared_range(start: Bound<u64>, end: Bound<u64>) -> ();
        unlock_range(start: Bound<u64>, end: Bound<u64>) -> ();
        query_lock_range(start: Bound<u64>, end: Bound<u64>) -> bool;
    }
}
