//! The interactive prompt.

mod candidates;
mod complete;
mod helper;
mod history_filter;
mod input;
mod line_analysis;
mod name_scan;
mod pipe;
mod prompt;
mod server_names;
mod signature;

use std::collections::VecDeque;
use std::ops::ControlFlow;

pub use complete::complete;
use input::Input;
use line_analysis::{LineAnalysis, words_of};
pub use prompt::Prompt;
pub use server_names::ServerNames;

use super::{browse, run_directive};
use crate::commands::Directive;
use crate::engine::{Flow, Session, Status, is_vital, switch};
use crate::model::{Bytes, Error, ErrorKind, Exit, Result};
use crate::net::interrupt;
use crate::render::{Pager, message};
use crate::signals;
use crate::syntax::{escape_controls, split};
use crate::target::Origin;

/// Moves the cursor home, and erases the screen.
const CLEAR: &str = "\x1b[H\x1b[2J";

pub fn run(session: &mut Session) -> Result<Exit> {
    let mut repl = Repl::start(session)?;
    match repl.session.check_connection() {
        Err(error) => report(&error),
        Ok(()) if repl.session.target().origin == Origin::Sandbox => {
            message::note(
                "A throwaway server with sample data. Try `browse`, `analyze` or `help`.",
            );
        }
        Ok(()) => message::note("`help` lists the commands, Tab completes, Ctrl-D leaves."),
    }
    while let Some(line) = repl.next_line()? {
        if repl.run_line(&line).is_break() {
            break;
        }
    }
    if repl.session.status() == Status::InTransaction {
        message::note("The open transaction was dropped, so its commands did not run.");
    }
    Ok(Exit::Done)
}

pub struct Repl<'a> {
    pub session: &'a mut Session,
    input: Input,
    /// The lines of a pasted block that have yet to run.
    pasted: VecDeque<String>,
    wants_pager: bool,
}

/// The command that a line ran, and how it ended.
pub struct LineOutcome {
    /// Its command's name in the registry, whatever alias was typed.
    pub name: &'static str,
    pub writes: bool,
    pub exit: Exit,
}

impl<'a> Repl<'a> {
    pub fn start(session: &'a mut Session) -> Result<Self> {
        signals::save_terminal();
        // The sandbox catches them itself, to stop its server first.
        if session.target().origin != Origin::Sandbox {
            signals::catch();
        }
        session.make_interactive();
        let input = Input::new(session.target().kind)?;
        Ok(Self { session, input, pasted: VecDeque::new(), wants_pager: true })
    }

    /// The next line that holds a command, typed or pasted; `None` at the end of input.
    pub fn next_line(&mut self) -> Result<Option<String>> {
        // The last line's own options must not colour the prompt.
        self.session.use_style(None);
        interrupt::clear();
        while self.pasted.is_empty() {
            let Some(text) = self.input.read(self.session)? else { return Ok(None) };
            // On a terminal too simple for the editor, Ctrl-C at the prompt is a signal.
            interrupt::clear();
            let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}'));
            let commands =
                lines.filter(|line| !split(line.as_bytes()).is_ok_and(|words| words.is_empty()));
            self.pasted = commands.map(String::from).collect();
            if self.pasted.len() == 1 {
                return Ok(self.pasted.pop_front());
            }
        }
        let line = self.pasted.pop_front();
        // Each reply of a block stands under its own line.
        let shown = escape_controls(line.as_deref().unwrap_or_default().as_bytes());
        message::note(&(Prompt::of(self.session).plain + &shown));
        Ok(line)
    }

    /// Carries out a line and shows its error, if any. It breaks when the REPL is to end.
    pub fn run_line(&mut self, line: &str) -> ControlFlow<(), LineOutcome> {
        let pipe = pipe::find(line, self.session);
        let line = pipe.map_or(line, |(command, _)| command);
        let words = words_of(line);
        let analysis = LineAnalysis::of(&words, self.session.target().kind, &|_| Vec::new());
        // A pager would hold up the rest of a pasted block.
        self.session.out.pager =
            Pager::from_environment().filter(|_| self.wants_pager && self.pasted.is_empty());
        let flow = match pipe {
            Some((_, shell_line)) => pipe::run(self.session, line, shell_line).map(Flow::Done),
            None => self.session.execute(split(line.as_bytes())),
        };
        let result = match flow {
            Ok(Flow::Front(Directive::Exit, _)) => return ControlFlow::Break(()),
            Ok(Flow::Front(Directive::Clear, _)) => {
                let out = &mut self.session.out;
                out.print_text(if out.is_terminal() { CLEAR } else { "" }).map(|()| Exit::Done)
            }
            Ok(Flow::Front(Directive::Pager, words)) => self.switch_pager(&words),
            Ok(Flow::Front(Directive::Browse, words)) => {
                self.forget_keys();
                browse::run(self.session, &words)
            }
            Ok(Flow::Front(directive, words)) => run_directive(self.session, directive, &words),
            Ok(Flow::Done(exit)) => Ok(exit),
            Err(error) => Err(error),
        };
        self.session.out.pager = None;
        let result = result.and_then(|exit| self.session.out.flush().map(|()| exit));
        let (exit, was_refused) = match result {
            Ok(exit) => (exit, false),
            Err(error) if error.kind() == ErrorKind::ClosedPipe => return ControlFlow::Break(()),
            Err(error) => {
                report(&error);
                (error.exit(), error.kind() == ErrorKind::Refused)
            }
        };
        let is_disconnected = matches!(self.session.status(), Status::Lost | Status::Closed);
        if interrupt::requested()
            || exit >= Exit::Usage && (was_refused || is_disconnected || is_vital(line.as_bytes()))
        {
            self.drop_pasted_lines();
        }
        interrupt::clear();
        self.input.server_names().apply_line(&words, &analysis, exit);
        ControlFlow::Continue(LineOutcome { name: analysis.name, writes: analysis.writes, exit })
    }

    /// For when another connection has changed keys.
    pub fn forget_keys(&mut self) {
        *self.input.server_names() = ServerNames::default();
    }

    pub fn drop_pasted_lines(&mut self) {
        match std::mem::take(&mut self.pasted).len() {
            0 => {}
            1 => message::note("The pasted block stopped here; its last line was not run."),
            left => message::note(&format!(
                "The pasted block stopped here; its last {left} lines were not run."
            )),
        }
    }

    fn switch_pager(&mut self, words: &[Bytes]) -> Result<Exit> {
        let word =
            (!words.is_empty()).then(|| String::from_utf8_lossy(&words.join(&b' ')).into_owned());
        self.wants_pager = switch("Paging", self.wants_pager, word.as_deref())?;
        Ok(Exit::Done)
    }
}

fn report(error: &Error) {
    if error.kind() == ErrorKind::Interrupted {
        // The terminal has echoed ^C, which is enough unless the error says more.
        message::note("");
        if *error == Error::interrupted() {
            return;
        }
    }
    message::error(error, None);
}
