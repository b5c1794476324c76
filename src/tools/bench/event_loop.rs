//! The event loop that keeps many clients busy from one thread.

use std::time::{Duration, Instant};

use fastrand::Rng;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::client::{Completion, SimulatedClient};
use super::load::Load;
use super::meter::Counters;
use super::results::Run;
use super::schedule::Schedule;
use crate::model::{Error, Exit, Result};
use crate::net::interrupt;

/// The longest sleep, so that Ctrl-C and timeouts are noticed.
const LONGEST_POLL: Duration = Duration::from_millis(50);
/// A client that lost its connection waits this long.
const RECONNECT_AFTER: Duration = Duration::from_millis(100);
/// The run ends when connections have failed for this long, with no answer in between.
const GIVE_UP_AFTER: Duration = Duration::from_secs(3);
/// After Ctrl-C, how long replies are still awaited, so that no write follows the clean-up.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

pub struct EventLoop<'a> {
    load: &'a Load,
    schedule: Schedule,
    counters: &'a Counters,
    rng: Rng,
    run: Run,
    answered_at: Instant,
    failing_since: Option<Instant>,
    interrupted_at: Option<Instant>,
}

impl<'a> EventLoop<'a> {
    pub fn new(load: &'a Load, schedule: Schedule, counters: &'a Counters, rng: Rng) -> Self {
        let (run, answered_at) = (Run::default(), Instant::now());
        let (failing_since, interrupted_at) = (None, None);
        Self { load, schedule, counters, rng, run, answered_at, failing_since, interrupted_at }
    }

    pub fn run(mut self, clients: &mut [SimulatedClient], start: Instant) -> Result<Run> {
        for client in clients.iter_mut() {
            // With --think, stagger the clients so that they do not all send at the same moments.
            client.free_at = start + self.load.pick_pause(&mut self.rng).mul_f64(self.rng.f64());
        }
        let mut ready: Vec<usize> = (0..clients.len()).collect();
        loop {
            if interrupt::requested() {
                self.interrupted_at.get_or_insert_with(Instant::now);
            }
            interrupt::shielded(|| {
                ready.drain(..).for_each(|index| self.serve(&mut clients[index]))
            });
            let requests = self.run.reads.requests() + self.run.writes.requests();
            self.counters.publish(requests, self.run.errors());
            let now = Instant::now();
            let is_drained =
                self.due(now).is_none() && !clients.iter().any(SimulatedClient::is_busy);
            if is_drained || self.interrupted_at.is_some_and(|at| now > at + DRAIN_TIMEOUT) {
                let (clients, unsent) = (clients.len() as u32, self.schedule.unsent(now));
                return Ok(Run { clients, elapsed: now - start, unsent, ..self.run });
            }
            self.wait(clients, now, &mut ready)?;
        }
    }

    fn due(&self, now: Instant) -> Option<Instant> {
        self.schedule.due(now).filter(|_| self.interrupted_at.is_none() && !self.run.gave_up)
    }

    /// Takes the replies that a ready client has, and sends its next batch if it is free.
    fn serve(&mut self, client: &mut SimulatedClient) {
        if client.is_busy() {
            self.collect(client);
        }
        let now = Instant::now();
        if client.is_busy() || client.free_at > now || self.due(now).is_none() {
            return;
        }
        for _ in 0..self.load.pipeline {
            let Some(start) = self.schedule.take(now) else { break };
            client.send_request(start, self.load, &mut self.rng);
        }
        client.flush();
        client.active_at = now;
    }

    fn collect(&mut self, client: &mut SimulatedClient) {
        loop {
            let completion = client.step();
            let now = Instant::now();
            if let Some(completion) = completion {
                self.count(completion, client, now);
            }
            if !client.is_busy() || client.waiting_on().is_some() {
                return self.schedule_next(client, now);
            }
        }
    }

    fn count(&mut self, completion: Completion, client: &mut SimulatedClient, now: Instant) {
        let Completion { start, is_write, result } = completion;
        let samples = if is_write { &mut self.run.writes } else { &mut self.run.reads };
        let is_unanswered = result.as_ref().is_err_and(|error| error.exit() == Exit::Incomplete);
        if is_unanswered {
            let since = *self.failing_since.get_or_insert(client.active_at.max(self.answered_at));
            self.run.gave_up |= now > since + GIVE_UP_AFTER;
            client.needs_reconnect = true;
        } else {
            (self.answered_at, self.failing_since) = (now, None);
        }
        match result {
            Ok(outcome) => samples.record(outcome, now - start),
            Err(error) => {
                samples.errors += 1;
                self.run.record_error(error);
            }
        }
    }

    fn schedule_next(&mut self, client: &mut SimulatedClient, now: Instant) {
        client.active_at = now;
        if client.is_busy() {
            return;
        }
        client.free_at = now + self.load.pick_pause(&mut self.rng);
        if client.needs_reconnect {
            client.disconnect();
            client.free_at += RECONNECT_AFTER;
        }
    }

    /// Sleeps until some clients have something to do, and lists them in `ready`.
    fn wait(
        &mut self,
        clients: &mut [SimulatedClient],
        now: Instant,
        ready: &mut Vec<usize>,
    ) -> Result<()> {
        let due = self.due(now);
        let deadline = self.schedule.deadline.filter(|_| due.is_some());
        let mut wake =
            deadline.map_or(now + LONGEST_POLL, |deadline| deadline.min(now + LONGEST_POLL));
        let mut sockets = Vec::with_capacity(clients.len());
        let mut owners = Vec::with_capacity(clients.len());
        for (index, client) in clients.iter().enumerate() {
            match (client.waiting_on(), due) {
                (Some((socket, timeout)), _) => {
                    sockets.push(PollFd::from_borrowed_fd(socket, PollFlags::IN));
                    owners
                        .push((index, timeout.filter(|timeout| now - client.active_at > *timeout)));
                }
                (None, _) if client.is_busy() => ready.push(index),
                (None, Some(due)) if due.max(client.free_at) <= now => ready.push(index),
                (None, Some(due)) => wake = wake.min(due.max(client.free_at)),
                (None, None) => {}
            }
        }
        // Clients that have waited longest go first, so a low rate still uses every connection.
        ready.sort_unstable_by_key(|index| clients[*index].free_at);
        let sleep = if ready.is_empty() { wake - now } else { Duration::ZERO };
        let sleep = Timespec { tv_sec: 0, tv_nsec: sleep.subsec_nanos().into() };
        match poll(&mut sockets, Some(&sleep)) {
            Ok(_) => {}
            Err(Errno::INTR) => return Ok(()),
            Err(error) => return Err(Error::local("wait for replies", &error.into())),
        }
        let mut timed_out = Vec::new();
        for (socket, (index, overdue)) in sockets.into_iter().zip(owners) {
            if socket.revents().is_empty() {
                timed_out.extend(overdue.map(|waited| (index, waited)));
            } else {
                ready.push(index);
            }
        }
        for (index, waited) in timed_out {
            let client = &mut clients[index];
            for completion in client.time_out(waited) {
                self.count(completion, client, now);
            }
            self.schedule_next(client, now);
        }
        Ok(())
    }
}
