//! The one way to stdout.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;
use std::thread;

use super::csv::Csv;
use super::table::{self, Room};
use super::{json, plain, values};
use crate::decode::ValueView;
use crate::model::{Error, Format, Reply, Result};
use crate::syntax::{escape_controls, is_unsafe};

/// Freeing this many items takes long enough that the next prompt, or the exit, should not wait.
const SLOW_TO_FREE: usize = 100_000;

#[derive(Clone, Copy)]
pub struct Style {
    pub format: Format,
    pub view: Option<ValueView>,
    pub color: bool,
    /// Plain items end in NUL and are never quoted.
    pub null: bool,
    /// In plain format a single value or miss takes one line, as it must when more replies follow.
    pub one_line: bool,
}

pub struct Printer {
    out: BufWriter<File>,
    is_terminal: bool,
    style: Style,
    csv: Box<Csv>,
}

impl Printer {
    pub fn stdout() -> Result<Self> {
        // Rust's own stdout would flush at every newline.
        let descriptor =
            io::stdout().as_fd().try_clone_to_owned().map_err(|error| write_failed(&error))?;
        Ok(Self::new(descriptor.into()))
    }

    pub fn nowhere() -> Result<Self> {
        File::create("/dev/null").map(Self::new).map_err(|error| write_failed(&error))
    }

    fn new(file: File) -> Self {
        let style =
            Style { format: Format::Plain, view: None, color: false, null: false, one_line: false };
        Self {
            is_terminal: file.is_terminal(),
            out: BufWriter::with_capacity(64 << 10, file),
            style,
            csv: Box::default(),
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// The terminal's columns; `None` off a terminal.
    pub fn width(&self) -> Option<u16> {
        let columns =
            || rustix::termios::tcgetwinsize(self.out.get_ref()).map_or(0, |size| size.ws_col);
        self.is_terminal.then(|| Some(columns()).filter(|columns| *columns > 0).unwrap_or(80))
    }

    pub fn style(&self) -> Style {
        self.style
    }

    pub fn format(&self) -> Format {
        self.style.format
    }

    pub fn set_style(&mut self, style: Style) {
        // Only tables use colour, and telling the crate costs a look at the environment.
        if style.format == Format::Table || style.color || self.is_terminal {
            colored::control::set_override(style.color);
        }
        self.style = style;
    }

    pub fn print(&mut self, mut reply: Reply) -> Result<()> {
        let Style { format, view, .. } = self.style;
        let room = Room::new((format == Format::Table).then(|| self.width()).flatten());
        match (format, view, &reply) {
            (Format::Table, Some(ValueView::Hex), Reply::Value(value)) => {
                return self.emit(|out| values::write_hex(value, room, out));
            }
            (Format::Table, Some(ValueView::Decoded(forced)), Reply::Value(value)) => {
                let decoded = values::decoded(value, forced)?;
                return self.emit(|out| values::write(value, Ok(decoded), room, out));
            }
            _ => self.apply_view(&mut reply)?,
        }
        let style = self.style;
        let printed = match format {
            Format::Table => self.emit(|out| table::write(&reply, room, out)),
            Format::Plain => self.emit(|out| plain::write(&reply, style, out)),
            Format::Json => {
                self.emit(|out| json::write(&reply, out).and_then(|()| out.write_all(b"\n")))
            }
            Format::Csv => self.emit_with(|out, csv| csv.write(&reply, out)),
        };
        if reply.items().is_some_and(|items| items.len() > SLOW_TO_FREE) {
            // If no thread can be had, the reply is freed here after all.
            let _ = thread::Builder::new().spawn(move || drop(reply));
        }
        printed
    }

    /// Holds the place of a failed command among a script's replies.
    pub fn print_failure(&mut self, error: &Error) -> Result<()> {
        match self.style.format {
            Format::Json => self.print(Reply::Error(error.clone())),
            Format::Csv => self.print(Reply::text("(error)")),
            Format::Plain if self.style.null => self.print_text("(error)\0"),
            Format::Plain | Format::Table => self.print_text("(error)\n"),
        }
    }

    /// Text of our own making, written as it is. Anything in it from a server must be made safe first.
    pub fn print_text(&mut self, text: &str) -> Result<()> {
        self.out.write_all(text.as_bytes()).map_err(|error| write_failed(&error))
    }

    /// Bytes in no format of ours: exact in a pipe, and made safe on a terminal.
    pub fn print_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        if self.is_terminal {
            return self.print_text(&escape_controls(bytes));
        }
        self.out.write_all(bytes).map_err(|error| write_failed(&error))
    }

    pub fn flush(&mut self) -> Result<()> {
        self.out.flush().map_err(|error| write_failed(&error))
    }

    pub(super) fn apply_view(&self, reply: &mut Reply) -> Result<()> {
        self.style.view.map_or(Ok(()), |view| values::apply(view, reply))
    }

    pub(super) fn emit(
        &mut self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        self.emit_with(|out, _| write(out))
    }

    /// Tables are safe by construction. The other formats are made so here, for a terminal only.
    pub(super) fn emit_with(
        &mut self,
        write: impl FnOnce(&mut dyn Write, &Csv) -> io::Result<()>,
    ) -> Result<()> {
        if !self.is_terminal || self.style.format == Format::Table {
            return write(&mut self.out, &self.csv).map_err(|error| write_failed(&error));
        }
        let mut bytes = Vec::new();
        write(&mut bytes, &self.csv).map_err(|error| write_failed(&error))?;
        let text = match self.style.format {
            Format::Json => {
                let escaped = |character| {
                    if is_unsafe(character) && character != '\n' {
                        format!("\\u{:04x}", character as u32)
                    } else {
                        character.into()
                    }
                };
                String::from_utf8_lossy(&bytes).chars().map(escaped).collect()
            }
            Format::Csv => {
                escape_controls(String::from_utf8_lossy(&bytes).replace("\r\n", "\n").as_bytes())
            }
            _ if matches!(bytes.last(), None | Some(b'\n')) => escape_controls(&bytes),
            _ => escape_controls(&bytes) + "\n",
        };
        self.print_text(&text)
    }
}

fn write_failed(error: &io::Error) -> Error {
    Error::stdout(error)
}
