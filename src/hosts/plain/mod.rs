//! JSON Lines of `{"role", "content", "timestamp"?}`, from any other tool.

mod rows;
mod wire;

use std::path::{Path, PathBuf};

use anyhow::Result;

use self::wire::Row;
use super::Profile;
use super::json::{self, Json};
use super::store::{Lines, Memory, Source, Store};
use crate::model::{Key, Message};
use crate::text::redact::format_1_row;

pub struct Plain;

impl Store for Plain {
    fn name(&self) -> &'static str {
        "plain"
    }

    fn title(&self) -> &'static str {
        "another tool"
    }

    fn profile(&self) -> &'static Profile {
        &Profile::USUAL
    }

    fn locations(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn recognises(&self, _path: &Path, rows: &[Json]) -> bool {
        rows.iter().map(|row| row.read::<Row>()).any(|row| row.role.is_some() && row.has_body())
    }

    /// The file's name and first row name the conversation, so it may move or grow and stay the same one.
    fn sources(&self, path: &Path) -> Result<Vec<Source>> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let rows = Lines::open_to_name(path)?.first_rows(20)?;
        let opening = rows.first().map(|row| row.root().to_string()).unwrap_or_default();
        let key = Key::of(format_1_row(opening.as_bytes())).to_string();
        Ok(vec![Source {
            path: path.to_owned(),
            session: format!("{name}-{}", &key[..8]),
            ..Source::default()
        }])
    }

    fn parse(&self, row: &[u8], _memory: &mut Memory) -> Message {
        json::translate_line(row, &["role"], |row, _| rows::translate(&row.read()))
    }
}
