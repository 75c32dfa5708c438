//! What summa reads and changes in `config.toml`: its MCP server, its limits, and approvals of hooks.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value};

use super::hooks_file::Slot;
use crate::hosts::connection::{Setup, read_settings};
use crate::platform;

/// How much of an output Codex gives the model, unless told otherwise.
pub const DEFAULT_OUTPUT_TOKENS: i64 = 10_000;
pub const OUTPUT_LIMIT: &str = "tool_output_token_limit";
const SERVER: [&str; 2] = ["mcp_servers", "summa"];
const APPROVALS: [&str; 2] = ["hooks", "state"];
/// The tools whose answers are long on purpose. They keep the default output limit when the general one is lowered.
const LONG_ANSWERS: [&str; 7] =
    ["search", "read", "lcm_find", "lcm_outline", "lcm_read", "lcm_continue", "lcm_summary_task"];

pub struct Config {
    pub path: PathBuf,
    pub before: Option<String>,
    document: DocumentMut,
}

impl Config {
    pub fn read(home: &Path) -> Result<Self> {
        let path = home.join("config.toml");
        let before = read_settings(&path)?;
        let untouched = |fault: &str| {
            format!("{} {fault}, so it is left as it is; correct it and try again", path.display())
        };
        let document: DocumentMut =
            before.as_deref().unwrap_or_default().parse().with_context(|| untouched("is not valid TOML"))?;
        let servers = document.get(SERVER[0]);
        let entries = [servers, servers.and_then(|servers| servers.get(SERVER[1]))];
        ensure!(
            entries.into_iter().flatten().all(Item::is_table_like),
            untouched("has `mcp_servers` that are not tables")
        );
        Ok(Self { path, before, document })
    }

    pub fn current() -> Option<Self> {
        Self::read(&super::home()?).ok()
    }

    /// With the byte order mark and the line endings that the file had, which the parser drops.
    pub fn text(&self) -> String {
        let (before, text) = (self.before.as_deref().unwrap_or_default(), self.document.to_string());
        if before.parse::<DocumentMut>().is_ok_and(|unchanged| unchanged.to_string() == text) {
            return before.to_owned();
        }
        let text =
            if before.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text };
        if before.starts_with('\u{feff}') { format!("\u{feff}{text}") } else { text }
    }

    pub fn get(&self, path: &[&str]) -> Option<&Item> {
        path.iter().try_fold(self.document.as_item(), |item, key| item.get(key))
    }

    /// Makes the tables on the way, and keeps the comments around a value that is there.
    pub fn set(&mut self, path: &[&str], new: impl Into<Value>) {
        let Some((key, tables)) = path.split_last() else { return };
        let Some(table) = self.table(tables) else { return };
        let mut new = new.into();
        match table.get_mut(key).and_then(Item::as_value_mut) {
            Some(old) if plain(old) == plain(&new) => {}
            Some(old) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            None => drop(table.insert(key, Item::Value(new))),
        }
    }

    fn table(&mut self, path: &[&str]) -> Option<&mut dyn TableLike> {
        let item = path.iter().try_fold(self.document.as_item_mut(), |item, key| {
            let mut table = Table::new();
            table.set_implicit(true);
            let new = if item.is_inline_table() {
                Item::Value(InlineTable::new().into())
            } else {
                Item::Table(table)
            };
            Some(item.as_table_like_mut()?.entry(key).or_insert(new))
        });
        item?.as_table_like_mut()
    }

    pub fn remove(&mut self, path: &[&str]) -> Option<Item> {
        self.get(path)?;
        let (key, tables) = path.split_last()?;
        self.table(tables)?.remove(key)
    }

    pub fn server_names(&self) -> Vec<String> {
        self.keys(&SERVER[..1])
    }

    pub fn keys(&self, path: &[&str]) -> Vec<String> {
        let table = self.get(path).and_then(Item::as_table_like);
        table.iter().flat_map(|table| table.iter()).map(|(key, _)| key.to_owned()).collect()
    }

    /// The server's entry as TOML, if there is one.
    pub fn server(&self) -> Option<String> {
        self.get(&SERVER)?.clone().into_value().ok().map(|entry| entry.to_string().trim().to_owned())
    }

    pub fn server_command(&self) -> Option<&str> {
        self.get(&SERVER)?.get("command")?.as_str()
    }

    pub fn add_server(&mut self, setup: &Setup) {
        let [servers, summa] = SERVER;
        self.set(&[servers, summa, "command"], setup.program.to_string_lossy().as_ref());
        self.set(&[servers, summa, "args"], Array::from_iter(["mcp"]));
        // The model sees the tools without a search, and calls them directly even when it uses scripts.
        self.set(&[servers, summa, "omit_tools_from"], Array::from_iter(["deferred", "code_mode"]));
        match &setup.custom_data_folder {
            Some(folder) => {
                self.set(&[servers, summa, "env", "SUMMA_DIR"], folder.to_string_lossy().as_ref())
            }
            None => drop(self.remove(&[servers, summa, "env", "SUMMA_DIR"])),
        }
        if self.output_tokens().is_some_and(|tokens| tokens < DEFAULT_OUTPUT_TOKENS) {
            for tool in LONG_ANSWERS {
                self.set(&[servers, summa, "tools", tool, "output_token_limit"], DEFAULT_OUTPUT_TOKENS);
            }
        }
    }

    /// Puts an entry from [`Self::server`] in the place of summa's, or none.
    pub fn restore_server(&mut self, earlier: Option<&str>) {
        self.remove(&SERVER);
        if let Some(entry) = earlier.and_then(|entry| entry.parse::<Value>().ok()) {
            self.set(&SERVER, entry);
        }
    }

    pub fn output_tokens(&self) -> Option<i64> {
        self.number(OUTPUT_LIMIT)
    }

    pub fn number(&self, key: &str) -> Option<i64> {
        self.get(&[key])?.as_integer()
    }

    /// Approvals are filed as `<file>:<event in snake case>:<group>:<handler>`.
    fn approval_key(&self, slot: &Slot) -> Option<String> {
        let hooks_file = self.path.with_file_name("hooks.json");
        let is_hooks_file = |file: &str| {
            Path::new(file) == hooks_file
                || platform::canonical(file.as_ref())
                    .is_ok_and(|file| platform::canonical(&hooks_file).is_ok_and(|own| own == file))
        };
        self.keys(&APPROVALS).into_iter().find(|key| {
            let [handler, group, event, file] = key.rsplitn(4, ':').collect::<Vec<_>>()[..] else {
                return false;
            };
            (group.parse(), handler.parse()) == (Ok(slot.group), Ok(slot.handler))
                && event.replace('_', "").eq_ignore_ascii_case(&slot.event)
                && is_hooks_file(file)
        })
    }

    pub fn is_approved(&self, slot: &Slot) -> bool {
        let approval = self.approval_key(slot).and_then(|key| self.get(&APPROVALS)?.get(key));
        approval.is_some_and(|approval| {
            approval.get("trusted_hash").is_some()
                && approval.get("enabled").and_then(Item::as_bool) != Some(false)
        })
    }

    pub fn drop_approval(&mut self, slot: &Slot) -> Option<(String, Item)> {
        let key = self.approval_key(slot)?;
        let approval = self.remove(&[APPROVALS[0], APPROVALS[1], &key])?;
        if self.keys(&APPROVALS).is_empty() {
            self.remove(&APPROVALS);
        }
        Some((key, approval))
    }

    /// Keeps the user's approval with a hook of theirs that has moved up in its event.
    pub fn move_approval(&mut self, from: &Slot, to: &Slot) -> Option<()> {
        let (key, approval) = self.drop_approval(from)?;
        let moved = format!("{}:{}:{}", key.rsplitn(3, ':').last()?, to.group, to.handler);
        self.table(&APPROVALS)?.insert(&moved, approval);
        Some(())
    }
}

/// A value without its quoting, spacing and comments.
fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.value().clone(),
        Value::Integer(number) => number.value().to_string(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join("\n"),
        other => other.to_string(),
    }
}
