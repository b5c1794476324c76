//! Reads CLIENT LIST, SLOWLOG GET and HOTKEYS GET.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::backend::{ClientInfo, ClientState, HotKey, Operation, RawStats, SlowEntry, host_of};
use crate::model::{Bytes, Reply, Request};
use crate::words;

/// A longer log would hold up the server while it is sent.
const MOST_SLOW_ENTRIES: u32 = 1024;

/// The client name of the connections that scan and diagnose.
pub const OWN_NAME: &str = "cachectl";

/// The client of a slow command that a script ran. The script has an entry too.
pub const IN_SCRIPT: &str = "(script)";

/// Makes the slow log say which commands were ours. Unlike CLIENT SETNAME, it is open to every user.
pub fn name_connection() -> Request {
    Request::query(words!["HELLO", 2, "SETNAME", OWN_NAME])
}

pub fn is_own_greeting(words: &[Bytes]) -> bool {
    name_connection().as_native().is_some_and(|greeting| greeting.words == words)
}

pub fn list_clients() -> Request {
    Request::query(words!["CLIENT", "LIST"])
}

pub fn clients(listing: Reply) -> Vec<ClientInfo> {
    let listing = String::from_utf8_lossy(listing.as_bytes().unwrap_or_default());
    listing.lines().filter_map(client).collect()
}

fn client(line: &str) -> Option<ClientInfo> {
    let fields: RawStats =
        line.split_ascii_whitespace().filter_map(|pair| pair.split_once('=')).collect();
    let field = |name| fields.text(name).filter(|value| !value.is_empty());
    let number = |name| field(name)?.parse::<u64>().ok();
    let state = match field("flags").unwrap_or_default() {
        flags if flags.contains('O') => ClientState::Monitor,
        flags if flags.contains(['S', 'M']) => ClientState::Replication,
        flags if flags.contains('b') => ClientState::Blocked,
        flags if flags.contains('P') => ClientState::Subscribed,
        _ => ClientState::Normal,
    };
    Some(ClientInfo {
        id: number("id")?,
        address: field("addr")?.into(),
        log_name: field("addr")?.into(),
        name: field("name").map(Into::into),
        is_own: field("name") == Some(OWN_NAME),
        user: field("user").map(Into::into),
        state,
        command: field("cmd").filter(|name| *name != "NULL").map(|name| name.replace('|', " ")),
        age: number("age").map(Duration::from_secs),
        idle: number("idle").map(Duration::from_secs),
        memory: number("tot-mem"),
        output_buffer: number("omem"),
        input_buffer: number("qbuf"),
    })
}

pub fn get_slow_log() -> Request {
    Request::query(words!["SLOWLOG", "GET", MOST_SLOW_ENTRIES])
}

/// The log does not say which database a command ran in, so each is put in `database`.
pub fn slow_log(log: Reply, database: u32) -> Vec<SlowEntry> {
    let entry = |entry: &Reply| {
        let [_, time, micros, words, client @ ..] = entry.items()? else { return None };
        let number = |reply: &Reply| u64::try_from(reply.as_int()?).ok();
        let text = |index: usize| {
            let bytes = client.get(index)?.as_bytes().filter(|bytes| !bytes.is_empty())?;
            Some(String::from_utf8_lossy(bytes).into_owned())
        };
        let mut words: Vec<Bytes> =
            words.items()?.iter().filter_map(Reply::as_bytes).map(Into::into).collect();
        words.pop_if(|last| last.starts_with(b"... (") && last.ends_with(b" more arguments)"));
        // A script's own connection has no address.
        let host = client.first().map(|_| match host_of(&text(0).unwrap_or_default()) {
            "" | "?" => IN_SCRIPT.into(),
            host => host.into(),
        });
        let operation = Operation {
            time: Duration::from_secs(number(time)?),
            client: text(1).or(host),
            database,
            words,
            effect: None,
            outcome: None,
            greeting: None,
        };
        Some(SlowEntry { operation, duration: Duration::from_micros(number(micros)?) })
    };
    log.items().unwrap_or_default().iter().filter_map(entry).collect()
}

pub fn hot_keys(reply: &Reply) -> Vec<HotKey> {
    // Some versions wrap the one report in a list.
    let first = reply.items().and_then(<[_]>::first);
    let report = first.filter(|first| first.items().is_some()).unwrap_or(reply);
    let ranking = |name| {
        let pairs = report.field(name).and_then(Reply::items).unwrap_or_default().chunks_exact(2);
        pairs.filter_map(|pair| Some((pair[0].as_bytes()?, u64::try_from(pair[1].as_int()?).ok()?)))
    };
    let mut keys = BTreeMap::<_, HotKey>::new();
    for (key, micros) in ranking("by-cpu-time-us") {
        keys.entry(key).or_default().cpu_time = Some(Duration::from_micros(micros));
    }
    for (key, bytes) in ranking("by-net-bytes") {
        keys.entry(key).or_default().network_bytes = Some(bytes);
    }
    keys.into_iter().map(|(key, figures)| HotKey { key: key.into(), ..figures }).collect()
}
