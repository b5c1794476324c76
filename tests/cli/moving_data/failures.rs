//! A key arrives whole or not at all, whatever stops the job or changes under it.

use std::fs;

use rustix::process::Signal;

use super::{HEADER, assert_equal, counted, fill, import, number};
use crate::support::{Mischief, Proxy, Running, Server, wait_until};

const LAST_PART: &str = "{\"key\":\"big\",\"type\":\"list\",\"part\":1,\"items\":[\"b\"]}\n";

/// An import that waits for the second part of `big`, and the name of that key's staging key.
fn half_way(server: &Server) -> (Running, String) {
    let mut running = server.cachectl().line("import -").spawn();
    running.send(&format!(
        "{HEADER}\n{{\"key\":\"a\",\"type\":\"string\",\"value\":\"1\"}}\n\
         {{\"key\":\"big\",\"type\":\"list\",\"more\":true,\"items\":[\"a\"]}}\n"
    ));
    wait_until("the staging key is there", || {
        server.raw("info keyspace\r\n").contains("keys=2,expires=1")
    });
    let staging = server.raw("keys big*\r\n").lines().last().unwrap().into();
    (running, staging)
}

#[test]
fn a_signal_leaves_no_part_of_a_key() {
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let server = Server::redis();
        let (running, _) = half_way(&server);
        running.signal(signal);
        wait_until("the staging key is gone", || server.raw("dbsize\r\n") == ":1\r\n");
        running.finish().fails(code, if code == 130 { "restored 1 key before that" } else { "" });
    }
}

#[test]
fn a_staging_key_expires_and_is_never_exported() {
    let server = Server::redis();
    let (running, staging) = half_way(&server);
    drop(running);
    assert!((1..=600).contains(&number(&server, &format!("ttl {staging}"))));
    assert_eq!(counted(&server.run("export a.jsonl"), "exported"), 1);
}

#[test]
fn a_key_that_appears_meanwhile_is_left_alone() {
    let server = Server::redis();
    let (mut running, _) = half_way(&server);
    server.run("set big theirs").ok();
    running.send(&format!("{LAST_PART}{{\"end\":true}}"));
    assert_eq!(counted(&running.finish(), "existing"), 1);
    assert_eq!(server.script("get big\ndbsize").ok(), "theirs\n2\n");
}

#[test]
fn an_evicted_staging_key_does_not_become_a_short_key() {
    let server = Server::redis();
    let (mut running, staging) = half_way(&server);
    server.run(&format!("delete {staging}")).ok();
    running.send(&format!("{LAST_PART}{{\"end\":true}}"));
    running.finish().fails(4, "left out big: the destination evicted it");
    assert_eq!(number(&server, "dbsize"), 1);
}

#[test]
fn after_a_lost_connection_a_second_run_finishes_the_job() {
    let source = Server::redis();
    fill(&source, 5000, "rpush big item-#");
    fill(&source, 20, "rpush small:# a b c");
    let saved = source.run("export -").stdout;
    for bytes in [3000, 20_000, 50_000] {
        let copy = Server::redis();
        let proxy = Proxy::start(&copy, Mischief::CutRequestsAfter(bytes));
        proxy.cachectl().line("import -").stdin(&*saved).run().fails(4, "restored");
        let missing = source.run(&format!("diff {}", copy.url())).exits(1);
        assert!(missing.lines().all(|row| row.contains("only-here")), "{missing}");
        import(&copy, "", &*saved).ok();
        assert_equal(&source, &copy);
        assert_eq!(number(&copy, "dbsize"), 21);
    }
}

#[test]
fn a_full_destination_stops_the_job() {
    let (source, copy) = (Server::redis(), Server::redis_with(&["--maxmemory", "1"]));
    for line in ["hset a b c", "set a b"] {
        source.run(line).ok();
        source.run(&format!("transfer {}", copy.url())).fails(3, "OOM");
    }
}

#[test]
fn an_export_that_loses_its_server_leaves_no_file() {
    let server = Server::redis();
    fill(&server, 3000, "set key:# value-#");
    fs::create_dir(server.path("out")).unwrap();
    let proxy = Proxy::start(&server, Mischief::CutRepliesAfter(30_000));
    proxy.cachectl().arg("export").arg(server.path("out/a.jsonl")).run().exits(4);
    assert_eq!(fs::read_dir(server.path("out")).unwrap().count(), 0);
}

#[test]
fn a_big_key_that_changes_while_it_is_read_is_read_again() {
    for (line, change) in [("rpush big item-#", "lpop big"), ("hset big field-# v", "del big")] {
        let (source, copy) = (Server::redis(), Server::redis());
        fill(&source, 12_000, line);
        let running = source.cachectl().line("export - --rate 4").spawn();
        running.wait_for("\"more\":true");
        running.signal(Signal::STOP);
        source.run(change).ok();
        running.signal(Signal::CONT);
        let saved = running.finish().ok();
        assert!(saved.contains("\"withdrawn\":true"));
        import(&copy, "", saved).ok();
        assert_equal(&source, &copy);
        assert_eq!(number(&copy, "dbsize"), number(&source, "dbsize"));
    }
}

#[test]
fn statistics_that_were_cut_off_are_not_taken_for_denied_ones() {
    let server = Server::redis();
    // Only the reply to INFO is this long.
    let proxy = Proxy::start(&server, Mischief::CutRepliesAfter(2000));
    let archive = format!(
        "{HEADER}{{\"key\":\"k\",\"type\":\"string\",\"value\":\"v\"}}\n{{\"end\":true}}\n"
    );
    let import = proxy.cachectl().line("import - --allow-eviction").stdin(archive);
    import.run().fails(4, "closed the connection");
    server.run("exists k").exits(1);
}
