//! One run of the program: its connection, its settings, and how a line is carried out.

use std::time::{Duration, Instant};

use super::batch::Batch;
use super::changes::{self, Changes};
use super::plan::{Plan, PlanStep};
use super::remote::{Availability, Remote};
use super::settings::{Settings, Source, with_options};
use super::{every_node, help, single};
use crate::backend::Client;
use crate::commands::{Directive, Options};
use crate::decode::ValueView;
use crate::model::{Bytes, Effect, Error, ErrorKind, Exit, Format, Reply, Result};
use crate::net::interrupt;
use crate::render::{Printer, Style, message};
use crate::syntax::{Word, parse_duration};
use crate::target::{Flags, Origin, Target};
use crate::tools::{Context, Stdin, Tool};

pub struct Session {
    pub out: Printer,
    remote: Remote,
    settings: Settings,
    /// Of the lines given to `execute`.
    source: Source,
}

/// What is left for the front end after a line.
pub enum Flow {
    Done(Exit),
    /// A directive that only a front end can carry out, with its arguments.
    Front(Directive, Vec<Bytes>),
}

/// What a prompt shows besides the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ready,
    InTransaction,
    Lost,
    Closed,
}

impl Session {
    /// Nothing connects until a command needs it.
    pub fn new(target: Target, flags: Flags, defaults: Options, out: Printer) -> Result<Self> {
        let mut session = Self {
            remote: Remote::open(with_options(target, &defaults)?),
            settings: Settings::new(flags, defaults, &out),
            source: Source { stdin: Stdin::Free, one_line: false, line: None },
            out,
        };
        session.use_style(None);
        Ok(session)
    }

    /// From now on, lines are typed at a prompt.
    pub fn make_interactive(&mut self) {
        self.source =
            Source { stdin: Stdin::HoldsCommands, one_line: !self.out.is_terminal(), line: None };
    }

    pub fn source(&self) -> Source {
        self.source
    }

    pub fn target(&self) -> &Target {
        self.remote.client.target()
    }

    pub fn status(&self) -> Status {
        match self.remote.state.availability {
            Availability::Usable if self.remote.state.transaction.is_open() => {
                Status::InTransaction
            }
            Availability::Usable => Status::Ready,
            Availability::Lost => Status::Lost,
            Availability::Closed => Status::Closed,
        }
    }

    /// A second client that is never traced, for what a prompt looks up while the user types.
    pub fn reopen_untraced(&self) -> Client {
        Client::open(Target { trace: false, ..self.target().clone() })
    }

    /// A client for a view that only looks, so that it leaves idle times alone.
    pub fn reopen_without_touching(&self) -> Client {
        Client::open(self.target().without_touching())
    }

    /// A session on the same server under the same guards, with a connection of its own. It is for
    /// a full-screen view, so it is never traced, prints for people, and asks despite `--yes`.
    pub fn fork(&self) -> Result<Self> {
        self.fork_with(&Options::default())
    }

    pub fn fork_with(&self, options: &Options) -> Result<Self> {
        Ok(Self {
            out: Printer::nowhere()?,
            remote: Remote::open(Target {
                trace: false,
                ..with_options(self.target().clone(), options)?
            }),
            settings: self.settings.for_view(options),
            source: Source { stdin: Stdin::HoldsCommands, one_line: false, line: None },
        })
    }

    /// How values are shown where a line does not say.
    pub fn default_view(&self) -> Option<ValueView> {
        self.settings.defaults.view
    }

    /// Sets the output style from the session's options and those of one line.
    pub fn use_style(&mut self, line: Option<&Options>) {
        self.settings.set_style(&mut self.out, line, self.source);
    }

    pub fn plan(&self, words: Vec<Word>) -> Result<Plan> {
        self.settings.plan(words, self.target().kind, self.source.stdin)
    }

    /// For sending calls without waiting for each reply.
    pub fn batch(&mut self, source: Source) -> Batch<'_> {
        Batch::new(&mut self.remote, &mut self.out, &self.settings, source)
    }

    /// Connects now, so that a prompt can say from the start whether the server is there.
    pub fn check_connection(&mut self) -> Result<()> {
        self.remote.connect().map_err(|error| self.recover(error))
    }

    /// Drops a connection that `error` has made unusable.
    pub fn recover(&mut self, error: Error) -> Error {
        self.remote.recover(error)
    }

    pub fn disconnect(&mut self) {
        self.remote.disconnect();
    }

    /// Carries out one line and prints its replies. An error is left for the caller to show, and
    /// the session is ready for the next line whatever happened.
    pub fn execute(&mut self, words: Result<Vec<Word>>) -> Result<Flow> {
        let start = Instant::now();
        let result = match words.and_then(|words| self.plan(words)) {
            Ok(plan) => self.repeat(&plan),
            Err(error) => Err(self.remote.state.transaction.refuse(error)),
        };
        let flushed = self.out.flush();
        if self.settings.timing && matches!(result, Ok(Flow::Done(_))) {
            message::elapsed(start.elapsed());
        }
        match result.map_err(|error| self.recover(error))? {
            Flow::Done(exit) => exit.after(flushed).map(Flow::Done),
            front => flushed.map(|()| front),
        }
    }

    fn repeat(&mut self, plan: &Plan) -> Result<Flow> {
        let Some(times) = plan.times else { return self.perform(&plan.step, self.source) };
        let (source, mut worst) = (Source { one_line: true, ..self.source }, Exit::Done);
        for run in 1..=times {
            interrupt::check()?;
            match self.perform(&plan.step, source).map_err(|error| plan.cut_short(run, error))? {
                Flow::Done(exit) => worst = worst.max(exit),
                front => return Ok(front),
            }
        }
        Ok(Flow::Done(worst))
    }

    /// Carries out one step from start to end.
    pub fn perform(&mut self, step: &PlanStep, source: Source) -> Result<Flow> {
        self.settings.set_style(&mut self.out, None, source);
        let exit = match step {
            PlanStep::Directive(directive, words) => {
                return self.run_directive(*directive, words, source);
            }
            PlanStep::Help(text) => self.out.print_text(text).map(|()| Exit::Done),
            PlanStep::Tool { tool, matches, options } => {
                self.run_tool(tool, matches, options, source)
            }
            PlanStep::Call(call) => {
                self.remote.state.ensure_open()?;
                let mut own = self.own_connection(call.options.as_deref())?;
                let remote = own.as_mut().unwrap_or(&mut self.remote);
                match call.options.as_ref().is_some_and(|options| options.names_every_node()) {
                    true => every_node::run(remote, &mut self.out, &self.settings, source, call),
                    false => {
                        single::run(Batch::new(remote, &mut self.out, &self.settings, source), call)
                    }
                }
            }
        };
        exit.map(Flow::Done)
    }

    /// A connection for one line, if its options call for one.
    fn own_connection(&mut self, options: Option<&Options>) -> Result<Option<Remote>> {
        let Some(options) = options.filter(|options| options.change_connection()) else {
            return Ok(None);
        };
        self.remote.state.transaction.exclude("an option that needs another connection")?;
        Ok(Some(Remote::open(with_options(self.target().clone(), options)?)))
    }

    fn run_tool(
        &mut self,
        tool: &Tool,
        matches: &clap::ArgMatches,
        options: &Options,
        source: Source,
    ) -> Result<Exit> {
        self.remote.state.transaction.exclude(&format!("`{}`", tool.name))?;
        if tool.needs_server {
            self.remote.state.ensure_open()?;
        }
        let usual = tool.timeout.filter(|_| self.settings.defaults.timeout.is_none());
        let options = &Options { timeout: options.timeout.or(usual), ..options.clone() };
        let mut own = self.own_connection(Some(options))?;
        let remote = own.as_mut().unwrap_or(&mut self.remote);
        self.settings.set_style_for(&mut self.out, Some(options), source, tool.prints_value);
        let mut context = Context {
            backend: &mut remote.client,
            out: &mut self.out,
            open: &|name| self.settings.other_target(name, Some(options)).map(Client::open),
            stdin: source.stdin,
            yes: self.settings.defaults.yes || options.yes,
        };
        let result = tool.run(matches, &mut context);
        let has_failed = !matches!(result, Ok(Exit::Done | Exit::No));
        if has_failed && !remote.state.transaction.is_open_or_watching() {
            // A connection that has failed stays failed until it is dropped.
            remote.disconnect();
        }
        result
    }

    fn run_directive(
        &mut self,
        directive: Directive,
        words: &[Word],
        source: Source,
    ) -> Result<Flow> {
        let mut texts = words.iter().map(|word| String::from_utf8_lossy(&word.bytes));
        let mut argument = || match words.len() {
            ..=1 => Ok(texts.next()),
            _ => Err(Error::usage("this command takes at most one argument")),
        };
        let front =
            || Flow::Front(directive, words.iter().map(|word| word.bytes.clone()).collect());
        let (transaction, settings) = (&mut self.remote.state.transaction, &mut self.settings);
        match directive {
            Directive::Every => return self.every(words, source).map(Flow::Done),
            Directive::Help => {
                help::print(&texts.collect::<Vec<_>>().join(" "), &self.remote, &mut self.out)?
            }
            Directive::Connect => {
                transaction.exclude("`connect`")?;
                let name = argument().map_err(|error| {
                    error.try_this("write the server as one URL, such as redis://host:6379")
                })?;
                let mut target = self.remote.client.target().clone();
                if let Some(name) = name {
                    target = next_target(target, settings.other_target(&name, None)?);
                }
                // Even if the new server is down, the next command is meant for it.
                self.remote = Remote::open(target);
                self.remote.connect()?;
            }
            Directive::Close => {
                transaction.exclude("`close`")?;
                self.remote.disconnect();
                self.remote.state.availability = Availability::Closed;
            }
            Directive::Format => match argument()? {
                Some(name) => settings.defaults.format = Some(Format::named(name.as_bytes())?),
                None => self.out.print(Reply::text(self.out.format().name()))?,
            },
            Directive::Timing => {
                settings.timing = switch("Timing", settings.timing, argument()?.as_deref())?
            }
            Directive::Trace if transaction.is_open_or_watching() => {
                return Err(transaction.refuse(Error::usage(
                    "`trace` opens a new connection, so it must come before `watch` and `multi`",
                )));
            }
            Directive::Trace => {
                let trace = switch("Tracing", settings.defaults.trace, argument()?.as_deref())?;
                settings.defaults.trace = trace;
                self.remote.client = Client::open(Target { trace, ..self.target().clone() });
                self.remote.disconnect();
            }
            Directive::Run => {
                transaction.exclude("`run`")?;
                return argument().map(|_| front());
            }
            _ => return Ok(front()),
        }
        Ok(Flow::Done(Exit::Done))
    }

    fn every(&mut self, words: &[Word], source: Source) -> Result<Exit> {
        self.remote.state.transaction.exclude("`every`")?;
        let mut words = words.to_vec();
        let only_changes = changes::take_option(&mut words);
        let (interval, command) = words.split_first().ok_or_else(misused)?;
        let interval = parse_duration(&String::from_utf8_lossy(&interval.bytes))?;
        let mut plan = self.settings.plan(command.to_vec(), self.target().kind, source.stdin)?;
        match &plan.step {
            PlanStep::Call(call)
                if matches!(call.request.effect(), Effect::Read | Effect::Write) => {}
            PlanStep::Tool { .. } => {}
            _ => return Err(misused()),
        }
        if !only_changes {
            return self.repeat_at(interval, &plan, source, None);
        }
        self.settings.set_style(&mut self.out, Some(&changes::make_plain(&mut plan.step)), source);
        // The runs have applied `--decode` or `--hex` already.
        self.out.set_style(Style { view: None, ..self.out.style() });
        let mut out = std::mem::replace(&mut self.out, Printer::nowhere()?);
        let result = Changes::new(&mut out).and_then(|(changes, printer)| {
            self.out = printer;
            self.repeat_at(interval, &plan, source, Some(changes))
        });
        self.out = out;
        result
    }

    fn repeat_at(
        &mut self,
        interval: Duration,
        plan: &Plan,
        source: Source,
        mut changes: Option<Changes>,
    ) -> Result<Exit> {
        let (mut worst, mut due, mut last_error) = (Exit::Done, Instant::now(), None);
        for run in 1..=plan.times.unwrap_or(u64::MAX) {
            interrupt::sleep(due.saturating_duration_since(Instant::now()))?;
            due = Instant::now() + interval;
            let result = self.perform(&plan.step, Source { one_line: true, ..source });
            let shown = self.out.flush().and_then(|()| match &mut changes {
                Some(changes) if result.is_ok() => changes.show(),
                Some(changes) => changes.discard(),
                None => Ok(()),
            });
            shown.map_err(|error| plan.cut_short(run, error))?;
            let before = std::mem::replace(&mut last_error, result.as_ref().err().cloned());
            worst = worst.max(match result {
                Ok(Flow::Done(exit)) => exit,
                Ok(Flow::Front(..)) => return Err(misused()),
                // It is often used to watch a failing server, so it goes on.
                Err(error)
                    if error.kind() == ErrorKind::Server || error.exit() == Exit::Incomplete =>
                {
                    let error = self.recover(error);
                    if changes.is_none() || before != last_error {
                        message::error(&error, source.line);
                    }
                    error.exit()
                }
                Err(error) => return Err(plan.cut_short(run, error)),
            });
        }
        Ok(worst)
    }
}

fn misused() -> Error {
    Error::usage("`every` repeats a command that reads or writes, or a tool")
}

/// The target after `connect`. A URL keeps the session's guards, and on the same server its login.
/// A profile brings its own.
fn next_target(current: Target, mut next: Target) -> Target {
    if next.origin == Origin::Given {
        (next.read_only, next.prefix) = (current.read_only, current.prefix);
        let is_same_server = next.servers == current.servers && next.route == current.route;
        if is_same_server && next.login.password.is_none() {
            next.login = current.login;
        }
    }
    next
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
