//! Makes a change once, however often its form is sent.
//!
//! Each form that changes something carries a random ticket. A form that comes again with the same ticket and
//! the same fields waits for the first, and is sent to the first one's outcome.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::http::header;
use axum::response::Response;

use super::jobs::Jobs;
use super::{locked, reply};

pub const TICKET: &str = "once";

/// For each form that was sent, the address that it led to.
#[derive(Default)]
pub struct Answered(Mutex<HashMap<blake3::Hash, Arc<Mutex<Option<String>>>>>);

impl Answered {
    /// `fingerprint` stands for the form's address and fields.
    pub fn once(
        &self,
        fingerprint: blake3::Hash,
        ticket: Option<&str>,
        jobs: &Jobs,
        change: impl FnOnce() -> Response,
    ) -> Response {
        let form = locked(&self.0).entry(fingerprint).or_default().clone();
        let mut led_to = locked(&form);
        // A script sends no ticket, so its repeated request is carried out again, unless the first one's job is still
        // running.
        let is_running = |address: &str| jobs.running().iter().any(|job| job.link().to_string() == address);
        if let Some(address) = led_to.as_deref().filter(|to| ticket.is_some() || is_running(to)) {
            return reply::redirect(address);
        }
        let response = change();
        // Only redirects are remembered. Any other answer is a refusal or a question, which changed nothing.
        *led_to = response.headers().get(header::LOCATION).and_then(|to| to.to_str().ok()).map(str::to_owned);
        response
    }
}
