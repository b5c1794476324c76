//! The commands that both backends have.

use std::time::Duration;

use super::Action::Verb;
use super::options::number;
use super::redis::shapes::{VALUE, answers_to};
use super::{Answer, Arguments, Command, Family, Opt, Options};
use crate::decode;
use crate::model::{
    Count, Error, Expiry, Initial, Keys, Kind, Reply, Request, Result, Store, StoreMode, Unit,
    parse,
};
use crate::syntax::parse_duration;

const STORE: &[Opt] = &[Opt::TTL, Opt::KEEP_TTL, Opt::FLAGS, Opt::ENCODE, Opt::FORCE];
const COUNT: &[Opt] = &[Opt::INITIAL, Opt::TTL];

pub static FAMILY: Family = Family::new("Both backends", None, || VERBS.into());

/// Nearly every run looks at these few rows, so they are put together at compile time.
const VERBS: &[Command] = &[
    Command::read("get", "key [key ...]", "Read a value, or several as a map")
        .action(Verb(get))
        .keys(Keys::ALL)
        .options(&[Opt::OUT, Opt::FORCE])
        .shape(values_by_key)
        .answer(Answer::NoIfAnyNil)
        .notes("In a pipe one value is printed as its exact bytes, with no newline added.")
        .examples(&["get greeting", "get greeting page:views"]),
    Command::write("set", "key value [NX|XX] [GET] [EX seconds|PX milliseconds|EXAT time|PXAT time|KEEPTTL]", "Store a value")
        .action(Verb(|arguments| store(StoreMode::Set, arguments)))
        .value_at(1).options(STORE)
        .notes("Without --ttl or --keep-ttl the key no longer expires. The upper-case words are Redis's own. A value too large for memcached is refused, and the old one stays.")
        .examples(&["set greeting hello", "set session:42 alive --ttl 15m"]),
    Command::write("add", "key value", "Store a value only if the key is absent")
        .action(Verb(|arguments| store(StoreMode::Add, arguments)))
        .value_at(1).options(STORE)
        .examples(&["add lock:report worker-1 --ttl 30s"]),
    Command::write("replace", "key value", "Store a value only if the key is present")
        .action(Verb(|arguments| store(StoreMode::Replace, arguments)))
        .value_at(1).options(STORE)
        .notes("Without --ttl or --keep-ttl the key no longer expires.")
        .examples(&["replace greeting howdy --keep-ttl"]),
    Command::write("append", "key value", "Add bytes to the end of a value")
        .action(Verb(|arguments| store(StoreMode::Append, arguments)))
        .value_at(1)
        .notes("Redis creates an absent key and answers with the new length. memcached misses on an absent key, and answers OK.")
        .examples(&["append greeting \" Again!\""]),
    Command::write("prepend", "key value", "Add bytes to the start of a value")
        .action(Verb(|arguments| store(StoreMode::Prepend, arguments)))
        .value_at(1)
        .notes("Redis creates an absent key and answers with the new length; it runs a script, so the user needs EVAL. memcached misses on an absent key, and answers OK.")
        .examples(&["prepend greeting \"Well. \""]),
    Command::write("incr", "key [by]", "Raise a counter")
        .aliases(&["increment"])
        .action(Verb(|arguments| count(1, arguments)))
        .options(COUNT)
        .shape(counter)
        .notes("Redis counts an absent key from 0 and refuses to pass 2^63. memcached misses on an absent key and wraps at 2^64. On Redis --initial runs a script, so the user needs EVAL.")
        .examples(&["incr page:views", "incr rate:client-7 1 --initial 1 --ttl 1m"]),
    Command::write("decr", "key [by]", "Lower a counter")
        .aliases(&["decrement"])
        .action(Verb(|arguments| count(-1, arguments)))
        .options(COUNT)
        .shape(counter)
        .notes("Redis counts an absent key from 0 and goes below 0. memcached misses on an absent key and stops at 0.")
        .examples(&["decr stock:kettle 2"]),
    Command::write("delete", "key [key ...]", "Remove keys, and count those that were there")
        .aliases(&["del"])
        .action(Verb(|arguments| Ok(Request::Delete(arguments.data))))
        .keys(Keys::ALL)
        .answer(Answer::NoIfZero)
        .examples(&["delete greeting"]),
    Command::read("mget", "key [key ...]", "Read values as a map, even for one key")
        .action(Verb(|arguments| Ok(Request::GetMany(arguments.data))))
        .keys(Keys::ALL)
        .shape(values_by_key)
        .answer(Answer::NoIfAnyNil)
        .notes("On Redis a key that is not a string counts as a miss.")
        .examples(&["mget greeting page:views"]),
    Command::read("exists", "key [key ...]", "Count the keys that are present")
        .action(Verb(|arguments| Ok(Request::Exists(arguments.data))))
        .keys(Keys::ALL)
        .answer(Answer::NoIfZero)
        .examples(&["exists greeting"]),
    Command::read("ttl", "key", "Show how long a key has left")
        .action(Verb(|mut arguments| arguments.exactly().map(|[key]| Request::Ttl(key))))
        .shape(|reply, _| reply.as_int().map_or(reply, |seconds| Reply::Quantity(seconds, Unit::Seconds)))
        .answer(Answer::NoIfNoKey)
        .notes("Outside a table the answer is in seconds: -1 for no expiry, -2 for no such key.")
        .examples(&["ttl session:7f3a9c"]),
    Command::write("expire", "key duration [NX|XX|GT|LT]", "Set how long a key has left")
        .action(Verb(expire))
        .answer(Answer::NoIfZero)
        .notes("A duration of 0 expires the key now. The upper-case words are Redis's own. memcached cannot hold an expiry after January 2038.")
        .examples(&["expire greeting 1h30m"]),
    Command::write("persist", "key", "Remove a key's expiry")
        .action(Verb(|mut arguments| arguments.exactly().map(|[key]| Request::Persist(key))))
        .answer(Answer::NoIfZero)
        .examples(&["persist session:7f3a9c"]),
    Command::write("flush", "", "Remove every key of the current database, on every node")
        .action(Verb(|mut arguments| arguments.exactly().map(|[]| Request::Flush { all_databases: arguments.options.all })))
        .keys(Keys::None)
        .touches_unnamed_keys()
        .options(&[Opt::ALL])
        .destroys("delete every key")
        .notes("Under --prefix only the keys with that prefix go. memcached frees the items lazily, so its item count lags.")
        .examples(&["flush --yes"]),
    Command::read("ping", "[message]", "Check that the server answers")
        .action(Verb(ping))
        .keys(Keys::None)
        .shape(|reply, _| reply.as_bytes().map(Reply::text).unwrap_or(reply))
        .notes("Only Redis takes a message, which it sends back.")
        .examples(&["ping"]),
    Command::read("gets", "key", "Read a value with the token that `cas` needs")
        .action(Verb(|mut arguments| arguments.exactly().map(|[key]| Request::Gets(key))))
        .only_on(Kind::Memcached)
        .shape(value_and_token)
        .examples(&["gets greeting"]),
    Command::write("cas", "key value token", "Store a value only if nobody has changed it since `gets`")
        .action(Verb(swap))
        .only_on(Kind::Memcached)
        .value_at(1).options(STORE)
        .examples(&["cas greeting hello 1"]),
];

fn get(mut arguments: Arguments) -> Result<Request> {
    match (arguments.data.len(), &arguments.options.out) {
        (1, _) => arguments.exactly().map(|[key]| Request::Get(key)),
        (_, None) => Ok(Request::GetMany(arguments.data)),
        (_, Some(_)) => Err(Error::usage("--out saves one value, so it takes one key")),
    }
}

fn store(mode: StoreMode, mut arguments: Arguments) -> Result<Request> {
    let [key, mut value] = arguments.leading()?;
    let Arguments { command, data: modifiers, options } = arguments;
    if mode != StoreMode::Set && !modifiers.is_empty() {
        return Err(command.wrong_arity());
    }
    if let Some(encoding) = options.encoding {
        value = decode::encode(&value, encoding)
            .map_err(|error| Error::usage(format!("--encode: {error}")))?;
    }
    Ok(Request::Store(Store {
        mode,
        key,
        value,
        expiry: expiry(options)?,
        flags: options.flags.unwrap_or(0),
        modifiers,
    }))
}

fn swap(mut arguments: Arguments) -> Result<Request> {
    let [key, value, token] = arguments.exactly()?;
    arguments.data = vec![key, value];
    store(StoreMode::Swap(number(&token, "a token from `gets`")?), arguments)
}

fn expiry(options: &Options) -> Result<Expiry> {
    match (options.ttl, options.keep_ttl) {
        (Some(_), true) => Err(Error::usage("--ttl and --keep-ttl contradict each other")),
        (None, true) => Ok(Expiry::Keep),
        (Some(ttl), false) if !ttl.is_zero() => Ok(Expiry::After(ttl)),
        _ => Ok(Expiry::Never),
    }
}

fn count(sign: i128, mut arguments: Arguments) -> Result<Request> {
    let [key] = arguments.leading()?;
    let step: i128 = match arguments.data.as_slice() {
        [] => 1,
        [step] if let Some(step) = parse::<u64>(step) => step.into(),
        [step] => number::<i64>(step, "a whole number of at most 64 bits")?.into(),
        _ => return Err(arguments.command.wrong_arity()),
    };
    let initial = match (arguments.options.initial, arguments.options.ttl) {
        (Some(value), _) => Some(Initial { value, expiry: expiry(arguments.options)? }),
        (None, Some(_)) => {
            return Err(Error::usage("--ttl is for a counter that --initial creates")
                .try_this("`expire` changes the expiry of an existing one"));
        }
        (None, None) => None,
    };
    Ok(Request::Count(Count { key, delta: sign * step, initial }))
}

fn expire(mut arguments: Arguments) -> Result<Request> {
    let [key, ttl] = arguments.leading()?;
    let ttl = match parse::<i64>(&ttl) {
        // Redis takes a time in the past to mean now.
        Some(..0) => Duration::ZERO,
        _ => parse_duration(&String::from_utf8_lossy(&ttl))?,
    };
    Ok(Request::Expire { key, ttl, conditions: arguments.data })
}

fn ping(mut arguments: Arguments) -> Result<Request> {
    if arguments.data.is_empty() {
        return Ok(Request::Ping);
    }
    arguments.exactly().map(|[message]| Request::query(vec![b"PING".into(), message]))
}

fn values_by_key(reply: Reply, request: &Request) -> Reply {
    let Request::GetMany(keys) = request else { return reply };
    answers_to(keys, reply, "key", VALUE)
}

/// A script answers with text, since Lua's numbers cannot hold every counter.
fn counter(reply: Reply, _: &Request) -> Reply {
    reply.as_int().map_or(reply, Reply::Int)
}

fn value_and_token(reply: Reply, _: &Request) -> Reply {
    let Reply::Item(item) = reply else { return reply };
    let flags = Reply::Int(item.value.flags.unwrap_or(0).into());
    Reply::record([
        ("value", Reply::Value(item.value)),
        ("token", Reply::unsigned(item.token)),
        ("flags", flags),
    ])
}
