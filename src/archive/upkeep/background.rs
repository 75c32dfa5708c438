//! Work that goes on in a detached child.

use std::process::Command;
use std::time::Duration;

use crate::archive::Archive;
use crate::platform;

impl Archive {
    /// Starts the child that captures, indexes, seals and expires, unless one is running.
    pub fn start_maintenance(&self) {
        if self.folder.lock("maintenance", Duration::ZERO).is_ok() {
            self.start_child(&["maintain"]);
        }
    }

    /// What a child would have done is done by the next command that needs it, so a failure to start is no error.
    pub(in crate::archive) fn start_child(&self, arguments: &[&str]) {
        let mut command = Command::new(self.own_program());
        command.args(arguments).env("SUMMA_DIR", self.folder.root()).current_dir(std::env::temp_dir());
        let _ = platform::spawn_detached(&mut command);
    }
}
