use super::{Console, codes, heron_chat};
use crate::harness::Home;

#[test]
fn the_token_is_traded_for_a_cookie_of_this_port() {
    let home = Home::new();
    let (console, other) = (Console::start(&home), Console::start(&home));
    let welcome = console.send("GET", &console.entrance, &[], "");
    assert_eq!((welcome.status, welcome.header("location")), (303, "/"));
    assert!(welcome.header("set-cookie").ends_with("; Path=/; HttpOnly; SameSite=Strict"));
    assert!(!welcome.head.contains(&console.entrance["/?token=".len()..]));
    assert_ne!(console.cookie.split('=').next(), other.cookie.split('=').next());
    let both = format!("{}; {}", other.cookie, console.cookie);
    assert_eq!(console.send("GET", "/", &[("Cookie", &both)], "").status, 200);
    assert_eq!(console.send("GET", "/", &[("Cookie", &other.cookie)], "").status, 401);
}

#[test]
fn a_browsers_cookie_is_confined_to_a_path_that_opens_nothing_by_itself() {
    let home = Home::new();
    let console = Console::start(&home);
    let welcome = console.send("GET", &console.entrance, &[("Sec-Fetch-Site", "none")], "");
    let root = welcome.header("location");
    assert!(root.len() > 20 && welcome.header("set-cookie").contains(&format!("; Path={root};")));
    assert_eq!(console.send("GET", root, &[("Cookie", &console.cookie)], "").status, 200);
    assert_eq!(console.send("GET", root, &[], "").status, 401);
    assert!(!console.send("GET", "/", &[], "").body.contains(root));
}

#[test]
fn strangers_get_nothing_and_change_nothing() {
    let home = Home::new();
    let code = heron_chat(&home);
    let console = Console::start(&home);
    let (cookie, origin) = (("Cookie", console.cookie.as_str()), console.origin());
    let (own, rebound) = (("Origin", origin.as_str()), format!("rebound.example:{}", console.port));
    let strangers: [(&[(&str, &str)], u16); 7] = [
        (&[own], 401),
        (&[own, ("Cookie", &console.cookie[..console.cookie.len() - 1])], 401),
        (&[cookie, ("Host", &rebound), ("Origin", &format!("http://{rebound}"))], 403),
        (&[cookie, ("Origin", "http://127.0.0.1:1")], 403),
        (&[cookie, ("Origin", "null")], 403),
        (&[cookie, own, ("Sec-Fetch-Site", "same-site")], 403),
        (&[cookie, own, ("Sec-Fetch-Site", "cross-site")], 403),
    ];
    let export = format!("/export?code={code}&format=raw");
    for (headers, status) in strangers {
        for path in ["/", "/style.css", "/?token=wrong", "/?token=", &export] {
            let reply = console.send("GET", path, headers, "");
            assert!(reply.status == status && !reply.body.contains("heron"), "{path} {headers:?} {reply:?}");
        }
        assert_eq!(console.send("POST", "/purge", headers, "word=purge").status, status, "{headers:?}");
    }
    assert_eq!(console.send("POST", "/purge", &[cookie], "word=purge").status, 403);
    assert_eq!(console.send("GET", &console.entrance, &[("Host", &rebound)], "").status, 403);
    assert_eq!(codes(&home), [code]);
}

#[test]
fn a_get_changes_nothing() {
    let home = Home::new();
    let code = heron_chat(&home);
    let console = Console::start(&home);
    for page in ["purge?word=purge", "compact", "import?host=pi", &format!("rename?code={code}&title=x")] {
        assert_eq!(console.get(page).status, 405, "{page}");
    }
    for page in
        [&format!("forget?code={code}"), "settings?group=shortening&max_chars=9", "connect?host=claude-code"]
    {
        console.get(page).ok();
    }
    assert_eq!(codes(&home), [code]);
    assert!(!home.data.join("config.toml").exists() && !home.root.join(".claude/settings.json").exists());
}

#[test]
fn every_answer_forbids_foreign_scripts_and_caching() {
    let home = Home::new();
    let console = Console::start(&home);
    for reply in ["", "nowhere", "icon.svg"].map(|page| console.get(page)) {
        let policy = reply.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'; script-src 'self';") && !policy.contains("unsafe"));
        assert_eq!(reply.header("cache-control"), "no-store");
    }
}
