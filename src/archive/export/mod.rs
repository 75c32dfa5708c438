//! Exports, and importing a bundle.
#![allow(unused_variables)]

use std::path::Path;

use anyhow::Result;

use super::Archive;
use super::import::{ImportRequest, Imported};

pub(super) fn is_bundle(path: &Path) -> bool {
    false
}

impl Archive {
    /// Called under the import lock. Adds what was new to `imported`.
    pub(super) fn import_bundle(
        &self,
        path: &Path,
        request: &ImportRequest,
        imported: &mut Imported,
    ) -> Result<()> {
        todo!()
    }
}
