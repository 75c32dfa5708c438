//! Which version of a host is on this machine, and which one summa was tested with.
//!
//! Only files are read. A host that is asked for its version may take seconds, or look for updates on the network.

use std::path::{Path, PathBuf};

use super::json;
use crate::platform;

/// How far above the program its package's files may lie.
const FOLDERS_UP: usize = 6;

pub struct Release {
    /// The version that `tools/test-hosts` installs.
    pub tested: &'static str,
    pub program: &'static str,
    /// Its names on npm and PyPI.
    pub packages: &'static [&'static str],
    /// The JSON pointer to the host's version, in the rows that give it.
    pub version_in_rows: Option<&'static str>,
}

impl Release {
    /// The version of the program that is on `PATH`.
    pub fn installed(&self) -> Option<String> {
        let program = platform::canonical(&platform::find_program(self.program)?).ok()?;
        program.ancestors().take(FOLDERS_UP).find_map(|place| {
            let in_package = |name: &&str| npm_version(place, name).or_else(|| pypi_version(place, name));
            let found = self.packages.iter().find_map(in_package).or_else(|| self.version_as_name(place));
            found.filter(|version| rank(version).is_some())
        })
    }

    pub fn version_in(&self, row: &[u8]) -> Option<String> {
        let pointer = self.version_in_rows?;
        Some(json::parse(row)?.pointer(pointer)?.as_str()?.to_owned())
            .filter(|version| rank(version).is_some())
    }

    pub fn is_untested(&self, version: &str) -> bool {
        rank(version) > rank(self.tested)
    }

    /// Native installers and Homebrew use paths such as `NAME/versions/1.2.3` and `Cellar/NAME/1.2.3`.
    fn version_as_name(&self, place: &Path) -> Option<String> {
        let mut above = place.iter().rev().skip(1).take(2).map(|name| name.to_string_lossy());
        let is_own = above.any(|name| name.split('-').next() == Some(self.program));
        Some(place.file_name().filter(|_| is_own)?.to_str()?.to_owned())
    }
}

/// On Windows the program is a script beside `node_modules`. Elsewhere it is a link into the package.
fn npm_version(place: &Path, name: &str) -> Option<String> {
    [place.to_owned(), place.join("node_modules").join(name)].iter().find_map(|folder| {
        let manifest = json::parse(&std::fs::read(folder.join("package.json")).ok()?)?;
        let version = manifest["version"].as_str().filter(|_| manifest["name"] == name)?;
        // The package for one platform may add that platform's name.
        let end = ["-linux", "-darwin", "-win32"].iter().find_map(|system| version.find(system));
        Some(version[..end.unwrap_or(version.len())].to_owned())
    })
}

fn pypi_version(environment: &Path, name: &str) -> Option<String> {
    let prefix = format!("{}-", name.replace('-', "_"));
    let pythons = entries(&environment.join("lib")).chain([environment.join("Lib")]);
    pythons.flat_map(|python| entries(&python.join("site-packages"))).find_map(|entry| {
        Some(entry.file_name()?.to_str()?.strip_prefix(&prefix)?.strip_suffix(".dist-info")?.to_owned())
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Orders versions as both npm and PyPI write them. A release comes after its own alphas, betas and candidates.
pub fn rank(version: &str) -> Option<(Vec<u64>, u8, u64)> {
    let is_plain =
        version.len() <= 40 && version.chars().all(|c| c.is_ascii_alphanumeric() || ".-+_".contains(c));
    let version = version.split('+').next().filter(|_| is_plain)?;
    let end = version.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(version.len());
    let (numbers, rest) = version.split_at(end);
    let numbers: Vec<u64> =
        numbers.trim_end_matches('.').split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let stage = match rest.trim_start_matches('-').chars().next() {
        Some('d' | 'n') => 0,
        Some('a') => 1,
        Some('b') => 2,
        Some('r') => 3,
        _ => 4,
    };
    let count = rest
        .split(|c: char| !c.is_ascii_digit())
        .find_map(|digits| digits.parse().ok())
        .filter(|_| stage < 4);
    (numbers.len() > 1).then_some((numbers, stage, count.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::rank;

    #[test]
    fn versions_are_ordered_by_number_and_stage() {
        let ascending =
            ["0.2.0", "0.2.1-alpha.9", "0.2.1rc2", "0.2.1-rc.10", "0.2.1", "0.10.0", "1.0.0.dev1"];
        assert!(ascending.map(|version| rank(version).unwrap()).is_sorted_by(|one, next| one < next));
        assert_eq!(rank("0.2.1-rc.2"), rank("0.2.1rc2+local"));
        assert_eq!(["", "bin", "7", "1.2 \u{1b}[2J"].map(rank), [None, None, None, None]);
    }
}
