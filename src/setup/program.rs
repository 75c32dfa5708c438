//! summa's own binary: the copy at a stable path that hosts call, and a link to it for the shell.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::ledger;
use crate::config::DataFolder;
use crate::platform;

/// Folders in the home folder where users keep their own programs.
const USUAL_FOLDERS: [&str; 3] = [".local/bin", "bin", ".cargo/bin"];

fn file_name() -> String {
    format!("summa{}", std::env::consts::EXE_SUFFIX)
}

fn bin(folder: &DataFolder) -> PathBuf {
    folder.root().join("bin")
}

pub fn path(folder: &DataFolder) -> PathBuf {
    folder.program()
}

fn running() -> Result<PathBuf> {
    std::env::current_exe().context("cannot find summa's own program file")
}

/// Whether hosts call the same program as the one that is running.
pub fn is_current(folder: &DataFolder) -> Result<bool> {
    let running = running()?;
    // If the running program's file is gone, an upgrade replaced it. The installed copy is then the newer one, and
    // counts as current.
    Ok(platform::is_executable(&path(folder)) && (are_equal(&running, &path(folder)) || !running.exists()))
}

fn are_equal(one: &Path, other: &Path) -> bool {
    let compare = || -> io::Result<bool> {
        if platform::canonical(one)? == platform::canonical(other)? {
            return Ok(true);
        }
        let open = |path| Ok::<_, io::Error>(BufReader::with_capacity(1 << 16, File::open(path)?));
        let (mut one, mut other) = (open(one)?, open(other)?);
        loop {
            let (ones, others) = (one.fill_buf()?, other.fill_buf()?);
            let length = ones.len().min(others.len());
            if length == 0 || ones[..length] != others[..length] {
                return Ok(ones.is_empty() && others.is_empty());
            }
            one.consume(length);
            other.consume(length);
        }
    };
    compare().unwrap_or(false)
}

/// Copies the running program to the stable path in one step, so that no hook meets half of it.
pub fn install(folder: &DataFolder) -> Result<()> {
    folder.prepare()?;
    folder.install_program().with_context(|| format!("cannot copy summa to {}", path(folder).display()))
}

fn link_record(folder: &DataFolder) -> PathBuf {
    ledger::folder_of(folder).join("link")
}

/// The link that [`put_on_path`] made, unless the user has put something else there.
fn own_link(folder: &DataFolder) -> Option<PathBuf> {
    let link = PathBuf::from(fs::read_to_string(link_record(folder)).ok()?);
    fs::read_link(&link).is_ok_and(|target| target == path(folder)).then_some(link)
}

/// The `summa` that the user's shell runs. `npx` and `uvx` put a cache folder on `PATH` for one command only.
fn found_by_shell() -> Option<PathBuf> {
    let is_cache = |folder: &Path| {
        folder.iter().any(|name| name == "_npx" || name.as_encoded_bytes().starts_with(b"archive-v"))
    };
    let search_path = std::env::var_os("PATH")?;
    let mut lasting =
        std::env::split_paths(&search_path).filter(|folder| folder.is_absolute() && !is_cache(folder));
    lasting.find_map(|folder| platform::find_program(folder.join("summa")))
}

/// The command that npm installs is a script, so it never equals the program that it starts.
fn is_npm_launcher(command: &Path) -> bool {
    let package = env!("CARGO_PKG_NAME");
    // On Unix the command links into `node_modules`. On Windows it is a plain file beside that folder.
    platform::canonical(command).is_ok_and(|script| script.ends_with(Path::new(package).join("summa.js")))
        || (command.extension().is_some() && command.with_file_name("node_modules").join(package).is_dir())
}

/// Where a link would let the shell find summa, if it finds none yet.
pub fn link_to_make() -> Option<PathBuf> {
    let (home, search_path) = (platform::home_dir()?, std::env::var_os("PATH")?);
    let on_path = |folder: &PathBuf| std::env::split_paths(&search_path).any(|entry| entry == *folder);
    let links =
        USUAL_FOLDERS.iter().map(|name| home.join(name)).filter(on_path).map(|bin| bin.join(file_name()));
    links.filter(|_| platform::MAKES_LINKS && found_by_shell().is_none()).find(|link| !link.is_symlink())
}

/// Makes the shell find the installed program. Returns what the user has to do, where that is not possible.
pub fn put_on_path(folder: &DataFolder) -> Option<String> {
    if let Some(link) = link_to_make() {
        // A failure is ignored, since the advice below then tells the user what to do.
        let _ = (link.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| platform::link_program(&path(folder), &link))
            .and_then(|()| platform::create_private_dir(&ledger::folder_of(folder)))
            .and_then(|()| platform::replace_file(&link_record(folder), link.to_string_lossy().as_bytes()));
    }
    let found = match found_by_shell() {
        Some(found) if are_equal(&found, &path(folder)) || is_npm_launcher(&found) => return None,
        Some(found) => format!("Your shell finds another program called summa, {}.", found.display()),
        None => "Your shell does not find `summa` yet.".into(),
    };
    Some(format!("{found} {}", platform::Shell::USUAL.advice_to_extend_path(&bin(folder))))
}

/// What `setup` placed outside the hosts' folders.
pub fn placed(folder: &DataFolder) -> Vec<PathBuf> {
    own_link(folder).into_iter().chain(Some(path(folder)).filter(|path| path.exists())).collect()
}

pub fn remove(folder: &DataFolder) -> Result<()> {
    for path in placed(folder) {
        platform::remove_program(&path)
            .with_context(|| format!("cannot remove {}; delete it yourself", path.display()))?;
    }
    let _ = fs::remove_file(link_record(folder));
    let _ = fs::remove_dir(bin(folder));
    Ok(())
}
