//! `READ | SHELL COMMAND` at the prompt.

use std::os::fd::OwnedFd;
use std::process::Stdio;

use crate::commands::Directive;
use crate::engine::{PlanStep, Session};
use crate::frontend::run_line;
use crate::model::{Effect, Error, ErrorKind, Exit, Result};
use crate::render::{Printer, shell};
use crate::syntax::{split, tokens};

/// The line before and after its first lone, unquoted `|`.
pub fn halves(line: &str) -> Option<(&str, &str)> {
    let bar =
        tokens(line.as_bytes()).find(|token| !token.word.quoted && token.word.bytes == b"|")?;
    Some((&line[..bar.span.start], &line[bar.span.end..]))
}

/// As `halves`, if the first is a whole command that only reads. In any other line `|` is data.
pub fn find<'a>(line: &'a str, session: &Session) -> Option<(&'a str, &'a str)> {
    let (command, shell_line) = halves(line)?;
    let plan = session.plan(split(command.as_bytes()).ok()?).ok()?;
    only_reads(&plan.step).then_some((command, shell_line))
}

fn only_reads(step: &PlanStep) -> bool {
    match step {
        PlanStep::Call(call) => matches!(call.request.effect(), Effect::Read | Effect::Feed),
        PlanStep::Every(every) => only_reads(&every.plan.step),
        PlanStep::Directive(directive, _) => *directive == Directive::Help,
        step => !step.may_write(),
    }
}

/// Runs `command` with the session's output going to the shell command.
pub fn run(session: &mut Session, command: &str, shell_line: &str) -> Result<Exit> {
    if shell_line.trim().is_empty() {
        return Err(Error::usage("`|` needs a shell command after it")
            .try_this(r#"write "|" in quotes where it is data"#));
    }
    let failed = |error| Error::local("run the shell", &error);
    let mut child =
        shell::command(shell_line.as_ref()).stdin(Stdio::piped()).spawn().map_err(failed)?;
    let pipe = child.stdin.take().map(|pipe| Printer::to_file(OwnedFd::from(pipe).into()));
    let terminal = std::mem::replace(&mut session.out, pipe.map_or_else(Printer::nowhere, Ok)?);
    let result = run_line(session, split(command.as_bytes()));
    // This closes the pipe, which ends the command's input.
    session.out = terminal;
    session.use_style(None);
    shell::wait(&mut child).map_err(failed)?;
    // The prompt would erase a last line that has no newline. A row of spaces wraps only after one.
    if let Some(columns) = session.out.width() {
        session.out.print_text(&format!("{}\r", " ".repeat(columns.into())))?;
    }
    match result {
        Err(error) if error.kind() == ErrorKind::ClosedPipe => Ok(Exit::Done),
        result => result,
    }
}
