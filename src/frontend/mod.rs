//! The three ways in: one command, a script and the REPL. Each reads words and calls the engine.

mod arguments;
mod cli;
mod directives;
mod history;
mod lines;
pub mod manual;
mod misplaced_flags;
mod option_info;
mod repl;
mod script;
mod tutorial;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

pub use cli::main;

use crate::commands::Directive;
use crate::engine::Session;
use crate::model::{Bytes, Exit, Result};

/// Carries out a directive outside a script.
fn run_directive(session: &mut Session, directive: Directive, words: &[Bytes]) -> Result<Exit> {
    match (directive, words) {
        (Directive::Run, [path]) => {
            script::run(session, OsStr::from_bytes(path).as_ref(), script::Settings::default())
        }
        _ => directives::run(&mut session.out, directive, words),
    }
}
