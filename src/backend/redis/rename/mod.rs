//! Renames Redis keys. Within a slot that is `RENAME`, which is atomic. Across slots a key is
//! copied with `DUMP` and `RESTORE`, and then deleted if it has not changed.

mod command;
mod scripts;
mod watched;

use command::{outcome, request};
use scripts::Scripts;
use watched::Watched;

use super::Router;
use super::cluster::slot_number;
use super::denied::is_denied;
use super::filter_check::FilterCheck;
use super::replication::Primaries;
use crate::backend::rename::{Outcomes, RenameKeys};
use crate::backend::{Backend, Driver, Filter, Member, Rename, Renamed};
use crate::model::{Error, Result, ServerError};

pub struct RedisRenamer {
    store: Router,
    /// For a new name, while `store` watches the old one.
    second: Router,
    check: FilterCheck,
    primaries: Primaries,
    /// A cluster has them, and so may a proxy that is none.
    has_slots: bool,
    /// Until one is denied.
    uses_scripts: bool,
}

impl RedisRenamer {
    pub fn new(store: &mut dyn Driver, filter: Filter) -> Result<Self> {
        // A key that keeps its name keeps its idle time too.
        let open = |store: &dyn Driver| Router::new(store.target().without_touching());
        Ok(Self {
            store: open(store),
            second: open(store),
            has_slots: store.members()?.iter().any(Member::has_slots),
            primaries: Primaries::read(store)?,
            check: FilterCheck::new(store, filter)?,
            uses_scripts: true,
        })
    }

    /// Returns the keys that the server refuses to rename across slots.
    fn within_slots<'a>(
        &mut self,
        renames: Vec<&'a Rename>,
        out: &mut Outcomes<'a>,
    ) -> Vec<&'a Rename> {
        let store: &mut dyn Backend = &mut self.store;
        let mut outcomes = Outcomes::new();
        let mut one_by_one = Vec::new();
        if self.check.filter.takes_all() {
            let replies = store.call_all(renames.iter().map(|rename| request(rename)));
            outcomes.extend(renames.into_iter().zip(replies.into_iter().map(outcome)));
        } else if self.uses_scripts {
            let requests = scripts::rename_requests(&self.check, &renames);
            for (rename, reply) in renames.iter().zip(store.call_all(requests)) {
                match reply {
                    Err(error) if is_denied(&error) => one_by_one.push(*rename),
                    reply => outcomes.push((*rename, outcome(reply))),
                }
            }
            self.uses_scripts = one_by_one.is_empty();
        } else {
            one_by_one = renames;
        }
        for rename in one_by_one {
            outcomes.push((rename, self.watched().rename(rename)));
        }

        let is_cross_slot = |error: &Error| error.is(ServerError::CrossSlot);
        let refused: Vec<_> = outcomes
            .extract_if(.., |(_, outcome)| outcome.as_ref().is_err_and(is_cross_slot))
            .collect();
        out.extend(outcomes);
        self.has_slots |= !refused.is_empty();
        refused.into_iter().map(|(rename, _)| rename).collect()
    }

    fn across_slots<'a>(&mut self, mut renames: Vec<&'a Rename>, out: &mut Outcomes<'a>) {
        if self.uses_scripts {
            let mut scripts = Scripts { store: &mut self.store, was_denied: false };
            renames = scripts.move_small_keys(&self.check, renames, out);
            self.uses_scripts = !scripts.was_denied;
        }
        for rename in renames {
            self.watched().move_key(rename, out);
        }
    }

    fn watched(&mut self) -> Watched<'_> {
        Watched { source: &mut self.store, destination: &mut self.second, check: &self.check }
    }
}

impl RenameKeys for RedisRenamer {
    fn attempt<'a>(&mut self, renames: Vec<&'a Rename>, out: &mut Outcomes<'a>) -> Result<()> {
        if self.check.has_recent_save()? {
            out.extend(renames.into_iter().map(|rename| (rename, Ok(Renamed::UnknownIdle))));
            return Ok(());
        }
        let (mut across, within): (Vec<_>, Vec<_>) = renames.into_iter().partition(|rename| {
            self.has_slots && slot_number(&rename.from) != slot_number(&rename.to)
        });
        across.extend(self.within_slots(within, out));
        self.across_slots(across, out);
        Ok(())
    }

    fn confirm(&mut self) -> Result<()> {
        self.primaries.confirm_writes(&mut self.store)
    }
}
