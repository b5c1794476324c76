//! Starts the commands that the user asks for, and acts on their outcome.

use std::ops::ControlFlow;

use ratatui::style::Stylize;
use ratatui::text::Line;

use super::changes::Subject;

use super::data::job::{self, Ended, Job};
use super::panes::keyspace::{Keyspace, Pane};
use super::panes::output::{self, OutputPane};
use super::state::{BrowserState, Overlay, Task, TaskKind};
use crate::commands::Directive;
use crate::engine::{PlanStep, Session, Status};
use crate::model::{Error, Exit, Result};
use crate::render::Capture;
use crate::render::full_screen::FullScreen;
use crate::syntax::{Word, split};
use crate::target::Target;

/// Runs a line that was typed after `:`. It breaks if the line ends the browser.
pub fn run_command(
    state: &mut BrowserState,
    line: &str,
    screen: &mut FullScreen,
) -> Result<ControlFlow<()>> {
    let words = split(line.as_bytes())?;
    // A line with no plan still goes to the engine, which fails an open transaction for it.
    let step = state.session.plan(words.clone()).ok().map(|plan| plan.step);
    match &step {
        _ if line == "q" => return Ok(ControlFlow::Break(())),
        Some(PlanStep::Directive(Directive::Exit, _)) => return Ok(ControlFlow::Break(())),
        Some(PlanStep::Directive(Directive::Browse, _)) => {
            return Err(Error::usage("the browser is open already").try_this("/ filters its keys"));
        }
        Some(step) if needs_terminal(step) => {
            let placeholder = state.session.fork()?;
            let mut session = std::mem::replace(&mut state.session, placeholder);
            state.notice = run_on_terminal(&mut session, words, screen)?;
            follow_session(state, session, step.may_write())?;
        }
        _ => {
            let may_write = step.is_some_and(|step| {
                step.may_write() || matches!(step, PlanStep::Directive(Directive::Run, _))
            }) || state.session.status() == Status::InTransaction;
            start(state, words, TaskKind::Command { line: line.into(), may_write })?;
        }
    }
    Ok(ControlFlow::Continue(()))
}

/// It starts an editor, or may ask for a password.
fn needs_terminal(step: &PlanStep) -> bool {
    match step {
        PlanStep::Tool { tool, .. } => tool.name == "edit",
        step => matches!(step, PlanStep::Directive(Directive::Connect, _)),
    }
}

/// Leaves the terminal to the command meanwhile, and returns what it printed.
pub fn run_on_terminal(
    session: &mut Session,
    words: Vec<Word>,
    screen: &mut FullScreen,
) -> Result<Vec<Line<'static>>> {
    let capture = Capture::new(job::output_size());
    screen.step_aside(|| job::run(session, words, &capture))?;
    Ok(output::lines(&capture))
}

pub fn start(state: &mut BrowserState, words: Vec<Word>, kind: TaskKind) -> Result<()> {
    let mut session = state.session.fork()?;
    if matches!(kind, TaskKind::Command { .. }) {
        // Typed commands share one connection, which may have a transaction. It comes back at their end.
        std::mem::swap(&mut session, &mut state.session);
    }
    let pane = OutputPane::new(Job::start(session, words)?);
    state.overlay = Some(Overlay::Task(Task { pane, kind }.into()));
    Ok(())
}

/// Whether there is anything new to draw.
pub fn update(state: &mut BrowserState, screen: &mut FullScreen) -> Result<bool> {
    let Some(Overlay::Task(task)) = &mut state.overlay else { return Ok(false) };
    let (has_changed, ended) = task.pane.update();
    let Some(Ended { session, exit }) = ended else { return Ok(has_changed) };
    let lines = output::lines(&task.pane.job.capture);
    let (subject, done) = match &task.kind {
        TaskKind::Delete(subject) => (subject.clone(), "Deleted"),
        TaskKind::SetTtl(subject) => (subject.clone(), "Set the TTL of"),
        &TaskKind::Command { may_write, .. } => {
            // A program that the command ran, or `trace`, may have written to the terminal.
            screen.invalidate();
            if lines.len() <= 1 || exit == Exit::Usage && lines.len() == 2 {
                (state.overlay, state.notice) = (None, lines);
            }
            return follow_session(state, session, may_write && exit != Exit::Usage).map(|()| true);
        }
    };
    if matches!(task.kind, TaskKind::Delete(Subject::Key(_))) && exit <= Exit::No {
        state.keyspace.focus = Pane::Keys;
    }
    state.overlay = None;
    state.notice = match (&subject, exit, &lines[..]) {
        (Subject::Key(_), Exit::Done, _) => {
            vec![format!("{done} {}.", subject.name()).green().into()]
        }
        (Subject::Pattern(_), Exit::Done, [count]) => {
            let noun = if count.to_string() == "1" { "key" } else { "keys" };
            vec![format!("{done} {count} {noun}.").green().into()]
        }
        (_, Exit::No, _) => vec!["Nothing was changed.".into()],
        _ => lines,
    };
    let keyspace = &mut state.keyspace;
    match subject {
        Subject::Key(key) => keyspace.recheck(key),
        Subject::Pattern(_) if exit == Exit::Usage => {}
        Subject::Pattern(_) => keyspace.refresh(&state.session)?,
    }
    Ok(true)
}

/// Takes back the session of a typed command, which may have changed the server or database.
fn follow_session(state: &mut BrowserState, session: Session, has_written: bool) -> Result<()> {
    let place = |target: &Target| {
        let login = (target.login.user.clone(), target.login.password.is_some());
        let keys = (target.database, target.prefix.clone());
        (target.servers.clone(), target.route.clone(), keys, login)
    };
    let has_moved = place(session.target()) != place(state.session.target());
    state.session = session;
    if has_moved {
        (state.keyspace, state.tab) =
            (Keyspace::start(&state.session, state.keyspace.filter.clone())?, None);
    } else if has_written {
        state.keyspace.refresh(&state.session)?;
    }
    Ok(())
}
