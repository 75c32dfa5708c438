//! The words that every other module shares: ids, log records, messages, and summa's own markers.

pub mod codec;
mod ids;
pub mod markers;
mod message;
mod record;
mod row;
mod texts;
mod time;

pub use ids::{ConversationId, DocId, Key, RecordNo};
pub use message::{
    Action, Directive, Kind, Message, Note, Part, QuestionAnswered, Refuser, RequestUsage, Rewind, Shell,
    Standing, Task, TaskStatus, ToolCall, ToolResult,
};
pub use record::*;
pub use row::{CallKey, Row, RowKeys, RowPlace};
pub use texts::Texts;
pub use time::Time;
