//! The folder that tantivy works in: owner-only files, checked block by block as they are read.
//!
//! tantivy trusts its files, so a flipped bit would give a panic or a wrong answer. Here each file ends with a
//! CRC-32 for every block, and then its length. Callers hold summa's own lock, so tantivy's locks do nothing.
//! Nothing is synced: what a power cut tears fails its check, and the index is then built again.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tantivy::HasLen;
use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    AntiCallToken, Directory, DirectoryLock, FileHandle, Lock, MmapDirectory, OwnedBytes, TerminatingWrite,
    WatchCallback, WatchHandle, WritePtr,
};

use crate::platform;

const BLOCK: usize = 16 << 10;
/// tantivy's list of the files that it may collect. The folder's listing stands in for it, so that nothing that
/// a crash left behind can outlive an erasure.
const MANAGED: &str = ".managed.json";

#[derive(Clone, Debug)]
pub(super) struct CheckedDirectory {
    folder: PathBuf,
    maps: MmapDirectory,
    damaged: Arc<AtomicBool>,
}

impl CheckedDirectory {
    pub(super) fn open(folder: &Path) -> tantivy::Result<Self> {
        Ok(Self { folder: folder.to_owned(), maps: MmapDirectory::open(folder)?, damaged: Arc::default() })
    }

    /// Whether any read has failed its checksum. A flag is needed, since tantivy's background merges only log errors.
    pub(super) fn met_damage(&self) -> bool {
        self.damaged.load(Relaxed)
    }

    fn checked(&self, path: &Path, bytes: OwnedBytes) -> io::Result<CheckedFile> {
        let length = bytes.last_chunk().and_then(|end| usize::try_from(u64::from_le_bytes(*end)).ok());
        let fits =
            |length: &usize| *length < bytes.len() && length + length.div_ceil(BLOCK) * 4 + 8 == bytes.len();
        let length = length.filter(fits).ok_or_else(|| damage(&self.damaged))?;
        let (body, sums) = bytes.split(length);
        let checked = (0..length.div_ceil(BLOCK)).map(|_| AtomicBool::new(false)).collect();
        Ok(CheckedFile { body, sums, checked, seed: seed(path), damaged: self.damaged.clone() })
    }

    fn listing(&self) -> io::Result<Vec<u8>> {
        let names =
            fs::read_dir(&self.folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        Ok(serde_json::to_vec(&names.collect::<io::Result<Vec<_>>>()?)?)
    }
}

fn damage(flag: &AtomicBool) -> io::Error {
    flag.store(true, Relaxed);
    io::Error::new(io::ErrorKind::InvalidData, "a file of the search index fails its checksum")
}

/// Ties a file's checksums to its name.
fn seed(path: &Path) -> u32 {
    crc32fast::hash(path.as_os_str().as_encoded_bytes())
}

impl Directory for CheckedDirectory {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        let file = self.maps.open_read(path)?.read_bytes().and_then(|bytes| self.checked(path, bytes));
        Ok(Arc::new(file.map_err(|error| OpenReadError::wrap_io_error(error, path.to_owned()))?))
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        self.maps.delete(path)
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        self.maps.exists(path)
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        // An existing file of this name can only be left from a crashed commit, so it is overwritten.
        let file = CheckedWriter::create(&self.folder.join(path), seed(path));
        Ok(BufWriter::new(Box::new(
            file.map_err(|error| OpenWriteError::wrap_io_error(error, path.to_owned()))?,
        )))
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        let content = if path == Path::new(MANAGED) {
            self.listing()
        } else {
            let file = self.checked(path, OwnedBytes::new(self.maps.atomic_read(path)?));
            file.and_then(|file| file.read_bytes(0..file.len())).map(|bytes| bytes.to_vec())
        };
        content.map_err(|error| OpenReadError::wrap_io_error(error, path.to_owned()))
    }

    fn atomic_write(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        if path == Path::new(MANAGED) {
            return Ok(());
        }
        let temporary = self.folder.join(path).with_extension("new");
        let mut file = CheckedWriter::create(&temporary, seed(path))?;
        file.write_all(content)?;
        file.terminate()?;
        platform::rename(&temporary, &self.folder.join(path))
    }

    fn sync_directory(&self) -> io::Result<()> {
        Ok(())
    }

    fn acquire_lock(&self, _: &Lock) -> Result<DirectoryLock, LockError> {
        Ok(Box::new(()).into())
    }

    fn watch(&self, _: WatchCallback) -> tantivy::Result<WatchHandle> {
        Ok(WatchHandle::empty())
    }
}

#[derive(Debug)]
struct CheckedFile {
    body: OwnedBytes,
    sums: OwnedBytes,
    checked: Vec<AtomicBool>,
    seed: u32,
    damaged: Arc<AtomicBool>,
}

impl HasLen for CheckedFile {
    fn len(&self) -> usize {
        self.body.len()
    }
}

impl FileHandle for CheckedFile {
    fn read_bytes(&self, range: Range<usize>) -> io::Result<OwnedBytes> {
        for block in range.start / BLOCK..range.end.div_ceil(BLOCK) {
            if !self.checked[block].load(Relaxed) {
                let mut sum = crc32fast::Hasher::new_with_initial(self.seed);
                sum.update(&self.body[block * BLOCK..self.len().min((block + 1) * BLOCK)]);
                if sum.finalize().to_le_bytes() != self.sums[block * 4..][..4] {
                    return Err(damage(&self.damaged));
                }
                self.checked[block].store(true, Relaxed);
            }
        }
        Ok(self.body.slice(range))
    }
}

struct CheckedWriter {
    file: File,
    length: u64,
    seed: u32,
    sums: Vec<crc32fast::Hasher>,
}

impl CheckedWriter {
    fn create(path: &Path, seed: u32) -> io::Result<Self> {
        let file = platform::private_file().write(true).create(true).truncate(true).open(path)?;
        Ok(Self { file, length: 0, seed, sums: Vec::new() })
    }
}

impl Write for CheckedWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (block, used) = ((self.length / BLOCK as u64) as usize, (self.length % BLOCK as u64) as usize);
        let written = self.file.write(&bytes[..bytes.len().min(BLOCK - used)])?;
        if written > 0 {
            self.sums.resize(block + 1, crc32fast::Hasher::new_with_initial(self.seed));
            self.sums[block].update(&bytes[..written]);
            self.length += written as u64;
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl TerminatingWrite for CheckedWriter {
    fn terminate_ref(&mut self, _: AntiCallToken) -> io::Result<()> {
        let sums = self.sums.drain(..).flat_map(|sum| sum.finalize().to_le_bytes());
        self.file.write_all(&sums.chain(self.length.to_le_bytes()).collect::<Vec<_>>())
    }
}
