//! The questions that are answered by typing a line.

use std::cell::RefCell;

use itertools::Itertools;

use super::changes::Subject;
use super::widgets::line_entry::LineEntry;
use crate::engine::Session;
use crate::frontend::repl::{ServerNames, complete};
use crate::render::keyboard::Key;
use crate::render::terminal::fit_middle;
use crate::syntax::Glob;

pub enum Purpose {
    Filter,
    Search,
    Ttl(Subject),
    Database,
    Command,
}

pub struct Prompt {
    pub purpose: Purpose,
    pub entry: LineEntry,
    /// What Tab has found.
    candidates: Vec<String>,
    names: RefCell<ServerNames>,
    /// How far Up has gone back in the earlier commands.
    recalled: usize,
}

impl Prompt {
    pub fn new(purpose: Purpose, session: &Session) -> Self {
        let mut names = ServerNames::default();
        names.follow(session);
        let (entry, candidates) = Default::default();
        Self { purpose, entry, candidates, names: names.into(), recalled: 0 }
    }

    pub fn label(&self) -> String {
        match &self.purpose {
            Purpose::Filter => "Filter keys: ".into(),
            Purpose::Search => "Search values: ".into(),
            Purpose::Ttl(subject) => format!("TTL of {}: ", fit_middle(&subject.name(), 40)),
            Purpose::Database => "Database: ".into(),
            Purpose::Command => ": ".into(),
        }
    }

    /// `others` are the other databases that are known to have keys.
    pub fn advice(&self, others: &[u32]) -> String {
        match &self.purpose {
            _ if self.candidates.len() > 1 => self.candidates.join("  "),
            Purpose::Filter => "part of a name, or a glob such as user:*:cart".into(),
            Purpose::Search => "a regular expression; values are decoded first".into(),
            Purpose::Ttl(Subject::Key(_)) => "such as 90s, 15m or 7d, or none".into(),
            Purpose::Ttl(Subject::Pattern(_)) => "such as 90s, 15m or 7d".into(),
            Purpose::Database if others.is_empty() => "a number, such as 0 or 3".into(),
            Purpose::Database => format!("others with keys: {}", others.iter().join(", ")),
            Purpose::Command => "any command; Tab completes, ↑ recalls".into(),
        }
    }

    pub fn press(&mut self, key: Key, earlier: &[String], session: &Session) {
        self.candidates.clear();
        match (&self.purpose, key) {
            (Purpose::Command, Key::Tab) => {
                let (start, pairs) =
                    complete(&self.entry.before, session.target().kind, &self.names);
                if let Some(first) = pairs.first() {
                    self.entry.before.replace_range(start.., &first.replacement);
                }
                self.candidates = pairs.into_iter().map(|pair| pair.display).collect();
            }
            (Purpose::Command, Key::Up | Key::Down) => {
                let step = if key == Key::Up { 1 } else { -1 };
                self.recalled = self.recalled.saturating_add_signed(step).min(earlier.len());
                self.entry = LineEntry::default();
                self.entry
                    .insert(earlier.get(earlier.len() - self.recalled).map_or("", |line| line));
            }
            _ => self.entry.press(key),
        }
    }
}

/// Text with no wildcard matches anywhere in a name.
pub fn filter(text: &str) -> Glob {
    match text {
        "" => Glob::default(),
        _ if text.contains(['*', '?', '[']) => Glob::new(text),
        _ => Glob::new([b"*", Glob::default().behind(text.as_bytes()).as_bytes()].concat()),
    }
}
