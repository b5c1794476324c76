//! Prints the messages of a subscription until Ctrl-C. At the prompt, lines typed meanwhile add
//! and remove channels.

use std::collections::HashSet;
use std::io;

use rustix::event::{PollFd, PollFlags};
use rustix::termios::{LocalModes, tcgetattr};

use super::batch::Batch;
use super::call::Call;
use super::plan::{self, PlanStep};
use crate::backend::Pipeline;
use crate::model::{Bytes, Effect, Error, ErrorKind, Exit, Reply, Result};
use crate::net::{Fault, interrupt};
use crate::render::{Feed, message};
use crate::syntax::{quote_if_needed, split};
use crate::tools::Stdin;

const COLUMNS: [&str; 3] = ["pattern", "channel", "message"];
/// A terminal holds no longer line.
const LONGEST_LINE: usize = 4096;

struct Subscription<'a> {
    source: Pipeline<'static>,
    feed: Feed<'a>,
    /// How many of `COLUMNS`, counted from the last, are shown.
    width: usize,
    /// The channels and patterns, each with the command that subscribes to it.
    active: HashSet<(Bytes, Bytes)>,
    takes_commands: bool,
    has_unsubscribed: bool,
}

/// A subscription takes over its connection, so it gets one of its own.
pub fn follow(batch: &mut Batch, call: &Call) -> Result<Exit> {
    batch.transaction().exclude("a subscription")?;
    batch.set_style(call.options.as_deref());
    let mut source = Pipeline::new(batch.client().reopen());
    source.send(call.request.clone())?;
    let first = source.receive().map_err(|error| batch.explain(error, call))?;
    if call.command.name.ends_with("unsubscribe") {
        return batch.out.print(first).map(|()| Exit::Done);
    }
    let columns: &[_] = match call.command.name {
        "monitor" => &["command"],
        "psubscribe" => &COLUMNS,
        _ => &COLUMNS[1..],
    };
    let is_at_prompt = batch.source.stdin == Stdin::HoldsCommands && batch.source.line.is_none();
    let reads_lines = tcgetattr(io::stdin())
        .is_ok_and(|terminal| terminal.local_modes.contains(LocalModes::ICANON));
    let subscription = Subscription {
        source,
        feed: Feed::new(batch.out, columns),
        width: columns.len(),
        active: HashSet::new(),
        takes_commands: is_at_prompt && reads_lines && is_subscription(call),
        has_unsubscribed: false,
    };
    subscription.run(first).map(|()| Exit::Done)
}

fn is_subscription(call: &Call) -> bool {
    call.request.effect() == Effect::Feed && call.command.name.ends_with("subscribe")
}

impl Subscription<'_> {
    fn run(mut self, first: Reply) -> Result<()> {
        if self.takes_commands {
            message::note("Type `subscribe` or `unsubscribe` lines to change the channels.");
        }
        let mut goes_on = self.show(first)?;
        while goes_on {
            let next = match self.takes_commands && self.waits_for_line()? {
                false => self.source.listen(),
                true => match read_line()? {
                    None => break,
                    Some(line) if line.trim_ascii().is_empty() => continue,
                    Some(line) => self.send(&line),
                },
            };
            match next {
                Ok(reply) => goes_on = self.show(reply)?,
                // One refused line leaves the other subscriptions as they are.
                Err(error)
                    if self.takes_commands
                        && matches!(
                            error.kind(),
                            ErrorKind::Usage | ErrorKind::Refused | ErrorKind::Server
                        ) =>
                {
                    message::error(&error, None)
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Waits for a message or a typed line, and says whether there is a line.
    fn waits_for_line(&self) -> Result<bool> {
        let stdin = io::stdin();
        let Some(socket) = self.source.waiting_on() else {
            return Ok(interrupt::has_input(&stdin, Default::default()));
        };
        let mut both =
            [PollFd::new(&stdin, PollFlags::IN), PollFd::from_borrowed_fd(socket, PollFlags::IN)];
        match interrupt::wait(&mut both, None) {
            Err(Fault::Io(error)) => Err(Error::local("wait for messages", &error)),
            _ => interrupt::check().map(|()| !both[0].revents().is_empty()),
        }
    }

    /// Returns the next thing that the server sends, which may be a message from before the line.
    fn send(&mut self, line: &[u8]) -> Result<Reply> {
        let plan =
            plan::plan(split(line.trim_ascii())?, self.source.target().kind, Stdin::HoldsCommands)?;
        match plan.step {
            PlanStep::Call(call)
                if is_subscription(&call) && call.options.is_none() && plan.times.is_none() =>
            {
                self.has_unsubscribed |= call.command.name.ends_with("unsubscribe");
                self.source.send(call.request)?;
                self.source.receive()
            }
            _ => Err(Error::usage(
                "only subscription commands run while subscribed, and with no options",
            )
            .try_this("Ctrl-C returns to the prompt")),
        }
    }

    /// Prints a message or notes a confirmation, and says whether more can come.
    fn show(&mut self, reply: Reply) -> Result<bool> {
        let mut parts = match reply.items() {
            Some([kind, name, Reply::Int(_)]) => {
                return self.confirm(kind.as_bytes().unwrap_or_default(), name.as_bytes());
            }
            Some([_kind, ..]) => reply.into_items().split_off(1),
            _ => vec![reply],
        };
        let message = parts.pop().unwrap_or_default();
        let mut name = || parts.pop().and_then(Reply::into_bytes).map_or(Reply::Nil, Reply::Text);
        let (channel, pattern) = (name(), name());
        self.feed.push(&mut [pattern, channel, message][COLUMNS.len() - self.width..])?;
        Ok(true)
    }

    fn confirm(&mut self, command: &[u8], name: Option<&[u8]>) -> Result<bool> {
        // An `unsubscribe` that had nothing to end names no channel.
        let Some(name) = name else { return Ok(true) };
        let shown = quote_if_needed(name);
        let Some(family) = command.strip_suffix(b"unsubscribe") else {
            self.active.insert((command.into(), name.into()));
            message::note(&format!("Listening to {shown}; Ctrl-C stops."));
            return Ok(true);
        };
        if !self.has_unsubscribed {
            return Err(Error::incomplete(format!(
                "the server has ended the subscription to {shown}"
            ))
            .try_this("its slot may have moved; subscribe again"));
        }
        self.active.remove(&([family, b"subscribe"].concat(), name.into()));
        message::note(&format!("Stopped listening to {shown}."));
        Ok(!self.active.is_empty())
    }
}

/// `None` at Ctrl-D. It is unbuffered, so that the prompt still gets whatever is typed after it.
fn read_line() -> Result<Option<Bytes>> {
    let mut line = [0; LONGEST_LINE];
    let length = rustix::io::read(io::stdin(), &mut line[..])
        .map_err(|error| Error::local("read the terminal", &error.into()))?;
    Ok((length > 0).then(|| line[..length].into()))
}
