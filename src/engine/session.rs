//! The state of one run: the connection, the settings, and the way a line is carried out.

use std::time::Instant;

use super::plan::{self, Plan, Step};
use super::transaction::Transaction;
use crate::backend::Client;
use crate::commands::{ColorChoice, Directive, Options};
use crate::decode::ValueView;
use crate::model::{Bytes, Error, ErrorKind, Exit, Format, Result};
use crate::net::interrupt;
use crate::render::{Printer, Style, message};
use crate::syntax::Word;
use crate::target::{Flags, Target, Timeouts};
use crate::tools::{Context, Stdin};

pub struct Session {
    pub out: Printer,
    pub stdin: Stdin,
    /// More replies will follow this one, so each must keep to its own lines.
    pub one_line: bool,
    /// The script's line that is being answered.
    pub line: Option<u64>,
    pub(super) backend: Client,
    /// A second connection, for questions that must not join a pipeline or a transaction.
    pub(super) side: Option<Client>,
    pub(super) flags: Flags,
    /// The options given before the command, as `format` and `trace` have changed them since.
    pub(super) defaults: Options,
    pub(super) link: LinkState,
    pub(super) transaction: Transaction,
    pub(super) timing: bool,
    wants_color: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LinkState {
    Usable,
    /// The last attempt failed. The next command tries again.
    Lost,
    /// By `close`, until `connect`.
    Closed,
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
        let unset = |name| std::env::var_os(name).is_none_or(|value| value.is_empty());
        let mut session = Self {
            backend: Client::open(adjusted(target, &defaults)?),
            wants_color: out.is_terminal()
                && unset("NO_COLOR")
                && std::env::var_os("TERM").is_none_or(|name| name != "dumb"),
            out,
            stdin: Stdin::Free,
            one_line: false,
            line: None,
            side: None,
            flags,
            defaults,
            link: LinkState::Usable,
            transaction: Transaction::default(),
            timing: false,
        };
        session.use_style(None);
        Ok(session)
    }

    pub fn target(&self) -> &Target {
        self.backend.target()
    }

    pub fn status(&self) -> Status {
        match self.link {
            LinkState::Usable if self.transaction.is_open() => Status::InTransaction,
            LinkState::Usable => Status::Ready,
            LinkState::Lost => Status::Lost,
            LinkState::Closed => Status::Closed,
        }
    }

    /// A guarded backend for the same place, for work beside the session's own.
    pub fn reopen(&self) -> Client {
        self.backend.reopen()
    }

    /// As `reopen`, and never traced: for what a prompt looks up while the user types.
    pub fn reopen_untraced(&self) -> Client {
        Client::open(Target { trace: false, ..self.target().clone() })
    }

    pub fn plan(&self, words: Vec<Word>) -> Result<Plan> {
        plan::plan(words, self.target().kind, self.stdin)
    }

    /// Carries out one line and prints its replies. An error is left for the caller to show, and
    /// the session is ready for the next line whatever happened.
    pub fn execute(&mut self, words: Result<Vec<Word>>) -> Result<Flow> {
        let start = Instant::now();
        let result = match words.and_then(|words| self.plan(words)) {
            Ok(plan) => self.repeat(&plan),
            Err(error) => Err(self.refuse(error)),
        };
        let flushed = self.out.flush();
        if self.timing && matches!(result, Ok(Flow::Done(_))) {
            message::elapsed(start.elapsed());
        }
        let flow = result.map_err(|error| self.recover(error))?;
        flushed.map(|()| flow)
    }

    fn repeat(&mut self, plan: &Plan) -> Result<Flow> {
        let Some(times) = plan.times else { return self.perform(&plan.step) };
        self.in_lines(|session| {
            let mut worst = Exit::Done;
            for run in 1..=times {
                interrupt::check()?;
                match session.perform(&plan.step).map_err(|error| plan.cut_short(run, error))? {
                    Flow::Done(exit) => worst = worst.max(exit),
                    front => return Ok(front),
                }
            }
            Ok(Flow::Done(worst))
        })
    }

    pub(super) fn in_lines<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.one_line, true);
        let result = work(self);
        self.one_line = before;
        result
    }

    /// Carries out one step from start to end. Nothing may be in flight.
    pub fn perform(&mut self, step: &Step) -> Result<Flow> {
        self.use_style(None);
        match step {
            Step::Call(call) => self
                .with_connection_for(call.options.as_deref(), |session| session.call(call))
                .map(Flow::Done),
            Step::Directive(directive, words) => self.run_directive(*directive, words),
            Step::Help(text) => self.out.print_text(text).map(|()| Flow::Done(Exit::Done)),
            Step::Tool { tool, matches, options } => {
                self.outside_transaction(&format!("`{}`", tool.name))?;
                let usual = tool.timeout.filter(|_| self.defaults.timeout.is_none());
                let options = &Options { timeout: options.timeout.or(usual), ..*options.clone() };
                self.with_connection_for(Some(options), |session| {
                    if tool.needs_server {
                        session.ensure_open()?;
                    }
                    session.use_style(Some(options));
                    let Self { backend, out, flags, defaults, stdin, .. } = session;
                    let open = |name: &str| {
                        other_target(name, flags, &[defaults, options]).map(Client::open)
                    };
                    let mut context = Context {
                        backend,
                        out,
                        open: &open,

                        stdin: *stdin,
                        yes: defaults.yes || options.yes,
                    };
                    let result = tool.run(matches, &mut context);
                    if !matches!(result, Ok(Exit::Done | Exit::No))
                        && !session.transaction.is_watching()
                    {
                        // It may have stopped with replies still on their way.
                        session.backend.disconnect();
                    }
                    result.map(Flow::Done)
                })
            }
        }
    }

    /// Runs `work` on a connection of its own if the line's options call for one.
    fn with_connection_for<T>(
        &mut self,
        options: Option<&Options>,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let Some(options) = options.filter(|options| options.change_connection()) else {
            return work(self);
        };
        self.outside_transaction("an option that needs another connection")?;
        let own = Client::open(adjusted(self.target().clone(), options)?);
        let usual = (std::mem::replace(&mut self.backend, own), self.side.take());
        let result = work(self);
        (self.backend, self.side) = usual;
        result
    }

    /// Drops a connection that an error has left out of step, so that the next reply is the right one.
    pub fn recover(&mut self, error: Error) -> Error {
        if error.is_connection() && self.link == LinkState::Usable {
            self.link = LinkState::Lost;
        }
        let is_broken = error.is_connection() || error.kind() == ErrorKind::Interrupted;
        if !is_broken && (error.kind() != ErrorKind::Incomplete || self.transaction.is_under_way())
        {
            return error;
        }
        let had_transaction = self.transaction.is_under_way();
        self.disconnect();
        error.reworded(|why| {
            if had_transaction && !why.contains("transaction") {
                format!("{why}; the open transaction is gone")
            } else {
                why.into()
            }
        })
    }

    /// Drops the connection, with any transaction and whatever is in flight.
    pub fn disconnect(&mut self) {
        self.backend.disconnect();
        (self.side, self.transaction) = (None, Transaction::default());
    }

    pub(super) fn ensure_open(&self) -> Result<()> {
        match self.link {
            LinkState::Closed => {
                Err(Error::unreachable("the connection is closed")
                    .try_this("`connect` opens it again"))
            }
            _ => Ok(()),
        }
    }

    /// Sets the output style from the session's options and those of one line.
    pub fn use_style(&mut self, line: Option<&Options>) {
        let (defaults, line) = (&self.defaults, line.unwrap_or(&self.defaults));
        let (view, null) = (line.view.or(defaults.view), line.null || defaults.null);
        let format = line.format.or(defaults.format).unwrap_or(match view {
            _ if null => Format::Plain,
            _ if self.out.is_terminal() => Format::Table,
            Some(ValueView::Decoded(_)) => Format::Json,
            _ => Format::Plain,
        });
        let color = match line.color.or(defaults.color) {
            Some(ColorChoice::Always) => true,
            Some(ColorChoice::Never) => false,
            Some(ColorChoice::Auto) | None => self.wants_color,
        };
        self.out.set_style(Style { format, view, color, null, one_line: self.one_line });
    }
}

/// The target with the options that concern a connection. Guards only ever add up.
fn adjusted(mut target: Target, options: &Options) -> Result<Target> {
    target.read_only |= options.read_only;
    target.prefix.extend(&options.prefix);
    target.trace |= options.trace;
    target.timeouts = options.timeout.map_or(target.timeouts, Timeouts::both);
    options.node.as_ref().map_or(Ok(target.clone()), |node| target.narrowed(node))
}

/// A second server, under the same guards. `--node` names a node of the first one only.
pub(super) fn other_target(name: &str, flags: &Flags, options: &[&Options]) -> Result<Target> {
    options.iter().try_fold(flags.other_target(name)?, |target, options| {
        adjusted(target, &Options { node: None, ..(*options).clone() })
    })
}
