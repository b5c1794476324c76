//! All that the browser shows.

use ratatui::text::Line;

use super::changes::Subject;
use super::panes::keyspace::Keyspace;
use super::panes::output::OutputPane;
use super::prompt::Prompt;
use super::tabs::OpenTab;
use crate::engine::Session;

pub struct BrowserState {
    /// It runs the commands after `:`, and every other connection is a copy of it.
    pub session: Session,
    pub keyspace: Keyspace,
    /// `None` for the keys.
    pub tab: Option<OpenTab>,
    pub overlay: Option<Overlay>,
    /// The outcome of the last action, until the next key.
    pub notice: Vec<Line<'static>>,
}

impl BrowserState {
    /// 0 for the keys.
    pub fn tab_number(&self) -> usize {
        self.tab.as_ref().map_or(0, |tab| tab.index + 1)
    }
}

/// What takes the key presses instead of the panes.
pub enum Overlay {
    Help,
    Prompt(Box<Prompt>),
    ConfirmDelete(Subject, String),
    Task(Box<Task>),
}

/// A command that is running, or whose output is being read.
pub struct Task {
    pub pane: OutputPane,
    pub kind: TaskKind,
}

pub enum TaskKind {
    /// The user typed it.
    Command {
        line: String,
        may_write: bool,
    },
    Delete(Subject),
    SetTtl(Subject),
}
