//! Makes a change once, however often its form is sent.
//!
//! Each form that changes something carries a random ticket. A form that comes again with the same ticket and
//! the same fields waits for the first, and is sent to the first one's outcome.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::http::header;
use axum::response::Response;

use super::request::Request;
use super::{locked, reply};

pub const TICKET: &str = "once";

/// For each form that was sent, the address that it led to.
#[derive(Default)]
pub struct Answered(Mutex<HashMap<blake3::Hash, Arc<Mutex<Option<String>>>>>);

impl Answered {
    pub fn once(&self, path: &str, request: &Request, change: impl FnOnce() -> Response) -> Response {
        let form = locked(&self.0).entry(request.fingerprint(path)).or_default().clone();
        let mut led_to = locked(&form);
        // A script sends no ticket, so its repeated request is carried out again, unless the first one's job is still
        // running.
        let is_running =
            |address: &str| request.jobs().running().iter().any(|job| job.link().to_string() == address);
        if let Some(address) = led_to.as_deref().filter(|to| request.text(TICKET).is_some() || is_running(to))
        {
            return reply::redirect(address);
        }
        let response = change();
        // Only redirects are remembered. Any other answer is a refusal or a question, which changed nothing.
        *led_to = response.headers().get(header::LOCATION).and_then(|to| to.to_str().ok()).map(str::to_owned);
        response
    }
}
