//! The confirmation, `--read-only` and `--prefix`.

use crate::support::{Server, both};

#[test]
fn destroying_data_needs_consent() {
    for server in both() {
        server.run("set k v").ok();
        server.run("flush").fails(2, "--yes");
        for (answer, code, exists) in [("\r", 2, "1\n"), ("\x03", 130, "1\n"), ("y\r", 0, "0\n")] {
            let mut terminal = server.cachectl().arg("flush").on_terminal(120, 10);
            assert!(terminal.wait_for("[y/N]").contains(&server.address()));
            terminal.send(answer);
            assert_eq!(terminal.finish(), code);
            assert_eq!(server.run("exists k").text(), exists);
        }
    }
    let server = Server::redis();
    for line in
        ["flushdb", "FLUSHALL async", "call flushall", "shutdown nosave", "every 1ms 1 flushall"]
    {
        server.run(line).fails(2, "--yes");
    }
    assert_eq!(server.run("shutdown nosave --yes").ok(), "OK\n");
}

#[test]
fn read_only_refuses_all_but_known_reads() {
    let [redis, memcached] = both();
    for server in [&redis, &memcached] {
        server.run("set k 1").ok();
        for line in [
            "set k 2",
            "incr k",
            "delete k",
            "expire k 0",
            "persist k",
            "flush --yes",
            "every 1ms 1 delete k",
        ] {
            server.run(&format!("--read-only {line}")).fails(2, "read-only");
        }
        server.run("delete k --read-only").fails(2, "read-only");
        server
            .cachectl()
            .arg("--read-only")
            .stdin(format!("connect {}\ndelete k\n", server.url()))
            .run()
            .fails(2, "read-only");
        assert_eq!(server.run("--read-only get k").ok(), "1");
    }
    for line in [
        "call del k",
        "getdel k",
        "eval \"return 1\" 0",
        "brand.new k",
        "sort k store k",
        "config set maxmemory 1",
    ] {
        redis.run(&format!("--read-only {line}")).fails(2, "read-only");
    }
    redis.cachectl().arg("--read-only").stdin("multi\ndel k\nexec\n").run().fails(2, "read-only");
    assert_eq!(redis.run("--read-only call strlen k").ok(), "1\n");
}

#[test]
fn a_prefix_confines_every_key() {
    for server in both() {
        server.script("set a outside\nset ab|a lookalike\n").ok();
        let script =
            "get a\nset a 1\nincr a\nget a b\nset b 1\nflush --yes\nexists a b\nset a kept\n";
        assert_eq!(
            server.cachectl().line("--prefix a*|").stdin(script).run().ok(),
            "\nOK\n2\na\t2\nb\t\nOK\nOK\n0\nOK\n"
        );
        assert_eq!(server.run("get a ab|a a*|a").ok(), "a\toutside\nab|a\tlookalike\na*|a\tkept\n");
        server.run("--prefix p flush --all --yes").fails(2, "outside the prefix");
        assert_eq!(server.run("--prefix a* --prefix '|' get a").ok(), "kept");
        server.run("--prefix '' flush --yes").fails(2, "empty");
    }
}

#[test]
fn a_prefix_follows_redis_key_positions() {
    let server = Server::redis();
    let prefixed =
        |script: &str| server.cachectl().line("--yes --json --prefix p:").stdin(script).run();
    let output = prefixed("mset a 1 b 2\nrename a c\nzadd z 1 m\nzunionstore u 1 z weights 2\nrpush l x y\ncall blpop l 1\nmulti\nblpop l 1\nexec\n").ok();
    assert!(output.contains(r#"["l","x"]"#) && !output.contains("p:"), "{output}");
    assert_eq!(server.raw("exists p:b p:c p:z p:u\r\ndbsize\r\n"), ":4\r\n:4\r\n");
    for line in [
        "eval \"return 1\" 0",
        "sort l by w_*",
        "flushall",
        "flushdb",
        "randomkey",
        "scan 0",
        "call keys *",
        "brand.new k",
        "swapdb 0 1",
        "function flush",
        "acl deluser app",
    ] {
        prefixed(line).fails(2, "outside the prefix");
    }
}

#[test]
fn connecting_by_url_keeps_a_profiles_guards_and_the_login() {
    let server = Server::redis_with(&["--requirepass", "right"]);
    let profile =
        format!("[profiles.live]\nurl = '{}'\nread_only = true\nprefix = 'p:'\n", server.url());
    std::fs::write(server.path("config"), profile).unwrap();
    server.run("-a right set p:k inside").ok();
    let program = crate::support::cachectl()
        .env("CACHECTL_CONFIG", server.path("config"))
        .line("@live -a right");
    let outcome = program.stdin(format!("connect {}\nget k\nset k v\n", server.url())).run();
    assert_eq!(outcome.exits(2), "inside\n(error)\n");
}
