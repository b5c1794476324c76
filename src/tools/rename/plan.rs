//! Lists every key before the first is renamed, so that no new name is taken for an old one.

use super::names::NewNames;
use crate::model::{Bytes, Error, Result};
use crate::syntax::quote_if_needed;
use crate::tools::listing::key_scan::KeyScan;
use crate::tools::records::sorter::{Sorted, Sorter};

/// The renames in an order in which a name is free before it is needed.
pub struct Plan {
    steps: Sorted,
    next: Option<NameChange>,
    pub count: u64,
    /// Some new name matches the pattern.
    pub overlaps: bool,
}

/// The steps of one round do not depend on each other.
#[derive(Clone, PartialEq)]
pub struct NameChange {
    pub round: u64,
    pub to: Bytes,
    pub from: Bytes,
}

impl Plan {
    /// Fails if two keys would get the same name.
    pub fn new(scan: &mut KeyScan, names: &NewNames) -> Result<Self> {
        let mut listed = Sorter::default();
        scan.each_batch(None, |batch, _| {
            batch.into_iter().try_for_each(|info| {
                let Some(to) = names.of(&info.key) else { return Ok(()) };
                let step = NameChange { round: names.round(&info.key, &to)?, to, from: info.key };
                listed.push(step.encode())
            })
        })?;
        scan.progress.hide();
        let mut listed = listed.finish();
        let (mut steps, mut count, mut overlaps) = (Sorter::default(), 0, false);
        let mut previous: Option<NameChange> = None;
        while let Some(step) = pop(&mut listed)? {
            match previous {
                // A scan may return a key twice.
                Some(ref previous) if *previous == step => continue,
                Some(previous) if previous.to == step.to => {
                    return Err(collision(&previous, &step));
                }
                _ if step.from == step.to => {}
                _ => {
                    (count, overlaps) = (count + 1, overlaps || step.round > 0);
                    steps.push(step.encode())?;
                }
            }
            previous = Some(step);
        }
        drop(listed);
        let mut steps = steps.finish();
        Ok(Self { next: pop(&mut steps)?, steps, count, overlaps })
    }

    /// Up to `most` steps of one round. It is empty at the end.
    pub fn next_batch(&mut self, most: usize) -> Result<Vec<NameChange>> {
        let round = self.next.as_ref().map(|step| step.round);
        let mut batch = Vec::new();
        while let Some(step) =
            self.next.take_if(|step| batch.len() < most && Some(step.round) == round)
        {
            batch.push(step);
            self.next = pop(&mut self.steps)?;
        }
        Ok(batch)
    }
}

impl NameChange {
    /// Sorts by round, and then brings equal new names together.
    fn encode(&self) -> Bytes {
        let numbers = [self.round, self.to.len() as u64].map(u64::to_be_bytes);
        [numbers.as_flattened(), &self.to, &self.from].concat()
    }

    fn decode(entry: Bytes) -> Option<Self> {
        let (round, rest) = entry.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (to, from) = rest.split_at_checked(u64::from_be_bytes(*length) as usize)?;
        Some(Self { round: u64::from_be_bytes(*round), to: to.into(), from: from.into() })
    }
}

fn pop(sorted: &mut Sorted) -> Result<Option<NameChange>> {
    Ok(sorted.next().transpose()?.and_then(NameChange::decode))
}

fn collision(one: &NameChange, other: &NameChange) -> Error {
    let [first, second, name] = [&one.from, &other.from, &one.to].map(|key| quote_if_needed(key));
    Error::usage(format!(
        "`{first}` and `{second}` would both be named `{name}`; nothing was changed"
    ))
}
