//! Hashes, and the expiry of their fields.

use super::SAVE;
use super::positions::{asks_for, keywords, words_of};
use super::shapes::{
    Column, FIELD, VALUE, answers_to, decimal, fields, measured, name, page, per_argument, rows,
    text, unchanged,
};
use crate::commands::Answer::{NoIfAnyNil, NoIfNoKey, NoIfZero};
use crate::commands::{Command, Family};
use crate::model::{KeyType, Reply, Request, Unit};

const EXPIRE_NOTES: &str = "For each field the answer is 1 if the expiry was set, 2 if the field expired at once, 0 if the condition failed and -2 if there is no such field. Needs Redis 7.4 or Valkey 9.";
const TTL_NOTES: &str =
    "Outside a table -1 is no expiry, and -2 no such field. Needs Redis 7.4 or Valkey 9.";

pub static FAMILY: Family = Family::new("Hashes", Some(KeyType::Hash), commands);

fn commands() -> Vec<Command> {
    vec![
        Command::write("hset", "key field value [field value ...]", "Store fields, and count those that are new")
            .value_at(2).many_values()
            .examples(&["hset user:1 plan team theme dark"]),
        Command::read("hget", "key field", "Read one field")
            .options(SAVE)
            .examples(&["hget user:1 email"]),
        Command::read("hgetall", "key", "Read every field with its value")
            .shape(|reply, _| fields(reply))
            .notes("The server does nothing else while it gathers a huge hash; `hscan` reads one in steps.")
            .examples(&["hgetall user:1"]),
        Command::read("hmget", "key field [field ...]", "Read some fields, as a map")
            .shape(|reply, request| per_argument(reply, request, "field", VALUE)).answer(NoIfAnyNil)
            .examples(&["hmget user:1 name plan"]),
        Command::write("hdel", "key field [field ...]", "Remove fields, and count those that were there")
            .many_values().answer(NoIfZero)
            .examples(&["hdel user:1 logins"]),
        Command::read("hexists", "key field", "Check whether a field is present")
            .answer(NoIfZero)
            .examples(&["hexists user:1 email"]),
        Command::read("hlen", "key", "Count the fields")
            .examples(&["hlen user:1"]),
        Command::read("hkeys", "key", "List the names of the fields")
            .shape(text)
            .examples(&["hkeys user:1"]),
        Command::read("hvals", "key", "List the values of the fields")
            .examples(&["hvals user:1"]),
        Command::read("hstrlen", "key field", "Count the bytes of a field's value")
            .examples(&["hstrlen user:1 email"]),
        Command::write("hincrby", "key field increment", "Add a whole number to a field")
            .examples(&["hincrby user:1 logins 1"]),
        Command::write("hincrbyfloat", "key field increment", "Add a decimal number to a field")
            .shape(decimal)
            .examples(&["hincrbyfloat user:1 credit 2.5"]),
        Command::write("hsetnx", "key field value", "Store a field only if it is absent")
            .value_at(2).answer(NoIfZero)
            .examples(&["hsetnx user:1 theme dark"]),
        Command::write("hmset", "key field value [field value ...]", "Store fields; the older form of `hset`")
            .value_at(2).many_values()
            .examples(&["hmset user:1 plan team theme dark"]),
        Command::read("hrandfield", "key [count [WITHVALUES]]", "Pick fields at random")
            .shape(random_fields)
            .notes("With a negative count a field may come more than once.")
            .examples(&["hrandfield user:1 2 WITHVALUES"]),
        Command::read("hscan", "key cursor [MATCH pattern] [COUNT count] [NOVALUES]", "Read the fields in steps")
            .shape(|reply, request| page(reply, ("fields", if asks_for(request, 3, "NOVALUES") { name } else { fields })))
            .notes("Start at cursor 0, and go on with the cursor of each answer until it is 0 again.")
            .examples(&["hscan user:1 0"]),
        Command::write("hsetex", "key [NX|XX] [FNX|FXX] [EX seconds|PX milliseconds|EXAT time|PXAT time|KEEPTTL] FIELDS numfields field value [field value ...]", "Store fields with an expiry")
            .many_values().answer(NoIfZero)
            .notes("FNX stores them only if none is present, FXX only if all are. Needs Redis 8 or Valkey 9; NX and XX are Valkey's.")
            .examples(&["hsetex user:1 EX 300 FIELDS 1 code 481516"]),
        Command::write("hgetex", "key [EX seconds|PX milliseconds|EXAT time|PXAT time|PERSIST] FIELDS numfields field [field ...]", "Read fields and change their expiry")
            .many_values().shape(|reply, request| per_field(reply, request, VALUE)).answer(NoIfAnyNil)
            .notes("Needs Redis 8 or Valkey 9.")
            .examples(&["hgetex user:1 EX 300 FIELDS 1 plan"]),
        Command::write("hgetdel", "key FIELDS numfields field [field ...]", "Read fields and remove them")
            .many_values().shape(|reply, request| per_field(reply, request, VALUE)).answer(NoIfAnyNil)
            .notes("Needs Redis 8 or Valkey 9.1.")
            .examples(&["hgetdel user:1 FIELDS 1 logins"]),
        expiry("hexpire", "key seconds [NX|XX|GT|LT] FIELDS numfields field [field ...]", "Expire fields after some seconds")
            .examples(&["hexpire user:1 3600 FIELDS 1 plan"]),
        expiry("hpexpire", "key milliseconds [NX|XX|GT|LT] FIELDS numfields field [field ...]", "Expire fields after some milliseconds")
            .examples(&["hpexpire user:1 1500 FIELDS 1 plan"]),
        expiry("hexpireat", "key time [NX|XX|GT|LT] FIELDS numfields field [field ...]", "Expire fields at a Unix time in seconds")
            .examples(&["hexpireat user:1 4102444800 FIELDS 1 plan"]),
        expiry("hpexpireat", "key time [NX|XX|GT|LT] FIELDS numfields field [field ...]", "Expire fields at a Unix time in milliseconds")
            .examples(&["hpexpireat user:1 4102444800000 FIELDS 1 plan"]),
        expiry("hpersist", "key FIELDS numfields field [field ...]", "Remove the expiry of fields")
            .notes("For each field the answer is 1 if it had an expiry, -1 if it had none and -2 if there is no such field. Needs Redis 7.4 or Valkey 9.")
            .examples(&["hpersist user:1 FIELDS 1 plan"]),
        ttl("httl", "Show how long fields have left, in seconds")
            .shape(|reply, request| per_field(reply, request, ("ttl", |ttl| measured(ttl, Unit::Seconds))))
            .examples(&["httl user:1 FIELDS 2 name plan"]),
        ttl("hpttl", "Show how long fields have left, in milliseconds")
            .shape(|reply, request| per_field(reply, request, ("ttl", |ttl| measured(ttl, Unit::Millis))))
            .examples(&["hpttl user:1 FIELDS 1 plan"]),
        ttl("hexpiretime", "Show when fields expire, as a Unix time in seconds")
            .shape(|reply, request| per_field(reply, request, ("expires", |time| measured(time, Unit::UnixSeconds))))
            .examples(&["hexpiretime user:1 FIELDS 1 plan"]),
        ttl("hpexpiretime", "Show when fields expire, as a Unix time in milliseconds")
            .shape(|reply, request| per_field(reply, request, ("expires", |time| measured(time, Unit::UnixMillis))))
            .examples(&["hpexpiretime user:1 FIELDS 1 plan"]),
    ]
}

/// A command that changes the expiry of fields.
const fn expiry(name: &'static str, usage: &'static str, summary: &'static str) -> Command {
    Command::write(name, usage, summary)
        .many_values()
        .shape(|reply, request| per_field(reply, request, ("result", unchanged)))
        .answer(NoIfZero)
        .notes(EXPIRE_NOTES)
}

/// A command that reads the expiry of fields.
const fn ttl(name: &'static str, summary: &'static str) -> Command {
    Command::read(name, "key FIELDS numfields field [field ...]", summary)
        .answer(NoIfNoKey)
        .notes(TTL_NOTES)
}

/// Pairs each answer with its field, of those after `FIELDS numfields`.
fn per_field(reply: Reply, request: &Request, answer: Column) -> Reply {
    let words = words_of(request);
    let fields = keywords(words, 2, &["FIELDS"]).next().and_then(|at| words.get(at + 2..));
    answers_to(fields.unwrap_or_default(), reply, "field", answer)
}

/// Rows and not a map, since a field may come twice.
fn random_fields(reply: Reply, request: &Request) -> Reply {
    if asks_for(request, 3, "WITHVALUES") { rows(reply, &[FIELD, VALUE]) } else { name(reply) }
}
