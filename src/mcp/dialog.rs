//! Asks the user to confirm an erasure, in the way that the client's MCP version requires.
//!
//! Up to version 2025-11-25 the server sends a request during the call. From version 2026-07-28 the call returns the
//! question, and the client calls again with the answer.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{CallToolRequestParams, CallToolResponse, ErrorData, InputRequiredResult};
use rmcp::service::RequestContext;
use serde_json::{Value, json};

use super::typed;
use crate::agent_tools::Question;

const TIME_TO_ANSWER: Duration = Duration::from_secs(600);
const MOST_OPEN: usize = 16;
const FIELD: &str = "confirm";

pub enum Asked {
    Confirmed(Question),
    /// Declined, dismissed, or never shown. Clients do not tell these apart reliably.
    Unconfirmed(Question),
    Later(CallToolResponse),
}

/// The questions that await a second call. The client gets only a random, single-use name for each, so it cannot
/// forge or alter a question.
#[derive(Default)]
pub struct Dialogs(Mutex<VecDeque<(String, Question)>>);

impl Dialogs {
    pub async fn ask(
        &self,
        question: Question,
        context: &RequestContext<RoleServer>,
    ) -> Result<Asked, ErrorData> {
        let offered = &serde_json::to_value(context.client_capabilities()).unwrap_or_default()["elicitation"];
        if !offered.is_object() || (offered.get("url").is_some() && offered.get("form").is_none()) {
            return Ok(Asked::Unconfirmed(question));
        }
        // The field is required because some clients accept a form without one, and never show it to the user.
        let form = json!({
            "mode": "form",
            "message": question.message,
            "requestedSchema": {
                "type": "object",
                "properties": { FIELD: { "type": "boolean", "title": "Erase it for good" } },
                "required": [FIELD],
            },
        });
        if context.protocol_version().is_none_or(|version| version.has_initialize()) {
            let asking = context.peer.create_elicitation_with_timeout(typed(form)?, Some(TIME_TO_ANSWER));
            // A yes that comes after the call was cancelled confirms nothing.
            let answer = context.ct.run_until_cancelled(asking).await.filter(|_| !context.ct.is_cancelled());
            let answer = answer.and_then(|answer| serde_json::to_value(answer.ok()?).ok());
            return Ok(judge(question, &answer.unwrap_or_default()));
        }
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let name = blake3::Hash::from(random).to_string();
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        open.push_front((name.clone(), question));
        open.truncate(MOST_OPEN);
        let requests = typed(json!({ FIELD: { "method": "elicitation/create", "params": form } }))?;
        Ok(Asked::Later(InputRequiredResult::new(Some(requests), Some(name)).into()))
    }

    /// The answer that a second call carries, if it is to a question that is open.
    pub fn resume(&self, call: &CallToolRequestParams) -> Option<Asked> {
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let index = open.iter().position(|(name, _)| Some(name) == call.request_state.as_ref())?;
        let (_, question) = open.remove(index)?;
        Some(judge(
            question,
            call.input_responses.as_ref().and_then(|answers| answers.get(FIELD)).unwrap_or(&Value::Null),
        ))
    }
}

fn judge(question: Question, answer: &Value) -> Asked {
    match answer["action"] == "accept" && answer["content"][FIELD] == true {
        true => Asked::Confirmed(question),
        false => Asked::Unconfirmed(question),
    }
}
