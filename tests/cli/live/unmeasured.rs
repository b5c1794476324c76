//! Servers that give no statistics, and replies whose sizes cannot be asked for.

use super::{as_user, lua};
use crate::support::{Mischief, Proxy, Server};

/// Holds so many strings of 1 kB, and a hash.
fn source(strings: usize) -> Server {
    let server = Server::redis();
    let script = format!("for n = 1, {strings} do redis.call('set', n, ('v'):rep(1000)) end");
    lua(&server, &script);
    server.raw("hset h f v\r\n");
    server
}

/// A destination, and the URL of a user who is denied these commands.
fn destination(maxmemory: &str, denied: &str) -> (Server, String) {
    let options = ["--maxmemory", maxmemory, "--maxmemory-policy", "allkeys-lru"];
    let server = Server::redis_with(&options);
    server.raw(format!("acl setuser writer on nopass ~* +@all {denied}\r\n"));
    let url = format!("redis://writer:x@{}", server.address());
    (server, url)
}

#[test]
fn evictions_are_found_without_statistics() {
    let source = source(8000);
    for denied in ["-info", "-info -exists"] {
        let (_server, url) = destination("4mb", denied);
        source.run(&format!("transfer {url}")).fails(4, "the destination seems full");
        source.run(&format!("transfer {url} --allow-eviction")).fails(0, "no statistics");
    }
}

#[test]
fn a_destination_with_room_needs_no_statistics() {
    let source = source(2000);
    source.raw("set brief v px 300\r\n");
    for denied in ["-info", "-info -exists"] {
        let (server, url) = destination("100mb", denied);
        source.run(&format!("transfer {url}")).fails(0, "no statistics");
        assert_eq!(server.run("keys [0-9h]* --count").ok(), "2001\n");
    }
}

#[test]
fn a_copy_that_cannot_be_checked_is_not_called_complete() {
    let (_server, url) = destination("100mb", "-info -exists -get");
    source(1).run(&format!("transfer {url}")).fails(4, "cannot check the destination");
}

#[test]
fn replies_of_unknown_size_are_pipelined_only_without_a_memory_limit() {
    let server = super::server_with(&[]);
    lua(&server, "for n = 1, 400 do redis.call('rpush', 'l', ('v'):rep(100)) end");
    let round_trips = |user, line: &str| {
        let proxy = Proxy::start(&server, Mischief::None);
        let address = proxy.url().replace("redis://", "");
        let run = as_user(user, &address).stdin(format!("400 {line}\n")).run();
        assert_eq!(run.ok().lines().count(), 400);
        proxy.round_trips()
    };
    for line in ["eval \"return 1\" 0", "lindex l 0"] {
        server.raw("config set maxmemory 0\r\n");
        assert!(round_trips("default", line) < 100, "{line}");
        server.raw("config set maxmemory 100mb\r\n");
        assert!(round_trips("default", line) >= 400, "{line}");
    }
}
