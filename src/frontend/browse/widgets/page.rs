//! Text that is wrapped and can be scrolled.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;

use super::list::Motion;
use crate::render::styled;

#[derive(Default)]
pub struct Page {
    lines: Vec<Line<'static>>,
    /// Empty until it is laid out for `area`.
    rows: Vec<Line<'static>>,
    /// Long lines are cut, as suits columns.
    is_unwrapped: bool,
    /// The first row in view.
    pub first: usize,
    area: Rect,
}

impl Page {
    pub fn new(lines: Vec<Line<'static>>) -> Self {
        Self { lines, ..Self::default() }
    }

    pub fn unwrapped(lines: Vec<Line<'static>>) -> Self {
        Self { is_unwrapped: true, ..Self::new(lines) }
    }

    pub fn into_lines(self) -> Vec<Line<'static>> {
        self.lines
    }

    /// Keeps the position.
    pub fn replace(&mut self, lines: Vec<Line<'static>>) {
        (self.lines, self.rows) = (lines, Vec::new());
    }

    pub fn go(&mut self, motion: Motion) {
        self.first = motion.applied_to(self.first, self.area.height, usize::MAX);
    }

    /// Such as `lines 1-20 of 340`; empty if all are in view.
    pub fn position(&self) -> String {
        let last = self.first + usize::from(self.area.height);
        match self.rows.len() > self.area.height.into() {
            true => format!("lines {}-{last} of {}", self.first + 1, self.rows.len()),
            false => String::new(),
        }
    }

    pub fn draw(&mut self, area: Rect, screen: &mut Buffer) {
        if self.rows.is_empty() || area.width != self.area.width {
            let width = if self.is_unwrapped { usize::MAX } else { area.width.into() };
            self.rows = self.lines.iter().flat_map(|line| styled::wrap(line, width)).collect();
        }
        self.area = area;
        self.first = self.first.min(self.rows.len().saturating_sub(area.height.into()));
        for (row, place) in self.rows[self.first..].iter().zip(area.rows()) {
            row.render(place, screen);
        }
    }
}
