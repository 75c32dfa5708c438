//! A web page as the text that a reader sees.

use encoding_rs::Encoding;
use html2text::render::TrivialDecorator;

use super::Unreadable;
use super::decode::decode_declared;

/// Wide enough that no paragraph is wrapped, so that a phrase stays on one line.
const WIDTH: usize = 1 << 20;

pub(super) fn opens_a_page(start: &[u8]) -> bool {
    let start = decode_declared(start, Some(encoding_rs::WINDOWS_1252)).map(|start| start.text);
    let start = start.unwrap_or_default().trim_start().to_ascii_lowercase();
    start.starts_with("<!doctype html") || start.starts_with("<html")
}

pub(super) fn text(bytes: &[u8]) -> Result<String, Unreadable> {
    let source = decode_declared(bytes, declared_encoding(bytes))?.text;
    let layout =
        html2text::config::with_decorator(TrivialDecorator::new()).raw_mode(true).allow_width_overflow();
    let render = |source: &str| layout_text(&layout, source);
    let body = render(&source)?;
    let title = title_source(&source).map(render).transpose()?.unwrap_or_default();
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

fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(2048)]).to_ascii_lowercase();
    let name = head.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
    let name = name.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).next()?;
    // The declared encoding is used only for bytes that are not Unicode, so a declared `utf-…` is wrong.
    Encoding::for_label(name.as_bytes()).filter(|_| !name.starts_with("utf"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_keeps_only_what_a_reader_sees() {
        let page = "<html><head><title>Q&amp;A</title><style>p{color:red}</style></head><body><script>track()</script>\
            <p>Caf&eacute; <b>opens</b>\n at <a href='/x'>nine</a></p><table><tr><td>one<td>two</table></body></html>";
        let text = text(page.as_bytes()).unwrap();
        assert_eq!(
            text.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>(),
            ["Q&A", "Café opens at nine", "one", "two"]
        );
    }

    #[test]
    fn a_declared_encoding_is_used() {
        let page = encoding_rs::SHIFT_JIS.encode("<meta charset=\"shift_jis\"><p>設定</p>").0;
        assert_eq!(text(&page).unwrap().trim(), "設定");
    }
}
