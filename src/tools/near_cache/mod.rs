//! A cache of one or two levels, as `fetch` and `bench` use it.

mod key;
pub mod levels;
pub mod lookup;
