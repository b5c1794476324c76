//! `browse`: a full-screen browser of the keys. It reads and changes them through the same clients
//! and tools as the other front ends.

mod browser;
mod changes;
mod chrome;
mod data;
mod hints;
mod panes;
mod prompt;
mod state;
mod tabs;
mod tasks;
mod widgets;

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use panes::keyspace::Keyspace;
use state::{BrowserState, Overlay};

use crate::commands::Opt;
use crate::engine::{Session, clap_error};
use crate::model::{Bytes, Error, Exit, Result};
use crate::render::full_screen::{FullScreen, Mouse};
use crate::render::{message, styled};
use crate::signals;
use crate::syntax::Glob;
use crate::target::Origin;

/// How long a running command has for cleaning up when the browser ends.
const CLEANUP_TIME: Duration = Duration::from_secs(5);

pub fn run(session: &mut Session, arguments: &[Bytes]) -> Result<Exit> {
    let pattern = clap::Arg::new("pattern").value_parser(clap::value_parser!(OsString));
    let matches = clap::Command::new("browse")
        .no_binary_name(true)
        .disable_help_flag(true)
        .arg(pattern)
        .args(Opt::COMMON.iter().map(Opt::to_clap))
        .try_get_matches_from(arguments.iter().map(|word| OsStr::from_bytes(word)))
        .map_err(|error| clap_error(&error, "help browse"))?;
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    if !io::stdin().is_terminal() || !session.out.is_terminal() || is_dumb {
        return Err(Error::usage("`browse` needs a terminal that can show a full screen")
            .try_this("`keys`, `analyze` and `inspect` print the same facts"));
    }
    let options = Opt::from_matches(&matches)?;
    session.use_style(Some(&options));
    let has_color = session.out.style().color;
    let mut session = session.fork_with(&options)?;
    session.check_connection()?;
    // The sandbox catches them itself, to stop its server first.
    if session.target().origin != Origin::Sandbox {
        signals::catch();
    }
    let filter =
        matches.get_one::<OsString>("pattern").map(|pattern| Glob::new(pattern.as_bytes()));
    let keyspace = Keyspace::start(&session, filter.unwrap_or_default())?;
    let mut state =
        BrowserState { session, keyspace, tab: None, overlay: None, notice: Vec::new() };
    let result = browser::run(&mut state, FullScreen::enter(Mouse::Reported, has_color)?);
    if let Some(Overlay::Task(task)) = state.overlay
        && task.pane.is_running
    {
        // A change that was cut short says how far it got.
        let job = &task.pane.job;
        job.worker.cancel();
        job.ended(CLEANUP_TIME);
        let messages = styled::lines(&job.capture.lock().messages);
        messages.iter().for_each(|line| message::note(&line.to_string()));
    }
    // A tool that has deferred SIGTERM ends the program once it has cleaned up.
    if let Some(tab) = state.tab.filter(|_| signals::is_pending()) {
        tab.pane.job.ended(CLEANUP_TIME);
    }
    result.map(|()| Exit::Done)
}
