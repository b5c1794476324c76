//! A line that the user types at the bottom of the screen.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use crate::render::keyboard::Key;
use crate::render::terminal::last_columns;
use crate::syntax::is_unsafe;

#[derive(Default)]
pub struct LineEntry {
    /// The text on each side of the cursor.
    pub before: String,
    after: String,
}

impl LineEntry {
    pub fn text(&self) -> String {
        format!("{}{}", self.before, self.after)
    }

    /// Takes the first line only.
    pub fn insert(&mut self, text: &str) {
        let line = text.split(['\r', '\n']).next().unwrap_or_default();
        self.before += &line.replace(is_unsafe, " ");
    }

    pub fn press(&mut self, key: Key) {
        let mut take_next = || (!self.after.is_empty()).then(|| self.after.remove(0));
        match key {
            Key::Char(character) => self.insert(&character.to_string()),
            Key::Backspace => drop(self.before.pop()),
            Key::Delete => drop(take_next()),
            Key::Right => self.before.extend(take_next()),
            Key::Left => self.after.insert_str(0, &String::from_iter(self.before.pop())),
            Key::Home | Key::Ctrl('a') => {
                self.after.insert_str(0, &std::mem::take(&mut self.before))
            }
            Key::End | Key::Ctrl('e') => self.before += &std::mem::take(&mut self.after),
            Key::Ctrl('u') => self.before.clear(),
            Key::Ctrl('k') => self.after.clear(),
            Key::Ctrl('w') => {
                self.before.truncate(self.before.trim_end().rfind(' ').map_or(0, |at| at + 1))
            }
            _ => {}
        }
    }

    pub fn draw(&self, label: &str, area: Rect, screen: &mut Buffer) {
        let width = usize::from(area.width).saturating_sub(label.width() + 3);
        let mut after = self.after.chars();
        let cursor = after.next().unwrap_or(' ').to_string();
        let spans = [
            " ".into(),
            label.cyan().bold(),
            last_columns(&self.before, width).into(),
            cursor.reversed(),
            after.as_str().into(),
        ];
        Line::from_iter(spans).render(area, screen);
    }
}
