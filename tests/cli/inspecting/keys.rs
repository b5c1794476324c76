use std::collections::HashSet;

use rustix::process::Signal;
use serde_json::json;

use super::{as_user, fill, key_count, sorted_lines};
use crate::support::{Mischief, Proxy, Server, both, wait_until};

#[test]
fn every_key_is_listed_once_by_redis_glob_rules() {
    for server in both() {
        fill(&server, "key:#", 5000);
        let listed = sorted_lines(server.run("keys"));
        assert_eq!((listed.len(), listed.iter().collect::<HashSet<_>>().len()), (5000, 5000));
        assert_eq!(sorted_lines(server.run("keys key:[1-3]")), ["key:1", "key:2", "key:3"]);
        assert_eq!(server.run("keys key:[^1]? --count").ok(), "80\n");
        assert_eq!(server.run("keys --limit 7").ok().lines().count(), 7);
        assert_eq!(server.run("keys nothing* --json").json(), json!([]));
    }
}

#[test]
fn awkward_keys_can_be_typed_back() {
    for server in both() {
        server.script("set \"a b\" v\nset \"a\\nb\\xff%41\" v\n").ok();
        assert_eq!(server.run("keys --sort name").ok(), "\"a\\nb\\xff%41\"\na b\n");
        assert_eq!(server.run("keys --sort name -0").stdout, b"a\nb\xff%41\0a b\0");
    }
}

#[test]
fn details_filter_and_sort() {
    for server in both() {
        let (big, bigger) = ("x".repeat(5000), "x".repeat(9000));
        server
            .script(format!("set small v\nset big {big} --ttl 1h\nset bigger {bigger} --ttl 2h\n"))
            .ok();
        let long = server.run("keys --long --sort size --json").json();
        assert_eq!((&long[0]["key"], &long[0]["type"]), (&json!("bigger"), &json!("string")));
        assert!((7100..=7200).contains(&long[0]["ttl"].as_u64().unwrap()));
        assert!(long[0]["bytes"].as_u64().unwrap() > 9000 && long[2]["ttl"].is_null());
        assert!(server.run("keys small --long").ok().starts_with("small\tstring\t-1\t"));
        assert_eq!(server.run("keys --no-ttl").ok(), "small\n");
        assert_eq!(server.run("keys --min-size 4kb --sort ttl").ok(), "big\nbigger\n");
        assert_eq!(server.run("keys --sort size --reverse --limit 1").ok(), "small\n");
        assert_eq!(server.run("keys --type hash").ok(), "");
        assert_eq!(server.run("keys --idle 1h").ok(), "");
    }
}

#[test]
fn types_are_checked_by_name() {
    let server = Server::redis();
    server.raw("set s v\r\nhset h f v\r\n");
    assert_eq!(server.run("keys --type HASH").ok(), "h\n");
    assert_eq!(server.run("keys --type ReJSON-RL").ok(), "");
    server.run("keys --type hsah").fails(2, "did you mean `hash`");
}

#[test]
fn scans_leave_idle_times_alone() {
    for server in both() {
        server.run("set old v").ok();
        wait_until("the key is idle", || server.run("keys --idle 3").ok() == "old\n");
        server.run("keys --long").ok();
        server.run("analyze").ok();
        assert!(server.run("inspect old --json").json()["idle"].as_u64().unwrap() >= 3);
    }
}

#[test]
fn flushed_and_expired_items_are_not_listed() {
    let server = Server::memcached();
    fill(&server, "old:#", 100);
    server.script("flush --yes\nset brief v --ttl 2\nset kept v\n").ok();
    wait_until("the item has no time left", || {
        let listed = server.run("keys --long --json").json();
        assert!(listed.as_array().unwrap().iter().all(|row| row["ttl"] != 0), "{listed}");
        listed.as_array().unwrap().len() == 1
    });
    assert_eq!(server.run("keys").ok(), "kept\n");
}

#[test]
fn a_slow_reader_does_not_hold_up_memcached() {
    let server = Server::memcached();
    let name = |number: usize| format!("{number:0>200}");
    server.raw(
        (0..60_000)
            .map(|number| format!("set {} 0 0 1 noreply\r\nv\r\n", name(number)))
            .collect::<String>(),
    );
    // The reader waits for a second listing, which can only start once the first has drained.
    let script = "cachectl keys | { read -r first; cachectl keys --count; cat; echo $first; }";
    let listed = sorted_lines(server.cachectl().in_shell(script));
    assert!(listed.into_iter().eq((0..60_000).map(name).chain(["60000".into()])));
}

#[test]
fn a_listing_that_breaks_off_is_exit_4_and_valid_json() {
    for server in both() {
        fill(&server, "key:#", 9000);
        let proxy = Proxy::start(&server, Mischief::CutRepliesAfter(110_000));
        let outcome = proxy.cachectl().line("keys --json").run();
        outcome.fails(4, "incomplete");
        assert!(serde_json::from_slice::<serde_json::Value>(&outcome.stdout).unwrap().is_array());
        assert_eq!(proxy.cachectl().line("keys --count").run().exits(4), "");
    }
    Server::memcached_with(&["-X"]).run("keys").fails(4, "cannot list the keys");
    as_user(&Server::redis(), "~* +@read -scan").line("keys").run().fails(4, "NOPERM");
}

#[test]
fn a_denied_detail_costs_its_column_but_fails_a_filter() {
    let server = Server::redis();
    fill(&server, "key:#", 3000);
    let limited = |line| as_user(&server, "~* +@read -memory -object").line(line).run();
    let outcome = limited("keys --long --json");
    outcome.fails(0, "MEMORY USAGE");
    let rows = outcome.json();
    assert_eq!(rows.as_array().unwrap().len(), 3000);
    assert!(rows[2999]["bytes"].is_null() && rows[2999]["type"] == "string");
    limited("keys --min-size 1").fails(4, "--min-size needs the size");
    limited("keys --sort idle").fails(4, "--sort needs the idle time");
}

#[test]
fn a_prefix_is_literal_and_taken_off() {
    for server in both() {
        server.script("set a*|one v\nset ab|two v\n").ok();
        assert_eq!(server.run("--prefix a*| --read-only keys").ok(), "one\n");
        assert_eq!(key_count(&server), 2);
    }
}

#[test]
fn ctrl_c_says_how_far_it_got() {
    for server in both() {
        fill(&server, "key:#", 3000);
        let running = server.cachectl().line("keys --rate 20").spawn();
        running.wait_for("key:");
        running.signal(Signal::INT);
        running.finish().fails(130, "interrupted after finding");
    }
}

#[test]
fn a_long_job_shows_a_bar() {
    let server = Server::redis();
    fill(&server, "key:#", 3000);
    let mut terminal = server.cachectl().line("keys --rate 20").on_terminal(80, 24);
    terminal.wait_for("/3,000");
    terminal.send("\x03");
    assert_eq!(terminal.finish(), 130);
}

#[test]
fn keys_that_stay_are_listed_once_while_the_table_shrinks() {
    let server = Server::redis();
    server.raw("eval \"for n = 1, 60000 do redis.call('set', 'gone:' .. n, 'v') end\" 0\r\n");
    fill(&server, "stays:#", 50);
    // A reader that pauses holds the cursor in the middle of the table.
    let script =
        "cachectl keys --long | { for n in $(seq 30000); do read -r line; echo \"$line\"; done
        cachectl delete --match 'gone:*' --yes >&2; cat; } | cut -f1 | grep stays";
    let listed = sorted_lines(server.cachectl().in_shell(script));
    assert_eq!((listed.len(), listed.iter().collect::<HashSet<_>>().len()), (50, 50));
}

#[test]
fn one_large_member_among_small_ones_counts_in_a_keys_size() {
    let server = Server::redis();
    let small: String = (0..600).map(|field| format!("hset h {field} v\n")).collect();
    server.script(small + &format!("hset h huge {}\n", "x".repeat(2_000_000))).ok();
    assert_eq!(server.run("keys --min-size 1mb").ok(), "h\n");
    server.run("delete --match h --min-size 1mb --yes").ok();
    server.run("exists h").exits(1);
}
