//! Samples every node's statistics, and turns their counters into rates.

use std::time::{Duration, Instant, SystemTime};

use crate::backend::{Client, Health, Node, on_each};
use crate::model::Result;
use crate::net::interrupt;
use crate::target::Address;

/// A failover that leaves the old primary running shows only in the topology.
const TOPOLOGY_REFRESH: Duration = Duration::from_secs(10);

pub struct Sampler<'a> {
    backend: &'a mut Client,
    nodes: Vec<Address>,
    connections: Vec<Box<dyn Node>>,
    /// `None` at first and after a failure, when it must be read again.
    topology_read_at: Option<Instant>,
    last: Option<(Instant, Vec<Health>)>,
}

pub struct Sample {
    /// Since 1970.
    pub time: Duration,
    /// The sum of all nodes, or the error of any that failed.
    pub health: Result<Health>,
    /// `None` at first, and after a failure or restart.
    pub rates: Option<Rates>,
}

/// Per second, since the sample before.
pub struct Rates {
    pub operations: f64,
    pub hit_ratio: Option<f64>,
    pub evictions: f64,
    pub bytes_in: f64,
    pub bytes_out: f64,
}

impl<'a> Sampler<'a> {
    pub fn new(backend: &'a mut Client) -> Self {
        Self {
            backend,
            nodes: Vec::new(),
            connections: Vec::new(),
            topology_read_at: None,
            last: None,
        }
    }

    /// It fails only at Ctrl-C.
    pub fn sample(&mut self) -> Result<Sample> {
        let answers = self.ask();
        interrupt::check()?;
        let (now, before) = (Instant::now(), self.last.take());
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Ok(match answers {
            Err(error) => {
                self.topology_read_at = None;
                self.backend.disconnect();
                Sample { time, health: Err(error), rates: None }
            }
            Ok(nodes) => {
                let rates = before.and_then(|(then, before)| rates(&before, &nodes, now - then));
                let health = Ok(Health::combined(nodes.iter()));
                self.last = Some((now, nodes));
                Sample { time, health, rates }
            }
        })
    }

    fn ask(&mut self) -> Result<Vec<Health>> {
        if self.topology_read_at.is_none_or(|read_at| read_at.elapsed() > TOPOLOGY_REFRESH) {
            let nodes = self.backend.primaries()?;
            if nodes != self.nodes {
                self.connections = nodes.iter().map(|node| self.backend.node(node)).collect();
                (self.nodes, self.last) = (nodes, None);
            }
            self.topology_read_at = Some(Instant::now());
        }
        let answers = on_each(&mut self.connections, |node| {
            let start = Instant::now();
            let health = node.health().inspect_err(|_| node.reconnect())?;
            Ok(Health { latency: start.elapsed(), ..health })
        });
        answers.into_iter().collect()
    }
}

/// `None` if any counter went back, as at a restart.
fn rates(before: &[Health], now: &[Health], elapsed: Duration) -> Option<Rates> {
    let increase = |counter: fn(&Health) -> u64| -> Option<f64> {
        let each =
            before.iter().zip(now).map(|(before, now)| counter(now).checked_sub(counter(before)));
        each.map(|increase| increase.map(|increase| increase as f64)).sum()
    };
    let rate = |counter| Some(increase(counter)? / elapsed.as_secs_f64());
    increase(|node| node.uptime.as_secs())?;
    let (hits, misses) = (increase(|node| node.hits)?, increase(|node| node.misses)?);
    Some(Rates {
        operations: rate(|node| node.operations)?,
        hit_ratio: (hits + misses > 0.0).then(|| hits / (hits + misses)),
        evictions: rate(|node| node.evictions)?,
        bytes_in: rate(|node| node.bytes_in)?,
        bytes_out: rate(|node| node.bytes_out)?,
    })
}
