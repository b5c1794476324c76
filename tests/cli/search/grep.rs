//! `grep`.

use serde_json::json;

use super::sorted;
use crate::support::{Cluster, Server, both, cachectl};

const EVERY_TYPE: &str = r#"set text "first line\nwrite to mira@example.org\nlast line"
    set json '{"user":{"emails":["ann@example.org","mira\u0040example.org"]}}'
    set packed '{"to":"mira@example.org"}' --encode msgpack
    set nested '{"body":"eyJ0byI6ICJtaXJhQGV4YW1wbGUub3JnIiwgImlkIjogN30="}'
    set damaged "\x1f\x8b\x08mira@example.org"
    hset hash name Mira mira@example.org 1 profile 'a:1:{s:2:"to";s:16:"mira@example.org";}'
    rpush list a mira@example.org
    sadd set mira@example.org b
    zadd zset 1 mira@example.org
    xadd stream 5-1 to mira@example.org
    set mira@example.org "only the key has it"
"#;

#[test]
fn every_type_is_searched_decoded_on_servers_dumps_archives_and_snapshots() {
    let server = Server::redis_with(&["--repl-diskless-sync-delay", "0"]);
    server.script(EVERY_TYPE).ok();
    let expected = [
        "damaged\t\"\"\t\"\\x1f\\x8b\\bmira@example.org\"",
        "hash\tmira@example.org\tmira@example.org",
        "hash\tprofile/to\tmira@example.org",
        "json\t/user/emails/1\tmira@example.org",
        "list\t1\tmira@example.org",
        "nested\t/body/to\tmira@example.org",
        "packed\t/to\tmira@example.org",
        "set\t\"\"\tmira@example.org",
        "stream\t5-1/to\tmira@example.org",
        "text\t\"\"\twrite to mira@example.org",
        "zset\t\"\"\tmira@example.org",
    ];
    let (dump, archive) = (server.path("saved.rdb"), server.path("all.jsonl"));
    server.raw("save\r\n");
    std::fs::rename(server.path("dump.rdb"), &dump).unwrap();
    server.cachectl().arg("export").arg(&archive).run().ok();
    let targets: [&dyn Fn(&str) -> _; 4] = [
        &|line| server.run(line),
        &|line| server.run(&format!("{line} --snapshot")),
        &|line| cachectl().arg(&dump).line(line).run(),
        &|line| cachectl().arg(&archive).line(line).run(),
    ];
    for run in targets {
        assert_eq!(sorted(&run("grep -F mira@example.org").ok()), expected);
        assert_eq!(run("grep -c mira@ --type hash").ok(), "hash\t2\n");
        assert_eq!(
            sorted(&run("grep -l mira@ --match 's*' --match list").ok()),
            ["list", "set", "stream"]
        );
        assert_eq!(run("grep nobody --json").exits(1), "[]\n");
    }
}

#[test]
fn patterns_follow_ripgrep() {
    for server in both() {
        server.script("set a '{\"n\":\"Zoë\",\"id\":4217}'\nset b \"zoëtrope\\na.c\"\nset c abc\nset d ''").ok();
        for (options, keys) in [
            ("zoë", &["b"][..]),
            ("-i ZOË", &["a", "b"]),
            ("-iw zoë", &["a"]),
            ("^Zoë$", &["a"]),
            ("^a.c$", &["b", "c"]),
            ("-F a.c", &["b"]),
            (r"'\A\d{4}\z'", &["a"]),
            ("^$", &["d"]),
        ] {
            assert_eq!(sorted(&server.run(&format!("grep -l {options}")).ok()), keys, "{options}");
        }
        let rows = server.run("grep Zo --json").json();
        assert_eq!(rows, json!([{"key": "a", "at": "/n", "text": "Zoë"}]));
        server.run("grep -w 'a)(b'").fails(2, "not a valid regular expression: unopened group");
    }
}

#[test]
fn a_list_in_many_parts_has_true_indexes_and_one_count() {
    let server = Server::redis();
    let fill = "for i = 0, 29999 do redis.call('rpush', 'list', string.rep('x', 60) .. '-' .. i) end return 1";
    server.cachectl().arg("eval").arg(fill).arg("0").run().ok();
    assert_eq!(server.run("grep x-29999 --json").json()[0]["at"], "29999");
    assert_eq!(server.run("grep -c 000$").ok(), "list\t29\n");
    assert_eq!(server.run("grep x+").ok().lines().count(), 30_000);
}

#[test]
fn a_value_that_cannot_be_searched_is_exit_4() {
    let server = Server::redis();
    let deep = format!("{}\"needle\"{}", "[".repeat(5000), "]".repeat(5000));
    server.script(format!("set deep '{}'\nset plain needle", deep.replace('e', "\\u0065"))).ok();
    let outcome = server.run("grep -l needle");
    outcome.fails(4, "left out deep: cannot decode a value");
    assert_eq!(outcome.text(), "plain\n");
}

#[test]
fn matching_keys_are_purged_from_a_cluster_within_the_prefix() {
    let cluster = Cluster::start();
    let script: String = (0..40).map(|n| format!("set \"app:{n}\\n\" user{}\n", n % 2)).collect();
    cluster.seed().script(script + "set other user1").ok();
    let purge =
        "cachectl grep -l user1 --prefix app: | cachectl delete --keys-from - --yes --prefix app:";
    assert_eq!(cluster.seed().cachectl().in_shell(purge).ok(), "20\n");
    assert_eq!(cluster.seed().run("grep -l user1").ok(), "other\n");
    assert_eq!(cluster.seed().run("keys --count").ok(), "21\n");
}

#[test]
fn a_terminal_shows_the_match_of_a_long_line_in_colour() {
    let server = Server::redis();
    server.script(format!("set long \"{0} \\x1b needle {0}\"", "hay ".repeat(500))).ok();
    let mut terminal = server.cachectl().line("grep needle").on_terminal(80, 24);
    let text = terminal.wait_for("long cells cut");
    assert_eq!(terminal.finish(), 0);
    assert!(text.contains(r"\x1b needle"), "{text}");
    let screen = terminal.screen();
    let cells = (0..24).flat_map(|row| (0..80).map(move |column| (row, column)));
    let red = cells.filter_map(|(row, column)| screen.cell(row, column));
    let red = red.filter(|cell| cell.fgcolor() == vt100::Color::Idx(1));
    assert_eq!(red.map(|cell| cell.contents()).collect::<String>(), "needle");
}

#[test]
fn all_databases_are_searched_on_request_each_with_its_own_filters() {
    let server = Server::redis();
    server.script("set k mira\nselect 3\nset k mira --ttl 1h\nrpush l mira").ok();
    let rows = |options: &str| {
        let outcome = server.run(&format!("grep mira -l --all-databases {options}"));
        assert!(!outcome.stderr.contains("does not cover"), "{outcome:?}");
        sorted(&outcome.ok()).join(" ")
    };
    assert_eq!(rows(""), "0\tk 3\tk 3\tl");
    assert_eq!(rows("--snapshot"), "0\tk 3\tk 3\tl");
    assert_eq!(rows("--no-ttl"), "0\tk 3\tl");
    server.run("grep nobody --all-databases").exits(1);
    let memcached = Server::memcached();
    memcached.run("set k mira").ok();
    assert_eq!(memcached.run("grep mira -c --all-databases").ok(), "0\tk\t1\n");
}
