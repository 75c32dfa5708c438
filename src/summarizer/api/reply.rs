//! Reading an endpoint's answer or error, in the dialects that servers really speak.

use serde_json::Value;

use crate::config::ApiKind;
use crate::hosts::writer::{Answer, Job};
use crate::summarizer::setback::{CUT_PROMPT, ERROR_ANSWER, ODD_ANSWER, REFUSED, STOPPED};
use crate::text::{chars, tokens};

const CUT_OFF: [&str; 5] =
    ["length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"];
/// Parts of the stop reasons that mean a failed answer. The normal reasons, such as `eos` and `COMPLETE`, are too
/// many to list.
const UNFINISHED: [&str; 14] = [
    "refus",
    "filter",
    "safety",
    "guardrail",
    "recitation",
    "prohibited",
    "block",
    "sensitive",
    "tool",
    "function",
    "pause",
    "error",
    "abort",
    "insufficient",
];
/// Some servers report a made-up count, or leave out what they had cached. So a count below this is no sign
/// that the prompt was cut. The exception is a count that just fills 512 or 1,024 tokens, the size of a small window.
const SMALLEST_WINDOW_TOKENS: u64 = 1024;
/// No tokenizer puts this many characters into the average token of prose or code. A CJK character counts as two.
const MOST_CHARS_PER_TOKEN: u64 = 6;

pub fn read(kind: ApiKind, body: &Value, job: &Job) -> Answer {
    let count = |field: &str| body["usage"][field].as_u64();
    let (holder, stop_field, content, input_tokens, output_tokens) = match kind {
        ApiKind::Anthropic => {
            let input = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"].map(count);
            let input = input.into_iter().flatten().reduce(u64::saturating_add);
            (body, "stop_reason", body.get("content"), input, count("output_tokens"))
        }
        ApiKind::OpenAi => {
            let choice = &body["choices"][0];
            let content = choice.is_object().then(|| &choice["message"]["content"]);
            (choice, "finish_reason", content, count("prompt_tokens"), count("completion_tokens"))
        }
    };
    // Some gateways leave the stop reason out. Only a null one means an unfinished answer.
    let stop = holder.get(stop_field).map_or(content.map(|_| ""), Value::as_str).map(str::to_lowercase);
    let refusal = holder["message"]["refusal"].as_str().filter(|words| !words.is_empty());
    let error = match (&stop, refusal) {
        (_, Some(words)) => Some(format!("{REFUSED}: {}", chars::one_line(words, 200))),
        (Some(stop), _) if UNFINISHED.iter().any(|sign| stop.contains(sign)) => {
            Some(format!("{STOPPED} `{}`", chars::one_line(stop, 40)))
        }
        (Some(_), _) => input_tokens.filter(|read| was_cut(job, *read)).map(|read| {
            format!(
                "{CUT_PROMPT} {} tokens of it; give the model a larger context, or lower `summary.leaf_chars`",
                chars::grouped(read)
            )
        }),
        (None, _) => Some(match reason(body).filter(|_| !body.is_string()) {
            Some(said) => format!("{ERROR_ANSWER}: {}", chars::one_line(&said, 300)),
            None => format!("{ODD_ANSWER}, or not in the format of `summary.api.kind`"),
        }),
    };
    let cut_off = stop.is_some_and(|stop| CUT_OFF.contains(&stop.as_str()));
    Answer {
        text: content.map(visible_text).unwrap_or_default(),
        error,
        cut_off,
        input_tokens,
        output_tokens,
    }
}

/// The answer's text, without its thinking blocks.
fn visible_text(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => blocks.iter().map(visible_text).collect(),
        block
            if matches!(block["type"].as_str(), None | Some("text" | "output_text"))
                && block["thought"] != true =>
        {
            block["text"].as_str().unwrap_or_default().to_owned()
        }
        _ => String::new(),
    }
}

/// Whether the server dropped part of the prompt in silence, which only its count of tokens shows.
fn was_cut(job: &Job, read_tokens: u64) -> bool {
    let sent = format!("{}{}", job.system, job.prompt);
    // Repeated blanks and punctuation, as in indentation or `-----`, take almost no tokens and are not counted.
    let pairs = sent.chars().zip(sent.chars().skip(1));
    let weighty = pairs.filter(|(one, next)| one != next || one.is_alphanumeric());
    let weight: u64 = weighty.map(|(c, _)| if c >= '\u{2e80}' && c.is_alphabetic() { 2 } else { 1 }).sum();
    let fills_a_window = read_tokens
        .checked_next_power_of_two()
        .is_some_and(|window| window >= SMALLEST_WINDOW_TOKENS / 2 && window - read_tokens <= 4);
    (read_tokens >= SMALLEST_WINDOW_TOKENS && read_tokens < weight / MOST_CHARS_PER_TOKEN)
        || (fills_a_window && read_tokens < tokens::estimate(&sent) * 9 / 10)
}

/// An error's message, from any of the fields in which servers put it, followed by its code if it has one.
pub fn reason(body: &Value) -> Option<String> {
    match body {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Array(errors) => errors.iter().find_map(reason),
        Value::Object(fields) => {
            let places = [
                "error",
                "errors",
                "message",
                "detail",
                "msg",
                "error_description",
                "title",
                "metadata",
                "raw",
            ];
            let mut said: Vec<_> = places.iter().filter_map(|place| reason(fields.get(*place)?)).collect();
            said.extend(body["code"].as_str().filter(|_| !said.is_empty()).map(|code| format!("({code})")));
            said.dedup();
            (!said.is_empty()).then(|| said.join(" "))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn answer(message: Value, stop: &str, prompt: &str, read_tokens: u64) -> Answer {
        let (system, prompt) = (String::new(), prompt.to_owned());
        let job = Job {
            batch_id: String::new(),
            session: String::new(),
            system,
            prompt,
            model: None,
            max_tokens: 1,
        };
        let body = json!({"choices": [{"message": message, "finish_reason": stop}], "usage": {"prompt_tokens": read_tokens}});
        read(ApiKind::OpenAi, &body, &job)
    }

    #[test]
    fn any_normal_end_is_accepted_and_thinking_is_dropped() {
        let content = json!([{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}, {"type": "reasoning", "text": "hm"}, {"type": "text", "text": "Done."}]);
        for stop in ["stop", "eos", "eos_token", "COMPLETE", ""] {
            let answer = answer(json!({"content": content}), stop, "", 0);
            assert_eq!((answer.text.as_str(), answer.error), ("Done.", None), "{stop}");
        }
        for stop in ["content_filter", "SAFETY", "tool_calls", "error"] {
            assert!(answer(json!({"content": "Half"}), stop, "", 0).error.is_some(), "{stop}");
        }
        assert!(answer(json!({"refusal": "No."}), "stop", "", 0).error.unwrap().contains("refusal"));
    }

    #[test]
    fn a_prompt_that_was_cut_is_noticed_by_its_count() {
        let is_cut = |prompt: &str, read_tokens| {
            answer(json!({"content": "Done."}), "stop", prompt, read_tokens).error.is_some()
        };
        let prose = "The parser reads each row once. ".repeat(625);
        assert_eq!(
            [2500, 4096, 4300, 5000].map(|read_tokens| is_cut(&prose, read_tokens)),
            [true, true, false, false]
        );
        assert!(is_cut(&prose, 512) && !is_cut(&prose, 1));
        let chinese = "显示版本信息并退出".repeat(1400);
        assert!(is_cut(&chinese, 4000) && !is_cut(&chinese, 6000));
        assert!(!is_cut(&format!("{}x\n", " ".repeat(60)).repeat(600), 1800));
    }

    #[test]
    fn an_errors_reason_is_found_wherever_it_stands() {
        for body in [
            json!([{"error": {"message": "no such model"}}]),
            json!({"message": "no such model"}),
            json!({"error": "Bad Request", "message": "no such model"}),
            json!({"detail": [{"msg": "no such model"}]}),
            json!({"errors": [{"message": "no such model"}]}),
            json!({"error": {"message": "Provider returned error", "metadata": {"raw": "no such model"}}}),
            json!("no such model\n"),
        ] {
            assert!(reason(&body).unwrap().contains("no such model"), "{body}");
        }
    }
}
