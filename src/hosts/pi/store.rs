//! Where Pi keeps its sessions, and which conversation each file holds.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::wire::Row;
use super::{Pi, expand_path, home, rows};
use crate::hosts::Profile;
use crate::hosts::json::{self, Json, owned, string};
use crate::hosts::store::{Lines, Memory, Source, Store};
use crate::model::Message;

const NEWEST_FORMAT: u64 = 3;

impl Store for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn title(&self) -> &'static str {
        "Pi"
    }

    fn profile(&self) -> &'static Profile {
        &super::PROFILE
    }

    fn locations(&self) -> Vec<PathBuf> {
        let settings = home().and_then(|home| json::parse(&std::fs::read(home.join("settings.json")).ok()?));
        let chosen = [
            std::env::var("PI_CODING_AGENT_SESSION_DIR").ok(),
            settings.and_then(|settings| string(&settings["sessionDir"])),
        ];
        let chosen = chosen.into_iter().flatten().map(|folder| expand_path(&folder));
        // A relative folder is a different one in every project.
        home()
            .map(|home| home.join("sessions"))
            .into_iter()
            .chain(chosen.filter(|path| path.is_absolute()))
            .collect()
    }

    fn recognises(&self, _path: &Path, rows: &[Json]) -> bool {
        let is_message = |entry: &Row| entry.kind.as_str() == Some("message") && entry.message.role.is_some();
        rows.iter().map(|row| row.read::<Row>()).any(|entry| entry.is_header() || is_message(&entry))
    }

    fn sources(&self, path: &Path) -> Result<Vec<Source>> {
        let rows = Lines::open_to_name(path)?.first_rows(4)?;
        let header: Row = rows.iter().map(|row| row.root().read()).find(Row::is_header).unwrap_or_default();
        let version = header.version.unwrap_or(1);
        ensure!(
            version <= NEWEST_FORMAT,
            "{} is in version {version} of Pi's session format, and this summa reads up to {NEWEST_FORMAT}; \
             upgrade summa, then run `summa import`",
            path.display()
        );
        let named = || Some(path.file_stem()?.to_str()?.split_once("Z_")?.1.to_owned());
        let session = header.id.and_then(owned).or_else(named).with_context(|| {
            format!("{} names no Pi session, in its first line or its name", path.display())
        })?;
        let folder = owned(header.folder).map(PathBuf::from);
        Ok(vec![Source { path: path.to_owned(), session, folder, ..Source::default() }])
    }

    fn lacks_folder(&self, row: Json) -> bool {
        let row: Row = row.read();
        row.is_header() && row.folder.is_empty()
    }

    fn parse(&self, row: &[u8], memory: &mut Memory) -> Message {
        json::translate_line(row, &["type", "timestamp"], |entry, _| rows::translate(&entry.read(), memory))
    }
}
