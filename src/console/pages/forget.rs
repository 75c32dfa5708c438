//! Forgetting: first a preview of what would be erased, then the erasure.

use anyhow::Result;
use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};

use crate::archive::browse::spellings::other_spellings;
use crate::archive::erase::{Plan, Target};
use crate::archive::error::NotFound;
use crate::console::html::{Link, Page, Section, parts};
use crate::console::jobs::Outcome;
use crate::console::request::Request;
use crate::model::DocId;

/// The field that asks for a purge.
pub const EVERYTHING: &str = "everything";
/// The field that names the erasures which an imported bundle carries.
pub const CARRIED: &str = "carried";
const PURGE: &str = "purge";
const NOTHING: &str = "The archive holds nothing of it.";

struct Choice {
    target: Target,
    /// The form field that the confirming request needs: the target, or for a purge the typed word.
    field: Markup,
    question: &'static str,
    cancel: Link,
    afterwards: Link,
}

fn text_choice(text: &str) -> Choice {
    let (target, back) = (Target::Containing(text.to_owned()), Link::to("settings").at("erase"));
    let question = "Forget every record that holds this text?";
    Choice { target, field: parts::hidden("text", text), question, cancel: back.clone(), afterwards: back }
}

fn purge_choice(refusal: Markup) -> Choice {
    let field = html! {
        label.stacked { span { "Type " code { (PURGE) } " to go ahead" } input name="word" required autofocus; }
        (refusal)
    };
    let (cancel, afterwards) = (Link::to("settings").at("erase"), Link::to("./"));
    Choice { target: Target::Everything, field, question: "Purge everything?", cancel, afterwards }
}

fn choice(request: &Request) -> Result<Choice> {
    let list = Link::to("./");
    Ok(if let Some(doc_id) = request.number("id")?.map(DocId) {
        let (target, field) = (Target::Doc(doc_id), parts::hidden("id", doc_id));
        let (cancel, afterwards) = (Link::document(doc_id), Link::to("documents"));
        Choice { target, field, question: "Forget this text?", cancel, afterwards }
    } else if let Some(number) = request.number(CARRIED)? {
        let gone = || {
            NotFound("an earlier console imported that bundle; import it again to see its erasures".into())
        };
        let target = Target::Carried(request.jobs().carried.get(number).ok_or_else(gone)?);
        let (field, back) = (parts::hidden(CARRIED, number), Link::to("connections"));
        let question = "Erase what was forgotten where the bundle came from?";
        Choice { target, field, question, cancel: back.clone(), afterwards: back }
    } else if let Some(project) = request.text("project") {
        let (target, field) = (Target::Project(project.to_owned()), parts::hidden("project", project));
        let cancel = list.clone().with("project", project);
        Choice { target, field, question: "Forget this whole project?", cancel, afterwards: list }
    } else {
        let conversation = request.conversation(&request.archive()?.lookup()?)?;
        let (target, field) =
            (Target::Conversation(conversation.id), parts::hidden("code", &conversation.code));
        let cancel = Link::conversation(&conversation.code);
        Choice { target, field, question: "Forget this conversation?", cancel, afterwards: list }
    })
}

pub fn preview(request: &Request) -> Result<Response> {
    let choice = if request.text(EVERYTHING).is_some() { purge_choice(html! {}) } else { choice(request)? };
    let plan = request.archive()?.plan_forget(&choice.target)?;
    if plan.is_empty() {
        return Ok(request.finish(choice.cancel, Outcome::partial(NOTHING, vec![plan.limits()])));
    }
    Ok(page(question(&choice, &plan, html! {})).respond(request))
}

/// The input for a text to forget. It is not masked, since that would hide a typing mistake.
pub fn text_field(text: &str) -> Markup {
    html! { .measure { input #text name="text" value=(text) required spellcheck="false"; button.danger { "Find" } } }
}

/// Space around a pasted text is dropped, and the same text in another letter case is offered too.
pub fn preview_text(request: &Request) -> Result<Response> {
    let (archive, text) = (request.archive()?, request.required("text")?.trim());
    let choice = text_choice(text);
    let plan = archive.plan_forget(&choice.target)?;
    // A search index that cannot be used must not stand in the way of an erasure.
    let spellings = other_spellings(&archive, text).unwrap_or_default();
    let again = html! {
        h1 { @if spellings.is_empty() { (NOTHING) } @else { "No record holds it in this letter case." } }
        label.stacked for="text" { "The text that was looked for" }
        (text_field(text))
        @for line in plan.limits().lines() { p.faint { (parts::message(line)) } }
        .actions { a.button href=(choice.cancel) { "Back" } }
    };
    let others = html! {
        h2 { "It is also stored in another letter case, which stays" }
        @for spelling in &spellings {
            .spelling { code.verbatim { (spelling) } button.danger name="text" value=(spelling) { "Find this" } }
        }
    };
    let body = html! {
        @match plan.forgotten + plan.files {
            0 => (parts::change_form("forget-text", "card dialog", again)),
            _ => (question(&choice, &plan, html! { p.item.mono.verbatim { (text) } })),
        }
        @if !spellings.is_empty() { (parts::change_form("forget-text", "card dialog", others)) }
    };
    Ok(page(body).respond(request))
}

fn page(body: Markup) -> Page {
    Page::new(Section::None, "Forget", body)
}

fn question(choice: &Choice, plan: &Plan, subject: Markup) -> Markup {
    let action = if matches!(choice.target, Target::Everything) { PURGE } else { "forget" };
    let wording = plan.to_string();
    let (items, remarks): (Vec<_>, Vec<_>) = wording.lines().partition(|line| line.starts_with(' '));
    let content = html! {
        h1 { (choice.question) }
        (subject)
        @for line in remarks.iter().take(1) { p { (parts::message(line)) } }
        @if !items.is_empty() { ul.item { @for item in items { li title=(item.trim()) { (item) } } } }
        @for line in remarks.iter().skip(1) { p.faint { (parts::message(line)) } }
        (choice.field)
        (parts::hidden("through", plan.through))
        .actions { a.button href=(choice.cancel) { "Keep it" } button.danger.solid { "Forget for good" } }
    };
    parts::change_form(action, "card dialog", content)
}

pub fn start(request: &Request) -> Result<Response> {
    let choice = if request.sent("text").is_some() {
        text_choice(request.required("text")?)
    } else {
        choice(request)?
    };
    erase(request, choice)
}

pub fn purge(request: &Request) -> Result<Response> {
    let choice = purge_choice(parts::refusal(None, "That is not the word `purge`. Nothing was erased."));
    if request.text("word").is_some_and(|word| word.trim().eq_ignore_ascii_case(PURGE)) {
        return erase(request, choice);
    }
    let plan = request.archive()?.plan_forget(&choice.target)?;
    Ok(page(question(&choice, &plan, html! {}))
        .with_status(StatusCode::UNPROCESSABLE_ENTITY)
        .respond(request))
}

fn erase(request: &Request, Choice { target, afterwards, .. }: Choice) -> Result<Response> {
    let through = DocId(request.number("through")?.unwrap_or(u64::MAX));
    request.start("Erasing", afterwards, move |archive| {
        let plan = archive.forget_shown(&target, through)?;
        let limits = plan.limits().lines().map(str::to_owned).collect();
        Ok(match plan.forgotten + plan.files {
            0 => Outcome::partial("There was nothing left to erase.", limits),
            _ => Outcome::done(format!("Erased {}.", plan.amount()), limits),
        })
    })
}
