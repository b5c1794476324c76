//! Lua scripts and functions.

use super::SAVE;
use super::positions::COUNTED_SECOND;
use super::reports::{properties, records};
use super::shapes::{per_argument, text, unchanged};
use crate::commands::Answer::NoIfZero;
use crate::commands::{Command, Family};
use crate::model::Effect::{self, Read, Write};

const BY_TEXT: &str = "script numkeys [key ...] [argument ...]";
const BY_HASH: &str = "sha1 numkeys [key ...] [argument ...]";
const BY_NAME: &str = "function numkeys [key ...] [argument ...]";

/// An example that first loads a library with one function.
macro_rules! with_library {
    ($line:literal) => {
        concat!(
            r##"function load "#!lua name=shop\nredis.register_function{function_name='answer', callback=function() return 42 end, flags={'no-writes'}}""##,
            $line
        )
    };
}

pub static FAMILY: Family = Family::new("Scripting", None, commands);

fn commands() -> Vec<Command> {
    vec![
        run(Write, "eval", BY_TEXT, "Run a Lua script, as one atomic step")
            .value_at(0)
            .notes("The script finds the keys in KEYS and the other arguments in ARGV. It could reach any key, so --prefix refuses it.")
            .examples(&["eval \"return redis.call('strlen', KEYS[1]) * ARGV[1]\" 1 greeting 2"]),
        run(Read, "eval_ro", BY_TEXT, "Run a Lua script that may only read")
            .value_at(0)
            .notes("Needs Redis 7.")
            .examples(&["eval_ro \"return redis.call('get', KEYS[1])\" 1 greeting"]),
        run(Write, "evalsha", BY_HASH, "Run a script that the server has cached")
            .examples(&["script load \"return 42\"\nevalsha 1fa00e76656cc152ad327c13fe365858fd7be306 0"]),
        run(Read, "evalsha_ro", BY_HASH, "Run a cached script that may only read")
            .notes("Needs Redis 7.")
            .examples(&["script load \"return 42\"\nevalsha_ro 1fa00e76656cc152ad327c13fe365858fd7be306 0"]),
        Command::write("script load", "script", "Cache a script, and answer with its SHA-1")
            .keyless().value_at(0).shape(text)
            .examples(&["script load \"return 42\""]),
        Command::read("script exists", "sha1 [sha1 ...]", "Check which scripts are cached")
            .keyless().shape(|reply, request| per_argument(reply, request, "sha1", ("cached", unchanged))).answer(NoIfZero)
            .examples(&["script exists 1fa00e76656cc152ad327c13fe365858fd7be306"]),
        Command::write("script flush", "[ASYNC|SYNC]", "Forget every cached script")
            .keyless().touches_unnamed_keys()
            .examples(&["script flush"]),
        Command::write("script kill", "", "Stop the running script, unless it has written")
            .keyless().touches_unnamed_keys(),
        run(Write, "fcall", BY_NAME, "Call a function of a loaded library")
            .notes("Functions need Redis 7.")
            .examples(&[with_library!("\nfcall answer 0")]),
        run(Read, "fcall_ro", BY_NAME, "Call a function that may only read")
            .examples(&[with_library!("\nfcall_ro answer 0")]),
        Command::write("function load", "[REPLACE] code", "Load a library of functions")
            .keyless().touches_unnamed_keys().value_at(1).shape(text)
            .examples(&[with_library!("")]),
        Command::read("function list", "[LIBRARYNAME pattern] [WITHCODE]", "List the libraries and their functions")
            .keyless().shape(records)
            .examples(&["function list"]),
        Command::write("function delete", "library", "Remove a library")
            .keyless().touches_unnamed_keys()
            .examples(&[with_library!("\nfunction delete shop")]),
        Command::write("function flush", "[ASYNC|SYNC]", "Remove every library")
            .keyless().touches_unnamed_keys().destroys("delete every library of functions")
            .examples(&["function flush --yes"]),
        Command::read("function dump", "", "Serialize every library for `function restore`")
            .keyless().options(SAVE)
            .examples(&["function dump"]),
        Command::write("function restore", "payload [FLUSH|APPEND|REPLACE]", "Load the libraries that `function dump` gave")
            .keyless().touches_unnamed_keys().value_at(0),
        Command::read("function stats", "", "Show the running function and the engines")
            .keyless().touches_unnamed_keys().shape(properties)
            .examples(&["function stats"]),
        Command::write("function kill", "", "Stop the running function, unless it has written")
            .keyless().touches_unnamed_keys(),
    ]
}

/// A command that runs code, which can reach keys besides those that it is given.
const fn run(
    effect: Effect,
    name: &'static str,
    usage: &'static str,
    summary: &'static str,
) -> Command {
    Command::new(effect, name, usage, summary)
        .keys(COUNTED_SECOND)
        .touches_unnamed_keys()
        .many_values()
}
