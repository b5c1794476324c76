//! The commands that work on keys of any type.

use super::SAVE;
use super::positions::{SECOND, TWO, of_migrate, of_sort};
use super::shapes::{measured, name, page, record, text, unchanged};
use crate::commands::Answer::{NoIfNoKey, NoIfStatus, NoIfZero};
use crate::commands::{Command, Family};
use crate::model::{Keys, Unit};

const CODES: &str = "Outside a table -1 is no expiry, and -2 no such key.";
const PAST: &str = "A time in the past removes the key.";

pub static FAMILY: Family = Family::new("Keyspace", None, commands);

fn commands() -> Vec<Command> {
    vec![
        Command::read("type", "key", "Show what type of value a key holds")
            .answer(NoIfStatus("none"))
            .examples(&["type user:1"]),
        Command::write("unlink", "key [key ...]", "Remove keys, and free their memory in the background")
            .keys(Keys::ALL).answer(NoIfZero)
            .examples(&["unlink leaderboard"]),
        Command::write("rename", "key newkey", "Give a key another name")
            .keys(TWO)
            .notes("Whatever the new name held is replaced; `renamenx` refuses instead.")
            .examples(&["rename greeting welcome"]),
        Command::write("renamenx", "key newkey", "Give a key another name, only if that name is free")
            .keys(TWO).answer(NoIfZero)
            .examples(&["renamenx greeting welcome"]),
        Command::write("copy", "source destination [DB index] [REPLACE]", "Copy a key, with its expiry")
            .keys(TWO).answer(NoIfZero)
            .examples(&["copy user:1 user:4"]),
        Command::write("move", "key index", "Move a key to another database")
            .answer(NoIfZero)
            .examples(&["move greeting 1"]),
        Command::read("pttl", "key", "Show how long a key has left, in milliseconds")
            .shape(|reply, _| measured(reply, Unit::Millis)).answer(NoIfNoKey).notes(CODES)
            .examples(&["pttl session:7f3a9c"]),
        Command::write("pexpire", "key milliseconds [NX|XX|GT|LT]", "Expire a key after some milliseconds")
            .answer(NoIfZero)
            .examples(&["pexpire greeting 1500"]),
        Command::write("expireat", "key time [NX|XX|GT|LT]", "Expire a key at a Unix time in seconds")
            .answer(NoIfZero).notes(PAST)
            .examples(&["expireat greeting 4102444800"]),
        Command::write("pexpireat", "key time [NX|XX|GT|LT]", "Expire a key at a Unix time in milliseconds")
            .answer(NoIfZero).notes(PAST)
            .examples(&["pexpireat greeting 4102444800000"]),
        Command::read("expiretime", "key", "Show when a key expires, as a Unix time in seconds")
            .shape(|reply, _| measured(reply, Unit::UnixSeconds)).answer(NoIfNoKey).notes(CODES)
            .examples(&["expiretime session:7f3a9c"]),
        Command::read("pexpiretime", "key", "Show when a key expires, as a Unix time in milliseconds")
            .shape(|reply, _| measured(reply, Unit::UnixMillis)).answer(NoIfNoKey).notes(CODES)
            .examples(&["pexpiretime session:7f3a9c"]),
        Command::read("touch", "key [key ...]", "Mark keys as just used, so that they are evicted later")
            .keys(Keys::ALL).answer(NoIfZero)
            .notes("It leaves the expiry alone. What memcached calls touch is `expire`.")
            .examples(&["touch greeting user:1"]),
        Command::read("scan", "cursor [MATCH pattern] [COUNT count] [TYPE type]", "List the keys in steps")
            .keyless().touches_unnamed_keys().shape(|reply, _| page(reply, ("keys", name)))
            .notes("Start at cursor 0, and go on with the cursor of each answer until it is 0 again. A key may come twice. `keys` does the whole walk, on every node.")
            .examples(&["scan 0 MATCH 'user:*' COUNT 100"]),
        Command::read("keys", "pattern", "List the keys that match, blocking the server meanwhile")
            .keyless().touches_unnamed_keys().shape(text)
            .examples(&["call keys 'user:*'"]),
        Command::read("randomkey", "", "Pick a key at random")
            .keyless().touches_unnamed_keys().shape(text)
            .examples(&["randomkey"]),
        Command::write("sort", "key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC|DESC] [ALPHA] [STORE destination]", "Sort a list, set or sorted set, and optionally store the result")
            .keys(Keys::Found(of_sort))
            .notes("Elements are read as numbers unless ALPHA is given. --read-only allows only `sort_ro`, and --prefix refuses BY and GET.")
            .examples(&["sort tags:kettle ALPHA"]),
        Command::read("sort_ro", "key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC|DESC] [ALPHA]", "Sort a list, set or sorted set")
            .keys(Keys::Found(of_sort))
            .notes("Needs Redis 7.")
            .examples(&["sort_ro tags:kettle ALPHA DESC"]),
        Command::read("dump", "key", "Serialize a value for `restore`")
            .options(SAVE)
            .examples(&["dump greeting"]),
        Command::write("restore", "key milliseconds payload [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]", "Create a key from what `dump` gave")
            .value_at(2)
            .notes("0 milliseconds is no expiry. A server refuses the payloads of newer versions; `transfer` copies between any two.")
            .examples(&[r#"restore short 0 "\x00\x02hi\t\x00\x7f\x99\xce$\xda\xb7x\xa5""#]),
        Command::write("migrate", "host port key index milliseconds [COPY] [REPLACE] [AUTH password|AUTH2 username password] [KEYS key [key ...]]", "Have the server move keys to another server")
            .keys(Keys::Found(of_migrate)).blocking().answer(NoIfStatus("NOKEY"))
            .notes("With KEYS, give \"\" as the key. Both servers are blocked while it runs, for at most the given milliseconds at a stretch.")
            .examples(&["migrate cache-2.invalid 6379 report:2019 0 5000 COPY"]),
        Command::read("object encoding", "key", "Show how the server lays out a value")
            .keys(SECOND).shape(text)
            .examples(&["object encoding user:1"]),
        Command::read("object idletime", "key", "Show how long ago a key was last used")
            .keys(SECOND).shape(|reply, _| measured(reply, Unit::Seconds))
            .notes("Not under an LFU eviction policy, which keeps `object freq` instead.")
            .examples(&["object idletime user:1"]),
        Command::read("object freq", "key", "Show how often a key is used, on a logarithmic scale")
            .keys(SECOND)
            .notes("Only under an LFU eviction policy.")
            .examples(&["config set maxmemory-policy allkeys-lfu\nobject freq user:1"]),
        Command::read("object refcount", "key", "Count the server's references to a value")
            .keys(SECOND)
            .examples(&["object refcount user:1"]),
        Command::read("memory usage", "key [SAMPLES count]", "Show how much memory a key takes")
            .keys(SECOND).shape(|reply, _| measured(reply, Unit::Bytes))
            .notes("A collection is estimated from 5 elements. SAMPLES 0 is exact, but walks all of them.")
            .examples(&["memory usage leaderboard SAMPLES 0"]),
        // These two ask about one connection's writes. As reads they would be retried on a new
        // connection, where they would succeed at once.
        Command::write("wait", "numreplicas milliseconds", "Wait until replicas have this connection's writes")
            .keyless().blocking()
            .notes("The answer is the number of replicas that have them. 0 milliseconds waits for ever.")
            .examples(&["wait 1 100"]),
        Command::write("waitaof", "numlocal numreplicas milliseconds", "Wait until this connection's writes are on disk")
            .keyless().blocking()
            .shape(|reply, _| record(reply, &[("local", unchanged), ("replicas", unchanged)]))
            .notes("Needs Redis 7.2.")
            .examples(&["waitaof 0 0 100"]),
    ]
}
