//! Reads memcached's items node by node, since a pool may hold several copies of a key.

use itertools::Itertools;

use super::item_reader::ItemReader;
use super::restart::StartTimes;
use crate::backend::records::Batcher;
use crate::backend::{Driver, Scan};
use crate::model::Result;
use crate::syntax::Glob;

pub fn read(pool: &mut dyn Driver, pattern: &Glob, out: &mut Batcher) -> Result<()> {
    let (start_times, mut reader) = (StartTimes::read(pool)?, ItemReader::new(pool)?);
    let query = Scan { pattern: pattern.clone(), ..Scan::default() };
    for node in 0..reader.nodes.len() {
        let keys = reader.nodes[node].scan(&query)?.flatten_ok().map_ok(|info| info.key);
        reader.read(pool, keys, Some(node), out, drop)?;
    }
    start_times.check_unchanged(pool)
}
