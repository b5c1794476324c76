//! The levels and rates of one node, or of several together.

use crate::backend::Health;
use crate::backend::checkup::{Checkup, Sampled};
use crate::model::{Column, Error, Priority, Reply, Result};
use crate::render::report::Figures;
use crate::tools::cells::{self, count, rate, size};

/// Each field's name, its title and how much it matters in a narrow table.
const FIELDS: [(&str, &str, Priority); 10] = [
    ("status", "status", Priority::High),
    ("ops_per_second", "ops/s", Priority::Normal),
    ("hit_ratio", "hits", Priority::Normal),
    ("memory_bytes", "memory", Priority::Normal),
    ("items", "items", Priority::Low),
    ("connections", "conns", Priority::Normal),
    ("evictions_per_second", "evict/s", Priority::Normal),
    ("bytes_in_per_second", "in/s", Priority::Low),
    ("bytes_out_per_second", "out/s", Priority::Low),
    ("latency_ms", "ms", Priority::Low),
];

pub struct Reading {
    pub health: Result<Health>,
    /// `None` at first, and after a failure or restart.
    pub rates: Option<Rates>,
}

/// Per second.
pub struct Rates {
    pub operations: f64,
    pub hit_ratio: Option<f64>,
    pub evictions: f64,
    pub bytes_in: f64,
    pub bytes_out: f64,
}

impl Reading {
    pub fn sum<'a>(
        nodes: impl IntoIterator<Item = Result<&'a Sampled<Health>, &'a Error>>,
    ) -> Self {
        match nodes.into_iter().collect::<Result<Vec<_>, _>>() {
            Ok(nodes) => Self {
                health: Ok(Health::combined(nodes.iter().map(|node| &node.now))),
                rates: rates(&nodes),
            },
            Err(error) => Self { health: Err(error.clone()), rates: None },
        }
    }

    /// Of the primaries, over the checkup's window.
    pub fn of(checkup: &Checkup) -> Self {
        let nodes = checkup.primaries();
        let known =
            nodes.clone().filter_map(|node| node.samples().map(Ok).or(node.error().map(Err)));
        let mut reading = Self::sum(known);
        if let Ok(health) = &mut reading.health {
            health.latency = nodes.filter_map(|node| node.latency()).max().unwrap_or_default();
        }
        reading
    }

    pub fn columns() -> [Column; FIELDS.len()] {
        FIELDS
            .map(|(name, title, priority)| Column::new(name).titled(title).with_priority(priority))
    }

    pub fn cells(&self) -> [Reply; FIELDS.len()] {
        let level = |cell: fn(&Health) -> Reply| self.health.as_ref().map_or(Reply::Nil, cell);
        let change = |cell: fn(&Rates) -> Reply| self.rates.as_ref().map_or(Reply::Nil, cell);
        [
            Reply::text(if self.health.is_ok() { "up" } else { "down" }),
            change(|rates| rate(rates.operations)),
            change(|rates| rates.hit_ratio.map_or(Reply::Nil, Reply::Ratio)),
            level(|health| size(health.memory)),
            level(|health| count(health.items)),
            level(|health| count(health.connections)),
            change(|rates| rate(rates.evictions)),
            change(|rates| size(rates.bytes_in as u64)),
            change(|rates| size(rates.bytes_out as u64)),
            level(|health| cells::millis(health.latency)),
        ]
    }

    pub fn figures(&self) -> Figures {
        FIELDS.iter().map(|(name, ..)| *name).zip(self.cells()).collect()
    }
}

/// `None` if any counter went back, as at a restart.
fn rates(nodes: &[&Sampled<Health>]) -> Option<Rates> {
    let rate = |counter: fn(&Health) -> u64| -> Option<f64> {
        let each = nodes.iter().map(|node| {
            let increase = counter(&node.now).checked_sub(counter(node.before.as_ref()?))?;
            Some(increase as f64 / node.elapsed.as_secs_f64())
        });
        each.sum()
    };
    rate(|node| node.uptime.as_secs())?;
    let (hits, misses) = (rate(|node| node.hits)?, rate(|node| node.misses)?);
    Some(Rates {
        operations: rate(|node| node.operations)?,
        hit_ratio: (hits + misses > 0.0).then(|| hits / (hits + misses)),
        evictions: rate(|node| node.evictions)?,
        bytes_in: rate(|node| node.bytes_in)?,
        bytes_out: rate(|node| node.bytes_out)?,
    })
}
