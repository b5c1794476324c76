//! A server's own statistics, as it names them.

use crate::model::{Reply, Table};

/// A server's own names and values, from `INFO` or `stats`. There are hundreds, so they share one
/// allocation.
#[derive(Clone, Debug, Default)]
pub struct RawStats {
    text: String,
    /// Where each name starts, where its value starts, and where that ends.
    bounds: Vec<[usize; 3]>,
}

impl RawStats {
    pub fn push(&mut self, name: &str, value: &str) {
        let start = self.text.len();
        self.text.extend([name, value]);
        self.bounds.push([start, start + name.len(), self.text.len()]);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.bounds
            .iter()
            .map(|&[name, value, end]| (&self.text[name..value], &self.text[value..end]))
    }

    pub fn get<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.text(name)?.parse().ok()
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        let mut same_length =
            self.bounds.iter().filter(|[start, end, _]| end - start == name.len());
        let &[_, value, end] =
            same_length.find(|&&[start, end, _]| self.text[start..end] == *name)?;
        Some(&self.text[value..end])
    }

    /// 0 if the server does not have it.
    pub fn count(&self, name: &str) -> u64 {
        self.get(name).unwrap_or(0)
    }

    /// One part of a statistic that Redis writes like `db0:keys=5,expires=2`.
    pub fn part(&self, name: &str, part: &str) -> Option<u64> {
        let mut parts = self.text(name)?.split(',');
        parts.find_map(|pair| pair.strip_prefix(part)?.strip_prefix('=')?.parse().ok())
    }

    /// A number if it is valid as one in JSON. Exponents are not accepted, as a hash can look like one.
    pub fn cell(value: &str) -> Reply {
        let is_number = value.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'))
            && value.len() <= 20
            && value.parse::<serde_json::Number>().is_ok();
        if is_number { Reply::Number(value.into()) } else { Reply::text(value) }
    }
}

impl<S: AsRef<str>> FromIterator<(S, S)> for RawStats {
    fn from_iter<I: IntoIterator<Item = (S, S)>>(pairs: I) -> Self {
        let mut stats = Self::default();
        pairs.into_iter().for_each(|(name, value)| stats.push(name.as_ref(), value.as_ref()));
        stats
    }
}

/// A section whose statistics are rows.
pub struct StatsTable {
    pub table: Table,
    /// The column whose largest values come first.
    pub sort_by: Option<usize>,
    /// The rows have numbers that each node gives out for itself, so the node belongs before them.
    pub is_numbered: bool,
}
