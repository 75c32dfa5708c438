//! Tool calls that reach into an excluded folder from outside it.
//!
//! A command cannot be fully understood, so this errs toward leaving out: naming the folder is enough.

use std::path::Path;

use crate::config::Settings;
use crate::config::project::resolved_from;

/// A here-document may hold a whole file, and each word costs a look at the disk.
const MOST_WORDS: usize = 64;

/// Whether any word of a call's arguments is a path that leads into an excluded folder.
pub fn reaches_excluded(settings: &Settings, from: &Path, arguments: &str) -> bool {
    let words = arguments.split(|c: char| c.is_whitespace() || "\"'`;|&()<>=,".contains(c));
    let mut paths = words.filter(|word| word.contains(['/', '\\']) || *word == "..").take(MOST_WORDS);
    names_excluded(settings, arguments.as_bytes())
        || paths.any(|path| settings.excludes(resolved_from(from, path)))
}

/// Whether the text, which may be JSON, holds an excluded folder's full path.
pub fn names_excluded(settings: &Settings, text: &[u8]) -> bool {
    let spellings = settings.exclude_projects.iter().map(|folder| folder.to_string_lossy());
    spellings.flat_map(|path| [path.replace('\\', r"\\"), path.into_owned()]).any(|path| {
        let mut next_bytes = memchr::memmem::find_iter(text, &path).map(|at| text.get(at + path.len()));
        next_bytes.any(|next| next.is_none_or(|next| !next.is_ascii_alphanumeric() && !b"-_.".contains(next)))
    })
}
