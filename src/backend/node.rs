//! What is asked of each server by itself: its figures and its keys.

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
}

/// The figures of the one server that `target` names.
pub fn figures(target: Target, section: Option<&str>) -> Result<Figures> {
    open(target).figures(section)
}
