//! A web page as the text that a reader sees.

use html2text::render::TrivialDecorator;

use super::Unreadable;

/// Wide enough that no paragraph is wrapped, so that a phrase stays on one line.
const WIDTH: usize = 1 << 20;

pub(super) fn opens_a_page(start: &[u8]) -> bool {
    let encoding = super::wide::clear(start).unwrap_or(encoding_rs::UTF_8);
    let start = encoding.decode(start).0.trim_start().to_ascii_lowercase();
    start.starts_with("<!doctype html") || start.starts_with("<html")
}

pub(super) fn text(source: &str) -> Result<String, Unreadable> {
    let layout =
        html2text::config::with_decorator(TrivialDecorator::new()).raw_mode(true).allow_width_overflow();
    let render = |source: &str| layout_text(&layout, source);
    let body = render(source)?;
    let title = title_source(source).map(render).transpose()?.unwrap_or_default();
    let text = if body.starts_with(title.trim()) { body } else { format!("{title}\n{body}") };
    if text.trim().is_empty() { Err(Unreadable::Empty) } else { Ok(text) }
}

fn layout_text(
    layout: &html2text::config::Config<TrivialDecorator>,
    source: &str,
) -> Result<String, Unreadable> {
    let page = layout.parse_html(source.as_bytes()).and_then(|page| layout.dom_to_render_tree(&page));
    page.and_then(|page| layout.render_to_string(page, WIDTH)).map_err(|_| Unreadable::BrokenHtml)
}

/// The layout leaves out a page's head, and its title with it.
fn title_source(source: &str) -> Option<&str> {
    let lower = source.to_ascii_lowercase();
    let start = lower.find("<title>")? + "<title>".len();
    Some(&source[start..start + lower[start..].find("</title>")?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_keeps_only_what_a_reader_sees() {
        let page = "<html><head><title>Q&amp;A</title><style>p{color:red}</style></head><body><script>track()</script>\
            <p>Caf&eacute; <b>opens</b>\n at <a href='/x'>nine</a></p><table><tr><td>one<td>two</table></body></html>";
        let text = text(page).unwrap();
        assert_eq!(
            text.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>(),
            ["Q&A", "Café opens at nine", "one", "two"]
        );
    }
}
