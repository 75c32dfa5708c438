//! Where a path lies with respect to a conversation's folder.

use super::commands::is_rooted;

pub fn relative<'a>(path: &'a str, folder: &str) -> &'a str {
    let inside = path.strip_prefix(folder).and_then(|rest| rest.strip_prefix(['/', '\\']));
    inside.filter(|_| !folder.is_empty()).unwrap_or(path)
}

/// Whether a command that named this folder, if any, ran within the conversation's.
pub fn is_in_folder(named: Option<&str>, folder: &str) -> bool {
    named.is_none_or(|named| {
        let is_above =
            folder.strip_prefix(named).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let from_home =
            named.strip_prefix('~').is_some_and(|rest| !rest.is_empty() && folder.ends_with(rest));
        let inner = relative(named, folder);
        is_above
            || from_home
            || !(is_rooted(inner) || inner.starts_with("..") || inner.contains("worktrees/"))
    })
}
