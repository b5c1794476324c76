//! The line editor's helper: colours, grey hints and completion.

use std::borrow::Cow;
use std::cell::RefCell;

use colored::Colorize;
use itertools::Itertools;
use rustyline::Context;
use rustyline::completion::{Completer, Pair};
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::{Hint, Hinter, HistoryHinter};
use rustyline::validate::Validator;
use unicode_width::UnicodeWidthStr;

use super::candidates;
use super::complete::complete;
use super::line_analysis::{LineAnalysis, Role, words_of};
use super::pipe;
use super::server_names::ServerNames;
use crate::render::terminal;

use crate::model::Kind;
use crate::syntax::{escape_controls, tokens};

/// Each key press redraws the whole line, so a longer one gets no colours or hints.
const LONGEST_ANALYSED: usize = 1000;

pub struct LineHelper {
    pub kind: Kind,
    pub prompt_width: usize,
    pub server_names: RefCell<ServerNames>,
}

pub struct HintText {
    shown: String,
    /// What the right arrow accepts.
    suggestion: Option<String>,
}

impl LineHelper {
    pub fn paint(&self, line: &str) -> String {
        if line.len() > LONGEST_ANALYSED {
            return line.into();
        }
        if line.trim_start().starts_with('#') {
            return line.dimmed().to_string();
        }
        if let Some((command, shell_line)) = self.as_pipe(line) {
            return format!("{}{}{shell_line}", self.paint(command), "|".magenta());
        }
        let analysis = LineAnalysis::of(&words_of(line), self.kind, &|name| {
            self.server_names.borrow_mut().docs(name)
        });
        let (mut painted, mut at) = (String::new(), 0);
        for (token, role) in tokens(line.as_bytes()).zip(analysis.roles) {
            let text = &line[token.span.clone()];
            let is_being_typed = token.span.end == line.len();
            let word = match role {
                _ if token.fault.is_some() && !is_being_typed => text.red(),
                Role::Command => text.bold(),
                Role::Key => text.cyan(),
                Role::Keyword | Role::Option => text.magenta(),
                Role::Data if token.word.quoted => text.green(),
                Role::Data => text.normal(),
            };
            painted += &format!("{}{word}", &line[at..token.span.start]);
            at = token.span.end;
        }
        painted + &line[at..]
    }

    /// The halves of a line that looks like a pipe. Only the engine can tell for sure.
    fn as_pipe<'a>(&self, line: &'a str) -> Option<(&'a str, &'a str)> {
        pipe::halves(line).filter(|(command, _)| {
            let analysis = LineAnalysis::of(&words_of(command), self.kind, &|_| Vec::new());
            !analysis.name.is_empty() && !analysis.writes
        })
    }

    /// How many rows the text takes below that of the prompt.
    fn further_rows(&self, text: &str) -> usize {
        let (shown, columns) = (" ".repeat(self.prompt_width) + text, terminal::prompt_columns());
        shown.split('\n').map(|line| line.width() / columns + 1).sum::<usize>() - 1
    }

    /// The arguments that are still to type.
    fn arguments_after(&self, line: &str) -> Option<String> {
        let is_between_words = tokens(line.as_bytes()).last()?.span.end < line.len();
        let docs = |name: &[u8]| match is_between_words {
            true => self.server_names.borrow_mut().fetch_docs(name),
            false => self.server_names.borrow_mut().docs(name),
        };
        let remainder = LineAnalysis::of(&words_of(line), self.kind, &docs).remainder;
        let gap = if is_between_words { "" } else { " " };
        (!remainder.is_empty() && self.as_pipe(line).is_none())
            .then(|| format!("{gap}{}", escape_controls(remainder.as_bytes())))
    }
}

impl Hinter for LineHelper {
    type Hint = HintText;

    /// Between words the usage comes first, and within a word the history.
    fn hint(&self, line: &str, at: usize, context: &Context) -> Option<HintText> {
        if at < line.len() || line.len() > LONGEST_ANALYSED || line.contains('\n') {
            return None;
        }
        let (text, suggestion) =
            match (self.arguments_after(line), HistoryHinter::new().hint(line, at, context)) {
                (Some(arguments), _) if line.ends_with(' ') => (arguments, None),
                (_, Some(earlier)) => (earlier.clone(), Some(earlier)),
                (arguments, None) => (arguments?, None),
            };
        let columns = terminal::prompt_columns();
        let max_width = columns - 1 - (self.prompt_width + line.width()) % columns;
        Some(HintText {
            shown: terminal::fit(&text.replace(['\n', '\t'], " "), max_width),
            suggestion,
        })
    }
}

impl Hint for HintText {
    fn display(&self) -> &str {
        &self.shown
    }

    fn completion(&self) -> Option<&str> {
        self.suggestion.as_deref()
    }
}

impl Highlighter for LineHelper {
    fn highlight<'a>(&self, text: &'a str, _: usize) -> Cow<'a, str> {
        text.split('\n').map(|line| self.paint(line)).join("\n").into()
    }

    /// Faint is no colour, so it stays under NO_COLOR, where a hint would otherwise look like typed text.
    fn highlight_hint<'a>(&self, hint: &'a str) -> Cow<'a, str> {
        format!("\x1b[2m{hint}\x1b[0m").into()
    }

    fn highlight_char(&self, line: &str, _: usize, change: CmdKind) -> bool {
        change != CmdKind::MoveCursor && line.len() <= LONGEST_ANALYSED
    }
}

impl Completer for LineHelper {
    type Candidate = Pair;

    fn complete(
        &self,
        text: &str,
        at: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let line_start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let (start, pairs) = complete(&text[line_start..at], self.kind, &self.server_names);
        let start = line_start + start;
        let word = pairs.first().map_or("", |pair| &pair.replacement);
        let rows = self.further_rows(&[&text[..start], word, &text[at..]].concat());
        Ok((start, candidates::above_blank_rows(pairs, rows)))
    }
}

impl Validator for LineHelper {}

impl rustyline::Helper for LineHelper {}
