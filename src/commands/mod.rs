//! The registry: one row per command, from which parsing, guards, help and completion all come.

mod bind;
mod command;
mod directives;
mod options;
mod redis;
mod verbs;

pub use bind::{Arguments, bind};
pub use command::{Action, Answer, Command, Family, Shape};
pub use directives::Directive;
pub use options::{ColorChoice, Opt, Options};

use crate::model::Kind;

/// Every family, in the order that help lists them. The shared verbs come first, as scripts
/// look them up most.
pub fn families() -> impl Iterator<Item = &'static Family> {
    std::iter::once(&verbs::FAMILY).chain(redis::FAMILIES).chain([&directives::FAMILY])
}

pub fn all() -> impl Iterator<Item = &'static Command> {
    families().flat_map(|family| family.commands)
}

/// The command that a line starts with. `second` picks among subcommands such as `config get`.
pub fn find(first: &[u8], second: Option<&[u8]>) -> Option<&'static Command> {
    families()
        .find_map(|family| family.commands.iter().find(|command| command.is_named(first, second)))
}

pub fn available(kind: Kind) -> impl Iterator<Item = &'static Command> {
    all().filter(move |command| command.runs_on(kind))
}

pub fn family_of(command: &Command) -> Option<&'static Family> {
    families().find(|family| family.commands.iter().any(|member| member.name == command.name))
}
