//! The interactive prompt.

use rustyline::error::ReadlineError;

use super::obey;
use crate::commands::Directive;
use crate::engine::{Flow, Session};
use crate::model::{Error, ErrorKind, Exit, Result};
use crate::net::interrupt;
use crate::render::message;
use crate::syntax::split;
use crate::tools::Stdin;

pub fn run(session: &mut Session) -> Result<Exit> {
    let failed = |error: ReadlineError| {
        Error::new(ErrorKind::Local, format!("cannot use the terminal: {error}"))
    };
    let mut editor = rustyline::DefaultEditor::new().map_err(failed)?;
    (session.stdin, session.one_line) = (Stdin::HoldsCommands, !session.out.is_terminal());
    if let Err(error) = session.check_connection() {
        message::error(&error, None);
    }
    loop {
        let words = match editor.readline(&format!("{}> ", session.target())) {
            Ok(line) => split(line.as_bytes()),
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(Exit::Done),
            Err(error) => return Err(failed(error)),
        };
        if words.as_ref().is_ok_and(Vec::is_empty) {
            continue;
        }
        let result = match session.execute(words) {
            Ok(Flow::Front(Directive::Exit, _)) => return Ok(Exit::Done),
            Ok(Flow::Front(directive, words)) => {
                obey(session, directive, &words).and_then(|_| session.out.flush())
            }
            other => other.map(drop),
        };
        if let Err(error) = result {
            message::error(&error, None);
        }
        interrupt::clear();
    }
}
