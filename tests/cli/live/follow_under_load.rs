//! `transfer --follow` runs while a seeded writer changes the source, connections are cut, servers
//! fail over and the program is killed. It must end with an empty `diff` and equal digests.
//!
//! `scripts/soak follow` runs these for longer, and between different servers.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, io, thread};

use fastrand::Rng;
use redis::cluster::ClusterClient;
use rustix::process::{Pid, Signal, kill_process};

use super::under_load::{
    Writer, change, connect, fail_over, key, move_slot, program, rounds, seed,
};
use crate::support::{Cluster, Server, redis_program, wait_until};

const CLUSTER: [&str; 4] = ["--cluster-enabled", "yes", "--cluster-require-full-coverage", "no"];
const MEMCACHED_KEYS: usize = 300;

/// Each key's type, content and TTL, read with no help from the program.
type Digests = BTreeMap<String, String>;

/// A Redis with the user `mover`. `variable` may name its program.
fn redis(variable: &str, options: &[&str]) -> Server {
    let program = env::var_os(variable).unwrap_or_else(redis_program);
    let server = Server::start("redis", program, |command, port, _| {
        command.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""]);
        command.args(["--repl-diskless-sync-delay", "0"]).args(options);
    });
    server.raw("acl setuser mover on nopass ~* &* +@all\r\n");
    server
}

/// Three primaries, and a replica of the first.
fn cluster(variable: &str) -> Cluster {
    let nodes = (0..3).map(|_| redis(variable, &CLUSTER)).collect();
    let mut cluster = Cluster::form(nodes, |nodes, index| nodes[index].port);
    cluster.join_as_replica(0, redis(variable, &CLUSTER));
    cluster
}

fn url(server: &Server) -> String {
    format!("redis://mover:x@{}", server.address())
}

fn cut(servers: &[Server]) {
    servers.iter().for_each(|server| drop(server.raw("client kill user mover\r\n")));
}

fn digests(servers: &[Server]) -> Digests {
    let mut all = Digests::new();
    for server in servers.iter().filter(|it| it.raw("info replication\r\n").contains("role:master"))
    {
        let mut connection = connect(server);
        let keys: Vec<String> = redis::Cmd::keys("*").query(&mut *connection).unwrap();
        for key in keys {
            // A cut or a kill can leave a staging key behind, until it expires.
            if key.contains(":cachectl-draft:") {
                assert_ne!(redis::Cmd::ttl(&key).query::<i64>(&mut *connection).unwrap(), -1);
                continue;
            }
            all.insert(key.clone(), change(&mut connection, &key, "look", 0).unwrap());
        }
    }
    all
}

#[track_caller]
fn assert_same(source: &Digests, copy: &Digests) {
    assert!(!source.is_empty());
    for key in source.keys().chain(copy.keys()) {
        assert_eq!(source.get(key), copy.get(key), "{key}");
    }
}

struct Follower {
    child: Child,
    log: PathBuf,
}

impl Follower {
    fn start([source, destination]: [&str; 2], log: PathBuf, options: &[&str]) -> Self {
        let mut command = program();
        command.args([source, "transfer", destination, "--follow"]).args(options);
        command.stdout(Stdio::null()).stderr(File::create(&log).unwrap());
        Self { child: command.spawn().unwrap(), log }
    }

    fn wait_for(&mut self, what: &str, is_met: impl Fn(&str) -> bool) {
        wait_until(what, || {
            let log = fs::read_to_string(&self.log).unwrap();
            assert!(self.child.try_wait().unwrap().is_none(), "it ended: {log}");
            is_met(&log)
        });
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// One migration. It meets each event and a `kill -9`, in a seeded order.
fn migrate(
    ends: [&str; 2],
    random: &mut Rng,
    mut write: impl FnMut() + Send,
    events: &[&dyn Fn()],
) {
    let (folder, is_done) = (tempfile::tempdir().unwrap(), Arc::new(AtomicBool::new(false)));
    let log = folder.path().join("log");
    let mut order: Vec<_> = events.iter().map(Some).chain([None]).collect();
    random.shuffle(&mut order);
    let mut follower = thread::scope(|scope| {
        let _stops_writer = SetOnDrop(&is_done);
        scope.spawn(|| {
            while !is_done.load(SeqCst) {
                write();
                thread::sleep(Duration::from_millis(2));
            }
        });
        let mut follower = Follower::start(ends, log.clone(), &[]);
        for event in order {
            follower.wait_for("it follows", |log| log.contains("following changes"));
            thread::sleep(Duration::from_millis(random.u64(..400)));
            match event {
                Some(event) => event(),
                None => {
                    drop(follower);
                    follower = Follower::start(ends, log.clone(), &["--delete", "--yes"]);
                }
            }
        }
        follower.wait_for("it follows", |log| log.contains("following changes"));
        // Half of the rounds end during the recovery from their last event.
        thread::sleep(Duration::from_millis(if random.bool() { 0 } else { 1500 }));
        follower
    });
    kill_process(Pid::from_child(&follower.child), Signal::INT).unwrap();
    wait_until("it ends", || follower.child.try_wait().unwrap().is_some());
    assert!(follower.child.wait().unwrap().success(), "{}", fs::read_to_string(log).unwrap());
    let diff = program().args([ends[0], "diff", ends[1]]).output().unwrap();
    assert!(diff.status.success(), "{diff:?}");
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

#[test]
fn from_one_server_to_a_cluster() {
    let (source, copy) = ([redis("CACHECTL_TEST_REDIS", &[])], cluster("CACHECTL_SOAK_NEW_REDIS"));
    let (mut writer, mut random) = (Writer::new(connect(&source[0])), Rng::with_seed(seed()));
    let events: [&dyn Fn(); 3] =
        [&|| cut(&source), &|| cut(&copy.nodes), &|| fail_over([&copy.nodes[0], &copy.nodes[3]])];
    let count = rounds(1).map(|_| {
        migrate([&url(&source[0]), &url(&copy.nodes[1])], &mut random, || writer.step(), &events);
        assert_same(&digests(&source), &digests(&copy.nodes));
    });
    eprintln!("one server to a cluster: {} rounds", count.count());
}

#[test]
fn from_a_cluster_to_one_server() {
    let (source, copy) = (cluster("CACHECTL_SOAK_NEW_REDIS"), [redis("CACHECTL_SOAK_VALKEY", &[])]);
    let client = ClusterClient::builder([source.nodes[1].url()]);
    let client = client.retries(3).min_retry_wait(1).max_retry_wait(10).build().unwrap();
    let mut writer = Writer::new(Box::new(client.get_connection().unwrap()));
    let mut random = Rng::with_seed(seed());
    let events: [&dyn Fn(); 4] = [
        &|| cut(&source.nodes),
        &|| cut(&copy),
        &|| fail_over([&source.nodes[0], &source.nodes[3]]),
        &|| (0..4).for_each(|number| move_slot(&source, &key(number))),
    ];
    let count = rounds(1).map(|_| {
        migrate([&url(&source.nodes[1]), &url(&copy[0])], &mut random, || writer.step(), &events);
        assert_same(&digests(&source.nodes), &digests(&copy));
    });
    eprintln!("a cluster to one server: {} rounds", count.count());
}

#[test]
fn from_memcached_to_redis() {
    let (source, copy) = (Server::memcached(), Mutex::new([redis("CACHECTL_TEST_REDIS", &[])]));
    let (relay, destination) = (Relay::start(&source), copy.lock().unwrap()[0].url());
    let (mut random, mut changes) = (Rng::with_seed(seed()), Rng::with_seed(seed() + 1));
    let mut write =
        || drop(source.raw((0..20).map(|_| memcached_change(&mut changes)).collect::<String>()));
    let events: [&dyn Fn(); 3] = [&|| relay.cut(), &|| copy.lock().unwrap()[0].restart(), &|| {
        source.raw("flush_all\r\n");
        // A flush also covers what is stored in the same second, on some versions.
        wait_until("it keeps keys again", || {
            source.raw("set k:0 0 0 1\r\n1\r\nget k:0\r\n").contains("VALUE")
        });
    }];
    let count = rounds(1).map(|_| {
        migrate([&relay.url, &destination], &mut random, &mut write, &events);
        // The same script gives the digests, once the items are in a Redis by other means.
        let expected = [Server::redis()];
        let items = (0..MEMCACHED_KEYS).map(|number| format!("mg k:{number} k t v\r\n"));
        let items = source.raw(items.collect::<String>());
        let words: Vec<_> = items.lines().filter(|line| !line.starts_with("EN")).collect();
        let sets = words.as_chunks().0.iter().map(|[header, value]| {
            let [_, _, key, ttl] = header.split(' ').collect::<Vec<_>>()[..] else {
                panic!("{header}")
            };
            let expiry = if ttl == "t-1" { String::new() } else { format!("ex {}", &ttl[1..]) };
            format!("set {} \"{value}\" {expiry}\r\n", &key[1..])
        });
        expected[0].raw(sets.collect::<String>());
        assert_same(&digests(&expected), &digests(&*copy.lock().unwrap()));
    });
    eprintln!("memcached to Redis: {} rounds", count.count());
}

fn memcached_change(random: &mut Rng) -> String {
    let (key, ttl) = (format!("k:{}", random.usize(..MEMCACHED_KEYS)), random.u32(..9) * 100_000);
    match random.u8(..8) {
        0 => format!("delete {key}\r\n"),
        1 => format!("touch {key} {ttl}\r\n"),
        2 => format!("incr {key} 7\r\n"),
        3 => format!("append {key} 0 0 1\r\n1\r\n"),
        _ => format!("set {key} 0 {ttl} 4\r\n{}\r\n", random.u32(1000..10_000)),
    }
}

/// A loopback proxy whose connections can be cut, since memcached cannot close another client's.
struct Relay {
    url: String,
    connections: Arc<Mutex<Vec<TcpStream>>>,
}

impl Relay {
    fn start(server: &Server) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("memcached://{}", listener.local_addr().unwrap());
        let (address, connections) = (server.address(), Arc::<Mutex<Vec<_>>>::default());
        let registry = connections.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(&address) else { return };
                for (from, to) in [(&client, &server), (&server, &client)] {
                    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    to.set_nodelay(true).unwrap();
                    thread::spawn(move || {
                        let _ = io::copy(&mut from, &mut to);
                        to.shutdown(Shutdown::Both)
                    });
                }
                registry.lock().unwrap().push(client);
            }
        });
        Self { url, connections }
    }

    fn cut(&self) {
        for connection in self.connections.lock().unwrap().drain(..) {
            let _ = connection.shutdown(Shutdown::Both);
        }
    }
}
