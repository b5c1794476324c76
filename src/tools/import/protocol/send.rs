//! Sends the commands of a file in a pipeline, and reports those that fail.

use std::collections::VecDeque;
use std::sync::Arc;

use super::reader::next_command;
use crate::backend::records::{BATCH_WEIGHT, Writer, reason_for_one_key};
use crate::backend::{Client, Pipeline};
use crate::commands::{Piped, TransactionStep};
use crate::model::{Effect, Error, Reply, Request, Result};
use crate::net::interrupt;
use crate::render::{Progress, message};
use crate::tools::Pace;
use crate::tools::import::scanner::Scanner;

const MOST_COMMANDS: usize = 1000;
/// The bytes between two checks for evictions. The interval doubles from the first to the second.
const CHECK_INTERVALS: [usize; 2] = [64 << 10, 16 << 20];

pub struct Sender {
    scanner: Scanner,
    pipeline: Pipeline<'static>,

    due: VecDeque<Due>,
    progress: Progress,
    pub succeeded: u64,
    pub failed: u64,
}

/// A command whose reply is awaited.
struct Due {
    line: u64,
    is_exec: bool,
}

impl Sender {
    pub fn new(scanner: Scanner, client: Client, total: u64) -> Self {
        let (pipeline, progress) = (Pipeline::new(client), Progress::new("importing", Some(total)));
        Self { scanner, pipeline, due: VecDeque::new(), progress, succeeded: 0, failed: 0 }
    }

    /// `watch` writes nothing. It notices evictions and failovers.
    pub fn send_all(&mut self, mut pace: Pace, watch: &mut Writer) -> Result<()> {
        let sent = self.send_batches(&mut pace, watch);
        let received = interrupt::shielded(|| self.receive(0));
        self.progress.hide();
        sent.and(received).and_then(|()| watch.confirm())
    }

    fn send_batches(&mut self, pace: &mut Pace, watch: &mut Writer) -> Result<()> {
        let [shortest, longest] = CHECK_INTERVALS;
        let (mut bytes, mut next_check) = (0, shortest);
        loop {
            let (count, most_bytes) = (pace.batch(MOST_COMMANDS), next_check - bytes);
            pace.admit(count)?;
            // Ctrl-C takes effect between batches, so that every command's outcome is known.
            match interrupt::shielded(|| self.send_batch(count, most_bytes.min(BATCH_WEIGHT)))? {
                0 => return Ok(()),
                weight => bytes += weight,
            }
            if bytes >= next_check {
                interrupt::shielded(|| self.receive(0))?;
                watch.confirm()?;
                next_check = bytes + bytes.min(longest);
            }
        }
    }

    /// Returns the weight of what it sent, once the batch before has been answered.
    fn send_batch(&mut self, most_commands: usize, most_bytes: usize) -> Result<usize> {
        let (mut count, mut bytes) = (0, 0);
        while count < most_commands && bytes < most_bytes {
            let mut words = Vec::new();
            let Some(line) = next_command(&mut self.scanner, &mut words)? else { break };
            let command = Piped::new(words);
            let (effect, step) = (command.native.info.effect, command.transaction_step());
            let request = Request::Native(command.native);
            (count, bytes) = (count + 1, bytes + request.weight());
            // If it failed, the commands after it would run in the wrong place, or one by one.
            if effect == Effect::Session || step == Some(TransactionStep::Open) {
                self.receive(0)?;
                let sent = self.pipeline.send(Arc::new(request));
                sent.and_then(|()| self.pipeline.receive()).map_err(|why| self.at(line, why))?;
                self.count(line, Ok(Reply::OK))?;
                continue;
            }
            match self.pipeline.send(Arc::new(request)) {
                Ok(()) => {
                    self.due.push_back(Due { line, is_exec: step == Some(TransactionStep::Run) })
                }
                Err(error) => return Err(self.at(line, error)),
            }
            // Their replies may be large, and must not pile up in the server.
            if effect == Effect::Read {
                self.receive(0)?;
            }
        }
        self.receive(count).map(|()| bytes)
    }

    /// Takes replies until at most `most` are due, or after an error all of them.
    fn receive(&mut self, most: usize) -> Result<()> {
        self.pipeline.flush();
        let mut result = Ok(());
        while (self.due.len() > most || result.is_err())
            && let Some(Due { line, is_exec }) = self.due.pop_front()
        {
            let reply = self.pipeline.receive().and_then(|reply| match reply {
                Reply::Nil if is_exec => {
                    Err(Error::server("the transaction did not run, as a watched key changed"))
                }
                reply => Ok(reply),
            });
            result = result.and(self.count(line, reply));
        }
        self.progress.advance(self.succeeded + self.failed - self.progress.done());
        result
    }

    /// Fails with an error that later commands would meet too.
    fn count(&mut self, line: u64, reply: Result<Reply>) -> Result<()> {
        // The reply to EXEC has the errors of the transaction's commands.
        let inner = |reply: Reply| {
            reply.into_items().into_iter().try_for_each(|item| item.into_result().map(drop))
        };
        match reply.and_then(inner) {
            Ok(()) => self.succeeded += 1,
            Err(error) => {
                let why = reason_for_one_key(error).map_err(|error| self.at(line, error))?;
                self.failed += 1;
                self.progress.suspend(|| message::error(&self.scanner.error(line, why), None));
            }
        }
        Ok(())
    }

    fn at(&self, line: u64, error: Error) -> Error {
        error.reworded(|why| format!("{}, line {line}: {why}", self.scanner.name))
    }
}
