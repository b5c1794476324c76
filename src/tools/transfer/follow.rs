//! `--follow`: copies the keys that the feed names, and compares both ends whenever it may have
//! missed one.

use std::collections::HashMap;
use std::mem::take;
use std::time::{Duration, Instant};

use super::backlog::Backlog;
use super::mirror::Mirror;
use super::reconcile::{self, Reconciler};
use crate::model::{Error, ErrorKind, Result, ServerError};
use crate::net::interrupt;
use crate::render::message;
use crate::tools::Progress;

/// Changes gather for this long, so that many writes to a key cost one copy.
const ROUND_PAUSE: Duration = Duration::from_millis(20);
/// Between two comparisons it pauses as long as the last one took, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const CONFIRM_INTERVAL: Duration = Duration::from_secs(5);
/// The same reason for a comparison is given at most this often.
const REPEAT_INTERVAL: Duration = Duration::from_secs(60);
/// The pause after a failure grows by this much each time, so the tries take about a minute.
const RETRY_STEP: Duration = Duration::from_millis(200);
const MOST_FAILURES: u32 = 25;
const MOST_FAILURES_AFTER_CTRL_C: u32 = 5;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    FirstCopy,
    Following,
    /// After Ctrl-C.
    Stopping,
}

pub struct Follower<'a> {
    mirror: &'a mut Mirror,
    until_idle: Option<Duration>,
    /// A feed would then report our own writes.
    shares_server: bool,
    phase: Phase,
    /// `None` before the start and after a failure.
    backlog: Option<Backlog>,
    all_keys: Repeated,
    streams: Repeated,
    active_at: Instant,
    confirmed_at: Instant,
    /// In a row, with no full comparison that ended well.
    failures: u32,
    /// When each reason for a comparison was last given.
    announced: HashMap<String, Instant>,
}

/// A comparison that is repeated.
struct Repeated {
    reconciler: Reconciler,
    due_at: Instant,
}

impl Repeated {
    fn new() -> Self {
        Self { reconciler: Reconciler::default(), due_at: Instant::now() }
    }

    fn is_due(&self) -> bool {
        Instant::now() >= self.due_at
    }

    fn run(&mut self, work: impl FnOnce(&mut Reconciler) -> Result<()>) -> Result<()> {
        let start = Instant::now();
        work(&mut self.reconciler)?;
        self.due_at = Instant::now() + start.elapsed().clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        Ok(())
    }
}

impl<'a> Follower<'a> {
    pub fn new(mirror: &'a mut Mirror, until_idle: Option<Duration>, shares_server: bool) -> Self {
        Self {
            mirror,
            until_idle,
            shares_server,
            phase: Phase::FirstCopy,
            backlog: None,
            all_keys: Repeated::new(),
            streams: Repeated::new(),
            active_at: Instant::now(),
            confirmed_at: Instant::now(),
            failures: 0,
            announced: HashMap::new(),
        }
    }

    /// `Ok` means that every change before the end has arrived, or its key is left out.
    pub fn run(mut self) -> Result<()> {
        loop {
            if interrupt::requested() {
                self.begin_to_stop()?;
            }
            // After an error the backlog is dropped, since its feed may have failed.
            let stepped =
                self.backlog.take().map_or_else(|| self.start(), Ok).and_then(|mut backlog| {
                    let is_done = self.step(&mut backlog)?;
                    self.backlog = Some(backlog);
                    Ok(is_done)
                });
            match stepped {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(error) => self.recover(error)?,
            }
        }
    }

    fn begin_to_stop(&mut self) -> Result<()> {
        if self.phase != Phase::Following {
            return Err(Error::interrupted());
        }
        interrupt::clear();
        // SIGTERM is still pending, and ends the job at once.
        interrupt::check()?;
        self.phase = Phase::Stopping;
        self.say(message::note, "copying the last changes; Ctrl-C again stops at once");
        Ok(())
    }

    /// Opens the feed, and only then reads the keys, so that no change falls in between.
    fn start(&mut self) -> Result<Backlog> {
        self.mirror.connect()?;
        if self.phase == Phase::Stopping {
            // With no feed, draining is one last comparison.
            return Ok(Backlog::new(None));
        }
        let feed = match self.shares_server {
            true => Err(Error::server("both ends are on one server")),
            false => self.mirror.source.key_reader()?.changes(&self.mirror.scope.keys.pattern),
        };
        let mut backlog = Backlog::new(match feed {
            Err(error) if error.kind() == ErrorKind::Server && !is_temporary(&error) => {
                self.announce(format!("there is no change feed ({error})"), "again and again");
                None
            }
            feed => Some(feed?),
        });
        self.reconcile(&mut backlog)?;
        if self.phase == Phase::FirstCopy {
            self.phase = Phase::Following;
            self.active_at = Instant::now();
            self.say(message::note, "the first copy is complete; following changes");
        }
        Ok(backlog)
    }

    /// Says whether the job is done.
    fn step(&mut self, backlog: &mut Backlog) -> Result<bool> {
        if self.phase == Phase::Stopping {
            return self.drain(backlog).map(|()| true);
        }
        if self.until_idle.is_some_and(|limit| self.active_at.elapsed() >= limit) {
            self.drain(backlog)?;
            return Ok(!self.note_activity());
        }
        backlog.copy(self.mirror)?;
        if (backlog.gap.is_some() || backlog.feed.is_none()) && self.all_keys.is_due() {
            self.reconcile(backlog)?;
        } else if backlog.has_streams && self.streams.is_due() {
            self.reconcile_streams(backlog)?;
        }
        if self.confirmed_at.elapsed() > CONFIRM_INTERVAL {
            interrupt::shielded(|| self.mirror.confirm())?;
            self.confirmed_at = Instant::now();
        }
        self.note_activity();
        interrupt::shielded(|| interrupt::sleep(ROUND_PAUSE)).map(|()| false)
    }

    /// Copies every change that was made before the call.
    fn drain(&mut self, backlog: &mut Backlog) -> Result<()> {
        backlog.copy_all(self.mirror)?;
        if backlog.has_streams {
            self.reconcile_streams(backlog)?;
        }
        let is_covered =
            backlog.gap.is_none() && backlog.feed.as_ref().is_some_and(|feed| feed.misses_nothing);
        match self.mirror.left_out.keys() {
            Some(keys) if is_covered => reconcile::copy(self.mirror, keys, &mut |_| Ok(()))?,
            _ => self.reconcile(backlog)?,
        }
        self.mirror.confirm()
    }

    fn reconcile(&mut self, backlog: &mut Backlog) -> Result<()> {
        if let Some(why) = backlog.gap.take() {
            self.announce(why, "to find what changed");
        }
        backlog.has_streams = false;
        let is_first = self.phase == Phase::FirstCopy && self.failures == 0;
        self.all_keys.run(|reconciler| {
            let pass = if is_first { Reconciler::first } else { Reconciler::all };
            pass(reconciler, self.mirror, &mut |mirror| backlog.copy_in_turn(mirror))
        })?;
        if self.phase != Phase::Stopping {
            self.failures = 0;
        }
        self.mirror.tracker.progress = Progress::new("following", None);
        Ok(())
    }

    fn reconcile_streams(&mut self, backlog: &mut Backlog) -> Result<()> {
        backlog.has_streams = false;
        let Some(streams) = &self.mirror.inventory.streams else {
            backlog.gap = Some("consumer groups changed, and there are many streams".into());
            return Ok(());
        };
        let keys = streams.iter().cloned().collect();
        self.streams.run(|reconciler| reconciler.some(self.mirror, keys))
    }

    /// Says whether the source has changed since the last call.
    fn note_activity(&mut self) -> bool {
        let was_active = take(&mut self.mirror.is_active);
        if was_active {
            self.active_at = Instant::now();
        }
        was_active
    }

    /// Fails unless it is worth starting again on new connections.
    fn recover(&mut self, error: Error) -> Result<()> {
        let is_interrupted = error.kind() == ErrorKind::Interrupted;
        let most = match self.phase {
            Phase::Stopping => MOST_FAILURES_AFTER_CTRL_C,
            _ => MOST_FAILURES,
        };
        // A mistyped address fails at once, not after a minute of retries.
        let is_untried = self.phase == Phase::FirstCopy
            && self.failures == 0
            && self.mirror.counts() == [0; 2]
            && error.kind() == ErrorKind::Unreachable;
        let is_final = self.mirror.is_full() || is_untried || self.failures >= most;
        if is_final || !(is_interrupted || is_temporary(&error)) {
            return Err(error);
        }
        // The comparison repairs whatever was in flight.
        let _ = self.mirror.disconnect();
        self.failures += 1;
        if !is_interrupted {
            self.say(message::warning, &format!("{error}; reconnecting, and comparing both ends"));
            // The caller handles Ctrl-C.
            let _ = interrupt::sleep(RETRY_STEP * self.failures);
        }
        Ok(())
    }

    fn announce(&mut self, why: String, purpose: &str) {
        if self.announced.get(&why).is_none_or(|last| last.elapsed() > REPEAT_INTERVAL) {
            self.say(message::note, &format!("{why}; comparing both ends {purpose}"));
            self.announced.insert(why, Instant::now());
        }
    }

    fn say(&self, print: fn(&str), text: &str) {
        self.mirror.tracker.progress.suspend(|| print(text));
    }
}

/// Whether a lost connection, a failover, a resharding or a restart explains the error.
fn is_temporary(error: &Error) -> bool {
    use ServerError::{ClusterDown, ReadOnly, TryAgain, Unavailable};
    error.is_connection()
        || error.kind() == ErrorKind::Incomplete
        || matches!(error.server_error(), Some(ClusterDown | ReadOnly | TryAgain | Unavailable))
}
