use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

const RANDOM: &str = "q7Zk2Lm9Xw4Rt8Vb1Nc6Hy3Jd5Fg0PsAe2Uo7Ki9Tx4Wz8Mn";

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

#[test]
fn exactly_the_secret_is_masked() {
    for example in examples() {
        let text = example.replace(['«', '»'], "");
        let secrets = Redactor::builtin().secrets(&text);
        let found: Vec<_> = secrets.iter().map(|secret| &text[secret.bytes.clone()]).collect();
        let expected: Vec<_> = example.split(['«', '»']).skip(1).step_by(2).collect();
        assert_eq!(found, expected, "{example}");
        assert_eq!(redacted(&redacted(&text)), redacted(&text));
    }
}

#[test]
fn rows_are_masked_as_their_strings_are_at_any_depth() {
    for example in examples() {
        let text = example.replace(['«', '»'], "");
        let row =
            |text: &str| json!({"a": text, "arguments": json!({"cmd": [text]}).to_string()}).to_string();
        assert_eq!(redacted_row(&row(&text)), row(&redacted(&text)));
    }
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

fn tricky_text() -> impl Strategy<Value = String> {
    let mut pieces: Vec<String> =
        "password|API_KEY|token|=|: |\"|'|\\|\\n|\n| |展|ghp_|sk-|eyJ|.|://|:|@|Bearer |\
        forget --containing |-|{|}|[|]|,|hunter2|\x1b[m|;|AKIA|echo |<<<"
            .split('|')
            .map(String::from)
            .collect();
    pieces.extend([RANDOM.into(), "|".into(), private_key("", "\n"), private_key("", "\n")[..32].into()]);
    prop::collection::vec(prop::sample::select(pieces), 0..14).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn masking_is_idempotent_and_keeps_json_valid(text in tricky_text()) {
        let masked = redacted(&text);
        prop_assert_eq!(redacted(&masked), masked.clone());
        let row = redacted_row(&json!([text]).to_string());
        prop_assert_eq!(serde_json::from_str::<Value>(&row).unwrap(), json!([masked]));
        redacted_row(&text);
    }
}
