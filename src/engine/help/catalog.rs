//! Commands and tools in one form, for `help`, the man page and the command reference.

use itertools::Itertools;

use super::parameter::{Parameter, paragraphs};
use crate::commands::{self, Action, Command, Directive};
use crate::model::Kind;
use crate::tools::{self, Tool};

/// A family of commands, or a group of tools.
pub struct Section {
    pub title: &'static str,
    /// The title is then the question that they answer.
    pub holds_tools: bool,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// With the subcommand, if it is one.
    pub name: String,
    pub aliases: &'static [&'static str],
    /// The words after the name, in the notation of `Command::usage`.
    pub usage: String,
    pub summary: String,
    /// Paragraphs.
    pub notes: Vec<String>,
    pub parameters: Vec<Parameter>,
    pub examples: &'static [&'static str],
    pub only_on: Option<Kind>,
}

/// Everything that can be typed: the shared verbs, the tools, then the other families.
pub fn sections() -> Vec<Section> {
    let is_browser = |row: &&Command| matches!(row.action, Action::Directive(Directive::Browse));
    let mut families = commands::families().map(|family| {
        // A tool hides the Redis command of its name, which only `call` reaches.
        let visible =
            family.commands.iter().filter(|row| tools::find(row.name.as_bytes()).is_none());
        let entries = visible.filter(|row| !is_browser(row)).map(Entry::from).collect();
        Section { title: family.title, holds_tools: false, entries }
    });
    // To its users the browser is a tool, so it leads the first group.
    let mut browser = commands::all().find(is_browser).map(Entry::from);
    let groups = tools::GROUPS.iter().map(|group| Section {
        title: group.title,
        holds_tools: true,
        entries: browser.take().into_iter().chain(group.tools.iter().map(Entry::from)).collect(),
    });
    families.next().into_iter().chain(groups).chain(families).collect()
}

impl Section {
    /// The one store that all its entries are for, if there is one.
    pub fn only_on(&self) -> Option<Kind> {
        let kind = self.entries.first()?.only_on;
        kind.filter(|_| self.entries.iter().all(|entry| entry.only_on == kind))
    }

    /// The title as a topic of `help`.
    pub fn topic(&self) -> String {
        self.title.to_lowercase().replace(' ', "-").replace(['/', ',', '?'], "")
    }
}

impl Entry {
    pub fn synopsis(&self) -> String {
        format!("{} {}", self.name, self.usage).trim_end().into()
    }

    pub fn first_word(&self) -> &str {
        self.name.split(' ').next().unwrap_or_default()
    }

    /// The summary as a sentence, with the other names, and its store if that is not `here`.
    pub fn lead(&self, here: Option<Kind>) -> String {
        let only_on = self.only_on.filter(|kind| here != Some(*kind));
        let sentences = [
            Some(self.summary.trim_end_matches('.').into()),
            (!self.aliases.is_empty()).then(|| format!("Also `{}`", self.aliases.join("`, `"))),
            only_on.map(|kind| format!("Only on {kind}")),
        ];
        sentences.into_iter().flatten().join(". ") + "."
    }
}

impl From<&Command> for Entry {
    fn from(command: &Command) -> Self {
        let consent =
            command.confirm_text.map(|_| "It asks first on a terminal, and elsewhere needs --yes.");
        Self {
            name: command.name.into(),
            aliases: command.aliases,
            usage: command.usage.into(),
            summary: command.summary.into(),
            notes: paragraphs(command.notes).chain(consent.map(String::from)).collect(),
            parameters: Parameter::of_options(command.own_options()),
            examples: command.examples,
            only_on: command.only_on,
        }
    }
}

impl From<&Tool> for Entry {
    fn from(tool: &Tool) -> Self {
        let mut command = tool.own_command().disable_help_flag(true);
        let usage = command.render_usage().to_string();
        let mut usage = usage
            .split_whitespace()
            .skip_while(|word| *word != tool.first_word())
            .skip(tool.name.split(' ').count());
        let about =
            command.get_long_about().or(command.get_about()).unwrap_or_default().to_string();
        let mut paragraphs = paragraphs(&about);
        Self {
            name: tool.name.into(),
            usage: usage.join(" ").replace(['<', '>'], ""),
            summary: paragraphs.next().unwrap_or_default(),
            notes: paragraphs.collect(),
            parameters: Parameter::all_of(command),
            examples: tool.examples,
            ..Self::default()
        }
    }
}
