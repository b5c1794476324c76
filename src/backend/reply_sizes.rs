//! How large replies will be, for a store that buffers replies without limit.

use crate::model::{Reply, Request, Result};

/// Runs requests on a second connection, in one round trip.
pub type Ask<'a> = &'a mut dyn FnMut(Vec<Request>) -> Vec<Result<Reply>>;

pub trait ReplySizes {
    /// The most bytes that each reply can take, or `None` where that cannot be known.
    ///
    /// The requests are the next to be sent. Those of the previous call may not have run yet, and
    /// all earlier ones have. `writes_succeed` says that no request has failed so far.
    fn bounds(
        &mut self,
        requests: &[&Request],
        writes_succeed: bool,
        ask: Ask,
    ) -> Vec<Option<usize>>;
}
