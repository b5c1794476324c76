//! Checks every command of a file against the guards, before any is sent.

use std::mem::take;

use super::reader::next_command;
use crate::backend::guard;
use crate::commands::{self, Action, Command, Destruction};
use crate::model::{Bytes, Effect, Error, Native, Request, Result, parse};
use crate::render::Progress;
use crate::syntax::quote_if_needed;
use crate::target::Target;
use crate::tools::import::scanner::Scanner;

/// After these the server would not answer each command once.
const UNANSWERED: &[&str] = &["client reply", "sync", "psync", "quit"];

#[derive(Default)]
pub struct Checked {
    pub commands: u64,
    /// Each kind of destruction in the file, which completes "This will", with its first line.
    pub destroys: Vec<(&'static str, u64)>,
}

/// The row of a command that Redis runs, which says what the command does to which keys.
pub fn row_of(words: &[Bytes]) -> &'static Command {
    commands::find(&words[0], words.get(1).map(Vec::as_slice))
        .filter(|command| !matches!(command.action, Action::Directive(_)))
        .unwrap_or(&Command::UNKNOWN)
}

pub fn check(mut scanner: Scanner, target: &Target, all_databases: bool) -> Result<Checked> {
    let (mut checked, mut words, mut open_multi) = (Checked::default(), Vec::new(), None);
    let mut progress = Progress::new("checking", None);
    while let Some(line) = next_command(&mut scanner, &mut words)? {
        let row = row_of(&words);
        let request = Request::Native(Native { words: take(&mut words), info: row.info });
        let at_line =
            |error: Error| error.reworded(|why| format!("{}, line {line}: {why}", scanner.name));
        guard::admit(target, &request).map_err(at_line)?;
        let Request::Native(native) = request else { continue };
        check_form(&native, row, target, all_databases).map_err(at_line)?;
        let by_words = || match commands::destruction(&native)? {
            Destruction::Certain(what) => Some(what),
            Destruction::MemoryLimit(_) => Some("change the memory limit, which may evict keys"),
        };
        if let Some(what) = row.confirm_text.or_else(by_words)
            && checked.destroys.iter().all(|(known, _)| *known != what)
        {
            checked.destroys.push((what, line));
        }
        match row.name {
            "multi" => open_multi = Some(line),
            "exec" | "discard" => open_multi = None,
            _ => {}
        }
        checked.commands += 1;
        if checked.commands.is_multiple_of(1000) {
            progress.advance(1000);
        }
        words = native.words;
    }
    match open_multi {
        Some(line) => Err(scanner.error(line, "this `multi` has no `exec`")),
        None => Ok(checked),
    }
}

fn check_form(native: &Native, row: &Command, target: &Target, all_databases: bool) -> Result<()> {
    let name = || quote_if_needed(&native.words[0]);
    if row.info.effect == Effect::Feed || native.is_any(UNANSWERED) {
        return Err(Error::usage(format!("`{}` would stop the replies to later commands", name())));
    }
    if matches!(row.action, Action::Native) && native.words.len() <= row.required {
        return Err(row.wrong_arity());
    }
    let selected = native.words.get(1).filter(|_| row.name == "select");
    match selected.filter(|number| !all_databases && parse(number) != Some(target.database)) {
        Some(number) => Err(Error::refused(format!(
            "this selects database {}, and the target is database {}",
            quote_if_needed(number),
            target.database
        ))
        .try_this("add --all-databases to let the file choose")),
        None => Ok(()),
    }
}
