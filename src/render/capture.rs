//! Collects all that a command would show, for a full-screen view to draw instead.

use std::cell::RefCell;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::terminal::Size;
use crate::model::Result;
use crate::net::interrupt;

/// Past this, the output acts as a closed pipe.
const MOST_BYTES: usize = 1 << 20;
const ANSWER_CHECK: Duration = Duration::from_millis(10);

thread_local! {
    static CURRENT: RefCell<Option<Capture>> = const { RefCell::new(None) };
}

/// Shared between the thread that runs the command and the one that draws.
#[derive(Clone)]
pub struct Capture(Arc<Mutex<Captured>>);

/// The text is safe for a terminal, and may have colour codes.
#[derive(Default)]
pub struct Captured {
    /// Of the area that shows it.
    pub size: Size,
    pub output: Vec<u8>,
    /// What would have gone to stderr.
    pub messages: String,
    pub progress: Option<String>,
    /// What the command is waiting to have confirmed.
    question: Option<String>,
    /// The answer to the last question.
    is_yes: bool,
    pub was_cut: bool,
    /// The view resets it when it has drawn.
    pub has_changed: bool,
}

impl Capture {
    pub fn new(size: Size) -> Self {
        Self(Arc::new(Mutex::new(Captured { size, ..Captured::default() })))
    }

    /// The one that takes this thread's messages, progress and questions.
    pub fn current() -> Option<Self> {
        CURRENT.with_borrow(Clone::clone)
    }

    /// Runs `work` with this as the current one.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = CURRENT.replace(Some(self.clone()));
        let result = work();
        CURRENT.set(before);
        result
    }

    pub fn lock(&self) -> MutexGuard<'_, Captured> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn change(&self, change: impl FnOnce(&mut Captured)) {
        let mut captured = self.lock();
        change(&mut captured);
        captured.has_changed = true;
    }

    /// Those past the limit are dropped, as from a command that fails over and over.
    pub(super) fn add_message(&self, text: &str) {
        self.change(|captured| match captured.messages.len() < MOST_BYTES {
            true => captured.messages += text,
            false => captured.was_cut = true,
        });
    }

    /// The question that the command is waiting on.
    pub fn question(&self) -> Option<String> {
        self.lock().question.clone()
    }

    pub fn answer(&self, is_yes: bool) {
        self.change(|captured| (captured.question, captured.is_yes) = (None, is_yes));
    }

    /// Waits for the user's yes or no.
    pub fn ask(&self, question: String) -> Result<bool> {
        self.change(|captured| captured.question = Some(question));
        while self.lock().question.is_some() {
            interrupt::sleep(ANSWER_CHECK)?;
        }
        Ok(self.lock().is_yes)
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = bytes.len().min(MOST_BYTES.saturating_sub(self.lock().output.len()));
        self.change(|captured| {
            captured.output.extend(&bytes[..count]);
            captured.was_cut |= count < bytes.len();
        });
        if count == 0 && !bytes.is_empty() {
            Err(io::ErrorKind::BrokenPipe.into())
        } else {
            Ok(count)
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
