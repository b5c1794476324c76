use std::fs;

use rustix::process::Signal;

use super::Repl;
use crate::support::{Cluster, Server, both};

#[test]
fn only_this_backends_commands_are_offered() {
    let [redis, memcached] = both();
    let mut repl = Repl::start(redis.cachectl());
    assert_eq!(repl.completed("hgeta"), "hgetall ");
    assert_eq!(repl.completed("HGETA"), "HGETALL ");
    assert_eq!(repl.completed("every --changes 1s loca"), "every --changes 1s locate ");
    assert_eq!(repl.completed("every 1s --changes loca"), "every 1s --changes locate ");
    assert_eq!(repl.completed("every 1s 3 loca"), "every 1s 3 locate ");
    assert_eq!(repl.completed("help hgeta"), "help hgetall ");
    assert!(!repl.listed("get").split(' ').any(|name| name == "gets"));
    repl.run(&format!("connect {}", memcached.url()));
    assert_eq!(repl.listed("get"), "get gets");
    assert_eq!(repl.completed("hgeta"), "hgeta");
}

#[test]
fn subcommands_keywords_options_files_and_profiles_complete() {
    let server = Server::redis();
    fs::write(server.path("my value.txt"), "v").unwrap();
    fs::write(server.path("config"), format!("[profiles.staging]\nurl = '{}'", server.url()))
        .unwrap();
    let mut repl = Repl::start(server.cachectl().env("CACHECTL_CONFIG", server.path("config")));
    for (typed, line) in [
        ("config rew", "config rewrite "),
        ("zrange z 0 -1 rev withs", "zrange z 0 -1 rev withscores "),
        ("SET k v KE", "SET k v KEEPTTL "),
        ("set k v --kee", "set k v --keep-ttl "),
        ("get k --format j", "get k --format json "),
        ("get k --decode=pick", "get k --decode=pickle "),
        ("bench --pipe", "bench --pipeline "),
        ("set k --file my", "set k --file \"my value.txt\" "),
        ("connect @s", "connect @staging "),
        ("delete --mat", "delete --match "),
        ("delete --match k* --dry", "delete --match k* --dry-run "),
        ("keys --type z", "keys --type zset "),
        ("transfer @s", "transfer @staging "),
        ("import my", "import \"my value.txt\" "),
        ("diff my", "diff \"my value.txt\" "),
        ("diff @s", "diff @staging "),
        ("transfer my", "transfer my"),
        ("format c", "format csv "),
        ("info repl", "info replication "),
        ("config get maxmemory-po", "config get maxmemory-policy "),
        ("config set appendfs", "config set appendfsync "),
    ] {
        assert_eq!(repl.completed(typed), line);
    }
    assert_eq!(repl.listed("linsert l "), "after before");
}

#[test]
fn keys_have_the_type_that_the_command_needs() {
    let server = Server::redis();
    server.script("set k:text v\nhset k:hash name a note b \"two words\" c\nrpush k:list a\nzadd k:zset 1 top").ok();
    let mut repl = Repl::start(server.cachectl());
    assert_eq!(repl.completed("get k"), "get k:text ");
    assert_eq!(repl.completed("lrange "), "lrange k:list ");
    assert_eq!(repl.listed("del k:"), "k:hash k:list k:text k:zset");
    assert_eq!(repl.listed("hget k:hash n"), "name note");
    assert_eq!(repl.completed("hdel k:hash name t"), "hdel k:hash name \"two words\" ");
    assert_eq!(repl.completed("inspect k:z"), "inspect k:zset ");
    assert_eq!(repl.completed("keys k:l"), "keys k:list ");
    assert_eq!(repl.completed("zscore k:zset "), "zscore k:zset top ");
    assert!(!server.raw("info commandstats\r\n").contains("cmdstat_keys"));
}

#[test]
fn completed_keys_are_quoted_and_harmless() {
    for server in both() {
        let keys = [
            r#""a b""#,
            r#""c\x1b[31m""#,
            r#""d\xff""#,
            r#""e\"'""#,
            "f*[1]",
            "g名前",
            r#""--json""#,
        ];
        let script: String =
            keys.iter().enumerate().map(|(at, key)| format!("set {key} value-{at}\n")).collect();
        server.script(script + "set fx no\nset \"h i1\" v\nset \"h i2\" v").ok();
        let mut repl = Repl::start(server.cachectl().arg("--color=never"));
        for (at, start) in ["a", "c", "d", "'e", "f*", "g", "\"-"].into_iter().enumerate() {
            let line = repl.completed(&format!("get {start}"));
            assert_eq!(line, format!("get {} ", keys[at]));
            assert_eq!(repl.run(&line), format!("value-{at}"));
        }
        assert_eq!(repl.completed("get h"), "get \"h i");
        assert!(repl.listed("get ").contains(r#""c\x1b[31m""#));
        assert!(memchr::memmem::find(&repl.terminal.bytes(), b"\x1b[31m").is_none());
    }
}

#[test]
fn completion_follows_what_the_user_creates_and_deletes() {
    for server in both() {
        server.script("set k1 v\nset k2 v\nset k3 v").ok();
        let mut repl = Repl::start(server.cachectl());
        assert_eq!(repl.listed("get k"), "k1 k2 k3");
        for line in [
            "set k4 v",
            "del k1",
            "expire k2 0",
            "expire k3 1h",
            "replace k5 v",
            "incr k6 --initial 1",
        ] {
            repl.run(line);
        }
        assert_eq!(repl.listed("get k"), "k3 k4 k6");
        repl.run("flush --yes");
        assert_eq!(repl.tab("get k"), ("get k".into(), String::new()));
    }
}

#[test]
fn a_memcached_dump_is_reused() {
    let server = Server::memcached();
    let script: String = (0..30_000).map(|number| format!("set user:{number} v\n")).collect();
    server.script(script + "set page:1 v\nset page:2 v").ok();
    let mut repl = Repl::start(server.cachectl());
    assert_eq!(repl.listed("get "), "page:… (2) user:… (30,000)");
    server.run("set page:unseen v").ok();
    repl.run("set page:3 v");
    assert_eq!(repl.listed("get page:"), "page:1 page:2 page:3");
}

#[test]
fn many_names_of_one_prefix_are_listed_by_example() {
    let (server, prefix) = (Server::memcached(), ":1:django.contrib.sessions.cache");
    let mut rng = fastrand::Rng::with_seed(4);
    let mut token = || (0..32).map(|_| rng.digit(36)).collect::<String>();
    server
        .script((0..200).map(|_| format!("set {prefix}{} v\n", token())).collect::<String>())
        .ok();
    let mut repl = Repl::start(server.cachectl());
    assert_eq!(repl.completed("inspect :1:dj"), format!("inspect {prefix}"));
    let listed = repl.listed(&format!("inspect {prefix}"));
    assert!(listed.matches(prefix).count() == 10 && listed.contains("(190 more)"), "{listed}");
}

#[test]
fn a_key_is_found_among_more_than_are_kept() {
    // memcached 1.6.18 can stall in a dump soon after a load that makes its hash table grow.
    for server in [Server::redis(), Server::memcached_with(&["-o", "hashpower=19"])] {
        let line = |number| match server.is_redis() {
            true => format!("set k{number} v\r\n"),
            false => format!("set k{number} 0 0 1 noreply\r\nv\r\n"),
        };
        server.raw(
            (0..if server.is_redis() { 20_000 } else { 210_000 }).map(line).collect::<String>(),
        );
        server.run("set zebra v").ok();
        let mut repl = Repl::start(server.cachectl());
        assert_eq!(repl.tab("get z"), ("get zebra ".into(), String::new()), "{}", server.url());
        let (line, listed) = repl.tab("get ");
        assert!(line == "get " && listed.contains("there may be more"), "{line}: {listed}");
    }
}

#[test]
fn completion_keeps_to_the_database_and_the_prefix() {
    let server = Server::redis();
    server.script("set app|zero v\nset other v\nselect 1\nset app|one v").ok();
    let mut repl = Repl::start(server.cachectl().line("--prefix app| --trace"));
    assert_eq!(repl.tab("get "), ("get zero ".into(), String::new()));
    repl.run("select 1");
    repl.run("multi");
    assert_eq!(repl.completed("get "), "get one ");
    assert!(!String::from_utf8_lossy(&repl.terminal.bytes()).contains("SCAN"));
}

#[test]
fn keys_come_from_every_node_of_a_cluster() {
    let cluster = Cluster::start();
    cluster.seed().cachectl().stdin("set k:a v\nset k:b v\nset k:c v\nset k:d v").run().ok();
    assert_eq!(Repl::start(cluster.seed().cachectl()).listed("get k:"), "k:a k:b k:c k:d");
}

#[test]
fn a_silent_server_does_not_hold_up_typing() {
    for server in both() {
        server.run("set key v").ok();
        let mut repl = Repl::start(server.cachectl().line("--timeout 0"));
        server.signal(Signal::STOP);
        repl.terminal.send("get k\t");
        repl.terminal.wait_for("still looking");
        repl.shows("unheard.of command", "unheard.of command");
        server.signal(Signal::CONT);
        assert_eq!(repl.completed("get k"), "get key ");
    }
}

#[test]
fn a_refused_look_up_says_why() {
    let server = Server::redis();
    server.run("acl setuser default -scan").ok();
    assert!(Repl::start(server.cachectl()).listed("get ").contains("NOPERM"));
}

#[test]
fn the_choices_stay_visible_below_a_line_that_wraps() {
    let server = Server::redis();
    for value in ["x".repeat(50), "日本語".repeat(20)] {
        let mut repl = Repl::sized(server.cachectl(), 60, 30);
        repl.terminal.send(&format!("set k {value} --t\t¶"));
        let screen = repl.terminal.wait_until(|screen| screen.contains('¶'));
        assert!(screen.contains("--timeout  --trace    --ttl"), "{screen}");
    }
}
