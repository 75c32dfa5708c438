//! The fields of a transcript row that summa reads.

use crate::hosts::json::{Json, wire};

wire! {
    struct Row {
        "type" => kind: &'a str,
        "subtype" => subtype: &'a str,
        "uuid" => uuid: &'a str,
        "parentUuid" => parent: Json<'a>,
        "copyOf" => copy_of: Json<'a>,
        "sessionId" => session: &'a str,
        "agentId" => agent: Json<'a>,
        "isSidechain" => is_sidechain: Option<bool>,
        "timestamp" => timestamp: Json<'a>,
        "version" => version: &'a str,
        "cwd" => folder: Option<&'a str>,
        "gitBranch" => branch: &'a str,
        "message" => message: Body<'a>,
        "attachment" => attachment: Attachment<'a>,
        /// What a `system` or `queue-operation` row says.
        "content" => content: Json<'a>,
        "operation" => operation: &'a str,
        "isCompactSummary" => is_compact_summary: bool,
        "isApiErrorMessage" => is_api_error: bool,
        "sourceToolUseID" => source_call: Option<&'a str>,
        "planContent" => plan: Option<&'a str>,
        "toolUseResult" => details: Details<'a>,
        "toolDenialKind" => denial: &'a str,
        "permissionDecision" => permission: Permission<'a>,
        "userFeedback" => feedback: &'a str,
        "summary" => summary: Option<&'a str>,
        "customTitle" => custom_title: Option<&'a str>,
        "aiTitle" => ai_title: Option<&'a str>,
        "prUrl" => pull_request: Option<&'a str>,
        "leafUuid" => leaf: Json<'a>,
        "cutUuid" => cut: &'a str,
        "rewound" => rewound: bool,
        /// What a `progress` row reports.
        "data" => progress: Json<'a>,
    }

    /// How a row, or a queued prompt, says whom it comes from.
    struct Marks {
        "isMeta" => is_meta: bool,
        "isSidechain" => is_sidechain: bool,
        "rowSource" => row_source: &'a str,
        "promptSource" => prompt_source: &'a str,
        "commandMode" => command_mode: &'a str,
        "origin" => origin: Origin<'a>,
    }

    struct Origin {
        "kind" => kind: &'a str,
    }

    struct Body {
        "id" => id: &'a str,
        "model" => model: &'a str,
        "content" => content: Json<'a>,
        "usage" => usage: Usage<'a>,
    }

    struct Usage {
        "input_tokens" => input: Option<u64>,
        "cache_creation_input_tokens" => cache_write: u64,
        "cache_read_input_tokens" => cache_read: u64,
        "output_tokens" => output: u64,
        "cache_creation" => written_for: CacheWrites<'a>,
    }

    struct CacheWrites {
        "ephemeral_5m_input_tokens" => five_minutes: u64,
        "ephemeral_1h_input_tokens" => one_hour: u64,
    }

    struct Block {
        "type" => kind: &'a str,
        "thinking" => thinking: Option<&'a str>,
        "id" => id: Option<&'a str>,
        "name" => name: Option<&'a str>,
        "input" => input: Json<'a>,
        "tool_use_id" => call_id: Option<&'a str>,
        "content" => content: Json<'a>,
        "is_error" => is_error: bool,
    }

    struct Attachment {
        "type" => kind: Option<&'a str>,
        "prompt" => prompt: Json<'a>,
        "content" => content: Json<'a>,
        "filename" => filename: &'a str,
        "path" => path: &'a str,
        "skills" => skills: Json<'a>,
    }

    /// The host's own copy of a tool's result. Each tool has different fields.
    struct Details {
        "type" => kind: &'a str,
        "task" => task: Json<'a>,
        "stdout" => stdout: Option<&'a str>,
        "interrupted" => interrupted: bool,
        "backgroundTaskId" => background_task: Option<&'a str>,
        /// Given in place of an exit code that is no failure, such as grep's 1.
        "returnCodeInterpretation" => exit_meaning: Option<&'a str>,
        "plan" => plan: Option<&'a str>,
        "questions" => questions: Json<'a>,
        "answers" => answers: Json<'a>,
        "annotations" => annotations: Json<'a>,
    }

    struct Permission {
        "decision" => decision: &'a str,
        "source" => source: &'a str,
    }
}

impl Row<'_> {
    pub fn is_in_subagent(&self) -> bool {
        self.is_sidechain == Some(true)
    }

    /// Whether a version before this one wrote the row. `None` if the row does not say.
    pub fn is_older_than(&self, version: [u32; 3]) -> Option<bool> {
        let mut numbers = self.version.split(['.', '-', '+']).map(|number| number.parse().ok());
        Some([numbers.next()??, numbers.next()??, numbers.next()??] < version)
    }
}

impl Block<'_> {
    pub fn is_call(&self) -> bool {
        matches!(self.kind, "tool_use" | "server_tool_use" | "mcp_tool_use")
    }

    pub fn is_thinking(&self) -> bool {
        matches!(self.kind, "thinking" | "redacted_thinking")
    }
}
