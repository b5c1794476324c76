//! Says where the next command will go.

use colored::{Color, Colorize};
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use crate::engine::{Session, Status};
use crate::render::terminal;
use crate::syntax::{as_argument, quote_if_needed};
use crate::target::{Origin, Target};

/// However narrow the terminal, this much of the server's name stays.
const SHORTEST_LABEL: usize = 21;

pub struct Prompt {
    pub plain: String,
    pub painted: String,
}

impl Prompt {
    pub fn of(session: &Session) -> Self {
        Self::new(session.target(), session.status(), terminal::prompt_columns() / 2)
    }

    /// A long server name is cut to keep it within about `width`.
    pub fn new(target: &Target, status: Status, width: usize) -> Self {
        let database =
            if target.database == 0 { String::new() } else { format!("[{}]", target.database) };
        let (state, state_color) = match status {
            Status::Ready => (None, Color::Yellow),
            Status::InTransaction => (Some("transaction"), Color::Yellow),
            Status::Lost => (Some("disconnected"), Color::Red),
            Status::Closed => (Some("closed"), Color::Red),
        };
        let prefix = (!target.prefix.is_empty()).then(|| {
            format!("prefix {}", terminal::fit(&as_argument(&target.prefix), SHORTEST_LABEL))
        });
        let notes = [target.read_only.then_some("read-only"), prefix.as_deref(), state];
        let notes = notes.into_iter().flatten().join(", ");
        let notes = if notes.is_empty() { notes } else { format!(" ({notes})") };
        let max_width = width.saturating_sub(notes.width()).max(SHORTEST_LABEL);
        let label = terminal::fit(&quote_if_needed(target.label().as_bytes()), max_width);
        let server = format!("{} {label}{database}", target.kind_name());
        let color = match target.origin {
            Origin::Profile { color: Some(color), .. } => color,
            _ => Color::Blue,
        };
        Self {
            plain: format!("{server}{notes}> "),
            painted: format!("{}{}> ", server.color(color).bold(), notes.color(state_color)),
        }
    }
}
