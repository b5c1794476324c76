//! Reading batches of named keys through the library, with no scan.

use std::sync::mpsc;

use cachectl::backend::Client;
use cachectl::backend::records::{Batcher, KeyReader};
use cachectl::model::Kind;
use cachectl::target::{Address, PoolMember, Servers, Target};

use crate::support::{Cluster, Server, both};

fn address(server: &Server) -> Address {
    Address::Tcp { host: "127.0.0.1".into(), port: server.port }
}

fn reader_of(kind: Kind, servers: Servers) -> KeyReader {
    Client::open(Target { prefix: "app:".into(), ..Target::new(kind, servers) })
        .key_reader()
        .unwrap()
}

fn reader(server: &Server) -> KeyReader {
    let kind = if server.is_redis() { Kind::Redis } else { Kind::Memcached };
    reader_of(kind, Servers::Seed(address(server)))
}

/// The keys that were read, left out and absent, each sorted and joined by spaces.
fn read(reader: &mut KeyReader, keys: &str) -> [String; 3] {
    let (sender, batches) = mpsc::channel();
    let mut out = Batcher::new(1000, move |batch| {
        sender.send(batch).unwrap();
        Ok(())
    });
    let absent = reader.read(keys.split(' ').map(Vec::from).collect(), &mut out).unwrap();
    let (mut found, mut left_out) = (Vec::new(), Vec::new());
    for batch in batches.try_iter() {
        found.extend(batch.records.into_iter().filter(|r| r.completes_key()).map(|r| r.key));
        left_out.extend(batch.left_out.into_iter().map(|left| left.key));
    }
    [found, left_out, absent].map(|mut keys| {
        keys.sort();
        String::from_utf8(keys.join(&b' ')).unwrap()
    })
}

#[test]
fn later_batches_see_changes_and_use_the_same_connections() {
    for server in both() {
        let connections = || {
            let statistics =
                server.raw(if server.is_redis() { "info stats\r\n" } else { "stats\r\n" });
            let line = statistics.lines().find(|line| line.contains("total_connections")).unwrap();
            line.rsplit([':', ' ']).next().unwrap().parse::<u32>().unwrap()
        };
        server.script("set app:a 1\nset app:b 2\nset c 3").ok();
        let mut reader = reader(&server);
        assert_eq!(read(&mut reader, "a c"), ["a", "", "c"]);
        server.script("delete app:a\nset app:c 3").ok();
        let before = connections();
        assert_eq!(read(&mut reader, "a b c"), ["b c", "", "a"]);
        assert_eq!(connections(), before + 1);
    }
}

#[test]
fn keys_are_found_on_both_sides_of_a_migrating_slot() {
    let cluster = Cluster::start();
    let long: String = (0..5000).map(|item| format!(" {item}")).collect();
    let script =
        format!("set app:{{b}}1 v\nhset app:{{b}}2 f v\nrpush app:{{b}}3 {long}\nset app:{{b}}4 v");
    cluster.seed().script(script).ok();
    let mut reader = reader(cluster.seed());
    let mut assert_all_found = || {
        let keys = read(&mut reader, "{b}1 {b}2 {b}3 {b}4 {b}5");
        assert_eq!(keys, ["{b}1 {b}2 {b}3 {b}4", "", "{b}5"]);
    };
    assert_all_found();
    let migration = cluster.migration("{b}", 0, 1);
    (1..=3).for_each(|number| migration.move_key(&format!("app:{{b}}{number}")));
    assert_all_found();
    migration.finish();
    assert_all_found();
}

#[test]
fn a_pool_without_a_hash_is_asked_on_every_node() {
    let nodes = [Server::memcached(), Server::memcached()];
    nodes[0].script("set app:same 1\nset app:differs 1").ok();
    nodes[1].script("set app:same 1\nset app:differs 2\nset app:second 1").ok();
    let members = nodes.iter().map(|node| PoolMember { address: address(node), weight: 1 });
    let pool = Servers::Pool { members: members.collect(), placement: None };
    let mut reader = reader_of(Kind::Memcached, pool);
    assert_eq!(read(&mut reader, "same differs second none"), ["same second", "differs", "none"]);
}
