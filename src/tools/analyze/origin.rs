//! Where and when a report's keys were read.

use std::fmt;

use crate::backend::Client;
use crate::model::record::Timestamp;
use crate::model::{Reply, Result, Unit};
use crate::render::friendly;

pub struct Origin {
    pub source: String,
    /// For a file it is when that was written, which an old dump does not say.
    pub time: Option<Timestamp>,
}

impl Origin {
    pub fn of(client: &mut Client) -> Result<Self> {
        let time = client.file_info()?.map_or(Some(Timestamp::now()), |file| file.written_at);
        Ok(Self { source: client.target().to_string(), time })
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
