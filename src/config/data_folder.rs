//! Where summa keeps everything, and which format that is in.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::platform;

/// Raised whenever an older binary could misread or damage what a newer one writes.
const FORMAT: u32 = 1;

#[derive(Clone, Debug)]
pub struct DataFolder {
    root: PathBuf,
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
        let path = self.root.join("format");
        let text = match std::fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            result => result.with_context(|| format!("cannot read {}", path.display()))?,
        };
        match String::from_utf8_lossy(&text).trim().parse::<u32>() {
            Ok(FORMAT) => Ok(true),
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
    pub fn prepare(&self) -> Result<()> {
        if self.exists()? {
            return Ok(());
        }
        let create = || {
            platform::create_private_dir(&self.log())?;
            platform::restrict_to_owner(&self.root)?;
            platform::replace_file(&self.root.join("format"), format!("{FORMAT}\n").as_bytes())
        };
        create().with_context(|| format!("cannot create the archive in {}", self.root.display()))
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

    /// Takes a named lock. Lock files stand apart, so that what they guard may be replaced or deleted.
    pub fn lock(&self, name: &str, patience: std::time::Duration) -> io::Result<platform::Lock> {
        let folder = self.root.join("locks");
        match platform::Lock::take(&folder.join(name), patience) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && self.root.is_dir() => {
                platform::create_private_dir(&folder)?;
                platform::Lock::take(&folder.join(name), patience)
            }
            result => result,
        }
    }
}

fn default_root() -> Option<PathBuf> {
    Some(platform::home_dir()?.join(".summa"))
}
