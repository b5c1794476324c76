//! Keys are placed as each client places them, and a pool's hash can be detected.

use cachectl::backend::Client;
use cachectl::target::{Flags, Servers};
use serde_json::Value;

use crate::support::{Outcome, Server, cachectl};

fn keys() -> impl Iterator<Item = String> {
    (0..200).map(|n| if n % 10 == 0 { format!("é€😀{n}") } else { format!("k:{}", n * 7919) })
}

/// A digit for each key's node. Nothing is connected to.
fn places(pool: &str, hash: &str, keys: impl Iterator<Item = String>) -> String {
    let target = Flags::default().other_target(&format!("memcached://{pool}?hash={hash}")).unwrap();
    let Servers::Pool { members, .. } = target.servers.clone() else { panic!("no pool") };
    let mut client = Client::open(target);
    let mut place = |key: String| {
        let home = client.home_of(key.as_bytes()).unwrap().unwrap();
        members.iter().position(|member| member.address == home).unwrap().to_string()
    };
    keys.map(&mut place).collect()
}

#[test]
fn keys_are_where_the_real_clients_put_them() {
    let lines = include_str!("placements.txt").lines().filter(|line| !line.starts_with('#'));
    let mut checked = 0;
    for line in lines {
        let [client, hash, pool, expected] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        assert_eq!(places(pool, hash, keys()), expected, "{client} as {hash} on {pool}");
        checked += 1;
    }
    assert_eq!(checked, 22);
}

#[test]
fn gomemcache_and_xmemcached_take_a_bucket_for_each_unit_of_weight() {
    let pool = "a:1:1,b:1:2,c:1:4";
    let given = |keys: [&'static str; 3]| keys.into_iter().map(String::from);
    // Their CRC-32s are 0x06b9df6f, 0x98dd4acc and 0x352441c2: 0, 2 and 5 modulo 7.
    assert_eq!(places(pool, "gomemcache", given(["c", "d", "abc"])), "012");
    // Their hash codes are 98, 99 and 101.
    assert_eq!(places(pool, "xmemcached", given(["b", "c", "e"])), "012");
    assert_eq!(places("a,b,c", "xmemcached", keys()), places("a,b,c", "spymemcached", keys()));
}

#[test]
fn a_misspelt_hash_or_useless_weights_are_refused() {
    let run = |url| cachectl().arg(url).line("get k").run();
    run("memcached://a.invalid,b.invalid?hash=dali").fails(2, "`dalli`");
    run("memcached://a.invalid:1:2,b.invalid?hash=spymemcached").fails(2, "no weights");
}

struct Pool([Server; 3]);

impl Pool {
    fn start() -> Self {
        Self([(); 3].map(|()| Server::memcached()))
    }

    fn url(&self, query: &str) -> String {
        format!("memcached://{}{query}", self.0.each_ref().map(Server::address).join(","))
    }

    fn run(&self, query: &str, line: &str) -> Outcome {
        cachectl().arg(self.url(query)).line(line).run()
    }

    fn fill(&self, hash: &str, prefix: &str, count: usize) {
        let script: String = (0..count).map(|n| format!("set {prefix}{n} v\n")).collect();
        cachectl().arg(self.url(&format!("?hash={hash}"))).stdin(script).run().ok();
    }

    fn detected(&self, options: &str) -> Vec<Value> {
        let rows = self.run("", &format!("nodes --detect-hash --json {options}")).json();
        rows.as_array().unwrap().iter().map(|row| row["hash"].clone()).collect()
    }

    fn wrong_hash(&self, hash: &str) -> Option<Value> {
        let report = self.run(&format!("?hash={hash}"), "doctor --for 10ms --json");
        let report: Value = serde_json::from_slice(&report.stdout).unwrap();
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|found| found["kind"] == "wrong_hash")
            .cloned()
    }
}

#[test]
fn the_hash_is_detected_from_a_bounded_sample() {
    let mut pool = Pool::start();
    pool.run("", "nodes --detect-hash").fails(4, "too few keys");
    assert_eq!(pool.wrong_hash("ketama"), None);
    pool.fill("dalli", "k", 3000);
    let rows = pool.run("", "nodes --detect-hash --json").json();
    assert_eq!(rows, serde_json::json!([{"hash": "dalli", "in_place": 1500, "sampled": 1500}]));
    assert_eq!(pool.wrong_hash("dalli"), None);
    let finding = pool.wrong_hash("ketama").unwrap();
    assert_eq!(finding["severity"], "critical");
    assert!(finding["message"].as_str().unwrap().ends_with("Use ?hash=dalli."), "{finding}");

    pool.0[0].run("nodes --detect-hash").fails(2, "one server");
    Server::redis().run("nodes --detect-hash").fails(2, "memcached pool");
    pool.0[1].kill();
    pool.run("", "nodes --detect-hash").fails(4, &pool.0[1].address());
}

#[test]
fn applications_that_share_a_pool_are_told_apart_by_prefix() {
    let pool = Pool::start();
    pool.fill("spymemcached", "java:", 300);
    pool.fill("php-memcache", "php:", 300);
    pool.run("", "nodes --detect-hash").fails(1, "No hash fits");
    assert_eq!(pool.wrong_hash("php-memcache").unwrap()["severity"], "warning");
    assert_eq!(pool.detected("--prefix java:"), ["spymemcached", "xmemcached"]);
    assert_eq!(pool.detected("--prefix php:"), ["php-memcache"]);
}
