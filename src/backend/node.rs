//! What is asked of each server by itself: its figures and its keys.

use std::thread;

use super::{Pages, Scan, memcached, redis};
use crate::model::{Kind, Result};
use crate::target::Target;

/// One server, on a connection of its own. Nothing here changes data.
pub(super) trait Node: Send {
    fn figures(&mut self, section: Option<&str>) -> Result<Figures>;

    /// Its keys as they are stored, prefix and all.
    fn scan(self: Box<Self>, scan: Scan) -> Result<Pages>;
}

pub(super) fn open(target: Target) -> Box<dyn Node> {
    match target.kind {
        Kind::Redis => Box::new(redis::Server::new(target)),
        Kind::Memcached => Box::new(memcached::Server::new(target)),
    }
}

/// A server's own names and values, from `INFO` or `stats`.
#[derive(Clone, Debug, Default)]
pub struct Figures(pub Vec<(String, String)>);

impl Figures {
    pub fn get<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.0.iter().find(|(found, _)| found == name)?.1.parse().ok()
    }

    /// How many keys the server holds in the target's database, going by its default figures.
    pub fn items(&self, target: &Target) -> Option<u64> {
        match (target.kind, self.get::<String>(&format!("db{}", target.database))) {
            (Kind::Memcached, _) => self.get("curr_items"),
            (Kind::Redis, Some(database)) => {
                database.strip_prefix("keys=")?.split(',').next()?.parse().ok()
            }
            (Kind::Redis, None) => Some(0),
        }
    }
}

/// The figures of the one server that `target` names.
pub fn figures(target: Target, section: Option<&str>) -> Result<Figures> {
    open(target).figures(section)
}

/// Asks the nodes all at once, so that any number of dead nodes cost one timeout.
pub fn on_each<N: Sync, T: Send>(
    nodes: &[N],
    ask: impl Fn(&N) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    thread::scope(|scope| {
        let threads: Vec<_> = nodes.iter().map(|node| scope.spawn(|| ask(node))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// About how many keys there are on all nodes together, if the servers will say.
pub fn count_items(backend: &mut dyn super::Backend) -> Option<u64> {
    let nodes = backend.primaries().ok()?;
    let target = backend.target();
    let counts = on_each(&nodes, |node| figures(target.at(node.clone()), None));
    counts.into_iter().map(|figures| figures.ok()?.items(target)).sum()
}
