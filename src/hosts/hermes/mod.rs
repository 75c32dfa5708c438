#![allow(unused_variables)]

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::Value;

use super::connection::{Connection, Plan, Setup, Status};
use super::hook::{HookEvent, HookReply, Hooks};
use super::store::{Memory, Source, Store};
use super::writer::Writer;
use crate::model::Message;

pub struct Hermes;

impl Store for Hermes {
    fn name(&self) -> &'static str {
        "hermes"
    }
    fn title(&self) -> &'static str {
        "Hermes"
    }
    fn locations(&self) -> Vec<PathBuf> {
        Vec::new()
    }
    fn recognises(&self, path: &Path, rows: &[Value]) -> bool {
        false
    }
    fn sources(&self, path: &Path) -> Result<Vec<Source>> {
        bail!("not built yet")
    }
    fn parse(&self, row: &[u8], memory: &mut Memory) -> Message {
        Message::not_understood()
    }
}

impl Hooks for Hermes {
    fn decode(&self, input: &Value) -> Result<Option<HookEvent>> {
        bail!("not built yet")
    }
    fn encode(&self, input: &Value, reply: &HookReply) -> Option<Value> {
        None
    }
    fn has_native_tools(&self) -> bool {
        false
    }
    fn session_variable(&self) -> &'static str {
        "NOT_BUILT_YET"
    }
}

impl Writer for Hermes {
    fn writes_in_process(&self) -> bool {
        false
    }
}

impl Connection for Hermes {
    fn is_installed(&self) -> bool {
        false
    }
    fn connect(&self, setup: &Setup) -> Result<Plan> {
        bail!("not built yet")
    }
    fn disconnect(&self, setup: &Setup) -> Result<Plan> {
        bail!("not built yet")
    }
    fn status(&self, setup: &Setup) -> Status {
        Status::default()
    }
    fn sample_output_event(&self, session: &str, folder: &Path, output: &str) -> Value {
        Value::Null
    }
}
