//! Lists one server's keys with `lru_crawler metadump hash`, the only walk that misses none.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::time::{Duration, Instant};

use super::{Server, wire};
use crate::backend::Scan;
use crate::model::{Error, KeyInfo, KeyType, Result, parse};
use crate::net::interrupt;

const PAGE: usize = 1000;
/// How long another client's walk is waited for.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Dump {
    /// A slow reader would stall the server's crawler, so the whole dump goes to a file first.
    spool: BufReader<File>,
    scan: Scan,
    now: i64,
}

impl Dump {
    pub fn start(mut server: Server, scan: Scan) -> Result<Self> {
        let local = |error| Error::local("spool the listing to a temporary file", &error);
        let now = server.clock()?;
        let mut spool = BufWriter::new(tempfile::tempfile().map_err(local)?);
        let began = Instant::now();
        server.transmit_line("lru_crawler metadump hash")?;
        loop {
            let line =
                server.link.read(false, |connection| connection.line().map(<[u8]>::to_vec))?;
            match &line[..] {
                b"END" => break,
                b"OK" => {}
                row if row.starts_with(b"key=") => {
                    spool.write_all(row).and_then(|()| spool.write_all(b"\n")).map_err(local)?
                }
                busy if (busy.starts_with(b"BUSY") || busy.ends_with(b"try again later"))
                    && began.elapsed() < PATIENCE =>
                {
                    interrupt::sleep(Duration::from_millis(50))?;
                    server.link.reset();
                    server.transmit_line("lru_crawler metadump hash")?;
                }
                other => {
                    return Err(Error::incomplete(format!(
                        "this memcached will not list its keys: {}",
                        wire::error(other)
                    )));
                }
            }
        }
        let mut file = spool.into_inner().map_err(|error| local(error.into_error()))?;
        file.rewind().map_err(local)?;
        Ok(Self { spool: BufReader::new(file), scan, now })
    }

    fn parse_row(&self, row: &[u8]) -> Option<KeyInfo> {
        let field = |name: &[u8]| {
            row.split(u8::is_ascii_whitespace).find_map(|field| field.strip_prefix(name))
        };
        let seconds = |seconds: i64| Duration::from_secs(seconds.max(0).unsigned_abs());
        let key: Vec<u8> = percent_encoding::percent_decode(field(b"key=")?).collect();
        let wanted = self.scan.pattern.matches(&key)
            && self.scan.key_type.as_ref().is_none_or(|wanted| *wanted == KeyType::String);
        wanted.then(|| KeyInfo {
            key,
            key_type: Some(KeyType::String),
            ttl: field(b"exp=")
                .and_then(parse::<i64>)
                .map(|end| (end >= 0).then(|| seconds(end - self.now))),
            bytes: field(b"size=").and_then(parse),
            idle: field(b"la=").and_then(parse::<i64>).map(|last| seconds(self.now - last)),
        })
    }
}

impl Iterator for Dump {
    type Item = Result<Vec<KeyInfo>>;

    fn next(&mut self) -> Option<Self::Item> {
        let (mut page, mut row) = (Vec::new(), Vec::new());
        for read in 0..PAGE {
            row.clear();
            match self.spool.read_until(b'\n', &mut row) {
                Ok(0) if read == 0 => return None,
                Ok(_) => page.extend(self.parse_row(&row)),
                Err(error) => return Some(Err(Error::local("read the spooled listing", &error))),
            }
        }
        Some(Ok(page))
    }
}
