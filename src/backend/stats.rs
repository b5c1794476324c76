//! A server's own statistics, as it names them.

use std::borrow::Cow;

use crate::model::{Reply, Table};

/// A server's own names and values, from `INFO` or `stats`. There are hundreds, so they share one
/// allocation.
#[derive(Clone, Debug, Default)]
pub struct RawStats {
    text: String,
    /// Where each name starts, the separator after it, and the end of its value.
    bounds: Vec<[usize; 3]>,
}

impl RawStats {
    /// Reads lines of `name:value`, and passes over the others.
    pub fn of_lines(bytes: &[u8]) -> Self {
        let (text, mut bounds, mut start) = (lossy(bytes).into_owned(), Vec::new(), 0);
        for next in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
            let line = &text.as_bytes()[start..next];
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            let colon = memchr::memchr(b':', line).filter(|_| !line.starts_with(b"#"));
            bounds.extend(colon.map(|colon| [start, start + colon, start + line.len()]));
            start = next + 1;
        }
        Self { text, bounds }
    }

    pub fn push(&mut self, name: &str, value: &str) {
        let start = self.text.len();
        self.text.push_str(name);
        self.text.push(':');
        self.text.push_str(value);
        self.bounds.push([start, start + name.len(), self.text.len()]);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let text = &*self.text;
        self.bounds.iter().map(|&[start, colon, end]| (&text[start..colon], &text[colon + 1..end]))
    }

    pub fn get<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.text(name)?.parse().ok()
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        let is_named = |&&[start, colon, _]: &&[usize; 3]| {
            self.text.as_bytes()[start..colon] == *name.as_bytes()
        };
        self.bounds.iter().find(is_named).map(|&[_, colon, end]| &self.text[colon + 1..end])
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

/// As `String::from_utf8_lossy`, which is several times slower on valid text.
pub(super) fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from)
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
