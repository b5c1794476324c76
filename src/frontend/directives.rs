//! The directives that mean the same in every front end.

use super::{history, manual};
use crate::commands::Directive;
use crate::model::{Bytes, Error, Exit, Result};
use crate::render::Printer;

pub fn run(out: &mut Printer, directive: Directive, words: &[Bytes]) -> Result<Exit> {
    match (directive, words) {
        (Directive::Run, _) => Err(Error::usage("a script cannot run another script")),
        (Directive::Browse, _) => {
            Err(Error::usage("`browse` needs a terminal, so it cannot be in a script"))
        }
        (Directive::Completions, [shell]) => out
            .print_text(&manual::completions(&String::from_utf8_lossy(shell))?)
            .map(|()| Exit::Done),
        (Directive::Completions, _) => {
            Err(Error::usage("`completions` takes the name of one shell"))
        }
        (Directive::History, _) => history::list(out, &String::from_utf8_lossy(&words.join(&b' '))),
        (Directive::Exit, _) => Ok(Exit::Done),
        (Directive::Sandbox | Directive::Tutorial, _) => {
            Err(Error::usage("this starts a session of its own")
                .try_this("run it from the shell, after `cachectl`"))
        }
        _ => Err(Error::usage("this command is only for the REPL")),
    }
}
