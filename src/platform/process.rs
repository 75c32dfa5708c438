//! Starting other programs so that none of them lingers or holds up its caller.

use std::io::{self, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::system::{Family, spawn_detached};

#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Runs a program to its end. Past the deadline it is killed with its children, and the error is `TimedOut`.
pub fn run_with_deadline(command: &mut Command, input: &[u8], limit: Duration) -> io::Result<Finished> {
    let deadline = Instant::now() + limit;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, family) = Family::spawn(command)?;
    let (stdin, input) = (child.stdin.take(), input.to_vec());
    thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(&input)));
    let (stdout, stderr) = (drain(child.stdout.take()), drain(child.stderr.take()));
    let timed_out =
        || io::Error::new(io::ErrorKind::TimedOut, format!("no answer within {} seconds", limit.as_secs()));
    let mut pause = Duration::from_micros(500);
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if Instant::now() >= deadline {
            family.kill();
            let _ = child.kill();
            child.wait()?;
            return Err(timed_out());
        }
        thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(20));
    };
    // A grandchild may still hold the pipes.
    let rest = |stream: mpsc::Receiver<Vec<u8>>| {
        stream.recv_timeout(deadline.saturating_duration_since(Instant::now()).max(Duration::from_secs(1)))
    };
    match (rest(stdout), rest(stderr)) {
        (Ok(stdout), Ok(stderr)) => Ok(Finished { status, stdout, stderr }),
        _ => {
            family.kill();
            Err(timed_out())
        }
    }
}

fn drain(stream: Option<impl Read + Send + 'static>) -> mpsc::Receiver<Vec<u8>> {
    const MOST_BYTES: u64 = 256 << 20;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(stream) = stream {
            let _ = stream.take(MOST_BYTES).read_to_end(&mut bytes);
        }
        sender.send(bytes)
    });
    receiver
}

pub fn open_in_browser(address: &str) -> io::Result<()> {
    let opener: &[&str] = match std::env::consts::OS {
        "macos" => &["open"],
        "windows" => &["rundll32", "url.dll,FileProtocolHandler"],
        _ => &["xdg-open"],
    };
    spawn_detached(Command::new(opener[0]).args(&opener[1..]).arg(address))
}
