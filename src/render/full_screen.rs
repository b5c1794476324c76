//! The terminal's alternate screen, drawn with ratatui.

use std::io::{self, IsTerminal, Write};
use std::sync::Once;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Color;
use rustix::process::{Signal, getpid, kill_current_process_group, kill_process};
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};

use super::keyboard::{Input, Key, Keyboard};
use super::terminal::{self, Size};
use crate::model::{Error, Result};
use crate::net::interrupt;
use crate::signals::{self, JobControl};

/// The alternate screen, with no cursor and no wrapping of lines.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l";
/// Reports of clicks, the wheel and pastes.
const REPORTS_ON: &str = "\x1b[?1000h\x1b[?1006h\x1b[?2004h";
const CLEAR: &[u8] = b"\x1b[0m\x1b[2J";
/// No key sends this byte.
const NO_KEY: u8 = 0xff;

#[derive(Clone, Copy, PartialEq)]
pub enum Mouse {
    /// The terminal selects text with it, as usual.
    Ignored,
    Reported,
}

/// The terminal is restored when this is dropped, at a signal that ends or stops the program, and
/// after a panic.
pub struct FullScreen {
    /// The settings to restore, if stdin is a terminal.
    usual_modes: Option<Termios>,
    keyboard: Keyboard,
    mouse: Mouse,
    has_color: bool,
    /// What the terminal shows. It is empty when that is unknown.
    shown: Buffer,
}

impl FullScreen {
    pub fn enter(mouse: Mouse, has_color: bool) -> Result<Self> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                signals::restore_terminal();
                report(panic);
            }));
        });
        signals::save_terminal();
        // The session decides on colour, where crossterm would go by NO_COLOR alone.
        ratatui::crossterm::style::force_color_output(true);
        let modes = io::stdin().is_terminal().then(|| termios::tcgetattr(io::stdin()));
        let usual_modes = modes.transpose().map_err(failed)?;
        let (keyboard, shown) = Default::default();
        let mut screen = Self { usual_modes, keyboard, mouse, has_color, shown };
        screen.take_over().map(|()| screen)
    }

    pub fn needs_drawing(&self) -> bool {
        self.shown.area != self.area()
    }

    /// Makes the next frame replace whatever else has been written to the terminal.
    pub fn invalidate(&mut self) {
        self.shown = Buffer::default();
    }

    /// Sends only the cells that differ from the last frame.
    pub fn draw(&mut self, paint: impl FnOnce(&mut Buffer)) -> Result<()> {
        let (mut frame, mut bytes) = (Buffer::empty(self.area()), Vec::new());
        paint(&mut frame);
        if !self.has_color {
            for cell in &mut frame.content {
                (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
            }
        }
        if self.shown.area != frame.area {
            self.shown = Buffer::empty(frame.area);
            bytes.extend(CLEAR);
        }
        let changes = self.shown.diff(&frame);
        if !changes.is_empty() {
            let drawn = CrosstermBackend::new(&mut bytes).draw(changes.into_iter());
            drawn.map_err(|error| Error::stdout(&error))?;
        }
        self.shown = frame;
        write(&bytes)
    }

    /// The next input within `timeout`. Ctrl-Z and Ctrl-L are handled here, and Ctrl-C is an error.
    pub fn read(&mut self, timeout: Duration) -> Result<Option<Input>> {
        match signals::take_job_control() {
            Some(JobControl::Stop) => {
                self.step_aside(|| kill_process(getpid(), Signal::TSTP))?.map_err(failed)?
            }
            Some(JobControl::Continue) => self.take_over()?,
            None => {}
        }
        if self.usual_modes.is_none() {
            return interrupt::sleep(timeout).map(|()| None);
        }
        match self.keyboard.read(timeout)? {
            Some(Input::Key(Key::Ctrl('z'))) => {
                self.step_aside(|| kill_current_process_group(Signal::TSTP))?.map_err(failed)?
            }
            Some(Input::Key(Key::Ctrl('l'))) => self.invalidate(),
            input => return Ok(input),
        }
        Ok(None)
    }

    /// Runs `work` with the terminal in its usual state.
    pub fn step_aside<T>(&mut self, work: impl FnOnce() -> T) -> Result<T> {
        self.restore();
        let result = work();
        self.take_over().map(|()| result)
    }

    /// Asks the terminal to put the text on the clipboard, which works over SSH too.
    pub fn copy(&self, text: &str) -> Result<()> {
        write(format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text)).as_bytes())
    }

    fn area(&self) -> Rect {
        let Size { columns, rows } = terminal::size(io::stdout());
        Rect::new(0, 0, columns, rows)
    }

    fn take_over(&mut self) -> Result<()> {
        if let Some(mut keys) = self.usual_modes.clone() {
            keys.local_modes -= LocalModes::ICANON | LocalModes::ECHO | LocalModes::IEXTEN;
            keys.special_codes[SpecialCodeIndex::VMIN] = 1;
            // Ctrl-Z is read as a key, so that the screen is restored before any process stops.
            keys.special_codes[SpecialCodeIndex::VSUSP] = NO_KEY;
            keys.special_codes[SpecialCodeIndex::VQUIT] = NO_KEY;
            termios::tcsetattr(io::stdin(), OptionalActions::Now, &keys).map_err(failed)?;
        }
        signals::set_full_screen(true);
        self.invalidate();
        let reports = if self.mouse == Mouse::Reported { REPORTS_ON } else { "" };
        write([ENTER, reports].concat().as_bytes())
    }

    fn restore(&self) {
        let _ = write(signals::LEAVE_FULL_SCREEN);
        signals::set_full_screen(false);
        if let Some(usual) = &self.usual_modes {
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, usual);
        }
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        self.restore();
    }
}

fn write(bytes: &[u8]) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush()).map_err(|error| Error::stdout(&error))
}

fn failed(error: rustix::io::Errno) -> Error {
    Error::local("set up the terminal", &error.into())
}
