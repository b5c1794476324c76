//! What `grep` finds, in the place of the keys.

use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::engine::Session;
use crate::frontend::browse::data::job::{Job, words};
use crate::frontend::browse::widgets::list::{Column, List};
use crate::frontend::browse::widgets::page::Page;
use crate::frontend::browse::widgets::{Focus, frame, name};
use crate::model::{Bytes, Exit, Result};
use crate::render::styled;
use crate::syntax::{Glob, Word, format_count, unquoted};

pub struct MatchesPane {
    pub list: List,
    title: String,
    job: Job,
    exit: Option<Exit>,
    /// How much of the output has become rows.
    taken: usize,
    rows: Vec<Match>,
}

struct Match {
    key: Bytes,
    at: String,
    text: String,
}

impl MatchesPane {
    /// As with ripgrep's smart case, a pattern in lower case matches any case.
    pub fn start(session: Session, text: &str, keys: &Glob) -> Result<Self> {
        let mut line = words("grep --raw --match", &[keys.as_bytes()]);
        line.extend((!text.contains(char::is_uppercase)).then(|| Word::bare("-i")));
        line.extend(words("--", &[text.as_bytes()]));
        Ok(Self {
            list: List::default(),
            title: format!("Values with {} in {}", name(text.as_bytes()), name(keys.as_bytes())),
            job: Job::start(session, line)?,
            exit: None,
            taken: 0,
            rows: Vec::new(),
        })
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn selected(&self) -> Option<&[u8]> {
        self.rows.get(self.list.selected).map(|row| &row.key[..])
    }

    pub fn forget(&mut self, key: &[u8]) {
        self.rows.retain(|row| row.key != key);
        self.list.selected = self.list.selected.min(self.len().saturating_sub(1));
    }

    /// The search's warnings and errors.
    pub fn messages(&self) -> Vec<Line<'static>> {
        styled::lines(&self.job.capture.lock().messages)
    }

    /// Whether anything has changed.
    pub fn update(&mut self) -> bool {
        let ended = self.job.ended(Duration::ZERO).map(|ended| ended.exit);
        self.exit = self.exit.or(ended);
        let mut captured = self.job.capture.lock();
        for line in captured.output[self.taken..].split_inclusive(|byte| *byte == b'\n') {
            let Some(line) = line.strip_suffix(b"\n") else { break };
            self.taken += line.len() + 1;
            let mut cells = line.split(|byte| *byte == b'\t').map(unquoted);
            let [key, at, text] = std::array::from_fn(|_| cells.next().unwrap_or_default());
            let shown = |cell: Bytes| if cell.is_empty() { String::new() } else { name(&cell) };
            self.rows.push(Match { key, at: shown(at), text: shown(text) });
        }
        std::mem::take(&mut captured.has_changed) || ended.is_some()
    }

    pub fn draw(&mut self, area: Rect, screen: &mut Buffer, focus: Focus) {
        let is_whole =
            self.exit.is_some_and(|exit| exit <= Exit::No) && !self.job.capture.lock().was_cut;
        let count = format_count(self.len() as u64) + if is_whole { "" } else { "+" };
        let state = if self.exit.is_none() { ", searching…" } else { "" };
        let noun = if count == "1" { "match" } else { "matches" };
        let area = frame(area, screen, &self.title, &format!("{count} {noun}{state}"), focus);
        if self.rows.is_empty() {
            let lines = match self.exit {
                None => vec!["Searching…".dim().into()],
                Some(Exit::Done | Exit::No) => vec!["No value matches.".dim().into()],
                Some(_) => self.messages(),
            };
            return Page::new(lines).draw(area, screen);
        }
        let columns = [Column::wide("key", 3), Column::wide("at", 2), Column::wide("text", 3)];
        self.list.draw((area, screen), &columns, self.rows.len(), focus, |row| {
            let Match { key, at, text } = &self.rows[row];
            vec![name(key).into(), at.clone().blue(), text.clone().green()]
        });
    }
}
