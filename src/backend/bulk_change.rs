//! Makes one change to batches of keys in any store, behind `--prefix`.

use super::{Backend, Bulk, Change, Driver, Filter, Tally, guard};
use crate::model::record::LeftOut;
use crate::model::{Bytes, Reply, Result};
use crate::net::interrupt;

/// Keys go in and come out without the prefix.
pub struct BulkChange<'a> {
    store: &'a mut dyn Driver,
    change: Change,
    /// A key's name cannot change, so with no filter nothing needs checking again.
    filtered: Option<Box<dyn Bulk>>,
}

impl<'a> BulkChange<'a> {
    pub(super) fn new(store: &'a mut dyn Driver, filter: Filter, change: Change) -> Result<Self> {
        let filtered = (!filter.takes_all()).then(|| store.bulk(filter, change)).transpose()?;
        Ok(Self { store, change, filtered })
    }

    /// The tally is true after an error too.
    pub fn apply(&mut self, mut keys: Vec<Bytes>, tally: &mut Tally) -> Result<()> {
        interrupt::check()?;
        let (prefix, earlier) = (self.store.target().prefix.clone(), tally.left_out.len());
        keys.retain_mut(|key| {
            key.splice(..0, prefix.iter().copied());
            let Err(error) = self.store.check_key(key) else { return true };
            tally.left_out.push(LeftOut { key: key.clone(), reason: error.message().into() });
            false
        });
        let applied = match &mut self.filtered {
            Some(bulk) => bulk.apply(keys, tally),
            None => tally.add_results(self.change_all(keys)),
        };
        for left_out in &mut tally.left_out[earlier..] {
            guard::strip_key(&mut left_out.key, &prefix);
        }
        applied
    }

    fn change_all(&mut self, keys: Vec<Bytes>) -> Vec<Result<Reply>> {
        let requests = match self.change {
            Change::Delete => self.store.unlink_requests(keys),
            Change::Expire(_) => keys.into_iter().map(|key| self.change.request(key)).collect(),
        };
        // The replies are awaited even after Ctrl-C, so that the count is true.
        interrupt::shielded(|| (self.store as &mut dyn Backend).call_all(requests))
    }
}
