//! Whether a host is newer than the one that summa was tested with.

use serde::Serialize;

use crate::hosts::Host;
use crate::hosts::release::{self, Release};
use crate::projections::Snapshot;

/// This many rows are read from each end of a conversation. Some hosts give their version only at its start.
const ROWS_READ: usize = 10;

#[derive(Default, Serialize)]
pub struct Version {
    /// The newer of the program on `PATH` and the one that wrote the latest conversation.
    pub found: Option<String>,
    pub tested: Option<&'static str>,
    pub newer_than_tested: bool,
}

impl Version {
    pub fn of(host: &dyn Host, snapshot: Option<&Snapshot>) -> Self {
        let Some(release) = &host.profile().release else { return Self::default() };
        let recorded = snapshot.and_then(|snapshot| recorded(snapshot, host.name(), release));
        let found =
            release.installed().into_iter().chain(recorded).max_by_key(|version| release::rank(version));
        let newer_than_tested = found.as_ref().is_some_and(|version| release.is_untested(version));
        Self { found, tested: Some(release.tested), newer_than_tested }
    }

    /// A newer host most often works, so this is a remark and no problem.
    pub fn remark(&self) -> Option<String> {
        let (found, tested) = self.found.as_ref().zip(self.tested).filter(|_| self.newer_than_tested)?;
        Some(format!(
            "Version {found} is newer than the tested one, {tested}. If something fails, update summa."
        ))
    }
}

fn recorded(snapshot: &Snapshot, host: &str, release: &Release) -> Option<String> {
    release.version_in_rows?;
    let conversations = snapshot.catalog.conversations().ok()?;
    let latest = conversations.iter().filter(|known| known.host == host).max_by_key(|known| known.updated)?;
    let entries = snapshot.catalog.all_entries(latest.id).ok()?;
    let mut ends = entries.iter().rev().take(ROWS_READ).chain(entries.iter().take(ROWS_READ));
    ends.find_map(|entry| release.version_in(&snapshot.log.get(entry.doc_id).ok()??.payload))
}
