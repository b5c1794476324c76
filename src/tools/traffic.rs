//! The operations of other clients, filtered by --match and limited by --for.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use crate::backend::{Client, Observed, Watch};
use crate::model::Result;
use crate::syntax::Glob;

/// The longest that `next_batch` waits when there is no traffic.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub struct Traffic {
    pub watch: Watch,
    pattern: Option<Glob>,
    end: Option<Instant>,
}

impl Traffic {
    pub fn start(
        backend: &mut Client,
        pattern: Option<OsString>,
        duration: Option<Duration>,
    ) -> Result<Self> {
        Ok(Self {
            watch: backend.watch()?,
            pattern: pattern.map(|pattern| Glob::new(pattern.into_encoded_bytes())),
            end: duration.map(|duration| Instant::now() + duration),
        })
    }

    /// `None` once the time is up. A batch may be empty.
    pub fn next_batch(&mut self) -> Result<Option<Vec<Observed>>> {
        let left =
            self.end.map_or(POLL_INTERVAL, |end| end.saturating_duration_since(Instant::now()));
        if left.is_zero() {
            return Ok(None);
        }
        let mut batch = self.watch.read(left.min(POLL_INTERVAL))?;
        if self.pattern.is_some() {
            batch.retain(|observed| observed.keys().any(|key| self.wants(key)));
        }
        Ok(Some(batch))
    }

    pub fn wants(&self, key: &[u8]) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.matches(key))
    }
}
