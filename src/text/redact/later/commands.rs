//! Passwords that a command takes in a short option, or from `echo`.

use std::ops::Range;

use super::cookies;
use super::scan::{WINDOW, skip, window};
use super::values::{Word, password};
use crate::text::redact::format_1::bytes::{contains, run_end, starts_word};
use crate::text::redact::secret::{MASK_START, Secret};

pub struct Program {
    /// The start of the program's name, or its subcommand.
    pub name: &'static str,
    options: &'static [(&'static str, Takes)],
}

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Password,
    /// A password joined to the option, as in `-psecret`. A word after a space is another argument.
    JoinedPassword,
    /// A user's name, this mark, and a password.
    UserAnd(u8),
    /// Some other arguments, of which the last is the password.
    PasswordLast,
    /// The password itself, as the first argument. It has no option.
    PasswordFirst,
    Cookies,
}

use Takes::{Cookies, JoinedPassword, Password, PasswordFirst, PasswordLast, UserAnd};

const fn program(name: &'static str, options: &'static [(&'static str, Takes)]) -> Program {
    Program { name, options }
}

const USER: Takes = UserAnd(b':');

pub const PROGRAMS: [Program; 29] = [
    program(
        "curl",
        &[
            ("-u", USER),
            ("-U", USER),
            ("--user", USER),
            ("--proxy-user", USER),
            ("-b", Cookies),
            ("--cookie", Cookies),
        ],
    ),
    program("http ", &[("-a", USER), ("--auth", USER)]),
    program("wget", &[("--password", Password), ("--http-password", Password), ("--ftp-password", Password)]),
    program("mysql", &[("-p", JoinedPassword), ("--password", Password)]),
    program("mariadb", &[("-p", JoinedPassword), ("--password", Password)]),
    program("sshpass", &[("-p", Password)]),
    program("login ", &[("-p", Password), ("--password", Password)]),
    program("twine", &[("-p", Password), ("--password", Password)]),
    program("redis-", &[("-a", Password), ("--pass", Password)]),
    program("valkey-", &[("-a", Password), ("--pass", Password)]),
    program("mongo", &[("-p", Password), ("--password", Password)]),
    program("cqlsh", &[("-p", Password)]),
    program("sqlcmd", &[("-P", Password)]),
    program("ldap", &[("-w", Password)]),
    program("ipmitool", &[("-P", Password)]),
    program("zip ", &[("-P", Password)]),
    program("unzip ", &[("-P", Password)]),
    program("7z ", &[("-p", JoinedPassword)]),
    program(
        "htpasswd",
        &[
            ("-b", PasswordLast),
            ("-cb", PasswordLast),
            ("-bc", PasswordLast),
            ("-nb", PasswordLast),
            ("-Bbn", PasswordLast),
        ],
    ),
    program("smbclient", &[("-U", UserAnd(b'%'))]),
    program("keytool", &[("-storepass", Password), ("-keypass", Password)]),
    program("mosquitto_", &[("-P", Password)]),
    program("openssl enc", &[("-k", Password)]),
    program("ssh-keygen", &[("-N", Password), ("-P", Password)]),
    program("useradd", &[("-p", Password)]),
    program("usermod", &[("-p", Password)]),
    program("rabbitmqctl", &[("add_user", PasswordLast), ("change_password", PasswordLast)]),
    program("ConvertTo-SecureString", &[("", PasswordFirst), ("-String", Password)]),
    program("lftp", &[("-u", UserAnd(b','))]),
];

impl Program {
    pub fn add(&self, text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
        if !starts_word(text, at) {
            return;
        }
        if self.options.iter().any(|(_, takes)| *takes == PasswordFirst) {
            let first = arguments(text, at).next().filter(|word| b"\"'".contains(&text[word.start - 1]));
            secrets.extend(first.and_then(|word| password(text, word)));
        }
        let mut words = arguments(text, at);
        while let Some(word) = words.next() {
            let Some((takes, value_start)) = self.option(&text[word.clone()]) else { continue };
            let value = match takes {
                PasswordLast => words.by_ref().last(),
                _ if value_start < word.len() => Some(word.start + value_start..word.end),
                JoinedPassword if text.get(word.end).is_none_or(u8::is_ascii_whitespace) => None,
                _ => words.next(),
            };
            let Some(value) = value.filter(|value| !text[value.clone()].starts_with(b"-")) else { continue };
            match takes {
                Cookies => cookies::add_pairs(&text[..value.end], value.start, secrets),
                UserAnd(mark) => secrets.extend(
                    memchr::memchr(mark, &text[value.clone()])
                        .filter(|_| !contains(&text[value.clone()], MASK_START))
                        .and_then(|found| password(text, value.start + found + 1..value.end)),
                ),
                // A container's `-p 8080:80` publishes a port.
                _ if text[value.clone()].contains(&b':')
                    && !text[value.clone()].iter().any(u8::is_ascii_alphabetic) => {}
                _ => secrets.extend(password(text, value)),
            }
            // The rest of an `sshpass` line is the command that it runs, whose options are its own.
            if self.name == "sshpass" {
                return;
            }
        }
    }

    /// What the option in this word takes, and where in the word its value would start.
    fn option(&self, word: &[u8]) -> Option<(Takes, usize)> {
        self.options.iter().filter(|(_, takes)| *takes != PasswordFirst).find_map(|&(option, takes)| {
            let is_short = option.len() == 2;
            // As in `curl -sSu user:password`.
            let ends_group = is_short
                && takes == USER
                && word.len() <= 6
                && word.ends_with(&option.as_bytes()[1..])
                && word.starts_with(b"-")
                && word[1..].iter().all(u8::is_ascii_alphabetic);
            match word.strip_prefix(option.as_bytes()) {
                _ if ends_group => Some((takes, word.len())),
                Some([b'=', ..]) => Some((takes, option.len() + 1)),
                Some(rest) if rest.is_empty() || is_short && !is_long_option(word) => {
                    Some((takes, option.len()))
                }
                _ => None,
            }
        })
    }
}

/// Some programs write long options with one dash, such as `-port`, which is no `-p` with a value.
fn is_long_option(word: &[u8]) -> bool {
    word.len() <= 8 && word[1..].iter().all(u8::is_ascii_lowercase)
}

/// The words after the program's name, up to the command's end. The command may be written as a list of strings.
fn arguments(text: &[u8], name: usize) -> impl Iterator<Item = Range<usize>> {
    let mut at =
        run_end(window(text, name), name, |byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    let is_list = matches!(text[at..], [b'"' | b'\'', b',', ..]);
    at += usize::from(is_list);
    let is_command = is_list || text.get(at) == Some(&b' ');
    std::iter::from_fn(move || {
        at = skip(text, at, if is_list { b" \t\r\n," } else { b" \t" });
        if text[at..].starts_with(b"\\\n") {
            at = skip(text, at + 2, b" \t");
        }
        let word = Word::at(text, at).filter(|_| is_command && at < name + WINDOW)?;
        at = word.end;
        Some(word.bytes)
    })
}

/// `echo … | docker login --password-stdin`, and its like.
pub fn add_piped(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    let Some(value) = arguments(text, at).find(|word| &text[word.clone()] != b"-n") else { return };
    let pipe = skip(text, value.end, b"\\\"' ");
    let reader = &text[pipe..run_end(window(text, pipe), pipe, |byte| byte != b'\n' && byte != b';')];
    let readers = ["--password-stdin", "--with-token", "--passphrase-fd", "chpasswd", "passwd --stdin"];
    if reader.starts_with(b"|")
        && (readers.iter().any(|word| contains(reader, word))
            || memchr::memmem::find(reader, b"sudo -S").is_some())
    {
        let user = memchr::memchr(b':', &text[value.clone()]).filter(|_| contains(reader, "chpasswd"));
        secrets.extend(password(text, value.start + user.map_or(0, |colon| colon + 1)..value.end));
    }
}
