#![allow(unused_variables)]

mod copies;
mod database;
mod rows;
mod store;
mod tools;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::Value;

use super::connection::{Connection, Plan, Setup, Status};
use super::hook::{HookEvent, HookReply, Hooks};
use super::writer::Writer;

pub struct Hermes;

fn home() -> Option<PathBuf> {
    super::connection::host_home("HERMES_HOME", ".hermes")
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
