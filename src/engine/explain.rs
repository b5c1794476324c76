//! Adds the cause and the next step to a command's error.

use clap::Args;
use clap::error::ContextKind;

use super::call::Call;
use super::help::Parameter;
use crate::commands::{self, Command, queries};
use crate::model::{Error, ErrorKind, KeyType, Kind, Reply, Request, ServerError};
use crate::syntax::{
    as_argument, did_you_mean, holds_secret, option_name, quote_if_needed, without_password,
};
use crate::target::Flags;
use crate::tools;

/// What does the job of commands that one store, or both, lack.
const ALTERNATIVES: &[(&[&str], &str)] = &[
    (&["touch"], "to give a key a new expiry, use `expire KEY DURATION`"),
    (&["info", "version"], "use `stats`"),
    (&["config"], "`stats settings` lists the settings"),
    (&["flushdb", "flushall", "flush_all"], "use `flush`"),
    (&["scan", "dbsize"], "use `keys`"),
    (&["latency", "slowlog"], "`doctor` looks for the causes of latency"),
];

fn alternative(name: &[u8]) -> Option<String> {
    let is_it = |known: &&str| name.eq_ignore_ascii_case(known.as_bytes());
    ALTERNATIVES.iter().find(|(names, _)| names.iter().any(is_it)).map(|(_, hint)| (*hint).into())
}

pub fn wrong_backend(command: &Command, kind: Kind) -> Error {
    let (name, other) = (command.first_word(), command.only_on.unwrap_or(kind));
    Error::usage(format!("`{name}` is only for {other}, and this is {kind}"))
        .try_this(format!("`help` lists the commands of {kind}"))
        .with_hint(alternative(name.as_bytes()))
}

pub fn unknown_command(name: &[u8], kind: Kind) -> Error {
    if let Some(command) = commands::all().find(|command| {
        name.eq_ignore_ascii_case(command.first_word().as_bytes()) && !command.runs_on(kind)
    }) {
        return wrong_backend(command, kind);
    }
    let name_shown = match without_password(&quote_if_needed(name)) {
        // `auth` with no space before the password.
        text if text.len() > 4 && holds_secret(&[&text]) && !text.contains("***") => {
            text.chars().take(4).chain("***".chars()).collect()
        }
        text => text,
    };
    Error::usage(format!("unknown command `{name_shown}`"))
        .try_this("`help` lists the commands")
        .with_hint(alternative(name).or_else(|| suggestion(name, kind)))
}

fn suggestion(name: &[u8], kind: Kind) -> Option<String> {
    let commands = commands::available(kind).map(Command::first_word);
    let names: Vec<_> = commands.chain(tools::all().map(|tool| tool.name)).collect();
    did_you_mean(&quote_if_needed(name), names.iter().copied())
        .filter(|_| !names.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes())))
}

/// With no server to ask, a name that is close to one of ours is most likely a typo.
pub fn unsent(error: Error, call: &Call, kind: Kind) -> Error {
    match call.request.as_native().filter(|_| call.command.name.is_empty()) {
        Some(native) => error.with_hint(suggestion(&native.words[0], kind)),
        None => error,
    }
}

/// `ask` puts a question to the server on another connection.
pub fn error_reply(
    error: Error,
    call: &Call,
    kind: Kind,
    ask: impl FnMut(Request) -> Option<Reply>,
) -> Error {
    if error.kind() != ErrorKind::Server {
        return error;
    }
    let command = call.command;
    let usage = (!command.name.is_empty()).then(|| format!("usage: {}", command.synopsis()));
    match call.request.as_native() {
        _ if error.is(ServerError::WrongType) => wrong_type(error, call, ask),
        Some(native) if error.is(ServerError::UnknownCommand) && usage.is_none() => {
            unknown_command(&native.words[0], kind)
        }
        _ if error.is(ServerError::UnknownCommand) => {
            Error::server(format!("this server does not have `{}`", command.name))
                .try_this("it is too old for the command, or has it turned off")
        }
        Some(native) if error.is(ServerError::WrongArity) => {
            let usage = usage.unwrap_or_else(|| match native.is("latency") {
                true => {
                    "`doctor` and `slow` look for its causes; `help latency` lists the subcommands"
                        .into()
                }
                false => format!("see `help {}`", quote_if_needed(&native.words[0])),
            });
            error.with_kind(ErrorKind::Usage).try_this(usage)
        }
        _ if error.is(ServerError::Syntax) && command.name == "set" => error.try_this(format!(
            "put quotes around a value with spaces, and give an expiry as --ttl 10m; usage: {}",
            command.synopsis()
        )),
        _ if error.is(ServerError::Syntax) => error.with_hint(usage),
        _ => error,
    }
}

fn wrong_type(error: Error, call: &Call, mut ask: impl FnMut(Request) -> Option<Reply>) -> Error {
    let wanted = commands::family_of(call.command).and_then(|family| family.key_type.clone());
    let wanted = wanted.or(call.request.as_native().is_none().then_some(KeyType::String));
    for key in call.request.keys().unwrap_or_default() {
        let found = ask(queries::type_of(key)).and_then(|name| KeyType::named(name.as_bytes()?));
        let Some(found) = found.filter(|found| Some(found) != wanted.as_ref()) else {
            continue;
        };
        let key = as_argument(key);
        let reader = match found {
            KeyType::String => format!("get {key}"),
            KeyType::Hash => format!("hgetall {key}"),
            KeyType::List => format!("lrange {key} 0 -1"),
            KeyType::Set => format!("smembers {key}"),
            KeyType::SortedSet => format!("zrange {key} 0 -1 withscores"),
            KeyType::Stream => format!("xrange {key} - +"),
            KeyType::Other(_) => format!("inspect {key}"),
        };
        return Error::server(format!("WRONGTYPE {key} holds a {}", found.name()))
            .try_this(format!("read it with `{reader}`"));
    }
    error
}

/// The hint for a connection flag among the arguments of a tool.
pub fn misplaced_flag(error: &clap::Error) -> Option<String> {
    let flag = connection_flag(error.get(ContextKind::InvalidArg)?.to_string().as_bytes())?;
    Some(format!("`{flag}` is a connection flag, so it goes before the command's name"))
}

/// The connection flag that a word is, without any attached value, which may be a password.
pub fn connection_flag(word: &[u8]) -> Option<String> {
    let name = match word {
        [b'-', b'n' | b'p', b'0'..=b'9', ..] if word[2..].iter().all(u8::is_ascii_digit) => {
            &word[..2]
        }
        [b'-', ..] => option_name(word),
        _ => return None,
    };
    let flags = Parameter::all_of(Flags::augment_args(clap::Command::default()));
    flags.iter().any(|flag| flag.matches(name)).then(|| String::from_utf8_lossy(name).into())
}
