//! Mocks of ElastiCache and of newer memcached, made by changing what passes to a real server.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::json;

use crate::support::{Cachectl, Server, cachectl};

enum Change {
    None,
    /// The server gets this line in its place.
    Rewrite(String),
    /// The mock answers by itself.
    Answer(String),
}

/// Returns the mock's address.
fn mock(server: &Server, change: impl Fn(&[&str]) -> Change + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, upstream) = (listener.local_addr().unwrap().to_string(), server.address());
    let relay = Arc::new(move |client: TcpStream| -> io::Result<()> {
        let server = TcpStream::connect(&upstream)?;
        let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
        thread::spawn(move || io::copy(&mut from, &mut to));
        for line in BufReader::new(&client).lines() {
            let line = line?;
            match change(&line.split(' ').collect::<Vec<_>>()) {
                Change::None => (&server).write_all((line + "\r\n").as_bytes())?,
                Change::Rewrite(line) => (&server).write_all((line + "\r\n").as_bytes())?,
                Change::Answer(reply) => (&client).write_all(reply.as_bytes())?,
            }
        }
        server.shutdown(Shutdown::Both)
    });
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let relay = relay.clone();
            thread::spawn(move || relay(client));
        }
    });
    address
}

fn at(address: &str) -> Cachectl {
    cachectl().arg(format!("memcached://{address}"))
}

/// The endpoint's host name is mapped to `address`, and is never resolved.
fn through_endpoint(address: &str, query: &str) -> Cachectl {
    at(&format!("shop.abc123.cfg.use1.invalid{query}"))
        .line(&format!("--map-address shop.abc123.cfg.use1.invalid={address}"))
}

#[test]
fn a_configuration_endpoint_is_the_whole_pool() {
    let nodes = [(); 3].map(|()| Server::memcached());
    let entries = nodes.each_ref().map(|node| format!("|127.0.0.1|{}", node.port));
    let listed = Arc::new(Mutex::new(entries[..2].join(" ")));
    let current = listed.clone();
    let endpoint = mock(&nodes[0], move |words| match words {
        ["config", "get", "cluster"] => {
            let body = format!("12\n{}\n", current.lock().unwrap());
            Change::Answer(format!("CONFIG cluster 0 {}\r\n{body}\r\nEND\r\n", body.len()))
        }
        _ => Change::None,
    });
    let run = |line: &str| through_endpoint(&endpoint, "").line(line).run();
    run("set k v").fails(2, "?hash=");
    let script: String = (0..100).map(|n| format!("set k{n} v\n")).collect();
    through_endpoint(&endpoint, "?hash=spymemcached-ketama").stdin(script).run().ok();
    assert_ne!(nodes[1].run("keys --count").ok(), "100\n");
    assert_eq!(run("keys --count").ok(), "100\n");
    assert_eq!(run("get k7").ok(), "v");
    assert_eq!(run("nodes --json").json().as_array().unwrap().len(), 2);
    assert!(run("nodes --detect-hash").ok().contains("spymemcached-ketama"));
    run(&format!("set extra v --node {}", nodes[1].address())).ok();

    let mut session = through_endpoint(&endpoint, "").spawn();
    session.send("keys --count\n");
    session.wait_for("101");
    nodes[2].run("set added v").ok();
    *listed.lock().unwrap() = entries.join(" ");
    session.send("keys --count\n");
    assert_eq!(session.finish().ok(), "101\n102\n");

    *listed.lock().unwrap() = format!("node.invalid|127.0.0.1|{} {}", nodes[0].port, entries[1]);
    let named = through_endpoint(&endpoint, "?hash=spymemcached-ketama")
        .line("--map-address node.invalid=127.0.0.1 nodes --json");
    assert_eq!(named.run().json()[0]["node"], format!("node.invalid:{}", nodes[0].port));
    for broken in ["", "a|b", "||1", "a||port"] {
        *listed.lock().unwrap() = broken.into();
        run("keys").exits(4);
    }
}

#[test]
fn an_ordinary_server_with_such_a_name_is_one_node() {
    let server = Server::memcached();
    through_endpoint(&server.address(), "").line("set k v").run().ok();
    assert_eq!(server.run("get k").ok(), "v");
}

#[test]
fn a_serverless_cache_lacks_me_and_the_sections_of_stats() {
    let server = Server::memcached();
    let address = mock(&server, |words| match words {
        ["me" | "lru_crawler" | "watch", ..] | ["stats", _] => {
            Change::Rewrite("unsupported".into())
        }
        _ => Change::None,
    });
    let script = "exists k\nset k 1\nexists k absent\nincr k\nset 'a b' v\nexists 'a b'\ndelete k\nexists k\n";
    assert_eq!(at(&address).stdin(script).run().text(), "0\nOK\n1\n2\nOK\n1\n1\n0\n");
    let run = |line| at(&address).line(line).run();
    for line in
        ["set k v --ttl 45d", "exists k", "ttl k", "inspect k", "locate k", "stats", "nodes"]
    {
        run(line).ok();
    }
    assert_eq!(run("doctor --for 10ms --json").json()["status"], "incomplete");
    run("keys").fails(4, "serverless");
}

#[test]
fn memcached_1_6_40_misses_base64_keys_with_me_and_logs_deletions_with_no_client() {
    let server = Server::memcached();
    let address = mock(&server, |words| match words {
        ["me", key, "b"] => Change::Rewrite(format!("me {key}")),
        ["watch", ..] => Change::Answer(
            "OK\r\n\
             ts=1700000000.1 gid=1 type=item_get key=a status=found clsid=1 cfd=24 size=1\n\
             ts=1700000000.2 gid=2 type=deleted key=a cmd=delete clsid=1 size=1\n\
             ts=1700000000.3 gid=3 type=item_get key=last status=found clsid=1 cfd=25 size=1\n"
                .into(),
        ),
        _ => Change::None,
    });
    server.run("set 'a b' v").ok();
    assert_eq!(at(&address).line("exists 'a b'").run().ok(), "1\n");
    let monitor = at(&address).line("monitor --json").spawn();
    monitor.wait_for("last");
    monitor.signal(rustix::process::Signal::INT);
    let entry = |line: &str| {
        let entry: serde_json::Value = line.parse().unwrap();
        json!([entry["command"], entry["client"]])
    };
    let entries: Vec<_> = monitor.finish().text().lines().map(entry).collect();
    assert_eq!(entries, [json!(["delete a", "fd 24"]), json!(["get last", "fd 25"])]);
}
