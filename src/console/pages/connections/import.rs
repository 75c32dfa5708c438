//! Importing a host's history, or a path.

use std::mem::take;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use axum::response::Response;
use maud::{Markup, html};

use crate::archive::import::{ImportRequest, Imported};
use crate::config::project;
use crate::console::edits;
use crate::console::html::{Link, parts};
use crate::console::jobs::{Outcome, Tone};
use crate::console::pages::forget;
use crate::console::request::Request;
use crate::text::chars::counted;

const FAILED_FILES_SHOWN: usize = 10;
const FORGOTTEN: &str = "forgotten";
const BRING_BACK: &str = "Also bring back what was forgotten";

/// The form for importing a path. It keeps the typed path, so that one that failed can be corrected.
pub fn card(request: &Request, refusal: Option<&str>) -> Markup {
    let described = refusal.map(|_| "path-refusal".to_owned());
    let path = request.text("path").filter(|typed| !edits::is_bare_key(typed));
    let fields = html! {
        header { h2 { "Import from a path" } }
        p.faint {
            "Transcripts, a folder of them, a host's database, or a bundle from another machine. What is already archived is not added again."
        }
        label.stacked data-draft="import.path" data-changed[refusal.is_some()] {
            "File or folder"
            input name="path" value=[path] required placeholder="~/exports/laptop.summa" spellcheck="false"
                aria-describedby=[&described] autofocus[refusal.is_some()];
        }
        @if let Some(reason) = refusal { (parts::refusal(described, reason)) }
        label.choice {
            input.switch type="checkbox" role="switch" name=(FORGOTTEN) value="true" checked[request.text(FORGOTTEN).is_some()];
            (BRING_BACK)
        }
        footer { button { "Import" } }
    };
    parts::change_form("import", "card connection", fields)
}

pub fn host_button(host: &str) -> Markup {
    parts::change_form("import", "", html! { (parts::hidden("host", host)) button { "Import history" } })
}

/// The import that the form asks for. Any error concerns the path field.
pub fn asked(request: &Request) -> Result<ImportRequest> {
    let host = request.text("host").map(str::to_owned);
    let paths = if host.is_some() { Vec::new() } else { vec![existing(request.required("path")?)?] };
    Ok(ImportRequest {
        host,
        paths,
        include_forgotten: request.text(FORGOTTEN).is_some(),
        ..ImportRequest::default()
    })
}

/// Checks that the typed path exists. Quotes are stripped, since file managers add them to a copied path.
fn existing(typed: &str) -> Result<PathBuf> {
    let path = project::expand_home(Path::new(typed.trim().trim_matches(['"', '\''])));
    ensure!(path.is_absolute(), "give the whole path, or one that starts with ~");
    path.metadata().with_context(|| format!("cannot open {}", path.display()))?;
    Ok(path)
}

pub fn start(request: &Request, import: ImportRequest) -> Result<Response> {
    let jobs = request.jobs().clone();
    request.start("Importing", request.link_keeping("connections", &["path"]), move |archive| {
        let mut imported = archive.import(&import)?;
        let mut notes = failures(&imported);
        // These two counts are taken out of the headline, which would name command-line flags for them. The notes
        // report them instead.
        let (forgotten, not_erased) = (take(&mut imported.forgotten), take(&mut imported.not_erased));
        notes.extend((forgotten > 0).then(|| {
            let amount = counted(forgotten, "conversation");
            format!("Left out as forgotten earlier: {amount}. To undo that, import from a path with “{BRING_BACK}”.")
        }));
        notes.extend((not_erased > 0).then(|| {
            format!("Forgotten where the bundle came from, and still here: {}.", counted(not_erased, "record"))
        }));
        let next_step = (not_erased > 0).then(|| {
            let held = jobs.carried.hold(take(&mut imported.erasures));
            ("Erase them here too…", Link::to("forget").with(forget::CARRIED, held))
        });
        let (tone, opening) = match (imported.failed.is_empty(), archive.is_stopped()) {
            (_, true) => (Tone::Partial, "Stopped. "),
            (false, _) => (Tone::Failed, ""),
            _ if next_step.is_some() => (Tone::Partial, ""),
            _ => (Tone::Done, ""),
        };
        Ok(Outcome { tone, headline: format!("{opening}{imported}"), notes, next_step })
    })
}

fn failures(imported: &Imported) -> Vec<String> {
    let shown = imported.failed.iter().take(FAILED_FILES_SHOWN);
    let mut notes: Vec<_> = shown.map(|failed| format!("{}: {}", failed.path, failed.error)).collect();
    let unshown = imported.failed.len() - notes.len();
    notes.extend((unshown > 0).then(|| format!("`summa import` names the {}.", counted(unshown, "other"))));
    notes
}
