//! Collects the names of the keys that change on a server, in bounded memory.
//!
//! Each listener has a thread that does nothing else, so the servers buffer next to nothing.

use std::collections::BTreeSet;
use std::mem::take;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use std::time::{Duration, Instant};

use foldhash::HashSet;

use crate::backend::guard::strip_key;
use crate::backend::transport::merged_scan::in_background;
use crate::model::{Bytes, Error, Result};
use crate::net::interrupt;
use crate::syntax::Glob;

/// The memory for dirty keys: about 250,000 short ones.
const MOST_WEIGHT: usize = 16 << 20;
const KEY_OVERHEAD: usize = 48;
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Watches one server, or the membership of a deployment. After an error it is not used again.
pub trait Listener: Send {
    /// Reports what arrives within about `timeout`.
    fn listen(&mut self, timeout: Duration, _out: &Inbox) -> Result<()> {
        interrupt::sleep(timeout)
    }

    /// Reports all that has happened before this call, including what the server does not announce.
    fn check(&mut self, out: &Inbox) -> Result<()>;
}

/// What a store opens. Each listener is already connected.
pub struct Listeners {
    pub all: Vec<Box<dyn Listener>>,
    /// Every change is either named or reported as a gap.
    pub misses_nothing: bool,
}

/// What has happened since it was last taken.
#[derive(Default)]
pub struct Changes {
    /// Without the prefix. A name may be of any database, and the key may not have changed.
    pub keys: HashSet<Bytes>,
    /// When the first of `keys` was reported.
    pub since: Option<Instant>,
    /// Why keys that are not named may have changed too.
    pub gap: Option<String>,
    /// The consumer groups of any stream may have changed.
    pub streams: bool,
    /// The databases that were seen to have keys.
    pub databases: BTreeSet<u32>,
    weight: usize,
}

/// Where the listeners report.
pub struct Inbox {
    prefix: Bytes,
    pattern: Glob,
    state: Mutex<InboxState>,
}

struct InboxState {
    changes: Changes,
    /// For each listener, when its last finished check began.
    checked_at: Vec<Instant>,
    /// A listener whose last check is older than this checks at once.
    wanted_at: Instant,
    failure: Option<Error>,
    is_closed: bool,
}

/// Dropping it ends the listeners.
pub struct ChangeFeed {
    inbox: Arc<Inbox>,
    /// Otherwise only a full comparison shows that every change has been seen.
    pub misses_nothing: bool,
}

impl ChangeFeed {
    pub(super) fn start(
        Listeners { all, misses_nothing }: Listeners,
        prefix: Bytes,
        pattern: Glob,
    ) -> Result<Self> {
        let now = Instant::now();
        let state = Mutex::new(InboxState {
            changes: Changes::default(),
            checked_at: vec![now; all.len()],
            wanted_at: now,
            failure: None,
            is_closed: false,
        });
        let feed = Self { inbox: Arc::new(Inbox { prefix, pattern, state }), misses_nothing };
        for (position, mut listener) in all.into_iter().enumerate() {
            let inbox = feed.inbox.clone();
            in_background(move || {
                // The backlog is still drained after Ctrl-C.
                if let Err(error) = interrupt::shielded(|| inbox.run(position, &mut *listener)) {
                    inbox.state().failure.get_or_insert(error);
                }
            })?;
        }
        Ok(feed)
    }

    /// After an error, any change may have been missed, and a new feed is needed.
    pub fn take(&self) -> Result<Changes> {
        let mut state = self.inbox.state();
        state.failure.clone().map_or_else(|| Ok(take(&mut state.changes)), Err)
    }

    /// As `take`, with every change that was made before this call.
    pub fn take_all(&self) -> Result<Changes> {
        let now = Instant::now();
        self.inbox.state().wanted_at = now;
        let is_behind = |state: &InboxState| {
            state.failure.is_none() && state.checked_at.iter().any(|checked| *checked < now)
        };
        while is_behind(&self.inbox.state()) {
            interrupt::sleep(POLL_INTERVAL / 4)?;
        }
        self.take()
    }

    /// How many keys are waiting to be taken.
    pub fn backlog(&self) -> usize {
        self.inbox.state().changes.keys.len()
    }
}

impl Drop for ChangeFeed {
    fn drop(&mut self) {
        self.inbox.state().is_closed = true;
    }
}

impl Inbox {
    /// Takes names as the server has them.
    pub fn keys(&self, keys: impl IntoIterator<Item = Bytes>) {
        let changes = &mut self.state().changes;
        for mut key in keys {
            if !strip_key(&mut key, &self.prefix) || !self.pattern.matches(&key) {
                continue;
            }
            let weight = key.len() + KEY_OVERHEAD;
            if changes.weight + weight <= MOST_WEIGHT {
                changes.since.get_or_insert_with(Instant::now);
                changes.weight += if changes.keys.insert(key) { weight } else { 0 };
            } else if changes.gap.is_none() && !changes.keys.contains(&key) {
                changes.gap = Some("more keys changed than the backlog holds".into());
            }
        }
    }

    pub fn gap(&self, why: &str) {
        self.state().changes.gap.get_or_insert_with(|| why.into());
    }

    pub fn streams(&self) {
        self.state().changes.streams = true;
    }

    pub fn databases(&self, numbers: impl IntoIterator<Item = u32>) {
        self.state().changes.databases.extend(numbers);
    }

    fn run(&self, position: usize, listener: &mut dyn Listener) -> Result<()> {
        loop {
            let state = self.state();
            if state.is_closed {
                return Ok(());
            }
            let (checked_at, now) = (state.checked_at[position], Instant::now());
            let is_due = checked_at < state.wanted_at || now > checked_at + CHECK_INTERVAL;
            drop(state);
            if is_due {
                listener.check(self)?;
                self.state().checked_at[position] = now;
            } else {
                listener.listen(POLL_INTERVAL, self)?;
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, InboxState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
