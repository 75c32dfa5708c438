//! Who is asking: which host, conversation and project.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Archive;
use crate::config::{Settings, project};
use crate::hosts::hook::McpCaller;
use crate::hosts::{HOSTS, Host};
use crate::model::{ConversationId, DocId, Meta, Origin, Time, Usage, UsageKind};
use crate::platform;
use crate::projections::Snapshot;
use crate::projections::catalog::DocumentEntry;

#[derive(Clone, Default)]
pub struct Caller {
    pub host: Option<&'static dyn Host>,
    pub conversation: Option<ConversationId>,
    /// Empty when nothing tells the project.
    pub project: String,
    pub folder: PathBuf,
}

impl Caller {
    pub fn host_name(&self) -> &'static str {
        self.host.map_or("", |host| host.name())
    }

    pub fn is_excluded(&self, settings: &Settings) -> bool {
        settings.excludes(&self.project) || settings.excludes(&self.folder)
    }

    /// The caller's names for summa's `search` and `read` tools.
    pub fn lookup_tools(&self) -> (&'static str, &'static str) {
        lookup_tools(self.host)
    }

    /// What a lookup covers, in words.
    pub fn scope(&self, all_projects: bool) -> String {
        match self.project.as_str() {
            _ if all_projects => "all projects".into(),
            "" => "what was saved outside any project".into(),
            project => format!("project {project}"),
        }
    }
}

pub fn lookup_tools(host: Option<&dyn Host>) -> (&'static str, &'static str) {
    if host.is_some_and(|host| host.has_native_tools()) {
        ("summa_search", "summa_read")
    } else {
        ("search", "read")
    }
}

impl Archive {
    /// A person at a terminal, or an agent whose shell names its session. `chosen` is `--project`.
    pub fn terminal_caller(&self, chosen: Option<&Path>) -> Result<Caller> {
        let folder = std::env::current_dir().context("cannot tell the working folder")?;
        let sessions = HOSTS.into_iter().filter_map(|host| {
            let session =
                std::env::var(host.session_variable()).ok().filter(|session| !session.is_empty())?;
            Some((host, ConversationId::new(host.name(), &session, None)))
        });
        // A host started from another's shell inherits that one's variable too.
        let session =
            sessions.max_by_key(|(_, id)| self.session_state(*id).map(|state| state.capture.last_capture));
        let project = chosen.map_or_else(|| project::current(&folder), project::named);
        self.link_project(&project);
        Ok(Caller {
            host: session.map(|(host, _)| host),
            conversation: session.map(|(_, id)| id),
            project,
            folder,
        })
    }

    /// The caller of a plugin's tool. The folder and project that hooks saved for the session take precedence over
    /// `folder`.
    pub fn plugin_caller(
        &self,
        host: Option<&'static dyn Host>,
        session: Option<&str>,
        folder: Option<&Path>,
    ) -> Result<Caller> {
        let conversation =
            host.zip(session).map(|(host, session)| ConversationId::new(host.name(), session, None));
        let folder = folder.map_or_else(std::env::current_dir, std::path::absolute)?;
        Ok(self.caller(host, conversation, Some(folder)))
    }

    /// An MCP call, from the client's name, the call's `_meta` and the folders that the client lists as its roots.
    pub fn mcp_caller(&self, client: &str, meta: &serde_json::Value, roots: &[PathBuf]) -> Caller {
        let recognised = HOSTS.into_iter().find_map(|host| Some((host, host.mcp_caller(client, meta)?)));
        let (host, told) = recognised.map_or((None, McpCaller::default()), |(host, told)| (Some(host), told));
        let conversation = host.and_then(|host| {
            let named = told
                .session
                .map(|session| ConversationId::new(host.name(), &session, told.subagent.as_deref()));
            self.session_of_parent_process(host).or(named)
        });
        self.caller(host, conversation, told.folder.or_else(|| clients_folder(roots)))
    }

    fn caller(
        &self,
        host: Option<&'static dyn Host>,
        conversation: Option<ConversationId>,
        folder: Option<PathBuf>,
    ) -> Caller {
        let (project, folder) = match (conversation.and_then(|id| self.session_state(id)), folder) {
            (Some(state), _) => (state.project.clone(), state.folder()),
            (None, folder) => {
                let folder = folder.unwrap_or_default();
                (project::current(&folder), folder)
            }
        };
        self.link_project(&project);
        Caller { host, conversation, project, folder }
    }

    /// Records a host process's current conversation for its MCP server, since the session id that the server knows
    /// can go stale.
    pub(super) fn note_process(&self, host: &str, process: u32, id: ConversationId) -> Result<()> {
        let folder = self.folder.state().join("processes");
        platform::create_private_dir(&folder)?;
        let mut file = platform::private_file()
            .write(true)
            .create(true)
            .open(folder.join(format!("{host}-{process}")))?;
        Ok(std::io::Write::write_all(&mut file, id.to_string().as_bytes())?)
    }

    fn session_of_parent_process(&self, host: &dyn Host) -> Option<ConversationId> {
        let name = format!("{}-{}", host.name(), platform::parent_process()?);
        let digits = fs::read_to_string(self.folder.state().join("processes").join(name)).ok()?;
        u64::from_str_radix(&digits, 16).ok().map(ConversationId)
    }

    pub(super) fn forget_old_processes(&self) {
        for file in fs::read_dir(self.folder.state().join("processes")).into_iter().flatten().flatten() {
            let changed = file.metadata().and_then(|file| file.modified()).map(Time::from);
            if changed.is_ok_and(|changed| Time::now().0 - changed.0 > 7 * Time::DAY_MS) {
                let _ = fs::remove_file(file.path());
            }
        }
    }

    /// Subtracts the characters that an agent read back from the saving, if the record is or holds a shortened
    /// output.
    pub fn count_read_back(&self, caller: &Caller, snapshot: &Snapshot, doc_id: DocId, chars: usize) {
        self.count_reading(caller, snapshot, doc_id, chars, false);
    }

    /// Like `count_read_back`. If the output is a previewed file, the reading also counts toward lifting its
    /// overwrite guard.
    pub fn count_reading(
        &self,
        caller: &Caller,
        snapshot: &Snapshot,
        doc_id: DocId,
        chars: usize,
        reaches_end: bool,
    ) {
        let count = || -> Result<()> {
            let Some(entry) = stored_output(snapshot, doc_id)? else { return Ok(()) };
            let Origin::Output { host, tool, conversation, shortened: true, .. } = entry.document.origin
            else {
                return Ok(());
            };
            let (host, kind) = (host.unwrap_or_default(), UsageKind::ReadBack { chars: chars as u64 });
            self.count_usage(Usage { project: entry.document.project, conversation, host, tool, kind })?;
            let Some(id) = caller.conversation else { return Ok(()) };
            let mut session = self.session(id, super::HOOK_LOCK_WAIT)?;
            let mut previewed = session.state.files.previewed.iter_mut();
            let Some(file) =
                previewed.find(|file| file.rest.as_ref().is_some_and(|rest| rest.doc_id == entry.doc_id))
            else {
                return Ok(());
            };
            file.note_reading(chars as u64, reaches_end);
            session.save()
        };
        // A full disk must not keep the agent from reading.
        let _ = count();
    }
}

/// The document with this number, or the one whose text stands in the row with this number.
fn stored_output(snapshot: &Snapshot, doc_id: DocId) -> Result<Option<DocumentEntry>> {
    let catalog = &snapshot.catalog;
    if let Some(document) = catalog.document(doc_id)? {
        return Ok(Some(document));
    }
    let Some(Meta::Row(row)) = snapshot.log.get(doc_id)?.map(|record| record.meta) else { return Ok(None) };
    let output = catalog
        .entry(row.place.conversation, row.place.record)?
        .and_then(|entry| entry.outputs.first().copied());
    output.map_or(Ok(None), |(_, doc_id)| catalog.document(doc_id))
}

/// The folder in which the server was started, unless the client works elsewhere. Then it is the client's first root.
fn clients_folder(roots: &[PathBuf]) -> Option<PathBuf> {
    let roots: Vec<_> =
        roots.iter().map(|root| project::resolved(root)).filter(|root| may_be_project(root)).collect();
    let is_within =
        |at: &PathBuf| roots.is_empty() || roots.iter().any(|root| project::resolved(at).starts_with(root));
    std::env::current_dir().ok().filter(|at| may_be_project(at) && is_within(at)).or(roots.first().cloned())
}

/// Servers are also started in the home folder, the root or a plugin cache, which say nothing of the project.
fn may_be_project(folder: &Path) -> bool {
    let home = platform::home_dir().map(|home| project::resolved(&home));
    let names: Vec<_> = folder.iter().collect();
    let in_plugin_cache = names.windows(2).any(|pair| pair[0] == "plugins" && pair[1] == "cache");
    folder.parent().is_some() && Some(folder) != home.as_deref() && !in_plugin_cache
}
