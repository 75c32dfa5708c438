use super::{found, hits, save};
use crate::harness::Home;

#[test]
fn scans_find_what_words_cannot_and_say_how_far_they_got() {
    let home = Home::new();
    save(&home, "older", "if (a?.b ?? []) {\ncode=E-417\n");
    save(&home, "newer", "Code=E-9 code=E-418");
    assert_eq!(found(&home, "label", &["--exact", "?? [])"]), ["older"]);
    assert_eq!(found(&home, "label", &["--exact", "Code="]), ["newer"]);
    assert_eq!(found(&home, "label", &["--regex", r"E-\d{3}$"]), ["newer", "older"]);
    assert!(hits(&home, &["--exact", "E-4.7"]).is_empty());
    let scan = &home.json(&["search", "--exact", "code=", "--limit", "1"])["scan"];
    assert_eq!((&scan["scanned"], &scan["total"], &scan["timed_out"]), (&1.into(), &2.into(), &false.into()));
    assert!(home.run(&["search", "--regex", "(open"]).error().contains("not a valid regular expression"));
}
