//! Links the program statically on Linux, where that works. It then starts about twice as fast, and every hook is a start.
//!
//! The usual way is `-C target-feature=+crt-static`. A package cannot ask for that, and in `RUSTFLAGS` it breaks
//! procedural macros. So this passes linker arguments, which apply to the `summa` program alone.
//! `SUMMA_LINK=dynamic` turns it off, and `SUMMA_LINK=static` makes a failure an error.
//!
//! A static release build also has its functions ordered by `hot-code.ld`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The shared libraries that rustc names to the linker, each with the static archive that stands in for it.
const SYSTEM_LIBRARIES: [(&str, &str); 7] = [
    ("gcc_s", "gcc_eh"),
    ("util", "util"),
    ("rt", "rt"),
    ("pthread", "pthread"),
    ("m", "m"),
    ("dl", "dl"),
    ("c", "c"),
];
/// Distributions set these so that dependencies use the system's shared libraries, which rules out a static link.
const SHARED_LIBRARY_SWITCHES: [&str; 2] = ["ZSTD_SYS_USE_PKG_CONFIG", "LIBSQLITE3_SYS_USE_PKG_CONFIG"];
/// Linux maps a program at least 64 KB at a time. Scattered, the few functions that a hook or a search runs would
/// bring in most of the program, so this linker script puts them side by side.
const CODE_ORDER: &str = "hot-code.ld";
/// Threads and unwinding are the first things to fail in a bad static link.
const TRIAL_PROGRAM: &str = "fn main() { assert!(std::thread::spawn(|| panic!()).join().is_err()) }";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed={CODE_ORDER}");
    println!("cargo::rerun-if-env-changed=SUMMA_LINK");
    println!("cargo::rustc-check-cfg=cfg(static_glibc)");
    // Windows gives the main thread an eighth of the stack that other systems do.
    match variable("TARGET") {
        target if target.ends_with("-windows-msvc") => println!("cargo::rustc-link-arg-bins=/STACK:8388608"),
        target if target.contains("-windows-gnu") => {
            println!("cargo::rustc-link-arg-bins=-Wl,--stack,8388608")
        }
        _ => {}
    }
    let wanted = variable("SUMMA_LINK");
    assert!(matches!(&*wanted, "" | "static" | "dynamic"), "SUMMA_LINK must be `static` or `dynamic`");
    let uses_shared_library = SHARED_LIBRARY_SWITCHES.iter().any(|name| env::var_os(name).is_some());
    if wanted == "dynamic" || uses_shared_library || !variable("TARGET").contains("-linux-gnu") {
        return;
    }
    match static_link_arguments(&PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default())) {
        Ok(arguments) => {
            arguments.iter().for_each(|argument| println!("cargo::rustc-link-arg-bins={argument}"));
            println!("cargo::rustc-cfg=static_glibc");
        }
        Err(error) if wanted == "static" => panic!("summa cannot be linked statically: {error}"),
        Err(_) => println!(
            "cargo::warning=summa is linked dynamically, so its hooks start more slowly. A static link needs \
             the C library's archives (`glibc-static` on Fedora). Build with SUMMA_LINK=static to see why it failed."
        ),
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn static_link_arguments(folder: &Path) -> io::Result<Vec<String>> {
    // The linker looks in this folder first, and reads a `.so` file that holds text as a script.
    for (shared, archive) in SYSTEM_LIBRARIES {
        let script = format!("GROUP(-l:lib{archive}.a -l:libgcc_eh.a -l:libgcc.a -l:libc.a)\n");
        fs::write(folder.join(format!("lib{shared}.so")), script)?;
    }
    let arguments = vec![format!("-L{}", folder.display()), "-static".into(), "-no-pie".into()];
    try_link(folder, &arguments)?;

    // Cargo remembers these arguments. If the checkout moves, it corrects only the paths in this folder, so the link
    // uses a copy of the script. `fs::copy` would make that read-only if the sources are.
    let script = folder.join(CODE_ORDER);
    let ordered = [&arguments[..], &[format!("-T{}", script.display())]].concat();
    // Ordering is skipped in debug builds, where it only slows the link, and if the linker cannot read the script.
    let can_order = variable("PROFILE") == "release"
        && fs::read(CODE_ORDER).and_then(|text| fs::write(&script, text)).is_ok()
        && try_link(folder, &ordered).is_ok();
    Ok(if can_order { ordered } else { arguments })
}

/// Links a small program with the arguments, and runs it.
fn try_link(folder: &Path, arguments: &[String]) -> io::Result<()> {
    let (source, program) = (folder.join("trial.rs"), folder.join("trial"));
    fs::write(&source, TRIAL_PROGRAM)?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(&source).arg("-o").arg(&program).args(["--target", &variable("TARGET")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg("-Cpanic=unwind");
    run(rustc.args(arguments.iter().map(|argument| format!("-Clink-arg={argument}"))))?;
    run(&mut Command::new(&program))?;
    fs::remove_file(program)
}

fn run(command: &mut Command) -> io::Result<()> {
    let output = command.output()?;
    match output.status.success() {
        true => Ok(()),
        false => {
            Err(io::Error::other(format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr))))
        }
    }
}
