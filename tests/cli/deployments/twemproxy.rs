//! The core verbs pass through twemproxy, and the others say that they cannot.

use std::fs;

use super::lines;
use crate::support::{Server, both, free_port};

/// A twemproxy in front of servers of one kind, each with its weight.
pub fn twemproxy(servers: &[(&Server, u16)], settings: &str) -> Server {
    let is_redis = servers[0].0.is_redis();
    let scheme = if is_redis { "redis" } else { "memcached" };
    Server::start(scheme, "nutcracker".into(), |command, port, folder| {
        let servers: Vec<_> = servers
            .iter()
            .map(|(server, weight)| format!("{}:{weight}", server.address()))
            .collect();
        let config = format!(
            "pool:\n  listen: 127.0.0.1:{port}\n  redis: {is_redis}\n  hash: md5\n  distribution: ketama\n  {settings}\n  servers:\n   - {}\n",
            servers.join("\n   - ")
        );
        fs::write(folder.join("pool.yml"), config).unwrap();
        let statistics = free_port().to_string();
        command.args(["-c", "pool.yml", "-a", "127.0.0.1", "-s", &statistics]);
    })
}

#[test]
fn the_core_verbs_pass() {
    for (one, two) in both().into_iter().zip(both()) {
        let proxy = twemproxy(&[(&one, 1), (&two, 1)], "");
        let steps = [
            ("set k 10 --ttl 45d", 0, "OK\n"),
            ("add k 1", 1, ""),
            ("replace k 100", 0, "OK\n"),
            ("replace absent 1", 1, ""),
            ("add other x", 0, "OK\n"),
            ("incr k", 0, "101\n"),
            ("incr k 9", 0, "110\n"),
            ("decr k 105", 0, "5\n"),
            ("decr k", 0, "4\n"),
            ("incr fresh --initial 7", 0, "7\n"),
            ("expire k 1h", 0, "1\n"),
            ("expire k 60d", 0, "1\n"),
            ("expire absent 1h", 1, "0\n"),
            ("get other fresh", 0, "other\tx\nfresh\t7\n"),
            ("expire other 0", 0, "1\n"),
            ("delete k other fresh", 0, "2\n"),
            ("get k", 1, ""),
            ("ping", 0, "PONG\n"),
        ];
        for (line, code, answer) in steps {
            assert_eq!(proxy.run(line).exits(code), answer, "{line} on {}", proxy.url());
        }
        let large = "x".repeat(200_000);
        proxy.cachectl().line("set large --file -").stdin(large.clone()).run().ok();
        assert!(proxy.run("get large").ok() == large);
        let script = lines(1000, |n| format!("set k{n} {n}\nincr k{n}\ndelete k{n} absent"));
        assert!(proxy.script(script).ok() == lines(1000, |n| format!("OK\n{}\n1", n + 1)));
    }
}

#[test]
fn what_it_cannot_pass_says_so() {
    for server in both() {
        let proxy = twemproxy(&[(&server, 1)], "");
        proxy.run("set k v").ok();
        let own = if server.is_redis() { ["dbsize", "info"] } else { ["ttl k", "exists k"] };
        for line in own.into_iter().chain(["keys", "stats", "flush --yes"]) {
            proxy.run(line).fails(4, "is a proxy");
        }
        assert_eq!(server.run("get k").ok(), "v");
        assert!(proxy.run("nodes").ok().contains(&proxy.address()));
    }
}

#[test]
fn a_server_that_is_down_behind_it_is_no_miss() {
    for mut server in both() {
        let proxy = twemproxy(&[(&server, 1)], "");
        server.kill();
        for line in ["get k", "set k v", "delete k"] {
            assert!(proxy.run(line).code >= 3, "{line}");
        }
    }
}

#[test]
fn its_own_login_works() {
    let server = Server::redis_with(&["--requirepass", "sesame"]);
    let proxy = twemproxy(&[(&server, 1)], "redis_auth: sesame");
    proxy.run("-a sesame set k v").ok();
    assert!(proxy.run("-a sesame locate k").ok().contains(&proxy.address()));
    proxy.run("get k").fails(4, "requires a login");
    proxy.run("-a wrong get k").fails(4, "cannot log in");
}
