//! The `api` writer: an Anthropic or OpenAI-compatible endpoint that the user chose.

mod connection;
mod reply;
mod resolver;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::config::{Api, ApiKind};
use crate::hosts::json;
use crate::hosts::writer::{Answer, Job};
use crate::text::chars;

const ANTHROPIC_VERSION: &str = "2026-10-21";
/// Like the vendors' SDKs, retry twice, with a wait that starts at half a second and doubles.
const RETRIES: u32 = 2;
const FIRST_RETRY_WAIT: Duration = Duration::from_millis(500);
/// If the provider asks for a longer wait, the request is not retried. The caller records a `Pause` instead.
const LONGEST_RETRY_WAIT: Duration = Duration::from_secs(10);
/// Room for a model that thinks before it answers, which counts as output.
const THINKING_TOKENS: u64 = 2048;
/// The two names for the limit on output tokens. OpenAI's newer models accept only the second. Many other servers
/// know only the first, and ignore the second.
const LIMIT_FIELDS: [&str; 2] = ["max_tokens", "max_completion_tokens"];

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
    /// The parsed body, or its text as one JSON string if it does not parse.
    body: Value,
    retry_after: Option<Duration>,
    should_retry: bool,
}

impl Endpoint {
    /// Uses only the key that the settings name, never one that happens to be in the environment.
    pub fn new(api: &Api, model: Option<&str>) -> Result<Self> {
        let kind = api.kind.context("the `api` writer needs `summary.api.kind` (anthropic or openai)")?;
        let model = model.context("the `api` writer needs `summary.model`")?.to_owned();
        let key = read_key(api)?;
        ensure!(
            key.is_some() || api.url.is_some(),
            "the `api` writer needs `summary.api.key_env` or `.key_file`, or a gateway's `.url`"
        );
        let url = request_url(kind, api.url.as_deref());
        Ok(Self { kind, agent: connection::agent(&url)?, url, model, key, is_gateway: api.url.is_some() })
    }

    /// Returns the answer or the failure. A failure comes with the wait that the provider asked for, but only if
    /// that is longer than `LONGEST_RETRY_WAIT`.
    pub fn write(&self, job: &Job) -> (Answer, Option<Duration>) {
        let mut limit_fields = LIMIT_FIELDS.to_vec();
        match self.kind {
            ApiKind::Anthropic => limit_fields.truncate(1),
            ApiKind::OpenAi if !self.is_gateway => limit_fields.reverse(),
            ApiKind::OpenAi => {}
        }
        let mut retries = 0;
        loop {
            let (failure, retry_after, should_retry) = match self.send(&self.request(job, limit_fields[0])) {
                Ok(response) if (200..300).contains(&response.status) => {
                    let answer = reply::read(self.kind, &response.body, job);
                    return (
                        Answer { error: answer.error.map(|error| self.without_key(&error)), ..answer },
                        None,
                    );
                }
                Ok(response) if limit_fields.len() > 1 && response.refuses(limit_fields[0]) => {
                    limit_fields.remove(0);
                    continue;
                }
                Ok(response) => (self.explain(&response), response.retry_after, response.should_retry),
                Err(ureq::Error::Timeout(_)) => {
                    (format!("{} gave no answer in time", self.shown_url()), None, false)
                }
                Err(error) => (self.unreachable(&error), None, true),
            };
            let wait = retry_after.unwrap_or(FIRST_RETRY_WAIT * 2u32.pow(retries));
            if !should_retry || retries == RETRIES || wait > LONGEST_RETRY_WAIT {
                return (Answer::failed(failure), retry_after.filter(|wait| *wait > LONGEST_RETRY_WAIT));
            }
            std::thread::sleep(wait);
            retries += 1;
        }
    }

    fn request(&self, job: &Job, limit_field: &str) -> Value {
        let (model, user) = (&self.model, json!({ "role": "user", "content": job.prompt }));
        let mut request = match self.kind {
            ApiKind::Anthropic => json!({ "model": model, "system": job.system, "messages": [user] }),
            ApiKind::OpenAi => {
                json!({ "model": model, "messages": [{ "role": "system", "content": job.system }, user] })
            }
        };
        request[limit_field] = (job.max_tokens + THINKING_TOKENS).into();
        request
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
        let bytes = response.body_mut().read_to_vec()?;
        let body = json::parse(&bytes).unwrap_or_else(|| String::from_utf8_lossy(&bytes).into());
        Ok(Response { status, body, retry_after, should_retry })
    }

    fn unreachable(&self, error: &ureq::Error) -> String {
        let proxy = self.agent.config().proxy();
        let way = proxy.map(|proxy| format!(" through the proxy {}", proxy.host())).unwrap_or_default();
        let hint = match error.to_string() {
            said if said.contains("UnknownIssuer") => "; name its issuer's certificate in SSL_CERT_FILE",
            said if said.contains("CaUsedAsEndEntity") => {
                "; make the server's certificate with `basicConstraints=CA:FALSE`"
            }
            _ => "",
        };
        format!("cannot reach {} (`summary.api.url`){way}: {error}{hint}", self.shown_url())
    }

    fn explain(&self, Response { status, body, .. }: &Response) -> String {
        let hint = match status {
            401 | 403 => " (check the key)".into(),
            413 => " (the prompt is too long)".into(),
            300..=399 | 404 | 405 => {
                format!(" at {} (check `summary.api.url` and `summary.model`)", self.shown_url())
            }
            _ => String::new(),
        };
        let said = self.without_key(
            &reply::reason(body).or_else(|| body.is_object().then(|| body.to_string())).unwrap_or_default(),
        );
        format!("the endpoint answered {status}{hint}: {}", chars::one_line(&said, 300))
    }

    /// Some endpoints quote the key that they refuse.
    fn without_key(&self, text: &str) -> String {
        self.key.as_ref().map_or(text.to_owned(), |key| text.replace(key, "[the key]"))
    }

    /// The URL for messages. Its password and query are left out, since they may hold a key.
    fn shown_url(&self) -> String {
        let (scheme, rest) = self.url.split_once("://").unwrap_or_default();
        let place = rest.split('?').next().unwrap_or_default();
        format!("{scheme}://{}", place.rsplit('@').next().unwrap_or_default())
    }
}

impl Response {
    fn refuses(&self, field: &str) -> bool {
        matches!(self.status, 400 | 422) && self.body.to_string().contains(field)
    }
}

fn read_key(api: &Api) -> Result<Option<String>> {
    let key = match (&api.key_file, &api.key_env) {
        (Some(file), _) => std::fs::read_to_string(file)
            .with_context(|| format!("cannot read the key file {}", file.display()))?,
        (None, Some(name)) => {
            std::env::var(name).ok().with_context(|| format!("the key's variable {name} is not set"))?
        }
        (None, None) => return Ok(None),
    };
    let key = key.trim_start_matches('\u{feff}').trim();
    ensure!(
        !key.is_empty() && key.chars().all(|c| c.is_ascii_graphic()),
        "the API key is empty, or more than one word"
    );
    Ok(Some(key.to_owned()))
}

/// Adds as much of the protocol's path as the base lacks, and keeps the base's query.
fn request_url(kind: ApiKind, base: Option<&str>) -> String {
    let (default, segments) = match kind {
        ApiKind::Anthropic => ("https://api.anthropic.com", ["/v1", "/messages"]),
        ApiKind::OpenAi => ("https://api.openai.com/v1", ["/chat", "/completions"]),
    };
    let base = base.unwrap_or(default).split('#').next().unwrap_or_default();
    let (place, query) = base.split_at(base.find('?').unwrap_or(base.len()));
    let (place, path) = (place.trim_end_matches('/'), segments.concat());
    let root =
        place.strip_suffix(&path).or(place.strip_suffix(segments[0]).filter(|root| !root.ends_with(":/")));
    format!("{}{path}{query}", root.unwrap_or(place))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_may_hold_part_of_the_path_and_a_query() {
        for (kind, base, expected) in [
            (ApiKind::Anthropic, "http://h/", "http://h/v1/messages"),
            (ApiKind::Anthropic, "http://h/a/v1/", "http://h/a/v1/messages"),
            (ApiKind::Anthropic, "http://h/v1/messages?beta=1", "http://h/v1/messages?beta=1"),
            (ApiKind::OpenAi, "http://h/d/?api-version=1", "http://h/d/chat/completions?api-version=1"),
            (ApiKind::OpenAi, "http://h/v1/chat/", "http://h/v1/chat/completions"),
            (ApiKind::OpenAi, "http://chat", "http://chat/chat/completions"),
            (ApiKind::OpenAi, "http://h/v1/chat/completions#top", "http://h/v1/chat/completions"),
        ] {
            assert_eq!(request_url(kind, Some(base)), expected);
        }
    }
}
