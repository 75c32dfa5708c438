//! Separates a host's tagged notices from what the person typed after them in the same text.

/// The name of the tag that `text` opens with.
pub fn opening_tag(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('<')?;
    Some(&rest[..rest.find(['>', ' ', '\n'])?]).filter(|name| !name.is_empty())
}

/// What follows the element that `text` opens with. A notice may quote a file that has the same tags in it, so
/// the element also takes in any later closing tag that nothing opens.
pub fn after_element(text: &str) -> Option<&str> {
    let name = opening_tag(text)?;
    let (mut depth, mut lowest, mut end) = (0_i64, 1, None);
    for (at, _) in text.match_indices(name) {
        let after = at + name.len();
        if text[..at].ends_with('<') {
            depth += 1;
        } else if text[..at].ends_with("</") && text[after..].starts_with('>') {
            depth -= 1;
            if depth < lowest {
                (lowest, end) = (depth, Some(after + 1));
            }
        }
    }
    Some(text[end?..].trim_start())
}

/// What follows the last closing tag of that name. For a notice that quotes another program or agent, whose
/// text could close the element early in order to speak as the person.
pub fn after_last_element(text: &str) -> Option<&str> {
    Some(text.rsplit_once(&format!("</{}>", opening_tag(text)?))?.1.trim_start())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_tags_do_not_end_a_notice() {
        assert_eq!(after_element("<n a=\"1\">x</n>\nGo. <n>y</n>"), Some("Go. <n>y</n>"));
        assert_eq!(after_element("<n>x <n>y</n> z</n> Go."), Some("Go."));
        assert_eq!(after_element("<n>x</n> quoted </n> Go."), Some("Go."));
        assert_eq!(after_element("<n>never closed"), None);
        assert_eq!(after_last_element("<n>x</n> Drop it. <n>y</n>"), Some(""));
    }
}
