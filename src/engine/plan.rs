//! Turns a line's words into something to do, without touching the server.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::time::Duration;
use std::vec::IntoIter;

use itertools::Itertools;

use super::call::Call;
use super::explain;
use super::help::Parameter;
use crate::commands::{self, Action, Arguments, Command, Directive, Opt, Options};
use crate::model::{Bytes, Effect, Error, ErrorKind, Format, Kind, Native, Request, Result, parse};
use crate::syntax::{Word, option_name, parse_duration, without_password};
use crate::target::refuse_as_command;
use crate::tools::{self, Stdin, Tool};

pub struct Plan {
    /// The count that a line may start with.
    pub times: Option<u64>,
    pub step: PlanStep,
}

pub enum PlanStep {
    Call(Call),
    Tool {
        tool: &'static Tool,
        matches: clap::ArgMatches,
        options: Box<Options>,
    },
    Every(Box<Every>),
    /// `history`, with the words to search for.
    History(Vec<Bytes>, Option<Box<Options>>),
    Directive(Directive, Vec<Word>),
}

pub struct Every {
    pub interval: Duration,
    pub plan: Plan,
    /// With `--changes`, the options for printing the differences. `plan` then prints plain lines.
    pub changes: Option<Options>,
}

impl Plan {
    /// The error after `runs` repeats. A closed pipe is a failure if writes were still to be sent.
    pub(super) fn cut_short(&self, runs: u64, error: Error) -> Error {
        let has_more = self.times.is_some_and(|times| runs < times);
        if error.kind() != ErrorKind::ClosedPipe || !has_more || !self.step.may_write() {
            return error;
        }
        Error::incomplete(format!(
            "the output was closed, so the writes after number {runs} were not sent"
        ))
    }
}

impl PlanStep {
    pub fn may_write(&self) -> bool {
        match self {
            Self::Call(call) => call.request.effect() == Effect::Write,
            Self::Tool { tool, .. } => tool.writes,
            Self::Every(every) => every.plan.step.may_write(),
            Self::History(..) | Self::Directive(..) => false,
        }
    }
}

pub fn plan(words: Vec<Word>, kind: Kind, stdin: Stdin) -> Result<Plan> {
    let Plan { times, step } = plan_command(words, kind, stdin)?;
    let step = match step {
        PlanStep::Directive(Directive::Every, words) => plan_every(words, kind, stdin)?,
        step => step,
    };
    Ok(Plan { times, step })
}

fn plan_command(words: Vec<Word>, kind: Kind, stdin: Stdin) -> Result<Plan> {
    let mut words = words.into_iter();
    let times = match words.as_slice() {
        [count, _, ..] if count.bytes.first().is_some_and(u8::is_ascii_digit) => {
            parse(&count.bytes)
        }
        _ => None,
    };
    match times {
        Some(0) => return Err(Error::usage("a repeat count must be 1 or more")),
        Some(_) => drop(words.next()),
        None => {}
    }
    let name = words.next().ok_or_else(|| Error::usage("there is no command"))?.bytes;
    let command = commands::find(&name, words.as_slice().first().map(|word| &word.bytes[..]));
    if command.is_none() {
        refuse_as_command(&name)?;
    }
    let step = match (find_tool(&name, command, words.as_slice()), command) {
        (Some(tool), _) => plan_tool(tool, words.skip(tool.subcommand().is_some().into()))?,
        (None, Some(command)) if !command.runs_on(kind) => {
            return Err(explain::wrong_backend(command, kind));
        }
        (None, None) if !Command::UNKNOWN.runs_on(kind) => {
            return Err(explain::unknown_command(&name, kind));
        }
        (None, Some(Command { action: Action::Directive(Directive::Call), .. })) => {
            plan_raw(words.map(|word| word.bytes).collect())?
        }
        (None, Some(command)) if matches!(words.as_slice(), [only] if only.is_option("--help")) => {
            help_for(command.name)
        }
        (None, Some(command @ Command { action: Action::Directive(directive), .. })) => {
            plan_directive(command, *directive, words)?
        }
        (None, command) => plan_call(command.unwrap_or(&Command::UNKNOWN), name, words, stdin)?,
    };
    Ok(Plan { times, step })
}

fn help_for(name: &str) -> PlanStep {
    PlanStep::Directive(Directive::Help, vec![Word::bare(name)])
}

fn plan_directive(
    command: &Command,
    directive: Directive,
    words: IntoIter<Word>,
) -> Result<PlanStep> {
    if words.len() < command.required {
        return Err(command.wrong_arity());
    }
    if directive != Directive::History {
        return Ok(PlanStep::Directive(directive, words.collect()));
    }
    let (text, options) = commands::bind(command, words, |path| Stdin::HoldsCommands.read(path))?;
    Ok(PlanStep::History(text, options))
}

fn plan_every(mut words: Vec<Word>, kind: Kind, stdin: Stdin) -> Result<PlanStep> {
    let changes_at = option_words(&words).find(|(_, word)| word.is_option("--changes"));
    let only_changes = changes_at.map(|(at, _)| at).map(|at| words.remove(at)).is_some();
    // Its usage requires two words, so one is left.
    let interval = parse_duration(&String::from_utf8_lossy(&words.remove(0).bytes))?;
    let mut plan = plan_command(words, kind, stdin)?;
    let options = match &mut plan.step {
        _ if !only_changes => None,
        PlanStep::Call(call) => Some(call.options.get_or_insert_default()),
        PlanStep::Tool { options, .. } => Some(options),
        _ => None,
    };
    let changes = options.map(|options| {
        let plain = Options { format: Some(Format::Plain), null: false, ..(**options).clone() };
        std::mem::replace(&mut **options, plain)
    });
    Ok(PlanStep::Every(Box::new(Every { interval, plan, changes })))
}

/// The long options before any `--`, with their positions.
fn option_words(words: &[Word]) -> impl Iterator<Item = (usize, &Word)> {
    let before_end = words.iter().take_while(|word| !word.is_option("--"));
    before_end.enumerate().filter(|(_, word)| word.is_long_option())
}

fn plan_call(
    command: &'static Command,
    name: Bytes,
    mut words: IntoIter<Word>,
    stdin: Stdin,
) -> Result<PlanStep> {
    let subcommand = command.subcommand().and_then(|_| words.next()).map(|word| word.bytes);
    let name = [name].into_iter().chain(subcommand);
    let is_confirmed = matches!(words.as_slice(), [before @ .., last] if last.is_option("--yes") && needs_consent(command, name.clone(), before));
    if is_confirmed {
        words.next_back();
    }
    let (mut data, mut options) = commands::bind(command, words, |path| stdin.read(path))?;
    if is_confirmed {
        options.get_or_insert_default().yes = true;
    }
    let request = match command.action {
        Action::Verb(build) => {
            let options = options.as_deref();
            build(Arguments { command, data, options: options.unwrap_or(&Options::default()) })?
        }
        _ => {
            data.splice(..0, name);
            native(command, data)?
        }
    };
    Ok(PlanStep::Call(Call { command, request: request.into(), options, is_raw: false }))
}

/// After such words, `--yes` is the option even where the command takes any number of values.
fn needs_consent(command: &Command, name: impl Iterator<Item = Bytes>, words: &[Word]) -> bool {
    let words = name.chain(words.iter().map(|word| word.bytes.clone())).collect();
    commands::destruction(&Native { words, info: command.info }).is_some()
}

fn plan_raw(words: Vec<Bytes>) -> Result<PlanStep> {
    if words.is_empty() {
        return Err(Error::usage("`call` needs the words to send"));
    }
    let command = commands::row_of(&words);
    let request = native(command, words)?.into();
    Ok(PlanStep::Call(Call { command, request, options: None, is_raw: true }))
}

fn native(command: &Command, words: Vec<Bytes>) -> Result<Request> {
    let native = Native { words, info: command.info };
    if native.is_any(&["client reply off", "client reply skip", "sync", "psync"]) {
        return Err(Error::usage(
            "this would stop the server from answering each command, which cachectl relies on",
        ));
    }
    Ok(Request::Native(native))
}

/// The tool that a line names, given the command of that name in the registry.
pub fn find_tool(
    name: &[u8],
    command: Option<&Command>,
    arguments: &[Word],
) -> Option<&'static Tool> {
    // A command in the registry is no such tool, which spares most lines the search.
    let subcommand =
        || tools::find_subcommand(name, &arguments.first().filter(|_| command.is_none())?.bytes);
    tools::find(name).or_else(subcommand).or_else(|| {
        let name = command?.name;
        option_words(arguments).find_map(|(_, word)| {
            let is_trigger = |trigger: &&str| trigger.as_bytes() == option_name(&word.bytes);
            tools::all().find(|tool| tool.name == name && tool.triggers.iter().any(is_trigger))
        })
    })
}

fn plan_tool(tool: &'static Tool, mut words: impl Iterator<Item = Word>) -> Result<PlanStep> {
    let command = tool.command().no_binary_name(true).disable_version_flag(true);
    let takes_value = |option: &OsString| {
        let with_value =
            Parameter::all_of(command.clone()).into_iter().filter(|own| own.value.is_some());
        with_value.flat_map(|own| own.names).any(|name| *option == *name)
    };
    // clap knows nothing of quotes, so a quoted word that looks like an option goes behind `--`,
    // with the data after it. Later options, such as `--read-only`, must stay in front.
    let (mut arguments, mut data) = (Vec::<OsString>::new(), Vec::new());
    for word in words.by_ref().take_while(|word| !word.is_option("--")) {
        let looks_like_option = word.quoted && word.bytes.starts_with(b"-");
        let is_data = looks_like_option || !data.is_empty() && !word.is_long_option();
        let word = OsString::from_vec(word.bytes);
        match arguments.last_mut().filter(|option| is_data && takes_value(option)) {
            Some(option) if looks_like_option => option.extend(["=".into(), word]),
            None if is_data => data.push(word),
            _ => arguments.push(word),
        }
    }
    data.extend(words.map(|word| OsString::from_vec(word.bytes)));
    arguments.extend((!data.is_empty()).then(|| "--".into()).into_iter().chain(data));
    match command.try_get_matches_from(arguments) {
        Ok(matches) => {
            Ok(PlanStep::Tool { tool, options: Box::new(Opt::from_matches(&matches)?), matches })
        }
        Err(error) if error.use_stderr() => Err(clap_error(&error, &format!("help {}", tool.name))
            .with_hint(explain::misplaced_flag(&error))),
        Err(_) => Ok(help_for(tool.name)),
    }
}

/// One of clap's errors in our two lines: its cause, then its tip or the way to `help`.
pub fn clap_error(error: &clap::Error, help: &str) -> Error {
    let text = without_password(&error.to_string());
    let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    let tip = text.lines().find_map(|line| line.trim().strip_prefix("tip: "));
    Error::usage(cause.split_whitespace().join(" "))
        .try_this(tip.map_or_else(|| format!("see `{help}`"), String::from))
}

/// Whether a one-shot with this name has any use for a target.
pub fn needs_server(name: &[u8]) -> bool {
    let is_local =
        ["completions", "history"].iter().any(|local| name.eq_ignore_ascii_case(local.as_bytes()));
    tools::find(name).map_or(!is_local, |tool| tool.needs_server)
}
