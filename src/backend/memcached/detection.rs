//! Samples where a pool's keys are, and tries every known hash on them.

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::membership::Membership;
use super::{Server, dump};
use crate::backend::checkup::HashFit;
use crate::backend::{Scan, on_each};
use crate::model::{Bytes, Error, Result};
use crate::syntax::Glob;
use crate::target::{Placement, Target};

const KEYS_PER_NODE: usize = 500;
/// About 20,000 keys, however few of them have the prefix.
const PAGES_PER_NODE: usize = 20;

pub fn fit_hashes(target: &Target) -> Result<Vec<HashFit>> {
    let pool = Membership::of(target)?;
    if pool.members.len() < 2 {
        return Err(Error::usage(format!("{target} is one server, so it has no hash"))
            .try_this("list every server of the pool, as in memcached://host1,host2"));
    }
    let samples = on_each(&pool.members, |member| sample(target.at(member.address.clone())));
    let samples = samples.into_iter().collect::<Result<Vec<_>>>()?;
    let keys = || {
        samples.iter().enumerate().flat_map(|(node, keys)| keys.iter().map(move |key| (node, key)))
    };
    let suitable = Placement::iter().filter(|placement| placement.suits(&pool.members));
    let fits = suitable.filter_map(|placement| {
        // A hash that cannot be computed here is of no use in a URL either.
        let ring = pool.ring(placement, target).ok()?;
        let in_place = keys().filter(|(node, key)| ring.member(key) == *node).count() as u64;
        Some(HashFit {
            name: placement.into(),
            placement,
            in_place,
            sampled: keys().count() as u64,
        })
    });
    Ok(fits.collect())
}

/// A dump goes in the order of the server's own hash, so its start is a fair sample.
fn sample(node: Target) -> Result<Vec<Bytes>> {
    let query = Scan { pattern: Glob::default().behind(&node.prefix), ..Scan::default() };
    let pages = dump::start(&mut Server::new(node), &query)?.take(PAGES_PER_NODE);
    pages.flatten_ok().map_ok(|info| info.key).take(KEYS_PER_NODE).collect()
}
