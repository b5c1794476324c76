//! Commands, sent right behind a SCAN, that answer a question for many of its keys at once. They
//! are faster than asking about each key, and spare the server's hit ratio.

use super::details::Question;
use super::status::Status;
use crate::backend::redis::denied::unless_denied;
use crate::backend::redis::node::parse_info;
use crate::backend::redis::{Server, cursor, info};
use crate::model::{KeyInfo, KeyType, Reply, Request, Result, Ttl};
use crate::words;

/// A type with a smaller share of a page is not worth a scan of its own.
const RAREST_TYPE: usize = 20;

#[derive(Clone)]
pub enum Shortcut {
    /// Scanning the page again for one type costs a third of asking each key for its type.
    OfType(KeyType),
    /// In a database where no key has a TTL, no key needs to be asked for it.
    NoTtls,
}

/// Which shortcuts suit a server.
#[derive(Clone, Copy)]
pub struct Support {
    /// Older servers count a hit for every key that `SCAN ... TYPE` looks at.
    pub type_filter_hits: bool,
    /// Some servers report an old or empty `INFO keyspace`.
    has_true_keyspace: bool,
}

impl Support {
    /// Also returns the hits that finding out has added.
    pub fn find(server: &mut Server, status: &Status, needs_types: bool) -> Result<(Self, u64)> {
        let added =
            if needs_types && status.info.is_some() { try_type_filter(server)? } else { None };
        let has_true_keyspace = status.is_known_server();
        Ok((Self { type_filter_hits: added != Some(0), has_true_keyspace }, added.unwrap_or(0)))
    }

    /// The shortcuts that would have saved work on this `page`, which was asked for with `count`.
    pub fn choose(self, questions: &[Question], page: &[KeyInfo], count: u32) -> Vec<Shortcut> {
        let mut chosen = Vec::new();
        if questions.contains(&Question::Type) {
            let fewest = match self.type_filter_hits {
                true => page.len().max(count as usize / 2),
                false => count as usize / RAREST_TYPE,
            };
            let is_common = |wanted: &KeyType| {
                page.iter().filter(|info| info.key_type.as_ref() == Some(wanted)).count()
                    >= fewest.max(1)
            };
            chosen.extend(KeyType::KNOWN.into_iter().filter(is_common).map(Shortcut::OfType));
        }
        if questions.contains(&Question::Ttl)
            && self.has_true_keyspace
            && page.iter().all(|info| info.ttl == Some(Ttl::Persistent))
        {
            chosen.push(Shortcut::NoTtls);
        }
        chosen
    }
}

/// The hits that a short `SCAN ... TYPE` adds, if the server will say.
fn try_type_filter(server: &mut Server) -> Result<Option<u64>> {
    let stats = || words!["INFO", "stats"];
    let requests = [stats(), words!["SCAN", 0, "TYPE", "string"], stats()].map(Request::query);
    requests.iter().try_for_each(|request| server.send(request))?;
    let [before, scanned, after] = requests.map(|request| unless_denied(server.receive(&request)));
    let hits = |stats: Option<Reply>| parse_info(&stats?).get::<u64>("keyspace_hits");
    let added = hits(before?).zip(hits(after?)).map(|(before, after)| after.saturating_sub(before));
    Ok(scanned?.and(added))
}

impl Shortcut {
    pub fn command(&self, scan: &redis::Cmd) -> redis::Cmd {
        let (mut command, words) = match self {
            Self::OfType(key_type) => (scan.clone(), words!["TYPE", key_type.name()]),
            Self::NoTtls => (redis::cmd("INFO"), words!["keyspace"]),
        };
        command.arg(words);
        command
    }

    /// The keys that it says nothing about, as after an error, are asked one by one.
    pub fn record(&self, answer: Reply, page: &mut [KeyInfo], database: u32) {
        match self {
            Self::OfType(key_type) => {
                // Both lists are in the same order, unless a key has changed in between.
                let keys = cursor::split(answer).map(|(_, keys)| keys).unwrap_or_default();
                let mut keys = keys.iter().filter_map(Reply::as_bytes).peekable();
                for info in page {
                    if keys.next_if(|key| *key == info.key).is_some() {
                        info.key_type = Some(key_type.clone());
                    }
                }
            }
            Self::NoTtls => {
                let (keyspace, name) = (parse_info(&answer), format!("db{database}"));
                if info::has_no_ttls(&keyspace, database)
                    && keyspace.part(&name, "keys") >= Some(page.len() as u64)
                {
                    page.iter_mut().for_each(|info| info.ttl = Some(Ttl::Persistent));
                }
            }
        }
    }
}
