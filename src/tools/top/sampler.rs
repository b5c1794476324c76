//! Samples every node's statistics.

use std::time::{Duration, Instant, SystemTime};

use super::reading::Reading;
use crate::backend::checkup::Sampled;
use crate::backend::{Client, Health, Member, Node, Role, on_each};
use crate::model::{Column, Error, Priority, Reply, Result};
use crate::net::interrupt;
use crate::render::Section;
use crate::tools::each_node::WITH_REPLICAS;

/// A failover that leaves the old primary running shows only in the topology.
const TOPOLOGY_REFRESH: Duration = Duration::from_secs(10);

pub struct Sampler<'a> {
    client: &'a mut Client,
    nodes: Vec<Watched>,
    /// `None` at first and after a failure, when it must be read again.
    topology_read_at: Option<Instant>,
}

struct Watched {
    member: Member,
    connection: Box<dyn Node>,
    last: Option<Sampled<Health>>,
}

pub struct Sample {
    /// Since 1970.
    pub time: Duration,
    /// The sum of the primaries, or the error of any that failed.
    pub total: Reading,
    pub nodes: Vec<(Member, Reading)>,
}

impl<'a> Sampler<'a> {
    pub fn new(client: &'a mut Client) -> Self {
        Self { client, nodes: Vec::new(), topology_read_at: None }
    }

    /// It fails only at Ctrl-C. Rates need a sample before this one.
    pub fn sample(&mut self) -> Result<Sample> {
        let topology = self.refresh_topology();
        let samples =
            if topology.is_ok() { on_each(&mut self.nodes, Watched::read) } else { Vec::new() };
        interrupt::check()?;
        let each =
            || self.nodes.iter().map(|node| &node.member).zip(samples.iter().map(Result::as_ref));
        let primaries = each().filter(|(member, _)| member.role == Role::Primary);
        let total = match &topology {
            Ok(()) => Reading::sum(primaries.map(|(_, samples)| samples)),
            Err(error) => Reading::sum([Err(error)]),
        };
        let nodes =
            each().map(|(member, samples)| (member.clone(), Reading::sum([samples]))).collect();
        if total.health.is_err() {
            self.topology_read_at = None;
            self.client.disconnect();
        }
        Ok(Sample { time: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), total, nodes })
    }

    fn refresh_topology(&mut self) -> Result<()> {
        if self.topology_read_at.is_some_and(|read_at| read_at.elapsed() < TOPOLOGY_REFRESH) {
            return Ok(());
        }
        let mut members = self.client.members()?;
        members.retain(|member| WITH_REPLICAS.contains(&member.role));
        let mut known = std::mem::take(&mut self.nodes);
        for member in members {
            let at = known.iter().position(|node| node.member.address == member.address);
            self.nodes.push(match at {
                Some(at) => Watched { member, ..known.swap_remove(at) },
                None => {
                    Watched { connection: self.client.node(&member.address), member, last: None }
                }
            });
        }
        self.topology_read_at = Some(Instant::now());
        Ok(())
    }
}

impl Watched {
    fn read(&mut self) -> Result<Sampled<Health>> {
        let (start, last) = (Instant::now(), self.last.take());
        // Waiting for a dead replica would delay every sample.
        if self.member.failing && self.member.role == Role::Replica {
            return Err(Error::unreachable(format!("{} is reported as down", self.member.address)));
        }
        let health = self.connection.health().inspect_err(|_| self.connection.reconnect())?;
        let now = Health { latency: start.elapsed(), ..health };
        let samples = match last {
            Some(last) => last.followed_by(now),
            None => Sampled::new(now),
        };
        Ok(self.last.insert(samples).clone())
    }
}

impl Sample {
    pub fn node_columns() -> Vec<Column> {
        let names = [Column::new("node"), Column::new("role").with_priority(Priority::Low)];
        names.into_iter().chain(Reading::columns()).collect()
    }

    /// A row for each node.
    pub fn by_node(&self) -> Section {
        let rows = self.nodes.iter().map(|(member, reading)| {
            [Reply::text(member.address.to_string()), Reply::text(member.role.into_str())]
                .into_iter()
                .chain(reading.cells())
        });
        Section::new("nodes", &Self::node_columns(), rows)
    }
}
