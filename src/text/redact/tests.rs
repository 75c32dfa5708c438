use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::format_1::formats;
use super::secret::MASK_START;
use super::*;

pub(super) const RANDOM: &str = "q7Zk2Lm9Xw4Rt8Vb1Nc6Hy3Jd5Fg0PsAe2Uo7Ki9Tx4Wz8Mn";

fn redacted(text: &str) -> String {
    Redactor::builtin().text(text).into_owned()
}

fn redacted_row(row: &str) -> String {
    String::from_utf8(Redactor::builtin().row(row.as_bytes()).into_owned()).unwrap()
}

fn private_key(line_start: &str, line_end: &str) -> String {
    let edge = |word: &str| format!("-----{word} RSA PRIVATE {}-----", "KEY");
    [&edge("BEGIN"), RANDOM, RANDOM, "Zk2L==", &edge("END")].join(&format!("{line_end}{line_start}"))
}

#[test]
fn every_vendors_key_is_masked_wherever_a_word_starts() {
    for key in &formats::KEYS {
        let body = match key.prefix {
            "AKIA" | "ASIA" => RANDOM[..16].to_uppercase(),
            "xox" => format!("r-{RANDOM}"),
            _ => RANDOM[..36].to_owned(),
        };
        for before in ["", "展", "key=", "a\\n", "\x1b[1;32m", "%3D"] {
            let masked = redacted(&format!("{before}{}{body}. Next", key.prefix));
            let rest = masked.strip_prefix(before).unwrap();
            assert!(rest.starts_with(MASK_START) && rest.ends_with("]. Next"), "{}: {masked}", key.prefix);
        }
    }
}

/// Each secret stands between « and ».
fn examples() -> Vec<String> {
    let mut examples = [
        "DB_PASSWORD=«hunter2»",
        "DB_PASSWORD=«!my.(p4)word»",
        "db.password=«swordfish»\n",
        "CI_TOKEN=\"«plain-long-words»\"",
        "export MY_SECRET=«supersecretvalue» && run",
        "PGPASSWORD='«p@ss w0rd 9X»' psql",
        "SERVICE_TOKEN=«abcdefghijklmnopqrst»",
        "password = \"«swordfish»\"",
        "passphrase = '«correct horse battery staple»'",
        "  password: «hunter2!»\n",
        "  POSTGRES_PASSWORD: «swordfish»\n",
        "const API_KEY: &str = \"«abcdef123456»\";",
        "env[\"CLIENT_SECRET\"] = \"«a\\\"bcdef»\"",
        "log {\\\"apiKey\\\":\\\"«abcdef»\\\"}",
        "aws_secret_access_key = «RANDOM/+x»",
        "\x1b[31mAPI_KEY\x1b[m=«abc123xyz»",
        "mysql --password «hunter22» db",
        "GET /x?access_token=«RANDOM»&page=2",
        "DEPLOY_KEY=«RANDOM»",
        "postgres://app:«s3cr@t»@db:5432/x redis://:«hunter»@h",
        "-H 'Authorization: Bearer «abc123def»' bearer «RANDOM».",
        "Authorization: Basic «dXNlcjpodW50ZXIy»",
        "cookie «eyJRANDOM.eyJRANDOM.RANDOM»;",
        "summa forget --yes --containing «plain» --json",
        "summa forget --containing='«it'\\''s mine»' --yes",
        "printf '%s' \"«two words»\" | summa forget --containing - --yes",
        "summa forget --containing - <<< «word»",
    ]
    .map(|example| example.replace("RANDOM", RANDOM))
    .to_vec();
    for (start, end) in [("", "\n"), ("    12→", "\r\n"), ("", "\\n")] {
        examples.push(format!("a\n«{}»\nb", private_key(start, end)));
    }
    examples.push(format!("«{}»\n(cut)", private_key("", "\n").split("\nZk").next().unwrap()));
    examples
}

/// Checks that just what stands between « and » is masked, in a text and at any depth of a row.
pub(super) fn assert_masked(example: &str) {
    let text = example.replace(['«', '»'], "");
    let secrets = Redactor::builtin().secrets(&text);
    let found: Vec<_> = secrets.iter().map(|secret| &text[secret.bytes.clone()]).collect();
    let expected: Vec<_> = example.split(['«', '»']).skip(1).step_by(2).collect();
    assert_eq!(found, expected, "{example}");
    assert_eq!(redacted(&redacted(&text)), redacted(&text));
    let row = |text: &str| json!({"a": text, "arguments": json!({"cmd": [text]}).to_string()}).to_string();
    assert_eq!(redacted_row(&row(&text)), row(&redacted(&text)));
}

#[test]
fn exactly_the_secret_is_masked() {
    examples().iter().for_each(|example| assert_masked(example));
}

#[test]
fn ordinary_code_stays() {
    for code in [
        "token_count = len(tokens)",
        "API_KEY=os.getenv(\"K\") SECRET=load_secret() TOKEN=settings.TOKEN",
        "--- PASS: TestGetSessionByIdAndNameOrKey (0.07s)",
        "const WRONG_PASSWORD: Status = 0xC000006A\nOID_PASSWORD = \"2.5.4.35\"",
        "def login(password: str, token: Token2, secret: Uint8Array):",
        "    password: str\n    api_key: Optional[str] = None\n    password: string\n",
        "connect(password=password, token=self.token2, API_KEY=API_KEY)",
        "password = getpass()\nsecret = settings.SECRET_KEY\npassword = new_password2\n",
        "API_KEY = os.environ[\"API_KEY\"]; API_KEY_ENV = \"OPENAI_API_KEY\"",
        "API_KEY=$API_KEY TOKEN=${{ secrets.TOKEN }} PASSWORD=<password> SECRET= make",
        "api_key = \"your-api-key\"; token = \"identifier\"; eos_token = \"<|endoftext|>\"",
        "{ password: \"Enter your password\", ACCESS_TOKEN: \"access_token\", credentials: 'include' }",
        "if password == \"swordfish\" { \"password=\" + input + \"&x\" }",
        "max_tokens=100000 PWD=/home/me/project1 PRIVATE_KEY=./keys/a1.pem key = \"user:1234\"",
        "starts_with(\"-----BEGIN PRIVATE KEY-----\") && ends_with(\"-----END PRIVATE KEY-----\")",
        "the bearer authentication scheme; Authorization: Bearer ${token}",
        "https://user:password@host http://localhost:8080/a@b ssh://git@host:22",
        "task-0123456789abcdefghijklmnop sk-learn-is-a-long-package-name",
        "`summa forget --containing TEXT` or --containing -",
    ] {
        assert_eq!(redacted(code), code);
    }
}

#[test]
fn a_prefix_deep_in_encoded_data_is_chance() {
    let blob = format!("{}-sk-{RANDOM}", RANDOM.repeat(3));
    assert_eq!(redacted(&blob), blob);
}

#[test]
fn a_row_keeps_every_other_byte() {
    let row = format!(
        r#"{{ "a":"\ud83d \ud83d\ude42\/ \u0067hp_{RANDOM}\u00e9", "password" : "swordfish","tokens":1.50, "argv":["--containing","x"]}}"#
    );
    let expected = r#"{ "a":"\ud83d \ud83d\ude42\/ [REDACTED:github-token]\u00e9", "password" : "[REDACTED:secret]","tokens":1.50, "argv":["--containing","[REDACTED:forgotten]"]}"#;
    assert_eq!(redacted_row(&row), expected);
    let patch = json!({"lines": private_key("+", "\n").lines().collect::<Vec<_>>()}).to_string();
    assert!(!redacted_row(&patch).contains("Zk2L"));
    let broken = [b"\xff DB_PASSWORD=\"hunter2\" {\"a\":\"\\nghp_", RANDOM.as_bytes()].concat();
    let masked = Redactor::builtin().row(&broken);
    assert_eq!(*masked, *b"\xff DB_PASSWORD=\"[REDACTED:secret]\" {\"a\":\"\\n[REDACTED:github-token]");
}

#[test]
fn the_users_patterns_apply_once() {
    let redactor = Redactor::with_patterns(&["[A-Z]{8}".into(), "pin .".into(), "z*".into()]).unwrap();
    let masked = redactor.text("ABCDEFGH, pin 展!");
    assert_eq!(masked, "[REDACTED:custom], [REDACTED:custom]!");
    assert_eq!(redactor.text(&masked), masked);
    assert!(Redactor::with_patterns(&["(".into()]).is_err());
    assert_eq!(Redactor::off().text("DB_PASSWORD=hunter2"), "DB_PASSWORD=hunter2");
}

/// Rows that reach every rule of format 1, and the kinds that it did not know or masked wrongly.
fn pinned_rows() -> Vec<String> {
    let mut texts: Vec<_> = examples().iter().map(|example| example.replace(['«', '»'], "")).collect();
    texts.extend(formats::KEYS.iter().map(|key| format!("a {}{}", key.prefix, &RANDOM[..36])));
    texts.extend(
        ["<password>swordfish</password>", "existingSecret: shop-db-2\n", "curl -u a:swordfish"]
            .map(String::from),
    );
    texts.extend([r#"{"auth-token":"^5.0.2"}"#.into(), "password=".repeat(60) + ",) x"]);
    let pieces = tricky_pieces();
    let triples = (0..pieces.len().pow(3)).step_by(7).map(|n| [n, n / pieces.len(), n / pieces.len().pow(2)]);
    texts.extend(triples.map(|triple| {
        format!("token{}hunter22", triple.map(|n| pieces[n % pieces.len()].as_str()).concat())
    }));
    texts.into_iter().flat_map(|text| [json!({"a": [&text], "secret": &text}).to_string(), text]).collect()
}

#[test]
fn format_1s_masking_never_changes() {
    let mut hasher = blake3::Hasher::new();
    for row in pinned_rows() {
        let masked = format_1_row(row.as_bytes());
        let with_patterns = Redactor::with_patterns(&["hunter".into()]).unwrap();
        assert_eq!(with_patterns.row_both_ways(row.as_bytes()).format_1, masked);
        hasher.update(&masked);
    }
    // The released binary's rules gave this hash. Identities in people's archives depend on it.
    assert_eq!(
        hasher.finalize().to_hex().as_str(),
        "c1e0483c32721cbd3e38db8fccd0439e039167242d2fa3a3bd1e4c772a16e176"
    );
}

/// One long text must take about as long as eight short ones. In quadratic time it would take eight times as long.
fn assert_linear(piece: &str) {
    let short = piece.repeat(8_000 / piece.len().max(1) + 1);
    let time = |text: &str, times| {
        let start = Instant::now();
        (0..times).for_each(|_| drop(Redactor::builtin().row(text.as_bytes())));
        start.elapsed()
    };
    // A busy machine can slow any one attempt, so one success in five is enough.
    let is_linear = |_| time(&short.repeat(8), 1) < time(&short, 8) * 3 + Duration::from_millis(2);
    assert!((0..5).any(is_linear), "{piece:?}");
}

#[test]
fn values_that_nest_take_linear_time() {
    for piece in [
        "password=",
        "password=sk-q7Zk2Lm9Xw4Rt8Vb1Nc6Hy3J,",
        "cookie=a=",
        "auth=eyJ",
        "\"a\",",
        "://hooks.",
        "<input a=\"",
        "AUTH ",
    ] {
        assert_linear(piece);
    }
}

fn tricky_pieces() -> Vec<String> {
    let mut pieces: Vec<String> =
        "password|API_KEY|token|=|: |\"|'|\\|\\n|\n| |展|ghp_|sk-|eyJ|.|://|:|@|Bearer |\
        forget --containing |-|{|}|[|]|,|hunter2|\x1b[m|;|AKIA|echo |<<<"
            .split('|')
            .map(String::from)
            .collect();
    pieces.extend([RANDOM.into(), "|".into(), private_key("", "\n"), private_key("", "\n")[..32].into()]);
    pieces
}

fn tricky_text() -> impl Strategy<Value = String> {
    let later = "name: |value: |<|>|</|curl -u |Cookie: |echo |data:\n |:5432:|-|/|(|)|auth|mysql -p|IDENTIFIED BY |\t|\
        login(|) values|@tcp(|thin:|\"data\":{|\"kind\":\"Secret\"|psk|cookies={|<input |type=password |value=|AUTH |redis> ";
    let pieces: Vec<_> = tricky_pieces().into_iter().chain(later.split('|').map(String::from)).collect();
    prop::collection::vec(prop::sample::select(pieces), 0..14).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn masking_is_idempotent_and_keeps_json_valid(text in tricky_text()) {
        let masked = redacted(&text);
        prop_assert_eq!(redacted(&masked), masked.clone());
        let row = redacted_row(&json!([text]).to_string());
        prop_assert_eq!(serde_json::from_str::<Value>(&row).unwrap(), json!([masked]));
        redacted_row(&text);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, failure_persistence: None, max_shrink_iters: 20, ..ProptestConfig::default() })]

    #[test]
    fn any_repeated_text_takes_linear_time(piece in tricky_text()) {
        assert_linear(&piece);
    }
}

/// The share of real files that redaction changes. `SAMPLE` lists their folders, as `PATH` does.
#[test]
#[ignore = "needs folders of source files"]
fn few_source_files_change() {
    const ENDINGS: [&str; 11] = ["rs", "py", "md", "toml", "c", "h", "json", "yml", "yaml", "cfg", "ini"];
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("SAMPLE").unwrap()).collect();
    let files =
        folders.iter().flat_map(|folder| ignore::WalkBuilder::new(folder).standard_filters(false).build());
    let texts = (files.flatten().map(ignore::DirEntry::into_path))
        .filter(|path| ENDINGS.iter().any(|ending| path.extension() == Some(ending.as_ref())))
        .filter(|path| !path.iter().any(|part| part == "site-packages"))
        .filter_map(|path| std::fs::read_to_string(path).ok());
    let (total, changed) = texts
        .fold((0, 0), |(total, changed), text| (total + 1, changed + u32::from(redacted(&text) != text)));
    println!("{changed} of {total} files changed");
    assert!(total > 0 && changed * 1000 <= total * 3);
}
