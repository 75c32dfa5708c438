//! `summa hook HOST`: always exits 0, and in time, whatever happens.

use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};

use crate::archive::failures::{self, FailureKind};
use crate::archive::hook;
use crate::config::DataFolder;

const TIME_LIMIT: Duration = Duration::from_millis(4200);
const MOST_INPUT_BYTES: u64 = 128 << 20;
/// An event of this size holds a long output or a whole context, and takes much memory to answer.
const LARGE_INPUT_BYTES: u64 = 32 << 10;

static INPUT_ENDED: AtomicBool = AtomicBool::new(false);

pub fn run(host: &str) -> ExitCode {
    crate::platform::survive_file_size_limit();
    crate::platform::use_one_heap();
    crate::platform::keep_heap();
    // A panic's message may quote stored text, so only its place is recorded.
    let name = host.to_owned();
    panic::set_hook(Box::new(move |panic| {
        fail(&name, &panic.location().map_or("a panic".into(), |place| format!("a panic at {place}")));
    }));
    if let Ok(host) = crate::hosts::host(host) {
        host.await_event();
    }
    let name = host.to_owned();
    let _ = std::thread::Builder::new().stack_size(256 << 10).spawn(move || give_up_in_time(&name));
    if let Ok(Err(error)) = panic::catch_unwind(AssertUnwindSafe(|| answer(host))) {
        fail(host, &format!("{error:#}"));
    }
    ExitCode::SUCCESS
}

fn answer(host: &str) -> Result<()> {
    let input = read_input().map_err(|error| anyhow!("cannot read the hook's input: {error}"))?;
    INPUT_ENDED.store(true, Ordering::Relaxed);
    ensure!(input.len() as u64 <= MOST_INPUT_BYTES, "the hook's input is over {} MB", MOST_INPUT_BYTES >> 20);
    hook::run(&DataFolder::locate()?, host, &input, &mut |reply| {
        let mut stdout = io::stdout().lock();
        stdout.write_all(format!("{reply}\n").as_bytes())?;
        stdout.flush()
    })
}

/// Reads one byte more than is allowed, so that the caller can tell an input that is too long.
fn read_input() -> io::Result<Vec<u8>> {
    let mut input = Vec::with_capacity(LARGE_INPUT_BYTES as usize);
    io::stdin().take(LARGE_INPUT_BYTES).read_to_end(&mut input)?;
    if input.len() as u64 == LARGE_INPUT_BYTES {
        crate::platform::use_large_pages();
        io::stdin().take(MOST_INPUT_BYTES + 1 - LARGE_INPUT_BYTES).read_to_end(&mut input)?;
    }
    Ok(input)
}

/// Ends the process once [`TIME_LIMIT`] has passed. That is safe even in mid-write, since the log and the cursor
/// survive any crash.
fn give_up_in_time(host: &str) {
    std::thread::sleep(TIME_LIMIT);
    let what = if INPUT_ENDED.load(Ordering::Relaxed) {
        "the hook did not finish"
    } else {
        "the hook's input was not closed"
    };
    fail(host, &format!("{what} within {} seconds", TIME_LIMIT.as_secs()));
    if INPUT_ENDED.load(Ordering::Relaxed) {
        // Leave the capture to `summa maintain`, or each later hook would run out of time on the same row.
        let _ = DataFolder::locate().and_then(hook::leave_to_background);
    }
    std::process::exit(0);
}

fn fail(host: &str, reason: &str) {
    let _ = writeln!(io::stderr(), "summa: {reason}");
    if let Ok(folder) = DataFolder::locate() {
        failures::record(&folder, host, FailureKind::Hook, reason);
    }
}
