//! One memcached server behind the `Node` trait: its statistics, keys and traffic.

use std::ops::RangeInclusive;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use super::{Server, capacity, log};
use crate::backend::node::Node;
use crate::backend::{Backend, Event, Eviction, Health, Numbering, RawStats, SlabClass};
use crate::model::{Error, ErrorKind, Reply, Request, Result, Unit};

const MAIN_SLAB_STATS: &[(&str, &str, Unit)] = &[
    ("chunk_size", "chunk", Unit::Bytes),
    ("total_pages", "pages", Unit::Count),
    ("used_chunks", "used", Unit::Count),
    ("free_chunks", "free", Unit::Count),
    ("get_hits", "hits", Unit::Count),
    ("number", "items", Unit::Count),
    ("age", "oldest", Unit::Seconds),
    ("mem_requested", "memory", Unit::Bytes),
    ("evicted", "evicted", Unit::Count),
    ("outofmemory", "refused", Unit::Count),
];

/// `stats` takes other words too, but they change the server: `reset`, `detail on`.
const SECTIONS: &[&str] = &["settings", "items", "slabs", "sizes", "conns", "extstore", "proxy"];
/// memcached keeps no total of its commands.
const OPERATIONS: &[&str] = &[
    "cmd_get",
    "cmd_set",
    "cmd_touch",
    "cmd_flush",
    "delete_hits",
    "delete_misses",
    "incr_hits",
    "incr_misses",
    "decr_hits",
    "decr_misses",
];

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
        let stats = self.stats(None)?;
        let sum = |names: &[&str]| names.iter().filter_map(|name| stats.get::<u64>(name)).sum();
        Ok(Health {
            software: format!("memcached {}", stats.get::<String>("version").unwrap_or_default()),
            uptime: Duration::from_secs(sum(&["uptime"])),
            operations: sum(OPERATIONS),
            hits: sum(&["get_hits"]),
            misses: sum(&["get_misses"]),
            items: sum(&["curr_items"]),
            memory: sum(&["bytes"]),
            memory_limit: stats.get("limit_maxbytes"),
            evictions: sum(&["evictions"]),
            connections: sum(&["curr_connections"]),
            connection_limit: stats.get("max_connections"),
            refused_connections: sum(&["rejected_connections", "listen_disabled_num"]),
            bytes_in: sum(&["bytes_read"]),
            bytes_out: sum(&["bytes_written"]),
            ..Health::default()
        })
    }

    fn add_details(&mut self, health: &mut Health) -> Result<()> {
        let mut section = |name| match self.stats(Some(name)) {
            Err(error) if error.kind() == ErrorKind::Server => Ok(RawStats::default()),
            stats => stats,
        };
        if section("settings")?.get::<String>("evictions").is_some_and(|state| state == "off") {
            health.eviction = Eviction::Never("memcached runs with -M");
        }
        let (slabs, items) = (section("slabs")?.numbered(), section("items")?.numbered());
        let classes = slabs.iter().filter_map(|(id, slab)| {
            Some(SlabClass {
                id: *id,
                chunk_size: slab.get("chunk_size")?,
                pages: slab.get("total_pages")?,
                evictions: items.get(id)?.get("evicted")?,
                oldest: Duration::from_secs(items.get(id)?.get("age")?),
            })
        });
        health.slab_classes = classes.collect();
        Ok(())
    }

    fn count_items(&mut self) -> Result<Option<u64>> {
        Ok(self.stats(None)?.get("curr_items"))
    }

    fn numbering(&self, section: &str) -> Option<Numbering> {
        match section.to_ascii_lowercase().as_str() {
            "slabs" | "items" => Some(Numbering { name: "class", main: MAIN_SLAB_STATS }),
            "conns" => Some(Numbering { name: "fd", main: &[] }),
            _ => None,
        }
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
        log::start(self)
    }

    fn read_events(&mut self) -> Result<Vec<Event>> {
        self.link.read(true, log::read)
    }

    fn log_socket(&self) -> Option<BorrowedFd<'_>> {
        self.link.waiting_on()
    }
}
