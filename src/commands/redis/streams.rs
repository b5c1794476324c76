//! Streams and their consumer groups.

use super::positions::{SECOND, of_xread, words_of};
use super::reports::{properties, records};
use super::shapes::{
    Column, KEY, fields, led_by, map, measured, name, number, record, rows, text, unchanged,
};
use crate::commands::Answer::NoIfZero;
use crate::commands::{Command, Family};
use crate::model::{KeyType, Keys, KeysInReply, Reply, Request, Unit};

const ID: Column = ("id", name);
const FIELDS: Column = ("fields", fields);
const IDLE: Column = ("idle", |idle| measured(idle, Unit::Millis));
const DELIVERIES: Column = ("deliveries", unchanged);

pub static FAMILY: Family = Family::new("Streams", Some(KeyType::Stream), commands);

fn commands() -> Vec<Command> {
    vec![
        Command::write("xadd", "key [NOMKSTREAM] [<MAXLEN|MINID> [=|~] threshold [LIMIT count]] id field value [field value ...]", "Append an entry, and answer with its id")
            .many_values().shape(text)
            .notes("The id * lets the server choose one from its clock.")
            .examples(&["xadd orders '*' user 2 item mug total 7"]),
        Command::read("xrange", "key start end [COUNT count]", "Read the entries between two ids")
            .shape(|reply, _| entries(reply))
            .notes("- and + are the ends, and ( before an id leaves it out.")
            .examples(&["xrange orders - + COUNT 10"]),
        Command::read("xrevrange", "key end start [COUNT count]", "Read the entries between two ids, newest first")
            .shape(|reply, _| entries(reply))
            .examples(&["xrevrange orders + - COUNT 1"]),
        Command::read("xlen", "key", "Count the entries")
            .examples(&["xlen orders"]),
        Command::read("xread", "[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]", "Read the entries after an id, optionally waiting for one")
            .keys(Keys::Found(of_xread)).keys_in_reply(KeysInReply::FirstOfEach).blocking().shape(entries_by_key)
            .notes("The id $ means whatever arrives from now on. BLOCK 0 waits for ever.")
            .examples(&["xread COUNT 2 STREAMS orders 0"]),
        Command::write("xdel", "key id [id ...]", "Remove entries, and count those that were there")
            .answer(NoIfZero)
            .examples(&["xdel orders 1700000000000-0"]),
        Command::write("xdelex", "key [KEEPREF|DELREF|ACKED] IDS numids id [id ...]", "Remove entries, with a rule for the groups that still need them")
            .answer(NoIfZero)
            .notes("Needs Redis 8.2.")
            .examples(&["xdelex orders DELREF IDS 1 1700000000000-0"]),
        Command::write("xtrim", "key <MAXLEN|MINID> [=|~] threshold [LIMIT count]", "Remove the oldest entries")
            .notes("With ~ the server may keep a few more, which is faster.")
            .examples(&["xtrim orders MAXLEN 2"]),
        Command::write("xsetid", "key id [ENTRIESADDED count] [MAXDELETEDID id]", "Set the id that new entries must exceed")
            .examples(&["xsetid orders 4102444800000-0"]),
        Command::write("xgroup create", "key group id [MKSTREAM] [ENTRIESREAD count]", "Create a consumer group")
            .keys(SECOND)
            .notes("The group reads on after the id: 0 for every entry, $ for new ones only.")
            .examples(&["xgroup create orders shipping 0"]),
        Command::write("xgroup setid", "key group id [ENTRIESREAD count]", "Set where a group reads on")
            .keys(SECOND)
            .examples(&["xgroup setid orders billing 0"]),
        Command::write("xgroup destroy", "key group", "Remove a group, with its pending entries")
            .keys(SECOND).answer(NoIfZero)
            .examples(&["xgroup destroy orders billing"]),
        Command::write("xgroup createconsumer", "key group consumer", "Add a consumer to a group")
            .keys(SECOND).answer(NoIfZero)
            .examples(&["xgroup createconsumer orders billing worker-2"]),
        Command::write("xgroup delconsumer", "key group consumer", "Remove a consumer, and count the pending entries it had")
            .keys(SECOND)
            .examples(&["xgroup delconsumer orders billing worker-1"]),
        Command::write("xreadgroup", "GROUP group consumer [COUNT count] [BLOCK milliseconds] [NOACK] STREAMS key [key ...] id [id ...]", "Read entries as one consumer of a group")
            .keys(Keys::Found(of_xread)).keys_in_reply(KeysInReply::FirstOfEach).blocking().shape(entries_by_key)
            .notes("The id > asks for entries that the group has not yet seen. They stay pending until `xack`.")
            .examples(&["xreadgroup GROUP billing worker-2 COUNT 1 STREAMS orders '>'"]),
        Command::write("xack", "key group id [id ...]", "Mark pending entries as done")
            .answer(NoIfZero)
            .examples(&["xack orders billing 1700000000000-0"]),
        Command::write("xackdel", "key group [KEEPREF|DELREF|ACKED] IDS numids id [id ...]", "Mark pending entries as done, and remove them")
            .answer(NoIfZero)
            .notes("Needs Redis 8.2.")
            .examples(&["xackdel orders billing IDS 1 1700000000000-0"]),
        Command::write("xnack", "key group <SILENT|FAIL|FATAL> IDS numids id [id ...] [RETRYCOUNT count] [FORCE]", "Hand pending entries back to their group")
            .answer(NoIfZero)
            .notes("Needs Redis 8.8.")
            .examples(&["xnack orders billing FAIL IDS 1 1700000000000-0"]),
        Command::read("xpending", "key group [[IDLE milliseconds] start end count [consumer]]", "Show the entries that were delivered but are not yet done")
            .shape(pending)
            .examples(&["xpending orders billing", "xpending orders billing - + 10"]),
        Command::write("xclaim", "key group consumer milliseconds id [id ...] [IDLE milliseconds] [TIME time] [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID id]", "Take over pending entries that have been idle this long")
            .shape(|reply, _| entries(reply))
            .examples(&["xclaim orders billing worker-2 0 1700000000000-0"]),
        Command::write("xautoclaim", "key group consumer milliseconds start [COUNT count] [JUSTID]", "Find and take over pending entries that have been idle this long")
            .shape(claimed)
            .examples(&["xautoclaim orders billing worker-2 0 0"]),
        Command::read("xinfo stream", "key [FULL [COUNT count]]", "Describe a stream")
            .keys(SECOND).shape(properties)
            .examples(&["xinfo stream orders"]),
        Command::read("xinfo groups", "key", "List the consumer groups")
            .keys(SECOND).shape(records)
            .examples(&["xinfo groups orders"]),
        Command::read("xinfo consumers", "key group", "List the consumers of a group")
            .keys(SECOND).shape(records)
            .examples(&["xinfo consumers orders billing"]),
    ]
}

/// Entries as rows, or the list of ids that `JUSTID` asks for.
fn entries(reply: Reply) -> Reply {
    match reply.items() {
        Some([Reply::Value(_), ..]) => name(reply),
        _ => rows(reply, &[ID, FIELDS]),
    }
}

fn entries_by_key(reply: Reply, _: &Request) -> Reply {
    let mut cells = match map(reply, [KEY, ("entries", unchanged)]) {
        Reply::Map(streams) => streams.cells.into_iter(),
        other => return other,
    };
    let mut all = Vec::new();
    while let (Some(key), Some(entries)) = (cells.next(), cells.next()) {
        all.extend(entries.into_items().into_iter().map(|entry| led_by(&key, entry)));
    }
    // CLAIM adds two facts to each entry.
    let width = all.first().and_then(Reply::items).map_or(3, <[Reply]>::len).min(5);
    rows(Reply::List(all), &[KEY, ID, FIELDS, IDLE, DELIVERIES][..width])
}

fn pending(reply: Reply, request: &Request) -> Reply {
    if words_of(request).len() > 3 {
        return rows(reply, &[ID, ("consumer", name), IDLE, DELIVERIES]);
    }
    let consumers = |counts| map(counts, [("consumer", name), ("pending", number)]);
    record(
        reply,
        &[("pending", unchanged), ("first", name), ("last", name), ("consumers", consumers)],
    )
}

/// Redis 6.2 does not list the deleted entries.
fn claimed(reply: Reply, _: &Request) -> Reply {
    let parts: [Column; 3] = [("cursor", name), ("entries", entries), ("deleted", name)];
    let length = reply.items().map_or(0, <[Reply]>::len).min(parts.len());
    record(reply, &parts[..length])
}
