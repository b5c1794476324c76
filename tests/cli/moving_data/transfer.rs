//! Moving between kinds of server, and what is refused.

use std::time::{Duration, Instant};

use super::{archive, assert_equal, counted, fill, import, number};
use crate::support::{Mischief, Proxy, Server, both, cachectl};

#[test]
fn strings_move_in_every_direction_and_existing_keys_stay() {
    for source in both() {
        source.script("set a new --ttl 45d\nset \"b c\" \"\\xff\"\nset other 1").ok();
        for copy in both() {
            copy.run("set a old").ok();
            let transfer = |options| source.run(&format!("transfer {} {options}", copy.url()));
            for options in ["--match [ab]* --dry-run", "--match [ab]*"] {
                copy.run("exists \"b c\"").exits(1);
                assert_eq!(
                    transfer(options).ok(),
                    "copied\t1\nexisting\t1\nexpired\t0\nleft_out\t0\n"
                );
            }
            assert_eq!(copy.script("get a\nexists other").ok(), "old\n0\n");
            assert_eq!(counted(&transfer("--replace"), "copied"), 3);
            assert!(number(&copy, "ttl a") > 44 * 86_400);
            assert_equal(&source, &copy);
        }
    }
}

#[test]
fn what_memcached_cannot_hold_is_listed() {
    let [redis, memcached] = both();
    let long_key = "k".repeat(251);
    // The largest item is 1 MiB with its key and 59 bytes of overhead.
    let script = format!(
        "hset hash a b\nsetrange over 1048513 x\nsetrange fits 1048512 x\nset {long_key} v\nset late v --ttl 30000d"
    );
    redis.script(script).ok();
    memcached.run("set over old").ok();
    for options in ["--dry-run", ""] {
        let outcome = redis.run(&format!("transfer {} --replace {options}", memcached.url()));
        for cause in [
            "hash: memcached cannot hold a hash",
            "over: the value is too large",
            "251 bytes",
            "2038",
        ] {
            outcome.fails(4, cause);
        }
        assert_eq!((counted(&outcome, "copied"), counted(&outcome, "left_out")), (1, 4));
    }
    assert_eq!(memcached.run("get over").ok(), "old");
}

#[test]
fn flags_are_only_dropped_on_request() {
    let [redis, memcached] = both();
    memcached.script("set flagged v --flags 4\nset plain v").ok();
    let transfer = |options| memcached.run(&format!("transfer {} {options}", redis.url()));
    transfer("").fails(4, "left out flagged: Redis cannot hold its flags (4)");
    assert_eq!(number(&redis, "dbsize"), 1);
    transfer("--drop-flags").ok();
    assert_eq!(redis.run("get flagged").ok(), "v");
}

#[test]
fn one_server_is_recognised_under_any_name() {
    for server in both() {
        let proxy = Proxy::start(&server, Mischief::None);
        for name in [server.url(), server.url().replace("127.0.0.1", "localhost"), proxy.url()] {
            server.run(&format!("transfer {name}")).fails(2, "same server and database");
        }
    }
    let server = Server::redis();
    server.run("set a 1").ok();
    assert_eq!(counted(&server.run(&format!("transfer {}/1", server.url())), "copied"), 1);
    server.raw("acl setuser default -info\r\n");
    let by_name = server.url().replace("127.0.0.1", "localhost");
    server.run(&format!("transfer {by_name}")).fails(2, "same server and database");
}

#[test]
fn read_only_allows_only_a_dry_run() {
    let (source, copy) = (Server::redis(), Server::redis());
    source.run("hset a b c").ok();
    source.run(&format!("--read-only transfer {}", copy.url())).fails(2, "read-only");
    let saved = source.run("--read-only export -").ok();
    import(&copy, "--read-only", &*saved).fails(2, "read-only");
    assert_eq!(counted(&import(&copy, "--read-only --dry-run", saved), "restored"), 1);
    assert_eq!(number(&copy, "dbsize"), 0);
}

#[test]
fn a_pool_gives_each_key_once_and_needs_a_hash_to_take_any() {
    let nodes = [Server::memcached(), Server::memcached()];
    let pool = format!("memcached://{},{}", nodes[0].address(), nodes[1].address());
    let hashed = format!("{pool}?hash=ketama");
    let source = Server::redis();
    fill(&source, 200, "set key:# v");
    source.run(&format!("transfer {pool}")).fails(2, "?hash=");
    source.run(&format!("transfer {hashed}")).ok();
    let on_first = counted(&nodes[0].run("export first.jsonl"), "exported");
    assert!((1..200).contains(&on_first));

    nodes[0].run(&format!("transfer {}", nodes[1].url())).ok();
    let export = |url: &str| cachectl().arg(url).line("export a.jsonl").run();
    for url in [&pool, &hashed] {
        assert_eq!(counted(&export(url), "exported"), 200);
        assert_eq!(source.run(&format!("diff {url}")).ok(), "");
    }
    nodes[0].run("set disputed 1").ok();
    nodes[1].run("set disputed 2").ok();
    export(&pool).fails(4, "left out disputed: its copies differ");
    assert_eq!(counted(&export(&hashed), "exported"), 201);
    nodes[0].run("flush --yes").ok();
    export(&hashed).fails(4, "not on the node where the pool's hash puts it");
}

#[test]
fn a_key_that_the_server_rejects_keeps_its_old_value() {
    let server = Server::redis();
    server.script("set a old\nset b old").ok();
    let records = [
        r#"{"key":"a","type":"new-type","dump":"from another version"}"#,
        r#"{"key":"b","type":"stream","stream":{"entries":[["1-1",["a","b"]],["2-1",["odd"]]]}}"#,
        r#"{"key":"c","type":"stream","stream":{"entries":[["1-1",["a","b"]],["2-1",["odd"]]]}}"#,
    ];
    let outcome = import(&server, "--replace", archive(&records));
    outcome.fails(4, "left out a: ERR DUMP payload");
    assert_eq!(counted(&outcome, "left_out"), 3);
    assert_eq!(server.script("get a\nget b\ndbsize").ok(), "old\nold\n2\n");
}

#[test]
fn rate_slows_the_job() {
    let server = Server::redis();
    fill(&server, 30, "set key:# v");
    let start = Instant::now();
    server.run("export - --rate 50").ok();
    assert!(start.elapsed() > Duration::from_millis(500));
}

#[test]
fn keys_that_the_user_may_not_read_are_listed() {
    let server = Server::redis();
    fill(&server, 50, "set mine:# v");
    server.script("set theirs v\nacl setuser app on nopass ~mine:* +@read").ok();
    let outcome = cachectl().line(&format!("redis://app:x@{} export a", server.address())).run();
    outcome.fails(4, "left out theirs: NOPERM");
    assert_eq!(counted(&outcome, "exported"), 50);
}

#[test]
fn a_collection_whose_ttl_is_rejected_does_not_stay_for_good() {
    let server = Server::redis();
    let record = r#"{"key":"a","type":"set","expires_at":18000000000000000000,"members":["b"]}"#;
    for options in ["", "--replace"] {
        import(&server, options, archive(&[record])).fails(4, "left out a: ERR");
        assert_eq!(number(&server, "dbsize"), 0);
    }
}

#[test]
fn a_read_only_profile_can_be_the_source() {
    let (source, copy) = (Server::redis(), Server::redis());
    source.run("set a 1").ok();
    let profile = format!("[profiles.live]\nurl = '{}'\nread_only = true", source.url());
    std::fs::write(source.path("config"), profile).unwrap();
    let run =
        |line: String| cachectl().env("CACHECTL_CONFIG", source.path("config")).line(&line).run();
    assert_eq!(counted(&run(format!("@live transfer {}", copy.url())), "copied"), 1);
    run(format!("{} transfer @live", copy.url())).fails(2, "read-only");
}

#[test]
fn a_key_of_one_command_gets_its_ttl_whatever_that_answers() {
    let server = Server::redis();
    let records = [
        r#""key":"a","type":"set","members":["b"]"#,
        r#""key":"b","type":"stream","stream":{"entries":[["1-1",["a","b"]]]}"#,
        r#""key":"c","type":"other","dump":{"base64":"AAZvcGFxdWUJAHVBoMZXUCRy"}"#,
    ]
    .map(|fields| format!("{{{fields},\"expires_at\":4102444800000}}"));
    import(&server, "", archive(&records.each_ref().map(String::as_str))).ok();
    assert!(server.raw("info keyspace\r\n").contains("keys=3,expires=3"));
}
