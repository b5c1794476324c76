//! What a command or a tool takes, in one form for hints, colours and completion.

use std::collections::BTreeSet;

use super::grammar::{self, Term};
use crate::commands::{self, Action, Command, Opt};
use crate::engine::help::{Entry, choices, options_of};
use crate::frontend::option_info::{OptionInfo, placeholder};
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
    pub options: Vec<OptionInfo>,
    pub key_type: Option<KeyType>,
    pub writes: bool,
}

impl Signature {
    /// The signature of the command that `words` start with, if this backend has it.
    pub fn find(words: &[Word], kind: Kind) -> Option<Self> {
        let (name, arguments) = words.split_first()?;
        let subcommand = || tools::find_subcommand(&name.bytes, &arguments.first()?.bytes);
        if let Some(tool) = tools::find(&name.bytes).or_else(subcommand) {
            return Some(Self::of_tool(tool));
        }
        let command = commands::find(&name.bytes, arguments.first().map(|word| &word.bytes[..]))
            .filter(|command| command.runs_on(kind))?;
        let mut signature = Self::of_command(command);
        let forms = tools::all().filter(|tool| tool.name == command.name);
        for (tool, trigger) in forms.flat_map(|tool| std::iter::repeat(tool).zip(tool.triggers)) {
            if arguments
                .iter()
                .any(|word| !word.quoted && word.bytes.starts_with(trigger.as_bytes()))
            {
                return Some(Self::of_tool(tool));
            }
            let options = Self::of_tool(tool).options;
            signature
                .options
                .extend(options.into_iter().filter(|flag| flag.matches(trigger.as_bytes())));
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
        let subcommands =
            Vec::from_iter(ours.map(|(_, second)| second.to_uppercase()).collect::<BTreeSet<_>>());
        (!subcommands.is_empty()).then(|| with(1, &format!("<{}>", subcommands.join("|"))))
    }

    fn of_command(command: &Command) -> Self {
        let key_type = match command.action {
            Action::Verb(_) if !VERBS_FOR_ANY_TYPE.contains(&command.name) => Some(KeyType::String),
            _ => commands::family_of(command).and_then(|family| family.key_type.clone()),
        };
        let is_directive = matches!(command.action, Action::Directive(_));
        Self {
            name: command.name,
            name_length: command.name.split(' ').count(),
            usage: grammar::parse(command.usage),
            options: OptionInfo::all_of(options_of(
                command.all_options().filter(|_| !is_directive),
            )),
            key_type,
            writes: command.info.effect == Effect::Write,
        }
    }

    fn of_tool(tool: &Tool) -> Self {
        let command = tool.own_command();
        let forms = [&command].into_iter().chain(command.get_subcommands());
        let forms = forms.cloned().chain([options_of(Opt::COMMON)]);
        Self {
            name: tool.name,
            name_length: tool.name.split(' ').count(),
            usage: grammar::parse(&usage_of(&command)),
            options: forms.flat_map(OptionInfo::all_of).collect(),
            key_type: None,
            writes: tool.writes,
        }
    }

    pub fn flag(&self, word: &Word) -> Option<&OptionInfo> {
        self.options.iter().find(|option| !word.quoted && option.matches(&word.bytes))
    }
}

/// A tool's positional arguments and subcommands, in the registry's notation.
fn usage_of(command: &clap::Command) -> String {
    let positionals = command.get_positionals().map(|arg| {
        let choices = choices(arg).join("|").to_uppercase();
        let word = if choices.is_empty() { placeholder(arg) } else { format!("<{choices}>") };
        match (arg.is_required_set(), matches!(arg.get_action(), clap::ArgAction::Append)) {
            (true, false) => word,
            (true, true) => format!("{word} [{word} ...]"),
            (false, false) => format!("[{word}]"),
            (false, true) => format!("[{word} ...]"),
        }
    });
    let forms: Vec<_> = command
        .get_subcommands()
        .map(|form| {
            format!("{} {}", form.get_name().to_uppercase(), usage_of(form)).trim_end().to_owned()
        })
        .collect();
    let forms = (!forms.is_empty()).then(|| format!("<{}>", forms.join("|")));
    positionals.chain(forms).collect::<Vec<_>>().join(" ")
}
