//! The three ways in: one command, a script and the REPL. Each reads words and calls the engine.

mod arguments;
mod cli;
mod history;
mod lines;
pub mod manual;
mod repl;
mod script;
mod tutorial;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

pub use cli::main;

use crate::commands::Directive;
use crate::engine::{Session, changes_session};
use crate::model::{Bytes, Error, Exit, Result};
use crate::syntax::tokens;

/// Carries out the directives that mean the same in every front end.
fn run_directive(session: &mut Session, directive: Directive, words: &[Bytes]) -> Result<Exit> {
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
        (Directive::History, _) => {
            history::list(&mut session.out, &String::from_utf8_lossy(&words.join(&b' ')))
        }
        (Directive::Exit, _) => Ok(Exit::Done),
        (Directive::Sandbox | Directive::Tutorial, _) => {
            Err(Error::usage("this starts a session of its own")
                .try_this("run it from the shell, after `cachectl`"))
        }
        _ => Err(Error::usage("this command is only for the REPL")),
    }
}

/// Whether the lines after this one would land in the wrong place if it failed.
fn is_vital(line: &[u8]) -> bool {
    tokens(line)
        .map(|token| token.word.bytes)
        .find(|word| !word.eq_ignore_ascii_case(b"call") && !word.iter().all(u8::is_ascii_digit))
        .is_some_and(|name| changes_session(&name))
}
