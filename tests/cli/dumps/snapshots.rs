//! `--snapshot` and `export FILE.rdb`.

use super::{AT_ONCE, each, on, server_with_every_type, sorted};
use crate::support::{Cluster, Server};

fn statistic(server: &Server, name: &str) -> String {
    let info = server.raw("info stats\r\n");
    info.lines().find_map(|line| line.strip_prefix(name)).unwrap().into()
}

#[test]
fn a_snapshot_has_every_key_and_counts_no_hit() {
    for diskless in ["yes", "no"] {
        let server =
            server_with_every_type(&[AT_ONCE, &["--repl-diskless-sync", diskless]].concat());
        let (copy, keys) = (Server::redis_with(AT_ONCE), server.run("keys").ok());
        let hits = statistic(&server, "keyspace_hits:");
        assert_eq!(sorted(&server.run("keys --snapshot").ok()), sorted(&keys));
        assert_eq!(server.run("analyze --snapshot --json").json()["keys"], keys.lines().count());
        server.run("export saved.jsonl --snapshot").ok();
        server.run(&format!("transfer {} --snapshot", copy.url())).ok();
        assert_eq!(server.run(&format!("diff {} --snapshot", copy.url())).ok(), "");
        assert_eq!(server.run("export saved.rdb --json").json()["exported"], keys.lines().count());
        assert_eq!(statistic(&server, "keyspace_hits:"), hits);
        assert_eq!(statistic(&server, "sync_full:"), "6");
        for file in ["saved.jsonl", "saved.rdb"] {
            assert_eq!(server.run(&format!("diff {file}")).ok(), "");
        }
    }
}

#[test]
fn a_server_loads_the_saved_dump_which_has_all_databases() {
    let server = Server::redis_with(AT_ONCE);
    server.script("set a 1\nselect 4\nset b 2").ok();
    server.run("export all.rdb").ok();
    let folder = server.path("");
    let loaded =
        Server::redis_with(&["--dir", folder.to_str().unwrap(), "--dbfilename", "all.rdb"]);
    crate::support::wait_until("it has loaded", || loaded.run("get a").code == 0);
    assert_eq!(loaded.run("-n 4 get b").ok().trim(), "2");

    server.run("export all.jsonl --snapshot --all-databases").ok();
    assert_eq!(statistic(&server, "sync_full:"), "2");
    assert_eq!(on(&server.path("all.jsonl")).line("diff all.rdb --all-databases").run().ok(), "");
    server.run("export some.rdb --match 'a*'").fails(2, "every key");
    server.run("--prefix a export some.rdb").fails(2, "prefix");
}

#[test]
fn a_snapshot_covers_every_primary() {
    let cluster = Cluster::start_with(AT_ONCE);
    let seed = cluster.seed();
    seed.script(each(300, "set k# v#\n")).ok();
    assert_eq!(seed.run("keys --snapshot --count").ok().trim(), "300");
    assert_eq!(sorted(&seed.run("--prefix k29 keys '?' --snapshot").ok()).concat(), "0123456789");
    seed.run("export all.rdb").fails(2, "cluster");
}

#[test]
fn a_denied_snapshot_is_incomplete_and_memcached_has_none() {
    let server = Server::redis();
    assert_eq!(server.raw("acl setuser default -sync -psync -replconf\r\n"), "+OK\r\n");
    for line in ["keys --snapshot", "export a.jsonl --snapshot", "export a.rdb"] {
        server.run(line).fails(4, "denies SYNC");
    }
    assert!(!server.path("a.rdb").exists());
    for line in ["keys --snapshot", "export a.rdb"] {
        Server::memcached().run(line).fails(2, "Redis or Valkey");
    }
}

#[test]
fn a_search_with_a_filter_takes_one_snapshot() {
    let server = Server::redis_with(AT_ONCE);
    server.script("set p:zero x\nselect 2\nset p:a x\nset p:b x --ttl 1h\nset c x").ok();
    assert_eq!(server.run("-n 2 --prefix p: grep x -l --no-ttl --snapshot").ok(), "a\n");
    assert_eq!(statistic(&server, "sync_full:"), "1");
}
