//! A primary or a replica, for the tools that ask each of them the same question.

use std::time::Duration;

use super::{HotKey, Member, Node, Observed, guard};
use crate::model::Result;
use crate::target::Target;

/// Its own methods are the questions whose answers name keys, and keep within the prefix.
pub struct DataNode {
    pub member: Member,
    pub server: Box<dyn Node>,
    pub(super) target: Target,
}

impl DataNode {
    /// Each entry with the time that it took.
    pub fn slow_log(&mut self) -> Result<Vec<(Observed, Duration)>> {
        let entries = self.server.slow_log()?.into_iter();
        let observed = |operation| Observed::new(operation, 0, &self.target);
        Ok(entries.filter_map(|entry| Some((observed(entry.operation)?, entry.duration))).collect())
    }

    pub fn hot_keys(&mut self) -> Result<Vec<HotKey>> {
        let mut keys = self.server.hot_keys()?;
        keys.retain_mut(|hot| guard::strip_key(&mut hot.key, &self.target.prefix));
        Ok(keys)
    }
}
