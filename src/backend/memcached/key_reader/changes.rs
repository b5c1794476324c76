//! memcached's change feed: the log of `watch` on each server.
//!
//! The log names stores and evictions. It shows a deletion, a touch or an increment only as a
//! fetch, and logging fetches would make a busy server drop entries, not least for our own reads.
//! So those commands are noticed by their counters in `stats`.

use std::time::Duration;

use crate::backend::memcached::log;
use crate::backend::memcached::server::{Server, servers_of};
use crate::backend::records::{Inbox, Listener, Listeners};
use crate::backend::{Backend, Event, Node, RawStats, on_each};
use crate::model::Result;
use crate::net::interrupt;

const SKIPPED: &str = "memcached dropped entries of its log";
/// Counters, and what it means when one of them moves.
const GAPS: [(&[&str], &str); 3] = [
    (&["cmd_flush"], "the source was flushed"),
    (&["log_worker_dropped", "log_watcher_skipped"], SKIPPED),
    (
        &["delete_hits", "touch_hits", "incr_hits", "decr_hits"],
        "memcached does not name the keys that it deleted, touched or incremented",
    ),
];

struct NodeListener {
    watcher: Server,
    control: Server,
    /// As of the last check.
    stats: RawStats,
}

pub fn listen(store: &mut dyn Backend) -> Result<Listeners> {
    let all = on_each(servers_of(store)?, |mut control| {
        let mut watcher = Server::new(control.target().clone());
        let stats = control.stats(None)?;
        log::start(&mut watcher, "mutations evictions")?;
        Ok(Box::new(NodeListener { watcher, control, stats }) as Box<dyn Listener>)
    });
    // A delayed flush, for one, is in neither the log nor the counters when it takes effect.
    Ok(Listeners { all: all.into_iter().collect::<Result<_>>()?, misses_nothing: false })
}

impl Listener for NodeListener {
    fn listen(&mut self, timeout: Duration, out: &Inbox) -> Result<()> {
        let link = &mut self.watcher.link;
        if link.waiting_on().is_some_and(|socket| !interrupt::has_input(&socket, timeout)) {
            return Ok(());
        }
        for event in link.read(false, log::read)? {
            match event {
                Event::Operation(mut operation) => out.keys(operation.words.pop()),
                Event::Skipped(_) => out.gap(SKIPPED),
            }
        }
        Ok(())
    }

    fn check(&mut self, out: &Inbox) -> Result<()> {
        let now = self.control.stats(None)?;
        for (counters, why) in GAPS {
            if counters.iter().any(|name| now.get::<u64>(name) != self.stats.get(name)) {
                out.gap(why);
            }
        }
        self.stats = now;
        Ok(())
    }
}
