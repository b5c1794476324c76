//! Decides which lines stay out of the history.

use super::line_analysis::{names_of, words_of};
use crate::commands;
use crate::syntax::line_holds_secret;
use crate::target::Secret;

/// It must see every line, in order.
#[derive(Default)]
pub struct HistoryFilter {
    /// A secret may run on over a line break, so what follows one counts until a command starts.
    within_secret: bool,
}

impl HistoryFilter {
    /// `password` is that of the session.
    pub fn admits(&mut self, line: &str, password: Option<&Secret>) -> bool {
        let words = words_of(line);
        let mut names = names_of(commands::all());
        let starts_command = words.first().is_some_and(|first| {
            names.any(|name| first.bytes.eq_ignore_ascii_case(name.as_bytes()))
        });
        self.within_secret = line_holds_secret(line, starts_command)
            || password
                .is_some_and(|password| words.iter().any(|word| word.bytes == password.expose()))
            || self.within_secret && !starts_command;
        !self.within_secret && !line.starts_with(char::is_whitespace)
    }
}
