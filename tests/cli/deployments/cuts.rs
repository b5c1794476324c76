//! Connections cut at every stage of a request: a write is never sent twice, nor passed off as done.

use super::{held, lines};
use crate::support::{Cluster, Mischief, Outcome, Proxy, Server, cachectl, wait_until};

/// Cuts one byte later each time, until the whole of an `incr` gets through.
fn cut_at_every_byte(server: &Server, run: impl Fn(&Proxy) -> Outcome) {
    for cut in [Mischief::CutRequestsAfter, Mischief::CutRepliesAfter] {
        for bytes in 0.. {
            server.run("set a 0").ok();
            let outcome = run(&Proxy::start(server, cut(bytes)));
            let count = server.run("get a").ok();
            if outcome.code == 0 {
                assert_eq!((count.as_str(), outcome.text().as_str()), ("1", "1\n"));
                break;
            }
            assert_eq!(outcome.exits(4), "", "after {bytes} bytes");
            assert!(!outcome.stderr.contains("proxy"), "after {bytes} bytes: {outcome:?}");
            let admits_doubt = outcome.stderr.contains("outcome of this write is unknown");
            assert!(count == "0" || count == "1" && admits_doubt, "{count} after {outcome:?}");
        }
    }
}

#[test]
fn with_a_login() {
    let server = Server::redis();
    server.raw("acl setuser u on >p ~* +@all\r\n");
    cut_at_every_byte(&server, |proxy| proxy.cachectl().line("--user u -a p incr a").run());
}

#[test]
fn in_a_pool() {
    let (server, other) = (Server::memcached(), Server::memcached());
    cut_at_every_byte(&server, |proxy| {
        cachectl().arg(format!("{},{}", proxy.url(), other.address())).line("incr a").run()
    });
}

#[test]
fn on_the_way_to_a_redirect() {
    let cluster = Cluster::start();
    let owner = &cluster.nodes[2];
    for bytes in 0..32 {
        for cut in [Mischief::CutRequestsAfter, Mischief::CutRepliesAfter] {
            owner.raw("set a 0\r\n");
            let outcome = Proxy::start(cluster.seed(), cut(bytes)).cachectl().line("incr a").run();
            let expected = if outcome.code == 0 { "1" } else { "0" };
            assert!([0, 4].contains(&outcome.code), "{outcome:?}");
            assert_eq!(held(owner, "a").unwrap(), expected);
        }
    }
}

#[test]
fn on_one_node_of_a_cluster_under_a_script() {
    let cluster = Cluster::start();
    let mut script = cluster.seed().cachectl().spawn();
    script.send(&lines(300, |n| format!("incr {{a}}{n}")));
    script.send("echo flowing\n");
    script.wait_for("flowing");
    // The node takes the writes in and holds them, so that they are in flight when it hangs up.
    cluster.nodes[2].raw("client pause 60000 write\r\n");
    script.send("incr {a}0\nincr b\nincr {a}1\n");
    wait_until("the write is held", || {
        cluster.nodes[2].raw("info clients\r\n").contains("blocked_clients:1")
    });
    cluster.nodes[2].raw("client kill type normal\r\nclient unpause\r\n");
    script.wait_for("outcome of this write is unknown");
    script.send("incr {a}0\nincr b\n");
    assert!(script.finish().exits(4).ends_with("(error)\n1\n(error)\n(error)\n2\n"));
    assert_eq!(held(&cluster.nodes[2], "{a}0").unwrap(), "1");
}
