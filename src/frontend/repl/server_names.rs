//! A cache of the server's key names and command usages, for completion and hints. It never blocks
//! the prompt for long.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use super::line_analysis::{LineAnalysis, Role};
use super::name_scan::{NameScan, ScanState, Subject};
use crate::backend::Client;
use crate::engine::help::{self, Entry};
use crate::engine::{Session, Status};
use crate::model::{Bytes, Exit};
use crate::syntax::{Word, parse_duration};
use crate::target::Target;

const WAIT_FOR_NAMES: Duration = Duration::from_millis(250);
/// Short enough that typing does not lag.
const WAIT_FOR_DOCS: Duration = Duration::from_millis(30);

#[derive(Default)]
pub struct ServerNames {
    /// Never connected itself: each look-up gets a copy. `None` after `close`.
    server: Option<Client>,
    scans: Vec<NameScan>,
    docs: HashMap<Bytes, Docs>,
}

struct Docs {
    answer: Receiver<Vec<Entry>>,
    entries: Vec<Entry>,
}

impl ServerNames {
    /// Points the cache at the session's current server, and clears it if that has changed.
    pub fn follow(&mut self, session: &Session) {
        let is_same_target = |old: &Target| {
            let new = session.target();
            old.has_servers_of(new)
                && (old.kind, &old.prefix) == (new.kind, &new.prefix)
                && old.login.user == new.login.user
                && old.login.password.is_some() == new.login.password.is_some()
        };
        if session.status() == Status::Lost
            || !self.server.as_ref().is_some_and(|old| is_same_target(old.target()))
        {
            *self = Self::default();
        }
        self.server = (session.status() != Status::Closed).then(|| session.reopen_untraced());
        // An incremental scan is cheap to start again, and a full dump is not.
        if self.server.as_ref().is_none_or(|server| server.capabilities().incremental_scan) {
            self.scans.clear();
        }
    }

    /// Applies the keys that a line has created or deleted, so that no new scan is needed.
    pub fn apply_line(&mut self, words: &[Word], analysis: &LineAnalysis, exit: Exit) {
        if !analysis.writes && !["run", "connect"].contains(&analysis.name) || exit == Exit::Usage {
            return;
        }
        let with_role = |wanted| {
            let paired = words.iter().zip(&analysis.roles);
            paired.filter(move |(_, role)| **role == wanted).map(|(word, _)| &word.bytes)
        };
        let is_zero = |word: &Bytes| {
            parse_duration(&String::from_utf8_lossy(word)).is_ok_and(|ttl| ttl.is_zero())
        };
        let is_plain = with_role(Role::Key).next().is_some()
            && !with_role(Role::Option)
                .any(|name| name.starts_with(b"--prefix") || name.starts_with(b"--node"));
        let exists = match (analysis.name, exit) {
            ("delete", Exit::Done | Exit::No) if is_plain => false,
            ("expire", Exit::Done) if is_plain => !with_role(Role::Data).any(is_zero),
            (
                "set" | "add" | "replace" | "append" | "prepend" | "cas" | "incr" | "decr"
                | "persist",
                Exit::Done,
            ) if is_plain => true,
            (_, Exit::No) if is_plain => return,
            _ => return self.scans.clear(),
        };
        for scan in &mut self.scans {
            scan.changes.extend(with_role(Role::Key).map(|key| (key.clone(), exists)));
        }
    }

    /// The names that start with `prefix`, as far as they are known after a short wait.
    pub fn names(&mut self, subject: Subject, prefix: &[u8]) -> (Vec<Bytes>, ScanState) {
        let Some(server) = &self.server else { return (Vec::new(), ScanState::Complete) };
        let deadline = Instant::now() + WAIT_FOR_NAMES;
        let is_dump = !server.capabilities().incremental_scan;
        let subject = if is_dump { Subject::Keys(None) } else { subject };
        self.scans.iter_mut().for_each(|scan| scan.receive_until(Instant::now()));
        self.scans.retain(NameScan::is_fresh);
        let is_running = |scan: &NameScan| scan.state == ScanState::Running;
        let covers = |scan: &NameScan| {
            let covers_longer_prefixes =
                scan.state == ScanState::Complete || is_dump && scan.state != ScanState::Truncated;
            scan.subject == subject
                && (scan.prefix == prefix
                    || covers_longer_prefixes && prefix.starts_with(&scan.prefix))
        };
        loop {
            if let Some(scan) = self.scans.iter_mut().find(|scan| covers(scan)) {
                scan.receive_until(deadline);
                // A dump may have turned out too large to keep.
                if covers(scan) {
                    return (scan.names(prefix), scan.state.clone());
                }
            } else if is_dump && self.scans.iter().any(is_running) {
                // memcached's crawler serves one client at a time.
                return (Vec::new(), ScanState::Running);
            } else {
                self.scans.retain(|scan| !is_running(scan));
                // A dump costs the same whatever is wanted of it, so the first keeps every key.
                let scanned_prefix = if is_dump && self.scans.is_empty() { &[] } else { prefix };
                let scan = NameScan::start(server.reopen(), subject.clone(), scanned_prefix.into());
                self.scans.push(scan);
            }
        }
    }

    /// The server's `COMMAND DOCS` for a command outside the registry, if they have arrived.
    pub fn docs(&mut self, name: &[u8]) -> Vec<Entry> {
        let Some(docs) = self.docs.get_mut(&name.to_ascii_lowercase()) else { return Vec::new() };
        docs.entries.extend(docs.answer.try_iter().flatten());
        docs.entries.clone()
    }

    /// As `docs`, and asks the server the first time.
    pub fn fetch_docs(&mut self, name: &[u8]) -> Vec<Entry> {
        let name = name.to_ascii_lowercase();
        if let Some(server) = self.server.as_ref().filter(|_| !self.docs.contains_key(&name)) {
            let (mut server, wanted, (sender, answer)) =
                (server.reopen(), name.clone(), mpsc::channel());
            // A failure costs only the hint.
            let _ = thread::Builder::new().spawn(move || {
                sender.send(help::ask_server(&mut server, &wanted).unwrap_or_default())
            });
            let entries = answer.recv_timeout(WAIT_FOR_DOCS).unwrap_or_default();
            self.docs.insert(name.clone(), Docs { answer, entries });
        }
        self.docs(&name)
    }
}
