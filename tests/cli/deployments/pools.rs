//! Several memcached servers as one, with and without a named hash.

use std::process::Command;

use rustix::process::Signal;
use serde_json::json;

use super::twemproxy::twemproxy;
use super::{column, lines};
use crate::support::{Cachectl, Outcome, Server, cachectl};

const KEYS: usize = 10_000;

struct Pool {
    nodes: [Server; 3],
    weights: [u16; 3],
}

impl Pool {
    fn start(weights: [u16; 3]) -> Self {
        Self { nodes: [(); 3].map(|()| Server::memcached()), weights }
    }

    fn members(&self) -> Vec<String> {
        let members = self.nodes.iter().zip(self.weights);
        members.map(|(node, weight)| format!("{}:{weight}", node.address())).collect()
    }

    fn cachectl(&self, query: &str) -> Cachectl {
        cachectl().arg(format!("memcached://{}{query}", self.members().join(",")))
    }

    fn run(&self, line: &str) -> Outcome {
        self.cachectl("").line(line).run()
    }

    /// Has a Python client, made by `client` from `members`, store each key as its own value.
    fn fill_from_python(&self, client: &str) {
        let program = format!(
            "import sys, memcache, pymemcache
members = [(host, int(port), int(weight)) for host, port, weight in (m.split(':') for m in sys.argv[2:])]
keys = sys.argv[1].split()
assert not {client}.set_multi(dict(zip(keys, map(str.encode, keys))))"
        );
        let keys = lines(KEYS, key);
        // Debian installs the clients for its own Python, which need not be the first on PATH.
        let python = if cfg!(target_os = "linux") { "/usr/bin/python3" } else { "python3" };
        let output =
            Command::new(python).args(["-c", &program, &keys]).args(self.members()).output();
        let output = output.expect("cannot start Python; scripts/test installs it");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// With a hash only one node is asked, so each hit shows that the key is where it belongs.
    fn assert_agrees_with(&self, hash: &str) {
        let script = lines(KEYS, |n| format!("get {}", key(n)));
        let values = self.cachectl(&format!("?hash={hash}")).stdin(script).run().ok();
        assert_eq!(values.lines().filter(|value| value.is_empty()).count(), 0, "misplaced keys");
        assert!(values == lines(KEYS, key));
        let items = column(self.run("nodes --json").ok().as_bytes(), "items");
        let items: Vec<usize> = serde_json::from_value(items).unwrap();
        assert!(items.iter().sum::<usize>() == KEYS && !items.contains(&0), "{items:?}");
    }
}

fn key(number: usize) -> String {
    match number {
        // python-memcached's hash of this one is 0, which it counts as 1.
        0 => "z37384".into(),
        _ if number.is_multiple_of(10) => format!("é€{number}"),
        _ => format!("k:{number}"),
    }
}

#[test]
fn ketama_places_keys_as_twemproxy_does() {
    for weights in [[1, 1, 1], [1, 2, 4]] {
        let pool = Pool::start(weights);
        let proxy = twemproxy(&Vec::from_iter(pool.nodes.iter().zip(weights)), "");
        proxy.script(lines(KEYS, |n| format!("set {0} {0}", key(n)))).ok();
        pool.assert_agrees_with("ketama");
    }
}

#[test]
fn modula_places_keys_as_python_memcached_does() {
    for weights in [[1, 1, 1], [1, 2, 4]] {
        let pool = Pool::start(weights);
        pool.fill_from_python("memcache.Client([(f'{h}:{p}', w) for h, p, w in members])");
        pool.assert_agrees_with("modula");
    }
}

#[test]
fn rendezvous_places_keys_as_pymemcache_does() {
    let pool = Pool::start([1, 1, 1]);
    pool.fill_from_python(
        "pymemcache.HashClient([m[:2] for m in members], allow_unicode_keys=True, default_noreply=False)",
    );
    pool.assert_agrees_with("rendezvous");
    Pool { weights: [1, 2, 1], ..pool }
        .cachectl("?hash=rendezvous")
        .line("get k")
        .run()
        .fails(2, "weights");
}

#[test]
fn with_a_hash_a_new_key_goes_where_locate_says() {
    let pool = Pool::start([1, 1, 3]);
    let run = |line| pool.cachectl("?hash=ketama").line(line).run();
    run("locate k").exits(1);
    run("set k v").ok();
    let place = run("locate k --json").json();
    assert_eq!(place["found_on"], json!([place["belongs_on"]]));
    assert_eq!(column(run("nodes --json").ok().as_bytes(), "weight"), json!([1, 1, 3]));
}

#[test]
fn without_a_hash_a_change_goes_where_the_key_is() {
    let pool = Pool::start([1, 1, 1]);
    for line in ["set k 1", "add k 1", "incr k --initial 1"] {
        pool.run(line).fails(2, "?hash=");
    }
    for line in ["get k", "replace k 1", "incr k", "append k 1", "delete k", "expire k 9", "ttl k"]
    {
        pool.run(line).exits(1);
    }
    pool.run("set k 1 --node 127.0.0.1:1").fails(2, "not in the pool");
    pool.run(&format!("set k 1 --node {}", pool.nodes[1].address())).ok();
    pool.run("add k 2").exits(1);
    let script =
        "set k 5\nincr k\nappend k 0\nexpire k 1h\npersist k\nttl k\nexists k absent\nget k\n";
    assert_eq!(pool.cachectl("").stdin(script).run().ok(), "OK\n6\nOK\n1\n1\n-1\n1\n60\n");
    assert_eq!(
        pool.run("locate k --json").json(),
        json!({"key": "k", "belongs_on": null, "found_on": [pool.nodes[1].address()]})
    );
    pool.nodes[2].run("set other x").ok();
    assert_eq!(pool.run("get other k --json").json(), json!({"other": "x", "k": "60"}));
    pool.run("flush --yes").ok();
    assert_eq!(pool.run("exists k other").exits(1), "0\n");
}

#[test]
fn copies_that_differ_are_reported() {
    let pool = Pool::start([1, 1, 1]);
    pool.nodes[0].run("set k 1").ok();
    pool.nodes[2].run("set k 1").ok();
    assert_eq!(pool.run("get k").ok(), "1");
    assert_eq!(pool.run("locate k --json").json()["copies"], "same");
    pool.nodes[2].run("set k 5").ok();
    let holders = format!("{} and {}", pool.nodes[0].address(), pool.nodes[2].address());
    pool.run("get k").fails(4, &format!("differ between {holders}"));
    pool.run("incr k").fails(4, "each was changed");
    assert_eq!(
        pool.cachectl("?hash=modula").line("locate k --json").run().json()["copies"],
        "differ"
    );
    assert_eq!(pool.run("delete k").ok(), "1\n");
    pool.run("locate k").exits(1);
}

#[test]
fn a_dead_node_makes_an_answer_incomplete_and_never_a_miss() {
    let mut pool = Pool::start([1, 1, 1]);
    pool.nodes[1].kill();
    let dead = pool.nodes[1].address();
    for line in
        ["get k", "get k j", "exists k", "delete k", "set k v", "ping", "flush --yes", "locate k"]
    {
        pool.run(line).fails(4, &dead);
    }
    let nodes = pool.run("nodes --json");
    nodes.fails(4, &dead);
    assert_eq!(column(&nodes.stdout, "health"), json!(["ok", "down", "ok"]));
}

#[test]
fn a_stopped_node_costs_one_timeout_and_only_its_own_keys() {
    let pool = Pool::start([1, 1, 1]);
    let script = lines(3000, |n| format!("set k{n} v"));
    pool.cachectl("?hash=ketama").stdin(script.clone()).run().ok();
    let its_keys = column(pool.run("nodes --json").ok().as_bytes(), "items")[1].clone();
    pool.nodes[1].signal(Signal::STOP);
    let outcome = pool.cachectl("?hash=ketama").line("--timeout 3s").stdin(script).run();
    outcome.fails(4, &format!("{} timed out", pool.nodes[1].address()));
    assert_eq!(outcome.text().lines().count(), 3000);
    assert_eq!(its_keys, outcome.text().matches("(error)").count());
}
