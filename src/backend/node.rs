//! What is asked of each server by itself: its figures, its keys and its traffic.

use std::collections::BTreeMap;
use std::os::fd::BorrowedFd;
use std::thread;

use super::{Event, Pages, Scan, Vitals, memcached, redis};
use crate::model::{Kind, Reply, Request, Result};
use crate::target::Target;

/// One server, on a connection of its own. Nothing here changes data.
pub(super) trait Node: Send {
    fn figures(&mut self, section: Option<&str>) -> Result<Figures>;

    /// In one round trip, so without what only `add_particulars` can tell.
    fn vitals(&mut self) -> Result<Vitals>;

    fn add_particulars(&mut self, _vitals: &mut Vitals) -> Result<()> {
        Ok(())
    }

    fn count_items(&mut self) -> Result<Option<u64>>;

    /// Its keys as they are stored, prefix and all.
    fn scan(self: Box<Self>, scan: Scan, may_be_replica: bool) -> Result<Pages>;

    /// Turns the connection into a log of what other clients do.
    fn watch(&mut self) -> Result<()>;

    /// The next entries of that log, which may be none.
    fn read_events(&mut self) -> Result<Vec<Event>>;

    /// The socket that `read_events` would have to wait for, if any.
    fn log_socket(&self) -> Option<BorrowedFd<'_>>;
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

    /// One part of a figure that Redis writes like `db0:keys=5,expires=2`.
    pub fn part(&self, name: &str, part: &str) -> Option<u64> {
        let parts = self.get::<String>(name)?;
        parts.split(',').find_map(|pair| pair.strip_prefix(part)?.strip_prefix('=')?.parse().ok())
    }

    /// How many keys the server holds in the target's database, going by its default figures.
    pub fn items(&self, target: &Target) -> Option<u64> {
        match target.kind {
            Kind::Memcached => self.get("curr_items"),
            Kind::Redis => self.part(&format!("db{}", target.database), "keys").or(Some(0)),
        }
    }

    /// The figures that memcached names like `3:chunk_size` or `items:3:age`, by their number.
    pub fn numbered(&self) -> BTreeMap<u32, Self> {
        let mut groups = BTreeMap::<u32, Self>::new();
        for (name, value) in &self.0 {
            if let Some((number, name)) = name.trim_start_matches("items:").split_once(':')
                && let Ok(number) = number.parse()
            {
                groups.entry(number).or_default().0.push((name.into(), value.clone()));
            }
        }
        groups
    }
}

/// What the numbers stand for in a section whose figures are `numbered`.
#[derive(Clone, Copy)]
pub enum Numbering {
    SlabClasses,
    Connections,
}

impl Numbering {
    pub fn of(section: &str, target: &Target) -> Option<Self> {
        match (target.kind, section.to_ascii_lowercase().as_str()) {
            (Kind::Memcached, "slabs" | "items") => Some(Self::SlabClasses),
            (Kind::Memcached, "conns") => Some(Self::Connections),
            _ => None,
        }
    }
}

/// The figures of the one server that `target` names.
pub fn figures(target: Target, section: Option<&str>) -> Result<Figures> {
    open(target).figures(section)
}

/// Whether the one server that `node` names has the key, whether or not it belongs there.
pub fn holds(node: Target, key: &[u8], is_cluster: bool) -> Result<bool> {
    // A cluster node that is importing the slot only answers for it after ASKING.
    let asking = is_cluster.then(|| Request::query(crate::words!["ASKING"]));
    let requests = asking.into_iter().chain([Request::Exists(vec![key.into()])]);
    match super::open(node).call_all(requests).pop() {
        Some(Err(error)) if !matches!(error.code(), Some("MOVED" | "ASK")) => Err(error),
        count => Ok(count == Some(Ok(Reply::Int(1)))),
    }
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
    let counts = on_each(&nodes, |node| open(target.at(node.clone())).count_items());
    counts.into_iter().map(|count| count.ok()?).sum()
}
