//! What the prompt knows about the server's keys and commands. It never waits long for either.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use super::line_analysis::{LineAnalysis, Role};
use super::search::{Search, State, Subject};
use crate::backend::Client;
use crate::engine::help::{self, Entry};
use crate::engine::{Session, Status};
use crate::model::{Bytes, Exit};
use crate::syntax::{Word, parse_duration};
use crate::target::Target;

const WAIT_FOR_NAMES: Duration = Duration::from_millis(250);
/// Short enough to pass for the echo of the key that was just pressed.
const WAIT_FOR_DOCS: Duration = Duration::from_millis(30);

#[derive(Default)]
pub struct Catalog {
    /// Never connected itself: each look-up gets a copy. `None` after `close`.
    server: Option<Client>,
    searches: Vec<Search>,
    docs: HashMap<Bytes, Docs>,
}

struct Docs {
    answer: Receiver<Vec<Entry>>,
    entries: Vec<Entry>,
}

impl Catalog {
    /// Goes wherever the session now is.
    pub fn follow(&mut self, session: &Session) {
        let is_here = |old: &Target| {
            let new = session.target();
            (old.kind, &old.servers, &old.prefix) == (new.kind, &new.servers, &new.prefix)
                && old.login.user == new.login.user
                && old.login.password.is_some() == new.login.password.is_some()
        };
        if session.status() == Status::Lost
            || !self.server.as_ref().is_some_and(|old| is_here(old.target()))
        {
            *self = Self::default();
        }
        self.server = (session.status() != Status::Closed).then(|| session.reopen_untraced());
        // A scan is cheap to start again, and a dump is not.
        if self.server.as_ref().is_none_or(|server| server.capabilities().incremental_scan) {
            self.searches.clear();
        }
    }

    /// Keeps the listings right after a line has run, without walking the server again.
    pub fn note(&mut self, words: &[Word], reading: &LineAnalysis, exit: Exit) {
        if !reading.writes && !["run", "connect"].contains(&reading.name) || exit == Exit::Usage {
            return;
        }
        let with_role = |wanted| {
            let paired = words.iter().zip(&reading.roles);
            paired.filter(move |(_, role)| **role == wanted).map(|(word, _)| &word.bytes)
        };
        let is_zero = |word: &Bytes| {
            parse_duration(&String::from_utf8_lossy(word)).is_ok_and(|ttl| ttl.is_zero())
        };
        let is_plain = with_role(Role::Key).next().is_some()
            && !with_role(Role::Option)
                .any(|name| name.starts_with(b"--prefix") || name.starts_with(b"--node"));
        let exists = match (reading.name, exit) {
            ("delete", Exit::Done | Exit::No) if is_plain => false,
            ("expire", Exit::Done) if is_plain => !with_role(Role::Data).any(is_zero),
            (
                "set" | "add" | "replace" | "append" | "prepend" | "cas" | "incr" | "decr"
                | "persist",
                Exit::Done,
            ) if is_plain => true,
            (_, Exit::No) if is_plain => return,
            _ => return self.searches.clear(),
        };
        for search in &mut self.searches {
            search.changes.extend(with_role(Role::Key).map(|key| (key.clone(), exists)));
        }
    }

    /// The names that start with `prefix`, as far as they are known after a short wait.
    pub fn names(&mut self, subject: Subject, prefix: &[u8]) -> (Vec<Bytes>, State) {
        let Some(server) = &self.server else { return (Vec::new(), State::Whole) };
        let deadline = Instant::now() + WAIT_FOR_NAMES;
        let is_dump = !server.capabilities().incremental_scan;
        let subject = if is_dump { Subject::Keys(None) } else { subject };
        self.searches.iter_mut().for_each(|search| search.gather(Instant::now()));
        self.searches.retain(Search::is_fresh);
        let is_running = |search: &Search| search.state == State::Running;
        let answers = |search: &Search| {
            let serves_longer =
                search.state == State::Whole || is_dump && search.state != State::Cut;
            search.subject == subject
                && (search.prefix == prefix || serves_longer && prefix.starts_with(&search.prefix))
        };
        loop {
            if let Some(search) = self.searches.iter_mut().find(|search| answers(search)) {
                search.gather(deadline);
                // A dump may have turned out too large to keep.
                if answers(search) {
                    return (search.names(prefix), search.state.clone());
                }
            } else if is_dump && self.searches.iter().any(is_running) {
                // The server walks for one client at a time.
                return (Vec::new(), State::Running);
            } else {
                self.searches.retain(|search| !is_running(search));
                // A dump costs the same whatever is wanted of it, so the first keeps every key.
                let sought = if is_dump && self.searches.is_empty() { &[] } else { prefix };
                self.searches.push(Search::start(server.reopen(), subject.clone(), sought.into()));
            }
        }
    }

    /// What the server has said so far of a command outside the registry.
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
