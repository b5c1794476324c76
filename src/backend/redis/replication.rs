//! Checks that a copy was not spoiled by a failover, or by a replica that lacks its primary's data.

use std::time::{Duration, Instant};

use super::denied::unless_refused;

use crate::backend::{Driver, RawStats, Role, on_each};
use crate::model::{Error, Request, Result};
use crate::net::interrupt;
use crate::target::Address;
use crate::words;

/// How long a replica may go without acknowledging any more of the writes.
const REPLICA_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The servers that hold the keys, at one moment. A replica that the URL names counts as one.
pub struct Primaries {
    nodes: Vec<(Address, Info)>,
    /// The replicas that sentinels or the cluster could promote.
    candidates: Vec<Address>,
}

/// A server's `INFO`, which is empty for a user who is denied it.
pub struct Info(pub RawStats);

impl Primaries {
    pub fn read(store: &mut dyn Driver) -> Result<Self> {
        let members = store.members()?;
        let primaries = members.iter().filter(|member| member.role == Role::Primary);
        let nodes = primaries.map(|member| (member.address.clone(), store.node(&member.address)));
        let nodes =
            on_each(nodes, |(address, mut node)| Ok((address, Info(node.stats_if_given(None)?))));
        let replicas =
            members.into_iter().filter(|member| member.role == Role::Replica && !member.failing);
        let candidates = replicas.map(|member| member.address).collect();
        Ok(Self { nodes: nodes.into_iter().collect::<Result<_>>()?, candidates })
    }

    /// Fails if one of them is a replica whose data is missing or out of date.
    pub fn check_links(&self) -> Result<()> {
        let is_down =
            |info: &Info| info.0.text("master_link_status").is_some_and(|link| link != "up");
        match self.nodes.iter().find(|(_, info)| is_down(info)) {
            Some((address, _)) => Err(Error::incomplete(format!(
                "{address} is a replica with no link to its primary, so its keys may be missing or out of date"
            ))
            .try_this("read from the primary, or wait until the replica has synchronized")),
            None => Ok(()),
        }
    }

    /// Fails if any of them has been replaced or restarted since, or a replica has been promoted.
    pub fn check_unchanged(&self, store: &mut dyn Driver) -> Result<Self> {
        let now = Self::read(store)?;
        for (address, before) in &self.nodes {
            let found = now.nodes.iter().find(|(found, _)| found == address);
            if !found.is_some_and(|(_, info)| info.continues(before)) {
                return Err(failover(format!("{address} failed over or restarted meanwhile")));
            }
        }
        // Sentinels go on naming the old primary for a moment after they have promoted a replica.
        let candidates = now.candidates.iter().map(|address| store.node(address));
        let infos = on_each(candidates, |mut node| node.stats(Some("replication")).map(Info));
        for (address, info) in now.candidates.iter().zip(infos) {
            if info.is_ok_and(|info| now.nodes.iter().any(|(_, old)| info.was_promoted_from(old))) {
                return Err(failover(format!("a failover to {address} began meanwhile")));
            }
        }
        Ok(now)
    }

    /// As `check_unchanged`, once the replicas that could be promoted have every write so far.
    pub fn confirm_writes(&self, store: &mut dyn Driver) -> Result<()> {
        if !self.candidates.is_empty() {
            for (address, info) in &self.nodes {
                wait_for_replicas(store, address, info)?;
            }
        }
        self.check_unchanged(store).map(drop)
    }
}

impl Info {
    /// Whether this is the same process in the same role, and was not promoted in between.
    pub fn continues(&self, before: &Self) -> bool {
        let is_same = |name| before.0.text(name).is_none_or(|old| self.0.text(name) == Some(old));
        let was_never_promoted = self.0.get("second_repl_offset") == Some(-1);
        !self.has_restarted(before)
            && is_same("role")
            && (was_never_promoted || is_same("second_repl_offset"))
    }

    pub fn has_restarted(&self, before: &Self) -> bool {
        before.0.text("run_id").is_some_and(|old| self.0.text("run_id") != Some(old))
    }

    /// Why a replica does not have its primary's keys at all. It follows "a replica that".
    pub fn sync_problem(&self) -> Option<&'static str> {
        if self.0.get("master_sync_in_progress") == Some(1) {
            return Some("is still receiving its primary's keys");
        }
        // With no sync so far this is -1, or in old versions the time since 1970.
        let down_for = self.0.get::<i64>("master_link_down_since_seconds")?;
        let uptime = self.0.get("uptime_in_seconds").unwrap_or(i64::MAX);
        (!(0..=uptime).contains(&down_for)).then_some("has never synced with its primary")
    }

    pub fn is_primary(&self) -> bool {
        self.0.text("role") == Some("master")
    }

    fn was_promoted_from(&self, primary: &Self) -> bool {
        self.is_primary() && self.0.text("master_replid2") == primary.0.text("master_replid")
    }

    /// The replicas that are online, each as `ip=...,port=...` with the offset it has acknowledged.
    fn replicas(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().filter_map(|(name, line)| {
            let (replica, _) = line.split_once(",state=online")?;
            Some((replica, self.0.part(name, "offset")?))
        })
    }
}

/// Waits for the replicas that `primary` had in `before` to reach its present offset.
fn wait_for_replicas(store: &dyn Driver, primary: &Address, before: &Info) -> Result<()> {
    if before.replicas().next().is_none() {
        return Ok(());
    }
    let (mut node, mut server) =
        (store.node(primary), store.open(store.target().at(primary.clone())));
    let mut info = Info(node.stats(Some("replication"))?);
    let goal = info.0.get("master_repl_offset").unwrap_or(0);
    let (mut reached, mut last_progress) = (0, Instant::now());
    let problem = loop {
        let offset_of = |(name, _)| Some(info.replicas().find(|(found, _)| *found == name)?.1);
        // `None` sorts first, and stands for a replica that has left.
        match before.replicas().map(offset_of).min().flatten() {
            None => break format!("{primary} lost a replica meanwhile, as in a failover"),
            Some(offset) if offset >= goal => return Ok(()),
            Some(offset) if offset > reached => (reached, last_progress) = (offset, Instant::now()),
            Some(_) if last_progress.elapsed() > REPLICA_TIMEOUT => {
                break format!("a replica of {primary} has stopped acknowledging writes");
            }
            Some(_) => {}
        }
        // WAIT makes the replicas report at once. Otherwise they do so once a second.
        let wait = Request::query(words!["WAIT", i32::MAX, POLL_INTERVAL.as_millis()]);
        if unless_refused(server.call(wait))?.is_none() {
            interrupt::sleep(POLL_INTERVAL)?;
        }
        info = Info(node.stats(Some("replication"))?);
    };
    Err(failover(problem))
}

fn failover(what: String) -> Error {
    Error::incomplete(format!("{what}, so keys may be missing")).try_this("run it again")
}
