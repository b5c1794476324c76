//! What the stores that are reached over a network share.

mod diagnosis;
pub mod link;
pub mod merged_scan;
pub mod protocol;
pub mod round_trips;
pub mod split;
