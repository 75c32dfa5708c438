//! Asks the client which folders it works in. Many start the server somewhere else, such as in `/`.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{CallToolRequestParams, CallToolResponse, ErrorData, InputRequiredResult};
use rmcp::service::RequestContext;
use serde_json::{Value, json};

use super::typed;

const TIME_TO_ANSWER: Duration = Duration::from_secs(5);
/// The name of the client's capability. It also keys the request for roots, and marks a call that awaits them.
const NAME: &str = "roots";

pub enum Listed {
    Now(Vec<PathBuf>),
    /// The client is to call again with its answer.
    Later(Box<CallToolResponse>),
}

/// The client's last answer.
#[derive(Default)]
pub struct Roots(Mutex<Option<Vec<PathBuf>>>);

impl Roots {
    pub async fn list(
        &self,
        call: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<Listed, ErrorData> {
        if !serde_json::to_value(context.client_capabilities()).unwrap_or_default()[NAME].is_object() {
            return Ok(Listed::Now(Vec::new()));
        }
        let known = self.last().clone();
        let answer = if context.protocol_version().is_none_or(|version| version.has_initialize()) {
            if let Some(known) = known {
                return Ok(Listed::Now(known));
            }
            #[expect(deprecated, reason = "the protocol has no other way to learn a client's folders")]
            match tokio::time::timeout(TIME_TO_ANSWER, context.peer.list_roots()).await {
                Ok(Ok(answer)) => serde_json::to_value(answer).unwrap_or_default(),
                Ok(Err(_)) => return Ok(Listed::Now(Vec::new())),
                // This is kept as an empty list, so that a client which never answers delays only one call.
                Err(_) => Value::Null,
            }
        } else {
            // From MCP version 2026-07-28 a client does not announce changes, so every new call asks.
            match (call.input_responses.as_ref().and_then(|answers| answers.get(NAME)), &call.request_state) {
                (Some(answer), _) => answer.clone(),
                (None, Some(state)) if state == NAME => Value::Null,
                (None, Some(_)) => return Ok(Listed::Now(known.unwrap_or_default())),
                (None, None) => {
                    let requests = typed(json!({ NAME: { "method": "roots/list" } }))?;
                    return Ok(Listed::Later(Box::new(
                        InputRequiredResult::new(Some(requests), Some(NAME.into())).into(),
                    )));
                }
            }
        };
        Ok(Listed::Now(self.last().insert(folders(&answer)).clone()))
    }

    pub fn forget(&self) {
        *self.last() = None;
    }

    fn last(&self) -> MutexGuard<'_, Option<Vec<PathBuf>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The roots that are folders on this machine.
fn folders(answer: &Value) -> Vec<PathBuf> {
    let uris = answer["roots"].as_array().into_iter().flatten().filter_map(|root| root["uri"].as_str());
    let folder = |uri: &str| {
        // Some clients send a plain path, or do not escape it. Parsed, `C# tools` would lose its end.
        let unescaped = Some(PathBuf::from(uri.strip_prefix("file://").unwrap_or(uri)));
        let url = url::Url::parse(uri).ok().filter(|url| url.scheme() == "file");
        let paths = [
            url.as_ref().filter(|url| url.fragment().is_none()).and_then(|url| url.to_file_path().ok()),
            unescaped,
        ];
        paths.into_iter().flatten().find(|path| path.is_absolute() && path.is_dir())
    };
    uris.filter_map(folder).collect()
}

#[cfg(all(test, unix))]
#[test]
fn a_root_is_found_whether_or_not_its_client_escaped_it() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("C# tools");
    std::fs::create_dir(&folder).unwrap();
    for uri in [url::Url::from_file_path(&folder).unwrap().into(), format!("file://{}", folder.display())] {
        assert_eq!(folders(&json!({"roots": [{"uri": uri}]})), std::slice::from_ref(&folder));
    }
}
