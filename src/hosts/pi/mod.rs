#![allow(unused_variables)]

mod entries;
mod store;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::Value;

use super::connection::{Connection, Plan, Setup, Status};
use super::hook::{HookEvent, HookReply, Hooks};
use super::writer::Writer;

pub struct Pi;

fn home() -> Option<PathBuf> {
    super::connection::host_home("PI_CODING_AGENT_DIR", ".pi/agent")
}

/// Pi reads `~/` as the home folder, in settings and in tool calls.
fn expand_path(path: &str) -> PathBuf {
    path.strip_prefix("~/")
        .and_then(|rest| Some(crate::platform::home_dir()?.join(rest)))
        .unwrap_or_else(|| path.into())
}

impl Hooks for Pi {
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

impl Writer for Pi {
    fn writes_in_process(&self) -> bool {
        false
    }
}

impl Connection for Pi {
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
