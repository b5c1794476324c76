//! Checks a filter again at the moment of a change, in a script or before a transaction.

use super::denied::unless_denied;
use super::scan::details::{Question, SAMPLES};
use super::{Server, saves};
use crate::backend::{Backend, Filter, on_each};
use crate::model::{Bytes, KeyInfo, Result};
use crate::words;

pub struct FilterCheck {
    pub filter: Filter,
    /// The primaries, if their background saves matter to the filter.
    saving: Vec<Server>,
}

impl FilterCheck {
    pub fn new(store: &mut dyn Backend, filter: Filter) -> Result<Self> {
        let checks_saves = filter.min_idle.is_some() && !filter.ignore_saves;
        let primaries = if checks_saves { store.primaries()? } else { Vec::new() };
        let saving = primaries.into_iter().map(|address| Server::new(store.target().at(address)));
        Ok(Self { filter, saving: saving.collect() })
    }

    /// Whether a background save, which may have begun since the keys were listed, hides their uses.
    pub fn has_recent_save(&mut self) -> Result<bool> {
        let ended =
            on_each(&mut self.saving, |server| saves::last_ended(server.call(&saves::request())));
        let ended: Vec<_> = ended.into_iter().collect::<Result<_>>()?;
        Ok(ended.into_iter().flatten().any(|ended_ago| Some(ended_ago) < self.filter.min_idle))
    }

    /// What the filter needs to know of the keys that still exist.
    pub fn look_up(&self, backend: &mut dyn Backend, keys: &[Bytes]) -> Result<Vec<KeyInfo>> {
        let questions = Question::all(self.filter.details());
        let requests =
            keys.iter().flat_map(|key| questions.iter().map(|question| question.request(key)));
        let mut answers = backend.call_all(requests).into_iter();
        let mut found = Vec::new();
        for key in keys {
            let (mut info, mut exists) = (KeyInfo { key: key.clone(), ..KeyInfo::default() }, true);
            for (question, answer) in questions.iter().zip(&mut answers) {
                exists &= unless_denied(answer)?
                    .is_none_or(|answer| question.record(&answer, &mut info).is_some());
            }
            found.extend(exists.then_some(info));
        }
        Ok(found)
    }

    /// A Lua condition on `key` that uses `call`, and the script's first three arguments. The values
    /// are not part of the source, as the server keeps every script that it has seen.
    pub fn in_lua(&self) -> (String, Vec<Bytes>) {
        let filter = &self.filter;
        let size_test = format!(
            "(call('MEMORY', 'USAGE', key, 'SAMPLES', {SAMPLES}) or -1) >= tonumber(ARGV[2])"
        );
        let idle_test = "(call('OBJECT', 'IDLETIME', key) or -1) >= tonumber(ARGV[3])";
        let tests = [
            (filter.key_type.is_some(), "call('TYPE', key).ok:lower() == ARGV[1]"),
            (filter.no_ttl, "call('PTTL', key) == -1"),
            (filter.min_size.is_some(), &size_test),
            (filter.min_idle.is_some(), idle_test),
            (filter.min_idle.is_some(), "call('OBJECT', 'REFCOUNT', key) == 1"),
        ];
        let used = tests.iter().filter(|(is_used, _)| *is_used);
        let condition = used.fold("true".into(), |all: String, (_, test)| all + " and " + test);
        let key_type = filter.key_type.as_ref().map_or("", |key_type| key_type.name());
        let (size, idle) = (filter.min_size.unwrap_or(0), filter.min_reported_idle().as_secs());
        (condition, words![key_type.to_lowercase(), size, idle])
    }
}
