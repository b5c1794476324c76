//! The command reference, in Markdown.

use itertools::Itertools;

use super::{NOTATION, global_options};
use crate::engine::help::{Entry, Parameter, sections};
use crate::model::Kind;

const NOTICE: &str =
    "<!-- Generated from the registry by `UPDATE_GENERATED=1 cargo test --test cli manual`. -->";

pub fn reference() -> String {
    let sections = sections();
    let contents = sections.iter().map(|section| {
        let names = section.entries.iter().map(|entry| format!("`{}`", entry.name)).join(", ");
        [format!("[{}](#{})", section.title, section.topic()), names]
    });
    let mut blocks = vec![NOTICE.into(), "# Command reference".into(), NOTATION.into()];
    blocks.push(table(["Family", "Commands"], contents));
    blocks.push("## Options".into());
    blocks.push(
        "These stand before the command. Those for output and guards may also follow its name."
            .into(),
    );
    for (heading, options) in global_options() {
        blocks.extend([format!("### {heading}"), parameters(&options)]);
    }
    for section in &sections {
        blocks.push(format!("## {}", section.title));
        let backend = section.only_on();
        blocks.extend(backend.map(|kind| format!("Only on {kind}.")));
        blocks.extend(section.entries.iter().flat_map(|entry| describe(entry, backend)));
    }
    blocks.join("\n\n") + "\n"
}

fn describe(entry: &Entry, backend: Option<Kind>) -> Vec<String> {
    let mut blocks = vec![format!("### {}", entry.name), format!("`{}`", entry.synopsis())];
    blocks.extend([entry.lead(backend)].iter().chain(&entry.notes).map(|text| prose(text)));
    blocks.extend((!entry.parameters.is_empty()).then(|| parameters(&entry.parameters)));
    if !entry.examples.is_empty() {
        blocks.push(format!("```text\n{}\n```", entry.examples.join("\n")));
    }
    blocks
}

fn parameters(parameters: &[Parameter]) -> String {
    let rows = parameters
        .iter()
        .map(|parameter| [format!("`{}`", parameter.label), prose(&parameter.help)]);
    table(["Option", "Meaning"], rows)
}

fn table([left, right]: [&str; 2], rows: impl Iterator<Item = [String; 2]>) -> String {
    let rows = rows
        .map(|cells| format!("\n| {} |", cells.map(|cell| cell.replace('|', "\\|")).join(" | ")));
    format!("| {left} | {right} |\n|---|---|{}", rows.collect::<String>())
}

/// Help text with nothing but its code spans left for Markdown to act on.
fn prose(text: &str) -> String {
    let mut parts = text.split('`').enumerate().map(|(index, part)| match index % 2 {
        0 => part.replace('\\', "\\\\").replace('*', "\\*").replace('<', "\\<").replace('~', "\\~"),
        _ => part.into(),
    });
    parts.join("`")
}
