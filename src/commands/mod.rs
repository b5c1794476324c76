//! The registry: one row per command, from which parsing, guards, help and completion all come.

mod bind;
mod command;
mod directives;
pub mod grammar;
mod memcached;
mod options;
mod redis;
mod verbs;

use std::sync::LazyLock;

use foldhash::HashMap;

pub use bind::bind;
pub use command::{Action, Answer, Arguments, Command, Directive, Family};
pub use options::{Opt, Options};
pub use redis::destruction::{Destruction, destruction};
pub use redis::piped::{Piped, TransactionStep};
pub use redis::queries;

use crate::model::{Bytes, Kind};

/// Every family, in the order that help lists them.
pub fn families() -> impl Iterator<Item = &'static Family> {
    std::iter::once(&verbs::FAMILY)
        .chain(redis::FAMILIES.iter().copied())
        .chain([&memcached::FAMILY, &directives::FAMILY])
}

pub fn all() -> impl Iterator<Item = &'static Command> {
    families().flat_map(|family| family.commands.iter())
}

/// The command that a line starts with. `second` picks among subcommands such as `config get`.
pub fn find(first: &[u8], second: Option<&[u8]>) -> Option<&'static Command> {
    static BY_STEM: LazyLock<HashMap<u64, Vec<&Command>>> = LazyLock::new(|| {
        let mut index: HashMap<_, Vec<_>> = HashMap::default();
        for command in all() {
            for name in command.aliases.iter().chain([&command.first_word()]) {
                index.entry(stem(name.as_bytes())).or_default().push(command);
            }
        }
        index
    });
    let is_it = |command: &&Command| command.is_named(first, second);
    // A one-shot of a shared verb never pays for the other families and the index.
    let verb = verbs::FAMILY.commands.iter().find(is_it);
    verb.or_else(|| BY_STEM.get(&stem(first))?.iter().copied().find(is_it))
}

/// The row that tells the guards what these words do, when they are sent as they are.
pub fn row_of(words: &[Bytes]) -> &'static Command {
    let row = words.first().and_then(|name| find(name, words.get(1).map(Vec::as_slice)));
    row.filter(|row| !matches!(row.action, Action::Directive(_))).unwrap_or(&Command::UNKNOWN)
}

/// The start of a name, whatever its case.
fn stem(name: &[u8]) -> u64 {
    name.iter().take(8).fold(0, |stem, byte| stem << 8 | u64::from(byte.to_ascii_lowercase()))
}

pub fn available(kind: Kind) -> impl Iterator<Item = &'static Command> {
    all().filter(move |command| command.runs_on(kind))
}

pub fn family_of(command: &Command) -> Option<&'static Family> {
    families().find(|family| family.commands.iter().any(|member| member.name == command.name))
}
