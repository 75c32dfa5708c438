//! Repair mends what `doctor` finds, and is offered only then.

use std::fs;
use std::path::PathBuf;

use summa::hosts::HOSTS;

use super::{Console, filled, quoted_after};
use crate::harness::Home;

/// Returns the plan that was agreed to.
fn agree(console: &Console, address: &str) -> String {
    let plan = console.get(address).ok();
    console.submit("connect", &filled(&plan, "name=\"shown\"", &[])).header("location");
    plan
}

fn card(console: &Console, host: &str) -> String {
    let page = console.get("connections").ok();
    page.split_once(&format!("id=\"{host}\"")).unwrap().1.split_once("</section>").unwrap().0.to_owned()
}

/// Follows the card's Repair, after which the host must work and need no other.
#[track_caller]
fn repair(console: &Console, host: &str, broken: &str) {
    assert!(broken.contains(">Repair<") && broken.contains(">Disconnect<"), "{host}: {broken}");
    let plan = agree(console, &quoted_after(broken.split_once("<footer>").unwrap().1, "href=\""));
    assert!(plan.contains("<h1>Repair "));
    let mended = card(console, host);
    assert!(mended.contains("Works") && !mended.contains(">Repair<"), "{host}: {mended}");
}

fn connected_claude_code(home: &Home) -> Console {
    let console = Console::start(home);
    agree(&console, "connect?host=claude-code");
    console
}

#[test]
fn no_fresh_host_is_offered_a_repair_and_each_gets_back_a_missing_file() {
    let home = Home::new();
    let console = Console::start(&home);
    for host in HOSTS.map(|host| host.name()) {
        let plan = agree(&console, &format!("connect?host={host}"));
        assert!(!card(&console, host).contains(">Repair<"), "{host}");
        let placed = [">Write ", ">Create "].into_iter().flat_map(|step| plan.split(step).skip(1));
        let files: Vec<_> = placed.map(|rest| PathBuf::from(rest.lines().next().unwrap())).collect();
        assert!(!files.is_empty(), "{plan}");
        for (index, file) in files.iter().enumerate() {
            fs::remove_file(file).unwrap();
            // A card takes a round trip, so only the first file goes by way of it.
            if index == 0 {
                repair(&console, host, &card(&console, host));
            } else {
                agree(&console, &format!("connect?host={host}&repair=1"));
            }
            assert!(file.exists(), "{}", file.display());
        }
        agree(&console, &format!("connect?host={host}&remove=1"));
    }
}

#[test]
fn a_deleted_plugin_is_not_said_to_work_and_can_be_repaired_or_disconnected() {
    let home = Home::new();
    let console = connected_claude_code(&home);
    let plugin = home.root.join(".claude/skills/summa");
    fs::remove_dir_all(&plugin).unwrap();
    let broken = card(&console, "claude-code");
    assert!(broken.contains("Needs attention") && !broken.contains("Works"), "{broken}");
    repair(&console, "claude-code", &broken);

    fs::remove_dir_all(&plugin).unwrap();
    agree(&console, "connect?host=claude-code&remove=1");
    let gone = card(&console, "claude-code");
    assert!(!gone.contains(">Repair<") && !gone.contains(">Disconnect<"), "{gone}");
}

#[cfg(unix)]
#[test]
fn a_program_that_cannot_run_or_is_another_build_is_replaced() {
    use std::io::Write;
    use std::os::unix::fs::PermissionsExt;

    let home = Home::new();
    let (console, program) = (connected_claude_code(&home), home.data.join("bin/summa"));
    fs::set_permissions(&program, fs::Permissions::from_mode(0o600)).unwrap();
    let broken = card(&console, "claude-code");
    assert!(broken.contains("<dd>Failed"), "{broken}");
    repair(&console, "claude-code", &broken);

    fs::write(&program, "no program").unwrap();
    repair(&console, "claude-code", &card(&console, "claude-code"));

    fs::File::options().append(true).open(&program).unwrap().write_all(b"another build").unwrap();
    assert!(console.get("connections").ok().contains("another build"));
    repair(&console, "claude-code", &card(&console, "claude-code"));
}

#[test]
fn what_a_setting_holds_up_leads_to_that_setting() {
    let home = Home::new();
    let console = connected_claude_code(&home);
    assert!(!console.get("connections").ok().contains("Mend it in Settings"));
    home.set("disable", "true");
    let page = console.get("connections").ok();
    assert!(page.contains("href=\"settings#disable\">Mend it") && !page.contains(">Repair<"), "{page}");
}
