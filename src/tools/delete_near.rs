//! `delete --near`: removes keys from both levels of a cache.

use std::ffi::OsString;

use crate::backend::{Client, guard};
use crate::model::{Bytes, Error, Exit, Reply, Request, Result};
use crate::tools::near_cache::levels::Near;
use crate::tools::{Context, Job};

/// Remove keys from a two-level cache, far first
///
/// The answer counts the keys that either level held. The near caches of other hosts keep their
/// copies until --near-ttl ends.
#[derive(clap::Args)]
pub struct DeleteNear {
    /// The keys to remove
    #[arg(required = true, value_name = "KEY", allow_negative_numbers = true)]
    keys: Vec<OsString>,
    /// The cache in front of the target, as a URL or @profile
    #[arg(long, value_name = "TARGET")]
    near: String,
}

impl Job for DeleteNear {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let Near { backend: mut near, keys: near_keys, .. } =
            Near::open(context, &self.near, None)?;
        guard::check_writable(context.backend.target())
            .and(guard::check_writable(near.target()))
            .map_err(|error| error.reworded(|why| format!("{why}; nothing was deleted")))?;
        // The other way round, a reader could refill the near cache from the far one.
        let keys = self.keys.iter().map(|key| key.as_encoded_bytes());
        let far = delete_each(context.backend, keys.clone().map(Bytes::from));
        let near = delete_each(&mut near, keys.map(|key| near_keys.of(key)));
        let failed = |what: &str, error: Error| Err(error.reworded(|why| format!("{what}: {why}")));
        let count = match (far, near) {
            (Ok(far), Ok(near)) => {
                far.into_iter().zip(near).filter(|&(far, near)| far || near).count()
            }
            (Err(error), Ok(_)) => return failed("the far cache may still hold a copy", error),
            (Ok(_), Err(error)) => return failed("the near cache may still hold a copy", error),
            (Err(error), Err(_)) => return failed("both caches failed; the far one", error),
        };
        context.out.print(Reply::unsigned(count as u64))?;
        Ok(if count == 0 { Exit::No } else { Exit::Done })
    }
}

/// For each key, whether it was there.
fn delete_each(backend: &mut Client, keys: impl Iterator<Item = Bytes>) -> Result<Vec<bool>> {
    let replies = backend.call_all(keys.map(|key| Request::Delete(vec![key])));
    replies.into_iter().map(|reply| Ok(reply? != Reply::Int(0))).collect()
}
