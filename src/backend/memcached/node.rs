//! One memcached server behind the `Node` trait: its statistics, keys and traffic.

use std::ops::RangeInclusive;
use std::os::fd::BorrowedFd;

use super::{Server, capacity, log, statistics};
use crate::backend::node::Node;
use crate::backend::{Backend, ClientInfo, Event, Health, RawStats, Settings, StatsTable};
use crate::model::{Error, Reply, Request, Result};

/// `stats` takes other words too, but they change the server: `reset`, `detail on`.
const SECTIONS: &[&str] = &["settings", "items", "slabs", "sizes", "conns", "extstore", "proxy"];

impl Node for Server {
    fn stats(&mut self, section: Option<&str>) -> Result<RawStats> {
        match section.map(str::to_ascii_lowercase).filter(|section| section != "all") {
            None => self.read_stats("stats"),
            Some(section) if SECTIONS.contains(&section.as_str()) => {
                self.read_stats(&format!("stats {section}"))
            }
            Some(section) => Err(Error::usage(format!("memcached has no section `{section}`"))
                .try_this(format!("it has all, {}", SECTIONS.join(", ")))),
        }
    }

    fn health(&mut self) -> Result<Health> {
        Ok(statistics::health(&self.stats(None)?))
    }

    fn settings(&mut self) -> Result<Settings> {
        self.stats(Some("settings")).map(statistics::settings)
    }

    fn clients(&mut self) -> Result<Vec<ClientInfo>> {
        Ok(statistics::clients(&self.stats(Some("conns"))?))
    }

    fn count_items(&mut self) -> Result<Option<u64>> {
        Ok(self.stats(None)?.get("curr_items"))
    }

    fn tabulate(&self, section: &str, stats: &RawStats) -> Option<StatsTable> {
        statistics::table(section, stats)
    }

    fn free_memory(&mut self, sizes: &RangeInclusive<u64>) -> Result<Option<u64>> {
        Ok(capacity::free_memory(&self.stats(None)?, &self.stats(Some("slabs"))?, sizes))
    }

    fn holds(&mut self, key: &[u8], _is_cluster: bool) -> Result<bool> {
        Ok(self.call(Request::Exists(vec![key.into()]))? == Reply::Int(1))
    }

    fn reconnect(&mut self) {
        self.disconnect();
    }

    fn watch(&mut self) -> Result<()> {
        log::start(self, "fetchers mutations evictions")
    }

    fn read_events(&mut self) -> Result<Vec<Event>> {
        self.link.read(true, log::read)
    }

    fn log_socket(&self) -> Option<BorrowedFd<'_>> {
        self.link.waiting_on()
    }
}
