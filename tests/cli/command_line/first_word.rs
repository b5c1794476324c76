use crate::support::{Server, both};

#[test]
fn an_address_or_a_path_is_never_sent_as_a_command() {
    for server in both() {
        for (word, kind) in [
            ("cache-1:6379", "an address"),
            ("cache-1", "an address"),
            ("localhost", "an address"),
            ("10.0.0.1", "an address"),
            ("cache.example.com", "an address"),
            ("[::1]:6379", "an address"),
            ("./restock.txt", "a path"),
            ("/run/redis.sock", "a path"),
        ] {
            let one_shot = server.run(&format!("--trace {word} flush --yes"));
            for outcome in [one_shot, server.cachectl().arg("--trace").stdin(word).run()] {
                outcome.fails(2, &format!("`{word}` looks like {kind}"));
                assert!(!outcome.stderr.contains("> "), "{outcome:?}");
            }
        }
    }
}

#[test]
fn the_commands_of_modules_still_reach_the_server() {
    let server = Server::redis();
    for name in ["NOSUCH.GET", "ft._nosuch", "restore-nothing"] {
        assert!(server.run(&format!("--trace {name} k")).stderr.contains(&format!("> {name}")));
    }
}

#[test]
fn a_connection_flag_among_the_words_of_a_write_is_refused() {
    let server = Server::redis();
    server.run("mset a 1 3 kept").ok();
    for line in [
        "delete a -n 3",
        "delete -n 3 a",
        "delete --yes a -n3",
        "delete a -p 6380",
        "2 delete a -n 3",
        "every 1s 1 delete a -n 3",
        "unlink a -h cache-1",
        "rpush l x --db=3",
        "rpush l x -a hunter2",
        "sadd s x --tls",
        "nosuch.del a -n 3",
    ] {
        let outcome = server.run(line);
        outcome.fails(2, "could be a connection flag");
        assert!(!outcome.stderr.contains("hunter2"));
    }
    assert_eq!(server.run("dbsize").ok(), "2\n");
    for line in ["set k -n", "hset h -n 3", "rpush l -1 -2 -name", "rpush l x -- -n 3", "set -n v"]
    {
        server.run(line).ok();
    }
    assert_eq!(server.run("lrange l 0 -1").ok(), "-1\n-2\n-name\nx\n-n\n3\n");
    assert_eq!(server.script("delete a -n\n").ok(), "2\n");
}

#[test]
fn a_typographic_space_after_the_name_is_named() {
    Server::redis().script("get\u{a0}user:1\n").fails(2, "U+00A0");
}

#[test]
fn a_connection_flag_after_a_read_or_a_tool_is_told_its_place() {
    let server = Server::redis();
    server.run("mset -- x 1 -n 2").ok();
    for line in ["get x -n 0", "exists x --db=3", "keys -n 0", "export - --db 0", "keys -ahunter2"]
    {
        let outcome = server.run(line);
        outcome.fails(2, "before the command's name");
        assert!(!outcome.stderr.contains("hunter2"));
    }
    assert_eq!(server.run("get -n").ok(), "2");
    assert_eq!(server.run("exists -- x -n").ok(), "2\n");
}

#[test]
fn a_command_that_is_missing_or_incomplete_points_to_the_tool_for_its_job() {
    let [redis, memcached] = [Server::redis(), Server::memcached()];
    redis.run("latency").fails(2, "`doctor` and `slow`");
    memcached.run("version").fails(2, "use `stats`");
    assert!(memcached.run("stats").ok().contains("server\tmemcached 1."));
    memcached.run("config get maxbytes").fails(2, "`stats settings`");
    assert!(memcached.run("stats settings").ok().contains("maxbytes"));
}
