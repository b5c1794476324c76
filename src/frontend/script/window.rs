//! Pipelines a script's lines, within a limit on the bytes that the server has to buffer.
//!
//! Redis runs every command that it has read before it writes a reply, so the limit must hold
//! when a line is sent. Lines are read ahead in groups, and the store bounds each group's replies
//! while the server works on the group before.

use std::collections::VecDeque;
use std::time::Duration;

use super::progress::{Progress, Stop};
use crate::engine::{Batch, Call, Plan, PlanStep, Ticket, is_vital};
use crate::frontend::lines::{Lines, Next};
use crate::model::{Effect, ErrorKind, Exit, Result};
use crate::net::interrupt;
use crate::render::Printer;
use crate::syntax::split;

/// The most bytes of requests and replies in flight, unless one line alone has more.
const BUDGET: usize = 2 << 20;
/// What a reply of unknown size counts as, so that only one of them is in flight at a time.
const UNKNOWN_REPLY: usize = BUDGET / 2 + 1;

/// Why pipelining has ended. Every line before this point has been answered.
pub enum Break {
    /// No more input is ready.
    Paused,
    /// The next line has to run by itself.
    Alone {
        number: u64,
        plan: Plan,
        is_vital: bool,
    },
    End,
}

pub struct Window<'a> {
    batch: Batch<'a>,
    progress: &'a mut Progress,
    /// The most lines in flight.
    size: usize,
    /// Lines that have been read and not sent.
    group: VecDeque<(u64, Call)>,
    group_bytes: usize,
    in_flight: VecDeque<Sent>,
    bytes_in_flight: usize,
    /// The bound on the reply to the open transaction's `exec`.
    queued_bytes: usize,
    /// The size of recent replies. No line counts for less, which also limits what cachectl
    /// itself holds for a store that gives no bounds.
    recent_bytes: usize,
}

struct Sent {
    number: u64,
    /// Or the error to show in its turn.
    ticket: Result<Ticket>,
    bytes: usize,
    is_vital: bool,
}

impl<'a> Window<'a> {
    pub fn new(mut batch: Batch<'a>, size: usize, progress: &'a mut Progress) -> Self {
        Self {
            queued_bytes: if batch.transaction().is_open() { UNKNOWN_REPLY } else { 0 },
            batch,
            progress,
            size,
            group: VecDeque::new(),
            group_bytes: 0,
            in_flight: VecDeque::new(),
            bytes_in_flight: 0,
            recent_bytes: 0,
        }
    }

    pub fn run(mut self, lines: &mut Lines) -> Result<Break, Stop> {
        let mut result = self.read(lines);
        if matches!(&result, Err(Stop::Failed(error)) if error.kind() == ErrorKind::ClosedPipe) {
            self.progress.has_unsent_write |=
                self.group.iter().any(|(_, call)| call.request.effect() == Effect::Write);
            *self.batch.out = Printer::nowhere()?;
            if let Err(Stop::Failed(error)) = self.answer_until(0) {
                result = Err(error.into());
            }
        }
        for sent in self.in_flight.iter().filter(|sent| sent.ticket.is_ok()) {
            self.progress.note_unconfirmed(sent.number);
        }
        result
    }

    fn read(&mut self, lines: &mut Lines) -> Result<Break, Stop> {
        self.batch.out.flush()?;
        // Only the first line is waited for.
        let mut timeout = None;
        loop {
            let (number, line) = match lines.next(timeout.replace(Duration::ZERO)) {
                Ok(Next::Line(number, line)) => (number, line),
                Ok(Next::Paused) => return self.drain().map(|()| Break::Paused),
                Ok(Next::End) => return self.drain().map(|()| Break::End),
                Err(error) if interrupt::requested() => return Err(error.into()),
                Err(error) => return self.drain().and(Err(error.into())),
            };
            match split(line)
                .and_then(|words| (!words.is_empty()).then(|| self.batch.plan(words)).transpose())
            {
                Ok(None) => {}
                Ok(Some(Plan { times, step: PlanStep::Call(call) })) if call.can_be_batched() => {
                    for _ in 1..times.unwrap_or(1) {
                        self.progress.has_unsent_write = call.request.effect() == Effect::Write;
                        self.add(number, call.clone())?;
                    }
                    self.progress.has_unsent_write = false;
                    self.add(number, call)?;
                }
                Ok(Some(plan)) => {
                    self.progress.has_unsent_write = plan.step.may_write();
                    self.drain()?;
                    let is_transaction = matches!(&plan.step, PlanStep::Call(call) if call.request.effect() == Effect::Transaction);
                    let is_vital = is_transaction || is_vital(line);
                    return Ok(Break::Alone { number, plan, is_vital });
                }
                Err(error) => {
                    self.drain()?;
                    let error = self.batch.transaction().refuse(error);
                    self.batch.set_style(None);
                    self.progress.conclude(self.batch.out, number, Err(error), is_vital(line))?;
                }
            }
        }
    }

    fn add(&mut self, number: u64, call: Call) -> Result<(), Stop> {
        // What an earlier group has queued runs only now, and later bounds must allow for it.
        let ends_transaction =
            call.request.effect() == Effect::Transaction && self.batch.transaction().is_open();
        self.group_bytes += call.request.weight();
        self.group.push_back((number, call));
        if ends_transaction || self.size == 1 {
            self.drain()
        } else if self.group.len() >= self.size / 2 || self.group_bytes > BUDGET / 2 {
            // The new group stays in flight, so the server has work while replies are printed.
            let count = self.group.len();
            self.send_group()?;
            self.answer_until(count)?;
            Ok(self.batch.out.flush()?)
        } else {
            Ok(())
        }
    }

    fn drain(&mut self) -> Result<(), Stop> {
        self.send_group()?;
        self.answer_until(0)
    }

    fn send_group(&mut self) -> Result<(), Stop> {
        let requests: Vec<_> = self.group.iter().map(|(_, call)| &*call.request).collect();
        let writes_succeed = self.progress.has_written
            && self.progress.answered > 0
            && self.progress.worst < Exit::Usage;
        self.group_bytes = 0;
        for bound in self.batch.reply_bounds(&requests, writes_succeed) {
            interrupt::check()?;
            let bytes = self.bytes_of_next(bound.unwrap_or(UNKNOWN_REPLY));
            if self.bytes_in_flight + bytes > BUDGET {
                // Freeing more than is needed lets the next lines go out in one write.
                self.batch.flush();
                while self.bytes_in_flight + bytes > BUDGET * 3 / 4 && self.answer_one()? {}
            }
            self.send_next(bytes)?;
        }
        Ok(())
    }

    /// What the group's first line adds to the bytes in flight, given the bound on its reply.
    fn bytes_of_next(&mut self, bound: usize) -> usize {
        let request = &self.group[0].1.request;
        let reply = if request.effect() == Effect::Transaction {
            if !self.batch.transaction().is_open() {
                self.queued_bytes = 0;
            }
            self.queued_bytes
        } else if self.batch.transaction().is_open() {
            self.queued_bytes += bound;
            0
        } else {
            bound
        };
        request.weight() + reply.max(self.recent_bytes)
    }

    fn send_next(&mut self, bytes: usize) -> Result<(), Stop> {
        let Some((number, call)) = self.group.pop_front() else { return Ok(()) };
        let is_vital = self.batch.transaction().must_await(&call);
        let is_write = call.request.effect() == Effect::Write;
        let ticket = self.batch.send(call);
        self.progress.has_written |= is_write && ticket.is_ok();
        let stops_script = ticket
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::Refused || error.is_connection());
        self.bytes_in_flight += bytes;
        self.in_flight.push_back(Sent { number, ticket, bytes, is_vital });
        if is_vital || stops_script { self.answer_until(0) } else { Ok(()) }
    }

    fn answer_until(&mut self, left: usize) -> Result<(), Stop> {
        self.batch.flush();
        while self.in_flight.len() > left && self.answer_one()? {}
        Ok(())
    }

    /// Prints the oldest line's reply, and says whether there was such a line.
    fn answer_one(&mut self) -> Result<bool, Stop> {
        let Some(Sent { number, ticket, bytes, is_vital }) = self.in_flight.pop_front() else {
            return Ok(false);
        };
        self.bytes_in_flight -= bytes;
        self.batch.source.line = Some(number);
        let finished = ticket
            .inspect_err(|_| self.batch.set_style(None))
            .and_then(|ticket| self.batch.finish(ticket));
        let weight = finished.as_ref().map_or(0, |(_, weight)| *weight);
        self.recent_bytes = (self.recent_bytes * 7 + weight) / 8;
        self.progress.conclude(self.batch.out, number, finished.map(|(exit, _)| exit), is_vital)?;
        Ok(true)
    }
}
