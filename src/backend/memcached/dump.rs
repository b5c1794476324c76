//! Lists one server's keys with `lru_crawler metadump hash`, the only dump that misses none.
//!
//! A slow reader would stall the server's crawler. So a thread drains the socket at full speed,
//! and puts in a temporary file whatever the reader is not yet ready for.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use super::{Server, error};
use crate::backend::node::Node;
use crate::backend::transport::merged_scan::{self, in_background};
use crate::backend::{Backend, Pages, RawStats, Scan};
use crate::model::{Bytes, Error, IdleDoubt, KeyInfo, KeyType, Result, Ttl, parse};
use crate::net::{Connection, Fault, interrupt};

/// About a thousand rows.
const CHUNK: usize = 96 << 10;
const MOST_CHUNKS_IN_MEMORY: usize = 64;
const RETRY_AFTER: Duration = Duration::from_millis(50);
/// memcached checks once a second whether to grow its hash table, unless that is turned off.
const GROWTH_STARTS_WITHIN: Duration = Duration::from_secs(3);

/// Whole rows of the dump, and the server's time when it began.
struct Chunk {
    rows: Rows,
    now: i64,
}

enum Rows {
    Held { rows: Bytes, _counter: Arc<()> },
    Spooled { file: Arc<File>, offset: u64, length: usize },
}

struct Drain {
    server: Server,
    chunks: Sender<Result<Chunk>>,
    /// Each chunk in memory holds a clone, so this counts them.
    held_chunks: Arc<()>,
    spool: Option<Arc<File>>,
    spooled: u64,
}

/// What follows the rows of a chunk.
enum Next {
    MoreRows,
    End,
    Busy,
    Refusal(Error),
}

/// The keys of every server.
pub fn start(store: &mut dyn Backend, query: &Scan) -> Result<Pages> {
    merged_scan::start(store.primaries()?.into_iter().map(|address| {
        let (server, query) = (Server::new(store.target().at(address.clone())), query.clone());
        (address, move || dump(server, query))
    }))
}

fn dump(server: Server, scan: Scan) -> Result<Pages> {
    let (sender, chunks) = mpsc::channel();
    let mut drain =
        Drain { server, chunks: sender, held_chunks: Arc::default(), spool: None, spooled: 0 };
    in_background(move || {
        if let Err(error) = drain.run() {
            let _ = drain.chunks.send(Err(error));
        }
    })?;
    Ok(Box::new(chunks.into_iter().map(move |chunk| page(&scan, chunk?))))
}

fn page(scan: &Scan, Chunk { rows, now }: Chunk) -> Result<Vec<KeyInfo>> {
    if scan.key_type.as_ref().is_some_and(|wanted| *wanted != KeyType::String) {
        return Ok(Vec::new());
    }
    let rows = match rows {
        Rows::Held { rows, .. } => rows,
        Rows::Spooled { file, offset, length } => {
            let mut rows = vec![0; length];
            file.read_exact_at(&mut rows, offset).map_err(|error| spool_failed(&error))?;
            rows
        }
    };
    let mut start = 0;
    let rows = memchr::memchr_iter(b'\n', &rows)
        .map(|end| &rows[std::mem::replace(&mut start, end + 1)..end]);
    Ok(rows.filter_map(|row| parse_row(scan, row, now)).collect())
}

/// A row reads `key=a exp=1700000060 la=1700000000 cas=1 fetch=no cls=1 size=61`.
fn parse_row(scan: &Scan, row: &[u8], now: i64) -> Option<KeyInfo> {
    let key = key_field(row).filter(|key| scan.pattern.matches(key))?;
    let mut info = KeyInfo { key, key_type: Some(KeyType::String), ..KeyInfo::default() };
    let seconds = |seconds: i64| Duration::from_secs(seconds.max(0).unsigned_abs());
    for field in row[memchr::memchr(b' ', row).unwrap_or(0)..].split(|byte| *byte == b' ') {
        match field {
            b"exp=-1" => info.ttl = Some(Ttl::Persistent),
            [b'e', b'x', b'p', b'=', end @ ..] => match parse::<i64>(end) {
                // The dump still has an item in the second when reads already miss it.
                Some(end) if end <= now => return None,
                end => info.ttl = end.map(|end| Ttl::Left(seconds(end - now))),
            },
            [b'l', b'a', b'=', last @ ..] => {
                info.idle = parse(last).map(|last| seconds(now.saturating_sub(last)))
            }
            b"fetch=yes" => info.idle_doubt = Some(IdleDoubt::Fetched),
            [b's', b'i', b'z', b'e', b'=', size @ ..] => info.bytes = parse(size),
            _ => {}
        }
    }
    Some(info)
}

impl Drain {
    fn run(&mut self) -> Result<()> {
        let began = Instant::now();
        let mut now = self.ask()?;
        loop {
            let (rows, next) = self.server.link.read(false, read_chunk)?;
            let rows = self.store(rows).map_err(|error| spool_failed(&error))?;
            // Even an empty chunk is sent, as that shows whether anyone still wants the dump.
            if self.chunks.send(Ok(Chunk { rows, now })).is_err() {
                return Ok(());
            }
            let timeout = self.server.link.target.timeouts.reply;
            match next {
                Next::MoreRows => {}
                Next::End => return Ok(()),
                Next::Refusal(error) => return Err(error),
                Next::Busy if timeout.is_some_and(|timeout| began.elapsed() > timeout) => {
                    return Err(Error::server("its crawler stays busy with another dump")
                        .try_this("try again, or wait longer with --timeout"));
                }
                Next::Busy => {
                    self.server.link.reset();
                    interrupt::sleep(RETRY_AFTER)?;
                    now = self.ask()?;
                }
            }
        }
    }

    /// Asks for the dump, and returns the server's time.
    fn ask(&mut self) -> Result<i64> {
        let now = self.stats_after_growth()?.get::<u32>("time");
        let now = now.ok_or_else(|| Error::server("its `stats` do not tell the time"))?;
        self.server.transmit_line("lru_crawler metadump hash").map(|_| now.into())
    }

    /// A dump that starts just as the hash table begins to grow can hang all of memcached 1.6.18,
    /// so growth that is due is waited for.
    fn stats_after_growth(&mut self) -> Result<RawStats> {
        let (mut power, mut since) = (None, Instant::now());
        loop {
            let stats = self.server.stats(None)?;
            let level = stats.get::<u8>("hash_power_level");
            if level != power || stats.get("hash_is_expanding") == Some(1) {
                (power, since) = (level, Instant::now());
            }
            let is_due = level
                .zip(stats.get::<u64>("curr_items"))
                .is_some_and(|(level, items)| items > 2u64.saturating_pow(level.into()) / 2 * 3);
            if !is_due || since.elapsed() > GROWTH_STARTS_WITHIN {
                return Ok(stats);
            }
            interrupt::sleep(RETRY_AFTER)?;
        }
    }

    fn store(&mut self, rows: Bytes) -> io::Result<Rows> {
        if Arc::strong_count(&self.held_chunks) <= MOST_CHUNKS_IN_MEMORY {
            return Ok(Rows::Held { rows, _counter: self.held_chunks.clone() });
        }
        let file = match &self.spool {
            Some(file) => file,
            None => self.spool.insert(tempfile::tempfile()?.into()),
        };
        (&**file).write_all(&rows)?;
        let offset = self.spooled;
        self.spooled += rows.len() as u64;
        Ok(Rows::Spooled { file: file.clone(), offset, length: rows.len() })
    }
}

fn read_chunk(connection: &mut Connection) -> Result<(Bytes, Next), Fault> {
    let mut rows = Vec::with_capacity(CHUNK + 1024);
    let mut has_started = false;
    while rows.len() < CHUNK {
        let next = match connection.line()? {
            row if row.starts_with(b"key=") => {
                rows.extend_from_slice(row);
                rows.push(b'\n');
                continue;
            }
            b"OK" if !std::mem::replace(&mut has_started, true) => continue,
            line @ b"OK" => return Err(Fault::garbled(line)),
            b"END" => Next::End,
            line if line.starts_with(b"BUSY") || line.ends_with(b"try again later") => Next::Busy,
            line => Next::Refusal(error::parse(line).try_this(
                "listing needs memcached 1.6.9 or later, started without -X and no_lru_crawler; serverless caches cannot list keys",
            )),
        };
        return Ok((rows, next));
    }
    Ok((rows, Next::MoreRows))
}

fn spool_failed(error: &io::Error) -> Error {
    Error::local("keep the listing in a temporary file", error)
}

/// The value after `name` in a line of `name=value` fields.
pub fn field<'a>(line: &'a [u8], name: &[u8]) -> Option<&'a [u8]> {
    line.split(|byte| *byte == b' ').find_map(|field| field.strip_prefix(name))
}

pub fn key_field(line: &[u8]) -> Option<Bytes> {
    let encoded = field(line, b"key=")?;
    let mut key = Vec::with_capacity(encoded.len());
    key.extend(percent_encoding::percent_decode(encoded));
    Some(key)
}
