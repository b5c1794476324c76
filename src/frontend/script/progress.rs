//! How far a script has got, and whether it goes on after a line.

use crate::model::{Error, ErrorKind, Exit, Result};
use crate::render::{Printer, message};

#[derive(Default)]
pub struct Progress {
    stop_on_error: bool,
    /// The last line whose outcome is known.
    pub answered: u64,
    /// The first and last lines that were sent but not answered, once the script has failed.
    unconfirmed: Option<(u64, u64)>,
    pub has_written: bool,
    /// A line that has been read is a write that has yet to be sent, or repeated.
    pub has_unsent_write: bool,
    pub worst: Exit,
}

/// Why a script ends early.
pub enum Stop {
    /// At a line whose error has been shown, with every earlier line answered.
    Reported,
    /// For a cause beyond one line, such as a lost connection.
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Progress {
    pub fn new(stop_on_error: bool) -> Self {
        Self { stop_on_error, ..Self::default() }
    }

    /// Shows a line's error, and decides whether the script goes on. `is_vital` says that later
    /// lines depend on this one.
    pub fn conclude(
        &mut self,
        out: &mut Printer,
        number: u64,
        result: Result<Exit>,
        is_vital: bool,
    ) -> Result<(), Stop> {
        let error = match result {
            Ok(Exit::Interrupted) => return Err(Error::interrupted().into()),
            Ok(exit) => return self.record(number, exit, is_vital),
            Err(error) if error.kind() == ErrorKind::ClosedPipe => {
                self.answered = number;
                return Err(error.into());
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {
                self.note_unconfirmed(number);
                return Err(error.into());
            }
            Err(error) => error,
        };
        let printed = out.print_failure(&error).and_then(|()| out.flush());
        message::error(&error, Some(number));
        if error.kind() == ErrorKind::Lost {
            self.note_unconfirmed(number);
        }
        if error.is_connection() {
            self.worst = self.worst.max(error.exit());
            return Err(Error::new(error.kind(), "the script stopped").into());
        }
        self.record(number, error.exit(), is_vital || error.kind() == ErrorKind::Refused)?;
        Ok(printed?)
    }

    fn record(&mut self, number: u64, exit: Exit, is_vital: bool) -> Result<(), Stop> {
        self.answered = number;
        if exit < Exit::Usage {
            return Ok(());
        }
        self.worst = self.worst.max(exit);
        if is_vital || self.stop_on_error {
            message::note(&format!(
                "The script stopped at line {number}; nothing after it was sent."
            ));
            return Err(Stop::Reported);
        }
        Ok(())
    }

    /// Lines are noted in order.
    pub fn note_unconfirmed(&mut self, number: u64) {
        self.unconfirmed.get_or_insert((number, number)).1 = number;
    }

    pub fn has_started(&self) -> bool {
        self.answered > 0 || self.unconfirmed.is_some() || self.worst > Exit::Done
    }

    /// Adds how far the script got.
    pub fn account_for(&self, error: Error) -> Error {
        let span = |first, last| match first == last {
            true => format!("line {first} is"),
            false => format!("lines {first}-{last} are"),
        };
        let confirmed =
            if self.answered == 0 { "no line is".into() } else { span(1, self.answered) };
        let unconfirmed = self.unconfirmed.map_or(String::new(), |(first, last)| {
            format!("{} unconfirmed and may have run, ", span(first, last))
        });
        error.reworded(|why| {
            format!("{why}: {confirmed} confirmed, {unconfirmed}and the rest were not sent")
        })
    }
}
