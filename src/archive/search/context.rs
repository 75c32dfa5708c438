//! What makes sense of a hit: the result of a call, and the request behind a reply.

use serde::Serialize;

use super::Hit;
use crate::model::{Kind, Part, RecordNo};
use crate::projections::Snapshot;
use crate::projections::catalog::Conversation;
use crate::projections::session_events::{Importance, Observation};
use crate::text::chars;

const CONTEXT_CHARS: usize = 400;
/// A result is looked for within so many records of its call.
const RESULT_RECORDS: RecordNo = 200;
/// How many records back to look for a request, in widening steps, since most are near.
const REQUEST_RECORDS: [RecordNo; 3] = [40, 400, 4000];

#[derive(Clone, Debug, Default, Serialize)]
pub struct Context {
    #[serde(rename = "context")]
    pub text: Option<String>,
    #[serde(rename = "context_kind")]
    pub kind: Option<Kind>,
    #[serde(rename = "context_record")]
    pub record: Option<RecordNo>,
}

impl Context {
    pub(super) fn of(snapshot: &Snapshot, hit: &Hit) -> Self {
        let found = || {
            let conversation = snapshot.catalog.conversation(hit.conversation_id?).ok()??;
            match hit.kind {
                Kind::ToolCall => result(snapshot, &conversation, hit),
                Kind::Assistant => request(snapshot, &conversation, hit.record?),
                _ => None,
            }
        };
        found().unwrap_or_default()
    }

    fn new(kind: Kind, record: RecordNo, text: &str) -> Self {
        let text = chars::clip_middle(text.trim(), CONTEXT_CHARS).into_owned();
        Self { text: Some(text), kind: Some(kind), record: Some(record) }
    }

    pub fn role(&self) -> &'static str {
        if self.kind == Some(Kind::User) { "the user had asked" } else { "its result" }
    }
}

fn result(snapshot: &Snapshot, conversation: &Conversation, hit: &Hit) -> Option<Context> {
    let record = hit.record?;
    let parts = snapshot.parts(conversation, record);
    let calls: Vec<_> =
        parts.iter().filter_map(|part| if let Part::Call(call) = part { Some(call) } else { None }).collect();
    let call = calls.iter().find(|call| call.text.contains(hit.text.trim())).or(calls.first())?;
    // A host may write a result just before its call.
    let near = snapshot
        .catalog
        .entries(conversation.id, record.saturating_sub(4), record.saturating_add(RESULT_RECORDS))
        .ok()?;
    let early = near.iter().find(|entry| entry.record == record)?.answers;
    let answering = near.iter().filter(|entry| {
        Some(entry.record) == early
            || entry.record >= record && entry.answers.is_some_and(|call| call <= record)
    });
    answering.into_iter().find_map(|entry| {
        snapshot.parts(conversation, entry.record).iter().find_map(|part| match part {
            Part::Result(result) if result.call_id == call.id => {
                Some(Context::new(Kind::ToolResult, entry.record, result.output()))
            }
            _ => None,
        })
    })
}

/// A go-ahead such as "yes" says nothing, so the request before it is taken where there is one.
fn request(snapshot: &Snapshot, conversation: &Conversation, reply: RecordNo) -> Option<Context> {
    let path = conversation.path_to(reply);
    let mut nearest = None;
    for reach in REQUEST_RECORDS {
        let observations =
            snapshot.catalog.observations(conversation.id, reply.saturating_sub(reach), reply).ok()?;
        for (record, observation) in
            observations.iter().rev().filter(|(record, _)| path.iter().any(|range| range.contains(record)))
        {
            let Observation::Asked { text, whole, importance } = observation else { continue };
            let context =
                Context::new(Kind::User, *record, &if *whole { text.clone() } else { format!("{text}…") });
            if *importance > Importance::Chatter {
                return Some(context);
            }
            nearest.get_or_insert(context);
        }
        if reach >= reply {
            break;
        }
    }
    nearest
}
