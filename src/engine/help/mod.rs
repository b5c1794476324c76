//! The text of `help`.

mod catalog;
mod page;
mod parameter;
mod server;

pub use catalog::{Entry, Section, sections};
pub use page::Page;
pub use parameter::{FILE, Parameter};
pub use server::ask_server;

use super::explain;
use super::remote::Remote;
use crate::commands::{Command, Opt};
use crate::model::{Kind, Result};
use crate::render::Printer;

/// The topic that lists the options of every command.
pub const OPTIONS: &str = "options";

/// Prints the list of commands, or the help for `topic`.
pub(super) fn print(topic: &str, remote: &Remote, out: &mut Printer) -> Result<()> {
    let (kind, topic) = (remote.client.target().kind, topic.to_lowercase());
    // Help is for people in every format, and only colour that was asked for belongs in a pipe.
    colored::control::set_override(out.style().color);
    let mut page = Page::new(out.width());
    match &*topic {
        "" | "-h" => index(&mut page, kind),
        OPTIONS => page.parameters("Options of every command", &Parameter::of_options(Opt::COMMON)),
        _ => explain_topic(&mut page, &topic, remote)?,
    }
    out.print_text(&page.finish())
}

fn explain_topic(page: &mut Page, topic: &str, remote: &Remote) -> Result<()> {
    let (kind, sections) = (remote.client.target().kind, sections());
    let name = topic.split(' ').next().unwrap_or_default();
    let unknown = || explain::unknown_command(topic.as_bytes(), kind);
    let mut found = about(topic, sections.iter().flat_map(|section| &section.entries));
    if found.is_empty() {
        if let Some(section) = sections.iter().find(|section| is_titled(section, topic)) {
            family(page, section, kind);
            return Ok(());
        }
        remote.state.ensure_open()?;
        let described =
            ask_server(&mut remote.client.reopen(), name.as_bytes()).map_err(|error| {
                unknown().reworded(|why| format!("{why}, and asking the server failed: {error}"))
            })?;
        found = about(topic, &described);
    }
    match found.first() {
        None => return Err(unknown()),
        Some(first) if first.name.len() > topic.len() && first.name.contains(' ') => {
            page.summaries(name, &found);
        }
        Some(_) => found.iter().for_each(|entry| page.entry(entry, kind)),
    }
    Ok(())
}

fn index(page: &mut Page, kind: Kind) {
    let mut sections = sections();
    for section in &mut sections {
        section.entries.retain(|entry| entry.only_on.is_none_or(|only| only == kind));
    }
    sections.retain(|section| !section.entries.is_empty());
    page.index(&format!("Commands for {kind}"), &sections);
    page.paragraph("`help COMMAND` explains one. `help session` or `help what is wrong` sums up a row, and `help options` lists the options of every command.");
    if Command::UNKNOWN.runs_on(kind) {
        page.paragraph(
            "Any other command goes to the server as it is, and `help` asks the server about it.",
        );
    }
}

fn family(page: &mut Page, section: &Section, kind: Kind) {
    page.summaries(section.title, &section.entries);
    if let Some(other) = section.only_on().filter(|only| *only != kind) {
        page.paragraph(&format!("These are only on {other}."));
    }
    if ["Strings", "Keyspace"].contains(&section.title) {
        page.paragraph(
            "`get`, `set`, `delete`, `expire` and the like are under `help both-backends`.",
        );
    }
    page.paragraph("`help COMMAND` gives the usage and examples of one.");
}

/// The forms of the command that `topic` starts with, or all its subcommands if it names none.
fn about<'a>(topic: &str, entries: impl IntoIterator<Item = &'a Entry>) -> Vec<Entry> {
    let starts = |name: &str| {
        topic.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    };
    let is_meant = |entry: &&Entry| {
        starts(&entry.name)
            || entry.first_word() == topic
            || entry.aliases.iter().any(|alias| starts(alias))
    };
    entries.into_iter().filter(is_meant).cloned().collect()
}

/// Takes `sorted sets`, `sorted-set` and redis-cli's `@sorted_set` alike.
fn is_titled(section: &Section, topic: &str) -> bool {
    let topic = if topic == "@generic" { "keyspace" } else { topic };
    let letters = |text: &str| text.replace(|character: char| !character.is_alphanumeric(), "");
    letters(&section.topic())
        .strip_prefix(&letters(topic))
        .is_some_and(|rest| ["", "s", "es"].contains(&rest))
}
