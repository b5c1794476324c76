//! Turns printed text into styled lines, so that a full-screen view shows what a command prints.

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthChar;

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

/// Breaks a line at `width` columns. The further rows keep its indentation.
pub fn wrap(line: &Line<'static>, width: usize) -> Vec<Line<'static>> {
    if line.width() <= width {
        return vec![line.clone()];
    }
    let characters = line.spans.iter().flat_map(|span| span.content.chars());
    let indent = characters.take_while(|character| *character == ' ').count().min(width / 2);
    let (mut rows, mut row, mut used) = (Vec::new(), Line::default(), 0);
    for span in &line.spans {
        let mut start = 0;
        for (at, character) in span.content.char_indices() {
            let columns = character.width().unwrap_or(0);
            if used + columns > width && used > indent {
                row.push_span(Span::styled(span.content[start..at].to_owned(), span.style));
                rows.push(std::mem::replace(&mut row, " ".repeat(indent).into()));
                (start, used) = (at, indent);
            }
            used += columns;
        }
        row.push_span(Span::styled(span.content[start..].to_owned(), span.style));
    }
    rows.push(row);
    rows
}
