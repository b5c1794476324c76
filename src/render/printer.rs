//! All output to stdout goes through here.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;
use std::thread;

use super::capture::Capture;
use super::formats::{Encoder, Sink, encoder};
use super::limits::Limits;
use super::pager::Pager;
use super::report::Report;
use super::style::Style;
use super::{message, terminal, values};
use crate::decode::ValueView;
use crate::model::{Error, Layout, Reply, Result, Value};
use crate::syntax::escape_controls;

/// Freeing this many items takes long enough that the next prompt, or the exit, should not wait.
const SLOW_TO_FREE: usize = 100_000;

pub struct Printer {
    out: BufWriter<Destination>,
    is_terminal: bool,
    style: Style,
    /// For a result that is taller than the terminal.
    pub pager: Option<Pager>,
}

enum Destination {
    File(File),
    Capture(Capture),
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::File(file) => file.write(bytes),
            Self::Capture(capture) => capture.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Printer {
    pub fn stdout() -> Result<Self> {
        // Rust's own stdout would flush at every newline.
        let descriptor = io::stdout().as_fd().try_clone_to_owned().map_err(write_failed)?;
        Ok(Self::to_file(descriptor.into()))
    }

    pub fn nowhere() -> Result<Self> {
        File::create("/dev/null").map(Self::to_file).map_err(write_failed)
    }

    pub fn to_file(file: File) -> Self {
        Self::new(file.is_terminal(), Destination::File(file))
    }

    /// It prints as it would to a terminal of the capture's size.
    pub fn capturing(capture: Capture) -> Self {
        Self::new(true, Destination::Capture(capture))
    }

    fn new(is_terminal: bool, destination: Destination) -> Self {
        let out = BufWriter::with_capacity(64 << 10, destination);
        Self { out, is_terminal, style: Style::default(), pager: None }
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// The terminal's columns; `None` off a terminal.
    pub fn width(&self) -> Option<u16> {
        self.is_terminal.then(|| self.size().columns)
    }

    fn size(&self) -> terminal::Size {
        match self.out.get_ref() {
            Destination::File(file) => terminal::size(file),
            Destination::Capture(capture) => capture.lock().size,
        }
    }

    /// Whether a live view may take over the whole terminal.
    pub fn has_screen(&self) -> bool {
        self.is_terminal && self.is_for_people()
    }

    pub fn style(&self) -> Style {
        self.style
    }

    pub fn set_style(&mut self, style: Style) {
        // Only a page uses colour, and `colored` reads the environment when it is first told.
        self.style = style;
        if self.is_for_people() || style.color || self.is_terminal {
            colored::control::set_override(style.color);
        }
    }

    pub fn print(&mut self, mut reply: Reply) -> Result<()> {
        if self.is_for_people()
            && let Reply::Value(value) = &reply
            && let Some(ValueView::Decoded(forced)) = self.style.view
        {
            // Decoded here, because failing to is an error when the user asked for it.
            let decoded = values::decoded(value, forced)?;
            return self.emit(|_, sink| values::write(value, Ok(decoded), sink.limits, sink.out));
        }
        self.apply_view_within(&mut reply)?;
        let printed = self.emit(|encoder, sink| encoder.reply(&reply, sink));
        if reply.items().is_some_and(|items| items.len() > SLOW_TO_FREE) {
            // If the thread cannot start, the reply is freed here.
            let _ = thread::Builder::new().spawn(move || drop(reply));
        }
        printed
    }

    /// Prints a report and flushes it, so that messages on stderr come after it.
    pub fn report(&mut self, mut report: Report) -> Result<()> {
        report.contents_mut().try_for_each(|content| self.apply_view_within(content))?;
        self.emit(|encoder, sink| encoder.report(&report, sink))?;
        self.flush()?;
        if let Some(caveat) = report.caveat.filter(|_| !self.is_for_people()) {
            message::note(&caveat);
        }
        Ok(())
    }

    /// Prints a value decoded, even without `--decode`.
    pub fn print_decoded(&mut self, value: Value) -> Result<()> {
        // A page decodes by itself, and falls back to the bytes where it cannot.
        if !self.is_for_people() {
            self.style.view.get_or_insert(ValueView::Decoded(Default::default()));
        }
        self.print(Reply::Value(value))
    }

    /// Prints another program's output, which is decoded only on request.
    pub fn print_undecoded(&mut self, value: Value) -> Result<()> {
        if !self.is_for_people() || self.style.view.is_some() {
            return self.print(Reply::Value(value));
        }
        self.print_bytes(&value.bytes)?;
        self.print_text(if matches!(value.bytes.last(), None | Some(b'\n')) { "" } else { "\n" })
    }

    /// Prints data that has a text format of its own: `text`, if the output format takes any text.
    pub fn print_in_own_format(&mut self, text: &str, data: Reply) -> Result<()> {
        match encoder(self.style.format).takes_any_text() {
            true => self.print_bytes(text.as_bytes()),
            false => self.print(data),
        }
    }

    /// Holds the place of a failed command among a script's replies.
    pub fn print_failure(&mut self, error: &Error) -> Result<()> {
        self.emit(|encoder, sink| encoder.failure(error, sink))
    }

    /// Text that is written as it is. Anything in it from a server must be made safe first.
    pub fn print_text(&mut self, text: &str) -> Result<()> {
        self.write_or_page(text.as_bytes()).map_err(write_failed)
    }

    /// Raw bytes: exact in a pipe, and escaped on a terminal.
    pub fn print_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        if self.is_terminal {
            return self.print_text(&escape_controls(bytes));
        }
        self.out.write_all(bytes).map_err(write_failed)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.out.flush().map_err(write_failed)
    }

    /// As `apply_view`, but leaves a lone value for a page to draw as a hex dump or a tree.
    fn apply_view_within(&self, reply: &mut Reply) -> Result<()> {
        let is_drawn = self.is_for_people() && matches!(reply, Reply::Value(_));
        if is_drawn { Ok(()) } else { self.apply_view(reply) }
    }

    pub(super) fn apply_view(&self, reply: &mut Reply) -> Result<()> {
        self.style.view.map_or(Ok(()), |view| values::apply(view, reply))
    }

    pub(super) fn layout(&self) -> Layout {
        encoder(self.style.format).layout()
    }

    /// Whether the format is one that people read, and not programs.
    pub fn is_for_people(&self) -> bool {
        self.layout() == Layout::Page
    }

    /// A command that repeats is not paged, since the pager would hold it up.
    fn write_or_page(&mut self, text: &[u8]) -> io::Result<()> {
        if let Some(pager) = &self.pager
            && self.is_terminal
            && !self.style.one_line
            && Pager::is_needed(text, self.size())
        {
            self.out.flush()?;
            if pager.show(text) {
                return Ok(());
            }
        }
        self.out.write_all(text)
    }

    pub(super) fn emit(
        &mut self,
        write: impl FnOnce(&dyn Encoder, Sink) -> io::Result<()>,
    ) -> Result<()> {
        let (encoder, style) = (encoder(self.style.format), self.style);
        let limits = Limits::new(self.width());
        let written = if self.is_terminal {
            let mut output = Vec::new();
            write(encoder, Sink { out: &mut output, style, limits })
                .and_then(|()| self.write_or_page(&encoder.escape_for_terminal(output)))
        } else {
            write(encoder, Sink { out: &mut self.out, style, limits })
        };
        written.map_err(write_failed)
    }
}

fn write_failed(error: io::Error) -> Error {
    Error::stdout(&error)
}
