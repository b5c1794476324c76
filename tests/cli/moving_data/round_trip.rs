//! Random data of every type survives export, import and transfer, and diff agrees.

use std::fmt::Write;

use cachectl::syntax::quote;
use fastrand::Rng;

use super::{assert_equal, counted, fill, number};
use crate::support::{Cluster, Server};

/// A script that makes keys, and one that shows all of their content in a fixed order.
struct Sample {
    random: Rng,
    writes: String,
    reads: String,
    keys: Vec<String>,
}

impl Sample {
    fn new(seed: u64) -> Self {
        let random = Rng::with_seed(seed);
        Self { random, writes: String::new(), reads: String::new(), keys: Vec::new() }
    }

    fn bytes(&mut self) -> Vec<u8> {
        const PIECES: &[&str] =
            &["a", "7", " ", "\r\n", "\"", "\\", "{", "}", "é", "\u{2028}", "\0"];
        let length = self.random.usize(..12);
        match self.random.u8(..3) {
            0 => (0..length).map(|_| self.random.u8(..)).collect(),
            _ => (0..length)
                .flat_map(|_| PIECES[self.random.usize(..PIECES.len())].bytes())
                .collect(),
        }
    }

    fn word(&mut self) -> String {
        quote(&self.bytes())
    }

    fn unique(&mut self, number: usize) -> String {
        quote(&[self.bytes(), format!("#{number}").into()].concat())
    }

    fn add_string(&mut self, key: &str, options: &str) {
        let repeats = if self.random.u8(..8) == 0 { 2000 } else { 1 };
        let value = quote(&self.bytes().repeat(repeats));
        writeln!(self.writes, "set {key} {value} {options}").unwrap();
        writeln!(self.reads, "get {key}").unwrap();
    }

    fn add_collection(&mut self, key: &str, kind: usize, length: usize, has_field_ttls: bool) {
        for index in 0..length {
            let (name, value) = (self.unique(index), self.word());
            let score = match f64::from_bits(self.random.u64(..)) {
                score if score.is_nan() || index == 3 => f64::INFINITY,
                score => score,
            };
            let id = format!("{}-{}", index + 1, self.random.u64(..));
            let (write, read) = match kind {
                0 => (format!("hset {key} {name} {value}"), format!("hget {key} {name}")),
                1 => (format!("rpush {key} {value}"), format!("lindex {key} {index}")),
                2 => (format!("sadd {key} {name}"), format!("sismember {key} {name}")),
                3 => (format!("zadd {key} {score:e} {name}"), format!("zscore {key} {name}")),
                _ => (format!("xadd {key} {id} {name} {value}"), format!("xrange {key} {id} {id}")),
            };
            writeln!(self.writes, "call {write}").unwrap();
            writeln!(self.reads, "call {read}").unwrap();
            if kind == 0 && has_field_ttls && self.random.bool() {
                writeln!(self.writes, "call hexpire {key} {} fields 1 {name}", 5000 + index)
                    .unwrap();
            }
        }
        let count = ["hlen", "llen", "scard", "zcard", "xlen"][kind];
        writeln!(self.reads, "{count} {key}").unwrap();
        for _ in 0..if kind == 4 { self.random.u8(..3) } else { 0 } {
            let (group, consumer) = (self.unique(self.writes.len()), self.unique(0));
            let taken = self.random.usize(1..=length);
            writeln!(self.writes, "call xgroup create {key} {group} 0").unwrap();
            writeln!(
                self.writes,
                "call xreadgroup group {group} {consumer} count {taken} streams {key} >"
            )
            .unwrap();
            writeln!(self.reads, "call xpending {key} {group}").unwrap();
        }
    }

    fn of_every_type(seed: u64, has_field_ttls: bool) -> Self {
        let mut sample = Self::new(seed);
        for index in 0..90 {
            let key = sample.unique(index);
            let length = if index < 5 { 2300 } else { sample.random.usize(1..20) };
            match index % 6 {
                5 => sample.add_string(&key, ""),
                kind => sample.add_collection(&key, kind, length, has_field_ttls),
            }
            if sample.random.bool() {
                writeln!(sample.writes, "expire {key} {}", sample.random.u32(1000..)).unwrap();
            }
            sample.keys.push(key);
        }
        sample
    }

    #[track_caller]
    fn assert_copied(&self, source: &Server, copy: &Server) {
        let content =
            |server: &Server| server.cachectl().arg("--json").stdin(&*self.reads).run().ok();
        assert!(content(source) == content(copy));
        let ttls = |server: &Server| {
            let script: String = self.keys.iter().map(|key| format!("ttl {key}\n")).collect();
            Vec::from_iter(
                server.script(script).ok().lines().map(|ttl| ttl.parse::<i64>().unwrap()),
            )
        };
        assert!(ttls(source).iter().zip(ttls(copy)).all(|(ttl, copied)| ttl.abs_diff(copied) < 60));
        assert_equal(source, copy);
    }
}

#[test]
fn every_redis_type_survives_an_archive() {
    for (seed, name) in [(1, "a.jsonl"), (2, "a.jsonl.gz"), (3, "a.jsonl.zst")] {
        let (source, copy) = (Server::redis(), Server::redis());
        let sample = Sample::of_every_type(seed, source.has_command("hexpire"));
        source.script(&*sample.writes).ok();
        let file = source.path(name).display().to_string();
        assert_eq!(counted(&source.run(&format!("export {file}")), "exported"), 90);
        assert_eq!(source.run(&format!("diff {file}")).ok(), "");
        assert_eq!(counted(&copy.run(&format!("import {file}")), "restored"), 90);
        sample.assert_copied(&source, &copy);
        assert_eq!(counted(&copy.run(&format!("import {file}")), "existing"), 90);
        assert_eq!(counted(&copy.run(&format!("import {file} --replace")), "restored"), 90);
        sample.assert_copied(&source, &copy);
        assert_eq!(number(&copy, "dbsize"), 90);
    }
}

#[test]
fn every_redis_type_passes_through_a_cluster() {
    let (source, cluster, copy) = (Server::redis(), Cluster::start(), Server::redis());
    let sample = Sample::of_every_type(4, source.has_command("hexpire"));
    source.script(&*sample.writes).ok();
    source.run(&format!("transfer {}", cluster.seed().url())).ok();
    assert_eq!(number(cluster.seed(), "dbsize"), 90);
    cluster.nodes[1].run(&format!("transfer {}", copy.url())).ok();
    sample.assert_copied(&source, &copy);

    let archive = source.run("export -").stdout;
    for prefix in ["app:", "{", "}", "{tag}"] {
        let confined = || cluster.seed().cachectl().arg("--prefix").arg(prefix);
        confined().line("import - --replace").stdin(&*archive).run().ok();
    }
    let confined = cluster.seed().cachectl().line("--prefix app: diff -").stdin(archive).run();
    assert_eq!(confined.ok(), "");
    assert_eq!(number(cluster.seed(), "dbsize"), 5 * 90);
    let same = cluster.seed().run(&format!("transfer {}", cluster.nodes[2].url()));
    same.fails(2, "same server");
}

#[test]
fn a_user_without_scripts_or_memory_usage_still_moves_every_type() {
    let [source, copy] = [(); 2].map(|()| Server::redis());
    let sample = Sample::of_every_type(5, source.has_command("hexpire"));
    source.script(&*sample.writes).ok();
    source.raw("acl setuser plain on nopass ~* +@read -memory\r\n");
    copy.raw("acl setuser plain on nopass ~* +@read +@write -@dangerous\r\n");
    let [from, to] = [&source, &copy].map(|server| format!("redis://plain:x@{}", server.address()));
    for options in ["", "--replace"] {
        let outcome =
            crate::support::cachectl().line(&format!("{from} transfer {to} {options}")).run();
        assert_eq!(counted(&outcome, "copied"), 90);
    }
    sample.assert_copied(&source, &copy);
    assert_eq!(number(&copy, "dbsize"), 90);
}

#[test]
fn memcached_items_keep_their_bytes_flags_and_long_expiries() {
    let (source, copy, mut sample) = (Server::memcached(), Server::memcached(), Sample::new(6));
    for index in 0..300 {
        let key = match index {
            0 => quote(&[1; 250]),
            1 => "é".repeat(125),
            _ => sample.unique(index),
        };
        let (flags, ttl) = (sample.random.u32(..), ["0", "1h", "45d"][index % 3]);
        sample.add_string(&key, &format!("--flags {flags} --ttl {ttl}"));
        sample.keys.extend((index > 0).then_some(key));
    }
    source.script(&*sample.writes).ok();
    source.run("set last v --flags 4294967295").ok();
    assert_eq!(counted(&super::import(&copy, "", source.run("export -").stdout), "restored"), 301);
    sample.assert_copied(&source, &copy);
    assert_eq!(copy.raw("get last\r\n"), "VALUE last 4294967295 1\r\nv\r\nEND\r\n");
}

#[test]
fn streams_keep_their_ends_groups_and_deliveries() {
    let (source, copy) = (Server::redis(), Server::redis());
    fill(&source, 2500, "xadd trimmed 1-#1 n #");
    source
        .script(
            "xgroup create trimmed g 0\nxreadgroup group g c count 2400 streams trimmed >\n\
             xtrim trimmed maxlen 200\nxgroup createconsumer trimmed g idle\n\
             xclaim trimmed g d 0 1-23991 retrycount 7 idle 600000 justid\n\
             xadd emptied 5-5 a b\nxdel emptied 5-5\n\
             xgroup create unused g $ mkstream\nxgroup destroy unused g\n",
        )
        .ok();
    if source.has_command("xnack") {
        source.run("call xnack trimmed g fail ids 1 1-23981").ok();
    }
    source.run(&format!("transfer {}", copy.url())).ok();
    let reads =
        "xpending trimmed g\nxinfo groups trimmed\nxlen trimmed\ntype unused\nxlen emptied\n";
    assert_eq!(copy.script(reads).ok(), source.script(reads).ok());
    copy.run("xadd emptied 5-5 a b").fails(3, "equal or smaller");
    assert!(copy.raw("xpending trimmed g idle 500000 - + 9 d\r\n").ends_with(":7\r\n"));
    assert!(copy.raw("xinfo consumers trimmed g\r\n").contains("idle\r\n$7\r\npending"));
    assert_equal(&source, &copy);
}

#[test]
fn an_unknown_type_travels_as_a_dump() {
    let (source, copy) = (Server::redis(), Server::redis());
    let added = source.run("call vadd points values 2 1 1 a");
    if !source.has_command("VADD") {
        return assert!(added.stderr.contains("unknown command"), "{added:?}");
    }
    let archive = source.run("export -").ok();
    assert!(archive.contains(r#""type":"vectorset","dump":"#), "{archive}");
    super::import(&copy, "", archive).ok();
    assert_eq!(number(&copy, "call vcard points"), 1);
}
