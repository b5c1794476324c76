//! The text of `help`.

use super::{Session, explain};
use crate::commands;
use crate::model::Result;

impl Session {
    /// Prints the list of commands, or the help for `topic`.
    pub(super) fn help(&mut self, topic: &str) -> Result<()> {
        let kind = self.target().kind;
        let wanted = commands::available(kind)
            .filter(|command| topic.is_empty() || topic.eq_ignore_ascii_case(command.name));
        let text: String = wanted
            .map(|command| format!("{}\n    {}\n", command.synopsis(), command.summary))
            .collect();
        if text.is_empty() {
            Err(explain::unknown_command(topic.as_bytes(), kind))
        } else {
            self.out.print_text(&text)
        }
    }
}
