//! The command line up to the command's name.

mod redis_cli;

use std::ffi::OsString;
use std::num::NonZeroUsize;

use clap::{Args, FromArgMatches};

use super::script;
use super::tutorial::Course;
use crate::commands::{Opt, Options};
use crate::engine::clap_error;
use crate::model::{Error, Kind, Result};
use crate::syntax::Word;
use crate::target::{Flags, is_any_target, is_target};

#[derive(Args)]
#[command(next_help_heading = "Scripts", about = None, long_about = None)]
struct ScriptFlags {
    /// Send nothing after a line that fails, at one round trip a line
    #[arg(long)]
    stop_on_error: bool,
    /// Keep at most this many commands in flight [default: 1024]
    #[arg(long, value_name = "N")]
    window: Option<NonZeroUsize>,
    /// Take the command's last value from stdin
    #[arg(short = 'x')]
    value_from_stdin: bool,
}

pub enum Parsed {
    Help,
    Version,
    Invocation(Box<Invocation>),
}

pub struct Invocation {
    pub flags: Flags,
    pub options: Options,
    pub script: script::Settings,
    pub value_from_stdin: bool,
    /// redis-cli's `-3`.
    pub resp3: bool,
    pub launch: Option<Launch>,
    /// The file after `run`.
    pub script_file: Option<OsString>,
    pub command: Vec<Word>,
}

/// A session that brings its own server.
#[derive(Clone, Copy)]
pub enum Launch {
    Sandbox(Kind),
    Tutorial(Course),
}

impl Launch {
    pub fn kind(self) -> Kind {
        match self {
            Self::Sandbox(kind) => kind,
            Self::Tutorial(course) => course.kind(),
        }
    }
}

/// The options that stand before a command. It has no subcommands, as building them would cost
/// more than a whole `get`.
pub fn global_command() -> clap::Command {
    let command = clap::Command::new("cachectl").disable_help_flag(true).args_override_self(true);
    let command = Flags::augment_args(command)
        .next_help_heading("Output and guards")
        .args(Opt::COMMON.iter().map(Opt::to_clap));
    ScriptFlags::augment_args(command)
}

/// A target, `sandbox` and `run FILE` may have options on either side, so each is taken out in
/// turn and the rest is parsed again.
pub fn parse(mut arguments: Vec<OsString>) -> Result<Parsed> {
    let mut target = arguments
        .first()
        .is_some_and(|first| {
            is_any_target(first.as_encoded_bytes()) && !first.as_encoded_bytes().starts_with(b"-")
        })
        .then(|| arguments.remove(0));
    let (mut launch, mut script_file, mut has_redis_cli_flags) = (None, None, false);
    loop {
        let switch =
            |name: &'static str| clap::Arg::new(name).long(name).action(clap::ArgAction::SetTrue);
        let command = clap::Arg::new("command")
            .num_args(1..)
            .trailing_var_arg(true)
            .value_parser(clap::value_parser!(OsString));
        let parser = global_command().no_binary_name(true).args([
            switch("help"),
            switch("version").short('V').short_alias('v'),
            command,
        ]);
        let parser = if has_redis_cli_flags { parser.args(redis_cli::arguments()) } else { parser };
        let matches = match parser.try_get_matches_from(&arguments) {
            // They are added only now, so that other command lines do not pay for them.
            Err(_) if !has_redis_cli_flags => {
                has_redis_cli_flags = true;
                continue;
            }
            Err(_) if arguments.last().is_some_and(|last| last == "-h") => return Ok(Parsed::Help),
            matches => matches.map_err(|error| {
                clap_error(&error, "cachectl --help").with_hint(redis_cli::hint(&error))
            })?,
        };
        let start = arguments.len() - matches.get_raw("command").map_or(0, |words| words.len());
        let word = |offset: usize| {
            arguments.get(start + offset).map(|word| word.as_encoded_bytes().to_ascii_lowercase())
        };
        // After `--eval FILE`, any name may be a key's.
        let names_command = redis_cli::given(&matches, "--eval").is_none();
        let taken = match word(0).as_deref() {
            _ if matches.get_flag("help") => return Ok(Parsed::Help),
            _ if matches.get_flag("version") => return Ok(Parsed::Version),
            // After `run`, a file's name is the script's.
            Some(first)
                if target.is_none()
                    && (is_target(first) || script_file != Some(None) && is_any_target(first)) =>
            {
                target = Some(arguments[start].clone());
                1
            }
            Some(b"sandbox") if names_command && launch.is_none() => {
                let kind = word(1).and_then(|name| Kind::named(&name));
                launch = Some(Launch::Sandbox(kind.unwrap_or(Kind::Redis)));
                1 + usize::from(kind.is_some())
            }
            Some(b"tutorial") if names_command && launch.is_none() => {
                let course = word(1).and_then(|name| Course::named(&name));
                launch = Some(Launch::Tutorial(course.unwrap_or(Course::Basics(Kind::Redis))));
                1 + usize::from(course.is_some())
            }
            Some(b"run") if names_command && script_file.is_none() => {
                script_file = Some(None);
                1
            }
            Some(_) if script_file == Some(None) => {
                script_file = Some(Some(arguments[start].clone()));
                1
            }
            _ => {
                let command: Vec<_> = arguments
                    .drain(start..)
                    // The shell has dealt with comments, so a `#` that got here is data.
                    .map(|word| Word { quoted: word == "#", bytes: word.into_encoded_bytes() })
                    .collect();
                if script_file == Some(None) || script_file.is_some() && !command.is_empty() {
                    return Err(Error::usage("`run` takes one file").try_this("usage: run FILE"));
                }
                let mut invocation = invocation(&matches, target)?;
                (invocation.launch, invocation.script_file, invocation.command) =
                    (launch, script_file.flatten(), command);
                if has_redis_cli_flags {
                    redis_cli::apply(&matches, &mut invocation)?;
                }
                return Ok(Parsed::Invocation(invocation));
            }
        };
        arguments.drain(start..start + taken);
    }
}

fn invocation(matches: &clap::ArgMatches, target: Option<OsString>) -> Result<Box<Invocation>> {
    let invalid = |error| clap_error(&error, "cachectl --help");
    let mut flags = Flags::from_arg_matches(matches).map_err(invalid)?;
    if let Some(target) = target
        && flags.url.replace(target.to_string_lossy().into()).is_some()
    {
        return Err(Error::usage("there are two targets, one of them after -u"));
    }
    let ScriptFlags { stop_on_error, window, value_from_stdin } =
        ScriptFlags::from_arg_matches(matches).map_err(invalid)?;
    let script = script::Settings { stop_on_error, window };
    Ok(Box::new(Invocation {
        flags,
        options: Opt::from_matches(matches)?,
        script,
        value_from_stdin,
        resp3: false,
        launch: None,
        script_file: None,
        command: Vec::new(),
    }))
}
