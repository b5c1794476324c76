//! One server of a deployment.

use std::ops::RangeInclusive;

use crate::target::Address;

#[derive(Clone, Debug)]
pub struct Member {
    pub address: Address,
    pub role: Role,
    /// The cluster slots that it serves.
    pub slots: Vec<RangeInclusive<u16>>,
    /// Its cluster or sentinel reports it as down.
    pub failing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Role {
    /// It holds its own share of the keys. A lone server and a pool's members count as this.
    Primary,
    Replica,
    /// A failed primary whose slots have moved on.
    Retired,
    Sentinel,
}

impl Member {
    /// The slots that the members of a cluster share.
    pub const ALL_SLOTS: u16 = 16384;

    pub(super) fn new(address: Address, role: Role) -> Self {
        Self { address, role, slots: Vec::new(), failing: false }
    }

    pub fn slot_count(&self) -> u64 {
        self.slots.iter().map(|range| range.len() as u64).sum()
    }

    pub fn has_slots(&self) -> bool {
        !self.slots.is_empty()
    }
}
