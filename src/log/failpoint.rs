//! Named places at which a test can make summa crash, meet an I/O error or pause. A release build has none.

use std::time::Duration;
use std::{fs, io};

/// `SUMMA_FAILPOINT=NAME:crash` ends the process here at once, and `NAME:error` fails the step. `NAME:pause` makes a
/// file named `paused` in the current folder, and waits until it is deleted.
pub fn failpoint(name: &str) -> io::Result<()> {
    if !cfg!(debug_assertions) {
        return Ok(());
    }
    let chosen = std::env::var("SUMMA_FAILPOINT").unwrap_or_default();
    match chosen.strip_prefix(name) {
        // No destructor runs, as after a kill. An abort would also write a core file.
        Some(":crash") => std::process::exit(137),
        Some(":error") => Err(io::Error::other(format!("failpoint {name}"))),
        Some(":pause") => {
            fs::write("paused", "")?;
            while fs::exists("paused")? {
                std::thread::sleep(Duration::from_millis(1));
            }
            Ok(())
        }
        _ => Ok(()),
    }
}
