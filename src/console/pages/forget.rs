//! Forgetting: first what would go, then the erasure.

use anyhow::Result;
use axum::response::Response;
use maud::html;

use crate::archive::erase::Target;
use crate::console::html::{Link, Page, Section, parts};
use crate::console::jobs::Outcome;
use crate::console::request::Request;
use crate::model::DocId;

struct Choice {
    target: Target,
    /// The request's field that names it.
    field: &'static str,
    question: &'static str,
    cancel: Link,
    afterwards: Link,
}

fn text_choice(request: &Request) -> Result<Choice> {
    let (target, back) = (Target::Containing(request.required("text")?.to_owned()), Link::to("settings"));
    let question = "Forget every record that holds this text?";
    Ok(Choice { target, field: "text", question, cancel: back.clone(), afterwards: back })
}

fn choice(request: &Request) -> Result<Choice> {
    let list = Link::to("./");
    Ok(if let Some(doc_id) = request.number("id")?.map(DocId) {
        let (target, cancel, afterwards) =
            (Target::Doc(doc_id), Link::document(doc_id), Link::to("documents"));
        Choice { target, field: "id", question: "Forget this text?", cancel, afterwards }
    } else if let Some(project) = request.text("project") {
        let (target, cancel) = (Target::Project(project.to_owned()), list.clone().with("project", project));
        Choice { target, field: "project", question: "Forget this whole project?", cancel, afterwards: list }
    } else {
        let conversation = request.conversation(&request.archive()?.lookup()?)?;
        let (target, cancel) =
            (Target::Conversation(conversation.id), Link::conversation(&conversation.code));
        Choice { target, field: "code", question: "Forget this conversation?", cancel, afterwards: list }
    })
}

pub fn preview(request: &Request) -> Result<Response> {
    ask(request, &choice(request)?)
}

pub fn preview_text(request: &Request) -> Result<Response> {
    ask(request, &text_choice(request)?)
}

fn ask(request: &Request, choice: &Choice) -> Result<Response> {
    let plan = request.archive()?.plan_forget(&choice.target)?;
    if plan.forgotten == 0 {
        let nothing = Outcome::good("The archive holds nothing of it.", vec![plan.limits()]);
        return Ok(request.finish(choice.cancel.clone(), nothing));
    }
    let described = plan.to_string();
    let body = html! {
        form.card.dialog method="post" action="forget" {
            h1 { (choice.question) }
            @for (index, line) in described.lines().enumerate() {
                @if line.starts_with(' ') {
                    p.item { (line) }
                } @else {
                    p.faint[index > 0] { (parts::message(line)) }
                }
            }
            (parts::hidden(choice.field, request.required(choice.field)?))
            .actions { a.button href=(choice.cancel) { "Keep it" } button.danger.solid { "Forget for good" } }
        }
    };
    Ok(Page::new(Section::None, "Forget", body).respond(request))
}

pub fn start(request: &Request) -> Result<Response> {
    let choice = if request.sent("text").is_some() { text_choice(request) } else { choice(request) }?;
    erase(request, choice.target, choice.afterwards)
}

pub fn erase(request: &Request, target: Target, afterwards: Link) -> Result<Response> {
    request.start("Erasing", afterwards, move |archive| {
        let plan = archive.forget(&target)?;
        Ok(Outcome::good(
            format!("Erased {}.", plan.amount()),
            plan.limits().lines().map(str::to_owned).collect(),
        ))
    })
}
