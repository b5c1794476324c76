//! Picks the front end that the command line asks for, and turns its outcome into an exit code.

use std::io::{self, IsTerminal};
use std::path::Path;

use super::arguments::{self, Invocation, Parsed};
use super::misplaced_flags::refuse_connection_flags;
use super::{browse, manual, repl, run_directive, script, tutorial};
use crate::commands::{Directive, Opt};
use crate::engine::{Flow, Session, needs_server};
use crate::model::{Error, Exit, Result};
use crate::net::{interrupt, ssh};
use crate::render::{Printer, message};
use crate::sandbox::Sandbox;
use crate::syntax::Word;
use crate::target::{Target, use_built_in_name_services};
use crate::tools::Stdin;

pub fn main() -> Exit {
    let result = run();
    ssh::log_out();
    result.unwrap_or_else(message::failure)
}

fn run() -> Result<Exit> {
    // The home folder is then looked up in the user database.
    if std::env::var_os("HOME").is_none_or(|home| home.is_empty()) {
        use_built_in_name_services();
    }
    let mut out = Printer::stdout()?;
    let text = match arguments::parse(std::env::args_os().skip(1).collect())? {
        Parsed::Invocation(invocation) => return start(*invocation, out),
        Parsed::Help => manual::overview(),
        Parsed::Version => format!("cachectl {}\n", env!("CARGO_PKG_VERSION")),
    };
    out.print_text(&text)?;
    out.flush().map(|()| Exit::Done)
}

fn start(invocation: Invocation, out: Printer) -> Result<Exit> {
    let Invocation { flags, options, sandbox, course, script_file, mut command, .. } = invocation;
    if sandbox.is_some() && flags.names_a_server() {
        return Err(Error::usage(
            "the sandbox brings its own server, so it takes no target, database or login",
        ));
    }
    if course.is_some() && (script_file.is_some() || !command.is_empty()) {
        return Err(Error::usage("the tutorial takes only the name of a course")
            .try_this("usage: tutorial [redis|memcached|operations]"));
    }
    refuse_connection_flags(&command)?;
    if invocation.value_from_stdin && command.is_empty() {
        return Err(Error::usage("-x needs a command to give the value to"));
    }
    // Before Ctrl-C is caught, so that it ends a password prompt.
    let target = match command.first() {
        _ if sandbox.is_some() => Target::local(),
        Some(name) if !needs_server(&name.bytes) => Target::local(),
        _ => flags.target()?,
    };
    interrupt::listen().map_err(|error| Error::local("catch Ctrl-C", &error))?;
    let sandbox = sandbox.map(Sandbox::start).transpose()?;
    let target =
        Target { resp3: invocation.resp3, ..sandbox.as_ref().map_or(target, Sandbox::target) };
    let mut session = Session::new(target, flags, options, out)?;
    let is_browsing = command.first().is_none_or(|name| name.bytes.eq_ignore_ascii_case(b"browse"));
    if let Some(sandbox) = &sandbox
        && is_browsing
        && course.is_none()
        && script_file.is_none()
        && io::stdin().is_terminal()
    {
        sandbox.add_shop()?;
    }

    if let Some(course) = course {
        return tutorial::run(&mut session, course);
    }
    if invocation.value_from_stdin {
        add_value(&mut command, Stdin::Free.read(Path::new("-"))?);
    }
    match script_file {
        Some(path) => script::run(&mut session, path.as_ref(), invocation.script),
        None if !command.is_empty() => match session.execute(Ok(command))? {
            Flow::Done(exit) => Ok(exit),
            Flow::Front(Directive::Browse, words) => browse::run(&mut session, &words),
            Flow::Front(directive, words) => run_directive(&mut session, directive, &words),
        },
        None if io::stdin().is_terminal() => repl::run(&mut session),
        None => script::run(&mut session, Path::new("-"), invocation.script),
    }
}

/// The value goes last, but before any options that follow the key.
fn add_value(command: &mut Vec<Word>, bytes: Vec<u8>) {
    let is_option = |word: &Word| Opt::named(&word.bytes).is_some();
    let first_option = command.iter().position(is_option).filter(|position| *position > 1);
    command.insert(first_option.unwrap_or(command.len()), Word { bytes, quoted: true });
}
