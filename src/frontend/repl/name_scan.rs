//! One look-up of names on the server, which runs in the background for as long as it is wanted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::backend::{Client, Names, Scan};
use crate::model::{Bytes, Error, KeyType, Result};
use crate::syntax::Glob;

/// A scan stops after this long. A memcached dump cannot be stopped cheaply, so it runs to its end.
const LONGEST_SCAN: Duration = Duration::from_secs(3);

#[derive(Clone, PartialEq)]
pub enum Subject {
    Keys(Option<KeyType>),
    /// The fields or members of one key.
    Members(KeyType, Bytes),
    Settings,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ScanState {
    Running,
    Complete,
    /// It reached its limit of time or of names.
    Truncated,
    Failed(Error),
}

enum Update {
    Names(Vec<Bytes>),
    End(ScanState, Instant),
}

pub struct NameScan {
    pub subject: Subject,
    pub prefix: Bytes,
    pub state: ScanState,
    /// The keys that the user has created (true) or removed since it began.
    pub changes: BTreeMap<Bytes, bool>,
    names: BTreeSet<Bytes>,
    updates: Receiver<Update>,
    began: Instant,
    ended: Option<Instant>,
}

impl NameScan {
    pub fn start(mut client: Client, subject: Subject, prefix: Bytes) -> Self {
        let (sender, updates) = mpsc::channel();
        let (began, wanted, pattern) =
            (Instant::now(), subject.clone(), Glob::default().behind(&prefix));
        let (mut names_left, time_limit) = match client.capabilities().incremental_scan {
            true => (5_000, LONGEST_SCAN),
            false => (200_000, Duration::MAX),
        };
        let work = move || {
            let result = find(&mut client, wanted, pattern).and_then(|pages| {
                for page in pages {
                    let names = page?;
                    let is_over = names_left == 0 || began.elapsed() > time_limit;
                    names_left = usize::saturating_sub(names_left, names.len());
                    if sender.send(Update::Names(names)).is_err() || is_over {
                        return Ok(ScanState::Truncated);
                    }
                }
                Ok(ScanState::Complete)
            });
            let _ =
                sender.send(Update::End(result.unwrap_or_else(ScanState::Failed), Instant::now()));
        };
        let state = match thread::Builder::new().spawn(work) {
            Ok(_) => ScanState::Running,
            Err(error) => ScanState::Failed(Error::local("start a thread", &error)),
        };
        let (names, changes) = Default::default();
        Self { subject, prefix, state, changes, names, updates, began, ended: None }
    }

    /// Collects what has been found, and waits for the rest until `deadline`.
    pub fn receive_until(&mut self, deadline: Instant) {
        while self.state == ScanState::Running {
            match self.updates.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(Update::Names(names)) => self.names.extend(names),
                Ok(Update::End(state, time)) => (self.state, self.ended) = (state, Some(time)),
                Err(RecvTimeoutError::Disconnected) => self.state = ScanState::Truncated,
                Err(RecvTimeoutError::Timeout) => return,
            }
        }
    }

    /// The longer it took, the longer it is kept, so that a large server is seldom scanned.
    pub fn is_fresh(&self) -> bool {
        self.ended.is_none_or(|ended| {
            let ttl = ((ended - self.began) * 200)
                .clamp(Duration::from_secs(5), Duration::from_secs(300));
            ended.elapsed() < ttl
        })
    }

    pub fn names(&self, prefix: &[u8]) -> Vec<Bytes> {
        let found = self.names.range(prefix.to_vec()..).take_while(|name| name.starts_with(prefix));
        let created =
            self.changes.iter().filter(|(key, exists)| **exists && key.starts_with(prefix));
        let unchanged = found.filter(|name| !self.changes.contains_key(*name));
        unchanged.chain(created.map(|(key, _)| key)).cloned().collect()
    }
}

fn find(client: &mut Client, subject: Subject, pattern: Glob) -> Result<Names> {
    Ok(match subject {
        Subject::Keys(key_type) => {
            let pages = client.scan(&Scan { pattern, key_type, ..Scan::default() })?;
            Box::new(pages.map(|page| Ok(page?.into_iter().map(|info| info.key).collect())))
        }
        Subject::Members(key_type, key) => client.member_names(&key, &key_type, pattern)?,
        Subject::Settings => Box::new(std::iter::once(client.setting_names(&pattern))),
    })
}
