//! The ways in: one command, a script, the REPL and the browser. Each reads words and calls the engine.

mod arguments;
mod browse;
mod cli;
mod directives;
mod history;
mod lines;
pub mod manual;
mod misplaced_flags;

mod repl;
mod script;
mod tutorial;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

pub use cli::main;

use crate::commands::Directive;
use crate::engine::{Flow, Session};
use crate::model::{Bytes, Exit, Result};
use crate::syntax::Word;

/// Carries out a line that is no part of a script, and flushes its output.
fn run_line(session: &mut Session, words: Result<Vec<Word>>) -> Result<Exit> {
    match session.execute(words)? {
        Flow::Done(exit) => Ok(exit),
        Flow::Front(directive, words) => run_directive(session, directive, &words),
    }
}

/// Carries out a directive outside a script, and flushes its output.
fn run_directive(session: &mut Session, directive: Directive, words: &[Bytes]) -> Result<Exit> {
    let exit = match (directive, words) {
        (Directive::Run, [path]) => {
            script::run(session, OsStr::from_bytes(path).as_ref(), script::Settings::default())
        }
        _ => directives::run(&mut session.out, directive, words),
    }?;
    session.out.flush().map(|()| exit)
}
