//! Files behind the `Backend` and `Driver` traits.

use std::collections::VecDeque;
use std::fs::File;
use std::ops::RangeInclusive;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::commands::{Keyspace, answer};
use super::dataset::{Dataset, FileInfo};
use super::describe::describe;
use super::dump_file::DumpFile;
use super::index::Index;
use super::pass::{self, Databases};
use super::reader::Header;
use crate::backend::records::{Batcher, ReadKeys};
use crate::backend::transport::link::nothing_sent;
use crate::backend::{
    Backend, Capabilities, Description, Driver, Event, Health, Member, Names, Node, Pages,
    RawStats, Scan,
};
use crate::model::record::Content;
use crate::model::{Bytes, Error, KeyType, Reply, Request, Result, parse};
use crate::syntax::Glob;
use crate::target::{Address, Target};

const CAPABILITIES: Capabilities = Capabilities {
    native_commands: true,
    databases: true,
    flags: true,
    ttl_resolution: Duration::from_millis(1),
    incremental_scan: true,
    snapshots: false,
    logs_outcomes: false,
    item_overhead: 0,
    connection_overhead: None,
    largest_plain_store: 0,
};

struct FileStore {
    target: Target,
    shared: Arc<Shared>,
    /// Each is answered when its reply is asked for, so one reply is held at a time.
    requests: VecDeque<Arc<Request>>,
}

/// What all clients that were opened from one another use together.
#[derive(Default)]
struct Shared {
    path: PathBuf,
    dataset: OnceLock<Dataset>,
    index: Index,
}

/// The file or folder at `path` is opened on first use.
pub fn open(target: Target, path: PathBuf) -> Box<dyn Driver> {
    let shared = Shared { path, ..Shared::default() };
    FileStore::new(target, shared.into())
}

/// For files that are open already, each with its name. One may be a pipe. It reads their headers.
pub fn open_inputs(files: Vec<(String, File)>) -> Result<Box<dyn Driver>> {
    let path = PathBuf::from(files.first().map_or("", |(name, _)| name));
    let files = files.into_iter().map(|(name, file)| DumpFile::open(file, &name));
    let dataset = Dataset::of(files.collect::<Result<_>>()?).into();
    Ok(FileStore::new(Target::file(path), Arc::new(Shared { dataset, ..Shared::default() })))
}

impl FileStore {
    fn new(target: Target, shared: Arc<Shared>) -> Box<Self> {
        Box::new(Self { target, shared, requests: VecDeque::new() })
    }

    fn dataset(&self) -> Result<&Dataset> {
        let Shared { path, dataset, .. } = &*self.shared;
        match dataset.get() {
            Some(dataset) => Ok(dataset),
            None => Dataset::open(path).map(|opened| dataset.get_or_init(|| opened)),
        }
    }

    fn keyspace(&self) -> Result<Keyspace<'_>> {
        let (dataset, index) = (self.dataset()?, &self.shared.index);
        Ok(Keyspace { dataset, index, database: self.target.database })
    }

    fn no_server(&self) -> NoServer {
        let why = format!("this needs a server, and {} is a file", self.target.label());
        NoServer(Error::usage(why).try_this("`analyze` reports what a file holds"))
    }
}

impl Backend for FileStore {
    fn target(&self) -> &Target {
        &self.target
    }

    fn send(&mut self, request: Arc<Request>) -> Result<()> {
        self.requests.push_back(request);
        Ok(())
    }

    fn flush(&mut self) {}

    fn receive(&mut self) -> Result<Reply> {
        let request = self.requests.pop_front().ok_or_else(nothing_sent)?;
        let keyspace = self.keyspace()?;
        match request.as_native().filter(|native| native.is("select")) {
            Some(select) => {
                let number = select.words.get(1).and_then(|word| parse(word));
                let number = number.ok_or_else(|| Error::server("ERR invalid DB index"))?;
                self.target = self.target.in_database(number);
                Ok(Reply::OK)
            }
            None => answer(&keyspace, &request),
        }
    }

    fn waiting_on(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    fn members(&mut self) -> Result<Vec<Member>> {
        Err(self.no_server().0)
    }

    fn home_of(&mut self, _key: &[u8]) -> Result<Option<Address>> {
        Ok(None)
    }

    fn disconnect(&mut self) {
        self.requests.clear();
    }
}

impl Driver for FileStore {
    fn capabilities(&self) -> &'static Capabilities {
        &CAPABILITIES
    }

    fn open(&self, target: Target) -> Box<dyn Driver> {
        FileStore::new(target, self.shared.clone())
    }

    fn node(&self, _address: &Address) -> Box<dyn Node> {
        Box::new(self.no_server())
    }

    fn scan(&mut self, query: &Scan) -> Result<Pages> {
        pass::scan(self.dataset()?.readers(), self.target.database, query.clone())
    }

    /// An archive has a key twice if the scan that made it did.
    fn scan_may_repeat(&self) -> bool {
        let is_one_dump = |dataset: &Dataset| {
            matches!(&*dataset.files, [DumpFile { header: Header::Rdb(_), .. }])
        };
        !self.dataset().is_ok_and(is_one_dump)
    }

    fn describe(&mut self, key: &[u8], members: u64) -> Result<Option<Description>> {
        self.keyspace()?.find(key)?.map(|found| describe(key, found, members)).transpose()
    }

    fn member_names(&self, key: Bytes, key_type: &KeyType, pattern: Glob) -> Result<Names> {
        const MOST_NAMES: usize = 100_000;
        let mut names = Vec::new();
        self.keyspace()?.each_part(&key, key_type.clone(), |part| {
            let all = match part {
                Content::Hash(fields) => fields.into_iter().map(|field| field.name).collect(),
                Content::SortedSet(all) => all.into_iter().map(|(member, _)| member).collect(),
                Content::Set(members) => members,
                _ => Vec::new(),
            };
            let matching = all.into_iter().filter(|name| pattern.matches(name));
            names.extend(matching.take(MOST_NAMES - names.len()));
        })?;
        Ok(Box::new(std::iter::once(Ok(names))))
    }

    fn export(&mut self, pattern: &Glob, out: &mut Batcher) -> Result<()> {
        pass::export(self.dataset()?.readers(), Databases::One(self.target.database), pattern, out)
    }

    fn export_databases(&mut self, all: &[u32], pattern: &Glob, out: &mut Batcher) -> Result<()> {
        pass::export(self.dataset()?.readers(), Databases::Numbered(all), pattern, out)
    }

    fn key_reader(&self) -> Result<Box<dyn ReadKeys>> {
        Ok(Self::new(self.target.clone(), self.shared.clone()))
    }

    fn other_databases(&mut self) -> Result<Vec<u32>> {
        let mut numbers = self.dataset()?.info()?.databases.unwrap_or(vec![0]);
        numbers.retain(|number| *number != self.target.database);
        Ok(numbers)
    }

    fn file_info(&mut self) -> Result<Option<FileInfo>> {
        self.dataset()?.info().map(Some)
    }
}

impl ReadKeys for FileStore {
    fn read(&mut self, keys: Vec<Bytes>, out: &mut Batcher) -> Result<Vec<Bytes>> {
        let (keyspace, mut absent) = (self.keyspace()?, Vec::new());
        for key in keys {
            match keyspace.find(&key)? {
                Some(found) => found.export(out)?,
                None => absent.push(key),
            }
        }
        Ok(absent)
    }
}

/// A file has no nodes, so every question gets this error.
struct NoServer(Error);

impl Node for NoServer {
    fn stats(&mut self, _section: Option<&str>) -> Result<RawStats> {
        Err(self.0.clone())
    }

    fn health(&mut self) -> Result<Health> {
        Err(self.0.clone())
    }

    fn count_items(&mut self) -> Result<Option<u64>> {
        Err(self.0.clone())
    }

    fn free_memory(&mut self, _sizes: &RangeInclusive<u64>) -> Result<Option<u64>> {
        Err(self.0.clone())
    }

    fn holds(&mut self, _key: &[u8], _is_cluster: bool) -> Result<bool> {
        Err(self.0.clone())
    }

    fn watch(&mut self) -> Result<()> {
        Err(self.0.clone())
    }

    fn read_events(&mut self) -> Result<Vec<Event>> {
        Err(self.0.clone())
    }

    fn log_socket(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    fn reconnect(&mut self) {}
}
