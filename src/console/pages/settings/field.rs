//! One setting as a form control, and back.

use anyhow::Result;
use maud::{Markup, html};

use super::groups::{Control, Field};
use crate::config::SettingsFile;
use crate::console::html::{parts, words};
use crate::console::request::Request;
use crate::text::redact::Redactor;

const CUSTOM: &str = "custom";

impl Field {
    /// The saved value, as its control holds it.
    pub fn saved(&self, file: &SettingsFile) -> Result<String> {
        let listed = file.get(self.key)?;
        let entries =
            listed.value.as_array().map(|entries| entries.iter().filter_map(|entry| entry.as_str()));
        Ok(self
            .masked(entries.map_or_else(|| listed.typed(), |entries| entries.collect::<Vec<_>>().join("\n"))))
    }

    /// A key may have been pasted where its name, its file or an address belongs.
    fn masked(&self, value: String) -> String {
        match self.control {
            Control::Text(_) => Redactor::builtin().text(&value).into_owned(),
            _ => value,
        }
    }

    /// What the form sent for it, in the form of [`Field::saved`].
    pub fn sent(&self, request: &Request) -> Option<String> {
        let sent = request.sent(self.key)?;
        Some(match self.control {
            // An empty custom value is refused, where it would otherwise bring back the default.
            Control::Presets(_) if sent == CUSTOM => {
                request.text(&self.custom_name()).map_or_else(|| CUSTOM.to_owned(), whole_number)
            }
            Control::Lines(_) => {
                sent.lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>().join("\n")
            }
            _ => sent.trim().to_owned(),
        })
    }

    /// A sent value, as `config set` takes it.
    pub fn typed(&self, sent: &str) -> String {
        match self.control {
            Control::Lines(_) if !sent.is_empty() => sent.lines().collect::<toml_edit::Array>().to_string(),
            _ => sent.to_owned(),
        }
    }

    fn custom_name(&self) -> String {
        format!("{}.{CUSTOM}", self.key)
    }

    /// `refusal` is set for the field that was refused; `sent` for every field of its form.
    pub fn render(&self, file: &SettingsFile, sent: Option<String>, refusal: Option<&str>) -> Result<Markup> {
        let variable = Some(file.get(self.key)?.source).filter(|source| source.starts_with("SUMMA_"));
        // What was refused as a variable's name is most likely the key itself.
        let sent = sent.filter(|_| refusal.is_none() || !self.key.ends_with("key_env"));
        let value = sent.map_or_else(|| self.saved(file), |sent| Ok(self.masked(sent)))?;
        Ok(html! {
            fieldset.field.refused[refusal.is_some()] disabled[variable.is_some()] aria-labelledby={ (self.key) "-name" } {
                div {
                    label id={ (self.key) "-name" } for=(self.key) { (self.name) }
                    p { (self.help) }
                    @if let Some(variable) = variable { p { "Set by the variable " code { (variable) } "." } }
                }
                .control {
                    (self.control(&value, refusal.is_some()))
                    @if let Some(reason) = refusal {
                        p.refusal id="refusal" role="alert" {
                            (parts::message(&words::sentence(reason))) " Nothing was saved."
                        }
                    }
                }
            }
        })
    }

    fn control(&self, value: &str, is_refused: bool) -> Markup {
        let key = self.key;
        let (invalid, described) = (is_refused.then_some("true"), is_refused.then_some("refusal"));
        let input = |name: &str, value: &str, example: &str| {
            html! {
                input id=(key) name=(name) value=(value) placeholder=(example) spellcheck="false" autocomplete="off"
                    aria-invalid=[invalid] aria-describedby=[described] autofocus[is_refused];
            }
        };
        html! {
            @match self.control {
                Control::Switch => {
                    (parts::hidden(key, false))
                    input.switch id=(key) type="checkbox" role="switch" name=(key) value="true" checked[value == "true"];
                }
                Control::Number(unit) => .measure { (input(key, value, "")) span { (unit) } },
                Control::Text(example) => (input(key, value, example)),
                Control::Lines(example) => textarea id=(key) name=(key) rows="2" placeholder=(example) spellcheck="false"
                    aria-invalid=[invalid] aria-describedby=[described] autofocus[is_refused] { (value) },
                Control::Choice(choices) => select id=(key) name=(key) {
                    @for (choice, name) in choices {
                        option value=(choice) selected[*choice == value] { (name) }
                    }
                },
                Control::Presets(presets) => {
                    @let is_custom = presets.iter().all(|preset| preset.to_string() != value);
                    .segments {
                        @for preset in presets {
                            label {
                                input type="radio" name=(key) value=(preset) checked[preset.to_string() == value]; (words::short(*preset))
                            }
                        }
                        label { input type="radio" name=(key) value=(CUSTOM) checked[is_custom]; "Custom" }
                    }
                    .measure.custom {
                        (input(&self.custom_name(), if value == CUSTOM { "" } else { value }, "")) span {
                            "tokens"
                        }
                    }
                }
            }
        }
    }
}

/// Reads `650K` and `650,000`, as the presets beside it are written.
fn whole_number(typed: &str) -> String {
    let digits = typed.trim().replace([',', ' '], "");
    digits.strip_suffix(['k', 'K']).map_or(digits.clone(), |thousands| format!("{thousands}000"))
}
