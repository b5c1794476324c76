//! The terminal's alternate screen, for live views.

use std::io::{self, IsTerminal};
use std::time::Duration;

use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};

use super::printer::Printer;
use super::terminal::{self, Size};
use crate::model::{Error, Result};
use crate::net::interrupt;

/// The alternate screen, with no cursor and no wrapping of lines.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE: &str = "\x1b[?7h\x1b[?25h\x1b[?1049l";
/// No key sends this byte.
const NO_KEY: u8 = 0xff;

/// Dropping it restores the terminal. Use it within `interrupt::with_cleanup` to cover SIGTERM.
pub struct Screen<'a> {
    out: &'a mut Printer,
    /// The settings to restore, if stdin is a terminal.
    keyboard: Option<Termios>,
}

impl<'a> Screen<'a> {
    pub fn enter(out: &'a mut Printer) -> Result<Self> {
        let failed = |error: rustix::io::Errno| Error::local("set up the terminal", &error.into());
        let keyboard = io::stdin().is_terminal().then(|| termios::tcgetattr(io::stdin()));
        let screen = Self { out, keyboard: keyboard.transpose().map_err(failed)? };
        if let Some(mut keys) = screen.keyboard.clone() {
            keys.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
            keys.special_codes[SpecialCodeIndex::VMIN] = 1;
            // Ctrl-Z and Ctrl-\ would leave the terminal as it is now.
            keys.special_codes[SpecialCodeIndex::VSUSP] = NO_KEY;
            keys.special_codes[SpecialCodeIndex::VQUIT] = NO_KEY;
            termios::tcsetattr(io::stdin(), OptionalActions::Now, &keys).map_err(failed)?;
        }
        screen.out.print_text(ENTER)?;
        Ok(screen)
    }

    pub fn size(&self) -> Size {
        terminal::size(io::stdout())
    }

    /// Writes over the last frame, which unlike clearing it does not flicker.
    pub fn draw(&mut self, lines: &[String]) -> Result<()> {
        let fitting = &lines[..lines.len().min(self.size().rows.into())];
        self.out.print_text(&format!("\x1b[H{}\x1b[J", fitting.join("\x1b[K\r\n")))?;
        self.out.flush()
    }

    /// Whether `q` is pressed within `timeout`.
    pub fn is_asked_to_quit(&self, timeout: Duration) -> Result<bool> {
        if self.keyboard.is_none() {
            return interrupt::sleep(timeout).map(|()| false);
        }
        if !interrupt::has_input(&io::stdin(), timeout) {
            return interrupt::check().map(|()| false);
        }
        let mut key = [0];
        let count = rustix::io::read(io::stdin(), &mut key).unwrap_or(0);
        Ok(count == 0 || matches!(key, [b'q' | b'Q' | b'\x04']))
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        let _ = self.out.print_text(LEAVE).and_then(|()| self.out.flush());
        if let Some(usual) = &self.keyboard {
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, usual);
        }
    }
}
