//! Turns what the server says about itself into maps and tables.

use std::borrow::Cow;

use itertools::Itertools;

use super::shapes::{each, map, measured, name, number, rows, unchanged};
use crate::model::{Column, Priority, Reply, Request, Table, Unit};
use crate::syntax::as_argument;

/// Of the forty or so fields of `CLIENT LIST`, these come first.
const CLIENT_FACTS: [&str; 9] = ["id", "addr", "name", "user", "db", "age", "idle", "flags", "cmd"];

/// A list that alternates between names and values.
pub fn properties(reply: Reply, _: &Request) -> Reply {
    map(reply, [("name", name), ("value", name)])
}

/// A list of `properties` as rows, with a column for every name.
pub fn records(reply: Reply, _: &Request) -> Reply {
    let is_record = |item: &Reply| item.items().is_some_and(|cells| cells.len() % 2 == 0);
    let records = match reply {
        Reply::List(records) if !records.is_empty() && records.iter().all(is_record) => records,
        other => return other,
    };
    let titles = records.iter().filter_map(Reply::items).flat_map(|cells| cells.iter().step_by(2));
    let titles = titles.map(|title| String::from_utf8_lossy(title.as_bytes().unwrap_or_default()));
    let columns: Vec<_> = titles.unique().map(Cow::into_owned).collect();
    let cells = records.iter().flat_map(|record| {
        columns.iter().map(|title| name(record.field(title).cloned().unwrap_or_default()))
    });
    let cells = cells.collect();
    let columns = columns.into_iter().map(Column::new).collect();
    Reply::Rows(Box::new(Table { columns, cells }))
}

/// Lines of `name:value`, under headings that are left out.
pub fn info(reply: Reply, _: &Request) -> Reply {
    let Some(report) = prose(&reply) else { return reply };
    let facts = report.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        // Each module has a line named `module`, and the names in a map must differ.
        let module = line.strip_prefix("module:name=").and_then(|rest| rest.split_once(','));
        let (fact, value) = match module {
            Some((module, details)) => (format!("module_{module}"), details),
            None => line.split_once(':').map(|(fact, value)| (fact.into(), value))?,
        };
        let is_hash = fact.ends_with("_id") && fact != "process_id"
            || fact.contains("sha1")
            || fact.contains("replid");
        Some([
            Reply::text(fact),
            if is_hash { Reply::text(value) } else { number(Reply::text(value)) },
        ])
    });
    Reply::map(["name", "value"], facts.flatten().collect())
}

pub fn clients(reply: Reply, request: &Request) -> Reply {
    let Some(report) = prose(&reply) else { return reply };
    let mut clients = records(Reply::List(report.lines().map(client_facts).collect()), request);
    if let Reply::Rows(table) = &mut clients {
        for column in &mut table.columns {
            column.priority = match &*column.name {
                "addr" | "cmd" | "omem" => Priority::High,
                "name" | "age" | "idle" => Priority::Normal,
                _ => Priority::Low,
            };
        }
    }
    clients
}

pub fn client(reply: Reply, _: &Request) -> Reply {
    prose(&reply).map(|line| client_facts(&line)).unwrap_or(reply)
}

fn client_facts(line: &str) -> Reply {
    let mut facts: Vec<_> =
        line.split_whitespace().filter_map(|fact| fact.split_once('=')).collect();
    facts.sort_by_key(|(fact, _)| {
        CLIENT_FACTS.iter().position(|lead| lead == fact).unwrap_or(usize::MAX)
    });
    Reply::record(facts.into_iter().map(|(fact, value)| {
        let value = Reply::text(value);
        let value = match fact {
            "name" | "user" | "lib-name" | "lib-ver" => value,
            "age" | "idle" => measured(value, Unit::Seconds),
            "tot-mem" => measured(value, Unit::Bytes),
            _ => number(value),
        };
        (fact, value)
    }))
}

pub fn slow_commands(reply: Reply, _: &Request) -> Reply {
    let line = |words: Reply| {
        let words = words.items().unwrap_or_default().iter().filter_map(Reply::as_bytes);
        Reply::text(words.map(as_argument).join(" "))
    };
    rows(
        reply,
        &[
            ("id", unchanged),
            ("time", |time| measured(time, Unit::UnixSeconds)),
            ("duration", |duration| measured(duration, Unit::Micros)),
            ("command", line),
            ("client", name),
            ("name", name),
        ],
    )
}

/// `properties` whose values are numbers, or further such lists.
pub fn figures(reply: Reply) -> Reply {
    match reply.items() {
        Some(_) => map(reply, [("name", name), ("value", figures)]),
        None => number(reply),
    }
}

pub fn handshake(reply: Reply, request: &Request) -> Reply {
    each(properties(reply, request), |value| records(value, request))
}

/// The text of a report, which a status such as `QUEUED` is not.
fn prose(reply: &Reply) -> Option<Cow<'_, str>> {
    reply.as_bytes().filter(|_| !matches!(reply, Reply::Status(_))).map(String::from_utf8_lossy)
}
