//! Keeps hooks away from a row on which one of them has run out of time, until the background has taken it up.
//!
//! The background child needs a moment to start, and a hook that came first would run out of time on the same row.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use crate::archive::Archive;
use crate::model::ConversationId;
use crate::platform;

/// After this long hooks try again, in case no child can be started.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

impl Archive {
    pub(in crate::archive) fn note_overrun(&self, id: ConversationId) -> io::Result<()> {
        platform::private_file().write(true).create(true).truncate(true).open(self.overrun_path(id)).map(drop)
    }

    pub(in crate::archive) fn has_overrun(&self, id: ConversationId) -> bool {
        let noted = self.overrun_path(id).metadata().and_then(|file| file.modified());
        noted.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < LONGEST_PAUSE))
    }

    pub(in crate::archive) fn clear_overrun(&self, id: ConversationId) {
        let _ = fs::remove_file(self.overrun_path(id));
    }

    fn overrun_path(&self, id: ConversationId) -> PathBuf {
        self.folder.state().join(format!("overrun-{id}"))
    }
}
