//! Follows MULTI and WATCH as they are sent, to know what each reply will be.

use std::sync::Arc;

use super::plan::Call;
use crate::model::{Effect, Error, Keys, Request};
use crate::words;

#[derive(Default)]
pub struct Transaction {
    /// The commands since MULTI, whose replies come with EXEC.
    queued: Option<Vec<Call>>,
    /// One of its lines never reached the server, so the others must not run without it.
    is_doomed: bool,
    is_watching: bool,
    /// MULTI has worked for this user, so a script need not wait to see that it does.
    is_allowed: bool,
}

/// What the reply to a command will be.
pub enum Awaited {
    Reply,
    /// `QUEUED`, with the real reply to come.
    Receipt,
    Results(Vec<Call>),
    /// The answer to the DISCARD that went in the place of EXEC.
    Discarded,
}

impl Transaction {
    pub fn is_open(&self) -> bool {
        self.queued.is_some()
    }

    pub fn is_watching(&self) -> bool {
        self.is_watching
    }

    pub fn is_under_way(&self) -> bool {
        self.is_open() || self.is_watching
    }

    pub fn doom(&mut self) {
        self.is_doomed |= self.is_open();
    }

    /// Whether later lines are safe however this command of transaction control is answered.
    pub fn can_pipeline(&self, call: &Call) -> bool {
        if call.is("multi") {
            return self.is_allowed && !self.is_open();
        }
        let mut queued = self.queued.iter().flatten();
        !call.is("watch") && queued.all(|queued| queued.request.effect() != Effect::Session)
    }

    /// What is to be sent for `call`.
    pub fn request_for(&self, call: &Call) -> Arc<Request> {
        if self.is_doomed && call.is("exec") {
            return Request::native(Effect::Transaction, Keys::None, words!["DISCARD"]).into();
        }
        call.request.clone()
    }

    pub fn note_sent(&mut self, call: &Call) -> Awaited {
        let effect = call.request.effect();
        let is = |name| matches!(effect, Effect::Transaction | Effect::Session) && call.is(name);
        self.is_allowed &= effect != Effect::Session;
        match &mut self.queued {
            Some(queued) if is("exec") || is("discard") || is("reset") => {
                let awaited = match (is("exec"), self.is_doomed) {
                    (true, true) => Awaited::Discarded,
                    (true, false) => Awaited::Results(std::mem::take(queued)),
                    (false, _) => Awaited::Reply,
                };
                *self = Self { is_allowed: self.is_allowed, ..Self::default() };
                awaited
            }
            Some(_) if is("multi") || is("watch") => Awaited::Reply,
            Some(queued) => {
                queued.push(call.clone());
                Awaited::Receipt
            }
            None => {
                self.queued = is("multi").then(Vec::new);
                self.is_watching =
                    is("watch") || self.is_watching && !is("unwatch") && !is("reset");
                Awaited::Reply
            }
        }
    }

    pub fn note_answered(&mut self, call: &Call, error: Option<&Error>) {
        match error {
            _ if call.request.effect() != Effect::Transaction || !call.is("multi") => {}
            None => self.is_allowed = true,
            Some(error) if error.leaves_no_transaction() => self.queued = None,
            Some(_) => {}
        }
    }
}
