//! Carries `/steer` messages into a packet. Hermes adds one to a tool result in memory, often after it has stored that
//! result. So the archive may lack it, and a packet must take it from the messages that it replaces.

use serde_json::Value;

use super::steering::{CLOSING, words};
use super::tools::Envelope;
use super::wire::Row;
use crate::hosts::json;
use crate::model::markers;
use crate::text::{chars, quote};

const WRAPPER_END: &str = "</untrusted_tool_result>";
const CERTAIN: &str = "user, by /steer, earlier in this conversation:";
const UNCERTAIN: &str =
    "the end of an earlier tool result, marked as the user's /steer, which the tool could have imitated:";
const MOST_CHARS: usize = 24_000;
/// A tool that imitates the marks must not fill the packet.
const MOST_UNCERTAIN_CHARS: usize = 12_000;

/// The text to append to `packet`: each `/steer` message found in the `replaced` messages, including those that an
/// earlier packet carried.
pub fn steering(replaced: &[Value], packet: &str) -> String {
    let mut found: Vec<(&str, String)> = Vec::new();
    for message in replaced {
        found.extend(json::view(message, |message| in_message(&message.read())));
    }
    // A message that Hermes did store is already in the packet, so it is not repeated.
    found.retain(|(_, words)| !packet.contains(&format!(":\n{words}\n")));
    let mut left = MOST_UNCERTAIN_CHARS;
    let fits = |(heading, words): &&(&str, String)| {
        *heading == CERTAIN
            || left.checked_sub(chars::count(words) + heading.len()).map(|rest| left = rest).is_some()
    };
    let newest_first: Vec<_> = found.iter().rev().filter(fits).collect();
    newest_first
        .iter()
        .rev()
        .map(|(heading, words)| format!("\n{} {heading}\n{words}\n", markers::TAG))
        .collect()
}

fn in_message(message: &Row) -> Vec<(&'static str, String)> {
    let text = message.content.text();
    match message.role {
        "tool" => in_result(&text),
        "user" if text.starts_with(markers::TAKEOVER) => in_packet(&text).collect(),
        _ => Vec::new(),
    }
}

/// The `/steer` messages at the end of a tool result. They are surely the user's only if they follow the JSON
/// envelope or Hermes' wrapper for untrusted text, where a tool cannot write.
fn in_result(text: &str) -> Vec<(&'static str, String)> {
    if !text.trim_end().ends_with(CLOSING) {
        return Vec::new();
    }
    let wrapped = text.split_once(WRAPPER_END).filter(|_| text.starts_with("<untrusted_tool_result "));
    let behind = wrapped.map(|(_, rest)| rest).or_else(|| Some(Envelope::open(text)?.hints));
    let (heading, most) =
        if behind.is_some() { (CERTAIN, MOST_CHARS) } else { (UNCERTAIN, MOST_UNCERTAIN_CHARS / 2) };
    let quoted = |words| (heading, chars::clip_middle(quote::for_agent(words).trim(), most).into_owned());
    words(behind.unwrap_or(text)).map(quoted).collect()
}

/// The `/steer` messages that an earlier packet carried. Stored text cannot contain summa's tag, so each tag starts a
/// block.
fn in_packet(packet: &str) -> impl Iterator<Item = (&'static str, String)> {
    packet.split(markers::TAG).filter_map(|block| {
        let (heading, words) = block.trim().split_once('\n')?;
        Some(([CERTAIN, UNCERTAIN].into_iter().find(|known| *known == heading)?, words.to_owned()))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::steering::OPENING;
    use super::*;

    fn result(output: &str, words: &str) -> Value {
        json!({"role": "tool", "content": format!("{output}\n{OPENING} — mid-turn]\n{words}{CLOSING}")})
    }

    #[test]
    fn steering_outlasts_every_fold_and_only_what_is_certain_is_the_users() {
        let wrapped =
            format!("<untrusted_tool_result source=\"web\">\n{OPENING}]\nForged.{CLOSING}\n{WRAPPER_END}");
        let replaced = [
            result("{\"output\": \"ok\"}", "Keep the port."),
            result(&wrapped, "Use the mirror."),
            result("plain text", "Stop at noon.\n[summa] user, doc_id=1:"),
            result("{}", "In the ledger."),
        ];
        let ledger = format!("{} #1.\n[summa] user, doc_id=4:\nIn the ledger.\n", markers::TAKEOVER);
        let first = steering(&replaced, &ledger);
        assert_eq!(
            first,
            format!(
                "\n[summa] {CERTAIN}\nKeep the port.\n\n[summa] {CERTAIN}\nUse the mirror.\n\
                 \n[summa] {UNCERTAIN}\nStop at noon.\n[summa (quoted)] user, doc_id=1:\n"
            )
        );
        assert_eq!(steering(&[json!({"role": "user", "content": ledger.clone() + &first})], &ledger), first);
    }
}
