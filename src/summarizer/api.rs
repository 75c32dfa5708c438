//! The `api` writer: an Anthropic or OpenAI-compatible endpoint that the user chose.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::config::{Api, ApiKind};
use crate::hosts::json::{self, content_text};
use crate::hosts::writer::{Answer, Job};
use crate::text::chars;

const ANTHROPIC_VERSION: &str = "2026-10-21";
const TIME_LIMIT: Duration = Duration::from_secs(90);
const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// As in the vendors' SDKs: two retries, from half a second on.
const RETRIES: u32 = 2;
const FIRST_RETRY_WAIT: Duration = Duration::from_millis(500);
/// A longer wait becomes a pause, and the process ends.
const LONGEST_RETRY_WAIT: Duration = Duration::from_secs(10);
/// Room for a model that thinks before it answers, which counts as output.
const THINKING_TOKENS: u64 = 2048;

pub struct Endpoint {
    kind: ApiKind,
    url: String,
    model: String,
    key: Option<String>,
    is_gateway: bool,
    agent: ureq::Agent,
}

struct Response {
    status: u16,
    body: Value,
    retry_after: Option<Duration>,
    should_retry: bool,
}

impl Endpoint {
    /// Uses only the key that the settings name, never one that happens to be in the environment.
    pub fn new(api: &Api, model: Option<&str>) -> Result<Self> {
        let kind = api.kind.context("the `api` writer needs `summary.api.kind` (anthropic or openai)")?;
        let model = model.context("the `api` writer needs `summary.model`")?.to_owned();
        let key = match (&api.key_file, &api.key_env) {
            (Some(file), _) => Some(
                std::fs::read_to_string(file)
                    .with_context(|| format!("cannot read the key file {}", file.display()))?,
            ),
            (None, Some(name)) => Some(
                std::env::var(name).ok().with_context(|| format!("the key's variable {name} is not set"))?,
            ),
            (None, None) => None,
        };
        let key = key.map(|key| key.trim_start_matches('\u{feff}').trim().to_owned());
        ensure!(
            key.as_ref().is_none_or(|key| !key.is_empty() && key.chars().all(|c| c.is_ascii_graphic())),
            "the API key is empty, or more than one word"
        );
        ensure!(
            key.is_some() || api.url.is_some(),
            "the `api` writer needs `summary.api.key_env` or `.key_file`, or a gateway's `.url`"
        );
        let (default, path) = match kind {
            ApiKind::Anthropic => ("https://api.anthropic.com", "/v1/messages"),
            ApiKind::OpenAi => ("https://api.openai.com/v1", "/chat/completions"),
        };
        let url = format!("{}{path}", api.url.as_deref().unwrap_or(default).trim_end_matches('/'));
        Ok(Self { kind, agent: agent(&url), url, model, key, is_gateway: api.url.is_some() })
    }

    /// The answer or the failure, and how long the provider then said to wait.
    pub fn write(&self, job: &Job) -> (Answer, Option<Duration>) {
        let mut request = self.request(job);
        let mut retries = 0;
        loop {
            let response = self.send(&request);
            let (failure, retry_after, should_retry) = match response {
                Ok(response) if (200..300).contains(&response.status) => {
                    return (self.read(&response.body), None);
                }
                Ok(response) if rename_token_limit(&mut request, &response) => continue,
                Ok(Response { status, body, retry_after, should_retry }) => {
                    (self.explain(status, &body), retry_after, should_retry)
                }
                Err(ureq::Error::Timeout(_)) => {
                    ("the endpoint gave no answer in time".to_owned(), None, false)
                }
                Err(error) => {
                    (format!("cannot reach the endpoint at `summary.api.url`: {error}"), None, true)
                }
            };
            let wait = retry_after.unwrap_or(FIRST_RETRY_WAIT * 2u32.pow(retries));
            if !should_retry || retries == RETRIES || wait > LONGEST_RETRY_WAIT {
                return (Answer::failed(failure), retry_after.filter(|wait| *wait > LONGEST_RETRY_WAIT));
            }
            std::thread::sleep(wait);
            retries += 1;
        }
    }

    fn request(&self, job: &Job) -> Value {
        let (model, user) = (&self.model, json!({ "role": "user", "content": job.prompt }));
        let most = job.max_tokens + THINKING_TOKENS;
        match self.kind {
            ApiKind::Anthropic => {
                json!({ "model": model, "max_tokens": most, "system": job.system, "messages": [user] })
            }
            ApiKind::OpenAi => {
                json!({ "model": model, "max_completion_tokens": most, "messages": [{ "role": "system", "content": job.system }, user] })
            }
        }
    }

    fn send(&self, body: &Value) -> Result<Response, ureq::Error> {
        let mut request =
            self.agent.post(&self.url).content_type("application/json").header("accept", "application/json");
        if self.kind == ApiKind::Anthropic {
            request = request.header("anthropic-version", ANTHROPIC_VERSION);
        }
        if let Some(key) = &self.key {
            request = request.header("authorization", format!("Bearer {key}"));
            // Gateways that follow Anthropic's earlier API look only here.
            if self.kind == ApiKind::Anthropic && self.is_gateway {
                request = request.header("x-api-key", key);
            }
        }
        let mut response = request.send(body.to_string())?;
        let status = response.status().as_u16();
        let header = |name| response.headers().get(name)?.to_str().ok();
        let seconds = |name, per_second: f64| {
            Duration::try_from_secs_f64(header(name)?.trim().parse::<f64>().ok()? / per_second).ok()
        };
        let until_date = || {
            let date =
                jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header("retry-after")?).ok()?;
            Duration::try_from(date.duration_since(jiff::Timestamp::now())).ok()
        };
        let retry_after =
            seconds("retry-after-ms", 1000.0).or(seconds("retry-after", 1.0)).or_else(until_date);
        let should_retry =
            header("x-should-retry").map_or(matches!(status, 408 | 409 | 429 | 500..), |told| told == "true");
        let body = json::parse(&response.body_mut().read_to_vec()?).unwrap_or_default();
        Ok(Response { status, body, retry_after, should_retry })
    }

    fn read(&self, body: &Value) -> Answer {
        // Some gateways leave the stop reason out. Only a null one means an unfinished answer.
        let unstated = json!("stop");
        let count = |field: &str| body["usage"][field].as_u64();
        let (text, stop, input_tokens, output_tokens) = match self.kind {
            ApiKind::Anthropic => {
                let blocks =
                    body["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "text");
                let input =
                    ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"].map(count);
                let input = input.into_iter().flatten().reduce(u64::saturating_add);
                (
                    blocks.filter_map(|block| block["text"].as_str()).collect(),
                    body.get("stop_reason").unwrap_or(if body["content"].is_array() {
                        &unstated
                    } else {
                        &Value::Null
                    }),
                    input,
                    count("output_tokens"),
                )
            }
            ApiKind::OpenAi => {
                let choice = &body["choices"][0];
                (
                    content_text(&choice["message"]["content"]),
                    choice.get("finish_reason").unwrap_or(if choice.is_object() {
                        &unstated
                    } else {
                        &Value::Null
                    }),
                    count("prompt_tokens"),
                    count("completion_tokens"),
                )
            }
        };
        let cut_off =
            matches!(stop.as_str(), Some("max_tokens" | "length" | "model_context_window_exceeded"));
        let error = match stop.as_str() {
            Some("end_turn" | "stop_sequence" | "stop") => None,
            _ if cut_off => None,
            Some(other) => Some(format!("the model stopped with `{}`", chars::one_line(other, 40))),
            None if body["error"].is_null() => {
                Some("the endpoint's answer is unfinished, or not in the format of `summary.api.kind`".into())
            }
            None => Some(self.explain(200, body)),
        };
        Answer { text, error, cut_off, input_tokens, output_tokens }
    }

    fn explain(&self, status: u16, body: &Value) -> String {
        let said = body["error"]["message"].as_str().or(body["error"].as_str()).unwrap_or_default();
        // Some endpoints quote the key that they refuse.
        let said = self.key.as_ref().map_or(said.to_owned(), |key| said.replace(key, "[the key]"));
        let hint = match status {
            401 | 403 => " (check the key)",
            404 => " (check `summary.api.url` and `summary.model`)",
            _ => "",
        };
        format!("the endpoint answered {status}{hint}: {}", chars::one_line(&said, 200))
    }
}

/// OpenAI's newer models take only `max_completion_tokens`, and some gateways only `max_tokens`.
fn rename_token_limit(request: &mut Value, response: &Response) -> bool {
    let is_refused =
        matches!(response.status, 400 | 422) && response.body.to_string().contains("max_completion_tokens");
    let limit = request
        .as_object_mut()
        .filter(|_| is_refused)
        .and_then(|fields| fields.remove("max_completion_tokens"));
    limit.map(|limit| request["max_tokens"] = limit).is_some()
}

fn agent(url: &str) -> ureq::Agent {
    #[expect(deprecated, reason = "the other provider, aws-lc, adds minutes to every build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ureq::tls::TlsConfig::builder().unversioned_rustls_crypto_provider(provider).build();
    let host =
        url.parse::<ureq::http::Uri>().ok().and_then(|uri| uri.host().map(str::to_owned)).unwrap_or_default();
    let is_local = host == "localhost"
        || host.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback());
    let config = ureq::Agent::config_builder()
        .tls_config(tls)
        .proxy(ureq::Proxy::try_from_env().filter(|_| !is_local))
        // A redirect would carry the conversation to an address that the user did not choose.
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_connect(Some(CONNECT_LIMIT))
        .timeout_global(Some(TIME_LIMIT))
        .user_agent(concat!("summa/", env!("CARGO_PKG_VERSION")));
    config.build().into()
}
