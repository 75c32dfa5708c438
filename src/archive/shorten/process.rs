//! Runs a command and collects its output, while input and signals reach it as usual.

use std::ffi::OsString;
use std::io::{self, PipeReader, Read};
use std::process::Child;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::platform::{self, signals};
use crate::text::bounded::HeadAndTail;

/// How often signals and the command's end are looked for.
const TICK: Duration = Duration::from_millis(20);
/// What the command left running in the background may hold the pipe open for ever. It is listened to
/// until it has been quiet for the first of these, and no longer than the second.
const QUIET_TIME: Duration = Duration::from_secs(1);
const LONGEST_AFTERMATH: Duration = Duration::from_secs(5);

pub struct Ran {
    /// Standard output and standard error, in the order written.
    pub output: Vec<u8>,
    pub exit_code: i32,
}

/// Runs a command that inherits this process's standard input and is passed its signals. With `collect`, its
/// standard output and error are captured and returned. Otherwise it inherits those streams too.
pub fn execute(program: &OsString, arguments: &[OsString], collect: bool) -> io::Result<Ran> {
    let mut relay = signals::Relay::new()?;
    let (reader, writer) = io::pipe()?;
    let mut command = platform::command(program);
    if collect {
        command.stdout(writer.try_clone()?).stderr(writer.try_clone()?);
    }
    let mut child = command.args(arguments).spawn()?;
    // The pipe ends only once every writer is closed.
    drop((command, writer));
    follow(&mut child, &mut relay, &chunks(reader))
}

fn chunks(mut reader: PipeReader) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::sync_channel(16);
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        loop {
            match reader.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(length @ 1..) if sender.send(buffer[..length].to_vec()).is_ok() => {}
                _ => return,
            }
        }
    });
    receiver
}

fn follow(child: &mut Child, relay: &mut signals::Relay, chunks: &Receiver<Vec<u8>>) -> io::Result<Ran> {
    let mut output = HeadAndTail::default();
    let mut pause = Duration::from_micros(200);
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        relay.pass_to(child);
        match chunks.recv_timeout(TICK) {
            Ok(chunk) => output.push(&chunk),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                thread::sleep(pause);
                pause = TICK.min(pause * 2);
            }
        }
    };
    let ended = Instant::now();
    while ended.elapsed() < LONGEST_AFTERMATH
        && let Ok(chunk) = chunks.recv_timeout(QUIET_TIME)
    {
        output.push(&chunk);
    }
    Ok(Ran { output: output.finish(), exit_code: signals::exit_code(status) })
}
