//! The terminal's size, and text that is wrapped to it.

use std::os::fd::AsFd;

#[derive(Clone, Copy, PartialEq)]
pub struct Size {
    pub columns: u16,
    pub rows: u16,
}

/// 80 by 24 if the terminal does not report a size.
pub fn size(terminal: impl AsFd) -> Size {
    let reported = rustix::termios::tcgetwinsize(terminal);
    let (columns, rows) = reported.map_or((0, 0), |size| (size.ws_col, size.ws_row));
    Size {
        columns: if columns == 0 { 80 } else { columns },
        rows: if rows == 0 { 24 } else { rows },
    }
}

/// Wraps text at spaces. `lead` starts the first line, and the others are indented.
pub fn wrap(text: &str, width: usize, lead: &str, indent: usize) -> String {
    let indent = " ".repeat(indent);
    let options = textwrap::Options::new(width)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .initial_indent(lead)
        .subsequent_indent(&indent);
    textwrap::fill(text, options)
}
