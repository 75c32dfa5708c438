//! Saving settings from a form, which may have been open for a long time.
//!
//! Beside each control, a form carries the value that it showed. Only what differs from that is saved, and only
//! if the file still holds it. Values here are texts as the controls hold them, with a list's entries on lines.

use anyhow::Result;
use maud::{Markup, html};

use super::html::{parts, words};
use super::jobs::Outcome;
use super::request::Request;
use crate::archive::browse::limits;
use crate::config::{Listed, SettingsFile, looks_like_key};
use crate::setup::settings::{Refused, change};
use crate::text::chars::counted;
use crate::text::redact::Redactor;

/// The field in which the person agrees to the number of documents that a change erases.
pub const AGREED: &str = "erases";
const HIDDEN_KEY: &str = "(a key, which is not shown)";

/// What a form sent for one setting.
pub struct Sent {
    pub key: String,
    pub value: String,
    pub is_list: bool,
}

/// One setting, as its form is to show it.
#[derive(Clone, Default)]
pub struct Shown {
    pub key: String,
    pub value: String,
    /// The saved value from before the person's edit.
    pub was: String,
    pub objection: Option<String>,
}

/// A form that was sent and not saved. The default value stands for a page on which no form was sent.
#[derive(Default)]
pub struct Unsaved {
    fields: Vec<Shown>,
    /// How many documents saving would erase, if the person has yet to agree to that.
    pub erases: Option<u64>,
    pub has_conflict: bool,
}

impl Shown {
    pub fn is_changed(&self) -> bool {
        self.value != self.was
    }

    /// The hidden field that carries `was`. It belongs inside the form, beside the control.
    pub fn was_field(&self) -> Markup {
        parts::hidden(&was_name(&self.key), &self.was)
    }

    pub fn objection_id(&self) -> Option<String> {
        self.objection.as_ref().map(|_| format!("{}-refusal", self.key))
    }

    pub fn objection(&self) -> Markup {
        html! { @if let Some(reason) = &self.objection { (parts::refusal(self.objection_id(), reason)) } }
    }
}

impl Unsaved {
    pub fn is_sent(&self, key: &str) -> bool {
        self.fields.iter().any(|field| field.key == key)
    }

    /// What was typed for the setting, or else what is saved.
    pub fn shown(&self, file: &SettingsFile, key: &str) -> Result<Shown> {
        if let Some(typed) = self.fields.iter().find(|field| field.key == key) {
            return Ok(typed.clone());
        }
        let (value, fault) = (saved(file, key)?, file.fault(key));
        let objection = fault.map(|fault| {
            format!("The file holds a wrong value: {fault}. Save replaces it with what you see here.")
        });
        Ok(Shown { key: key.to_owned(), was: value.clone(), value, objection })
    }
}

/// Saves all that the person changed, or none of it.
pub fn save(request: &Request, form: Vec<Sent>, headline: String) -> Result<Result<Outcome, Unsaved>> {
    let (file, mut trial) = (SettingsFile::read(request.folder())?, SettingsFile::read(request.folder())?);
    let (mut unsaved, mut changes) = (Unsaved::default(), Vec::new());
    for Sent { key, value, is_list } in form {
        let (value, now) = (tidied(&value), saved(&file, &key)?);
        let was = request.sent(&was_name(&key)).map_or_else(|| tidied(&now), tidied);
        let is_changed = value != was && value != tidied(&now);
        if !is_changed && file.fault(&key).is_none() {
            continue;
        }
        let is_array = value.starts_with("[\"") && value.ends_with(']');
        let typed = match is_list && !value.is_empty() && !is_array {
            true => value.lines().collect::<toml_edit::Array>().to_string(),
            false => value.clone(),
        };
        let mut field = Shown { key: key.clone(), value, was, objection: None };
        if let Err(error) = trial.set(&key, &typed) {
            field.objection = Some(format!("{} Nothing was saved.", words::error(&error)));
            if may_be_key(&key, &field.value) {
                field.value.clone_from(&field.was);
            }
        } else if field.was != tidied(&now) {
            unsaved.has_conflict = true;
            field = in_conflict(field, now, is_list);
        }
        unsaved.fields.push(field);
        changes.push((key, typed));
    }
    if unsaved.fields.iter().any(|field| field.objection.is_some()) {
        return Ok(Err(unsaved));
    }
    let changes: Vec<_> = changes.iter().map(|(key, typed)| (key.as_str(), typed.as_str())).collect();
    let erases = limits::documents_lost(request.folder(), &changes)?;
    if erases > request.number(AGREED)?.unwrap_or(0) {
        return Ok(Err(Unsaved { erases: Some(erases), ..unsaved }));
    }
    let mut notes = match change(request.folder(), &changes) {
        Ok(notes) => notes,
        Err(error) => {
            let Refused { key, reason } = error.downcast()?;
            let refused = unsaved.fields.iter_mut().filter(|field| field.key == key);
            refused.for_each(|field| field.objection = Some(words::sentence(&reason)));
            return Ok(Err(unsaved));
        }
    };
    notes.extend((erases > 0).then(|| format!("This erases the text of {}.", counted(erases, "document"))));
    Ok(Ok(match trial.settings() {
        Err(_) => Outcome::partial("summa is out of action until another setting is mended.", notes),
        Ok(_) if changes.is_empty() => {
            Outcome::done("Nothing was changed here, so the saved values stay.", notes)
        }
        Ok(_) => Outcome::done(headline, notes),
    }))
}

/// The field to show when its setting was changed elsewhere after the page was opened. For a list the two edits are
/// merged, so that saving again undoes neither.
fn in_conflict(field: Shown, now: String, is_list: bool) -> Shown {
    let has = |list: &str, entry: &str| list.lines().any(|other| other == entry);
    let (value, advice) = if is_list {
        let kept = now.lines().filter(|entry| has(&field.value, entry) || !has(&field.was, entry));
        let added = field.value.lines().filter(|entry| !has(&field.was, entry) && !has(&now, entry));
        (kept.chain(added).collect::<Vec<_>>().join("\n"), "It now shows both changes".to_owned())
    } else {
        (
            field.value,
            if now.is_empty() { "It was unset".to_owned() } else { format!("It was set to `{now}`") },
        )
    };
    let objection = format!(
        "This was changed elsewhere after the page was opened, so nothing was saved. {advice}. Save again to keep what you see."
    );
    Shown { key: field.key, value, was: now, objection: Some(objection) }
}

fn was_name(key: &str) -> String {
    format!("{key}.was")
}

/// Trims the value, drops blank lines, and turns the CR LF that browsers send into LF.
fn tidied(value: &str) -> String {
    value.trim().lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>().join("\n")
}

fn may_be_key(key: &str, refused: &str) -> bool {
    let is_secret = looks_like_key(refused) || Redactor::builtin().text(refused) != refused;
    key.contains(".key_") || (is_secret && key != "redact_patterns")
}

/// The saved value as text. One of the wrong type, such as `"9000"` in quotes, is converted if possible.
fn saved(file: &SettingsFile, key: &str) -> Result<String> {
    let written = file.get(key)?;
    let meant = file.fault(key).and_then(|_| SettingsFile::reading(key, &written.typed()));
    Ok(as_text(&meant.unwrap_or(written)))
}

/// The setting as its control shows it. API keys are masked, since one may have been pasted where a variable's name,
/// a path or a URL belongs.
fn as_text(setting: &Listed) -> String {
    if let Some(entries) = setting.value.as_array() {
        return entries.iter().filter_map(|entry| entry.as_str()).collect::<Vec<_>>().join("\n");
    }
    let text = Redactor::builtin().text(&setting.typed()).into_owned();
    if is_bare_key(&text) { HIDDEN_KEY.to_owned() } else { text }
}

/// Whether the text looks like an API key. A path never counts, even if a name in it looks random.
pub fn is_bare_key(text: &str) -> bool {
    looks_like_key(text) && !text.contains(['/', '\\'])
}
