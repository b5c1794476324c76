//! Turns a scan into the prefix tree and the selected prefix's keys, in bounded memory.
//!
//! The first keys of the scan are kept, so on most servers a prefix is listed with no request.
//! Where there are more, a prefix that stays selected gets a scan of its own.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::key_list::{Entry, KeyList, Query};
use super::scanner::{self, ScanState};
use super::worker::Worker;
use crate::backend::Client;
use crate::model::{Bytes, KeyInfo, Result};
use crate::net::interrupt;
use crate::syntax::Glob;
use crate::tools::prefixes::tree::{DEEPEST, Prefix, Prefixes, Tally};

/// About 200,000 keys with short names.
const MAX_KEPT_BYTES: usize = 40 << 20;
const ENTRY_OVERHEAD: usize = 180;
const PREFIXES_PER_LEVEL: usize = 1000;
const PUBLISH_INTERVAL: Duration = Duration::from_millis(200);
/// A prefix must stay selected this long before it gets a scan.
const OWN_SCAN_DELAY: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct Tree {
    pub prefixes: Vec<Prefix>,
    pub total: Tally,
    pub state: ScanState,
    /// Rare prefixes were dropped to save memory, so they may be counted too low.
    pub was_pruned: bool,
    /// The server does not tell the size of some keys.
    pub lacks_sizes: bool,
}

#[derive(Default)]
pub struct Keys {
    pub query: Query,
    pub entries: Vec<Arc<Entry>>,
    pub matched: u64,
    pub state: ScanState,
}

/// What has changed since it was last taken.
#[derive(Default)]
pub struct Updates {
    pub tree: Option<Tree>,
    pub keys: Option<Keys>,
}

pub struct Inventory {
    messages: Sender<Message>,
    updates: Arc<Mutex<Updates>>,
    _worker: Worker,
}

enum Message {
    Select(Query),
    /// A key's new details, or `None` if it is gone.
    Changed(Bytes, Option<KeyInfo>),
    /// The scan waits until the sender is dropped.
    Page(ScanId, Vec<KeyInfo>, Sender<()>),
    End(ScanId, ScanState),
}

type ScanId = u64;
const MAIN_SCAN: ScanId = 0;

impl Inventory {
    /// Starts to scan the keys that match `filter`.
    pub fn start(client: Client, filter: Glob, query: Query) -> Result<Self> {
        let ((messages, inbox), updates) = (mpsc::channel(), Arc::<Mutex<Updates>>::default());
        let collector = Collector {
            _main_scan: start_scan(&client, MAIN_SCAN, filter.clone(), &messages)?,
            all: KeyList::new(Query { pattern: Glob::default(), ..query.clone() }),
            selected: KeyList::new(query),
            source: Source::MainScan,
            client,
            filter,
            messages: messages.clone(),
            updates: updates.clone(),
            prefixes: Prefixes::default(),
            state: ScanState::Running,
            lacks_sizes: false,
            kept: Vec::new(),
            seen_bytes: 0,
            last_scan: MAIN_SCAN,
        };
        Ok(Self { messages, updates, _worker: Worker::start(move || collector.run(&inbox))? })
    }

    pub fn select(&self, query: Query) {
        let _ = self.messages.send(Message::Select(query));
    }

    pub fn update(&self, key: Bytes, info: Option<KeyInfo>) {
        let _ = self.messages.send(Message::Changed(key, info));
    }

    pub fn take_updates(&self) -> Updates {
        std::mem::take(&mut self.updates.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

fn start_scan(client: &Client, id: ScanId, pattern: Glob, to: &Sender<Message>) -> Result<Worker> {
    let (client, to) = (client.reopen(), to.clone());
    Worker::start(move || {
        let state = scanner::scan(client, pattern, |page| {
            let (receipt, handled) = mpsc::channel();
            let _ = to.send(Message::Page(id, page, receipt));
            let _ = handled.recv();
        });
        let _ = to.send(Message::End(id, state));
    })
}

struct Collector {
    client: Client,
    filter: Glob,
    messages: Sender<Message>,
    updates: Arc<Mutex<Updates>>,
    _main_scan: Worker,
    state: ScanState,
    prefixes: Prefixes,
    lacks_sizes: bool,
    kept: Vec<Arc<Entry>>,
    /// What keeping every key so far would take.
    seen_bytes: usize,
    /// The list of all keys, so that going back to it needs no scan.
    all: KeyList,
    selected: KeyList,
    /// Where the keys of `selected` come from.
    source: Source,
    last_scan: ScanId,
}

enum Source {
    MainScan,
    OwnScanAt(Instant),
    OwnScan { _worker: Worker },
    Ended(ScanState),
}

impl Collector {
    fn run(mut self, inbox: &Receiver<Message>) {
        let (mut due, mut has_updates) = (Instant::now(), false);
        while !interrupt::is_cancelled() {
            match inbox.recv_timeout(PUBLISH_INTERVAL / 4) {
                Ok(Message::Select(query)) => {
                    self.select(query);
                    self.publish_keys();
                }
                Ok(message) => {
                    if !matches!(message, Message::Page(..)) {
                        due = Instant::now();
                    }
                    self.take(message);
                    has_updates = true;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if matches!(self.source, Source::OwnScanAt(start) if start <= Instant::now()) {
                self.start_own_scan();
            }
            if has_updates && due <= Instant::now() {
                self.publish_keys();
                self.publish_tree();
                (due, has_updates) = (Instant::now() + PUBLISH_INTERVAL, false);
            }
        }
    }

    fn select(&mut self, query: Query) {
        let is_known = self.seen_bytes <= MAX_KEPT_BYTES || query == self.all.query;
        self.selected = KeyList::new(query);
        self.kept.iter().for_each(|entry| self.selected.add_if_matching(entry));
        self.source = match is_known {
            true => Source::MainScan,
            false => Source::OwnScanAt(Instant::now() + OWN_SCAN_DELAY),
        };

        self.last_scan += 1;
    }

    fn start_own_scan(&mut self) {
        let list = &mut self.selected;
        let pattern = Some(&list.query.pattern).filter(|pattern| !pattern.matches_everything());
        let pattern = pattern.unwrap_or(&self.filter).clone();
        // The kept keys stay in view, and are counted when the scan comes to them.
        list.matched = 0;
        self.source = match start_scan(&self.client, self.last_scan, pattern, &self.messages) {
            Ok(worker) => Source::OwnScan { _worker: worker },
            Err(error) => Source::Ended(ScanState::Failed(error)),
        };
    }

    fn take(&mut self, message: Message) {
        match message {
            Message::Page(MAIN_SCAN, page, receipt) => {
                page.into_iter().for_each(|info| drop(self.add(info)));
                drop(receipt);
            }
            Message::End(MAIN_SCAN, state) => self.state = state,
            Message::Page(id, page, _) if id == self.last_scan => {
                for info in page.into_iter().filter(|info| self.filter.matches(&info.key)) {
                    self.selected.add_if_matching(&Arc::new(Entry::new(info)));
                }
            }
            Message::End(id, state) if id == self.last_scan => self.source = Source::Ended(state),
            Message::Changed(key, info) => self.replace(&key, info),
            Message::Page(..) | Message::End(..) | Message::Select(_) => {}
        }
    }

    fn add(&mut self, info: KeyInfo) -> Arc<Entry> {
        let entry = Arc::new(Entry::new(info));
        self.prefixes.add(&entry.info.key, entry.tally());
        self.lacks_sizes |= entry.info.bytes.is_none();
        self.seen_bytes = self.seen_bytes.saturating_add(entry.info.key.len() + ENTRY_OVERHEAD);
        if self.seen_bytes <= MAX_KEPT_BYTES {
            self.kept.push(entry.clone());
        }
        self.all.add_if_matching(&entry);
        if matches!(self.source, Source::MainScan) {
            self.selected.add_if_matching(&entry);
        }
        entry
    }

    fn replace(&mut self, key: &[u8], info: Option<KeyInfo>) {
        let kept = self.kept.extract_if(.., |entry| entry.info.key == key).last();
        let Some(old) = kept.or(self.all.remove(key)).or(self.selected.remove(key)) else {
            return;
        };
        self.prefixes.remove(key, old.tally());
        if let Some(entry) = info.map(|info| self.add(info))
            && !matches!(self.source, Source::MainScan)
        {
            self.selected.add_if_matching(&entry);
        }
    }

    fn publish_keys(&mut self) {
        let is_all = self.selected.query == self.all.query;
        let list = if is_all { &mut self.all } else { &mut self.selected };
        let state = match &self.source {
            Source::MainScan => self.state.clone(),
            Source::OwnScanAt(_) | Source::OwnScan { .. } => ScanState::Running,
            Source::Ended(state) => state.clone(),
        };
        let entries = list.sorted().to_vec();
        let matched = list.matched.max(entries.len() as u64);
        let keys = Keys { query: list.query.clone(), entries, matched, state };
        self.updates.lock().unwrap_or_else(PoisonError::into_inner).keys = Some(keys);
    }

    fn publish_tree(&self) {
        let tree = Tree {
            // A copy, since listing merges the small prefixes, which may yet grow.
            prefixes: self.prefixes.clone().heaviest(PREFIXES_PER_LEVEL, DEEPEST),
            total: self.prefixes.total(),
            state: self.state.clone(),
            was_pruned: self.prefixes.were_pruned,
            lacks_sizes: self.lacks_sizes,
        };
        self.updates.lock().unwrap_or_else(PoisonError::into_inner).tree = Some(tree);
    }
}
