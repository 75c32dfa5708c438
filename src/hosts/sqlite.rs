//! Read-only access to a host's SQLite database, which the host may be writing meanwhile.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::anyhow;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::model::Key;

pub fn is_database(path: &Path) -> bool {
    let mut magic = [0; 16];
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && &magic == b"SQLite format 3\0"
}

/// A connection that sees the database as it is now, for as long as it stays open.
pub fn snapshot(path: &Path) -> rusqlite::Result<Connection> {
    // Opening a pipe would wait for ever.
    if path.exists() && !path.is_file() {
        return Err(rusqlite::Error::InvalidPath(path.into()));
    }
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    connection.busy_timeout(Duration::from_secs(1))?;
    connection.execute_batch("BEGIN")?;
    connection.query_row("SELECT count(*) FROM sqlite_master", [], |_| Ok(()))?;
    Ok(connection)
}

/// Empty if there is no such table.
pub fn columns(connection: &Connection, table: &str) -> rusqlite::Result<Vec<String>> {
    let mut query = connection.prepare("SELECT name FROM pragma_table_info(?)")?;
    query.query_map([table], |row| row.get(0))?.collect()
}

/// For [`super::store::Store::revision`]. A database in WAL mode does not grow with a write, so this uses
/// the modification times of the database and its log. Two writes close together may get the same time, so the result
/// is `None` while either file has changed in the last seconds.
pub fn revision(path: &Path) -> Option<u64> {
    const COARSEST_TIMES: Duration = Duration::from_secs(2);
    let database = crate::platform::canonical(path).ok()?;
    let mut log = database.clone().into_os_string();
    log.push("-wal");
    let mut state = String::new();
    // An empty WAL file is ignored, since a mere reader can create one.
    for file in [database, log.into()].iter().flat_map(std::fs::metadata).filter(|file| file.len() > 0) {
        let modified = file.modified().ok()?;
        modified.elapsed().ok().filter(|age| *age > COARSEST_TIMES)?;
        state += &format!("{} {modified:?} ", file.len());
    }
    Some(Key::of(state).0)
}

/// `database` names it for a person, as in "Hermes' database".
pub fn explained(database: &str, error: rusqlite::Error) -> anyhow::Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            anyhow!("{database} is locked; the next turn or `summa import` reads it again")
        }
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen) => anyhow!(
            "cannot open {database} ({error}); SQLite needs to read it and to write in its folder, so import a copy"
        ),
        _ => anyhow!("cannot read {database}: {error}"),
    }
}
