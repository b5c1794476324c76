//! The recent samples of `top`, and the dashboard that shows them.

use std::collections::VecDeque;
use std::time::Duration;

use super::reading::{Rates, Reading};
use super::sampler::Sample;
use crate::backend::Health;
use crate::model::{Reply, Table, Unit};
use crate::render::dashboard::{Dashboard, Gauge};
use crate::render::friendly;
use crate::syntax::{format_count, format_duration, format_size, quote_if_needed};
use crate::tools::cells::{size, usage};

/// More than any terminal has columns.
const MOST_SAMPLES: usize = 1000;

pub struct History {
    target: String,
    interval: Duration,
    samples: VecDeque<Reading>,
    /// The latest row of each node, if there are several.
    nodes: Option<Table>,
}

impl History {
    pub fn new(target: String, interval: Duration) -> Self {
        Self { target, interval, samples: VecDeque::new(), nodes: None }
    }

    pub fn push(&mut self, sample: Sample) {
        if self.samples.len() == MOST_SAMPLES {
            self.samples.pop_front();
        }
        self.nodes = (sample.nodes.len() > 1).then(|| sample.by_node().table);
        self.samples.push_back(sample.total);
    }

    pub fn dashboard(&self) -> Dashboard {
        let per_second = |rate: f64| Reply::text(format_count(rate.round() as u64) + "/s");
        let bytes_per_second = |rate: f64| Reply::text(format_size(rate as u64) + "/s");
        let bytes = |bytes: f64| size(bytes as u64);
        let duration = |seconds| Reply::text(format_duration(Duration::from_secs_f64(seconds)));
        Dashboard {
            title: quote_if_needed(self.target.as_bytes()).into(),
            status: match self.samples.back().map(|sample| &sample.health) {
                Some(Ok(health)) => Ok(status(health)),
                Some(Err(error)) => Err(format!("down, and trying again: {error}")),
                None => Ok(String::new()),
            },
            gauges: vec![
                gauge("operations", self.rates(|rates| Some(rates.operations)), per_second),
                gauge("hit ratio", self.rates(|rates| rates.hit_ratio), Reply::Ratio),
                gauge("memory", self.levels(|health| health.memory as f64), bytes),
                gauge("evictions", self.rates(|rates| Some(rates.evictions)), per_second),
                gauge("network in", self.rates(|rates| Some(rates.bytes_in)), bytes_per_second),
                gauge("network out", self.rates(|rates| Some(rates.bytes_out)), bytes_per_second),
                gauge("latency", self.levels(|health| health.latency.as_secs_f64()), duration),
            ],
            table: self.nodes.clone(),
            footer: format!("every {}; q quits", format_duration(self.interval)),
        }
    }

    fn rates(&self, read: fn(&Rates) -> Option<f64>) -> Vec<Option<f64>> {
        self.samples.iter().map(|sample| sample.rates.as_ref().and_then(read)).collect()
    }

    fn levels(&self, read: fn(&Health) -> f64) -> Vec<Option<f64>> {
        self.samples.iter().map(|sample| sample.health.as_ref().ok().map(read)).collect()
    }
}

fn gauge(name: &'static str, history: Vec<Option<f64>>, cell: fn(f64) -> Reply) -> Gauge {
    Gauge { name, latest: history.last().copied().flatten().map(cell), history }
}

fn status(health: &Health) -> String {
    format!(
        "{}, up {}, {} items\nmemory {}\nconnections {}",
        quote_if_needed(health.software.as_bytes()),
        format_duration(health.uptime),
        format_count(health.items),
        friendly(&usage(health.memory, health.memory_limit, Unit::Bytes)),
        friendly(&usage(health.connections, health.connection_limit, Unit::Count)),
    )
}
