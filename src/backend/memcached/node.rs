//! What one memcached server says about itself.

use super::dump::Dump;
use super::{Server, wire};
use crate::backend::node::Node;
use crate::backend::{Figures, Pages, Scan};
use crate::model::{Error, Result};
use crate::net::{Connection, Fault};

/// `stats` takes other words too, but they change the server: `reset`, `detail on`.
const SECTIONS: &[&str] = &["settings", "items", "slabs", "sizes", "conns", "extstore", "proxy"];

impl Node for Server {
    fn figures(&mut self, section: Option<&str>) -> Result<Figures> {
        match section.map(str::to_ascii_lowercase) {
            None => self.transmit_line("stats")?,
            Some(section) if SECTIONS.contains(&section.as_str()) => {
                self.transmit_line(&format!("stats {section}"))?
            }
            Some(section) => {
                return Err(Error::usage(format!("memcached has no section `{section}`"))
                    .try_this(format!("it has {}", SECTIONS.join(", "))));
            }
        };
        self.link.read(false, read_figures)?
    }

    fn scan(self: Box<Self>, scan: Scan) -> Result<Pages> {
        Ok(Box::new(Dump::start(*self, scan)?))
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
