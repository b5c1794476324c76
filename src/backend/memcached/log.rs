//! Reads the log that `watch` turns on.

use std::time::{Duration, Instant};

use super::dump::{field, key_field};
use super::wire::PROBE_PREFIX;
use super::{Server, error};
use crate::backend::{Event, Operation};
use crate::model::{Effect, Result, parse};
use crate::net::{Connection, Fault, interrupt};

/// So that one busy node cannot crowd out the others.
const MOST_AT_ONCE: usize = 1000;
/// How long entries are gathered, and an entry waits for the next one that may belong with it.
const GAP: Duration = Duration::from_millis(20);

/// Turns on these `kinds` of entries, and deletions.
pub fn start(server: &mut Server, kinds: &str) -> Result<()> {
    let mut watch = |line: String| {
        server.transmit_line(&line)?;
        server.link.read(false, |connection| connection.line().map(<[u8]>::to_vec))
    };
    let mut answer = watch(format!("watch {kinds} deletions"))?;
    // Older servers keep no log of deletions.
    if answer == b"ERROR" {
        answer = watch(format!("watch {kinds}"))?;
    }
    if answer == b"OK" {
        return Ok(());
    }
    Err(error::parse(&answer)
        .reworded(|why| format!("this memcached will not show its traffic: {why}")))
}

/// One entry, and those that have arrived behind it.
pub fn read(connection: &mut Connection) -> Result<Vec<Event>, Fault> {
    let (mut events, deadline) = (Vec::new(), Instant::now() + GAP);
    loop {
        let line = connection.line()?;
        if let Some(skipped) = field(line, b"skipped=").and_then(parse) {
            events.push(Event::Skipped(skipped));
        } else if let Some(operation) = parse_entry(line) {
            add(&mut events, operation, field(line, b"size=") == Some(b"0"));
        }
        let command = last(&events).map(|operation| &operation.words[0][..]);
        let awaits_more = matches!(command, Some(b"get" | b"replace" | b"append" | b"prepend"));
        let timeout = deadline.saturating_duration_since(Instant::now());
        let is_done = match connection.waiting_on() {
            Some(socket) => {
                !awaits_more || timeout.is_zero() || !interrupt::has_input(&socket, timeout)
            }
            None => timeout.is_zero() && (!awaits_more || events.len() >= MOST_AT_ONCE),
        };
        if is_done {
            return Ok(events);
        }
    }
}

/// Adds an entry, so that the log has one operation for each thing that a client did.
fn add(events: &mut Vec<Event>, mut operation: Operation, is_empty: bool) {
    let follows = |events: &[Event], operation: &Operation, command: &[u8]| {
        last(events).is_some_and(|last| {
            last.words[0] == command
                && last.client == operation.client
                && last.words[1] == operation.words[1]
        })
    };
    // A deletion is logged with no client, right behind the lookup of the client that asked for it.
    if operation.words[0] == b"delete" && operation.client.is_none() {
        let lookup = last(events)
            .filter(|last| last.words[0] == b"get" && last.words[1] == operation.words[1]);
        operation.client = lookup.and_then(|lookup| lookup.client.clone());
    }
    // The server logs a lookup of its own before each change.
    if operation.words[0] != b"get" && follows(events, &operation, b"get") {
        events.pop();
    }
    if operation.words[0] == b"add" {
        // These are the second commands of `stores::send`.
        if is_empty
            && (follows(events, &operation, b"append") || follows(events, &operation, b"prepend"))
        {
            return;
        }
        if follows(events, &operation, b"replace")
            && let Some(Event::Operation(replace)) = events.pop()
        {
            operation.words[0] = b"set".into();
            operation.outcome =
                replace.outcome.filter(|outcome| outcome == "stored").or(operation.outcome);
        }
    }
    events.push(Event::Operation(operation));
}

fn last(events: &[Event]) -> Option<&Operation> {
    match events.last()? {
        Event::Operation(operation) => Some(operation),
        Event::Skipped(_) => None,
    }
}

/// An entry reads `ts=1700000000.123456 gid=2 type=item_get key=a status=found cfd=24`.
/// Our own probes are left out.
fn parse_entry(line: &[u8]) -> Option<Operation> {
    let text = |name| field(line, name).map(String::from_utf8_lossy);
    let command: &[u8] = match field(line, b"type=")? {
        b"item_get" => b"get",
        b"item_store" => field(line, b"cmd=")?,
        b"deleted" => b"delete",
        b"eviction" => b"evict",
        _ => return None,
    };
    // The microseconds may lack their leading zeros.
    let time = text(b"ts=")?;
    let (seconds, micros) = time.split_once('.')?;
    Some(Operation {
        time: Duration::from_secs(seconds.parse::<u32>().ok()?.into())
            + Duration::from_micros(micros.parse().ok()?),
        client: text(b"cfd=").map(|descriptor| format!("fd {descriptor}")),
        database: 0,
        words: vec![command.into(), key_field(line).filter(|key| !key.starts_with(PROBE_PREFIX))?],
        effect: Some(if command == b"get" { Effect::Read } else { Effect::Write }),
        outcome: text(b"status=").map(|status| status.replace('_', " ")),
        greeting: None,
    })
}
