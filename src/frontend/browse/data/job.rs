//! Runs a command through the engine, and captures what it shows.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use super::worker::Worker;
use crate::engine::Session;
use crate::frontend::run_line;
use crate::model::{Exit, Result};
use crate::render::terminal::{self, Size};
use crate::render::{Capture, Printer, message};
use crate::syntax::Word;

pub struct Job {
    pub capture: Capture,
    ended: Receiver<Ended>,
    /// Cancelling it acts as Ctrl-C does. The command then ends, and says how far it got.
    pub worker: Worker,
}

pub struct Ended {
    pub session: Session,
    pub exit: Exit,
}

impl Job {
    pub fn start(mut session: Session, words: Vec<Word>) -> Result<Self> {
        let (capture, (sender, ended)) = (Capture::new(output_size()), mpsc::channel());
        let shared = capture.clone();
        let worker = Worker::start(move || {
            let exit = run(&mut session, words, &shared);
            let _ = sender.send(Ended { session, exit });
        })?;
        Ok(Self { capture, ended, worker })
    }

    /// Whether there is a result, or else an error.
    pub fn has_printed(&self) -> bool {
        let captured = self.capture.lock();
        !captured.output.is_empty() || !captured.messages.is_empty()
    }

    pub fn ended(&self, timeout: Duration) -> Option<Ended> {
        self.ended.recv_timeout(timeout).ok()
    }
}

/// The space that the screen has for a command's output.
pub fn output_size() -> Size {
    let Size { columns, rows } = terminal::size(std::io::stdout());
    Size { columns: columns.saturating_sub(2).max(1), rows: rows.saturating_sub(4).max(1) }
}

/// Runs it on this thread. An error becomes one of the captured messages.
pub fn run(session: &mut Session, words: Vec<Word>, capture: &Capture) -> Exit {
    session.out = Printer::capturing(capture.clone());
    capture.during(|| run_line(session, Ok(words)).unwrap_or_else(message::failure))
}

/// A line's words: ours, and then data that cannot be taken for an option.
pub fn words(command: &str, data: &[&[u8]]) -> Vec<Word> {
    let data = data.iter().map(|bytes| Word { bytes: bytes.to_vec(), quoted: true });
    command.split(' ').map(Word::bare).chain(data).collect()
}
