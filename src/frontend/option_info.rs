//! A command's options in one form, for the REPL, the completion scripts and the command line.

use crate::commands::Opt;
use crate::engine::help::{arguments, choices, takes_next_word};

#[derive(Clone)]
pub struct OptionInfo {
    /// With its dashes.
    pub long: Option<String>,
    pub short: Option<char>,
    /// The placeholder for a value that follows as a word of its own.
    pub value: Option<String>,
    pub choices: Vec<String>,
    pub help: String,
}

/// The placeholder for the name of a file.
pub const FILE: &str = "file";

impl OptionInfo {
    /// The visible options of a command, without its positional arguments.
    pub fn all_of(command: clap::Command) -> Vec<Self> {
        arguments(command).iter().filter(|arg| !arg.is_positional()).map(Self::of).collect()
    }

    fn of(arg: &clap::Arg) -> Self {
        let opt = Opt::named(arg.get_id().as_str().as_bytes());
        Self {
            long: arg.get_long().map(|long| format!("--{long}")),
            short: arg.get_short(),
            value: takes_next_word(arg).then(|| placeholder(arg)),
            choices: opt.map_or_else(
                || choices(arg),
                |opt| opt.choices.iter().map(|choice| (*choice).into()).collect(),
            ),
            help: arg.get_help().unwrap_or_default().to_string(),
        }
    }

    /// Its short and long names, with their dashes.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.short.map(|short| format!("-{short}")).into_iter().chain(self.long.clone())
    }

    /// Whether a word such as `-n`, `--db` or `--db=3` is this option.
    pub fn matches(&self, word: &[u8]) -> bool {
        match word.split(|byte| *byte == b'=').next().unwrap_or_default() {
            [b'-', letter] => self.short == Some((*letter).into()),
            name => self.long.as_ref().is_some_and(|long| long.as_bytes() == name),
        }
    }
}

/// The registry's word for what an argument takes.
pub fn placeholder(arg: &clap::Arg) -> String {
    let name = arg.get_value_names().and_then(<[_]>::first);
    let name = name.map_or(arg.get_id().as_str(), clap::builder::Str::as_str).to_lowercase();
    match &*name {
        _ if arg.get_value_hint() == clap::ValueHint::AnyPath => FILE.into(),
        "destination" | "other" => "target".into(),
        _ => name,
    }
}
