//! An edit that is ready to be stored, and its difference from the old text.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::model::Contents;

/// After this long the difference is still right, but may be longer than necessary.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Change {
    /// `None` if it is what the key already holds.
    pub(super) contents: Option<Contents>,
    lines: Vec<Line>,
}

pub struct Line {
    /// It is a line of the new text, and not of the old one.
    pub is_added: bool,
    /// From 1, in its own text.
    pub number: usize,
    /// Without its indentation.
    pub text: String,
}

impl Change {
    pub(super) const NONE: Self = Self { contents: None, lines: Vec::new() };

    pub(super) fn new(contents: Contents, old_text: &str, new_text: &str) -> Self {
        let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(old_text, new_text);
        let lines = diff.iter_all_changes().filter_map(|change| {
            let (is_added, index) = match change.tag() {
                ChangeTag::Equal => return None,
                ChangeTag::Delete => (false, change.old_index()?),
                ChangeTag::Insert => (true, change.new_index()?),
            };
            Some(Line { is_added, number: index + 1, text: change.value().trim().into() })
        });
        Self { contents: Some(contents), lines: lines.collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.contents.is_none()
    }

    pub fn lines(&self) -> &[Line] {
        &self.lines
    }
}
