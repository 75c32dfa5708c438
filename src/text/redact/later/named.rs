//! Values that follow a secret's name in markup, SQL, connection strings and arguments.

use std::ops::Range;

use super::scan::{before, ends_with, is_among, name_around, run_start, skip, starts_with, window};
use super::values::{Word, ends_line, is_generated, is_password_like, is_secret, is_token, password};
use super::{encoded, logins, pairs, redis};
use crate::text::redact::format_1::bytes::{contains, quote_at, run_end, starts_word};
use crate::text::redact::format_1::formats::base64;
use crate::text::redact::format_1::is_secret_name;
use crate::text::redact::secret::{BY_NAME, Secret};

/// Where a value stands, if the text around the name has this form.
type Form = fn(&[u8], Range<usize>) -> Option<Range<usize>>;

const FORMS: [Form; 6] = [element, sql, connection_string, pairs::labelled_value, next_argument, next_word];

/// Adds the value of the name that has a secret word at `at`.
pub fn add(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    let name = name_around(text, at);
    logins::add_call(text, at, secrets);
    redis::add_auth(text, at, secrets);
    let value = assigned(text, name.clone()).or_else(|| setting(text, name.clone())).or_else(|| {
        let forms = if is_secret_name(&text[name.clone()]) { &FORMS[..] } else { &[] };
        forms.iter().find_map(|form| form(text, name.clone()))
    });
    secrets.extend(value.map(|bytes| Secret { bytes, mask: BY_NAME }));
}

/// `name = value`, where the value shows by itself that it is a secret.
fn assigned(text: &[u8], name: Range<usize>) -> Option<Range<usize>> {
    let sign = skip(text, name.end, b"\\\"' ");
    matches!(text.get(sign)?, b':' | b'=').then_some(())?;
    let (name, word) = (&text[name], Word::at(text, skip(text, sign + 1, b" \t"))?);
    let value = &text[word.bytes.clone()];
    // OpenSSL's tools take `-passin pass:…`.
    let is_openssl =
        name == b"pass" && word.bytes.start == sign + 1 && contains(before(text, sign, 16), "-pass");
    // `GetToken: KspGetTokenFn` declares a type, and `PASS: TestX` is a test's result.
    let is_random = || {
        is_generated(value)
            && name != b"PASS"
            && is_secret_name(name)
            && !contains(value, &String::from_utf8_lossy(name))
    };
    let is_found =
        encoded::is_credential(name, value) || (is_openssl || is_random()) && is_secret(b"password", value);
    is_found.then(|| word.bytes.start..encoded::run_on(text, word.bytes))
}

/// Whether the value is a secret under one of the names that some programs have for a password.
pub fn is_setting(name: &[u8], value: &[u8]) -> bool {
    let is_name = ["psk", "presharedkey", "requirepass", "masterauth", "rediscli_auth", "storepass"]
        .iter()
        .any(|ending| ends_with(name, ending));
    let is_key = || value.iter().all(|&byte| base64(byte)) && is_token(value);
    is_name && (is_password_like(value) || is_key()) && is_secret(b"password", value)
}

/// `psk="…"` and `requirepass …`.
fn setting(text: &[u8], name: Range<usize>) -> Option<Range<usize>> {
    let closed = name.end + quote_at(text, name.end).map_or(0, <[u8]>::len);
    let word = Word::at(text, skip(text, closed, b" \t=:")).filter(|word| word.bytes.start > closed)?;
    let is_variable = text[closed] == b'=' && !text[name.clone()].iter().any(u8::is_ascii_lowercase);
    let is_literal = word.is_quoted() || is_variable || ends_line(text, word.end);
    (is_literal && is_setting(&text[name], &text[word.bytes.clone()])).then_some(word.bytes)
}

/// `<password>…</password>`, or `<entry key="password">…</entry>`.
fn element(text: &[u8], name: Range<usize>) -> Option<Range<usize>> {
    let tag_start = run_start(text, name.start, |byte| byte.is_ascii_alphanumeric() || byte == b':');
    let tag_end = match text[..tag_start].last()? {
        b'<' => run_end(window(text, name.end), name.end, |byte| !b"<>\n".contains(&byte)),
        b'"' | b'\'' if pairs::has_name_label(text, name.start) => skip(text, name.end, b"\\\"' "),
        _ => return None,
    };
    (text.get(tag_end) == Some(&b'>') && text[tag_end - 1] != b'/').then_some(())?;
    pairs::element_text(text, tag_end + 1).filter(|value| is_secret(&text[name], &text[value.clone()]))
}

/// `PASSWORD '…'`, `PASSWORD('…')` and `setPassword("…")`.
fn sql(text: &[u8], name: Range<usize>) -> Option<Range<usize>> {
    let word = &text[name.clone()];
    let mut start = skip(text, name.end, b" \t");
    let is_keyword = is_among(word, "password secret");
    if is_keyword && starts_with(&text[start..], "for ") {
        start = run_end(window(text, start), start, |byte| !b"=;\n".contains(&byte));
    }
    let is_call = text.get(start) == Some(&b'(');
    start = skip(text, start, b" \t=(");
    // Some dialects mark a string with a letter.
    start += usize::from(matches!(text[start..], [b'E' | b'N', b'\'', ..]));
    let value = Word::at(text, start).filter(|value| value.is_quoted() && start > name.end)?;
    let method = word.rsplit(|byte| *byte == b'.').next()?;
    let is_setter = is_call
        && (starts_with(method, "set") || starts_with(method, "with"))
        && text.get(value.end) == Some(&b')');
    let is_statement = is_keyword
        && ["create ", "alter ", "set ", "with ", "update "]
            .iter()
            .any(|verb| contains(before(text, name.start, 120), verb))
        && !text[value.bytes.clone()].starts_with(b" ");
    ((is_setter || is_statement) && is_secret(method, &text[value.bytes.clone()])).then_some(value.bytes)
}

/// `IDENTIFIED BY '…'`, also with `WITH plugin` between the two words.
pub fn add_sql_account(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    let mut end = at;
    let words = std::iter::from_fn(|| {
        let word = Word::at(text, skip(text, end, b" \t\r\n"))?;
        end = word.end;
        Some(word)
    });
    let mut words = words.take(6).skip_while(|word| !is_among(&text[word.bytes.clone()], "by")).skip(1);
    let is_statement = ["user ", "grant ", "role "].iter().any(|word| contains(before(text, at, 160), word))
        && starts_word(text, at);
    let value =
        words.find(|word| word.is_quoted() || !is_among(&text[word.bytes.clone()], "password values"));
    // Oracle takes a password without quotes, but in prose any word may follow.
    let is_value = |word: &Word| match word.is_quoted() {
        true => is_statement || text[at..].starts_with(b"IDENTIFIED"),
        false => {
            is_statement && text[at..].starts_with(b"IDENTIFIED") || is_generated(&text[word.bytes.clone()])
        }
    };
    secrets.extend(value.filter(is_value).and_then(|word| password(text, word.bytes)));
}

/// `Server=db;Pwd=…;`, or the same with spaces.
fn connection_string(text: &[u8], name: Range<usize>) -> Option<Range<usize>> {
    const COMPANIONS: [&str; 9] =
        ["server=", "host=", "uid=", "user=", "user id=", "username=", "database=", "data source=", "dsn="];
    (text.get(name.end) == Some(&b'=') && is_among(&text[name.clone()], "pwd password")).then_some(())?;
    let start = name.end + 1;
    let end = match text.get(start)? {
        b'{' => run_end(window(text, start), start, |byte| byte != b'}' && byte != b'\n'),
        _ => run_end(window(text, start), start, |byte| {
            byte.is_ascii_graphic() && !b";&\"'`\\".contains(&byte)
        }),
    };
    let value = start + usize::from(text[start] == b'{')..end;
    let line_start = run_start(text, name.start, |byte| byte != b'\n');
    let line = &text[line_start..run_end(window(text, end), end, |byte| byte != b'\n')];
    // Commas and brackets belong to a call in some program, and a template's braces hold a plain name.
    let is_code = text[..name.start].trim_ascii_end().ends_with(b",")
        || text[value.clone()].iter().any(|byte| b",()[".contains(byte));
    let is_template = value.start > start
        && text[value.clone()].iter().all(|byte| byte.is_ascii_alphabetic() || b"_.".contains(byte));
    (!is_code
        && !is_template
        && is_secret(b"password", &text[value.clone()])
        && COMPANIONS.iter().any(|other| contains(line, other)))
    .then_some(value)
}

/// `setenv("API_KEY", "…")`, or `["--password", "…"]`.
fn next_argument(text: &[u8], name: Range<usize>) -> Option<Range<usize>> {
    let quote = quote_at(text, name.end).filter(|quote| text[..name.start].ends_with(quote))?;
    let comma = skip(text, name.end + quote.len(), b" ");
    (text.get(comma) == Some(&b',')).then_some(())?;
    let word = Word::at(text, skip(text, comma + 1, b" \t\r\n")).filter(Word::is_quoted)?;
    let (value, after) = (&text[word.bytes.clone()], text.get(skip(text, word.end, b" ")));
    let is_pair = text[..name.start - quote.len()].trim_ascii_end().ends_with(b"(") && after == Some(&b')');
    let name = &text[name];
    let is_likely = (is_pair || name.starts_with(b"-")) && is_password_like(value);
    (after != Some(&b':') && (is_likely || is_generated(value)) && is_secret(name, value))
        .then_some(word.bytes)
}

/// `ENV API_KEY …`, `-storepass …`, a row of a table, or a line of `.netrc`.
fn next_word(text: &[u8], name: Range<usize>) -> Option<Range<usize>> {
    let is_flag = text[name.start] == b'-';
    // A flag and its value may be two items of a YAML list.
    let start = skip(text, name.end, if is_flag { b" \t\r\n" } else { b" \t|," });
    let start = if is_flag && text[start..].starts_with(b"- ") { start + 2 } else { start };
    let word = Word::at(text, start).filter(|_| start > name.end)?;
    let (value, earlier) = (&text[word.bytes.clone()], before(text, name.start, 160));
    let name = &text[name];
    let is_netrc = name == b"password"
        && (contains(earlier, "machine ") || contains(earlier, "default login "))
        && (contains(earlier, "login ") && ends_line(text, word.end)
            || text[word.end..].starts_with(b" login "))
        && earlier
            .split(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty())
            .rev()
            .take(4)
            .any(|word| is_among(word, "login machine"));
    let is_set = ["env ", "setx ", "set ", "setenv "].iter().any(|command| ends_with(earlier, command))
        && ends_line(text, word.end);
    let is_likely = (is_flag || is_set) && is_password_like(value);
    (!value.starts_with(b"-") && (is_netrc || is_likely || is_generated(value)) && is_secret(name, value))
        .then_some(word.bytes)
}
