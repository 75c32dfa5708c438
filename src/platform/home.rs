//! The user's home folder.
//!
//! Without `HOME`, the C library looks the user up. In a static program it then loads the system's name modules, such
//! as those for systemd and LDAP, and crashes. So there it reads only `/etc/passwd`, and `getent` is asked for the rest.

use std::path::PathBuf;

pub fn home_dir() -> Option<PathBuf> {
    let home = std::env::home_dir();
    #[cfg(static_glibc)]
    let home = home.or_else(|| LISTED_HOME.clone());
    home.filter(|home| !home.as_os_str().is_empty())
}

/// Must come first in the program, since dependencies look for the home folder too.
pub fn keep_name_modules_out() {
    #[cfg(static_glibc)]
    if std::env::var_os("HOME").is_none_or(|home| home.is_empty()) {
        unsafe extern "C" {
            fn __nss_configure_lookup(
                database: *const libc::c_char,
                services: *const libc::c_char,
            ) -> libc::c_int;
        }
        // SAFETY: both texts end with a zero, and no other thread runs yet.
        unsafe { __nss_configure_lookup(c"passwd".as_ptr(), c"files".as_ptr()) };
    }
}

#[cfg(static_glibc)]
static LISTED_HOME: std::sync::LazyLock<Option<PathBuf>> = std::sync::LazyLock::new(|| {
    const TIME_LIMIT: std::time::Duration = std::time::Duration::from_secs(2);
    let mut getent =
        std::process::Command::new(super::find_program("getent").unwrap_or("/usr/bin/getent".into()));
    getent.args(["passwd", &rustix::process::getuid().as_raw().to_string()]);
    let entry =
        String::from_utf8(super::run_with_deadline(&mut getent, &[], TIME_LIMIT).ok()?.stdout).ok()?;
    entry.split(':').nth(5).map(PathBuf::from)
});
