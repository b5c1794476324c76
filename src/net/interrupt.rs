//! Ctrl-C as a flag that every wait looks at, so that work stops at a clean point.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use signal_hook::consts::{SIGINT, SIGXFSZ};
use signal_hook::flag;

use super::Fault;
use crate::model::{Error, Result};
use crate::signals;

/// A signal wakes only one thread, so the others check the flag this often.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

thread_local! {
    static SHIELDED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
    static CANCELLED: std::cell::OnceCell<Arc<AtomicBool>> = const { std::cell::OnceCell::new() };
}

/// Makes Ctrl-C set the flag. A second one, before the first was dealt with, ends the program.
pub fn listen() -> io::Result<()> {
    // Caught, a file size limit is a failed write like any other, and no half file stays behind.
    flag::register(SIGXFSZ, Arc::default())?;
    flag::register_conditional_shutdown(SIGINT, 130, REQUESTED.clone())?;
    flag::register(SIGINT, REQUESTED.clone()).map(drop)
}

pub fn requested() -> bool {
    (REQUESTED.load(SeqCst) || signals::is_pending() || is_cancelled()) && !SHIELDED.get()
}

/// Makes `flag` act as Ctrl-C, for this thread alone.
pub fn also_when(flag: Arc<AtomicBool>) {
    let _ = CANCELLED.with(|cancelled| cancelled.set(flag));
}

/// Whether the flag of `also_when` is set.
pub fn is_cancelled() -> bool {
    CANCELLED.with(|cancelled| cancelled.get().is_some_and(|flag| flag.load(SeqCst)))
}

pub fn check() -> Result<()> {
    if requested() { Err(Error::interrupted()) } else { Ok(()) }
}

/// Forgets a Ctrl-C that has been dealt with.
pub fn clear() {
    REQUESTED.store(false, SeqCst);
}

/// Runs clean-up that must not be cut short by the Ctrl-C that called for it.
pub fn shielded<T>(work: impl FnOnce() -> T) -> T {
    let before = SHIELDED.replace(true);
    let result = work();
    SHIELDED.set(before);
    result
}

/// Runs work that has something to clean up. Meanwhile SIGTERM and SIGHUP act as Ctrl-C, and
/// take their usual effect once it returns.
pub fn with_cleanup<T>(work: impl FnOnce() -> T) -> T {
    signals::defer(work)
}

pub fn sleep(duration: Duration) -> Result<()> {
    let start = Instant::now();
    loop {
        check()?;
        match duration.saturating_sub(start.elapsed()) {
            Duration::ZERO => return Ok(()),
            left => std::thread::sleep(left.min(POLL_INTERVAL)),
        }
    }
}

/// Waits until one of `fds` is ready, for at most `timeout`.
pub fn wait(fds: &mut [PollFd], timeout: Option<Duration>) -> Result<(), Fault> {
    let start = Instant::now();
    loop {
        if requested() {
            return Err(Fault::Interrupted);
        }
        let left = timeout.map_or(POLL_INTERVAL, |timeout| timeout.saturating_sub(start.elapsed()));
        let slice = Timespec { tv_sec: 0, tv_nsec: left.min(POLL_INTERVAL).subsec_nanos().into() };
        match poll(fds, Some(&slice)) {
            Ok(0) if left.is_zero() => return Err(Fault::Silent(timeout.unwrap_or_default())),
            Ok(0) | Err(rustix::io::Errno::INTR) => {}
            Ok(_) => return Ok(()),
            Err(error) => return Err(Fault::Io(error.into())),
        }
    }
}

/// Whether `source` has input, or its end, within `timeout`.
pub fn has_input(source: &impl AsFd, timeout: Duration) -> bool {
    wait(&mut [PollFd::new(source, PollFlags::IN)], Some(timeout)).is_ok()
}

/// A file or pipe whose reads end at Ctrl-C, with an error that `Error::local` recognises.
/// It must be unbuffered, or the wait would overlook what the buffer holds.
pub struct Interruptible<R>(pub R);

impl<R: Read + AsFd> Read for Interruptible<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match wait(&mut [PollFd::new(&self.0, PollFlags::IN)], None) {
            Err(Fault::Interrupted) => Err(io::Error::other(Error::interrupted())),
            _ => self.0.read(buffer),
        }
    }
}
