//! A bulk change touches a key only if it passes the filter at that moment.

use std::sync::Once;

use rustix::process::Signal;

use super::relay::{bulk_string, send, with_hook};
use super::{as_user, fill};
use crate::support::{Cluster, Server, both, cachectl, wait_until};

fn wait_until_idle(server: &Server, key: &str) {
    let listing = format!("keys {key} --idle 1s --ignore-saves");
    wait_until("the key is idle", || !server.run(&listing).text().is_empty());
}

#[test]
fn a_memcached_item_that_has_been_read_has_no_known_idle_time() {
    let server = Server::memcached();
    server.script("set read v\nset unread v\n").ok();
    wait_until_idle(&server, "unread");
    server.raw("get read\r\n");
    assert!(server.run("inspect read --json").json()["idle"].is_null());
    let sorted = server.run("keys --long --sort idle --reverse --json").json();
    assert!(sorted[0]["idle"].is_u64() && sorted[1]["idle"].is_null(), "{sorted}");
    let deleted = server.run("delete --match * --idle 1s --yes");
    deleted.fails(4, "left out 1 key with an unknown idle time");
    assert_eq!((deleted.text(), server.run("keys").ok()), ("1\n".into(), "read\n".into()));
}

#[test]
fn a_shared_integer_does_not_make_a_new_key_idle() {
    let server = Server::redis();
    server.raw("set old v\r\n");
    wait_until_idle(&server, "old");
    server.raw("set flag 1\r\n");
    let is_shared = server.raw("object refcount flag\r\n") != ":1\r\n";
    let deleted = server.run("delete --match * --idle 1s --yes");
    let (code, warning) = if is_shared { (4, "share one idle time") } else { (0, "") };
    deleted.fails(code, warning);
    assert_eq!(server.run("keys").ok(), "flag\n");
    assert_eq!(server.run("inspect flag --json").json()["idle"].is_null(), is_shared);
}

#[test]
fn a_key_that_is_read_during_a_background_save_is_kept() {
    let server = Server::redis_with(&["--rdb-key-save-delay", "60000000"]);
    server.raw("set busy v\r\n");
    // The child process would hold the connection of `raw` open.
    send(&server.address(), "bgsave");
    wait_until_idle(&server, "busy");
    server.raw("get busy\r\n");
    server.run("delete --match * --idle 1s --yes").fails(4, "background save");
    for line in [
        "keys",
        "keys --count",
        "keys --sort name",
        "delete --match * --dry-run",
        "grep v",
        "analyze",
    ] {
        server.run(&format!("{line} --idle 1s")).fails(4, "left out 1 key");
    }
    assert_eq!(server.run("delete --match * --idle 1s --ignore-saves --yes").ok(), "1\n");
    // This ends the child process too.
    server.raw("flushall\r\n");
}

#[test]
fn a_save_that_ended_before_the_idle_period_does_not_matter() {
    let server = Server::redis();
    server.raw("set old v\r\nbgsave\r\n");
    wait_until("the key is idle", || server.run("keys --idle 1s").text() == "old\n");
    assert_eq!(server.run("delete --match * --idle 1s --yes").ok(), "1\n");
}

#[test]
fn keys_that_are_rewritten_after_they_were_listed_are_kept() {
    for server in both() {
        fill(&server, "key:", 40);
        let count = || server.run("keys --count").ok().trim().parse::<u32>().unwrap();
        let running = server.cachectl().line("delete --match * --no-ttl --rate 20 --yes").spawn();
        wait_until("it has begun", || count() < 40);
        running.signal(Signal::STOP);
        server
            .script((1..=40).map(|n| format!("set key:{n} v --ttl 1h\n")).collect::<String>())
            .ok();
        running.signal(Signal::CONT);
        running.finish().ok();
        // One change may have been on its way.
        assert!(count() >= 39, "{}", count());
    }
}

#[test]
fn a_write_just_before_the_change_is_noticed_with_or_without_scripts() {
    for (permissions, last_step) in [
        ("+@all", "EVAL"),
        ("+@all -@scripting", "MULTI"),
        ("+@all -@scripting -@transaction", "WATCH"),
    ] {
        let server = Server::redis();
        fill(&server, "key:", 250);
        let (address, once) = (server.address(), Once::new());
        let program = with_hook(&server, move |words| {
            // Every key gets a TTL but the first ten.
            let script = "for n = 11, 250 do redis.call('expire', 'key:' .. n, 900) end";
            if words[0] == last_step {
                once.call_once(|| send(&address, &format!("eval \"{script}\" 0")));
            }
            None
        });
        let program = as_user(&server, program, permissions);
        assert_eq!(program.line("delete --match * --no-ttl --yes").run().ok(), "10\n");
        assert_eq!(server.raw("dbsize\r\n"), ":240\r\n", "{permissions}");
    }
}

#[test]
fn every_filter_works_in_a_cluster_with_or_without_scripts() {
    let cluster = Cluster::start();
    for permissions in ["+@all", "+@all -@scripting", "+@all -@scripting -@transaction"] {
        cluster
            .seed()
            .script((0..20).map(|n| format!("set k{n} v\nhset h{n} f v\n")).collect::<String>())
            .ok();
        let mut programs: Vec<_> =
            cluster.nodes.iter().map(|node| as_user(node, node.cachectl(), permissions)).collect();
        let program = programs.pop().unwrap();
        let line = "expire --match * 1h --type string --no-ttl --min-size 1 --idle 0 --yes";
        assert_eq!(program.line(line).run().ok(), "20\n", "{permissions}");
        assert_eq!(cluster.seed().run("keys k* --no-ttl").ok(), "");
    }
}

#[test]
fn a_keyspace_section_that_counts_nothing_is_not_believed() {
    let server = Server::redis();
    fill(&server, "key:", 3000);
    let last = server.run("keys").ok().lines().last().unwrap().to_owned();
    server.raw(format!("expire {last} 900\r\n"));
    let run = |line| {
        let empty = || bulk_string("# Keyspace\r\ndb0:keys=0,expires=0,avg_ttl=0\r\n");
        with_hook(&server, move |words| (words == ["INFO", "keyspace"]).then(empty))
            .line(line)
            .run()
    };
    assert_eq!(run("keys --no-ttl --count").ok(), "2999\n");
    assert_eq!(run("delete --match * --no-ttl --yes").ok(), "2999\n");
    assert_eq!(server.run("keys").ok().trim(), last);
}

#[test]
fn each_copy_in_a_pool_is_judged_by_itself() {
    let nodes = [Server::memcached(), Server::memcached_with(&["-C"]), Server::memcached()];
    for (node, exptime) in nodes.iter().zip([0, 0, 900]) {
        node.raw(format!("set a 7 {exptime} 1\r\nv\r\nset b 7 {exptime} 1\r\nv\r\n"));
    }
    let url = format!("memcached://{}", nodes.each_ref().map(Server::address).join(","));
    let run = |line| cachectl().arg(&url).line(line).run().ok();
    assert_eq!(run("delete --match a --no-ttl --yes"), "1\n");
    assert_eq!(run("expire --match b 1d --no-ttl --yes"), "1\n");
    for (node, is_changed) in nodes.iter().zip([true, true, false]) {
        assert_eq!(node.raw("get a\r\n") == "END\r\n", is_changed);
        assert_eq!(node.raw("get b\r\n"), "VALUE b 7 1\r\nv\r\nEND\r\n");
        assert_eq!(node.run("ttl b").ok().trim().parse::<i32>().unwrap() > 900, is_changed);
    }
}

#[test]
fn a_key_that_is_read_just_before_the_change_is_not_idle() {
    let server = Server::redis();
    fill(&server, "key:", 2);
    wait_until_idle(&server, "key:2");
    let address = server.address();
    let program = with_hook(&server, move |words| {
        if words[0] == "EVAL" {
            send(&address, "get key:1");
        }
        None
    });
    assert_eq!(program.line("delete --match * --idle 1s --yes").run().ok(), "1\n");
    assert_eq!(server.run("keys").ok(), "key:1\n");
}

#[test]
fn a_full_server_can_be_emptied_with_or_without_scripts() {
    for permissions in ["+@all", "+@all -@scripting"] {
        let server = Server::redis();
        fill(&server, "key:", 250);
        server.raw("config set maxmemory 1\r\n");
        let program = as_user(&server, server.cachectl(), permissions);
        assert_eq!(program.line("delete --match * --no-ttl --yes").run().ok(), "250\n");
    }
}
