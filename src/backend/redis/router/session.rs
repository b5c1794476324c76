//! Notices a change of login, database or protocol, so that later connections have it too.

use crate::backend::redis::server::login::login_in;
use crate::model::{Effect, Native, Reply, Request, parse};
use crate::target::{Login, Target};

/// The changes that the open transaction has queued, which only count once they have run.
#[derive(Default)]
pub struct SessionChanges {
    queue_length: usize,
    /// Each with its position in the transaction.
    queued: Vec<(usize, Native)>,
}

impl SessionChanges {
    /// The commands on the session that `reply` shows to have worked.
    pub fn made_by(&mut self, request: &Request, reply: &Reply) -> Vec<Native> {
        let change = request.as_native().filter(|_| request.effect() == Effect::Session).cloned();
        if matches!(reply, Reply::Status(status) if status == "QUEUED") {
            self.queued.extend(change.map(|change| (self.queue_length, change)));
            self.queue_length += 1;
            return Vec::new();
        }
        if request.effect() != Effect::Transaction {
            return Vec::from_iter(change);
        }
        let results = reply.items().unwrap_or_default();
        let has_run =
            |at| results.get(at).is_some_and(|result| !matches!(result, &Reply::Error(_)));
        let queued = std::mem::take(self).queued.into_iter();
        queued.filter(|(at, _)| has_run(*at)).map(|(_, change)| change).collect()
    }
}

/// Makes the change to `target`, and says whether it was one of those three.
pub fn apply(change: &Native, target: &mut Target) -> bool {
    match &change.words[1..] {
        [database] if change.is("select") => {
            *target = target.in_database(parse(database).unwrap_or(target.database));
        }
        [] if change.is("reset") => {
            (target.login, target.database, target.resp3) = (Login::default(), 0, false);
        }
        [version, ..] if change.is("hello") => {
            target.resp3 = version == b"3";
            target.login = login_in(change).unwrap_or_else(|| target.login.clone());
        }
        _ => match login_in(change) {
            Some(login) => target.login = login,
            None => return false,
        },
    }
    true
}
