//! The MCP server on stdio. It opens the archive for each call, and holds nothing in between.

mod dialog;
mod roots;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ErrorData, ListToolsResult, PaginatedRequestParams, ServerConfig,
};
use rmcp::service::{NotificationContext, RequestContext, ServerInitializeError};
use rmcp::{RoleServer, ServerHandler, ServiceExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::dialog::{Asked, Dialogs};
use self::roots::{Listed, Roots};
use crate::agent_tools::{self, Effect, Question, Reply, Tool};
use crate::archive::Archive;
use crate::hosts::HOSTS;

/// Returns when the client closes its end.
pub fn serve() -> Result<()> {
    crate::platform::use_one_heap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        match Server::default().serve(rmcp::transport::stdio()).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            running => Ok(running?.waiting().await.map(drop)?),
        }
    });
    // Do not wait for running calls: the client has gone, so nobody would get their answers.
    runtime.shutdown_background();
    outcome
}

#[derive(Default)]
struct Server {
    dialogs: Dialogs,
    roots: Roots,
}

/// One call, and what the client said about itself.
struct Request {
    tool: &'static Tool,
    arguments: Value,
    client: String,
    meta: Value,
    roots: Vec<PathBuf>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let info = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "summa", "version": env!("CARGO_PKG_VERSION") },
            "instructions": agent_tools::instructions(None),
        });
        typed(info).unwrap_or_default()
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let client = client_name(&context);
        let host = HOSTS.into_iter().find(|host| host.mcp_caller(&client, &Value::Null).is_some());
        Ok(ListToolsResult::with_all_items(typed(agent_tools::offered(host).map(describe).collect())?))
    }

    async fn on_roots_list_changed(&self, _context: NotificationContext<RoleServer>) {
        self.roots.forget();
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = agent_tools::find(&call.name)
            .map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        let (client, meta) = (client_name(&context), serde_json::to_value(&context.meta).unwrap_or_default());
        // Some known hosts say which folder they work in with the call. Only other clients are asked for their roots.
        let names_folder = HOSTS
            .iter()
            .any(|host| host.mcp_caller(&client, &meta).is_some_and(|told| told.folder.is_some()));
        let listed =
            if names_folder { Listed::Now(Vec::new()) } else { self.roots.list(&call, &context).await? };
        let roots = match listed {
            Listed::Now(roots) => roots,
            Listed::Later(response) => return Ok(*response),
        };
        let arguments = call.arguments.clone().unwrap_or_default().into();
        let request = Arc::new(Request { tool, arguments, client, meta, roots });
        let mut asked = self.dialogs.resume(&call);
        loop {
            let confirmed = match asked {
                None => None,
                Some(Asked::Confirmed(question)) => Some(question),
                Some(Asked::Unconfirmed(question)) => return answer(question.without_dialog(), true),
                Some(Asked::Later(response)) => return Ok(response),
            };
            asked = match run(request.clone(), confirmed).await {
                Ok(Reply::Question(question)) => Some(self.dialogs.ask(question, &context).await?),
                Ok(Reply::Text(text)) => return answer(text, false),
                Err(error) => {
                    return answer(crate::text::quote::for_agent(&format!("{error:#}")).into_owned(), true);
                }
            };
        }
    }
}

/// Runs the tool on a thread of its own, so that a long call holds up no other, and a panic ends only itself.
async fn run(request: Arc<Request>, confirmed: Option<Question>) -> Result<Reply> {
    let call = move || {
        let archive = Archive::open()?;
        let caller = archive.mcp_caller(&request.client, &request.meta, &request.roots);
        request.tool.call(&archive, &caller, &request.arguments, confirmed.as_ref())
    };
    let reply = tokio::task::spawn_blocking(call).await;
    tokio::task::spawn_blocking(crate::platform::release_free_memory);
    reply?
}

fn describe(tool: &Tool) -> Value {
    let annotations = match tool.effect {
        Effect::Reads => json!({ "readOnlyHint": true, "openWorldHint": false }),
        effect => json!({ "destructiveHint": effect == Effect::Erases, "openWorldHint": false }),
    };
    let mut described = json!({ "name": tool.name, "description": tool.description, "inputSchema": tool.schema(), "annotations": annotations });
    if tool.always_loaded {
        described["_meta"] = json!({ "anthropic/alwaysLoad": true });
    }
    described
}

/// The answer is text only. Some clients hide the text from the model when there is structured content too.
fn answer(text: String, is_error: bool) -> Result<CallToolResponse, ErrorData> {
    let result = json!({ "resultType": "complete", "content": [{ "type": "text", "text": text }], "isError": is_error });
    typed(result).map(CallToolResponse::Complete)
}

fn client_name(context: &RequestContext<RoleServer>) -> String {
    context.client_info().map(|client| client.name).unwrap_or_default()
}

fn typed<T: DeserializeOwned>(wire: Value) -> Result<T, ErrorData> {
    serde_json::from_value(wire).map_err(|error| ErrorData::internal_error(error.to_string(), None))
}
