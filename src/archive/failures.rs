//! The log of failures that were hidden from the host so that it could go on. It holds reasons, never stored text.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::DataFolder;
use crate::model::{Key, Time};
use crate::platform;
use crate::text::{chars, redact::Redactor};

const MOST_BYTES: u64 = 128 << 10;
const FAILURES_BEFORE_NOTICE: usize = 3;
const NOTICE_WINDOW_MS: i64 = 7 * Time::DAY_MS;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub time: Time,
    pub host: String,
    pub kind: FailureKind,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// A hook, or the background work that hooks start.
    Hook,
    Summary,
    TakeoverDeclined,
    /// The person was told of this reason.
    Told,
}

pub fn record(folder: &DataFolder, host: &str, kind: FailureKind, reason: &str) {
    let reason = chars::one_line(&Redactor::builtin().text(reason), 500);
    let Ok(line) = serde_json::to_string(&Failure { time: Time::now(), host: host.to_owned(), kind, reason })
    else {
        return;
    };
    let append = |path: &Path| {
        platform::create_private_dir(path.parent().unwrap_or(path))?;
        if path.metadata().is_ok_and(|file| file.len() > MOST_BYTES) {
            let earlier = std::fs::read(path)?;
            platform::replace_file(path, &earlier[earlier.len() / 2..])?;
        }
        platform::private_file()
            .append(true)
            .create(true)
            .open(path)?
            .write_all(format!("{line}\n").as_bytes())
    };
    // An archive of a newer format must not be written to at all.
    let _ = files(folder).iter().skip(usize::from(folder.exists().is_err())).any(|path| append(path).is_ok());
}

/// Oldest first.
pub fn all(folder: &DataFolder) -> Vec<Failure> {
    let text: Vec<u8> =
        files(folder).iter().flat_map(|path| std::fs::read(path).unwrap_or_default()).collect();
    let lines = text.split(|byte| *byte == b'\n');
    let mut failures: Vec<Failure> = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
    failures.sort_by_key(|failure| failure.time);
    failures
}

pub fn clear(folder: &DataFolder) {
    for path in files(folder) {
        let _ = std::fs::remove_file(path);
    }
}

/// What to tell the person if hooks keep failing, once for each reason.
pub(super) fn notice(folder: &DataFolder, host: &str) -> Option<String> {
    let mut recent = all(folder);
    recent.retain(|failure| failure.host == host && Time::now().0 - failure.time.0 < NOTICE_WINDOW_MS);
    let (told, recent): (Vec<_>, Vec<_>) =
        recent.into_iter().partition(|failure| failure.kind == FailureKind::Told);
    let since = told.last().map(|told| told.time).unwrap_or_default();
    let is_news =
        |failure: &&Failure| failure.time > since && told.iter().all(|told| told.reason != failure.reason);
    let untold: Vec<_> =
        recent.iter().filter(|failure| failure.kind == FailureKind::Hook).filter(is_news).collect();
    let last = untold.last().filter(|_| untold.len() >= FAILURES_BEFORE_NOTICE)?;
    record(folder, host, FailureKind::Told, &last.reason);
    Some(format!(
        "summa's hooks have failed {} times, so outputs may not be shortened or archived. The last reason: {}. Run `summa doctor`.",
        untold.len(),
        last.reason
    ))
}

/// The failure log in the data folder, then a fallback in the user's cache for when that cannot be written.
fn files(folder: &DataFolder) -> Vec<PathBuf> {
    let name = format!(".cache/summa/errors-{}.log", Key::of(folder.root().as_os_str().as_encoded_bytes()));
    std::iter::once(folder.root().join("errors.log"))
        .chain(platform::home_dir().map(|home| home.join(name)))
        .collect()
}
