//! Strings, and the bitmaps and HyperLogLogs that Redis keeps in them.

use super::SAVE;
use super::positions::{PAIRS, TWO, of_msetex};
use super::reports::properties;
use super::shapes::{decimal, number, record, text};
use crate::commands::Answer::NoIfZero;
use crate::commands::{Command, Family};
use crate::model::{KeyType, Keys};

pub static FAMILY: Family = Family::new("Strings", Some(KeyType::String), commands);

fn commands() -> Vec<Command> {
    vec![
        Command::write("setex", "key seconds value", "Store a value that expires after some seconds")
            .value_at(2)
            .examples(&["setex session:42 900 alive"]),
        Command::write("psetex", "key milliseconds value", "Store a value that expires after some milliseconds")
            .value_at(2)
            .examples(&["psetex lock:report 1500 worker-1"]),
        Command::write("setnx", "key value", "Store a value only if the key is absent")
            .value_at(1).answer(NoIfZero)
            .notes("`add` does the same on both backends, and can set an expiry in the same step.")
            .examples(&["setnx lock:report worker-1"]),
        Command::write("mset", "key value [key value ...]", "Store several values in one atomic step")
            .keys(PAIRS).value_at(1).many_values()
            .examples(&["mset stock:mug 40 stock:teapot 7"]),
        Command::write("msetnx", "key value [key value ...]", "Store several values only if none of the keys is present")
            .keys(PAIRS).value_at(1).many_values().answer(NoIfZero)
            .examples(&["msetnx stock:jug 40 stock:cup 7"]),
        Command::write("msetex", "numkeys key value [key value ...] [NX|XX] [EX seconds|PX milliseconds|EXAT time|PXAT time|KEEPTTL]", "Store several values with one expiry")
            .keys(Keys::Found(of_msetex)).many_values().answer(NoIfZero)
            .notes("Needs Redis 8.4 or Valkey 9.1.")
            .examples(&["msetex 2 stock:jug 40 stock:cup 7 EX 60"]),
        Command::write("getset", "key value", "Store a value, and answer with the old one")
            .value_at(1)
            .notes("The value is stored even when the answer is a miss. The key no longer expires.")
            .examples(&["getset page:views 0"]),
        Command::write("getdel", "key", "Read a value and remove its key")
            .examples(&["getdel greeting"]),
        Command::write("getex", "key [EX seconds|PX milliseconds|EXAT time|PXAT time|PERSIST]", "Read a value and change its expiry")
            .examples(&["getex session:7f3a9c EX 1800"]),
        Command::read("getrange", "key start end", "Read some bytes of a value")
            .aliases(&["substr"]).options(SAVE)
            .notes("Both ends are included, and -1 is the last byte.")
            .examples(&["getrange greeting 0 4"]),
        Command::write("setrange", "key offset value", "Overwrite some bytes of a value")
            .value_at(2)
            .notes("A value that is too short is first padded with zero bytes. The answer is the new length.")
            .examples(&["setrange greeting 0 J"]),
        Command::read("strlen", "key", "Count the bytes of a value")
            .examples(&["strlen greeting"]),
        Command::write("incrby", "key increment", "Raise a counter by a whole number")
            .examples(&["incrby page:views 10"]),
        Command::write("decrby", "key decrement", "Lower a counter by a whole number")
            .examples(&["decrby stock:kettle 2"]),
        Command::write("incrbyfloat", "key increment", "Add a decimal number to a counter")
            .shape(decimal)
            .examples(&["incrbyfloat balance:1 -2.5"]),
        Command::write("increx", "key [BYINT increment|BYFLOAT increment] [SATURATE] [LBOUND min] [UBOUND max] [EX seconds|PX milliseconds|EXAT time|PXAT time|PERSIST] [ENX]", "Change a counter within bounds, and set its expiry")
            .shape(|reply, _| record(reply, &[("value", number), ("increment", number)]))
            .notes("The answer is the new value and the increment that was applied. Needs Redis 8.8.")
            .examples(&["increx rate:client-7 BYINT 1 UBOUND 100 EX 60"]),
        Command::read("lcs", "key1 key2 [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]", "Find the longest subsequence that two values share")
            .keys(TWO).shape(|reply, request| if reply.items().is_some() { properties(reply, request) } else { reply })
            .notes("Needs Redis 7.")
            .examples(&["lcs greeting config:site LEN"]),
        Command::read("digest", "key", "Show the hash of a value, for IFDEQ and IFDNE")
            .shape(text)
            .notes("Needs Redis 8.4.")
            .examples(&["digest greeting"]),
        Command::write("delex", "key [IFEQ value|IFNE value|IFDEQ digest|IFDNE digest]", "Remove a key if its value meets a condition")
            .answer(NoIfZero)
            .notes("Needs Redis 8.4. Valkey has `delifeq`.")
            .examples(&["delex greeting IFNE goodbye"]),
        Command::write("delifeq", "key value", "Remove a key if it holds this value")
            .value_at(1).answer(NoIfZero)
            .notes("Needs Valkey 9. Redis has `delex`.")
            .examples(&["delifeq lock:report worker-1"]),
    ]
}

pub static BITMAPS: Family = Family::new("Bitmaps", Some(KeyType::String), bitmaps_commands);

fn bitmaps_commands() -> Vec<Command> {
    vec![
        Command::write("setbit", "key offset bit", "Set one bit to 0 or 1, and answer with the old one")
            .examples(&["setbit active:today 42 1"]),
        Command::read("getbit", "key offset", "Read one bit")
            .examples(&["getbit active:today 1"]),
        Command::read("bitcount", "key [start [end [BYTE|BIT]]]", "Count the bits that are 1")
            .examples(&["bitcount active:today"]),
        Command::read("bitpos", "key bit [start [end [BYTE|BIT]]]", "Find the first bit that is 0, or 1")
            .examples(&["bitpos active:today 1"]),
        Command::write("bitop", "<AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE> destination key [key ...]", "Combine bitmaps into another key")
            .keys(Keys::range(2, -1))
            .notes("DIFF, DIFF1, ANDOR and ONE need Redis 8.2.")
            .examples(&["bitop OR active:week active:week active:today"]),
        Command::write("bitfield", "key [GET encoding offset|SET encoding offset value|INCRBY encoding offset increment|OVERFLOW <WRAP|SAT|FAIL> ...]", "Read and change integers packed into a value")
            .notes("An encoding is a sign and a width, such as u8 or i16. The offset #2 is the third integer of that width.")
            .examples(&["bitfield counters INCRBY u8 0 5 GET u8 8"]),
        Command::read("bitfield_ro", "key [GET encoding offset ...]", "Read integers packed into a value")
            .examples(&["bitfield_ro active:today GET u8 0"]),
    ]
}

pub static HYPERLOGLOG: Family =
    Family::new("HyperLogLog", Some(KeyType::String), hyperloglog_commands);

fn hyperloglog_commands() -> Vec<Command> {
    vec![
        Command::write(
            "pfadd",
            "key [element ...]",
            "Note elements in an estimate of how many differ",
        )
        .many_values()
        .examples(&["pfadd visitors user-3 user-4"]),
        Command::read(
            "pfcount",
            "key [key ...]",
            "Estimate how many different elements were noted",
        )
        .keys(Keys::ALL)
        .notes("The standard error is 0.81%.")
        .examples(&["pfcount visitors"]),
        Command::write("pfmerge", "destination [source ...]", "Merge estimates into one")
            .keys(Keys::ALL)
            .examples(&["pfmerge visitors:week visitors"]),
    ]
}
