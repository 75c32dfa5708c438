//! What a host tells summa as it runs, and what summa may answer.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use super::event;
use super::writer::{Answer, Job};
use crate::model::{Action, RequestUsage};

pub trait Hooks {
    /// `None` for an event that is understood and of no interest; an error for a malformed or unknown one.
    fn decode(&self, input: &Value) -> Result<Option<HookEvent>>;

    /// What to print for the event that `input` held, if anything.
    fn encode(&self, input: &Value, reply: &HookReply) -> Option<Value>;

    /// Returns once the event is there, for a hook that the host's plugin started ahead of it.
    /// The hook's time limit starts then.
    fn await_event(&self) {}

    /// Whether summa's tools go by their globally unique names here (`summa_read`) rather than under a server's name.
    fn has_native_tools(&self) -> bool;

    /// The variable that names the session in commands that the agent runs.
    fn session_variable(&self) -> &'static str;

    /// How many characters of a command's output the host's own shell tool would give the model.
    fn shell_output_chars(&self, output: &str, exit_code: i32) -> usize;

    /// Who makes an MCP call, if the client (by the name that it gave) is this host. `meta` is the call's `_meta`.
    fn mcp_caller(&self, _client: &str, _meta: &Value) -> Option<McpCaller> {
        None
    }

    /// Whether the agent works in a project whose files `save_file` may read by default.
    fn has_default_roots(&self) -> bool {
        true
    }
}

/// What an MCP call reveals of its caller. If hooks have seen a session in the server's parent process, that one is
/// preferred.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct McpCaller {
    pub session: Option<String>,
    pub subagent: Option<String>,
    pub folder: Option<PathBuf>,
}

/// Every event also makes summa capture the conversation's new rows.
#[derive(Clone, Debug, PartialEq)]
pub struct HookEvent {
    pub session: Session,
    pub moment: Moment,
}

/// `id` and `subagent` must equal those that `Store::sources` gives for the same conversation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Session {
    pub id: String,
    pub subagent: Option<String>,
    /// The host's project folder, else its working folder.
    pub folder: PathBuf,
    /// What relative paths in tool calls start from, if that differs.
    pub working_folder: Option<PathBuf>,
    /// The file that holds this conversation (the subagent's own, for one). It need not exist yet.
    pub transcript: Option<PathBuf>,
    pub model: Option<String>,
    /// The host's process, for a host whose MCP calls name no session.
    pub process: Option<u32>,
    pub context: ContextReport,
}

/// What a shim knows of the model's context. The transcript's usage fields stand in for what it leaves out.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default)]
pub struct ContextReport {
    /// The size of the next request.
    #[serde(deserialize_with = "event::tokens")]
    pub context_tokens: Option<u64>,
    #[serde(deserialize_with = "event::tokens")]
    pub window_tokens: Option<u64>,
    /// The size at which the host would compact by itself, where it does not ask summa first.
    #[serde(skip)]
    pub host_threshold: Option<u64>,
    /// The next request will have to write the whole prompt cache again.
    pub cache_expired: Option<bool>,
    /// When the host last sent a request just to keep the cache warm.
    pub cache_warmed_ms: Option<i64>,
    /// The requests since the last report, from a host whose transcript does not record them.
    pub requests: Vec<ReportedRequest>,
    /// Names a feature that a fold needs and that the shim did not find in this version of the host.
    pub lacks: Option<String>,
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
pub struct ReportedRequest {
    pub time_ms: i64,
    pub usage: RequestUsage,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Moment {
    /// The reply may hold `context` and a `user_notice`.
    Start(StartReason),
    /// The user sent a message. The reply may hold `context`.
    Prompt,
    /// A model call in the middle of a turn is next. The reply may hold `context`.
    Step,
    /// A file is about to be replaced whole. The reply may hold a `refusal`.
    BeforeWrite {
        path: String,
    },
    /// The reply may hold a `replacement`, `strip_images` and `context`.
    ToolDone(Box<ToolOutput>),
    /// The reply may hold `summaries_due`, and never holds text.
    TurnEnd,
    /// The host compacted, and cannot take text now: the restored state comes with the next reply that may hold `context`.
    Compacted,
    /// The event only triggers a capture of new rows.
    Sync,
    End,
    /// The reply holds a `takeover` and, for a fold, a `user_notice`. Without one, a host that was about to compact
    /// does so as usual, and a compaction that summa started is called off.
    Takeover(TakeoverRequest),
    /// The shim can call the model now. The reply may hold a `job`.
    SummaryWanted,
    /// The reply may hold the next `job`.
    SummaryWritten {
        batch_id: String,
        answer: Answer,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StartReason {
    New,
    /// A resume or a fork.
    Resumed,
    Compacted,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolOutput {
    pub call_id: String,
    pub tool: String,
    /// The call's name and arguments, as in `ToolCall::text`.
    pub call_text: String,
    /// From [`super::json::tool_call`], or with `Action::Summa` set in the same way.
    pub action: Action,
    /// The text as the hook got it. `None` for a shape that is unknown, or a tool whose output must stay whole.
    pub text: Option<String>,
    /// A file of the host's with the whole text, where `text` is only a part of it.
    pub whole_text_file: Option<PathBuf>,
    /// How many characters the model would get without summa, where the host cuts the output itself.
    pub host_chars: Option<usize>,
    /// The host dropped a part of the output for good, so `text` is not all of it.
    pub is_incomplete: bool,
    /// The length of a file that was read, as the host states it. `text` may hold only its first lines.
    pub file_lines: Option<usize>,
    pub exit_code: Option<i32>,
    pub delivery: Delivery,
    /// The host numbers the lines of a read file after the hook.
    pub host_numbers_lines: bool,
    /// It is an MCP result with images in it.
    pub has_images: bool,
}

/// What the host lets a hook do with an output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Delivery {
    #[default]
    Replaceable,
    /// It can only be stored. No saving is counted.
    Fixed,
    /// Like `Fixed`, but the model may get only a part, so the reply's `context` says where the whole is.
    FixedAndCut,
    /// The host cut a failed command's output before any hook, and the rest is lost.
    Lost,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TakeoverRequest {
    /// The model's context, oldest first, without the system prompt.
    pub messages: Vec<ContextMessage>,
    /// False if the shim asks only because of `compaction_due`. summa then checks again whether one is due.
    pub host_is_compacting: bool,
    pub instructions: Option<String>,
    pub context_tokens: Option<u64>,
    pub window_tokens: Option<u64>,
    /// Why this host cannot take a packet now, such as its version.
    pub obstacle: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ContextMessage {
    /// The `Message::id` of its row.
    pub id: Option<String>,
    pub tokens: u64,
    /// The host accepts it as the first message after the packet.
    pub may_start: bool,
    /// The ids of the tool calls that it makes, and of those that it answers.
    pub calls: Vec<String>,
    pub results: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HookReply {
    /// Takes the place of `ToolOutput::text`.
    pub replacement: Option<String>,
    /// The output's images become a short note.
    pub strip_images: bool,
    /// For the model.
    pub context: Option<String>,
    /// For the person.
    pub user_notice: Option<String>,
    pub refusal: Option<String>,
    pub takeover: Option<Takeover>,
    /// The shim should send [`Moment::Takeover`] before the next request: a fold would save more than it costs, or
    /// takeover's threshold is reached. This and the next two fields are set for `Start`, `Prompt`, `Step`, `TurnEnd`
    /// and `Sync`.
    pub compaction_due: bool,
    /// The fold is on, so summa answers the host's compactions.
    pub folds: bool,
    /// With takeover on, the context size in tokens that triggers it.
    pub takeover_threshold: Option<u64>,
    /// The shim should send [`Moment::SummaryWanted`], in the background.
    pub summaries_due: bool,
    pub job: Option<Job>,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Takeover {
    pub packet: String,
    /// The index of the first message that is kept. The shim drops the thinking blocks of the kept messages, since
    /// their signatures cover the replaced ones.
    pub keep_from: usize,
}
