//! Help for commands outside the registry, from the server's `COMMAND DOCS`.

use itertools::Itertools;

use super::Entry;
use super::parameter::notation;
use crate::backend::Client;
use crate::commands::queries;
use crate::model::{Reply, Result};
use crate::syntax::{escape, is_unsafe};

/// What the server says of the command `name`: one entry, or one for each of its subcommands.
/// It costs one round trip, and is empty for a command that the server does not have.
pub fn ask_server(backend: &mut Client, name: &[u8]) -> Result<Vec<Entry>> {
    if !backend.capabilities().native_commands {
        return Ok(Vec::new());
    }
    Ok(entries(&backend.call(queries::docs(name))?))
}

fn entries(docs_by_name: &Reply) -> Vec<Entry> {
    let commands = docs_by_name.items().unwrap_or_default().iter().tuples();
    let described = commands.flat_map(|(name, docs): (_, &Reply)| {
        docs.field("subcommands").map_or_else(|| vec![entry(name, docs)], entries)
    });
    described.collect()
}

fn entry(name: &Reply, docs: &Reply) -> Entry {
    let fact =
        |name, label| Some(format!("{label}{}.", text(docs.field(name)?)?.trim_end_matches('.')));
    let facts = [
        fact("since", "Since version "),
        fact("complexity", "Cost: "),
        fact("replaced_by", "Replaced by "),
        Some("This help comes from the server.".into()),
    ];
    Entry {
        name: text(name).unwrap_or_default().to_lowercase().replace('|', " "),
        usage: joined(docs, " "),
        summary: docs.field("summary").and_then(text).unwrap_or("It has no description".into()),
        notes: vec![facts.into_iter().flatten().join(" ")],
        ..Entry::default()
    }
}

fn joined(parent: &Reply, separator: &str) -> String {
    let arguments = parent.field("arguments").and_then(Reply::items).unwrap_or_default();
    arguments.iter().map(usage).join(separator)
}

/// One argument in the notation of the registry.
fn usage(argument: &Reply) -> String {
    let field = |name| argument.field(name).and_then(text);
    let flags = argument.field("flags").and_then(Reply::items).unwrap_or_default();
    let has = |flag: &str| flags.iter().any(|set| set.as_bytes() == Some(flag.as_bytes()));
    let token = field("token");
    let value = match field("type").as_deref() {
        Some("pure-token") => String::new(),
        Some("block") => joined(argument, " "),
        Some("oneof") if has("optional") && token.is_none() => joined(argument, "|"),
        Some("oneof") => format!("<{}>", joined(argument, "|")),
        _ => field("display_text").or(field("name")).unwrap_or_default().to_lowercase(),
    };
    let once = format!("{} {value}", token.unwrap_or_default()).trim().to_owned();
    let again = if has("multiple_token") || value.is_empty() { &once } else { &value };
    notation(&once, has("multiple").then_some(again), !has("optional"))
}

fn text(reply: &Reply) -> Option<String> {
    reply.as_bytes().map(|bytes| escape(bytes, is_unsafe))
}
