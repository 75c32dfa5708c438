//! Every sentence and table row of `docs/privacy.md` names its tests in `claims.tsv`, or stands among the limits.

use std::fs;
use std::path::Path;

use regex::Regex;

use super::traces::files;

const LIMITS: [&str; 3] = ["Limits", "What summa cannot erase", "What is not protected"];

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn claims(page: &str) -> Vec<String> {
    let (mut claims, mut is_limit) = (Vec::new(), false);
    for block in page.split("\n\n").map(str::trim).filter(|block| !block.starts_with("```")) {
        if block.starts_with('#') {
            is_limit = LIMITS.iter().any(|heading| block.trim_start_matches(['#', ' ']).starts_with(heading));
        } else if is_limit {
            continue;
        } else if block.starts_with('|') {
            claims.extend(block.lines().skip(2).map(|row| row.trim_start_matches("| ").to_owned()));
        } else {
            claims.extend(block.replace('\n', " ").split(". ").map(str::to_owned));
        }
    }
    claims
}

#[test]
fn every_claim_of_the_privacy_page_has_a_test() {
    let sources = ["src", "tests", "tools/hosts"].iter().flat_map(|folder| files(&root().join(folder)));
    let code: String = sources.map(|path| read(&path)).collect();
    let test = Regex::new(r"(?:#\[test\]\s+fn|\ndef) (\w+)\(").unwrap();
    let tests: Vec<_> = test.captures_iter(&code).map(|found| found[1].to_owned()).collect();
    let mut claims = claims(&read(&root().join("docs/privacy.md")).replace('\r', ""));
    for line in include_str!("claims.tsv").lines() {
        let (opening, names) = line.split_once('\t').unwrap();
        let place = claims.iter().position(|claim| claim.starts_with(opening));
        claims.remove(place.unwrap_or_else(|| panic!("the page no longer says: {opening}")));
        names
            .split(' ')
            .for_each(|name| assert!(tests.iter().any(|test| test == name), "no test is called {name}"));
    }
    assert!(claims.is_empty(), "add these to claims.tsv, or to the page's limits: {claims:#?}");
}

#[test]
fn only_the_summary_writer_can_open_a_connection() {
    let client =
        Regex::new(r"ureq|reqwest|hyper::client|TcpStream::connect|UdpSocket|fetch\(.http|urllib\.request")
            .unwrap();
    let sources = ["src", "plugins"].iter().flat_map(|folder| files(&root().join(folder)));
    let clients: Vec<_> = sources.filter(|path| client.is_match(&read(path))).collect();
    assert!(!clients.is_empty());
    assert!(clients.iter().all(|path| path.starts_with(root().join("src/summarizer"))), "{clients:?}");
}
