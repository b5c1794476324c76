//! What a command or a tool takes, in one form for hints, colours and completion.

use itertools::Itertools;

use crate::commands::grammar::{self, Term};
use crate::commands::{self, Action, Command, Directive};
use crate::engine::find_tool;
use crate::engine::help::{Entry, Parameter};

use crate::model::{Effect, KeyType, Kind};
use crate::syntax::Word;
use crate::tools::{self, Tool};

/// The shared verbs that take a key of any type. The others work on strings.
const VERBS_FOR_ANY_TYPE: [&str; 5] = ["delete", "exists", "ttl", "expire", "persist"];

pub struct Signature {
    pub name: &'static str,
    /// How many words its name takes.
    pub name_length: usize,
    pub usage: Vec<Term>,
    pub options: Vec<Parameter>,
    pub key_type: Option<KeyType>,
    pub writes: bool,
}

impl Signature {
    /// The signature of the command that `words` start with, if this store has it.
    pub fn find(words: &[Word], kind: Kind) -> Option<Self> {
        let (name, arguments) = words.split_first()?;
        let command = commands::find(&name.bytes, arguments.first().map(|word| &word.bytes[..]));
        if let Some(tool) = find_tool(&name.bytes, command, arguments) {
            return Some(Self::of_tool(tool));
        }
        let mut signature = Self::of_command(command.filter(|command| command.runs_on(kind))?);
        for tool in tools::all().filter(|tool| tool.name == signature.name) {
            let is_trigger = |option: &Parameter| {
                tool.triggers.iter().any(|name| option.matches(name.as_bytes()))
            };
            signature.options.extend(Self::of_tool(tool).options.into_iter().filter(is_trigger));
        }
        Some(signature)
    }

    /// From the server's `COMMAND DOCS`, or else the choice among its subcommands.
    pub fn from_server_docs(words: &[Word], kind: Kind, docs: &[Entry]) -> Option<Self> {
        let is = |word: &Word, name: &str| word.bytes.eq_ignore_ascii_case(name.as_bytes());
        let with = |name_length, usage: &str| Self {
            name_length,
            usage: grammar::parse(usage),
            ..Self::of_command(&Command::UNKNOWN)
        };
        for entry in docs {
            let mut typed = words.iter();
            if entry.name.split(' ').all(|part| typed.next().is_some_and(|word| is(word, part))) {
                return Some(with(entry.name.split(' ').count(), &entry.usage));
            }
        }
        let names = commands::available(kind)
            .map(|command| command.name)
            .chain(tools::all().map(|tool| tool.name))
            .chain(docs.iter().map(|entry| &entry.name[..]));
        let ours =
            names.filter_map(|name| name.split_once(' ')).filter(|(first, _)| is(&words[0], first));
        let choices = ours.map(|(_, second)| second.to_uppercase()).sorted().dedup().join("|");
        (!choices.is_empty()).then(|| with(1, &format!("<{choices}>")))
    }

    fn of_command(command: &Command) -> Self {
        let key_type = match command.action {
            Action::Verb(_) if !VERBS_FOR_ANY_TYPE.contains(&command.name) => Some(KeyType::String),
            _ => commands::family_of(command).and_then(|family| family.key_type.clone()),
        };
        let takes_options = !matches!(command.action, Action::Directive(directive) if directive != Directive::History);
        Self {
            name: command.name,
            name_length: command.name.split(' ').count(),
            usage: grammar::parse(command.usage),
            options: Parameter::of_options(command.all_options().filter(|_| takes_options)),
            key_type,
            writes: command.info.effect == Effect::Write,
        }
    }

    fn of_tool(tool: &Tool) -> Self {
        let parameters = Parameter::all_of(tool.command());
        let usage: Vec<_> = parameters.iter().filter_map(Parameter::usage).collect();
        Self {
            name: tool.name,
            name_length: tool.name.split(' ').count(),
            usage: grammar::parse(&usage.join(" ")),
            options: parameters,
            key_type: None,
            writes: tool.writes,
        }
    }
}
