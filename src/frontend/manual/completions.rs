//! The completion scripts: a short template for each shell around one table.
//!
//! The table is a state machine over the words typed so far. A word that it does not know leaves
//! the state alone, which is how completion carries on after a target. clap_complete's scripts
//! cannot do that, nor offer profiles. The start of `--name=value` counts as a word of its own,
//! `--name=`, which is never offered. The templates themselves go to `=data` after `--`, and
//! offer files in place of a command for a word that starts like a path.

use std::collections::{HashMap, HashSet};

use crate::commands::{self, Action, Command, Directive, Opt};
use crate::engine::help::{self, Parameter};
use crate::frontend::arguments::global_command;

use crate::model::{Error, Result};
use crate::syntax::quote_if_needed;
use crate::tools;

const TEMPLATES: [(&str, &str); 5] = [
    ("bash", include_str!("template.bash")),
    ("zsh", include_str!("template.zsh")),
    ("fish", include_str!("template.fish")),
    ("powershell", include_str!("template.ps1")),
    ("nushell", include_str!("template.nu")),
];

/// The state before the command's name.
const START: &str = "start";
/// The rows that apply in every state.
const ANY: &str = "any";
/// The state after `--`, which lasts to the end of the line.
const DATA: &str = "=data";
/// The word that stands for the name of a file.
const FILE: &str = "<file>";

pub fn completions(shell: &str) -> Result<String> {
    let found = TEMPLATES.iter().find(|(name, _)| name.eq_ignore_ascii_case(shell));
    let (_, template) = found.ok_or_else(|| {
        let shell = quote_if_needed(shell.as_bytes());
        Error::usage(format!("there are no completions for `{shell}`"))
            .try_this(format!("the shells are {}", TEMPLATES.map(|(name, _)| name).join(", ")))
    })?;
    Ok(template.replace("@TABLE@", &table().rows.join("\n")))
}

fn table() -> Table {
    let mut table = Table::default();
    table.add_parameters(ANY, Parameter::of_options(Opt::COMMON));
    table.add_parameters(START, Parameter::all_of(global_command()));
    table.add(START, "--help", "", "Show the options and the commands");
    table.add(START, "--version", "", "Show the version");
    table.add(DATA, FILE, "", "");
    // Tools come first, since they hide the Redis commands of their names.
    for tool in tools::all() {
        let command = tool.own_command();
        let about = command.get_about().unwrap_or_default().to_string();
        match tool.subcommand() {
            Some(subcommand) => table.add(tool.first_word(), subcommand, tool.name, &about),
            None if tool.triggers.is_empty() => table.add(START, tool.name, tool.name, &about),
            None => {}
        }
        table.add_parameters(tool.name, Parameter::all_of(command));
    }
    commands::all().for_each(|command| table.add_command(command));
    for section in help::sections() {
        table.add("help", &section.topic(), "", "");
        section.entries.iter().for_each(|entry| table.add("help", entry.first_word(), "", ""));
    }
    table.add("help", help::OPTIONS, "", "");
    table
}

#[derive(Default)]
struct Table {
    rows: Vec<String>,
    offered: HashSet<(String, String)>,
    /// The number of the state that offers each list of an option's values.
    value_states: HashMap<Vec<String>, usize>,
}

impl Table {
    /// Offers `word` in `state`, unless it is on offer there already.
    fn add(&mut self, state: &str, word: &str, next: &str, description: &str) {
        if !self.offered.contains(&(ANY.into(), word.into()))
            && self.offered.insert((state.into(), word.into()))
        {
            // No shell then finds anything to interpret inside its quotes.
            let description = description.replace('\'', "’").replace(['|', '\\', '"', '\n'], " ");
            self.rows.push(format!("{state}|{word}|{next}|{description}"));
        }
    }

    fn add_command(&mut self, command: &Command) {
        let (first, state) = (command.first_word(), command.name);
        if let Some(subcommand) = command.subcommand() {
            self.add(START, first, first, "");
            self.add(first, subcommand, state, command.summary);
        } else {
            let next = match command.action {
                // Another command follows these.
                Action::Directive(Directive::Call | Directive::Every) => START,
                _ => state,
            };
            for name in [first].iter().chain(command.aliases).filter(|name| **name != "?") {
                self.add(START, name, next, command.summary);
            }
        }
        self.add_parameters(state, Parameter::of_options(command.own_options()));
        match command.action {
            Action::Directive(Directive::Run) => self.add(state, FILE, "", ""),
            Action::Directive(directive) => {
                let next = if directive == Directive::Sandbox { START } else { "" };
                keywords(command.usage).for_each(|word| self.add(state, &word, next, ""));
            }
            _ => {}
        }
    }

    fn add_parameters(&mut self, state: &str, parameters: Vec<Parameter>) {
        for parameter in parameters {
            let values = if parameter.takes_file { &vec![FILE.into()] } else { &parameter.choices };
            // The values of a positional argument follow the command itself.
            let value_state =
                if parameter.names.is_empty() { state } else { &self.value_state(values) };
            let next = if parameter.value.is_some() { value_state } else { "" };
            parameter.names.iter().for_each(|name| self.add(state, name, next, &parameter.summary));
            if let Some(long) = parameter.long().filter(|_| !values.is_empty()) {
                self.add(state, &format!("{long}="), value_state, "");
            }
            values.iter().for_each(|value| self.add(value_state, value, "", ""));
        }
    }

    fn value_state(&mut self, values: &[String]) -> String {
        let unused = self.value_states.len();
        format!("={}", self.value_states.entry(values.to_vec()).or_insert(unused))
    }
}

fn keywords(usage: &str) -> impl Iterator<Item = String> {
    let words = usage.split(|character: char| !character.is_ascii_uppercase());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase)
}
