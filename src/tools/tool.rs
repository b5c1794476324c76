//! What a tool is: its arguments, what it does with them, and what the engine must know of it.

use std::time::Duration;

use clap::ArgMatches;

use super::Context;
use crate::commands::Opt;
use crate::model::{Error, Exit, Result};

/// A tool's arguments, with their doc comments as its help, and what it does with them.
pub trait Job: clap::Args {
    fn run(self, context: &mut Context) -> Result<Exit>;
}

pub struct Tool {
    pub name: &'static str,
    /// For a form of a registry command: the options that select it, as `--match` does for `delete`.
    pub triggers: &'static [&'static str],
    /// Lines that run as they stand in the sandbox. A second server is called `@staging`.
    pub examples: &'static [&'static str],
    pub needs_server: bool,
    /// It may change what some server holds.
    pub writes: bool,
    /// Its result is a stored value, which in a pipe is JSON once it is decoded.
    pub prints_value: bool,
    /// Its own default for `--timeout`.
    pub timeout: Option<Duration>,
    arguments: fn(clap::Command) -> clap::Command,
    run: fn(&ArgMatches, &mut Context) -> Result<Exit>,
}

impl Tool {
    pub const fn new<J: Job>(name: &'static str, examples: &'static [&'static str]) -> Self {
        Self {
            name,
            triggers: &[],
            examples,
            needs_server: true,
            writes: false,
            prints_value: false,
            timeout: None,
            arguments: J::augment_args,
            run: |matches, context| {
                J::from_arg_matches(matches)
                    .map_err(|error| Error::usage(error.to_string()))?
                    .run(context)
            },
        }
    }

    pub const fn triggered_by(self, triggers: &'static [&'static str]) -> Self {
        Self { triggers, ..self }
    }

    pub const fn writing(self) -> Self {
        Self { writes: true, ..self }
    }

    pub const fn printing_a_value(self) -> Self {
        Self { prints_value: true, ..self }
    }

    pub const fn timing_out_after(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    pub const fn offline(self) -> Self {
        Self { needs_server: false, ..self }
    }

    pub fn first_word(&self) -> &'static str {
        self.name.split(' ').next().unwrap_or_default()
    }

    pub fn subcommand(&self) -> Option<&'static str> {
        Some(self.name.split_once(' ')?.1)
    }

    /// Its own arguments.
    pub fn own_command(&self) -> clap::Command {
        (self.arguments)(clap::Command::new(self.name))
    }

    /// Its own arguments and the common options.
    pub fn command(&self) -> clap::Command {
        self.own_command().args(Opt::COMMON.iter().map(Opt::to_clap))
    }

    pub fn run(&self, matches: &ArgMatches, context: &mut Context) -> Result<Exit> {
        (self.run)(matches, context)
    }
}
