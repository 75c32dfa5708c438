//! Pull requests and tickets, by their addresses or by their names.

use super::Observation;
use super::commands::{Step, is_among};

const MOST_LINKS: usize = 4;
const URL_CHARS: usize = 200;
/// What stands before a pull request's or a ticket's name, on the usual forges and trackers.
const BEFORE_NAME: [&str; 7] =
    ["/pull/", "/pulls/", "/merge_requests/", "/pull-requests/", "/issues/", "/issue/", "/browse/"];

/// Words that lead up to a tracker's key, such as `SHOP-12`.
const BEFORE_KEY: &str = "ticket issue jira linear story task bug fix fixes implement close closes resolve resolves work working look";
/// These look like a tracker's keys, but name standards and products.
const NO_TRACKERS: &str =
    "UTF SHA ISO RFC CVE CWE AES RSA GPT PEP TLS SSL HTTP IEEE ECMA CRC MD UTC GMT ADR ES ORA WCAG FIPS";

/// The first few URLs of pull requests and tickets in a text, each cut after its number.
pub fn within(text: &str) -> Vec<String> {
    let mut links = Vec::new();
    for (at, _) in text.match_indices("https://") {
        let is_end = |c: char| c.is_whitespace() || c.is_control() || "\"'<>()[]`\\".contains(c);
        let url =
            crate::text::chars::slice(&text[at..], 0, URL_CHARS).split(is_end).next().unwrap_or_default();
        match shortened(url) {
            Some(link) if !links.contains(&link) && !link.contains("//api.") => links.push(link),
            _ => {}
        }
        if links.len() == MOST_LINKS {
            break;
        }
    }
    links
}

fn shortened(url: &str) -> Option<String> {
    let start = BEFORE_NAME.iter().find_map(|before| Some(url.find(before)? + before.len()))?;
    let name = url[start..].split(|c: char| !c.is_ascii_alphanumeric() && c != '-').next()?;
    let number = name.rsplit('-').next()?;
    number.parse::<u64>().is_ok().then(|| url[..start + name.len()].to_owned())
}

/// The first few tickets and pull requests that a person's text names without a URL: `issue 63`, `PR #7` or `fix
/// SHOP-12`.
pub fn tickets(text: &str) -> Vec<String> {
    if !text.bytes().any(|byte| byte.is_ascii_digit()) {
        return Vec::new();
    }
    let words: Vec<&str> =
        text.split_whitespace().map(|word| word.trim_matches(|c| ".,;:!?()`'\"".contains(c))).collect();
    let named = words.iter().enumerate().filter_map(|(at, word)| {
        let before =
            |count: usize| words[at.saturating_sub(count)..at].iter().map(|word| word.to_lowercase());
        if let Some((tracker, number)) = word.split_once('-') {
            let is_key = (2..=10).contains(&tracker.len())
                && tracker.bytes().all(|byte| byte.is_ascii_uppercase())
                && is_number(number);
            let is_led_up_to = || before(3).any(|word| is_among(&word, BEFORE_KEY));
            return (is_key && is_led_up_to() && !is_among(tracker, NO_TRACKERS)).then(|| (*word).to_owned());
        }
        let number = Some(word.strip_prefix('#').unwrap_or(word)).filter(|number| is_number(number))?;
        match before(1).next()?.as_str() {
            "pr" | "mr" => Some(format!("pull request #{number}")),
            "request" if before(2).any(|word| is_among(&word, "pull merge")) => {
                Some(format!("pull request #{number}"))
            }
            // A single digit is ignored, since "issue 2" usually means the second point in a list.
            noun @ ("issue" | "ticket") if number.len() > 1 => Some(format!("{noun} #{number}")),
            _ => None,
        }
    });
    named.take(MOST_LINKS).collect()
}

fn is_number(word: &str) -> bool {
    (1..=7).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_digit())
}

/// The pull request or ticket that a step such as `gh issue view 63` looked at.
pub fn viewed(step: &Step, output: &str) -> Option<Observation> {
    let mut operands = step.operands().filter(|_| step.is_forge());
    let noun = match (operands.next()?, operands.next()?) {
        ("issue", "view") => "issue",
        ("pr" | "mr", "view" | "checkout") => "pull request",
        _ => return None,
    };
    let address = ["\"url\":\"", "\nurl:\t"].iter().find_map(|label| output.split_once(label));
    match address.and_then(|(_, rest)| within(rest.split(['"', '\n']).next()?).pop()) {
        Some(url) => Some(Observation::Link { url, opened: false }),
        None => operands
            .next()
            .filter(|word| is_number(word))
            .map(|number| Observation::Ticket(format!("{noun} #{number}"))),
    }
}

/// Whether the address is that of a ticket of this name.
pub fn is_address_of(url: &str, ticket: &str) -> bool {
    url.rsplit('/').next() == ticket.rsplit('#').next()
}

/// Whether a tool of this name, such as an MCP server's, opens a pull request or a ticket.
pub fn is_opened_by(tool: &str) -> bool {
    let name = tool.to_lowercase().replace(['_', '-'], "");
    let things = ["pullrequest", "mergerequest", "issue", "ticket"];
    name.contains("create") && things.iter().any(|thing| name.ends_with(thing))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_ticket_needs_no_address() {
        let text = "Fix SHOP-12 and issue #63 (see PR 7). Issue 2 is minor: fix UTF-8 on the AB-12 board, in colour #333.";
        assert_eq!(super::tickets(text), ["SHOP-12", "issue #63", "pull request #7"]);
    }

    #[test]
    fn only_numbered_things_are_links() {
        let text = "see (https://forge.example/a/b/pull/56/files#r1), https://forge.example/a/b/pull/new/fix \
                    and https://tracker.example/team/issue/SHOP-12/slow-cart.";
        assert_eq!(
            super::within(text),
            ["https://forge.example/a/b/pull/56", "https://tracker.example/team/issue/SHOP-12"]
        );
    }
}
