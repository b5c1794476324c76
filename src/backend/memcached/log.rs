//! Reads the log that `watch` turns on.

use std::time::{Duration, Instant};

use super::dump::{field, key_field};
use super::{Server, wire};
use crate::backend::{Event, Operation};
use crate::model::{Effect, Result, parse};
use crate::net::{Connection, Fault, interrupt};

/// So that one busy node cannot crowd out the others.
const MOST_AT_ONCE: usize = 1000;
/// How long entries are gathered, and a lookup waits for the change that it may belong to.
const GAP: Duration = Duration::from_millis(20);

pub fn start(server: &mut Server) -> Result<()> {
    let mut watch = |line| {
        server.transmit_line(line)?;
        server.link.read(false, |connection| connection.line().map(<[u8]>::to_vec))
    };
    let mut answer = watch("watch fetchers mutations evictions deletions")?;
    // Older servers keep no log of deletions.
    if answer == b"ERROR" {
        answer = watch("watch fetchers mutations evictions")?;
    }
    if answer == b"OK" {
        return Ok(());
    }
    Err(wire::error(&answer)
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
            // The server logs its own lookup before each change, and no client asked for that.
            if !is_lookup(&operation)
                && last_lookup(&events).is_some_and(|lookup| {
                    lookup.client == operation.client && lookup.words[1] == operation.words[1]
                })
            {
                events.pop();
            }
            events.push(Event::Operation(operation));
        }
        let awaits_change = last_lookup(&events).is_some();
        let timeout = deadline.saturating_duration_since(Instant::now());
        let is_done = match connection.waiting_on() {
            Some(socket) => {
                !awaits_change || timeout.is_zero() || !interrupt::has_input(&socket, timeout)
            }
            None => timeout.is_zero() && (!awaits_change || events.len() >= MOST_AT_ONCE),
        };
        if is_done {
            return Ok(events);
        }
    }
}

fn is_lookup(operation: &Operation) -> bool {
    operation.effect == Some(Effect::Read)
}

fn last_lookup(events: &[Event]) -> Option<&Operation> {
    match events.last()? {
        Event::Operation(operation) => is_lookup(operation).then_some(operation),
        Event::Skipped(_) => None,
    }
}

/// An entry reads `ts=1700000000.123456 gid=2 type=item_get key=a status=found cfd=24`.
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
        words: vec![command.into(), key_field(line)?],
        effect: Some(if command == b"get" { Effect::Read } else { Effect::Write }),
        outcome: text(b"status=").map(|status| status.replace('_', " ")),
    })
}
