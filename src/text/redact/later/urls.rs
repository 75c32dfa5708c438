//! Addresses that are credentials themselves: webhooks, signed links, and keys in a path.

use super::scan::{is_among, starts_with, window};
use super::values::is_token;
use crate::text::redact::format_1::bytes::{contains, run_end};
use crate::text::redact::secret::Secret;

const MASK: &str = "[REDACTED:url-token]";
/// After one of these parts of a path, any part that looks random is a secret.
const SECRET_PARTS: &str = "token tokens key apikey api-key secret hook hooks webhook webhooks webhookb2 incomingwebhook reset reset-password password-reset magic-link invite unsubscribe activate confirm ical";
/// Services that take their key as a part of the path, with no word before it.
const SECRET_HOSTS: [&str; 7] = [
    "hooks.",
    "infura.io",
    "alchemy.com",
    "alchemyapi.io",
    "quiknode.pro",
    "hc-ping.com",
    "api.telegram.org",
];
/// A text of nothing but addresses would have each one judged again as a part of all before it.
const MOST_PARTS: usize = 16;
const SECRET_PARAMETERS: &str = "sig signature x-amz-signature x-goog-signature key code auth";

pub fn add(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    let start = at + "://".len();
    let end = run_end(window(text, start), start, |byte| {
        byte.is_ascii_graphic() && !b"\\\"'`<>()[]{},;".contains(&byte)
    });
    let host_end = run_end(&text[..end], start, |byte| !b"/?#".contains(&byte));
    let mut add_if_token = |start: usize, part: &[u8]| {
        let part = part.strip_suffix(b".").unwrap_or(part);
        if is_token(part) && !part.contains(&b'.') {
            secrets.push(Secret { bytes: start..start + part.len(), mask: MASK });
        }
    };
    let host = &text[start..host_end];
    // A token may stand in the user's place, alone or before a password that means nothing.
    if let Some(user) = memchr::memchr(b'@', host).map(|mark| &host[..mark]) {
        let name = &user[..run_end(user, 0, |byte| byte != b':')];
        if matches!(&user[name.len()..], b"" | b":" | b":x-oauth-basic") {
            add_if_token(start, name);
        }
    }

    let path_end = run_end(&text[..end], host_end, |byte| !b"?#".contains(&byte));
    let mut is_secret_from_here = SECRET_HOSTS.iter().any(|known| contains(host, known));
    let mut position = host_end;
    for part in text[host_end..path_end].split(|byte| *byte == b'/').take(MOST_PARTS) {
        // In a repository's address, what follows is a commit or a file.
        if is_among(part, "blob tree commit commits raw") {
            break;
        } else if is_secret_from_here {
            let prefix = if starts_with(part, "bot") { "bot".len() } else { 0 };
            add_if_token(position + prefix, &part[prefix..]);
        }
        is_secret_from_here |= is_among(part, SECRET_PARTS);
        position += part.len() + 1;
    }

    let mut position = path_end;
    for pair in text[path_end..end].split(|byte| b"?&#".contains(byte)) {
        if let Some(sign) =
            memchr::memchr(b'=', pair).filter(|sign| is_among(&pair[..*sign], SECRET_PARAMETERS))
        {
            add_if_token(position + sign + 1, &pair[sign + 1..]);
        }
        position += pair.len() + 1;
    }
}
