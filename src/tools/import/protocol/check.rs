//! Checks every command of a file against the guards, before any is sent.

use std::mem::take;

use super::reader::next_command;
use crate::backend::guard;
use crate::commands::{Piped, TransactionStep};
use crate::model::{Error, Request, Result, parse};
use crate::render::Progress;
use crate::syntax::quote_if_needed;
use crate::target::Target;
use crate::tools::import::scanner::Scanner;

#[derive(Default)]
pub struct Checked {
    pub commands: u64,
    /// Each kind of destruction in the file, which completes "This will", with its first line.
    pub destroys: Vec<(&'static str, u64)>,
}

pub fn check(mut scanner: Scanner, target: &Target, all_databases: bool) -> Result<Checked> {
    let (mut checked, mut words, mut open_multi) = (Checked::default(), Vec::new(), None);
    let mut progress = Progress::new("checking", None);
    while let Some(line) = next_command(&mut scanner, &mut words)? {
        let command = Piped::new(take(&mut words));
        let at_line =
            |error: Error| error.reworded(|why| format!("{}, line {line}: {why}", scanner.name));
        command.check().map_err(at_line)?;
        if !all_databases {
            check_databases(&command, target.database).map_err(at_line)?;
        }
        if let Some(what) = command.destroys()
            && checked.destroys.iter().all(|(known, _)| *known != what)
        {
            checked.destroys.push((what, line));
        }
        if let Some(step) = command.transaction_step() {
            open_multi = (step == TransactionStep::Open).then_some(line);
        }
        let request = Request::Native(command.native);
        guard::admit(target, &request).map_err(at_line)?;
        checked.commands += 1;
        if checked.commands.is_multiple_of(1000) {
            progress.advance(1000);
        }
        // The next command is read into the same buffers.
        if let Request::Native(native) = request {
            words = native.words;
        }
    }
    match open_multi {
        Some(line) => Err(scanner.error(line, "this `multi` has no `exec`")),
        None => Ok(checked),
    }
}

fn check_databases(command: &Piped, own: u32) -> Result<()> {
    let Some(other) = command.databases().into_iter().find(|number| parse(number) != Some(own))
    else {
        return Ok(());
    };
    let other = quote_if_needed(other);
    Err(Error::refused(format!("this reaches database {other}, and the target is database {own}"))
        .try_this("add --all-databases to let the file choose"))
}
