//! Reads the lines of MONITOR.

use std::time::Duration;

use super::{activity, resp};
use crate::backend::{Event, Greeting, Operation};
use crate::model::{Bytes, Reply};
use crate::net::{Connection, Fault};
use crate::syntax::split;

/// So that one busy node cannot crowd out the others.
const MOST_AT_ONCE: usize = 1000;

/// One line, and those that have arrived behind it.
pub fn read(connection: &mut Connection) -> Result<Vec<Event>, Fault> {
    let mut events = Vec::new();
    while events.is_empty() || events.len() < MOST_AT_ONCE && connection.waiting_on().is_none() {
        let line = match resp::read(connection)? {
            Reply::Error(error) => error.message().into(),
            other => other.into_bytes().unwrap_or_default(),
        };
        events.push(Event::Operation(parse(&line).ok_or_else(|| Fault::garbled(&line))?));
    }
    Ok(events)
}

/// A line reads `1700000000.123456 [0 127.0.0.1:50000] "get" "key"`.
fn parse(line: &[u8]) -> Option<Operation> {
    let (time, rest) = str::from_utf8(line).ok()?.split_once(" [")?;
    let (source, words) = rest.split_at(rest.find("] \"")?);
    let (database, client) = source.split_once(' ')?;
    let words = split(&words.as_bytes()[2..]).ok()?;
    let words: Vec<_> = words.into_iter().map(|word| word.bytes).collect();
    Some(Operation {
        time: Duration::try_from_secs_f64(time.parse().ok()?).ok()?,
        client: Some(client.into()),
        // Kvrocks has no databases, and puts a namespace here.
        database: database.parse().unwrap_or(0),
        greeting: greeting(&words, client),
        words,
        effect: None,
        outcome: None,
    })
}

fn greeting(words: &[Bytes], client: &str) -> Option<Greeting> {
    if !words.first()?.eq_ignore_ascii_case(b"hello") {
        return None;
    }
    // All clients of a Unix socket have the same name here.
    let is_own = activity::is_own_greeting(words) && !client.starts_with("unix:");
    Some(if is_own { Greeting::Own } else { Greeting::Other })
}
