//! The commands that `d`, `t` and `e` stand for. The engine runs them, so its guards apply.

use super::data::job::words;
use super::panes::keyspace::{Keyspace, Pane};
use super::widgets::name;
use crate::backend::guard;
use crate::engine::Session;
use crate::model::{Bytes, Error, Result};
use crate::render::terminal::fit_middle;
use crate::syntax::{Glob, Word, parse_duration};

const LONGEST_NAME: usize = 120;

/// What a change applies to.
#[derive(Clone)]
pub enum Subject {
    Key(Bytes),
    Pattern(Glob),
}

impl Subject {
    /// What is selected. It fails on a read-only target, before anything is asked.
    pub fn selected(keyspace: &Keyspace, session: &Session) -> Result<Self> {
        guard::check_writable(session.target())?;
        if keyspace.focus != Pane::Tree {
            let key = keyspace.selected_key().ok_or_else(|| Error::usage("no key is selected"))?;
            return Ok(Self::Key(key.into()));
        }
        keyspace.listed_pattern().map(Self::Pattern).ok_or_else(|| {
            Error::refused("this prefix may have keys that the filter hides")
                .try_this("choose `all keys` for those that match the filter, or clear it with Esc")
        })
    }

    pub fn name(&self) -> String {
        let bytes = match self {
            Self::Key(key) => key,
            Self::Pattern(pattern) => pattern.as_bytes(),
        };
        fit_middle(&name(bytes), LONGEST_NAME)
    }

    /// For a pattern, the tool counts the keys and asks by itself.
    pub fn question_before_deleting(&self, session: &Session) -> Option<String> {
        let target = session.target();
        let prefix = target.under_prefix();
        matches!(self, Self::Key(_))
            .then(|| format!("This will delete 1 key, `{}`{prefix}, on {target}.", self.name()))
    }

    pub fn delete(&self, session: &Session) -> Vec<Word> {
        match self {
            Self::Pattern(pattern) => words("delete --match", &[pattern.as_bytes()]),
            // UNLINK frees a large collection in the background.
            Self::Key(key) if session.plan(words("unlink", &[key])).is_ok() => {
                words("unlink", &[key])
            }
            Self::Key(key) => words("delete", &[key]),
        }
    }

    pub fn set_ttl(&self, ttl: &str) -> Result<Vec<Word>> {
        if let (Self::Key(key), "none" | "never") = (self, ttl) {
            return Ok(words("persist", &[key]));
        }
        if parse_duration(ttl)?.is_zero() {
            return Err(Error::usage("a TTL of 0 would delete").try_this("press d for that"));
        }
        Ok(match self {
            Self::Key(key) => words("expire", &[key, ttl.as_bytes()]),
            Self::Pattern(pattern) => {
                words("expire --match", &[pattern.as_bytes(), ttl.as_bytes()])
            }
        })
    }
}

/// In an open hash or list it edits the selected member.
pub fn edit(key: &[u8], keyspace: &Keyspace) -> Vec<Word> {
    match keyspace.value.field().filter(|_| keyspace.focus == Pane::Value) {
        Some(field) => words("edit", &[key, field]),
        None => words("edit", &[key]),
    }
}
