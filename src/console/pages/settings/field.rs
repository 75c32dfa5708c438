//! One setting as a form control, and back.

use anyhow::Result;
use maud::{Markup, html};

use super::groups::{Control, Field};
use crate::config::SettingsFile;
use crate::console::edits::{Sent, Shown, Unsaved};
use crate::console::html::{parts, words};
use crate::console::request::Request;

const CUSTOM: &str = "custom";

impl Field {
    pub fn sent(&self, request: &Request) -> Option<Sent> {
        let value = match (self.control, request.sent(self.key)?) {
            // An empty value would reset the setting, so an empty custom field is sent as `custom`, which is refused.
            (Control::Presets(_), CUSTOM) => request.text(&self.custom_name()).unwrap_or(CUSTOM),
            (_, sent) => sent,
        };
        let is_list = matches!(self.control, Control::Lines(_));
        Some(Sent { key: self.key.to_owned(), value: value.to_owned(), is_list })
    }

    fn custom_name(&self) -> String {
        format!("{}.{CUSTOM}", self.key)
    }

    pub fn render(&self, file: &SettingsFile, unsaved: &Unsaved) -> Result<Markup> {
        let variable = Some(file.get(self.key)?.source).filter(|source| source.starts_with("SUMMA_"));
        let shown = unsaved.shown(file, self.key)?;
        let takes_focus = shown.objection.is_some() && unsaved.is_sent(self.key);
        Ok(html! {
            fieldset.field.refused[shown.objection.is_some()] disabled[variable.is_some()] aria-labelledby={ (self.key) "-name" }
                data-draft=(self.key) data-changed[shown.is_changed()] {
                div {
                    label id={ (self.key) "-name" } for=(self.key) { (self.name) }
                    p { (self.help) }
                    @if let Some(variable) = variable { p { "Set by the variable " code { (variable) } "." } }
                }
                .control { (self.control(&shown, takes_focus)) (shown.was_field()) (shown.objection()) }
            }
        })
    }

    fn control(&self, shown: &Shown, takes_focus: bool) -> Markup {
        let (key, value, described) = (self.key, shown.value.as_str(), shown.objection_id());
        let invalid = described.as_ref().map(|_| "true");
        let input = |name: &str, value: &str, example: &str| {
            html! {
                input id=(key) name=(name) value=(value) placeholder=(example) spellcheck="false"
                    aria-invalid=[invalid] aria-describedby=[&described] autofocus[takes_focus];
            }
        };
        html! {
            @match self.control {
                Control::Switch => {
                    (parts::hidden(key, false))
                    input.switch id=(key) type="checkbox" role="switch" name=(key) value="true" checked[value == "true"]
                        aria-describedby=[&described] autofocus[takes_focus];
                }
                Control::Number(unit) => .measure { (input(key, value, "")) span { (unit) } },
                Control::Text(example) => (input(key, value, example)),
                Control::Lines(example) => textarea id=(key) name=(key) rows="2" placeholder=(example) spellcheck="false"
                    aria-invalid=[invalid] aria-describedby=[&described] autofocus[takes_focus] { (value) },
                Control::Choice(choices) => select id=(key) name=(key) aria-describedby=[&described] autofocus[takes_focus] {
                    @for (choice, name) in choices {
                        option value=(choice) selected[*choice == value] { (name) }
                    }
                },
                Control::Presets(presets) => {
                    @let is_custom = presets.iter().all(|preset| preset.to_string() != value);
                    .segments {
                        @for preset in presets {
                            label {
                                input type="radio" name=(key) value=(preset) checked[preset.to_string() == value];
                                (words::short(*preset))
                            }
                        }
                        label { input type="radio" name=(key) value=(CUSTOM) checked[is_custom]; "Custom" }
                    }
                    .measure.custom {
                        (input(&self.custom_name(), if value == CUSTOM { "" } else { value }, ""))
                        span { "tokens" }
                    }
                }
            }
        }
    }
}
