//! `export` and `transfer` run while a seeded writer changes keys of every type and size. Each
//! copied key must be in a state that it had, and after exit code 0 no key may be missing.
//!
//! `scripts/soak` runs these for longer, through the `CACHECTL_SOAK_*` variables.

use std::collections::HashSet;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{env, thread};

use fastrand::Rng;
use redis::ConnectionLike;
use redis::cluster::ClusterClient;

use crate::support::{Cluster, Server, wait_until};

const CHANGE: &str = include_str!("change.lua");
/// The writer changes this many keys, and deletes only those with an odd number.
const KEYS: usize = 24;
/// These alternate between `temp` with a TTL and `perm` without one.
const FLIPPING: usize = 40;
/// These never change.
const RESTING: usize = 3000;
const ABSENT: &str = "none of 0, digest 0, TTL 0";

pub type Connection = Box<dyn ConnectionLike + Send>;

pub fn connect(server: &Server) -> Connection {
    Box::new(redis::Client::open(server.url()).unwrap().get_connection().unwrap())
}

pub fn key(number: usize) -> String {
    format!("k:{{{number}}}")
}

pub fn change(
    to: &mut Connection,
    key: &str,
    change: &str,
    serial: u64,
) -> redis::RedisResult<String> {
    let scratch = (change == "rename").then(|| format!("scratch:{key}"));
    let mut command = redis::cmd("EVAL");
    command.arg(CHANGE).arg(1 + usize::from(scratch.is_some())).arg(key).arg(scratch);
    command.arg(change).arg(serial).query(&mut **to)
}

/// Changes the source, and is the oracle of the states that its keys have had.
pub struct Writer {
    source: Connection,
    random: Rng,
    serial: u64,
    states: HashSet<(usize, String)>,
    /// The keys that were deleted and not recreated since `create_missing_keys`.
    half_recreated: HashSet<usize>,
}

impl Writer {
    pub fn new(source: Connection) -> Self {
        let mut writer = Self {
            source,
            random: Rng::with_seed(seed()),
            serial: 0,
            states: HashSet::new(),
            half_recreated: HashSet::new(),
        };
        writer.serial = writer.random.u64(..1_000_000);
        for number in 0..RESTING {
            let set = redis::Cmd::set(format!("k:resting:{{{}}}:{number}", number % 100), number);
            set.exec(&mut *writer.source).unwrap();
        }
        writer.create_missing_keys();
        writer
    }

    fn create_missing_keys(&mut self) {
        self.half_recreated.clear();
        (0..KEYS).for_each(|number| self.apply(number, "shift"));
    }

    fn apply(&mut self, number: usize, what: &str) {
        self.serial += 1;
        match change(&mut self.source, &key(number), what, self.serial) {
            Ok(state) => drop(self.states.insert((number, state))),
            // Redis ends a script that has deleted a key of a migrating slot, and goes on to use it.
            Err(error) if what == "recreate" && error.to_string().contains("non local key") => {
                self.half_recreated.insert(number);
            }
            // A migrating slot or a full server refuses the script.
            Err(error) => assert!(
                error.is_cluster_error()
                    || ["OOM", "non local key"].iter().any(|text| error.to_string().contains(text)),
                "{what}: {error}"
            ),
        }
    }

    pub fn step(&mut self) {
        let changes =
            ["shift", "shift", "shift", "rename", "recreate", "expire", "persist", "delete"];
        let number = self.random.usize(..KEYS);
        let what = changes[self.random.usize(..changes.len() - (number + 1) % 2)];
        self.apply(number, what);
        for _ in 0..5 {
            let key = format!("k:flipping:{}", self.random.usize(..FLIPPING));
            let set = match self.random.bool() {
                true => redis::Cmd::set_ex(key, "temp", 100_000),
                false => redis::Cmd::set(key, "perm"),
            };
            // Whether or not it is refused, the key is in one of its two states.
            let _ = set.exec(&mut *self.source);
        }
    }
}

/// What happens while a job runs, besides the writes.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Event {
    Nothing,
    Resharding,
    Failover,
    SourceEvicts,
    DestinationEvicts,
}

struct Trial {
    writer: Mutex<Writer>,
    copy: Server,
}

impl Trial {
    fn new(source: Connection) -> Self {
        let copy = Server::redis_with(&["--maxmemory-policy", "allkeys-lru"]);
        Self { writer: Mutex::new(Writer::new(source)), copy }
    }

    /// Copies the source while the writer and `disturb` run, checks the copy, and returns the exit
    /// code. Odd rounds go through an archive.
    fn round(&self, number: usize, source: &str, event: Event, disturb: impl FnOnce()) -> i32 {
        let limit = if event == Event::DestinationEvicts { "3mb" } else { "0" };
        self.copy.raw(format!("flushall\r\nconfig set maxmemory {limit}\r\n"));
        self.writer.lock().unwrap().create_missing_keys();
        let is_done = AtomicBool::new(false);
        let code = thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(SeqCst) {
                    self.writer.lock().unwrap().step();
                }
            });
            let job = scope.spawn(|| {
                let code = self.copy_from(source, number % 2 == 1);
                is_done.store(true, SeqCst);
                code
            });
            disturb();
            job.join().unwrap()
        });
        self.copy.raw("config set maxmemory 0\r\n");
        self.check(code, event);
        code
    }

    fn copy_from(&self, source: &str, by_archive: bool) -> i32 {
        let (copy, archive) = (self.copy.url(), self.copy.path("copy.jsonl"));
        let archive = archive.to_str().unwrap();
        if !by_archive {
            return run(&[source, "transfer", &copy, "--match", "k:*"]);
        }
        let _ = std::fs::remove_file(archive);
        match run(&[source, "export", archive, "--match", "k:*"]) {
            code if std::fs::exists(archive).unwrap() => code.max(run(&[&copy, "import", archive])),
            code => code,
        }
    }

    fn check(&self, code: i32, event: Event) {
        assert!(
            matches!((code, event), (0 | 4, _) | (3, Event::DestinationEvicts)),
            "exit {code}, {event:?}"
        );
        let (mut copy, writer) = (connect(&self.copy), self.writer.lock().unwrap());
        for number in 0..KEYS {
            let state = change(&mut copy, &key(number), "look", 0).unwrap();
            let is_right = match &*state {
                ABSENT if writer.half_recreated.contains(&number) => true,
                ABSENT => code != 0 || number % 2 == 1 || event == Event::SourceEvicts,
                _ => writer.states.contains(&(number, state.clone())),
            };
            assert!(is_right, "{} never was {state}; exit {code}, {event:?}", key(number));
        }
        for key in (0..FLIPPING).map(|number| format!("k:flipping:{number}")) {
            let (value, ttl): (Option<String>, i64) =
                redis::pipe().get(&key).ttl(&key).query(&mut *copy).unwrap();
            assert_eq!(
                value.as_deref() == Some("temp"),
                ttl > 0,
                "{key} is {value:?} with TTL {ttl}"
            );
        }
        let resting: Vec<String> = redis::Cmd::keys("k:resting:*").query(&mut *copy).unwrap();
        assert!(
            code != 0 || resting.len() == RESTING,
            "exit 0 with {} keys, {event:?}",
            resting.len()
        );
    }
}

pub fn seed() -> u64 {
    env::var("CACHECTL_SOAK_SEED").map_or(1, |seed| seed.parse().unwrap())
}

pub fn program() -> Command {
    let program =
        env::var_os("CACHECTL_SOAK_BINARY").unwrap_or(env!("CARGO_BIN_EXE_cachectl").into());
    let mut command = Command::new(program);
    command.env_clear();
    command
}

fn run(arguments: &[&str]) -> i32 {
    let output = program().args(arguments).output().unwrap();
    if !output.status.success() {
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
    }
    output.status.code().unwrap_or(-1)
}

/// At least `least` rounds, and more for as long as the soak lasts.
pub fn rounds(least: usize) -> impl Iterator<Item = usize> {
    let duration = env::var("CACHECTL_SOAK_DURATION");
    let end = Instant::now()
        + duration.map_or(Duration::ZERO, |text| humantime::parse_duration(&text).unwrap());
    (0..).take_while(move |round| *round < least || Instant::now() < end)
}

#[test]
fn every_copied_key_is_a_state_that_it_had() {
    let source = Server::redis();
    source.raw("acl setuser reader on nopass ~* +@read\r\n");
    let urls = [source.url(), format!("redis://reader:x@{}", source.address())];
    let (trial, mut codes) = (Trial::new(connect(&source)), Vec::new());
    for round in rounds(8) {
        let user = round / 2 % 2;
        codes.push(trial.round(round, &urls[user], Event::Nothing, || {}));
        assert!(user == 1 || codes[round] == 0);
    }
    assert!(codes.iter().filter(|code| **code == 0).count() > codes.len() / 2 + 1, "{codes:?}");
    eprintln!(
        "one server: {} rounds, {} with exit 0",
        codes.len(),
        codes.iter().filter(|code| **code == 0).count()
    );
}

#[test]
fn resharding_failover_and_eviction_give_a_right_copy_or_a_failure() {
    use Event::{DestinationEvicts, Failover, Nothing, Resharding, SourceEvicts};
    let options = ["--maxmemory-policy", "volatile-lru", "--repl-diskless-sync-delay", "0"];
    let mut cluster = Cluster::start_with(&options);
    cluster.add_replica(0, &options);
    let url = cluster.nodes[1].url();
    let client = ClusterClient::builder([&*url]).retries(3).min_retry_wait(1).max_retry_wait(10);
    let trial = Trial::new(Box::new(client.build().unwrap().get_connection().unwrap()));
    let (mut random, mut complete, mut total) = (Rng::with_seed(2), 0, 0);
    for round in rounds(5) {
        let event = [Nothing, Resharding, Failover, SourceEvicts, DestinationEvicts][round % 5];
        let code = trial.round(round, &url, event, || {
            thread::sleep(Duration::from_millis(random.u64(..60)));
            match event {
                Resharding => (0..4).for_each(|_| move_slot(&cluster, &key(random.usize(..KEYS)))),
                Failover => fail_over([&cluster.nodes[0], &cluster.nodes[3]]),
                SourceEvicts => {
                    cluster.nodes[1].raw("config set maxmemory 1\r\n");
                }
                Nothing | DestinationEvicts => {}
            }
        });
        cluster.nodes[1].raw("config set maxmemory 0\r\n");
        assert!(round > 0 || code == 0);
        (complete, total) = (complete + usize::from(code == 0), total + 1);
    }
    eprintln!("cluster: {total} rounds, {complete} with exit 0");
}

#[test]
fn a_scan_just_after_a_failover_is_complete() {
    let mut cluster = Cluster::start();
    cluster.add_replica(0, &[]);
    let seed = &cluster.nodes[1];
    seed.script((0..100).map(|key| format!("set {key} v\n")).collect::<String>()).ok();
    cluster.nodes[3].raw("config set repl-diskless-sync-delay 0\r\n");
    fail_over([&cluster.nodes[0], &cluster.nodes[3]]);
    let promoted = format!(":{}@", cluster.nodes[3].port);
    wait_until("the seed knows the new primary", || {
        let nodes = seed.raw("cluster nodes\r\n");
        nodes.lines().any(|line| line.contains(&promoted) && line.contains(" 0-"))
    });
    assert_eq!(seed.run("keys --count").ok(), "100\n");
}

/// Moves the key's slot to the other of nodes 1 and 2, if one of them has it.
pub fn move_slot(cluster: &Cluster, key: &str) {
    let has_slot = |node: &Server| !node.raw(format!("type {key}\r\n")).starts_with('-');
    if let Some(from) = (1..=2).find(|node| has_slot(&cluster.nodes[*node])) {
        let migration = cluster.migration(key, from, 3 - from);
        migration.move_key(key);
        thread::sleep(Duration::from_millis(10));
        migration.finish();
    }
}

/// Swaps the roles of a primary and its replica.
pub fn fail_over(pair: [&Server; 2]) {
    let follows =
        |node: &&Server| node.raw("info replication\r\n").contains("master_link_status:up");
    let replica = pair.into_iter().find(follows).unwrap();
    assert_eq!(replica.raw("cluster failover\r\n"), "+OK\r\n");
    let start = Instant::now();
    wait_until("the old primary follows the new one", || {
        let is_swapped = pair.iter().any(|node| node.port != replica.port && follows(node));
        // After an election that got no votes, the next one is a minute away.
        if !is_swapped && start.elapsed() > Duration::from_secs(2) && follows(&replica) {
            replica.raw("cluster failover takeover\r\n");
        }
        is_swapped
    });
}
