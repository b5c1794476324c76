//! Every command that wipes or swaps data asks first.

use crate::support::{Server, cachectl};

#[test]
fn what_destroys_data_is_not_sent_without_consent() {
    let (server, other) = (Server::redis(), Server::redis());
    server.run("set k v").ok();
    for line in [
        &format!("replicaof 127.0.0.1 {}", other.port),
        &format!("SLAVEOF 127.0.0.1 {}", other.port),
        "swapdb 0 1",
        "debug reload nosave",
        "debug flushall",
        "debug loadaof",
        "config set maxmemory 100kb",
        "config set hz 10 MAXMEMORY 1",
        "function flush",
        "function restore payload flush",
        "cluster reset hard",
        "cluster replicate 0123",
        "cluster flushslots",
        "cluster failover takeover",
        &format!("failover to 127.0.0.1 {} force timeout 10", other.port),
    ] {
        server.run(line).fails(2, "--yes");
        server.run(&format!("call {line}")).fails(2, "--yes");
        server.script(format!("multi\nset k changed\n{line}\nexec\n")).fails(2, "--yes");
        server.script(format!("ping\n{line}\nset k changed\n")).fails(2, "--yes");
    }
    assert_eq!(server.raw("get k\r\n"), "$1\r\nv\r\n");
}

#[test]
fn harmless_forms_do_not_ask_and_yes_may_come_last() {
    let server = Server::redis();
    server.script("set k v\nreplicaof no one\nconfig set maxmemory 1gb\nconfig set maxmemory-policy allkeys-lru\nconfig set maxmemory 0\n").ok();
    server.run("swapdb 0 1 --yes").ok();
    server.run("exists k").exits(1);
    server.run("--yes call swapdb 0 1").ok();
    server.run("config set maxmemory-policy noeviction").ok();
    server.run("config set maxmemory 1kb --yes").ok();
    server.run("config set maxmemory-policy allkeys-lru").fails(2, "evict");
    assert_eq!(server.run("get k").ok(), "v");
}

#[test]
fn a_memory_limit_asks_when_the_memory_in_use_cannot_be_read() {
    let server = Server::redis();
    server.raw("acl setuser admin on >word +config\r\n");
    let url = format!("redis://admin:word@{}", server.address());
    cachectl().arg(url).line("config set maxmemory 1gb").run().fails(2, "may be below");
}
