//! One run of the program: its connection, its settings, and how a line is carried out.

use std::time::Instant;

use super::batch::Batch;
use super::directives::{self, Flow};
use super::every;
use super::plan::{Plan, PlanStep};
use super::remote::{Remote, Status};
use super::runner::Runner;
use super::settings::{Settings, Source, with_options};
use crate::backend::Client;
use crate::commands::{Directive, Options};
use crate::decode::ValueView;
use crate::model::{Error, Exit, Result};
use crate::net::interrupt;
use crate::render::{Printer, message};
use crate::syntax::{Word, format_duration};
use crate::target::{Flags, Target};
use crate::tools::Stdin;

pub struct Session {
    pub out: Printer,
    remote: Remote,
    settings: Settings,
    /// Of the lines given to `execute`.
    source: Source,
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
        match self.remote.state.status {
            Status::Ready if self.remote.state.transaction.is_open() => Status::InTransaction,
            status => status,
        }
    }

    /// The target of the connections that a front end opens for itself.
    fn untraced_target(&self) -> Target {
        Target { trace: false, resp3: false, ..self.target().clone() }
    }

    /// A second client that is never traced, for what a prompt looks up while the user types.
    pub fn reopen_untraced(&self) -> Client {
        Client::open(self.untraced_target())
    }

    /// A client for a view that only looks, so that it leaves idle times alone.
    pub fn reopen_without_touching(&self) -> Client {
        Client::open(self.untraced_target().without_touching())
    }

    /// A session on the same server under the same guards, with a connection of its own. It is for
    /// a full-screen view, so it is never traced, prints for people, and asks despite `--yes`.
    pub fn fork(&self) -> Result<Self> {
        self.fork_with(&Options::default())
    }

    pub fn fork_with(&self, options: &Options) -> Result<Self> {
        let target = with_options(self.untraced_target(), options)?;
        Ok(Self {
            out: Printer::nowhere()?,
            remote: Remote::open(Target { trace: false, ..target }),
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
            message::note(&format!("({})", format_duration(start.elapsed())));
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
        let Self { remote, out, settings, .. } = self;
        let mut runner = Runner { remote, out, settings, source };
        let exit = match step {
            PlanStep::Call(call) => runner.call(call),
            PlanStep::Tool { tool, matches, options } => runner.tool(tool, matches, options),
            PlanStep::Every(every) => every::run(runner, every),

            PlanStep::History(text, options) => {
                settings.set_style(out, options.as_deref(), source);
                return Ok(Flow::Front(Directive::History, text.clone()));
            }
            PlanStep::Directive(directive, words) => {
                return directives::run(*directive, words, remote, out, settings);
            }
        };
        exit.map(Flow::Done)
    }
}
