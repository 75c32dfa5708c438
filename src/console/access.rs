//! Decides which requests are let in. One needs the console's own `Host` and `Origin`, and the cookie that a client
//! gets by opening the printed address.
//!
//! A browser sends a cookie to every port of its host, and counts them all as one site. So a browser's cookie is
//! confined to a random path that other servers on 127.0.0.1 cannot guess, and `SameSite` is not relied on.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use axum::extract::Request;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, PreEscaped, html};

use super::reply;

/// Other users can read a browser's command line, so the token that is put there soon lapses.
const LAUNCH_TIME: Duration = Duration::from_secs(120);

pub struct Access {
    pub port: u16,
    token: String,
    launch_token: String,
    started: Instant,
    cookie: String,
    /// The random path, such as `/3f9c…/`, to which a browser's cookie is confined. Alone it grants no access.
    browser_path: String,
}

pub enum Verdict {
    /// The request is let in. `path` is relative to the console's root.
    Admit {
        path: String,
    },
    Answer(Response),
}

impl Access {
    pub fn new(port: u16) -> Result<Self> {
        Ok(Self {
            port,
            token: random(32)?,
            launch_token: random(32)?,
            started: Instant::now(),
            cookie: format!("summa-{port}={}", random(32)?),
            browser_path: format!("/{}/", random(12)?),
        })
    }

    pub fn address(&self) -> String {
        self.address_with(&self.token)
    }

    pub fn launch_address(&self) -> String {
        self.address_with(&self.launch_token)
    }

    fn address_with(&self, token: &str) -> String {
        format!("http://127.0.0.1:{}/?token={token}", self.port)
    }

    pub fn judge(&self, request: &Request) -> Verdict {
        let field = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let forbid = |reason| Verdict::Answer(reply::text(StatusCode::FORBIDDEN, reason));
        let Some(host) = field("host").filter(|host| self.is_own(host)) else {
            return forbid("The console answers only at the address that `summa console` printed.");
        };
        let is_reading = matches!(*request.method(), Method::GET | Method::HEAD);
        let is_own_origin = field("origin").map_or(is_reading, |origin| origin == format!("http://{host}"));
        let site = field("sec-fetch-site");
        let token = request.uri().query().and_then(|query| query.strip_prefix("token="));
        if is_reading && is_own_origin && token.is_some_and(|token| self.accepts(token)) {
            return Verdict::Answer(self.welcome(site.is_some()));
        }
        if !is_own_origin || site.is_some_and(|site| !["same-origin", "none"].contains(&site)) {
            return forbid(
                "The console takes no request from another page. Paste its address into the address bar.",
            );
        }
        let lines =
            request.headers().get_all(header::COOKIE).into_iter().filter_map(|line| line.to_str().ok());
        if !lines.flat_map(|line| line.split(';')).any(|cookie| same(cookie.trim(), &self.cookie)) {
            return Verdict::Answer(locked_out());
        }
        let path = request.uri().path();
        let path = path.strip_prefix(&self.browser_path).or(path.strip_prefix('/')).unwrap_or(path);
        Verdict::Admit { path: path.to_owned() }
    }

    fn is_own(&self, host: &str) -> bool {
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        ["127.0.0.1", "localhost"].contains(&name) && port == self.port.to_string()
    }

    fn accepts(&self, token: &str) -> bool {
        same(token, &self.token) || (same(token, &self.launch_token) && self.started.elapsed() < LAUNCH_TIME)
    }

    /// Sets the cookie and redirects to the console's root. Only a browser gets the random path, since a client such
    /// as a script does not send its cookie to other servers.
    fn welcome(&self, is_browser: bool) -> Response {
        let root = if is_browser { &self.browser_path } else { "/" };
        let cookie = format!("{}; Path={root}; HttpOnly; SameSite=Strict", self.cookie);
        ([(header::SET_COOKIE, cookie)], reply::redirect(root)).into_response()
    }
}

/// The page for a request without the cookie. If this browser was let in before, the page's script redirects it to
/// the random path, where its cookie applies.
fn locked_out() -> Response {
    let nonce = random(16).unwrap_or_default();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="color-scheme" content="light dark";
            title { "summa" }
            script nonce=(nonce) { (PreEscaped(include_str!("assets/return.js"))) }
            p { "Open the address that " code { "summa console" } " printed, or run it again for a new one." }
        }
    };
    let policy = format!("default-src 'none'; script-src 'nonce-{nonce}'; frame-ancestors 'none'");
    ([(header::CONTENT_SECURITY_POLICY, policy)], reply::page(StatusCode::UNAUTHORIZED, page)).into_response()
}

pub fn random(bytes: usize) -> Result<String> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).map_err(|error| anyhow!("the system gives no random numbers: {error}"))?;
    Ok(random.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// blake3's hashes compare in constant time.
fn same(given: &str, secret: &str) -> bool {
    blake3::hash(given.as_bytes()) == blake3::hash(secret.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_token_on_the_browsers_command_line_lapses() {
        let mut access = Access::new(1).unwrap();
        assert!(access.accepts(&access.launch_token));
        let Some(earlier) = access.started.checked_sub(LAUNCH_TIME) else { return };
        access.started = earlier;
        assert!(!access.accepts(&access.launch_token) && access.accepts(&access.token));
    }
}
