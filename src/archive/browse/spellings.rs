//! Finding a text as it stands in the archive in another letter case.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::archive::Archive;
use crate::archive::caller::Caller;
use crate::archive::search::{Mode, Request};

/// The most passages that are examined, newest first.
const PASSAGES: usize = 500;

pub fn other_spellings(archive: &Archive, text: &str) -> Result<BTreeSet<String>> {
    let query = format!("(?i){}", regex::escape(text));
    let request =
        Request { query, mode: Mode::Regex, all_projects: true, limit: Some(PASSAGES), ..Request::default() };
    let hits = archive.search(&Caller::default(), &request)?.hits;
    let found =
        hits.iter().flat_map(|hit| hit.marks.iter().filter_map(|mark| hit.text.get(mark.bytes.clone())));
    let is_other = |found: &&str| *found != text && found.to_lowercase() == text.to_lowercase();
    Ok(found.filter(is_other).map(str::to_owned).collect())
}
