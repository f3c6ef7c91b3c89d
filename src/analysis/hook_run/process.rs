//! Runs one process to its end or its time limit, and leaves none of its children behind.
//!
//! The process leads a group of its own, or on Windows a job, so that one call ends all that it
//! started. That also keeps Ctrl-C from reaching it, so a handler here passes the news on.

use std::io::{self, Read, Write};
use std::process::Command;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::RwLock;
use process_wrap::std::{ChildWrapper, CommandWrap};

use crate::hook_answer::Ending;

/// So much of each output is kept. A rewritten Write holds its whole file.
const MAX_OUTPUT_BYTES: usize = 4 << 20;
/// On every system a stream takes so many bytes at once, whether or not they are read.
const BUFFERED_BYTES: usize = 4000;
/// The client waits so long for the output of a hook that has exited.
const GRACE: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(20);
/// A shell reports this status for a program that Ctrl-C ended.
const INTERRUPTED_STATUS: i32 = 130;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// Each run holds it for reading, so whoever can write knows that all have ended.
static RUNS: RwLock<()> = RwLock::new(());

pub(super) struct Ended {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
}

/// Bytes of standard output, which is stream 0, or of standard error.
type Chunk = (usize, Vec<u8>);

pub(super) fn run(command: Command, input: Vec<u8>, limit: Duration) -> io::Result<Ended> {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| ctrlc::set_handler(exit_after_runs).expect("it is the only handler"));
    let running = RUNS.read();
    let ended = run_to_end(command, input, limit);
    drop(running);
    // The handler is about to exit, and a run that it cut short must not reach a report.
    while IS_INTERRUPTED.load(Ordering::SeqCst) {
        thread::park();
    }
    ended
}

fn exit_after_runs() {
    IS_INTERRUPTED.store(true, Ordering::SeqCst);
    let _no_runs = RUNS.write();
    std::process::exit(INTERRUPTED_STATUS);
}

fn run_to_end(mut command: Command, input: Vec<u8>, limit: Duration) -> io::Result<Ended> {
    let ((its_stdin, mut stdin), (stdout, its_stdout), (stderr, its_stderr)) =
        (stream()?, stream()?, stream()?);
    command.stdin(its_stdin).stdout(its_stdout).stderr(its_stderr);
    let mut child = kept_together(command).spawn()?;

    // The threads are not joined, since a process that left the group may keep a stream open.
    let (sender, chunks) = mpsc::channel();
    if input.len() <= BUFFERED_BYTES {
        // A hook need not read its input.
        let _ = stdin.write_all(&input);
        drop(stdin);
    } else {
        thread::spawn(move || stdin.write_all(&input));
    }
    for (number, output) in [stdout, stderr].into_iter().enumerate() {
        let sender = sender.clone();
        thread::spawn(move || forward(number, output, &sender));
    }
    drop(sender);
    let mut outputs = [Vec::new(), Vec::new()];
    let ending = wait(child.inner_mut(), &chunks, &mut outputs, limit);
    // This fails if no process is left.
    let _ = child.start_kill();
    child.inner_mut().wait()?;
    let [stdout, stderr] = outputs.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Ended { ending: ending?, stdout, stderr })
}

/// The client's hooks cannot reach its terminal. Only a session does that, but it takes a fork,
/// which costs as much as a small hook. Where there is no terminal, a group is as good.
#[cfg(unix)]
fn kept_together(command: Command) -> CommandWrap {
    use process_wrap::std::{ProcessGroup, ProcessSession};
    let mut command = CommandWrap::from(command);
    if std::fs::File::open("/dev/tty").is_ok() {
        command.wrap(ProcessSession);
    } else {
        command.wrap(ProcessGroup::leader());
    }
    command
}

#[cfg(windows)]
fn kept_together(command: Command) -> CommandWrap {
    let mut command = CommandWrap::from(command);
    command.wrap(process_wrap::std::JobObject);
    command
}

/// Returns the end to read and the end to write. The client gives a hook sockets, with which Linux
/// opens neither `/dev/stdin` nor `/dev/stderr`. Pipes would hide that such a hook fails.
#[cfg(unix)]
fn stream() -> io::Result<(io::PipeReader, io::PipeWriter)> {
    use std::os::fd::OwnedFd;
    let (reader, writer) = std::os::unix::net::UnixStream::pair()?;
    Ok((OwnedFd::from(reader).into(), OwnedFd::from(writer).into()))
}

#[cfg(windows)]
use std::io::pipe as stream;

/// Reads to the end, so that the process never blocks, and sends the first bytes on.
fn forward(number: usize, mut output: impl Read, sender: &Sender<Chunk>) {
    let (mut buffer, mut total) = ([0; 8192], 0_usize);
    while let Ok(length @ 1..) = output.read(&mut buffer) {
        if total < MAX_OUTPUT_BYTES && sender.send((number, buffer[..length].to_vec())).is_err() {
            return;
        }
        total = total.saturating_add(length);
    }
}

/// Gathers the output until the process has exited and its streams are closed.
fn wait(
    child: &mut dyn ChildWrapper,
    chunks: &Receiver<Chunk>,
    outputs: &mut [Vec<u8>; 2],
    limit: Duration,
) -> io::Result<Ending> {
    let (start, mut exited_at) = (Instant::now(), None);
    let mut pause = Duration::from_micros(10);
    loop {
        let received = chunks.recv_timeout(TICK);
        if let Ok((number, bytes)) = &received {
            outputs[*number].extend(bytes);
        }
        let is_closed = received == Err(RecvTimeoutError::Disconnected);
        if let Some(status) = child.try_wait()? {
            let status = status.code().unwrap_or(1);
            if is_closed {
                return Ok(Ending::Status(status));
            } else if exited_at.get_or_insert_with(Instant::now).elapsed() > GRACE {
                return Ok(Ending::LeftOpen(status));
            }
        } else if start.elapsed() > limit || IS_INTERRUPTED.load(Ordering::SeqCst) {
            return Ok(Ending::TimedOut);
        } else if is_closed {
            // The streams close a moment before the status is there.
            thread::sleep(pause);
            pause = TICK.min(pause * 2);
        }
    }
}
