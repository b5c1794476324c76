//! The pieces that the panes are made of. They use only the terminal's own text colour and its six
//! basic colours, and no background, so they suit any palette.

pub mod dialog;
pub mod line_entry;
pub mod list;
pub mod page;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding, Widget};

use crate::model::{Error, KeyType, Reply};
use crate::render::terminal::{Size, fit, fit_middle};
use crate::render::{Capture, friendly, message, styled};

const NEARBY_ROWS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Focus {
    Here,
    Elsewhere,
}

/// Draws a pane's border, and returns the area inside. The focused pane's is heavier, which shows
/// without colour too.
pub fn frame(area: Rect, screen: &mut Buffer, title: &str, footer: &str, focus: Focus) -> Rect {
    let (border, style, title_style) = match focus {
        Focus::Here => (BorderType::Thick, Style::new().cyan(), Style::new().cyan().bold()),
        Focus::Elsewhere => {
            (BorderType::Rounded, Style::new().dim(), Style::new().not_dim().bold())
        }
    };
    let label = |text: &str| match text {
        "" => String::new(),
        _ => format!(" {} ", fit(text, area.width.saturating_sub(4).into())),
    };
    let block = Block::bordered()
        .border_type(border)
        .border_style(style)
        .padding(Padding::horizontal(1))
        .title(Span::styled(label(title), title_style))
        .title_bottom(Line::from(label(footer)).right_aligned());
    let inner = block.inner(area);
    block.render(area, screen);
    inner
}

/// A key's or a prefix's name, safe to draw.
pub fn name(bytes: &[u8]) -> String {
    friendly(&Reply::text(&bytes[..bytes.len().min(4096)]))
}

/// The name of a row within `width`. If it would then look like that of a row nearby, it is shown
/// from the word in which they differ.
pub fn distinct_name(
    row: usize,
    rows: usize,
    width: usize,
    name: impl Fn(usize) -> String,
) -> String {
    let own = name(row);
    let short = fit_middle(&own, width);
    let nearby =
        (row.saturating_sub(NEARBY_ROWS)..rows.min(row + NEARBY_ROWS)).filter(|_| short != own);
    let alike = nearby.map(name).filter(|other| *other != own && fit_middle(other, width) == short);
    let shared = |other: String| own.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let Some(shared) = alike.map(shared).max() else { return short };
    let start = &own[..own.floor_char_boundary(shared)];
    let word = start.trim_end_matches(char::is_alphanumeric).len();
    let first = own.floor_char_boundary(word.max(shared.saturating_sub(width / 2)));
    fit(&format!("…{}", &own[first..]), width)
}

/// An error as the command line prints it.
pub fn error_lines(error: &Error) -> Vec<Line<'static>> {
    let capture = Capture::new(Size::default());
    capture.during(|| message::error(error, None));
    styled::lines(&capture.lock().messages)
}

pub fn type_label(key_type: Option<&KeyType>) -> Span<'static> {
    let Some(key_type) = key_type else { return "?".dim() };
    let label = name(key_type.name().as_bytes());
    match key_type {
        KeyType::String => label.green(),
        KeyType::Hash => label.blue(),
        KeyType::List => label.yellow(),
        KeyType::Set | KeyType::SortedSet => label.magenta(),
        KeyType::Stream | KeyType::Other(_) => label.cyan(),
    }
}
