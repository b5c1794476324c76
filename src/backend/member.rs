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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It holds its own share of the keys. A lone server and a pool's members count as this.
    Primary,
    Replica,
    /// A failed primary whose slots have moved on.
    Retired,
    Sentinel,
}

impl Member {
    pub(super) fn new(address: Address, role: Role) -> Self {
        Self { address, role, slots: Vec::new(), failing: false }
    }

    pub fn has_slots(&self) -> bool {
        !self.slots.is_empty()
    }
}
