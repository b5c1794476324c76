//! Makes changes only if some keys are still as they were read, with `WATCH`, `MULTI` and `EXEC`.

use crate::backend::{Backend, TransactionPhase};
use crate::model::{Bytes, Keys, Reply, Request, Result};
use crate::words;

pub fn watch(backend: &mut dyn Backend, keys: &[Bytes]) -> Result<()> {
    backend.call(Request::transaction(Keys::ALL, [&words!["WATCH"], keys].concat())).map(drop)
}

/// The result of each request. `None` if a watched key has changed, so that none ran.
pub fn exec(
    backend: &mut dyn Backend,
    requests: Vec<Request>,
) -> Result<Option<Vec<Result<Reply>>>> {
    // By itself, since after a denied MULTI the requests would run unguarded.
    call(backend, "MULTI")?;
    backend.call_all(requests).into_iter().try_for_each(|queued| queued.map(drop))?;
    let Reply::List(replies) = call(backend, "EXEC")? else { return Ok(None) };
    Ok(Some(replies.into_iter().map(Reply::into_result).collect()))
}

/// As `exec`, with the last reply or the first error.
pub fn run(backend: &mut dyn Backend, requests: Vec<Request>) -> Result<Option<Reply>> {
    let last = |all: Vec<Result<Reply>>| all.into_iter().try_fold(Reply::Nil, |_, result| result);
    exec(backend, requests)?.map(last).transpose()
}

/// Ends a watch or a transaction that was not run. A connection that has failed stays failed.
pub fn release(backend: &mut dyn Backend) {
    let command = match backend.transaction_phase() {
        TransactionPhase::None => return,
        TransactionPhase::Watching => "UNWATCH",
        TransactionPhase::Queueing => "DISCARD",
    };
    if call(backend, command).is_err_and(|error| !error.is_connection()) {
        backend.disconnect();
    }
}

fn call(backend: &mut dyn Backend, command: &str) -> Result<Reply> {
    backend.call(Request::transaction(Keys::None, words![command]))
}
