//! `--help` and the files that are generated from the registry.

mod completions;
mod man;
mod reference;

pub use completions::completions;
pub use man::man_page;
pub use reference::reference;

use itertools::Itertools;

use super::arguments::global_command;
use crate::engine::help::{Page, Parameter, Section, sections};
use crate::model::Kind;
use crate::render::Printer;

type Definitions = &'static [(&'static str, &'static str)];

const FORMS: Definitions = &[
    ("cachectl [TARGET] [OPTIONS] COMMAND [ARG...]", "one command"),
    ("cachectl [TARGET] [OPTIONS]", "the REPL, or a script on stdin"),
    ("cachectl [TARGET] [OPTIONS] run FILE", "a script"),
    ("cachectl sandbox [redis|memcached]", "try it on a throwaway server"),
];

const TARGETS: &str = "A TARGET is a URL such as redis://host:6379/0, rediss://host or memcached://host:11211, or a saved @profile. Without one it is CACHECTL_URL, or else redis://127.0.0.1:6379.";

const NOTATION: &str = "A command is spelled the same after `cachectl`, in the REPL and in a script. In a usage, `[...]` is optional and `<A|B>` is a choice. The examples are lines for the REPL of `cachectl sandbox`. A Redis command that is not listed goes to the server as it is, and `help` asks the server about it.";

const EXIT_CODES: Definitions = &[
    ("0", "done"),
    ("1", "a miss, or the answer is no"),
    ("2", "wrong usage, or refused by a guard"),
    ("3", "an error from the server, or with a local file"),
    ("4", "no connection, or an incomplete result"),
    ("130", "interrupted"),
];

/// The text of `cachectl --help`.
pub fn overview() -> String {
    let mut page = Page::new(Printer::stdout().ok().and_then(|out| out.width()));
    page.paragraph(env!("CARGO_PKG_DESCRIPTION"));
    page.heading("Usage");
    page.columns(FORMS.iter().copied());
    page.paragraph(TARGETS);
    let is_listed = |section: &&Section| section.only_on() != Some(Kind::Redis);
    page.index("Commands", sections().iter().filter(is_listed));
    page.paragraph("Every Redis command works too. `cachectl help` lists them by family, and `cachectl help COMMAND` explains one.");
    for (heading, options) in global_options() {
        page.parameters(&heading, &options);
    }
    let codes = EXIT_CODES.iter().map(|(code, meaning)| format!("{code} {meaning}")).join("; ");
    page.paragraph(&format!("Exit codes: {codes}."));
    page.finish()
}

/// The options that stand before a command, under their headings.
fn global_options() -> Vec<(String, Vec<Parameter>)> {
    let all = Parameter::all_of(global_command());
    let groups = all.chunk_by(|one, next| one.heading == next.heading);
    groups.map(|group| (group[0].heading.clone(), group.into())).collect()
}
