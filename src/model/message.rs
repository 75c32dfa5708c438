//! What a transcript row means, in the same terms for every host. Derived on demand and never stored in the log.

use serde::{Deserialize, Serialize};

use super::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    User,
    Assistant,
    Thinking,
    ToolCall,
    ToolResult,
    System,
    Summary,
    Document,
}

impl Kind {
    pub const ALL: [Self; 8] = [
        Self::User,
        Self::Assistant,
        Self::Thinking,
        Self::ToolCall,
        Self::ToolResult,
        Self::System,
        Self::Summary,
        Self::Document,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Thinking => "thinking",
            Self::ToolCall => "tool_call",
            Self::ToolResult => "tool_result",
            Self::System => "system",
            Self::Summary => "summary",
            Self::Document => "document",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

/// One transcript row, translated. A row without parts is bookkeeping.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    pub parts: Vec<Part>,
    pub standing: Standing,
    pub time: Option<Time>,
    /// Recognises the row when its host's store is read again, even after the host rewrote it. Without one,
    /// the row's bytes serve. It need not be unique: equal keys are counted. It is stored, so it must never change.
    pub source_key: Option<String>,
    /// The id by which rewinds and takeover requests refer to this row, within its conversation.
    pub id: Option<String>,
    /// Equal for a message and all its copies, and for nothing else in any conversation of the host.
    /// The first row to bear it is the original; later ones are copies, and link a fork to its parent.
    pub identity: Option<String>,
    /// Shared by the rows of one model response, which are never separated.
    pub response: Option<String>,
    pub rewind: Option<Rewind>,
    /// The main model never saw this row, as with a call inside a script or a row of an inline subagent. It can still
    /// be read and searched.
    pub unseen: bool,
    /// The row is an inline subagent's, so its tasks and runs are not the conversation's.
    pub by_subagent: bool,
    pub shell: Shell,
    pub notes: Vec<Note>,
    /// The agent's working folder from this row on, if the row says.
    pub folder: Option<String>,
    /// What the row reports without holding a tool call, such as a command that the user typed or an attached file.
    pub uncalled: Vec<Action>,
    /// The host's name for a command that the user typed, and whose output comes in a later row.
    pub running: Option<String>,
    /// The calls of a subagent that a hidden row repeats.
    pub echoed_calls: Vec<ToolCall>,
    /// Set if the agent must go on following what this row says, however old it gets.
    pub directive: Option<Directive>,
    /// The first field that the row should have and lacks, or has in a form that cannot be read.
    /// The rest of the row is still translated.
    pub unread: Option<&'static str>,
}

impl Message {
    pub fn not_understood() -> Self {
        Self { standing: Standing::NotUnderstood, ..Self::default() }
    }

    pub fn is_understood(&self) -> bool {
        self.standing != Standing::NotUnderstood && self.unread.is_none()
    }

    /// Records `field` in `unread` unless it is `present`, so that a host's renaming of it is noticed.
    pub fn require(&mut self, present: bool, field: &'static str) {
        self.unread = self.unread.or((!present).then_some(field));
    }

    /// The value of a field that must be present. Without one it notes the field, and gives an empty value.
    pub fn required<T: Default>(&mut self, value: Option<T>, field: &'static str) -> T {
        self.require(value.is_some(), field);
        value.unwrap_or_default()
    }

    /// Adds a part. Once there are many, texts of one kind are joined, so a row of tiny blocks stays small.
    pub fn push(&mut self, part: Part) {
        const MANY: usize = 64;
        match (self.parts.len() >= MANY, self.parts.last_mut(), part) {
            (true, Some(Part::Assistant(text)), Part::Assistant(more))
            | (true, Some(Part::System(text)), Part::System(more))
            | (_, Some(Part::User(text)), Part::User(more)) => text.extend(["\n", &more]),
            (.., part) => self.parts.push(part),
        }
    }

    /// Records the files or folders whose contents the row holds.
    pub fn attach(&mut self, paths: impl IntoIterator<Item = String>) {
        self.uncalled.extend(paths.into_iter().map(|path| Action::Read { path, ranged: false }));
    }

    /// Records what the user answered, as their words.
    pub fn push_answers(&mut self, mut answers: Vec<QuestionAnswered>) {
        answers.retain(|given| !given.answer.trim().is_empty());
        if !answers.is_empty() {
            answers.iter().for_each(|given| self.push(Part::User(given.answer.clone())));
            self.directive = Some(Directive::Answers(answers));
        }
    }

    /// Records a request, unless the host gave no figures for it.
    pub fn push_request(&mut self, request: RequestUsage) {
        if request.input() > 0 {
            self.notes.push(Note::Request(request));
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standing {
    #[default]
    Original,
    /// Repeats an earlier row of the same conversation, in a way that `identity` cannot express.
    Copy,
    /// Broken, or of an unknown type. It is kept and counted.
    NotUnderstood,
}

/// Where the host's shell starts the command after this row.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shell {
    /// The row does not say. A host whose rows never do starts each command in the conversation's folder.
    #[default]
    Untold,
    At(String),
    /// It stays where the command left it.
    Kept,
    /// It stays too, but several agents use it at once, and their rows are not in the order of time.
    Shared,
}

/// This row does not follow the one before it; the rows in between were abandoned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rewind {
    /// It follows the latest row with this `id`, which may lie on a branch that was abandoned earlier.
    After(String),
    /// Like `After`, but ignored unless it abandons something that the user typed. In some hosts a row's parent link
    /// can skip rows although nothing was rewound.
    AfterIfPromptLost(String),
    /// Like `After`, where it is certain that rows were abandoned, and the target is on the current branch. If no row
    /// has the id, the target was therefore erased or never stored.
    BackTo(String),
    /// The latest row with this `id` is abandoned, along with the rows after it.
    Before(String),
    Start,
}

/// What a row tells about its conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note {
    Title(String),
    Branch(String),
    /// The host dropped older messages from the model's context here.
    Compacted,
    /// The history before this row is that of another session of the host, up to the row with `until_id` (else all of it).
    ForkOf {
        session: String,
        until_id: Option<String>,
    },
    /// The size of the model's context, as the host reported it.
    ContextTokens(u64),
    /// What one request to the model used. A host may put it on any row of the answer, or on a row after it.
    Request(RequestUsage),
    /// The host tied the conversation to the pull request at this URL.
    PullRequest(String),
    /// A hook stopped the prompt in the row before, so the agent did not act on it.
    PromptStopped,
}

/// The tokens of one model request, as the host recorded them. The three kinds of input do not overlap.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestUsage {
    /// Hosts may report a request several times. A report with the same id as an earlier one replaces it.
    pub id: Option<String>,
    pub model: Option<String>,
    pub uncached_input: u64,
    pub cache_write: u64,
    pub cache_read: u64,
    /// Thinking included.
    pub output: u64,
    /// How long what this request wrote to the cache stays there, where the host records it.
    pub cache_seconds: Option<u32>,
}

impl RequestUsage {
    /// The size of the context that was sent.
    pub fn input(&self) -> u64 {
        self.uncached_input.saturating_add(self.cache_write).saturating_add(self.cache_read)
    }
}

/// Something that the agent must keep following, other than a typed prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Directive {
    /// The agent's plan, which the user approved in this row. The string is empty if the row does not repeat the
    /// plan, which is then in the call that the row answers, or else in the agent's last reply.
    ApprovedPlan(String),
    /// What the user typed or chose when the agent asked. The row also has the answers as a [`Part::User`],
    /// if the row alone proves that they are the user's.
    Answers(Vec<QuestionAnswered>),
    /// The row's [`Part::System`] or [`Part::Result`] holds a skill or rules that the host loaded.
    Instructions,
    /// The text of a skill that came with the row's [`Part::User`], where no part holds it.
    InvokedSkill(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QuestionAnswered {
    /// Empty where the row does not repeat the question.
    pub question: String,
    pub answer: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// Only what the person typed.
    User(String),
    Assistant(String),
    Thinking(String),
    Call(ToolCall),
    Result(ToolResult),
    System(String),
    Summary(String),
}

impl Part {
    pub fn kind(&self) -> Kind {
        match self {
            Self::User(_) => Kind::User,
            Self::Assistant(_) => Kind::Assistant,
            Self::Thinking(_) => Kind::Thinking,
            Self::Call(_) => Kind::ToolCall,
            Self::Result(_) => Kind::ToolResult,
            Self::System(_) => Kind::System,
            Self::Summary(_) => Kind::Summary,
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::User(text)
            | Self::Assistant(text)
            | Self::Thinking(text)
            | Self::System(text)
            | Self::Summary(text) => text,
            Self::Call(call) => &call.text,
            Self::Result(result) => &result.text,
        }
    }

    pub fn into_text(self) -> String {
        match self {
            Self::User(text)
            | Self::Assistant(text)
            | Self::Thinking(text)
            | Self::System(text)
            | Self::Summary(text)
            | Self::Call(ToolCall { text, .. })
            | Self::Result(ToolResult { text, .. }) => text,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// The name and the arguments, readably.
    pub text: String,
    pub action: Action,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolResult {
    pub call_id: String,
    pub text: String,
    /// The call did not do what it was asked to. A refused call has this set too.
    pub failed: bool,
    /// The call never ran, because it was not allowed to.
    pub refused_by: Option<Refuser>,
    /// It went to the background, is still running or was interrupted, so nothing is known of its end.
    pub unfinished: bool,
    /// The host's name for a command that is still running, by which a later call asks for the rest.
    pub running: Option<String>,
    pub exit_code: Option<i32>,
    /// The host's own lines with which `text` begins.
    pub header: String,
    /// An [`Action::Write`] made a new file.
    pub created_file: bool,
    /// The id that the host gave to an [`Action::SetTask`] that had none.
    pub task_id: Option<String>,
}

impl ToolResult {
    /// The tool's own output, without the host's header.
    pub fn output(&self) -> &str {
        self.text.strip_prefix(&self.header).unwrap_or(&self.text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Refuser {
    User,
    /// A permission rule, a hook, or a question that nobody was there to answer.
    Rule,
}

/// What a tool call does, as far as summa cares.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Action {
    #[default]
    Other,
    Shell {
        command: String,
    },
    Read {
        path: String,
        ranged: bool,
    },
    Search {
        pattern: String,
    },
    /// Replaces a whole file.
    Write {
        path: String,
    },
    Change {
        edited: Vec<String>,
        created: Vec<String>,
    },
    /// Replaces the task list.
    SetTasks(Vec<Task>),
    /// Adds or updates one task. An empty id or subject is one that the call does not give.
    SetTask(Task),
    /// Adds or updates several tasks, each as [`Action::SetTask`] does.
    UpdateTasks(Vec<Task>),
    /// Calls one of summa's tools, by its short name.
    Summa(String),
    /// Waits for more from a command that an earlier result left running.
    Await {
        handle: String,
    },
}

impl Action {
    /// The handle of the command that the user typed last, where its output has a row of its own.
    pub const TYPED_COMMAND: &str = "!";
}

/// Stored in the log: never change it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    pub subject: String,
    pub status: Option<TaskStatus>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskStatus {
    Pending,
    InProgress,
    Done,
    Dropped,
}

impl TaskStatus {
    /// Reads any host's word for a status.
    pub fn named(word: &str) -> Self {
        match word {
            "in_progress" | "inProgress" | "active" => Self::InProgress,
            "completed" | "done" => Self::Done,
            "cancelled" | "canceled" | "deleted" => Self::Dropped,
            _ => Self::Pending,
        }
    }
}
