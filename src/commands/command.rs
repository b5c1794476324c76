//! One row of the registry.

use std::sync::LazyLock;

use itertools::Itertools;

use super::options::{Opt, Options};
use crate::model::{
    Bytes, CommandInfo, Effect, Error, KeyType, Keys, KeysInReply, Kind, Reply, Request, Result,
};

pub struct Family {
    pub title: &'static str,
    /// The type of key that its commands work on, where they share one.
    pub key_type: Option<KeyType>,
    /// Built when first needed. A static table would have to be relocated at every start.
    pub commands: LazyLock<Vec<Command>>,
}

impl Family {
    pub const fn new(
        title: &'static str,
        key_type: Option<KeyType>,
        commands: fn() -> Vec<Command>,
    ) -> Self {
        Self { title, key_type, commands: LazyLock::new(commands) }
    }
}

#[derive(Clone, Copy)]
pub struct Command {
    /// In lower case. A subcommand has two words: `config get`.
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// The words after the name: `key field [field ...] [NX|XX]`. Placeholders are lower case
    /// and keywords upper case; `[...]` is optional, `<A|B b>` a required choice, `...` a repeat.
    pub usage: &'static str,
    pub summary: &'static str,
    /// Further help, such as how the backends differ.
    pub notes: &'static str,
    /// Each runs as it stands in a fresh sandbox. One of several lines is a script.
    pub examples: &'static [&'static str],
    pub only_on: Option<Kind>,
    pub info: CommandInfo,
    /// What it destroys, for a command that must be confirmed.
    pub confirm_text: Option<&'static str>,
    /// Its options besides `Opt::COMMON`.
    pub options: &'static [Opt],
    pub action: Action,
    pub shape: Shape,
    pub answer: Answer,
    /// How many words `usage` demands. They are data, whatever they look like.
    pub required: usize,
    /// Which of its arguments is the value that `--file` can supply.
    pub value_at: Option<usize>,
    /// It writes any number of values, so a word that looks like an option may be one of them.
    pub takes_many_values: bool,
    /// The length of the first word of `name`.
    first_length: usize,
}

#[derive(Clone, Copy)]
pub enum Action {
    /// The words go to Redis as they are.
    Native,
    /// The words become a request that either backend understands.
    Verb(fn(Arguments) -> Result<Request>),
    /// The program itself acts.
    Directive(Directive),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Directive {
    Call,
    Every,
    Run,
    Help,
    Connect,
    Close,
    Format,
    Timing,
    Trace,
    History,
    Pager,
    Browse,
    Clear,
    Exit,
    Sandbox,
    Tutorial,
    Completions,
}

/// What follows a command's name.
pub struct Arguments<'a> {
    pub command: &'static Command,
    pub data: Vec<Bytes>,
    pub options: &'a Options,
}

impl Arguments<'_> {
    /// Exactly `N` data words.
    pub fn exactly<const N: usize>(&mut self) -> Result<[Bytes; N]> {
        std::mem::take(&mut self.data).try_into().map_err(|_| self.command.wrong_arity())
    }

    /// The first `N` data words, which leaves the others in `data`.
    pub fn leading<const N: usize>(&mut self) -> Result<[Bytes; N]> {
        let words = self.data.drain(..N.min(self.data.len()));
        words.collect_array().ok_or_else(|| self.command.wrong_arity())
    }
}

/// Gives a server's reply its meaning. A reply of an unexpected form comes back unchanged.
pub type Shape = fn(Reply, &Request) -> Reply;

/// Which replies besides a miss mean "no", and so exit code 1. They are judged before they are shaped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    NoIfNil,
    /// Nothing was found or done: 0 or a negative code, alone or for any item of a list.
    NoIfZero,
    /// Any item of the list is a miss.
    NoIfAnyNil,
    /// Redis's -2 for the TTL of an absent key, or of any absent field.
    NoIfNoKey,
    /// There was nothing to pop.
    NoIfEmpty,
    NoIfStatus(&'static str),
}

impl Answer {
    pub fn is_no(self, reply: &Reply) -> bool {
        match (self, reply) {
            (_, Reply::Nil)
            | (Self::NoIfZero, Reply::Int(..=0))
            | (Self::NoIfNoKey, Reply::Int(-2)) => true,
            (Self::NoIfAnyNil | Self::NoIfZero | Self::NoIfNoKey, Reply::List(items)) => {
                items.iter().any(|item| self.is_no(item))
            }
            (Self::NoIfEmpty, Reply::List(items)) => items.is_empty(),
            (Self::NoIfStatus(no), Reply::Status(status)) => status == no,
            _ => false,
        }
    }
}

impl Command {
    /// Stands in for any command that has no row.
    pub const UNKNOWN: Self =
        Self { takes_many_values: true, ..Self::write("", "", "").keys(Keys::Unknown) };

    /// A Redis command whose first argument is its one key, unless `keys` says otherwise.
    pub const fn new(
        effect: Effect,
        name: &'static str,
        usage: &'static str,
        summary: &'static str,
    ) -> Self {
        Self {
            name,
            aliases: &[],
            usage,
            summary,
            notes: "",
            examples: &[],
            only_on: Some(Kind::Redis),
            info: CommandInfo::new(effect, Keys::FIRST),
            confirm_text: None,
            options: &[],
            action: Action::Native,
            shape: |reply, _| reply,
            answer: Answer::NoIfNil,
            required: required_words(usage),
            value_at: None,
            takes_many_values: false,
            first_length: first_word_length(name),
        }
    }

    pub const fn read(name: &'static str, usage: &'static str, summary: &'static str) -> Self {
        Self::new(Effect::Read, name, usage, summary)
    }

    pub const fn write(name: &'static str, usage: &'static str, summary: &'static str) -> Self {
        Self::new(Effect::Write, name, usage, summary)
    }

    pub const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn notes(self, notes: &'static str) -> Self {
        Self { notes, ..self }
    }

    pub const fn examples(self, examples: &'static [&'static str]) -> Self {
        Self { examples, ..self }
    }

    pub const fn only_on(self, kind: Kind) -> Self {
        Self { only_on: Some(kind), ..self }
    }

    /// Makes it a command of both backends.
    pub const fn action(self, action: Action) -> Self {
        Self { action, only_on: None, ..self }
    }

    pub const fn destroys(self, confirm_text: &'static str) -> Self {
        Self { confirm_text: Some(confirm_text), ..self }
    }

    pub const fn options(self, options: &'static [Opt]) -> Self {
        Self { options, ..self }
    }

    pub const fn shape(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    pub const fn answer(self, answer: Answer) -> Self {
        Self { answer, ..self }
    }

    pub const fn value_at(self, argument: usize) -> Self {
        Self { value_at: Some(argument), ..self }
    }

    pub const fn many_values(self) -> Self {
        Self { takes_many_values: true, ..self }
    }

    pub const fn keys(mut self, keys: Keys) -> Self {
        self.info.keys = keys;
        self
    }

    /// It names no key.
    pub const fn keyless(self) -> Self {
        self.keys(Keys::None)
    }

    pub const fn touches_unnamed_keys(mut self) -> Self {
        self.info.touches_unnamed_keys = true;
        self
    }

    pub const fn blocking(mut self) -> Self {
        self.info.blocking = true;
        self
    }

    pub const fn keys_in_reply(mut self, place: KeysInReply) -> Self {
        self.info.keys_in_reply = place;
        self
    }

    pub fn runs_on(&self, kind: Kind) -> bool {
        self.only_on.is_none_or(|only| only == kind)
    }

    /// The options that it takes besides `Opt::COMMON`.
    pub fn own_options(&self) -> impl Iterator<Item = &'static Opt> {
        self.value_at.map(|_| &Opt::FILE).into_iter().chain(self.options)
    }

    pub fn subcommand(&self) -> Option<&'static str> {
        self.name.get(self.first_length + 1..)
    }

    /// The name without any subcommand.
    pub fn first_word(&self) -> &'static str {
        &self.name[..self.first_length]
    }

    /// The name and the usage, as one line.
    pub fn synopsis(&self) -> String {
        format!("{} {}", self.name, self.usage).trim_end().into()
    }

    pub fn wrong_arity(&self) -> Error {
        Error::usage(format!("wrong number of arguments for `{}`", self.name))
            .try_this(format!("usage: {}", self.synopsis()))
    }

    /// Every option that it takes.
    pub fn all_options(&self) -> impl Iterator<Item = &'static Opt> {
        self.own_options().chain(Opt::COMMON)
    }

    pub(super) fn is_named(&self, first: &[u8], second: Option<&[u8]>) -> bool {
        let is = |word: &[u8], name: &str| word.eq_ignore_ascii_case(name.as_bytes());
        if first.len() == self.first_length && is(first, self.first_word()) {
            let is_second = |name| second.is_some_and(|second| is(second, name));
            return self.subcommand().is_none_or(is_second);
        }
        self.aliases.iter().any(|alias| is(first, alias))
    }
}

const fn first_word_length(name: &str) -> usize {
    let mut length = 0;
    while length < name.len() && name.as_bytes()[length] != b' ' {
        length += 1;
    }
    length
}

/// Counts the words outside brackets; a required choice counts as one.
const fn required_words(usage: &str) -> usize {
    let usage = usage.as_bytes();
    let (mut count, mut depth, mut at) = (0, 0, 0);
    while at < usage.len() {
        let starts_word = at == 0 || usage[at - 1] == b' ';
        if depth == 0 && starts_word && !matches!(usage[at], b'[' | b'.') {
            count += 1;
        }
        match usage[at] {
            b'[' | b'<' => depth += 1,
            b']' | b'>' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    count
}
