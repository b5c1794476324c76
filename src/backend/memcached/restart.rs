//! Finds out whether a server has restarted. An idle connection is reopened without an error.

use crate::backend::{Driver, RawStats};
use crate::model::{Error, Result};
use crate::target::Address;

/// When each node started, if it tells.
pub struct StartTimes(Vec<(Address, i64)>);

impl StartTimes {
    pub fn read(store: &mut dyn Driver) -> Result<Self> {
        let nodes = store.stats_of_primaries(None)?.into_iter();
        Ok(Self(
            nodes.filter_map(|(address, stats)| Some((address, start_time(&stats)?))).collect(),
        ))
    }

    pub fn check_unchanged(&self, store: &mut dyn Driver) -> Result<()> {
        let now = Self::read(store)?;
        match self.0.iter().find(|before| !now.0.contains(before)) {
            Some((address, _)) => {
                let why = format!("{address} restarted meanwhile, so keys may be missing");
                Err(Error::incomplete(why).try_this("run it again"))
            }
            None => Ok(()),
        }
    }
}

/// In Unix time, by the server's clock.
pub fn start_time(stats: &RawStats) -> Option<i64> {
    stats.get::<i64>("time")?.checked_sub(stats.get("uptime")?)
}
