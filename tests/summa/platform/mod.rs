//! What differs between systems.

#[cfg(target_os = "linux")]
pub mod imposed;
#[cfg(target_os = "linux")]
pub mod supervisor;
#[cfg(windows)]
mod windows;

use std::process::Command;
use std::time::{Duration, Instant};

use crate::harness::Home;

#[test]
fn a_detached_child_keeps_none_of_its_parents_pipes() {
    let home = Home::new();
    // This returns only once the pipes are closed. The console removes its file when it ends.
    home.run(&["console", "--detach", "--no-open", "--idle-seconds", "8"]).ok();
    assert!(home.data.join("console-address").exists());
}

#[test]
fn a_deadline_ends_a_scripts_children_too() {
    let home = Home::new();
    let summa = env!("CARGO_BIN_EXE_summa");
    // The console stands for any child that runs on. It prints its address once it listens.
    let mut script = if cfg!(windows) {
        Command::new(home.write("serve.cmd", format!("@\"{summa}\" console --no-open > address\r\n")))
    } else {
        let mut shell = Command::new("sh");
        shell.args(["-c", "\"$0\" console --no-open > address; true", summa]);
        shell
    };
    script.current_dir(&home.project).env_clear().envs(crate::system::bare_environment(&home.root));
    let error = summa::platform::run_with_deadline(&mut script, b"", Duration::from_secs(6)).unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::TimedOut);
    let address = std::fs::read_to_string(home.project.join("address")).unwrap();
    let (listener, start) = (address.split('/').nth(2).unwrap(), Instant::now());
    while std::net::TcpStream::connect(listener).is_ok() {
        assert!(start.elapsed() < Duration::from_secs(10), "the script's child still listens");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[cfg(static_glibc)]
#[test]
fn a_user_who_is_not_in_etc_passwd_needs_no_home_variable() {
    let home = Home::new();
    let as_stranger = || {
        let mut command = Command::new("/usr/bin/unshare");
        command.args(["--user", "--map-user=654321"]).env_clear().current_dir(&home.project);
        command
    };
    if !as_stranger().arg("/bin/true").status().is_ok_and(|status| status.success()) {
        return eprintln!("skipped: this system allows no user namespaces");
    }
    let listed = home.root.join("from-the-directory");
    let getent =
        home.write("../bin/getent", format!("#!/bin/sh\necho \"jo:x:$2:1::{}:/bin/sh\"\n", listed.display()));
    std::fs::set_permissions(&getent, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
    let mut command = as_stranger();
    command.args([env!("CARGO_BIN_EXE_summa"), "connect", "pi", "--dry-run"]);
    command.env("PATH", home.root.join("bin")).env("SUMMA_DIR", &home.data);
    let said = crate::harness::finish(&mut command, b"").ok();
    assert!(said.contains("from-the-directory/.pi/agent"), "{said}");
}
