//! The commands that both backends have, and memcached's traps.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use cachectl::syntax::as_argument;

use crate::support::{Server, both, cachectl, wait_until};

/// Each line with its exit code and output as a one-shot.
const SHARED: &[(&str, i32, &str)] = &[
    ("ping", 0, "PONG\n"),
    ("get k", 1, ""),
    ("replace k v", 1, ""),
    ("add k first", 0, "OK\n"),
    ("add k second", 1, ""),
    ("GET k", 0, "first"),
    ("replace k third", 0, "OK\n"),
    ("set empty ''", 0, "OK\n"),
    ("get empty", 0, ""),
    ("get k none empty", 1, "k\tthird\nnone\t\nempty\t\"\"\n"),
    ("mget k", 0, "k\tthird\n"),
    ("exists k none empty", 0, "2\n"),
    ("exists none", 1, "0\n"),
    ("ttl k", 0, "-1\n"),
    ("ttl none", 1, "-2\n"),
    ("persist k", 1, "0\n"),
    ("expire k 1h", 0, "1\n"),
    ("persist k", 0, "1\n"),
    ("expire none 1h", 1, "0\n"),
    ("expire k 0", 0, "1\n"),
    ("exists k", 1, "0\n"),
    ("set n 9 --ttl 0", 0, "OK\n"),
    ("incr n", 0, "10\n"),
    ("increment n 95", 0, "105\n"),
    ("decr n 98", 0, "7\n"),
    ("get n", 0, "7"),
    ("incr n -2", 0, "5\n"),
    ("incr fresh 5 --initial 100", 0, "100\n"),
    ("incr fresh 5 --initial 100", 0, "105\n"),
    ("del n fresh none", 0, "2\n"),
    ("delete n", 1, "0\n"),
    ("flush --yes", 0, "OK\n"),
    ("exists empty", 1, "0\n"),
];

fn ttl(server: &Server, key: &str) -> i64 {
    server.run(&format!("ttl {key}")).ok().trim().parse().unwrap()
}

#[test]
fn the_shared_verbs_answer_alike() {
    for server in both() {
        for (line, code, output) in SHARED {
            assert_eq!(server.run(line).exits(*code), *output, "{line} on {}", server.url());
        }
    }
}

#[test]
fn one_script_gives_the_same_output_on_both() {
    let script: String = SHARED.iter().map(|(line, ..)| format!("{line}\n")).collect();
    for format in ["plain", "json", "csv", "table"] {
        let [redis, memcached] = both()
            .map(|server| server.cachectl().arg("--format").arg(format).stdin(&*script).run().ok());
        assert_eq!(redis, memcached);
    }
}

#[test]
fn where_the_servers_differ_each_keeps_its_meaning() {
    let script =
        "append a xy\nset a b\nappend a c\nprepend a a\nget a\nincr n\nset n 1\ndecr n 5\n";
    let [redis, memcached] = both();
    assert_eq!(redis.script(script).ok(), "2\nOK\n2\n3\nabc\n1\nOK\n-4\n");
    assert_eq!(memcached.script(script).ok(), "\nOK\nOK\nOK\nabc\n\nOK\n0\n");
    assert_eq!(
        memcached.script("set n 18446744073709551614\nincr n\nincr n 3\nget n\n").ok(),
        "OK\n18446744073709551615\n2\n2\n"
    );
    assert_eq!(
        redis.script("set n 9007199254740992\nincr n --initial 0\n").ok(),
        "OK\n9007199254740993\n"
    );
}

#[test]
fn a_backend_refuses_what_only_the_other_has() {
    let [redis, memcached] = both();
    memcached.run("hgetall h").fails(2, "only for Redis");
    memcached.run("set k v EX 10").fails(2, "only for Redis");
    memcached.run("touch k").fails(2, "expire");
    redis.run("gets k").fails(2, "only for memcached");
    redis.run("set k v --flags 4").fails(2, "only for memcached");
    assert_eq!(
        redis.script("set k v EX 10 NX\nset k w GET\nexpire k -1\nping hi\n").ok(),
        "OK\nv\n1\nhi\n"
    );
}

#[test]
fn any_bytes_survive_as_keys_and_values() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut bytes = |most| -> Vec<u8> {
        (0..random.usize(1..most))
            .map(|_| if random.bool() { random.u8(..) } else { b" \r\n\0\"a"[random.usize(..6)] })
            .collect()
    };
    let pairs: Vec<_> = (0..300u16)
        .map(|index| ([bytes(150), index.to_be_bytes().into()].concat(), bytes(3000)))
        .collect();
    let sets = pairs
        .iter()
        .map(|(key, value)| format!("set {} {}\n", as_argument(key), as_argument(value)));
    let script: String =
        sets.chain(pairs.iter().map(|(key, _)| format!("get {}\n", as_argument(key)))).collect();
    let values = pairs.iter().map(|(_, value)| [value, &b"\0"[..]].concat());
    let expected: Vec<u8> =
        b"OK\0".repeat(pairs.len()).into_iter().chain(values.flatten()).collect();
    for server in both() {
        let outcome = server.cachectl().arg("-0").stdin(&*script).run();
        assert!(outcome.code == 0 && outcome.stdout == expected, "{outcome:?}");
    }
}

#[test]
fn a_key_with_a_space_or_newline_is_one_key() {
    for server in both() {
        server.run("set victim alive").ok();
        for key in [&b"a b"[..], b"x 0 0 1\r\nflush_all\r\n", b"\xff\xfe"] {
            let run = |before: &str, after: &str| {
                server.cachectl().line(before).arg(OsStr::from_bytes(key)).line(after).run()
            };
            run("set", "41 --ttl 1h").ok();
            assert_eq!(run("incr", "").ok(), "42\n");
            run("append", "0").ok();
            assert_eq!(run("get", "").ok(), "420");
            assert_eq!(run("persist", "").ok(), "1\n");
            assert_eq!(run("delete", "").ok(), "1\n");
        }
        assert_eq!(server.run("get victim").ok(), "alive");
    }
}

#[test]
fn a_key_that_memcached_cannot_hold_is_refused_before_its_value_is_sent() {
    let server = Server::memcached();
    server.run("set victim alive").ok();
    server.run(&format!("set {} flush_all", "k".repeat(251))).fails(2, "at most 250");
    server.run(&format!("set '{} k' flush_all", "k".repeat(185))).fails(2, "at most 186");
    server.run("set '' flush_all").fails(2, "empty key");
    server.run(&format!("set {} v", "k".repeat(250))).ok();
    assert_eq!(server.run("get victim").ok(), "alive");
}

#[test]
fn values_come_from_files_and_go_to_them() {
    let picture: Vec<u8> = (0..=255).cycle().take(200_000).collect();
    for server in both() {
        fs::write(server.path("in"), &picture).unwrap();
        server.run("set a --file in --ttl 1h").ok();
        server.cachectl().line("set --file - b").stdin(&*picture).run().ok();
        server.cachectl().line("-x set c --ttl 1h").stdin(&*picture).run().ok();
        for key in ["a", "b", "c"] {
            assert!(server.run(&format!("get {key}")).stdout == picture);
        }
        assert_eq!(server.run("get a --out out").ok(), "");
        assert!(fs::read(server.path("out")).unwrap() == picture);
        assert_eq!(fs::metadata(server.path("out")).unwrap().permissions().mode() & 0o777, 0o600);
        server.run("set a short").ok();
        server.run("get a --out out").fails(2, "--force");
        server.run("get none --out out --force").exits(1);
        assert!(fs::read(server.path("out")).unwrap() == picture);
        server.run("get a --out out --force").ok();
        assert_eq!(fs::read(server.path("out")).unwrap(), b"short");
        std::os::unix::fs::symlink("in", server.path("link")).unwrap();
        server.run("get a --out link --force").ok();
        assert_eq!(fs::read(server.path("in")).unwrap(), b"short");
        server.run("get a --out other --hex").fails(2, "--hex");
        server.run("set a --file=in").fails(2, "two words");
        server.run("set a --file missing").fails(3, "missing");
    }
}

#[test]
fn a_required_value_is_data_whatever_it_looks_like() {
    for server in both() {
        for value in ["--json", "-----BEGIN", "-5", "--", "--help", "--ttl"] {
            server.run(&format!("set k {value} --ttl 1h")).ok();
            assert_eq!(server.run("get k").ok(), value);
        }
        server.run("set -- --odd --file").ok();
        assert_eq!(
            server.script("get \"--odd\"\nset k \"--file\"\nget k\n").ok(),
            "--file\nOK\n--file\n"
        );
        server.run("set k v --tll 5").fails(2, "did you mean `--ttl`");
        server.run("delete k --dry-run").fails(2, "--dry-run");
        server.run("set k").fails(2, "usage: set key value");
        server.run("gte k").fails(2, "did you mean `get`");
    }
}

#[test]
fn a_word_that_may_be_an_option_or_a_value_is_refused() {
    let server = Server::redis();
    server.run("rpush l a --json").fails(2, "-- --json");
    assert_eq!(server.run("rpush l --json --other").ok(), "2\n");
    assert_eq!(server.run("rpush --json l a -- --csv").ok(), "4\n");
    assert_eq!(server.run("lrange l 0 -1").ok(), "--json\n--other\na\n--csv\n");
}

#[test]
fn an_expiry_means_the_same_on_both() {
    const DAYS_45: i64 = 45 * 86_400;
    for server in both() {
        server.script("set a v --ttl 45d\nset b v\nexpire b 45d\nincr c --initial 1 --ttl 45d\nset d 1 --ttl 45d\nset d 10 --keep-ttl\ndecr d\n").ok();
        for key in ["a", "b", "c", "d"] {
            assert!((DAYS_45 - 120..=DAYS_45 + 2).contains(&ttl(&server, key)), "{key}");
        }
        assert_eq!(server.run("get d").ok(), "9");
        server.run("set brief v --ttl 1ms").ok();
        wait_until("the key expires", || server.run("get brief").code == 1);
        server.run("set k v --ttl -1").fails(2, "not a duration");
        server.run("set k v --ttl 1h --keep-ttl").fails(2, "contradict");
        server.run("incr c --ttl 1h").fails(2, "--initial");
    }
}

#[test]
fn numbers_that_memcached_would_wrap_are_refused() {
    let server = Server::memcached();
    server.run("set k old").ok();
    server.run("set k v --ttl 4294967297").fails(2, "2038");
    server.run("expire k 50y").fails(2, "2038");
    server.run("set k v --flags 4294967296").fails(2, "4294967295");
    server.run("incr n --initial -1").fails(2, "from 0");
    assert_eq!(server.run("get k").ok(), "old");
    server.run("set k v --flags 4294967295").ok();
    assert_eq!(server.raw("get k\r\n"), "VALUE k 4294967295 1\r\nv\r\nEND\r\n");
}

#[test]
fn an_oversize_value_leaves_the_old_one() {
    let server = Server::memcached();
    fs::write(server.path("large"), vec![b'x'; 700_000]).unwrap();
    fs::write(server.path("huge"), vec![b'x'; 1 << 20]).unwrap();
    for key in ["plain", "\"a b\""] {
        server.run(&format!("set {key} --file large")).ok();
        for line in [
            "set KEY --file huge",
            "replace KEY --file huge",
            "set KEY --file huge --keep-ttl",
            "append KEY --file large",
        ] {
            server.run(&line.replace("KEY", key)).fails(3, "too large");
            assert_eq!(server.run(&format!("get {key}")).stdout.len(), 700_000, "{line}");
        }
    }
    let script = "set a --file large\n".repeat(40) + "set a --file huge\nexists a\n";
    assert!(server.script(script).exits(3).ends_with("OK\n(error)\n1\n"));
}

#[test]
fn a_small_item_limit_is_respected_too() {
    let server = Server::memcached_with(&["-I", "2k", "-o", "slab_chunk_max=1024"]);
    server.run("set k old").ok();
    server.run(&format!("set k {}", "x".repeat(2048))).fails(3, "too large");
    assert_eq!(server.run("get k").ok(), "old");
}

#[test]
fn a_counter_never_damages_other_data() {
    for server in both() {
        assert_eq!(
            server.script("set k \"12 abc\"\nincr k\ndecr k --initial 1\nget k\n").exits(3),
            "OK\n(error)\n(error)\n12 abc\n"
        );
    }
}

#[test]
fn compare_and_swap_needs_the_current_token() {
    let server = Server::memcached();
    server.run("set k one").ok();
    let token = server.run("gets k --json").json()["token"].as_u64().unwrap();
    server.run(&format!("cas k two {token}")).ok();
    server.run(&format!("cas k three {token}")).exits(1);
    assert_eq!(server.run("get k").ok(), "two");
    server.run("gets none").exits(1);
    server.run("cas k v soon").fails(2, "token");
}

#[test]
fn looking_at_a_stale_item_leaves_its_refresh_to_the_application() {
    let server = Server::memcached();
    server.raw("set k 0 0 1\r\nv\r\nmd k I\r\n");
    server.run("ttl k").ok();
    assert!(server.raw("mg k\r\n").contains(" W"));
}

#[test]
fn a_refused_flush_is_an_error() {
    Server::memcached_with(&["-F"]).run("flush --yes").fails(3, "flush_all not allowed");
}

#[test]
fn flush_keeps_to_its_database_unless_told() {
    let server = Server::redis();
    server.script("set k 0\nselect 1\nset k 1\nflush --yes\n").ok();
    assert_eq!(server.run("get k").ok(), "0");
    server.run("-n 1 flush --all --yes").ok();
    server.run("get k").exits(1);
}

#[test]
fn a_target_can_be_a_url_a_variable_flags_or_a_socket() {
    let redis = Server::redis_with(&["--unixsocket", "socket"]);
    redis.raw("select 2\r\nset k two\r\n");
    let socket = redis.path("socket").display().to_string();
    for line in [
        format!("-u {}/2", redis.url()),
        format!("--raw valkey://{}/2", redis.address()),
        format!("-h localhost -p {} -n 2 -c", redis.port),
        format!("-s {socket} -n 2"),
        format!("redis+unix://{socket}?db=2"),
    ] {
        assert_eq!(cachectl().line(&line).line("get k").run().ok(), "two", "{line}");
    }
    assert_eq!(cachectl().env("CACHECTL_URL", redis.url() + "/2").line("get k").run().ok(), "two");
    redis.run("-p 1 get k").fails(2, "cannot be combined");
    assert!(cachectl().arg("-h").run().ok().contains("cachectl"));
}

#[test]
fn the_slips_of_newcomers_are_explained() {
    let [redis, memcached] = both();
    redis.run("set k blue mug").fails(3, "put quotes around a value with spaces");
    redis.run("connect host 6379").fails(2, "as one URL");
    memcached.run("acl dryrun user get k").fails(2, "`acl` is only for Redis");
}

#[test]
fn a_value_from_stdin_follows_a_field_that_looks_like_an_option() {
    let server = Server::redis();
    server.cachectl().line("-x hset h --field").stdin("value").run().ok();
    assert_eq!(server.run("hgetall h").ok(), "--field\tvalue\n");
    cachectl().arg(server.url() + "/1?db=2").arg("ping").run().fails(2, "twice");
}
