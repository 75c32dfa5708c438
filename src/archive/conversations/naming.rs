//! The names by which people and agents call a conversation.

use anyhow::{Result, bail};

use super::select::is_in_future;
use super::{ListRequest, describe, host_title, list};
use crate::archive::caller::Caller;
use crate::archive::projects::Projects;
use crate::config::project;
use crate::hosts;
use crate::model::ConversationId;
use crate::projections::catalog::{Catalog, Conversation};
use crate::projections::session_events::{Observation, wording};
use crate::text::chars;

const CANDIDATES_SHOWN: usize = 8;

/// The conversation that a code, a session id, `latest` or a host's name means; without one, the caller's own.
pub fn resolve(catalog: &Catalog, name: Option<&str>, caller: &Caller) -> Result<Conversation> {
    let exists = |conversation: &Conversation| conversation.opened || conversation.shown_records > 0;
    let Some(name) = name.map(str::trim).filter(|name| !name.is_empty()) else {
        return match caller.conversation.map(|id| catalog.conversation(id)).transpose()? {
            Some(Some(own)) if exists(&own) => Ok(own),
            Some(_) => bail!("nothing of this conversation is archived yet"),
            None => bail!(
                "summa cannot tell which conversation this is, so name one. {}",
                recent(catalog, caller)?
            ),
        };
    };
    let word = name.trim_start_matches('#').to_lowercase().replace([' ', '_'], "-");
    let host = hosts::format_called(&word).map(|format| format.name());
    if word == "latest" || host.is_some() {
        return latest(catalog, host, caller);
    }
    let mut matches = Vec::new();
    for format in hosts::formats() {
        matches.extend(catalog.conversation(ConversationId::new(format.name(), name, None))?.filter(exists));
    }
    if matches.is_empty() && (1..=16).contains(&word.len()) && word.chars().all(|c| c.is_ascii_hexdigit()) {
        matches = catalog.conversations_starting(&word)?.into_iter().filter(exists).collect();
        if let Some(exact) =
            matches.iter().find(|conversation| conversation.code.trim_start_matches('#') == word)
        {
            return Ok(exact.clone());
        }
    }
    let shown = chars::one_line(name, 60);
    match matches.len() {
        0 => bail!("no conversation is called {shown}. {}", recent(catalog, caller)?),
        1 => Ok(matches.remove(0)),
        many => bail!("{shown} matches {many} conversations; use one of:{}", candidates(&matches)),
    }
}

fn latest(catalog: &Catalog, host: Option<&str>, caller: &Caller) -> Result<Conversation> {
    let project = Some(caller.project.clone()).filter(|project| !project.is_empty());
    let mut others =
        list(catalog, &ListRequest { project, host: host.map(str::to_owned), ..ListRequest::default() })?;
    others.retain(|other| Some(other.id) != caller.conversation && !other.is_subagent());
    let here = project::resolved(&caller.folder);
    let mut asked = others.iter().filter(|other| has_request(catalog, other));
    // A date in the future says nothing of when the conversation was, so it counts only if nothing else does.
    let mut dated = asked.clone().filter(|other| !is_in_future(other));
    let in_folder = dated.clone().find(|other| project::resolved(other.folder.as_ref()) == here);
    match in_folder.or_else(|| dated.next()).or_else(|| asked.next()).or(others.first()) {
        Some(found) => Ok(found.clone()),
        None => {
            let of_host = host.map(|host| format!(" of {}", host_title(host))).unwrap_or_default();
            let other = if caller.conversation.is_some() { "other " } else { "" };
            bail!(
                "there is no {other}conversation{of_host} in {}. {}",
                caller.scope(false),
                recent(catalog, caller)?
            )
        }
    }
}

/// The project's newest conversations. Those of other projects are only counted.
fn recent(catalog: &Catalog, caller: &Caller) -> Result<String> {
    let linked = Projects::load(catalog)?.linked(&caller.project);
    let (here, elsewhere): (Vec<_>, Vec<_>) = list(catalog, &ListRequest::default())?
        .into_iter()
        .partition(|conversation| linked.contains(&conversation.project));
    Ok(match (here.is_empty(), elsewhere.len()) {
        (true, 0) => "The archive holds no conversation yet; `summa import` brings in earlier ones.".into(),
        (true, count) => format!(
            "Other projects have {}; `summa list --all-projects` (or lcm_find with all_projects) lists them.",
            chars::counted(count, "conversation")
        ),
        (false, _) => format!("The newest in this project:{}", candidates(&here)),
    })
}

fn candidates(conversations: &[Conversation]) -> String {
    conversations
        .iter()
        .take(CANDIDATES_SHOWN)
        .map(|conversation| format!("\n  {}", describe(conversation)))
        .collect()
}

/// Whether the conversation has a request. A bare command such as `/clear` counts only if the agent replied or acted.
fn has_request(catalog: &Catalog, conversation: &Conversation) -> bool {
    let requests = [&conversation.first_request, &conversation.inherited_request];
    let was_answered = || {
        let observations = catalog.observations(conversation.id, 1, conversation.records).unwrap_or_default();
        observations
            .iter()
            .any(|(_, observation)| matches!(observation, Observation::Replied(_) | Observation::Event(_)))
    };
    requests.into_iter().flatten().any(|request| !wording::is_bare_command(request) || was_answered())
}
