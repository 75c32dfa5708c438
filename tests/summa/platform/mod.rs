//! What differs between systems.

#[cfg(target_os = "linux")]
pub mod imposed;
#[cfg(target_os = "linux")]
mod supervisor;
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
