//! The patch format that begins with `*** Begin Patch`, which several hosts give to OpenAI's models.

use crate::model::Action;

pub fn action(patch: &str) -> Action {
    let paths = |verbs: &[&str]| {
        let headers = patch.lines().filter_map(|line| line.strip_prefix("*** ")?.split_once(": "));
        headers.filter(|(verb, _)| verbs.contains(verb)).map(|(_, path)| path.trim().to_owned()).collect()
    };
    Action::Change {
        edited: paths(&["Update File", "Delete File"]),
        created: paths(&["Add File", "Move to"]),
    }
}
