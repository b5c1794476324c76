//! A table with a selected row. Only the rows in view are ever built.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, HorizontalAlignment, Layout, Position, Rect};
use ratatui::style::{Color, Modifier, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::Focus;
use crate::render::keyboard::Key;
use crate::render::terminal::fit;

#[derive(Clone, Copy)]
pub enum Motion {
    Rows(isize),
    Pages(isize),
    First,
    Last,
}

impl Motion {
    pub fn of(key: Key) -> Option<Self> {
        Some(match key {
            Key::Up | Key::Char('k') => Self::Rows(-1),
            Key::Down | Key::Char('j') => Self::Rows(1),
            Key::PageUp | Key::Ctrl('b' | 'u') => Self::Pages(-1),
            Key::PageDown | Key::Ctrl('f' | 'd') | Key::Char(' ') => Self::Pages(1),
            Key::Home => Self::First,
            Key::End | Key::Char('G') => Self::Last,
            _ => return None,
        })
    }

    pub fn wheel(direction: isize) -> Self {
        Self::Rows(3 * direction)
    }

    pub fn applied_to(self, position: usize, page: u16, last: usize) -> usize {
        let moved = match self {
            Self::Rows(rows) => position.saturating_add_signed(rows),
            Self::Pages(pages) => position.saturating_add_signed(pages * page.max(1) as isize),
            Self::First => 0,
            Self::Last => last,
        };
        moved.min(last)
    }
}

pub struct Column {
    title: String,
    width: Constraint,
    alignment: HorizontalAlignment,
}

impl Column {
    /// It takes this share of the width that the others leave.
    pub fn wide(title: impl Into<String>, share: u16) -> Self {
        let (title, width) = (title.into(), Constraint::Fill(share));
        Self { title, width, alignment: HorizontalAlignment::Left }
    }

    pub fn text(title: impl Into<String>, width: u16) -> Self {
        Self { width: Constraint::Length(width), ..Self::wide(title, 0) }
    }

    pub fn number(title: impl Into<String>, width: u16) -> Self {
        Self { alignment: HorizontalAlignment::Right, ..Self::text(title, width) }
    }
}

pub enum Hit {
    Title(usize),
    Row(usize),
}

#[derive(Default)]
pub struct List {
    pub selected: usize,
    first: usize,
    /// Where each column was last drawn, with its title.
    columns: Vec<Rect>,
    area: Rect,
}

impl List {
    pub fn go(&mut self, motion: Motion, length: usize) {
        let page = self.area.height.saturating_sub(1);
        self.selected = motion.applied_to(self.selected, page, length.saturating_sub(1));
    }

    pub fn hit(&self, at: Position, length: usize) -> Option<Hit> {
        if !self.area.contains(at) {
            return None;
        }
        match usize::from(at.y - self.area.y).checked_sub(1) {
            None => self.columns.iter().position(|column| column.contains(at)).map(Hit::Title),
            Some(row) => (self.first + row < length).then_some(Hit::Row(self.first + row)),
        }
    }

    pub fn draw(
        &mut self,
        (area, screen): (Rect, &mut Buffer),
        columns: &[Column],
        length: usize,
        focus: Focus,
        row: impl Fn(usize) -> Vec<Span<'static>>,
    ) {
        let height = usize::from(area.height.saturating_sub(1));
        self.selected = self.selected.min(length.saturating_sub(1));
        self.first = self.first.min(length.saturating_sub(height)).min(self.selected);
        self.first = self.first.max((self.selected + 1).saturating_sub(height));
        let layout = Layout::horizontal(columns.iter().map(|column| column.width));
        self.columns = layout.spacing(1).split(area).to_vec();
        self.area = area;
        let titles = columns.iter().map(|column| column.title.clone().dim()).collect();
        let rows = [titles].into_iter().chain((self.first..length).map(row));
        for (y, cells) in (area.top()..area.bottom()).zip(rows) {
            for ((cell, column), place) in cells.into_iter().zip(columns).zip(&self.columns) {
                let text = Span::styled(fit(&cell.content, place.width.into()), cell.style);
                let line = Line::from(text).alignment(column.alignment);
                line.render(Rect { y, height: 1, ..*place }, screen);
            }
        }
        if length > 0 && height > 0 {
            let y = area.y + 1 + (self.selected - self.first) as u16;
            mark(Rect::new(area.x.saturating_sub(1), y, area.width + 2, 1), screen, focus);
        }
    }
}

/// `row` includes the pane's padding.
fn mark(row: Rect, screen: &mut Buffer, focus: Focus) {
    match focus {
        Focus::Here => {
            let bar = Style::new().fg(Color::Cyan).reversed().remove_modifier(Modifier::DIM);
            screen.set_style(row, bar);
        }
        Focus::Elsewhere => {
            "▌".cyan().render(row, screen);
            screen.set_style(row, Style::new().bold());
        }
    }
}
