//! The calls that a transaction has queued, whose replies come with `exec`.
//!
//! The store tracks the transaction itself, and says which phase it is in.

use std::sync::Arc;

use super::call::Call;
use crate::backend::TransactionPhase;
use crate::commands::queries;
use crate::model::{Effect, Error, Request, Result};

pub struct Transaction {
    /// As the store last reported it. This outlasts a dropped connection, for the error message.
    phase: TransactionPhase,
    queued: Vec<Call>,
    /// One of its lines never reached the server, so the others must not run either.
    must_discard: bool,
    /// `multi` has worked for this user, so a script need not wait to see that it does.
    multi_works: bool,
}

/// What the reply to a command will be.
pub enum Expected {
    Reply,
    /// `QUEUED`, with the real reply to come.
    Queued,
    /// The replies to these calls.
    Results(Vec<Call>),
    /// The reply to the `discard` that was sent in place of `exec`.
    Discarded,
}

impl Transaction {
    pub const NONE: Self = Self {
        phase: TransactionPhase::None,
        queued: Vec::new(),
        must_discard: false,
        multi_works: false,
    };

    pub fn is_open(&self) -> bool {
        self.phase == TransactionPhase::Queueing
    }

    pub fn is_open_or_watching(&self) -> bool {
        self.phase != TransactionPhase::None
    }

    /// Notes that a line was not sent, so that `exec` discards an open transaction.
    pub fn refuse(&mut self, error: Error) -> Error {
        self.must_discard |= self.is_open();
        error
    }

    /// Refuses `what` inside a transaction.
    pub fn exclude(&mut self, what: &str) -> Result<()> {
        match self.is_open() {
            true => Err(self.refuse(Error::usage(format!(
                "{what} cannot be part of a transaction, so `exec` will discard this one"
            )))),
            false => Ok(()),
        }
    }

    /// Whether later lines are safe only if this call succeeds.
    pub fn must_await(&self, call: &Call) -> bool {
        if call.request.effect() != Effect::Transaction {
            return false;
        }
        if call.is("multi") {
            return !self.multi_works || self.is_open();
        }
        call.is("watch") || self.queued.iter().any(|call| call.request.effect() == Effect::Session)
    }

    /// What is to be sent for `call`.
    pub fn request_for(&self, call: &Call) -> Arc<Request> {
        match self.must_discard && call.is("exec") {
            true => queries::discard().into(),
            false => call.request.clone(),
        }
    }

    /// `phase` is the store's, after the call was sent.
    pub fn note_sent(&mut self, call: &Call, phase: TransactionPhase) -> Expected {
        self.multi_works &= call.request.effect() != Effect::Session;
        let expected = match self.is_open() {
            true if call.is("exec") && self.must_discard => Expected::Discarded,
            true if call.is("exec") => Expected::Results(std::mem::take(&mut self.queued)),
            true if phase == self.phase && !call.is("multi") && !call.is("watch") => {
                self.queued.push(call.clone());
                Expected::Queued
            }
            _ => Expected::Reply,
        };
        self.enter(phase);
        expected
    }

    /// `phase` is the store's, after the reply. A `multi` that was denied has opened nothing.
    pub fn note_answered(&mut self, call: &Call, succeeded: bool, phase: TransactionPhase) {
        self.multi_works |= succeeded && call.is("multi");
        self.enter(phase);
    }

    fn enter(&mut self, phase: TransactionPhase) {
        self.phase = phase;
        if !self.is_open() {
            self.queued.clear();
            self.must_discard = false;
        }
    }
}
