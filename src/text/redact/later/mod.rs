//! The rules that came after archive format 1. They are no part of a row's identity, so they may change freely.
//!
//! Each looks only at a window of fixed size around its literal, which keeps the whole search linear.

mod commands;
mod cookies;
mod encoded;
mod files;
mod forms;
mod harmless;
mod logins;
mod named;
mod pairs;
mod redis;
mod scan;
#[cfg(test)]
mod tests;
mod urls;
mod values;
mod vendors;

use std::ops::Range;

use self::commands::PROGRAMS;
pub use self::harmless::{is_harmless, spares};
use super::literals::Literals;
use super::secret::{BY_NAME, Secret};

/// Takes a text and the offset at which the rule's literal was found, and adds the secrets there.
type Rule = fn(&[u8], usize, &mut Vec<Secret>);

const RULES: [(&str, Rule); 30] = [
    ("pass", named::add),
    ("pwd", named::add),
    ("secret", named::add),
    ("token", named::add),
    ("key", named::add),
    ("credential", named::add),
    ("auth", named::add),
    ("psk", named::add),
    ("<input", forms::add_input),
    ("login(", logins::add_call),
    ("getconnection(", logins::add_call),
    (") values", logins::add_insert),
    ("@tcp(", logins::add_go_address),
    ("sqlplus ", logins::add_oracle_address),
    ("thin:", logins::add_oracle_address),
    ("data\":", files::add_kubernetes_json),
    ("identified ", named::add_sql_account),
    ("cookie", cookies::add_header),
    ("sess", cookies::add_session),
    ("\tTRUE\t", cookies::add_jar_line),
    ("\tFALSE\t", cookies::add_jar_line),
    ("://", urls::add),
    ("LS0tLS1", encoded::add),
    ("eyJ", encoded::add),
    ("ewo", encoded::add),
    (":543", files::add_pgpass),
    (":*:", files::add_pgpass),
    ("data:", files::add_kubernetes_secret),
    ("Private-Lines:", files::add_putty_key),
    ("echo ", commands::add_piped),
];

/// Programs come first, since the name of one may start with a rule's literal.
static LITERALS: Literals<{ PROGRAMS.len() + RULES.len() }> = {
    let mut literals = [""; PROGRAMS.len() + RULES.len()];
    let mut index = 0;
    while index < literals.len() {
        literals[index] =
            if index < PROGRAMS.len() { PROGRAMS[index].name } else { RULES[index - PROGRAMS.len()].0 };
        index += 1;
    }
    Literals::new(literals)
};

/// Adds the secrets that the later rules find. They are unsorted, and may overlap.
pub fn add_secrets(text: &[u8], secrets: &mut Vec<Secret>) {
    scan(&LITERALS, text, 0, secrets, |at, index, secrets| match PROGRAMS.get(index) {
        Some(program) => program.add(text, at, secrets),
        None => RULES[index - PROGRAMS.len()].1(text, at, secrets),
    });
    for word in vendors::long_words(text) {
        scan(&vendors::PREFIXES, &text[..word.end], word.start, secrets, |at, index, secrets| {
            secrets.extend(vendors::key_at(text, at, index))
        });
    }
}

/// Calls `rule` at each literal, but not inside a secret that it has found, since a value may be of any length.
fn scan<const N: usize>(
    literals: &Literals<N>,
    text: &[u8],
    mut from: usize,
    secrets: &mut Vec<Secret>,
    rule: impl Fn(usize, usize, &mut Vec<Secret>),
) {
    let mut farthest = 0..0;
    while let Some((at, index)) = literals.find(text, from) {
        if farthest.contains(&at) {
            from = farthest.end;
            continue;
        }
        let known = secrets.len();
        rule(at, index, secrets);
        let new = secrets[known..].iter().map(|secret| secret.bytes.clone());
        farthest =
            new.fold(farthest, |farthest, bytes| if bytes.end > farthest.end { bytes } else { farthest });
        from = at + 1;
    }
}

/// The secrets in a JSON member's string value that its key reveals.
pub fn add_member_secrets(key: &[u8], value: &[u8], secrets: &mut Vec<Secret>) {
    if cookies::is_header(key) {
        cookies::add_pairs(value, 0, secrets);
    } else if encoded::is_credential(key, value) || named::is_setting(key, value) {
        secrets.push(Secret { bytes: 0..value.len(), mask: BY_NAME });
    }
}

/// If the string at `name` is the key of a Kubernetes Secret's entries, adds their values.
pub fn add_entries_named_by(json: &[u8], name: Range<usize>, secrets: &mut Vec<Secret>) {
    if matches!(&json[name.clone()], b"data" | b"stringData") {
        files::add_kubernetes_json(json, name.end - "data".len(), secrets);
    }
}

/// If the string at `name` names a secret, as in `{"name": "API_KEY", "value": "…"}`, returns that secret's value.
pub fn value_named_by(json: &[u8], name: Range<usize>) -> Option<Secret> {
    // Only a member's value can be such a name. This cheap test rules out most strings first.
    json.get(..name.start - 1)?.trim_ascii_end().strip_suffix(b":")?;
    let bytes = pairs::labelled_value(json, name)?;
    let is_whole_string = json[..bytes.start].ends_with(b"\"")
        && json[..bytes.start - 1].trim_ascii_end().ends_with(b":")
        && json.get(bytes.end) == Some(&b'"');
    is_whole_string.then_some(Secret { bytes, mask: BY_NAME })
}
