//! A server's own statistics, as it names them.

use std::collections::BTreeMap;

use crate::model::{Table, Unit};

/// A server's own names and values, from `INFO` or `stats`.
#[derive(Clone, Debug, Default)]
pub struct RawStats(pub Vec<(String, String)>);

impl RawStats {
    pub fn get<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.text(name)?.parse().ok()
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        Some(&self.0.iter().find(|(found, _)| found == name)?.1)
    }

    /// 0 if the server does not have it.
    pub fn count(&self, name: &str) -> u64 {
        self.get(name).unwrap_or(0)
    }

    /// One part of a statistic that Redis writes like `db0:keys=5,expires=2`.
    pub fn part(&self, name: &str, part: &str) -> Option<u64> {
        let parts = self.get::<String>(name)?;
        parts.split(',').find_map(|pair| pair.strip_prefix(part)?.strip_prefix('=')?.parse().ok())
    }

    /// The statistics that memcached names like `3:chunk_size` or `items:3:age`, by their number.
    pub fn numbered(&self) -> BTreeMap<u32, Self> {
        let mut groups = BTreeMap::<u32, Self>::new();
        for (name, value) in &self.0 {
            if let Some((number, name)) = name.trim_start_matches("items:").split_once(':')
                && let Ok(number) = number.parse()
            {
                groups.entry(number).or_default().0.push((name.into(), value.clone()));
            }
        }
        groups
    }
}

/// Describes a section whose statistics are `numbered`.
#[derive(Clone, Copy)]
pub struct Numbering {
    /// What the numbers stand for.
    pub name: &'static str,
    /// The statistics that matter most, each with a short title and its unit.
    pub main: &'static [(&'static str, &'static str, Unit)],
}

/// A section whose statistics are rows.
pub struct StatsTable {
    pub table: Table,
    /// The column whose largest values come first.
    pub sort_by: Option<usize>,
}
