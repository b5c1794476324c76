//! What is asked of each server by itself: its statistics and its traffic.

use std::ops::RangeInclusive;
use std::os::fd::BorrowedFd;
use std::thread;

use super::{ClientInfo, Event, Health, HotKey, RawStats, Settings, SlowEntry, StatsTable};
use crate::model::{Error, ErrorKind, Result, ServerError};

/// One server, on a connection of its own. Nothing here changes data, and it sees whole servers,
/// whatever the prefix.
pub trait Node: Send {
    fn stats(&mut self, section: Option<&str>) -> Result<RawStats>;

    /// As `stats`, and empty where the server or a proxy will not give them, or cannot be reached.
    /// An answer that was lost is an error, since the checks that rest on it would be left out.
    fn stats_if_given(&mut self, section: Option<&str>) -> Result<RawStats> {
        match self.stats(section) {
            Err(error) if error.kind() == ErrorKind::Lost && !error.is(ServerError::NotProxied) => {
                Err(error)
            }
            stats => Ok(stats.unwrap_or_default()),
        }
    }

    /// A section's statistics as rows, if they have that form.
    fn tabulate(&self, _section: &str, _stats: &RawStats) -> Option<StatsTable> {
        None
    }

    /// In one round trip.
    fn health(&mut self) -> Result<Health>;

    fn settings(&mut self) -> Result<Settings> {
        Err(Error::usage("this target has no settings"))
    }

    fn clients(&mut self) -> Result<Vec<ClientInfo>> {
        Err(Error::usage("this target has no clients"))
    }

    fn slow_log(&mut self) -> Result<Vec<SlowEntry>> {
        Err(Error::usage("this target keeps no slow log; only Redis does"))
    }

    /// The results of the server's own tracking, if it has any.
    fn hot_keys(&mut self) -> Result<Vec<HotKey>> {
        Ok(Vec::new())
    }

    fn count_items(&mut self) -> Result<Option<u64>>;

    /// The bytes that it has free for items of these sizes, if it will say.
    fn free_memory(&mut self, sizes: &RangeInclusive<u64>) -> Result<Option<u64>>;

    /// Whether it has the key, whether or not the key belongs there.
    fn holds(&mut self, key: &[u8], is_cluster: bool) -> Result<bool>;

    /// Turns the connection into a log of what other clients do.
    fn watch(&mut self) -> Result<()>;

    /// The next entries of that log, which may be none.
    fn read_events(&mut self) -> Result<Vec<Event>>;

    /// The socket that `read_events` would have to wait for, if any.
    fn log_socket(&self) -> Option<BorrowedFd<'_>>;

    /// The next question connects afresh.
    fn reconnect(&mut self);
}

/// Asks the nodes all at once, so that any number of dead nodes cost one timeout.
pub fn on_each<N: Send, T: Send>(
    nodes: impl IntoIterator<Item = N>,
    ask: impl Fn(N) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    let mut nodes = nodes.into_iter();
    let first = nodes.next();
    thread::scope(|scope| {
        let others: Vec<_> = nodes.map(|node| scope.spawn(|| ask(node))).collect();
        let others = others
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        // The first is asked on this thread, so one server needs no other.
        first.map(&ask).into_iter().chain(others).collect()
    })
}
