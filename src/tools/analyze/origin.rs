//! Where and when a report's keys were read.

use std::fmt;

use crate::backend::{Client, FileFormat, Health};
use crate::model::record::Timestamp;
use crate::model::{Reply, Result, Unit};
use crate::rdb::Software;
use crate::render::friendly;
use crate::tools::each_node::{self, PRIMARIES};

pub struct Origin {
    pub source: String,
    /// For a file it is when that was written, which an old dump does not say.
    pub time: Option<Timestamp>,
    /// The version of Redis or Valkey that the sizes are those of, if it is known.
    pub software: Option<Software>,
    pub used_memory: Option<u64>,
}

impl Origin {
    pub fn of(client: &mut Client) -> Result<Self> {
        let file = client.file_info()?;
        let time = file.as_ref().map_or(Some(Timestamp::now()), |file| file.written_at);
        let (software, used_memory) = match file.map(|file| file.format) {
            Some(FileFormat::Dump { software, used_memory }) => (software, used_memory),
            Some(FileFormat::Archive { .. }) => (None, None),
            None => match each_node::ask(client, PRIMARIES, |node| node.server.health()) {
                Ok(nodes) if nodes.failures.is_empty() => {
                    let total = Health::combined(nodes.value.iter().map(|(_, health)| health));
                    (Software::named(&total.software), Some(total.memory))
                }
                _ => (None, None),
            },
        };
        Ok(Self { source: client.target().to_string(), time, software, used_memory })
    }

    pub fn time(&self) -> Reply {
        self.time.map_or(Reply::Nil, |time| Reply::quantity(time.0 / 1000, Unit::UnixSeconds))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.source)?;
        self.time.map_or(Ok(()), |_| write!(f, " at {}", friendly(&self.time())))
    }
}
