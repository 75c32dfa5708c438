//! Where summa keeps everything, and which format that is in.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::platform;

/// Raised whenever an older binary could misread or damage what a newer one writes.
const FORMAT: u32 = 2;

#[derive(Clone, Debug)]
pub struct DataFolder {
    root: PathBuf,
}

/// What [`DataFolder::prepare`] found.
pub struct FoundFormat {
    pub is_outdated: bool,
}

impl DataFolder {
    /// `SUMMA_DIR`, else `~/.summa`. Touches no file.
    pub fn locate() -> Result<Self> {
        match std::env::var_os("SUMMA_DIR").filter(|chosen| !chosen.is_empty()) {
            Some(chosen) => Ok(Self::at(&std::path::absolute(super::project::expand_home(chosen.as_ref()))?)),
            None => Ok(Self::at(&default_root().context("there is no home folder; set SUMMA_DIR")?)),
        }
    }

    pub fn at(root: &Path) -> Self {
        Self { root: root.to_owned() }
    }

    pub fn is_default(&self) -> bool {
        default_root().as_ref() == Some(&self.root)
    }

    /// Whether an archive is there. Fails on one that this binary must not touch.
    pub fn exists(&self) -> Result<bool> {
        Ok(self.format()?.is_some())
    }

    /// Whether the archive was last used by a summa that wrote an older format.
    pub fn is_outdated(&self) -> Result<bool> {
        Ok(self.format()?.is_some_and(|format| format < FORMAT))
    }

    /// Declares the archive to be of this binary's format, which older binaries refuse to open.
    pub fn write_format(&self) -> io::Result<()> {
        platform::replace_file(&self.root.join("format"), format!("{FORMAT}\n").as_bytes())
    }

    fn format(&self) -> Result<Option<u32>> {
        let path = self.root.join("format");
        let text = match std::fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            result => result.with_context(|| format!("cannot read {}", path.display()))?,
        };
        match String::from_utf8_lossy(&text).trim().parse::<u32>() {
            Ok(known @ 1..=FORMAT) => Ok(Some(known)),
            Ok(newer) if newer > FORMAT => bail!(
                "the archive in {} has format {newer}, which is newer than this summa's ({FORMAT}); upgrade summa",
                self.root.display()
            ),
            _ => bail!(
                "{} is damaged; if no newer summa has used this archive, write the number {FORMAT} into it",
                path.display()
            ),
        }
    }

    /// Creates the folder unless it is there, and checks its format.
    pub fn prepare(&self) -> Result<FoundFormat> {
        if let Some(format) = self.format()? {
            return Ok(FoundFormat { is_outdated: format < FORMAT });
        }
        let create = || {
            platform::create_private_dir(&self.log())?;
            platform::restrict_to_owner(&self.root)?;
            self.write_format()
        };
        create().with_context(|| format!("cannot create the archive in {}", self.root.display()))?;
        Ok(FoundFormat { is_outdated: false })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn log(&self) -> PathBuf {
        self.root.join("log")
    }

    pub fn projections(&self) -> PathBuf {
        self.root.join("projections")
    }

    pub fn state(&self) -> PathBuf {
        self.root.join("state")
    }

    pub fn settings_file(&self) -> PathBuf {
        self.root.join("config.toml")
    }

    /// The copy of summa that hosts call.
    pub fn program(&self) -> PathBuf {
        self.root.join("bin").join(format!("summa{}", std::env::consts::EXE_SUFFIX))
    }

    /// Copies the running program to [`Self::program`] in one step, so that no hook meets half of it.
    pub fn install_program(&self) -> io::Result<()> {
        let (bin, target) = (self.root.join("bin"), self.program());
        platform::create_private_dir(&bin)?;
        let mut new = tempfile::Builder::new().prefix(".summa-").tempfile_in(&bin)?;
        io::copy(&mut std::fs::File::open(std::env::current_exe()?)?, new.as_file_mut())?;
        platform::restrict_to_owner(new.path())?;
        platform::replace_program(new, &target)
    }

    /// Takes a named lock. Lock files have their own folder, so the files that they guard may be replaced or deleted.
    pub fn lock(&self, name: &str, lock_wait: std::time::Duration) -> io::Result<platform::Lock> {
        let folder = self.root.join("locks");
        match platform::Lock::take(&folder.join(name), lock_wait) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && self.root.is_dir() => {
                platform::create_private_dir(&folder)?;
                platform::Lock::take(&folder.join(name), lock_wait)
            }
            result => result,
        }
    }
}

fn default_root() -> Option<PathBuf> {
    Some(platform::home_dir()?.join(".summa"))
}
