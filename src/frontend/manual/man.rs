//! The man page.

use roff::{Roff, bold, line_break, roman};

use super::{Definitions, EXIT_CODES, FORMS, NOTATION, TARGETS, global_options};
use crate::engine::help::{Entry, Parameter, sections};

const ENVIRONMENT: Definitions = &[
    ("CACHECTL_URL", "the target, when the command line names none"),
    ("CACHECTL_PASSWORD", "the password, kept out of the process list"),
    ("REDISCLI_AUTH", "the password for Redis, when CACHECTL_PASSWORD is not set"),
    ("CACHECTL_SENTINEL_PASSWORD", "the sentinels' own password"),
    ("CACHECTL_CONFIG", "the file that holds the profiles"),
    ("NO_COLOR", "turns colour off"),
];

pub fn man_page() -> String {
    let mut page = Roff::new();
    page.control("TH", ["CACHECTL", "1", "\"\"", concat!("cachectl ", env!("CARGO_PKG_VERSION"))]);
    page.control("ad", ["l"]).control("nh", []);
    page.control("SH", ["NAME"])
        .text([roman(concat!("cachectl - ", env!("CARGO_PKG_DESCRIPTION")))]);
    definitions(page.control("SH", ["SYNOPSIS"]), FORMS.iter().copied());
    page.control("SH", ["DESCRIPTION"]).text([roman(TARGETS)]);
    page.control("SH", ["OPTIONS"]);
    for (heading, options) in global_options() {
        parameters(page.control("SS", [&*heading]), &options);
    }
    definitions(page.control("SH", ["EXIT STATUS"]), EXIT_CODES.iter().copied());
    definitions(page.control("SH", ["ENVIRONMENT"]), ENVIRONMENT.iter().copied());
    page.control("SH", ["COMMANDS"]).text([roman(NOTATION)]);
    for section in sections() {
        page.control("SS", [section.title]);
        section.entries.iter().for_each(|entry| describe(&mut page, entry));
    }
    // The first line tells man that the text is UTF-8.
    format!(".\\\" -*- coding: UTF-8 -*-\n{}", page.render())
}

fn describe(page: &mut Roff, entry: &Entry) {
    page.control("TP", []).text([bold(&entry.name), roman(format!(" {}", entry.usage).trim_end())]);
    page.text([roman(entry.lead(None))]);
    for note in &entry.notes {
        page.text([roman(note)]);
    }
    if !entry.parameters.is_empty() {
        parameters(page.control("RS", []), &entry.parameters);
        page.control("RE", []).control("IP", []);
    }
    for line in entry.examples.iter().flat_map(|example| example.lines()) {
        page.text([line_break(), roman(format!("> {line}"))]);
    }
}

fn parameters(page: &mut Roff, parameters: &[Parameter]) {
    definitions(page, parameters.iter().map(|parameter| (&*parameter.label, &*parameter.help)));
}

fn definitions<'a>(page: &mut Roff, terms: impl Iterator<Item = (&'a str, &'a str)>) {
    for (term, meaning) in terms {
        page.control("TP", []).text([bold(term)]).text([roman(meaning)]);
    }
}
