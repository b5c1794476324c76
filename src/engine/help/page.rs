//! Lays help out for a terminal.

use std::collections::HashSet;

use colored::Colorize;

use super::{Entry, Parameter, Section};
use crate::model::Kind;
use crate::render::terminal;

/// The width off a terminal, and the most that is still easy to read.
const USUAL_WIDTH: u16 = 80;
const WIDEST: u16 = 110;
/// A longer label gets a line of its own, so that it does not push every description aside.
const LONGEST_LABEL: usize = 22;

pub struct Page {
    text: String,
    width: usize,
}

impl Page {
    pub fn new(width: Option<u16>) -> Self {
        Self { text: String::new(), width: width.unwrap_or(USUAL_WIDTH).min(WIDEST).into() }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn heading(&mut self, title: &str) {
        self.space();
        self.text += &format!("{}\n", title.bold());
    }

    pub fn paragraph(&mut self, text: &str) {
        self.space();
        self.wrap(text, "", 0);
    }

    /// Lines to be copied, which wrapping would break.
    pub fn verbatim(&mut self, lines: &str) {
        self.text += &textwrap::indent(&format!("{lines}\n"), "  ");
    }

    pub fn columns<'a>(&mut self, rows: impl Iterator<Item = (&'a str, impl AsRef<str>)>) {
        let rows: Vec<_> = rows.collect();
        let fits = |length: &usize| *length <= LONGEST_LABEL.min(self.width / 3);
        let column = rows.iter().map(|(label, _)| label.len()).filter(fits).max().unwrap_or(0);
        for (mut label, text) in rows {
            if label.len() > column {
                self.text += &format!("  {}\n", std::mem::take(&mut label).cyan());
            }
            let lead = format!("  {}  ", format!("{label:column$}").cyan());
            self.wrap(text.as_ref(), &lead, column + 4);
        }
    }

    pub fn parameters(&mut self, title: &str, parameters: &[Parameter]) {
        if !parameters.is_empty() {
            self.heading(title);
            self.columns(parameters.iter().map(|parameter| (&*parameter.label, &parameter.help)));
        }
    }

    /// The tools, then the other commands under `title`, with subcommands under their first word.
    /// A name that several sections have is listed in the first.
    pub fn index<'a>(&mut self, title: &str, sections: impl IntoIterator<Item = &'a Section>) {
        let (tools, families): (Vec<_>, Vec<_>) =
            sections.into_iter().partition(|section| section.holds_tools);
        let mut listed = HashSet::new();
        let mut row = |section: &'a Section, name: fn(&Entry) -> &str, separator: &str| {
            let names = section.entries.iter().map(name).filter(|name| listed.insert(*name));
            (section.title, names.collect::<Vec<_>>().join(separator))
        };
        self.heading("Tools");
        self.columns(tools.into_iter().map(|group| row(group, |tool| &tool.name, ", ")));
        self.heading(title);
        self.columns(families.into_iter().map(|family| row(family, Entry::first_word, " ")));
    }

    pub fn summaries(&mut self, title: &str, entries: &[Entry]) {
        self.heading(title);
        self.columns(entries.iter().map(|entry| (&*entry.name, &entry.summary)));
    }

    pub fn entry(&mut self, entry: &Entry, here: Kind) {
        self.space();
        let synopsis = entry.synopsis().replacen(&entry.name, &entry.name.bold().to_string(), 1);
        self.wrap(&synopsis, "", 4);
        self.paragraph(&entry.lead(Some(here)));
        entry.notes.iter().for_each(|note| self.paragraph(note));
        self.parameters("Options", &entry.parameters);
        if !entry.examples.is_empty() {
            self.heading("Examples");
            self.verbatim(&entry.examples.join("\n"));
        }
    }

    fn space(&mut self) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
    }

    fn wrap(&mut self, text: &str, lead: &str, indent: usize) {
        self.text += &(terminal::wrap(text, self.width, lead, indent) + "\n");
    }
}
