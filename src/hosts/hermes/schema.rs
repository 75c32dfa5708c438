//! The columns of `state.db` that summa reads. Most releases add some, so a column may be absent because the store is
//! old. It counts as renamed if the store has a column from a later release, and its table has one that summa does
//! not know.

use anyhow::{Result, ensure};

use self::Need::{Always, Detail, Sense};
use self::Table::{Messages, Sessions};

#[derive(Clone, Copy, PartialEq)]
enum Table {
    Sessions,
    Messages,
}

#[derive(Clone, Copy, PartialEq)]
enum Need {
    /// No store can be read without it.
    Always,
    /// Without it, rows would be stored in the wrong project or against an exclusion, or be misread.
    Sense,
    /// Without it, only a detail is missing.
    Detail,
}

/// Each group starts with the first release on PyPI that has it: 16 stands for 0.16.
const COLUMNS: &[(u32, Table, Need, &[&str])] = &[
    (13, Sessions, Always, &["id", "parent_session_id", "started_at", "ended_at", "end_reason"]),
    (13, Sessions, Detail, &["source", "model", "model_config", "title"]),
    (13, Messages, Always, &["id", "session_id", "role", "content", "timestamp"]),
    (13, Messages, Sense, &["tool_calls", "tool_call_id"]),
    (13, Messages, Detail, &["tool_name", "reasoning", "reasoning_content"]),
    (16, Sessions, Sense, &["cwd"]),
    (16, Messages, Sense, &["active"]),
    (18, Sessions, Detail, &["git_branch"]),
    (18, Messages, Sense, &["compacted"]),
    (19, Messages, Detail, &["api_content"]),
];
/// A column of `sessions` whose name has one of these in it may have taken the place of `cwd`.
const FOLDER_WORDS: [&str; 4] = ["cwd", "dir", "folder", "workspace"];

pub struct Schema {
    sessions: Vec<String>,
    messages: Vec<String>,
}

impl Schema {
    /// Fails unless the tables have what it takes to store their rows correctly.
    pub fn known(sessions: Vec<String>, messages: Vec<String>) -> Result<Self> {
        let schema = Self { sessions, messages };
        let mut lacking = [schema.lacking(Always), schema.lacking(Sense)].concat();
        // These two came together, so even in the oldest store one of them shows that the other was renamed.
        let pair = ["tool_calls", "tool_call_id"];
        if lacking.is_empty()
            && schema.has_unknown(Messages)
            && pair.iter().any(|name| schema.has(Messages, name))
        {
            lacking.extend(pair.into_iter().filter(|name| !schema.has(Messages, name)));
        }
        ensure!(
            lacking.is_empty(),
            "its tables are not those of a Hermes store that this summa knows, as they lack `{}`; \
             if a newer Hermes wrote it, upgrade summa, then run `summa import`",
            lacking.join("`, `")
        );
        Ok(schema)
    }

    /// The renamed columns that the store is read without.
    pub fn lacking_details(&self) -> Vec<&'static str> {
        self.lacking(Detail)
    }

    /// What to select from `sessions AS own` for a [`super::wire::SessionRow`], each item followed by a comma.
    pub fn session_columns(&self) -> String {
        let known = columns().filter(|&(_, table, _, name)| table == Sessions && self.has(table, name));
        let known: String = known.map(|(.., name)| format!("own.{name}, ")).collect();
        // Hermes migrates by adding columns. So after a rename, a store that already had `cwd` keeps it, unfilled.
        let others = (self.sessions.iter())
            .filter(|name| *name != "cwd" && FOLDER_WORDS.iter().any(|word| name.contains(word)))
            .map(|name| format!("own.\"{}\", ", name.replace('"', "\"\"")));
        format!("{known}coalesce({}NULL, NULL) AS other_folder, ", others.collect::<String>())
    }

    fn lacking(&self, need: Need) -> Vec<&'static str> {
        let present = columns().filter(|&(_, table, _, name)| self.has(table, name));
        let newest = present.map(|(since, ..)| since).max().unwrap_or_default();
        let expected = columns().filter(|&(since, table, own, _)| {
            own == need && (need == Always || since < newest && self.has_unknown(table))
        });
        expected.filter(|&(_, table, _, name)| !self.has(table, name)).map(|(.., name)| name).collect()
    }

    fn has(&self, table: Table, name: &str) -> bool {
        self.names(table).iter().any(|column| column == name)
    }

    fn has_unknown(&self, table: Table) -> bool {
        let is_known = |column: &String| columns().any(|(_, own, _, name)| own == table && name == column);
        !self.names(table).iter().all(is_known)
    }

    fn names(&self, table: Table) -> &[String] {
        if table == Sessions { &self.sessions } else { &self.messages }
    }
}

fn columns() -> impl Iterator<Item = (u32, Table, Need, &'static str)> {
    COLUMNS
        .iter()
        .flat_map(|&(since, table, need, names)| names.iter().map(move |name| (since, table, need, *name)))
}
