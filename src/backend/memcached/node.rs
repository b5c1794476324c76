//! What one memcached server says about itself.

use std::os::fd::BorrowedFd;
use std::time::Duration;

use super::dump::Dump;
use super::{Server, log, wire};
use crate::backend::node::Node;
use crate::backend::{Event, Eviction, Figures, Pages, Scan, SlabClass, Vitals};
use crate::model::{Error, ErrorKind, Result};
use crate::net::{Connection, Fault};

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
    fn figures(&mut self, section: Option<&str>) -> Result<Figures> {
        match section.map(str::to_ascii_lowercase).filter(|section| section != "all") {
            None => self.transmit_line("stats")?,
            Some(section) if SECTIONS.contains(&section.as_str()) => {
                self.transmit_line(&format!("stats {section}"))?
            }
            Some(section) => {
                return Err(Error::usage(format!("memcached has no section `{section}`"))
                    .try_this(format!("it has all, {}", SECTIONS.join(", "))));
            }
        };
        self.link.read(false, read_figures)?
    }

    fn vitals(&mut self) -> Result<Vitals> {
        let stats = self.figures(None)?;
        let sum = |names: &[&str]| names.iter().filter_map(|name| stats.get::<u64>(name)).sum();
        Ok(Vitals {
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
            ..Vitals::default()
        })
    }

    fn add_particulars(&mut self, vitals: &mut Vitals) -> Result<()> {
        let mut section = |name| match self.figures(Some(name)) {
            Err(error) if error.kind() == ErrorKind::Server => Ok(Figures::default()),
            figures => figures,
        };
        if section("settings")?.get::<String>("evictions").is_some_and(|state| state == "off") {
            vitals.eviction = Eviction::Never("memcached runs with -M");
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
        vitals.slab_classes = classes.collect();
        Ok(())
    }

    fn count_items(&mut self) -> Result<Option<u64>> {
        Ok(self.figures(None)?.items(&self.link.target))
    }

    fn scan(self: Box<Self>, scan: Scan, _may_be_replica: bool) -> Result<Pages> {
        Ok(Box::new(Dump::start(*self, scan)?))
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

fn read_figures(connection: &mut Connection) -> Result<Result<Figures>, Fault> {
    let mut figures = Figures::default();
    loop {
        let line = connection.line()?;
        let text = String::from_utf8_lossy(line);
        match text.strip_prefix("STAT ").map(|pair| pair.split_once(' ').unwrap_or((pair, ""))) {
            Some((name, value)) => figures.0.push((name.into(), value.into())),
            None if line == b"END" => return Ok(Ok(figures)),
            None if text.split(' ').next().is_some_and(|code| code.ends_with("ERROR")) => {
                return Ok(Err(wire::error(line)));
            }
            None => return Err(Fault::garbled(line)),
        }
    }
}
