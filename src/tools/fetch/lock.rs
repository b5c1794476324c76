//! The lock that lets one of many callers run the command.
//!
//! It is a key with a short TTL and a random value. Its holder keeps renewing it, so it lasts as
//! long as the holder lives, and little longer.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use md5::{Digest, Md5};

use crate::backend::Client;
use crate::model::{Bytes, Error, Expiry, Reply, Request, Result, Store, StoreMode};
use crate::syntax::quote_if_needed;

/// memcached may cut a second off this, which still allows two renewals to fail.
pub const LEASE: Duration = Duration::from_secs(5);
const RENEW_EVERY: Duration = Duration::from_secs(1);
const SUFFIX: &[u8] = b":cachectl-lock";
/// With a digest and the suffix, this fits the 186 bytes that memcached takes of any key.
const LONGEST_STEM: usize = 140;

pub enum Claim {
    Won(Lock),
    Taken,
    /// The lock's key exists, but no caller holds it and it will not expire soon.
    Stale,
    /// The cache cannot hold a lock now.
    Impossible,
}

pub struct Lock {
    lease: Lease,
    /// Dropping this ends the renewer.
    alive: Sender<()>,
    renewer: JoinHandle<()>,
}

#[derive(Clone)]
struct Lease {
    key: Bytes,
    owner: Bytes,
}

impl Lock {
    pub fn claim(backend: &mut Client, key: &[u8]) -> Result<Claim> {
        // The process id tells apart callers whose generators got the same seed.
        let owner = format!("{}-{:032x}", std::process::id(), fastrand::u128(..));
        let lease = Lease { key: name(&backend.target().prefix, key), owner: owner.into() };
        if !lease.take(backend)? {
            return Ok(Claim::Taken);
        }
        let (alive, holder) = mpsc::channel();
        let (kept, mut backend) = (lease.clone(), backend.reopen());
        let renewer = thread::Builder::new().spawn(move || {
            while holder.recv_timeout(RENEW_EVERY) == Err(RecvTimeoutError::Timeout) {
                if kept.renew(&mut backend).is_err() {
                    backend.disconnect();
                }
            }
        });
        let renewer = renewer.map_err(|error| Error::local("start a thread", &error))?;
        Ok(Claim::Won(Self { lease, alive, renewer }))
    }

    pub fn release(self, backend: &mut Client) -> Result<()> {
        drop(self.alive);
        // A renewal still in flight would take the lock again.
        let _ = self.renewer.join();
        backend.expire_if_holds(&self.lease.key, &self.lease.owner, Duration::ZERO).map(drop)
    }
}

/// The error for a lock whose TTL no live holder would have set. A proxy may not tell the TTL, and
/// the lock then counts as live.
pub fn find_stale(backend: &mut Client, key: &[u8]) -> Option<Error> {
    let name = name(&backend.target().prefix, key);
    let ttl = backend.call(Request::Ttl(name.clone())).inspect_err(|_| backend.disconnect());
    let flaw = match ttl.ok()?.as_int()? {
        -1 => "has no TTL",
        seconds if seconds > 2 * LEASE.as_secs() as i64 => "has too long a TTL",
        _ => return None,
    };
    let why = format!("`{}` {flaw}, so it is not a live lock", quote_if_needed(&name));
    Some(Error::server(why).try_this("delete that key"))
}

impl Lease {
    fn take(&self, backend: &mut Client) -> Result<bool> {
        let store =
            Store::new(StoreMode::Add, self.key.clone(), self.owner.clone(), Expiry::After(LEASE));
        Ok(backend.call(Request::Store(store))? != Reply::Nil)
    }

    /// A lock that a restart or an eviction took away is taken again, unless another caller has it.
    fn renew(&self, backend: &mut Client) -> Result<bool> {
        Ok(backend.expire_if_holds(&self.key, &self.owner, LEASE)? || self.take(backend)?)
    }
}

/// It starts as the key does, so that access rules for the key cover it. It is the same lock
/// whether the start of the key came from `--prefix` or not.
fn name(prefix: &[u8], key: &[u8]) -> Bytes {
    if prefix.len() + key.len() <= LONGEST_STEM {
        return [key, SUFFIX].concat();
    }
    let digest = Md5::new().chain_update(prefix).chain_update(key).finalize();
    let digest = format!("{:032x}", u128::from_be_bytes(digest.into()));
    [&key[..LONGEST_STEM.saturating_sub(prefix.len())], digest.as_bytes(), SUFFIX].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_fits_memcached_and_does_not_depend_on_where_the_prefix_ends() {
        for length in [5, 140, 141, 250] {
            let key = vec![b'k'; length];
            let whole = name(b"", &key);
            assert!(whole.len() <= 186);
            assert_eq!([&key[..4], &name(&key[..4], &key[4..])].concat(), whole);
            assert_ne!(name(b"", &[&key[1..], b"x"].concat()), whole);
        }
    }
}
