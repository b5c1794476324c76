//! RESP3 holds for every connection of a session, once `-3` or `hello 3` has asked for it.

use crate::support::{Cluster, Server};

/// RESP2 has no type for a score, so it comes as a string.
const SCORE: &str = "call zscore z m\n";

#[test]
fn resp3_outlasts_the_connection() {
    let server = Server::redis();
    server.raw("zadd z 1.5 m\r\n");
    let connect = format!("connect {}\n", server.url());
    for (flags, first_line) in [("-3 --json", ""), ("--json", "hello 3\n")] {
        for reconnect in ["close\nconnect\n", "trace off\n", &connect] {
            let script = [first_line, reconnect, SCORE].concat();
            let output = server.cachectl().line(flags).stdin(script).run().ok();
            assert_eq!(output.lines().last(), Some("1.5"), "{flags} {reconnect}");
        }
        let mut session = server.cachectl().line(flags).spawn();
        session.send(&[first_line, "ping\n"].concat());
        session.wait_for("PONG");
        server.raw("client kill type normal\r\n");
        session.send(&format!("every 10ms 3 {SCORE}"));
        assert_eq!(session.finish().text().lines().last(), Some("1.5"));
    }
    for back in ["hello 2\n", "reset\n"] {
        let script = [back, "connect\n", SCORE].concat();
        let output = server.cachectl().line("-3 --json").stdin(script).run().ok();
        assert_eq!(output.lines().last(), Some(r#""1.5""#));
    }
}

#[test]
fn resp3_holds_on_every_node_and_leaves_tools_alone() {
    let cluster = Cluster::start();
    let keys = ["a", "b", "c", "d"];
    let script = keys.map(|key| format!("zadd {key} 1.5 m\ncall zscore {key} m\n")).concat();
    let run = || cluster.seed().cachectl().line("-3 --json");
    assert_eq!(run().stdin(script).run().ok(), "1\n1.5\n".repeat(keys.len()));
    assert_eq!(run().line("keys --count").run().ok(), "4\n");
}
