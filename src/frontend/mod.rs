//! The three ways in: one command, a script and the REPL. Each reads words and calls the engine.

mod arguments;
mod cli;
mod lines;
pub mod manual;
mod repl;
mod script;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

pub use cli::main;

use crate::commands::Directive;
use crate::engine::Session;
use crate::model::{Bytes, Error, Exit, Result};

/// Carries out the directives that mean the same in every front end.
fn obey(session: &mut Session, directive: Directive, words: &[Bytes]) -> Result<Exit> {
    match (directive, words) {
        (Directive::Run, [path]) if session.line.is_none() => {
            script::run(session, OsStr::from_bytes(path).as_ref(), script::Settings::default())
        }
        (Directive::Run, _) => Err(Error::usage("a script cannot run another script")),
        (Directive::Completions, [shell]) => session
            .out
            .print_text(&manual::completions(&String::from_utf8_lossy(shell))?)
            .map(|()| Exit::Done),
        (Directive::Completions, _) => {
            Err(Error::usage("`completions` takes the name of one shell"))
        }
        (Directive::Exit, _) => Ok(Exit::Done),
        (Directive::Sandbox | Directive::Tutorial, _) => {
            Err(Error::usage("this starts a session of its own")
                .try_this("run it from the shell, after `cachectl`"))
        }
        _ => Err(Error::usage("this command is only for the REPL")),
    }
}
