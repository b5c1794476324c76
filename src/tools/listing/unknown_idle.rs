//! Counts the keys that `--idle` leaves out because their idle time is not known.

use std::collections::BTreeSet;

use crate::model::{Exit, IdleDoubt};
use crate::render::message;
use crate::syntax::format_keys;

/// It warns when it is dropped, so that every way out of a scan tells the count.
#[derive(Default)]
pub struct UnknownIdle {
    keys: u64,
    reasons: BTreeSet<&'static str>,
}

impl UnknownIdle {
    pub fn add(&mut self, keys: u64, doubt: Option<IdleDoubt>) {
        self.keys += keys;
        self.reasons.extend(doubt.map(|doubt| match doubt {
            IdleDoubt::Fetched => "memcached does not record every read of an item",
            IdleDoubt::SharedValue => "keys that hold the same small integer share one idle time",
            IdleDoubt::BackgroundSave { .. } => {
                "Redis records no reads during a background save (--ignore-saves accepts that)"
            }
        }));
    }

    /// Any of those keys may be idle, so a result without them is not complete.
    pub fn exit(&self) -> Exit {
        if self.keys > 0 { Exit::Incomplete } else { Exit::Done }
    }

    /// For a scan that is about to be repeated.
    pub fn forget(&mut self) {
        self.keys = 0;
    }
}

impl Drop for UnknownIdle {
    fn drop(&mut self) {
        if self.keys > 0 {
            let reasons: String = self.reasons.iter().flat_map(|reason| ["; ", reason]).collect();
            let keys = format_keys(self.keys);
            message::warning(&format!("left out {keys} with an unknown idle time{reasons}"));
        }
    }
}
