//! The terminal's size, and text that is wrapped to it.

use std::os::fd::AsFd;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

#[derive(Clone, Copy, PartialEq)]
pub struct Size {
    pub columns: u16,
    pub rows: u16,
}

impl Default for Size {
    fn default() -> Self {
        Self { columns: 80, rows: 24 }
    }
}

/// The default if the terminal does not report a size.
pub fn size(terminal: impl AsFd) -> Size {
    let reported = rustix::termios::tcgetwinsize(terminal);
    let (columns, rows) = reported.map_or((0, 0), |size| (size.ws_col, size.ws_row));
    let or = |reported, usual| if reported == 0 { usual } else { reported };
    Size { columns: or(columns, Size::default().columns), rows: or(rows, Size::default().rows) }
}

/// The width of the terminal that the user types at.
pub fn prompt_columns() -> usize {
    size(std::io::stdin()).columns.into()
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

/// The text, cut with an ellipsis where it is wider than `max_width`.
pub fn fit(text: &str, max_width: usize) -> String {
    if text.width() <= max_width {
        return text.into();
    }
    let mut used = 0;
    let kept = text.chars().take_while(|character| {
        used += character.width().unwrap_or(0);
        used < max_width
    });
    kept.chain((max_width > 0).then_some('…')).collect()
}

/// The text with spaces after it, up to `width`.
pub fn padded(text: &str, width: usize) -> String {
    text.to_owned() + &" ".repeat(width.saturating_sub(text.width()))
}

/// As `fit`, but cut in the middle, since keys often differ only at their ends.
pub fn fit_middle(text: &str, max_width: usize) -> String {
    if text.width() <= max_width {
        return text.into();
    }
    let end = last_columns(text, max_width / 3);
    fit(text, max_width - end.width()) + end
}

/// The longest end of the text that fits `max_width`.
pub fn last_columns(text: &str, max_width: usize) -> &str {
    let ends = text.char_indices().rev().map(|(at, _)| &text[at..]);
    ends.take_while(|end| end.width() <= max_width).last().unwrap_or_default()
}
