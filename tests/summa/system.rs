//! What the tests need of the operating system.

use std::ffi::OsString;
use std::path::Path;

/// A program that prints its arguments.
pub const ECHO: &[&str] = if cfg!(windows) { &["cmd", "/c", "echo"] } else { &["echo"] };

/// The variables without which programs do not run, and nothing of the real user's.
pub fn bare_environment(home: &Path) -> Vec<(&'static str, OsString)> {
    let mut variables = vec![("HOME", home.into()), ("USERPROFILE", home.into()), ("TZ", "UTC".into())];
    if cfg!(windows) {
        let kept = ["SystemRoot", "ComSpec", "PATHEXT", "TEMP", "TMP"];
        variables.extend(kept.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        let programs = ["cmd", "git"].into_iter().filter_map(summa::platform::find_program);
        let folders = programs.filter_map(|program| program.parent().map(Path::to_owned));
        variables.push(("PATH", std::env::join_paths(folders).unwrap()));
        // Tests put Hermes' files where it keeps them on other systems.
        variables.push(("HERMES_HOME", home.join(".hermes").into()));
    } else {
        variables.push(("PATH", "/usr/bin:/bin".into()));
    }
    variables
}

/// Whether the process has this file, or any below this folder, open or mapped. It may have been deleted.
#[cfg(target_os = "linux")]
pub fn holds_open(process: u32, path: &Path) -> bool {
    let links = std::fs::read_dir(format!("/proc/{process}/fd")).unwrap().flatten();
    links.flat_map(|link| link.path().read_link()).any(|target| target.starts_with(path))
        || std::fs::read_to_string(format!("/proc/{process}/maps")).unwrap().contains(path.to_str().unwrap())
}

#[cfg(target_os = "macos")]
pub fn holds_open(process: u32, path: &Path) -> bool {
    let mut lsof = std::process::Command::new("/usr/sbin/lsof");
    let listed = String::from_utf8(lsof.args(["-Fn", "-p", &process.to_string()]).output().unwrap().stdout);
    let listed = listed.unwrap();
    assert!(listed.contains("summa"), "lsof did not list the program itself: {listed}");
    listed.lines().filter_map(|line| line.strip_prefix('n')).any(|name| Path::new(name).starts_with(path))
}

/// Windows does not say which process it is, and knows only files that still have a name.
#[cfg(windows)]
pub fn holds_open(_process: u32, path: &Path) -> bool {
    use std::os::windows::fs::OpenOptionsExt;

    match path.read_dir() {
        Ok(entries) => entries.flatten().any(|entry| holds_open(_process, &entry.path())),
        Err(_) => std::fs::File::options().read(true).write(true).share_mode(0).open(path).is_err(),
    }
}
