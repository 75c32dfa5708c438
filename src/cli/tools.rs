//! `summa mcp` and `summa tool`: the agent tools, for MCP clients and for native plugins.

use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};

use super::terminal::{print, print_exactly};
use crate::agent_tools::{self, Reply};
use crate::archive::Archive;
use crate::hosts::{self, json};
use crate::text::quote;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Serve the agent tools over MCP on stdin and stdout
    Mcp,
    /// Run one agent tool, with its arguments as JSON on stdin
    #[command(after_help = "Example:\n  echo '{\"query\": \"timeout\"}' | summa tool search")]
    Tool {
        #[arg(required_unless_present_any = ["list", "instructions"])]
        name: Option<String>,
        /// Print the tools as JSON
        #[arg(long, conflicts_with = "name")]
        list: bool,
        /// Print the text that tells an agent what summa's notes mean
        #[arg(long, conflicts_with_all = ["name", "list"])]
        instructions: bool,
        /// The calling host
        #[arg(long)]
        host: Option<String>,
        /// The calling session's id in that host
        #[arg(long, value_name = "ID", requires = "host")]
        session: Option<String>,
        /// The calling session's folder
        #[arg(long, value_name = "DIR")]
        cwd: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let Self::Tool { name, list, host, session, cwd, .. } = self else {
            return crate::mcp::serve().map(|()| ExitCode::SUCCESS);
        };
        let host = host.as_deref().map(hosts::host).transpose()?;
        let Some(name) = name else {
            let describe = |tool: &agent_tools::Tool| json!({ "name": tool.name_in(host), "description": tool.description, "parameters": tool.schema() });
            let tools = || agent_tools::offered(host).map(describe).collect::<Value>();
            return print(if list { tools().to_string() } else { agent_tools::instructions(host) });
        };
        let tool = agent_tools::find(&name)?;
        let mut input = Vec::new();
        std::io::stdin().read_to_end(&mut input)?;
        let arguments = if input.trim_ascii().is_empty() { Some(json!({})) } else { json::parse(&input) };
        let arguments = arguments.context("the arguments on stdin are not valid JSON")?;

        let archive = Archive::open()?;
        let caller = match (host, &cwd) {
            (None, None) => archive.terminal_caller(None)?,
            _ => archive.plugin_caller(host, session.as_deref(), cwd.as_deref())?,
        };
        let reply = tool.call(&archive, &caller, &arguments, None);
        match reply.map_err(|error| anyhow!("{}", quote::for_agent(&format!("{error:#}"))))? {
            Reply::Text(text) if std::io::IsTerminal::is_terminal(&std::io::stdout()) => print(text),
            Reply::Text(text) => print_exactly(text + "\n"),
            Reply::Question(question) => bail!("{}", question.without_dialog()),
        }
    }
}
