//! A box in the middle of the screen.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Block, BorderType, Clear, Padding, Widget};

use crate::render::styled;
use crate::render::terminal::wrap;

const WIDTH: u16 = 70;
/// The borders and the padding.
const MARGINS: u16 = 6;

pub fn draw(area: Rect, screen: &mut Buffer, title: &str, color: Color, lines: Vec<Line>) {
    screen.set_style(area, Style::new().dim().not_bold().not_reversed());
    let text = Text::from(lines);
    let (width, height) = (text.width() as u16 + MARGINS, text.height() as u16 + 4);
    let area = area.centered(Constraint::Length(width), Constraint::Length(height));
    let block = Block::bordered()
        .border_type(BorderType::Thick)
        .border_style(Style::new().fg(color))
        .padding(Padding::symmetric(2, u16::from(area.height == height)))
        .title(format!(" {title} ").bold());
    Clear.render(area, screen);
    text.render(block.inner(area), screen);
    block.render(area, screen);
}

/// `text` is as the command line would ask it.
pub fn question(area: Rect, screen: &mut Buffer, text: &str) {
    let width = WIDTH.min(area.width).saturating_sub(MARGINS).max(1);
    let mut lines = styled::lines(&wrap(text, width.into(), "", 0));
    let answers = ["y".red().bold(), " yes    ".into(), "n".bold(), " no".into()];
    lines.extend([Line::default(), Line::from_iter(answers)]);
    draw(area, screen, "Confirm", Color::Red, lines);
}
