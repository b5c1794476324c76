//! What the full screen of `top` shows.

use std::collections::VecDeque;
use std::time::Duration;

use colored::Colorize;

use super::sampler::Sample;
use super::screen::Size;
use crate::model::Unit;
use crate::render::friendly;
use crate::render::terminal::wrap;
use crate::syntax::{escape_controls, format_count, format_duration, format_size, quote_if_needed};
use crate::tools::cells::usage;
use crate::tools::drawing::sparkline;

/// More than any terminal has columns.
const MOST_SAMPLES: usize = 1000;
/// A gauge's name and its value, before the sparkline.
const NAME_WIDTH: usize = 12;
const VALUE_WIDTH: usize = 11;

struct Gauge {
    name: &'static str,
    read: fn(&Sample) -> Option<f64>,
    show: fn(f64) -> String,
}

const GAUGES: &[Gauge] = &[
    Gauge {
        name: "operations",
        read: |sample| Some(sample.rates.as_ref()?.operations),
        show: per_second,
    },
    Gauge {
        name: "hit ratio",
        read: |sample| sample.rates.as_ref()?.hit_ratio,
        show: |ratio| format!("{:.1}%", ratio * 100.0),
    },
    Gauge {
        name: "memory",
        read: |sample| Some(sample.health.as_ref().ok()?.memory as f64),
        show: |bytes| format_size(bytes as u64),
    },
    Gauge {
        name: "evictions",
        read: |sample| Some(sample.rates.as_ref()?.evictions),
        show: per_second,
    },
    Gauge {
        name: "network in",
        read: |sample| Some(sample.rates.as_ref()?.bytes_in),
        show: bytes_per_second,
    },
    Gauge {
        name: "network out",
        read: |sample| Some(sample.rates.as_ref()?.bytes_out),
        show: bytes_per_second,
    },
    Gauge {
        name: "latency",
        read: |sample| Some(sample.health.as_ref().ok()?.latency.as_secs_f64()),
        show: |seconds| format_duration(Duration::from_secs_f64(seconds)),
    },
];

fn per_second(rate: f64) -> String {
    format_count(rate.round() as u64) + "/s"
}

fn bytes_per_second(rate: f64) -> String {
    format_size(rate as u64) + "/s"
}

pub struct Dashboard {
    title: String,
    interval: Duration,
    samples: VecDeque<Sample>,
}

impl Dashboard {
    pub fn new(title: &str, interval: Duration) -> Self {
        Self { title: quote_if_needed(title.as_bytes()).into(), interval, samples: VecDeque::new() }
    }

    pub fn push(&mut self, sample: Sample) {
        if self.samples.len() == MOST_SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back(sample);
    }

    pub fn lines(&self, size: Size) -> Vec<String> {
        let mut lines = vec![self.title.bold().to_string()];
        lines.extend(self.status(size));
        // Sparklines that touch are hard to tell apart.
        let has_gaps = size.rows >= lines.len() + 2 * GAUGES.len() + 2;
        for (index, gauge) in GAUGES.iter().enumerate() {
            lines.extend((has_gaps || index == 0).then(String::new));
            lines.push(self.gauge_line(gauge, size));
        }
        let footer = format!("every {}; q quits", format_duration(self.interval));
        lines.extend([String::new(), footer.dimmed().to_string()]);
        lines
    }

    fn status(&self, room: Size) -> Vec<String> {
        match self.samples.back().map(|sample| &sample.health) {
            Some(Ok(health)) => vec![
                format!(
                    "{}, up {}, {} items",
                    quote_if_needed(health.software.as_bytes()),
                    format_duration(health.uptime),
                    format_count(health.items)
                ),
                format!(
                    "memory {}",
                    friendly(&usage(health.memory, health.memory_limit, Unit::Bytes))
                ),
                format!(
                    "connections {}",
                    friendly(&usage(health.connections, health.connection_limit, Unit::Count))
                ),
            ],
            Some(Err(error)) => {
                let text = escape_controls(format!("down, and trying again: {error}").as_bytes());
                let text = wrap(&text, room.columns, "", 0);
                let lines = text.lines().chain(["", ""]).take(3);
                lines.map(|line| line.red().to_string()).collect()
            }
            None => Vec::new(),
        }
    }

    fn gauge_line(&self, gauge: &Gauge, size: Size) -> String {
        let room = size.columns.saturating_sub(NAME_WIDTH + VALUE_WIDTH + 3);
        let recent = self.samples.iter().skip(self.samples.len().saturating_sub(room));
        let values: Vec<_> = recent.map(gauge.read).collect();
        let latest = self.samples.back().and_then(gauge.read).map_or("-".into(), gauge.show);
        format!(
            "{:NAME_WIDTH$}{:>VALUE_WIDTH$}  {}",
            gauge.name,
            latest.bold(),
            sparkline(&values).cyan()
        )
    }
}
