//! Works out what each word of a line is, and what may follow.

use itertools::Itertools;

use super::signature::Signature;
use crate::commands::{self, grammar::Parses};
use crate::engine::help::{Entry, FILE, Parameter};
use crate::model::{Bytes, KeyType, Kind};
use crate::syntax::{Word, tokens};
use crate::tools;

const INFO_SECTIONS: &str = "server clients memory persistence stats replication cpu commandstats latencystats errorstats cluster modules keyspace all default everything";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Command,
    Keyword,
    Option,
    Key,
    Data,
}

/// What the next word may be.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expected {
    Command,
    Keyword(String),
    Key(Option<KeyType>),
    /// The start of some keys.
    Pattern,
    /// A field of a hash, or a member of a set.
    Member(KeyType, Bytes),
    Setting,
    File,
    Profile,
}

#[derive(Default)]
pub struct LineAnalysis {
    /// The command's name in the registry or among the tools; empty for any other.
    pub name: &'static str,
    pub writes: bool,
    /// One for each word.
    pub roles: Vec<Role>,
    pub expected: Vec<Expected>,
    /// The options that may follow.
    pub options: Vec<Parameter>,
    /// The arguments that are still to type.
    pub remainder: String,
}

/// Describes a command that is not in the registry, or each of its subcommands.
pub type Docs<'a> = &'a dyn Fn(&[u8]) -> Vec<Entry>;

/// The words of a line, faulty ones included.
pub fn words_of(line: &str) -> Vec<Word> {
    tokens(line.as_bytes()).map(|token| token.word).collect()
}

/// The first words of the commands and tools that this store has.
pub fn command_names(kind: Kind) -> impl Iterator<Item = &'static str> {
    names_of(commands::available(kind))
}

/// The first words and aliases of these commands, and the names of the tools.
pub fn names_of(
    commands: impl Iterator<Item = &'static commands::Command>,
) -> impl Iterator<Item = &'static str> {
    let names =
        commands.flat_map(|command| command.aliases.iter().copied().chain([command.first_word()]));
    names.chain(tools::all().map(tools::Tool::first_word))
}

impl LineAnalysis {
    pub fn of(words: &[Word], kind: Kind, docs: Docs) -> Self {
        let mut analysis = Self::default();
        let Some(words) = analysis.skip_wrappers(words, kind) else { return analysis };
        match Signature::find(words, kind)
            .or_else(|| Signature::from_server_docs(words, kind, &docs(&words[0].bytes)))
        {
            Some(signature) => analysis.follow(&signature, words),
            None => analysis.roles.extend(words.iter().map(|_| Role::Data)),
        }
        analysis
    }

    /// Passes a repeat count, `every INTERVAL` and `call`, and gives the command that they wrap.
    fn skip_wrappers<'a>(&mut self, mut words: &'a [Word], kind: Kind) -> Option<&'a [Word]> {
        loop {
            let Some(first) = words.first() else {
                self.expected.push(Expected::Command);
                if !self.roles.is_empty() {
                    self.remainder = "command [argument ...]".into();
                }
                return None;
            };
            let roles: &[Role] = match &first.bytes.to_ascii_lowercase()[..] {
                b"every" if words.len() > 2 && words[1].is_option("--changes") => {
                    &[Role::Command, Role::Option, Role::Data]
                }
                b"every" if words.len() > 1 => &[Role::Command, Role::Data],
                b"--changes" if !self.roles.is_empty() => &[Role::Option],
                b"call" if command_names(kind).any(|name| name == "call") => &[Role::Command],
                count @ [_, ..] if count.iter().all(u8::is_ascii_digit) => &[Role::Data],
                _ => return Some(words),
            };
            self.roles.extend(roles);
            words = &words[roles.len()..];
        }
    }

    fn follow(&mut self, signature: &Signature, words: &[Word]) {
        (self.name, self.writes) = (signature.name, signature.writes);
        self.roles.extend(std::iter::repeat_n(Role::Command, signature.name_length));
        let mut parses = Parses::new(&signature.usage);
        let (mut awaited, mut first_key, mut options_ended) = (None::<&Parameter>, None, false);
        for word in &words[signature.name_length..] {
            let flag = signature.options.iter().find(|option| option.matches(&word.bytes));
            let role = if awaited.take().is_some() {
                Role::Data
            } else if let Some(flag) = flag.filter(|_| !options_ended && !word.quoted) {
                awaited =
                    Some(flag).filter(|flag| flag.value.is_some() && !word.bytes.contains(&b'='));
                if flag.matches(b"--file") && parses.expected().any(|term| term.text == "value") {
                    parses.take(b"");
                }
                Role::Option
            } else if !options_ended && word.is_option("--") {
                options_ended = true;
                Role::Option
            } else {
                match parses.take(&word.bytes) {
                    Some(term) if term.is_keyword() => Role::Keyword,
                    Some(term) if names_key(&term.text) => Role::Key,
                    _ => Role::Data,
                }
            };
            if role == Role::Key {
                first_key.get_or_insert(&word.bytes);
            }
            self.roles.push(role);
        }
        self.remainder = parses.remainder();
        if let Some(Parameter { value: Some(value), choices, .. }) = awaited {
            let shown = if choices.is_empty() { value.clone() } else { choices.join("|") };
            self.remainder = format!("{shown} {}", self.remainder).trim_end().into();
            self.expected = choices.iter().cloned().map(Expected::Keyword).collect();
            self.expected.extend(expected_for(value, signature, first_key));
            return;
        }
        let expected = parses.expected().flat_map(|term| match term.is_keyword() {
            true => vec![Expected::Keyword(term.text.clone())],
            false => expected_for(&term.text, signature, first_key),
        });
        self.expected = expected.unique().collect();
        if !options_ended {
            self.options.clone_from(&signature.options);
        }
    }
}

fn names_key(placeholder: &str) -> bool {
    ["key", "keys", "key1", "key2", "newkey", "source", "destination"].contains(&placeholder)
}

fn expected_for(placeholder: &str, signature: &Signature, key: Option<&Bytes>) -> Vec<Expected> {
    let is_tool = tools::all().any(|tool| tool.name == signature.name);
    let selects_keys = is_tool || signature.name == "scan";
    let takes_file = || {
        let is_named = |parameter: &&Parameter| parameter.value.as_deref() == Some(placeholder);
        signature.options.iter().filter(is_named).any(|parameter| parameter.takes_file)
    };
    let one = match (placeholder, &signature.key_type, key) {
        (_, key_type, _) if names_key(placeholder) => Expected::Key(key_type.clone()),
        ("field", Some(collection @ KeyType::Hash), Some(key))
        | (
            "member" | "member1" | "member2",
            Some(collection @ (KeyType::Set | KeyType::SortedSet)),
            Some(key),
        ) => Expected::Member(collection.clone(), key.clone()),
        ("pattern", ..) if selects_keys => Expected::Pattern,
        ("command", ..) if !is_tool => Expected::Command,
        ("parameter", ..) if signature.name.starts_with("config ") => Expected::Setting,
        ("section", ..) if signature.name == "info" => {
            return INFO_SECTIONS.split(' ').map(|name| Expected::Keyword(name.into())).collect();
        }
        (FILE, ..) => Expected::File,
        ("target", ..) if takes_file() => return vec![Expected::Profile, Expected::File],
        ("target", ..) => Expected::Profile,
        ("type", ..) if selects_keys => {
            return KeyType::KNOWN.map(|known| Expected::Keyword(known.name().into())).into();
        }
        _ => return Vec::new(),
    };
    vec![one]
}

#[cfg(test)]
mod tests {
    use super::Role::{Command, Data, Key, Keyword, Option};
    use super::*;

    fn read(line: &str) -> LineAnalysis {
        LineAnalysis::of(&words_of(line), Kind::Redis, &|_| Vec::new())
    }

    #[test]
    fn words_get_their_roles() {
        assert_eq!(read("set --ttl 5 k v nx").roles, [Command, Option, Data, Key, Data, Keyword]);
        assert_eq!(
            read("every 1s 3 mset a 1 b").roles,
            [Command, Data, Data, Command, Key, Data, Key]
        );
        assert_eq!(read("object encoding k").roles, [Command, Command, Key]);
        assert_eq!(read("nonsense k").roles, [Data, Data]);
    }

    #[test]
    fn keys_have_the_type_that_the_command_needs() {
        assert_eq!(read("get").expected, [Expected::Key(Some(KeyType::String))]);
        assert_eq!(read("del a").expected, [Expected::Key(None)]);
        assert_eq!(read("call lrange").expected, [Expected::Key(Some(KeyType::List))]);
        assert_eq!(read("hset h f v").expected, [Expected::Member(KeyType::Hash, b"h".into())]);
        assert_eq!(read("hset h f").expected, []);
        assert_eq!(read("locate").expected, [Expected::Key(None)]);
    }

    #[test]
    fn options_and_their_values_are_passed_over() {
        assert_eq!(
            read("hset --format").remainder,
            "table|plain|json|csv key field value [field value ...]"
        );
        assert_eq!(read("cas").remainder, "");
        assert_eq!(read("add k --file f").remainder, "");
    }

    #[test]
    fn every_example_has_a_role_for_each_word() {
        let commands = commands::all().flat_map(|command| command.examples);
        let examples = commands.chain(tools::all().flat_map(|tool| tool.examples));
        for line in examples.flat_map(|example| example.lines()) {
            assert_eq!(read(line).roles.len(), words_of(line).len(), "{line}");
        }
    }
}
