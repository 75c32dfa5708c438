//! Stored Markdown as HTML that runs nothing and loads nothing.

use std::sync::LazyLock;

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, Event, HeadingLevel, Options, Parser, Tag, TagEnd, TextMergeStream};
use regex::Regex;

use super::Link;

/// One record or a range of them, such as `r12`, `r3-5` or, later in a list, `14`.
const CITED: &str = r"[rR]?([0-9]{1,9})(?: ?[-–] ?[rR]?[0-9]{1,9})?";
static RECORDS: LazyLock<Regex> = LazyLock::new(|| Regex::new(CITED).expect("the pattern is fixed"));
/// A list of cited records in brackets, such as `[r191, r203]` or `(r7)`.
static CITATION: LazyLock<Regex> = LazyLock::new(|| {
    let list = format!(r"[rR]{CITED}(?:(?:[,;] ?| |,? and ){CITED})*");
    Regex::new(&format!(r"\[{list}\]|\({list}\)")).expect("the pattern is fixed")
});

/// Tags stay text, an image becomes a link, and only links to the web are kept. Another link shows its target.
/// With a conversation's code, citations such as `[r12]` lead to its records.
pub fn render(text: &str, cited: Option<&str>) -> Markup {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    // `links` holds the closing markup of each link that is still open.
    let (mut links, mut in_code) = (Vec::new(), false);
    let events = TextMergeStream::new(Parser::new_ext(text, options)).filter_map(|event| {
        Some(match event {
            Event::Html(tags) | Event::InlineHtml(tags) => Event::Text(tags),
            Event::Start(Tag::HtmlBlock) => Event::Html("<p class=\"verbatim\">".into()),
            Event::End(TagEnd::HtmlBlock) => Event::Html("</p>".into()),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                let is_web = ["http://", "https://"].iter().any(|scheme| dest_url.starts_with(scheme));
                links.push(match is_web {
                    true => html! { (PreEscaped("</a>")) },
                    false => html! { " (" code { (dest_url.as_ref()) } ")" },
                });
                let address = html! { (dest_url.as_ref()) }.into_string();
                let tag = format!(
                    "<a href=\"{address}\" title=\"{address}\" rel=\"noreferrer\" target=\"_blank\">"
                );
                is_web.then(|| Event::Html(tag.into()))?
            }
            Event::End(TagEnd::Link | TagEnd::Image) => Event::Html(links.pop()?.into_string().into()),
            // Every stored heading becomes an `h4`, so that it does not disturb the page's own outline.
            Event::Start(Tag::Heading { .. }) => Event::Start(Tag::Heading {
                level: HeadingLevel::H4,
                id: None,
                classes: vec![],
                attrs: vec![],
            }),
            Event::End(TagEnd::Heading(_)) => Event::End(TagEnd::Heading(HeadingLevel::H4)),
            // An alignment would be an inline style, which the content security policy forbids.
            Event::Start(Tag::Table(columns)) => {
                Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
            }
            Event::SoftBreak => Event::HardBreak,
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => {
                in_code = !in_code;
                event
            }
            Event::Text(text) => match cited.filter(|_| !in_code && links.is_empty()) {
                Some(code) => Event::Html(with_citations(&text, code).into_string().into()),
                None => Event::Text(text),
            },
            other => other,
        })
    });
    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, events);
    // Code blocks and tables may scroll, so they must be focusable. Stored text is escaped, so it cannot match these
    // tags.
    let rendered =
        rendered.replace("<pre>", "<pre tabindex=\"0\">").replace("<table>", "<table tabindex=\"0\">");
    html! { .prose { (PreEscaped(rendered)) } }
}

/// The words of a Markdown text, without formatting and citations.
pub fn plain(text: &str) -> String {
    let mut words = String::new();
    for event in Parser::new(text) {
        match event {
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => {
                words += &text
            }
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link) | Event::Start(_) => {}
            _ => words.push(' '),
        }
    }
    CITATION.split(&words).map(str::trim_end).collect()
}

/// Plain text, in which citations lead to the records of the conversation with this code.
pub fn with_citations(text: &str, code: &str) -> Markup {
    let citations = CITATION.find_iter(text).map(|citation| citation.as_str()).chain([""]);
    html! {
        @for (before, citation) in CITATION.split(text).zip(citations) {
            (before)
            @for (index, cited) in RECORDS.captures_iter(citation).enumerate() {
                @if index > 0 { " " }
                a.citation href=(Link::record(code, cited[1].parse().unwrap_or(1))) { (&cited[0]) }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::render;

    #[test]
    fn nothing_stored_runs_or_loads() {
        let text = "<script>a()</script>\n\nb <img src=x onerror=a()> [c](javascript:a()) [d](//e.test) [f](purge)\n\
            ![g](https://e.test/\"onclick=\"a()) <javascript:a()>\n\n```\"><i>\n<i>\n```\n\n|h|\n|-:|\n|i|";
        let html = render(text, Some("#abc")).into_string();
        for forbidden in ["<script", "<img", "<i>", "\"onclick", "style="] {
            assert!(!html.contains(forbidden), "{forbidden} in {html}");
        }
        assert_eq!((html.matches("<a ").count(), html.matches("</a>").count()), (1, 1), "{html}");
        assert!(html.contains("&lt;script&gt;a()") && html.contains("href=\"https://e.test/"), "{html}");
    }

    #[test]
    fn plain_words_drop_formatting_and_citations() {
        assert_eq!(super::plain("- **Fixed** `a` [r1].\n- Ran it [r2]."), "Fixed a. Ran it.");
    }

    #[test]
    fn each_record_of_a_citation_has_its_own_link() {
        let html = render("A [r191, r203], b (r7; 9–r11 and R20), c [r1][r2], d [12] (3).", Some("#abc"))
            .into_string();
        let linked: Vec<_> =
            html.split("record=").skip(1).filter_map(|rest| rest.split('#').next()).collect();
        assert_eq!(linked, ["191", "203", "7", "9", "20", "1", "2"]);
    }

    #[test]
    fn citations_outside_code_lead_to_records() {
        let html = render("Fixed [r12] and [r3-5], not `[r7]`.", Some("#abc")).into_string();
        assert!(
            html.contains("record=12#r12\">r12</a>") && html.contains("record=3#r3\">r3-5</a>"),
            "{html}"
        );
        assert!(html.contains("<code>[r7]</code>"), "{html}");
    }
}
