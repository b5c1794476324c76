//! SIGTERM and SIGHUP: they end the program, but only once the terminal and any work in progress
//! have been put in order. SIGQUIT and SIGTSTP also restore the terminal first.

use std::fs::File;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Once, OnceLock};

use rustix::process::getpgrp;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::low_level::{emulate_default_handler, register};

const BRACKETED_PASTE_OFF: &[u8] = b"\x1b[?2004l";
/// Back to the main screen, with a cursor, wrapping of lines, and no reports of the mouse or pastes.
pub const LEAVE_FULL_SCREEN: &[u8] =
    b"\x1b[0m\x1b[?2004l\x1b[?1006l\x1b[?1000l\x1b[?7h\x1b[?25h\x1b[?1049l";

/// The terminal, with the modes that it had before the program changed any.
static TERMINAL: OnceLock<(File, Termios)> = OnceLock::new();
static IS_FULL_SCREEN: AtomicBool = AtomicBool::new(false);
/// How many calls of `defer` are running, on any thread.
static DEFERRALS: AtomicUsize = AtomicUsize::new(0);
/// The signal that has been deferred, or 0.
static PENDING: AtomicI32 = AtomicI32::new(0);
/// The SIGTSTP or SIGCONT that a full-screen view has yet to act on, or 0.
static JOB_CONTROL: AtomicI32 = AtomicI32::new(0);

/// Remembers the terminal's modes for `terminate`. Call it before changing them.
pub fn save_terminal() {
    if let Ok(terminal) = File::options().read(true).write(true).open("/dev/tty")
        && let Ok(modes) = tcgetattr(&terminal)
        && TERMINAL.set((terminal, modes)).is_ok()
    {
        // SAFETY: the handler neither locks nor allocates.
        let _ = unsafe { register(SIGQUIT, || terminate(SIGQUIT)) };
    }
}

/// Makes SIGTERM and SIGHUP call `terminate`, unless they are deferred.
pub fn catch() {
    static CAUGHT: Once = Once::new();
    CAUGHT.call_once(|| {
        for signal in [SIGTERM, SIGHUP] {
            let handler = move || {
                PENDING.store(signal, SeqCst);
                if DEFERRALS.load(SeqCst) == 0 {
                    terminate(signal);
                }
            };
            // SAFETY: the handler neither locks nor allocates. Registering only fails for signals
            // that cannot be caught.
            let _ = unsafe { register(signal, handler) };
        }
    });
}

/// Runs a prompt that turns echo off. A signal that ends the program there turns it on again.
pub fn during_prompt<T>(prompt: impl FnOnce() -> T) -> T {
    extern "C" fn end(signal: i32) {
        terminate(signal);
    }
    save_terminal();
    catch();
    // SAFETY: the handler neither locks nor allocates, and `before` is filled in before it is used.
    unsafe {
        let mut before: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGINT, std::ptr::null(), &mut before);
        if before.sa_sigaction == libc::SIG_DFL {
            libc::signal(SIGINT, end as *const () as usize);
        }
        let typed = prompt();
        libc::sigaction(SIGINT, &before, std::ptr::null_mut());
        typed
    }
}

/// Runs `work`, and lets a signal that arrives meanwhile take effect only afterwards.
pub fn defer<T>(work: impl FnOnce() -> T) -> T {
    catch();
    DEFERRALS.fetch_add(1, SeqCst);
    let result = work();
    if DEFERRALS.fetch_sub(1, SeqCst) == 1 && is_pending() {
        terminate(PENDING.load(SeqCst));
    }
    result
}

pub fn is_pending() -> bool {
    PENDING.load(SeqCst) != 0
}

/// Says whether restoring the terminal has to leave the alternate screen. While it has,
/// SIGTSTP does not stop the program, but waits for `take_job_control`.
pub fn set_full_screen(is_full_screen: bool) {
    extern "C" fn record(signal: i32) {
        JOB_CONTROL.store(signal, SeqCst);
    }
    IS_FULL_SCREEN.store(is_full_screen, SeqCst);
    let action = if is_full_screen { record as *const () as usize } else { libc::SIG_DFL };
    for signal in [SIGTSTP, SIGCONT] {
        // SAFETY: the handler only stores a number. signal-hook cannot put the default action back.
        unsafe {
            if libc::signal(signal, action) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

pub enum JobControl {
    Stop,
    /// After SIGSTOP, which cannot be caught, the shell has reset the terminal.
    Continue,
}

pub fn take_job_control() -> Option<JobControl> {
    match JOB_CONTROL.swap(0, SeqCst) {
        0 => None,
        SIGTSTP => Some(JobControl::Stop),
        _ => Some(JobControl::Continue),
    }
}

/// Restores the terminal, and ends the program as the signal would have.
pub fn terminate(signal: i32) {
    restore_terminal();
    let _ = emulate_default_handler(signal);
}

pub fn restore_terminal() {
    // A job in the background would be stopped for touching the terminal.
    if let Some((terminal, modes)) = TERMINAL.get()
        && tcgetpgrp(terminal) == Ok(getpgrp())
    {
        let _ = tcsetattr(terminal, OptionalActions::Now, modes);
        let reset =
            if IS_FULL_SCREEN.load(SeqCst) { LEAVE_FULL_SCREEN } else { BRACKETED_PASTE_OFF };
        let _ = rustix::io::write(terminal, reset);
    }
}
