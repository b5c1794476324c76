//! What one Redis server says about itself.

use std::ops::RangeInclusive;
use std::os::fd::BorrowedFd;

use super::denied::unless_denied;
use super::describe::amount;
use super::{Server, activity, config, info, monitor, sections};
use crate::backend::node::Node;
use crate::backend::{
    ClientInfo, Event, Health, HotKey, RawStats, Settings, SlowEntry, StatsTable,
};
use crate::model::{Error, Reply, Request, Result, ServerError};
use crate::words;

const SECTIONS: &str = "all, server, clients, memory, persistence, stats, replication, cpu, commandstats, latencystats, errorstats, cluster, keyspace";

impl Server {
    /// Several requests in one round trip. One that is `None` gets a nil reply.
    pub fn call_all<const N: usize>(
        &mut self,
        requests: [Option<Request>; N],
    ) -> [Result<Reply>; N] {
        self.send_all(requests).map(|sent| self.receive_sent(sent))
    }

    /// The first half of `call_all`, which also connects.
    pub fn send_all<const N: usize>(
        &mut self,
        requests: [Option<Request>; N],
    ) -> [Option<Result<Request>>; N] {
        requests.map(|request| request.map(|request| self.send(&request).map(|()| request)))
    }

    pub fn receive_sent(&mut self, sent: Option<Result<Request>>) -> Result<Reply> {
        sent.map_or(Ok(Reply::Nil), |request| self.receive(&request?))
    }
}

impl Node for Server {
    fn stats(&mut self, section: Option<&str>) -> Result<RawStats> {
        let request = Request::query(["INFO"].into_iter().chain(section).map(Vec::from).collect());
        let info = self.call(&request).map_err(|error| needs(error, "info"))?;
        // A section with nothing in it still has its heading.
        if let Some(section) =
            section.filter(|_| info.as_bytes().is_none_or(|text| text.trim_ascii().is_empty()))
        {
            return Err(Error::usage(format!("this Redis has no section `{section}`"))
                .try_this(format!("it has {SECTIONS}")));
        }
        Ok(parse_info(&info))
    }

    fn tabulate(&self, section: &str, stats: &RawStats) -> Option<StatsTable> {
        sections::table(section, stats)
    }

    fn health(&mut self) -> Result<Health> {
        Ok(info::health(&self.stats(None)?, self.link.target.database))
    }

    fn settings(&mut self) -> Result<Settings> {
        let reply = self.call(&config::get_all()).map_err(|error| needs(error, "config|get"))?;
        Ok(config::settings(config::parse(reply)))
    }

    fn clients(&mut self) -> Result<Vec<ClientInfo>> {
        self.call(&activity::list_clients())
            .map(activity::clients)
            .map_err(|error| needs(error, "client|list"))
    }

    fn slow_log(&mut self) -> Result<Vec<SlowEntry>> {
        let log =
            self.call(&activity::get_slow_log()).map_err(|error| needs(error, "slowlog|get"))?;
        Ok(activity::slow_log(log, self.link.target.database))
    }

    fn hot_keys(&mut self) -> Result<Vec<HotKey>> {
        let report = unless_denied(self.call(&Request::query(words!["HOTKEYS", "GET"])))?;
        Ok(activity::hot_keys(&report.unwrap_or_default()))
    }

    /// Unlike INFO, DBSIZE is open to whoever may read.
    fn count_items(&mut self) -> Result<Option<u64>> {
        Ok(amount(&self.call(&Request::query(words!["DBSIZE"]))?))
    }

    fn free_memory(&mut self, _sizes: &RangeInclusive<u64>) -> Result<Option<u64>> {
        let memory = self.stats(Some("memory"))?;
        let limit = ["maxmemory", "total_system_memory"]
            .into_iter()
            .find_map(|name| memory.get::<u64>(name).filter(|limit| *limit > 0));
        Ok(limit.zip(memory.get("used_memory")).map(|(limit, used)| limit.saturating_sub(used)))
    }

    fn holds(&mut self, key: &[u8], is_cluster: bool) -> Result<bool> {
        // A node that is importing the slot only answers for it after ASKING.
        let asking = is_cluster.then(|| Request::query(words!["ASKING"]));
        let [_, count] = self.call_all([asking, Some(Request::Exists(vec![key.into()]))]);
        match count {
            Err(error) if !error.server_error().is_some_and(ServerError::is_redirect) => Err(error),
            count => Ok(count == Ok(Reply::Int(1))),
        }
    }

    fn reconnect(&mut self) {
        self.link.reset();
    }

    fn watch(&mut self) -> Result<()> {
        let request = Request::query(words!["MONITOR"]);
        self.call(&request).map(drop).map_err(|error| needs(error, "monitor"))
    }

    fn read_events(&mut self) -> Result<Vec<Event>> {
        self.link.read(true, monitor::read)
    }

    fn log_socket(&self) -> Option<BorrowedFd<'_>> {
        self.link.waiting_on()
    }
}

pub fn parse_info(info: &Reply) -> RawStats {
    RawStats::of_lines(info.as_bytes().unwrap_or_default())
}

pub fn needs(error: Error, command: &str) -> Error {
    let is_denied = error.is(ServerError::CommandDenied);
    error.with_hint(is_denied.then(|| format!("log in as a user who has `+{command}`")))
}
