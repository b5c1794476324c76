//! Gives many keys new names, each only while it passes a filter.

use std::collections::BTreeMap;

use super::bulk::ATTEMPTS;
use super::filter::Verdict;
use crate::model::{Bytes, Error, ErrorKind, Result, ServerError};

#[derive(Clone)]
pub struct Rename {
    pub from: Bytes,
    pub to: Bytes,
    /// Whether a key that has the new name is overwritten.
    pub replace: bool,
}

/// What became of one key.
#[derive(Clone, PartialEq)]
pub enum Renamed {
    Done,
    /// It is gone, or no longer passes the filter.
    Skipped,
    UnknownIdle,
    /// The new name is taken.
    Existing,
    /// It was written to during the attempt, and keeps its name.
    Changed,
    /// As `Changed`, after its copy had overwritten the key with the new name. That key is gone.
    Overwrote,
    /// Both names were written to while both existed, so both are kept.
    Conflict,
    /// It keeps its name, for this reason.
    Refused(String),
}

/// The outcome of each key, in any order.
pub(super) type Outcomes<'a> = Vec<(&'a Rename, Result<Renamed>)>;

/// What a store implements. It has connections of its own.
pub(super) trait RenameKeys {
    /// Tries each key once. No new name is among the old names.
    fn attempt<'a>(&mut self, renames: Vec<&'a Rename>, out: &mut Outcomes<'a>) -> Result<()>;

    /// Fails if acknowledged changes may have been lost, as in a failover.
    fn confirm(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Keys go in and come out without the prefix.
pub struct Renamer {
    pub(super) store: Box<dyn RenameKeys>,
    pub(super) prefix: Bytes,
}

impl Renamer {
    /// No new name may be among the old names. `report` gets each key's old name, new name and
    /// outcome. After an error it has had every outcome that is known.
    pub fn apply(
        &mut self,
        mut renames: Vec<Rename>,
        mut report: impl FnMut(&[u8], &[u8], Renamed),
    ) -> Result<()> {
        for name in renames.iter_mut().flat_map(|rename| [&mut rename.from, &mut rename.to]) {
            name.splice(..0, self.prefix.iter().copied());
        }
        let (mut left, skip): (Vec<_>, _) = (renames.iter().collect(), self.prefix.len());
        let mut report =
            |rename: &Rename, outcome| report(&rename.from[skip..], &rename.to[skip..], outcome);
        // Whatever else later attempts find, these have not kept the key with the new name.
        let (mut overwrote, mut result) = (BTreeMap::new(), Ok(()));
        for attempt in 1..=ATTEMPTS {
            if left.is_empty() || result.is_err() {
                break;
            }
            let mut outcomes = Outcomes::new();
            result = self.store.attempt(std::mem::take(&mut left), &mut outcomes);
            for (rename, outcome) in outcomes {
                if outcome == Ok(Renamed::Overwrote) {
                    overwrote.insert(&rename.from, rename);
                }
                match outcome.or_else(refusal_of_one_key) {
                    Ok(Renamed::Changed | Renamed::Overwrote) if attempt < ATTEMPTS => {
                        left.push(rename)
                    }
                    Ok(outcome @ (Renamed::Done | Renamed::Conflict)) => {
                        overwrote.remove(&rename.from);
                        report(rename, outcome);
                    }
                    Ok(_) if overwrote.contains_key(&rename.from) => {}
                    Ok(outcome) => report(rename, outcome),
                    Err(error) => result = result.and(Err(error)),
                }
            }
        }
        overwrote.into_values().for_each(|rename| report(rename, Renamed::Overwrote));
        result
    }

    pub fn confirm(&mut self) -> Result<()> {
        self.store.confirm()
    }
}

fn refusal_of_one_key(error: Error) -> Result<Renamed> {
    match error.kind() == ErrorKind::Usage || error.is(ServerError::KeyDenied) {
        true => Ok(Renamed::Refused(error.message().into())),
        false => Err(error),
    }
}

impl Renamed {
    /// The outcome of a key that the filter does not let through.
    pub(super) fn unless_passes(verdict: Verdict) -> Option<Self> {
        match verdict {
            Verdict::Passes => None,
            Verdict::Fails => Some(Self::Skipped),
            Verdict::UnknownIdle => Some(Self::UnknownIdle),
        }
    }
}

/// The steps of a rename that the store cannot do atomically. Each has one result for each key.
pub(super) trait Mover {
    /// A key as it was read.
    type Original;
    /// Tells later whether the copy has been written to.
    type Copy;

    /// `None` where the new name is taken, unless it is to `replace` that key.
    fn copy(
        &mut self,
        keys: &[(&Rename, Self::Original)],
        replace: bool,
    ) -> Vec<Result<Option<Self::Copy>>>;

    /// Deletes each key that is still as it was read, and says whether it did.
    fn delete_originals(&mut self, keys: &[(&Rename, Self::Original)]) -> Vec<Result<bool>>;

    /// Deletes the copy unless it has been written to, and says whether it is gone.
    fn delete_copy(&mut self, rename: &Rename, copy: Self::Copy) -> Result<bool>;

    /// At every moment one of the two names holds the key, and nothing that another client has
    /// written to the old name is deleted.
    fn move_keys<'a>(
        &mut self,
        mut keys: Vec<(&'a Rename, Self::Original)>,
        out: &mut Outcomes<'a>,
    ) {
        let (mut copied, mut copies) = (Vec::new(), Vec::new());
        // The first round replaces nothing, which tells the copies that overwrite a key.
        for replace in [false, true] {
            for (result, key) in
                self.copy(&keys, replace).into_iter().zip(std::mem::take(&mut keys))
            {
                match result {
                    Ok(Some(copy)) => {
                        copied.push(key);
                        copies.push((copy, replace));
                    }
                    Ok(None) if key.0.replace && !replace => keys.push(key),
                    other => out.push((key.0, other.map(|_| Renamed::Existing))),
                }
            }
        }
        let deleted = self.delete_originals(&copied);
        for (((rename, _), (copy, replaced)), deleted) in
            copied.into_iter().zip(copies).zip(deleted)
        {
            let outcome = match deleted {
                Ok(true) => Ok(Renamed::Done),
                // The original may be gone, so the copy stays.
                Err(error) if error.kind() != ErrorKind::Server => Err(error),
                kept => self.delete_copy(rename, copy).and_then(|is_gone| match is_gone {
                    true if replaced => Ok(Renamed::Overwrote),
                    true => kept.map(|_| Renamed::Changed),
                    false => Ok(Renamed::Conflict),
                }),
            };
            out.push((rename, outcome));
        }
    }
}
