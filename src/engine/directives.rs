//! The directives that change the session: its server, its format and its switches.

use super::help;
use super::remote::{Remote, Status};
use super::settings::Settings;
use crate::commands::Directive;
use crate::model::{Bytes, Error, Exit, Format, Reply, Result};
use crate::render::{Printer, message};
use crate::syntax::Word;
use crate::target::{Origin, Target};

/// What is left for the front end after a line.
pub enum Flow {
    Done(Exit),
    /// A directive that only a front end can carry out, with its arguments.
    Front(Directive, Vec<Bytes>),
}

pub fn run(
    directive: Directive,
    words: &[Word],
    remote: &mut Remote,
    out: &mut Printer,
    settings: &mut Settings,
) -> Result<Flow> {
    let texts: Vec<_> = words.iter().map(|word| String::from_utf8_lossy(&word.bytes)).collect();
    let argument = match texts.len() {
        ..=1 => Ok(texts.first().map(|text| &**text)),
        _ => Err(Error::usage("this command takes at most one argument")),
    };
    let front = Flow::Front(directive, words.iter().map(|word| word.bytes.clone()).collect());
    let transaction = &mut remote.state.transaction;
    match directive {
        Directive::Help => help::print(&texts.join(" "), remote, out)?,
        Directive::Connect => {
            transaction.exclude("`connect`")?;
            let name = argument.map_err(|error| {
                error.try_this("write the server as one URL, such as redis://host:6379")
            })?;
            let mut target = remote.client.target().clone();
            if let Some(name) = name {
                target = next_target(target, settings.other_target(name, None)?);
            }
            // Even if the new server is down, the next command is meant for it.
            *remote = Remote::open(target);
            remote.connect()?;
        }
        Directive::Close => {
            transaction.exclude("`close`")?;
            remote.disconnect();
            remote.state.status = Status::Closed;
        }
        Directive::Format => match argument? {
            Some(name) => settings.defaults.format = Some(Format::named(name.as_bytes())?),
            None => out.print(Reply::text(out.style().format.name()))?,
        },
        Directive::Timing => settings.timing = switch("Timing", settings.timing, argument?)?,
        Directive::Trace if transaction.is_open_or_watching() => {
            return Err(transaction.refuse(Error::usage(
                "`trace` opens a new connection, so it must come before `watch` and `multi`",
            )));
        }
        Directive::Trace => {
            let trace = switch("Tracing", settings.defaults.trace, argument?)?;
            settings.defaults.trace = trace;
            let status = remote.state.status;
            *remote = Remote::open(Target { trace, ..remote.client.target().clone() });
            remote.state.status = status;
        }
        Directive::Run => return transaction.exclude("`run`").and(argument).map(|_| front),
        _ => return Ok(front),
    }
    Ok(Flow::Done(Exit::Done))
}

/// The target after `connect`. A URL keeps the session's guards, and on the same server its login.
/// A profile brings its own.
fn next_target(current: Target, mut next: Target) -> Target {
    if next.origin == Origin::Given {
        if next.has_servers_of(&current) && next.login.password.is_none() {
            next.login = current.login;
        }
        (next.read_only, next.prefix) = (current.read_only, current.prefix);
    }
    Target { resp3: current.resp3, ..next }
}

/// The new state of a setting, which with no word is the opposite of the old.
pub fn switch(setting: &str, now: bool, word: Option<&str>) -> Result<bool> {
    match word.map(str::to_ascii_lowercase).as_deref() {
        Some("on") => Ok(true),
        Some("off") => Ok(false),
        Some(_) => Err(Error::usage("say `on` or `off`")),
        None => {
            message::note(&format!("{setting} is {}.", if now { "off" } else { "on" }));
            Ok(!now)
        }
    }
}
