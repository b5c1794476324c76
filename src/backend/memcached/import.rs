//! What memcached would refuse, for a dry run, which cannot find out by trying.

use std::time::Duration;

use crate::backend::Client;
use crate::model::Result;
use crate::model::record::Timestamp;
use crate::syntax::format_size;

pub struct ItemLimits {
    largest: Option<usize>,
    prefix_length: usize,
}

impl ItemLimits {
    /// An item's header, token and terminators.
    const OVERHEAD: usize = 59;
    const LAST_EXPIRY: Duration = Duration::from_secs(i32::MAX as u64);

    pub fn of(backend: &mut Client) -> Result<Self> {
        let (nodes, target) = (backend.primaries()?, backend.target());
        let limits = nodes.into_iter().filter_map(|node| {
            backend.node(&node).stats(Some("settings")).ok()?.get("item_size_max")
        });
        Ok(Self { largest: limits.min(), prefix_length: target.prefix.len() })
    }

    pub fn objection(&self, bytes: usize, flags: u32, expiry: Option<Timestamp>) -> Option<String> {
        let size = Self::OVERHEAD + self.prefix_length + bytes + if flags == 0 { 0 } else { 4 };
        if let Some(largest) = self.largest.filter(|largest| size > *largest) {
            let limit = format_size(largest as u64);
            return Some(format!(
                "the value is too large for this memcached, whose limit is {limit}"
            ));
        }
        (expiry > Some(Timestamp(0).after(Self::LAST_EXPIRY)))
            .then(|| "memcached cannot hold an expiry after January 2038".into())
    }
}
