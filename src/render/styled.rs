//! Turns printed text into styled lines, so that a full-screen view shows what a command prints.

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::syntax::{escape, is_unsafe};

const COLORS: [Color; 7] = [
    Color::Black,
    Color::Red,
    Color::Green,
    Color::Yellow,
    Color::Blue,
    Color::Magenta,
    Color::Cyan,
];

/// Colour codes become styles. Any other control character is spelled out.
pub fn lines(text: &str) -> Vec<Line<'static>> {
    let mut style = Style::new();
    text.lines().map(|text| line(text, &mut style)).collect()
}

fn line(text: &str, style: &mut Style) -> Line<'static> {
    let mut spans = Vec::new();
    for (index, mut piece) in text.split("\x1b[").enumerate() {
        if index > 0
            && let Some((codes, rest)) = piece.split_once('m')
        {
            *style = codes.split(';').flat_map(str::parse).fold(*style, with_code);
            piece = rest;
        }
        if !piece.is_empty() {
            let piece = piece.replace('\t', "    ");
            spans.push(Span::styled(escape(piece.as_bytes(), is_unsafe), *style));
        }
    }
    spans.into()
}

fn with_code(style: Style, code: usize) -> Style {
    match code {
        0 => Style::new(),
        1 => style.add_modifier(Modifier::BOLD),
        // Bright black is invisible in some palettes.
        2 | 90 => style.add_modifier(Modifier::DIM),
        30..=36 => style.fg(COLORS[code - 30]),
        _ => style,
    }
}

/// Breaks a line at `width` columns, after a space if there is one in the row's second half. The
/// further rows keep its indentation.
pub fn wrap(line: &Line<'static>, width: usize) -> Vec<Line<'static>> {
    if line.width() <= width {
        return vec![line.clone()];
    }
    let characters = line.spans.iter().flat_map(|span| span.content.chars());
    let indent = characters.take_while(|character| *character == ' ').count().min(width / 2);
    let (mut rows, mut row, mut used) = (Vec::new(), Line::default(), 0);
    for span in &line.spans {
        let mut rest = &*span.content;
        while let Some(end) = row_end(rest, used, width) {
            row.push_span(Span::styled(rest[..end].to_owned(), span.style));
            rows.push(std::mem::replace(&mut row, " ".repeat(indent).into()));
            (rest, used) = (&rest[end..], indent);
        }
        used += rest.width();
        row.push_span(Span::styled(rest.to_owned(), span.style));
    }
    rows.push(row);
    rows
}

/// Where `text` is to be broken in a row that has `used` columns already; `None` if it fits.
fn row_end(text: &str, mut used: usize, width: usize) -> Option<usize> {
    let (is_half_full, mut after_space) = (used > width / 2, None);
    for (at, character) in text.char_indices() {
        used += character.width().unwrap_or(0);
        // A fresh row takes one character, however narrow it is.
        if used > width && (at > 0 || is_half_full) {
            return after_space.or(Some(at));
        }
        if character == ' ' && used > width / 2 {
            after_space = Some(at + 1);
        }
    }
    None
}
