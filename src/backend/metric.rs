//! One measurement, named and typed by Prometheus's conventions.

use super::RawStats;

/// A name that ends in `_total` is a counter, and any other a gauge.
#[derive(Clone)]
pub struct Metric {
    pub name: &'static str,
    pub help: &'static str,
    pub labels: Vec<(&'static str, String)>,
    /// In base units: seconds and bytes.
    pub value: f64,
}

/// A statistic's name on the server, and its name and help as a metric.
pub(super) type Definition = (&'static str, &'static str, &'static str);

impl Metric {
    pub fn new(name: &'static str, help: &'static str, value: f64) -> Self {
        Self { name, help, labels: Vec::new(), value }
    }

    pub fn labelled(mut self, label: &'static str, value: impl ToString) -> Self {
        self.labels.push((label, value.to_string()));
        self
    }

    /// Those of the statistics that the server has.
    pub(super) fn read_all(definitions: &[Definition], stats: &RawStats) -> Vec<Self> {
        let read = |(statistic, name, help): &Definition| {
            Some(Self::new(name, help, stats.get(statistic)?))
        };
        definitions.iter().filter_map(read).collect()
    }
}
