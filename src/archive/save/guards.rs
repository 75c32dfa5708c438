//! Which files may be saved.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::archive::Archive;
use crate::archive::caller::Caller;
use crate::config::project;
use crate::hosts;
use crate::platform;

const CREDENTIALS: &str = "is a credentials file, which summa never stores";

const SECRET_NAMES: [&str; 22] = [
    ".envrc",
    ".netrc",
    "_netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".htpasswd",
    ".git-credentials",
    ".credentials.json",
    "credentials",
    "credentials.json",
    "credentials.toml",
    "secrets.json",
    "secrets.toml",
    "secrets.yaml",
    "secrets.yml",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "kubeconfig",
];
const SECRET_ENDINGS: [&str; 9] =
    [".env", ".key", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".kdbx", ".tfstate"];
const SECRET_FOLDERS: [&str; 5] = [".ssh", ".gnupg", ".aws", ".kube", ".password-store"];
const SECRET_PATHS: [&str; 2] = [".docker/config.json", "gh/hosts.yml"];
/// A `.env.example` holds names, not values.
const TEMPLATE_ENDINGS: [&str; 4] = [".example", ".sample", ".template", ".dist"];

/// Which paths the caller may save from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// A person's command, for which `-` is stdin.
    Anywhere,
    /// An agent's tool, which keeps to the `roots` setting.
    Roots,
}

pub(super) struct Guards<'a> {
    archive: &'a Archive,
    /// `None` allows any place.
    roots: Option<Vec<PathBuf>>,
    data_folder: PathBuf,
}

impl<'a> Guards<'a> {
    pub(super) fn new(archive: &'a Archive, caller: &Caller, reach: Reach) -> Self {
        let roots = || archive.settings.roots.clone().unwrap_or_else(|| default_roots(caller));
        Self {
            archive,
            roots: (reach == Reach::Roots).then(roots),
            data_folder: project::resolved(archive.folder.root()),
        }
    }

    /// The path with its links resolved, if both spellings may be read. It need not exist, so a refusal tells
    /// nothing about what lies outside the roots.
    pub(super) fn admit(&self, path: &Path) -> Result<PathBuf> {
        let real = project::resolved(path);
        match self.roots.as_deref() {
            Some([]) => bail!(
                "is outside the allowed roots: there are none here; the user can name some in the `roots` setting"
            ),
            Some(roots) if !roots.iter().any(|root| real.starts_with(root)) => {
                let roots: Vec<_> = roots.iter().map(|root| root.to_string_lossy()).collect();
                bail!(
                    "is outside the allowed roots ({}); the user can add to the `roots` setting",
                    roots.join(", ")
                )
            }
            _ => {}
        }
        // A folder may be called `.env` or `credentials` and hold only code.
        let is_secret = |path: &Path| in_secret_folder(path) || (has_secret_name(path) && !real.is_dir());
        ensure!(!is_secret(path) && !is_secret(&real), Passed(CREDENTIALS));
        ensure!(!real.starts_with(&self.data_folder), Passed("is part of summa's own archive"));
        ensure!(
            !self.archive.settings.excludes(&real),
            Passed("is in `exclude_projects`, so it is not stored")
        );
        Ok(real)
    }
}

/// A refusal that counts as a skip, not a failure, if the file was found by walking a folder.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Passed(pub &'static str);

/// The project's worktrees, unless that would be the home folder or more.
fn default_roots(caller: &Caller) -> Vec<PathBuf> {
    let home = platform::home_dir().map(|home| project::resolved(&home));
    let is_narrow =
        |root: &PathBuf| root.parent().is_some() && !home.as_ref().is_some_and(|home| home.starts_with(root));
    let worktrees = project::worktrees(&caller.project).into_iter().filter(|root| root.is_absolute());
    worktrees
        .map(|root| project::resolved(&root))
        .filter(|root| is_narrow(root) && caller.host.is_none_or(|host| host.has_default_roots()))
        .collect()
}

fn in_secret_folder(path: &Path) -> bool {
    path.iter().any(|part| SECRET_FOLDERS.iter().any(|name| part.eq_ignore_ascii_case(name)))
}

fn has_secret_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.trim_end_matches('~').trim_end_matches(".bak");
    let has_ending = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    SECRET_NAMES.contains(&name)
        || has_ending(&SECRET_ENDINGS)
        || ([".env.", ".env-", ".env_"].iter().any(|start| name.starts_with(start))
            && !has_ending(&TEMPLATE_ENDINGS))
        || SECRET_PATHS
            .iter()
            .chain(hosts::profiles().flat_map(|host| host.credential_files))
            .any(|secret| path.ends_with(secret))
}

/// Refuses a private key under any name. One quoted inside a longer document is left to redaction.
pub(super) fn admit_text(path: Option<&Path>, text: &str) -> Result<()> {
    let opens_key = |line: &str| {
        (line.starts_with("-----BEGIN ") && line.contains("PRIVATE KEY"))
            || line.starts_with("PuTTY-User-Key-File")
    };
    let is_pem =
        path.is_some_and(|path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("pem")));
    let is_key = text.trim_start().lines().take(if is_pem { usize::MAX } else { 1 }).any(opens_key);
    ensure!(!is_key, Passed("is a private key: a credentials file, which summa never stores"));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_known_by_name_and_their_neighbours_are_not() {
        for name in
            [".env", "a/.ENV.local", "prod.env", ".env.bak", "tls.key", "id_rsa", "x/.docker/config.json"]
        {
            assert!(has_secret_name(Path::new(name)), "{name}");
        }
        for name in [".env.example", "env.rs", "id_rsa.pub", "credentials.py", "keys.md", "config.json"] {
            assert!(!has_secret_name(Path::new(name)), "{name}");
        }
    }
}
