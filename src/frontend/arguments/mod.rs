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

#[derive(Default)]
pub struct Invocation {
    pub flags: Flags,
    pub options: Options,
    pub script: script::Settings,
    pub value_from_stdin: bool,
    /// redis-cli's `-3`.
    pub resp3: bool,
    /// The throwaway server that `sandbox` or `tutorial` starts.
    pub sandbox: Option<Kind>,
    pub course: Option<Course>,
    /// The file after `run`.
    pub script_file: Option<OsString>,
    pub command: Vec<Word>,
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
    let starts_with_target = arguments.first().map(|first| first.as_encoded_bytes());
    let starts_with_target =
        starts_with_target.is_some_and(|first| is_any_target(first) && !first.starts_with(b"-"));
    let mut target = starts_with_target.then(|| arguments.remove(0));
    let (mut found, mut awaits_script, mut has_redis_cli_flags) =
        (Invocation::default(), false, false);
    let (matches, start) = loop {
        // Most lines start with the command, and building a parser is a tenth of their time.
        let has_options =
            arguments.first().is_some_and(|first| first.as_encoded_bytes().starts_with(b"-"));
        let parsed =
            has_options.then(|| parser(has_redis_cli_flags).try_get_matches_from(&arguments));
        let matches = match parsed.transpose() {
            // They are added only now, so that other command lines do not pay for them.
            Err(_) if !has_redis_cli_flags => {
                has_redis_cli_flags = true;
                continue;
            }
            Err(_) if arguments.last().is_some_and(|last| last == "-h") => return Ok(Parsed::Help),
            matches => {
                matches.map_err(|error| invalid(&error).with_hint(redis_cli::hint(&error)))?
            }
        };
        let start = matches.as_ref().map_or(0, |matches| {
            arguments.len() - matches.get_raw("command").map_or(0, |words| words.len())
        });
        let has_flag = |name| matches.as_ref().is_some_and(|matches| matches.get_flag(name));
        let word = |offset: usize| {
            arguments.get(start + offset).map(|word| word.as_encoded_bytes().to_ascii_lowercase())
        };
        // After `--eval FILE`, any name may be a key's.
        let names_command =
            matches.as_ref().is_none_or(|matches| redis_cli::given(matches, "--eval").is_none());
        let taken = match word(0).as_deref() {
            _ if has_flag("help") => return Ok(Parsed::Help),
            _ if has_flag("version") => return Ok(Parsed::Version),
            // After `run`, a file's name is the script's.
            Some(first)
                if target.is_none()
                    && (is_target(first) || !awaits_script && is_any_target(first)) =>
            {
                target = Some(arguments[start].clone());
                1
            }
            Some(name @ (b"sandbox" | b"tutorial")) if names_command && found.sandbox.is_none() => {
                let kind = word(1).and_then(|name| Kind::named(&name));
                found.sandbox = kind.or(Some(Kind::Redis));
                found.course = (name == b"tutorial").then(|| match word(1).as_deref() {
                    Some(b"operations") => Course::Operations,
                    _ => Course::Basics,
                });
                1 + usize::from(kind.is_some() || found.course == Some(Course::Operations))
            }
            Some(_) if awaits_script => {
                (found.script_file, awaits_script) = (Some(arguments[start].clone()), false);
                1
            }
            Some(b"run") if names_command && found.script_file.is_none() => {
                awaits_script = true;
                1
            }
            _ => break (matches, start),
        };
        arguments.drain(start..start + taken);
    };
    // The shell has dealt with comments, so a `#` that got here is data.
    let as_word = |word: OsString| Word { quoted: word == "#", bytes: word.into_encoded_bytes() };
    found.command = arguments.drain(start..).map(as_word).collect();
    if awaits_script || found.script_file.is_some() && !found.command.is_empty() {
        return Err(Error::usage("`run` takes one file").try_this("usage: run FILE"));
    }
    matches.iter().try_for_each(|matches| found.read_options(matches))?;
    if let Some(target) = target
        && found.flags.url.replace(target.to_string_lossy().into()).is_some()
    {
        return Err(Error::usage("there are two targets, one of them after -u"));
    }
    if let Some(matches) = matches.filter(|_| has_redis_cli_flags) {
        redis_cli::apply(&matches, &mut found)?;
    }
    Ok(Parsed::Invocation(Box::new(found)))
}

fn parser(has_redis_cli_flags: bool) -> clap::Command {
    let switch =
        |name: &'static str| clap::Arg::new(name).long(name).action(clap::ArgAction::SetTrue);
    let command = clap::Arg::new("command")
        .num_args(1..)
        .trailing_var_arg(true)
        .value_parser(clap::value_parser!(OsString));
    let own = [switch("help"), switch("version").short('V').short_alias('v'), command];
    let parser = global_command().no_binary_name(true).args(own);
    if has_redis_cli_flags { parser.args(redis_cli::arguments()) } else { parser }
}

impl Invocation {
    fn read_options(&mut self, matches: &clap::ArgMatches) -> Result<()> {
        self.flags = Flags::from_arg_matches(matches).map_err(|error| invalid(&error))?;
        let ScriptFlags { stop_on_error, window, value_from_stdin } =
            ScriptFlags::from_arg_matches(matches).map_err(|error| invalid(&error))?;
        self.script = script::Settings { stop_on_error, window };
        self.value_from_stdin = value_from_stdin;
        self.options = Opt::from_matches(matches)?;
        Ok(())
    }
}

fn invalid(error: &clap::Error) -> Error {
    clap_error(error, "cachectl --help")
}
