use std::fs;

use serde_json::json;

use super::{get, import, keys, utf16};
use crate::support::{Cluster, Server};

fn encode(commands: &[&str]) -> String {
    let word = |word: &str| format!("${}\r\n{word}\r\n", word.len());
    let command = |command: &&str| {
        let words: Vec<_> = command.split(' ').map(word).collect();
        format!("*{}\r\n{}", words.len(), words.concat())
    };
    commands.iter().map(command).collect()
}

#[test]
fn commands_run_in_order_from_a_file_or_a_pipe() {
    let server = Server::redis();
    let file = encode(&["SET a x\r\n*1", "RPUSH l 1 2", "MULTI", "INCR n", "EXEC", "GET a"]);
    fs::write(server.path("commands"), &file).unwrap();
    assert_eq!(server.run("import commands --json").json(), json!({"succeeded": 6, "failed": 0}));
    server.cachectl().in_shell("gzip < commands | cachectl import -").ok();
    server.cachectl().in_shell("cachectl import - < commands").ok();
    assert_eq!((get(&server, "a"), get(&server, "n")), ("x\r\n*1".into(), "3".into()));
}

#[test]
fn a_file_that_an_editor_saved_is_read_if_its_lengths_hold() {
    let server = Server::redis();
    let file = encode(&["APPEND a é"]);
    let saved = [format!("\u{feff}{file}\r\n"), file.replace('\r', ""), file.trim_end().into()];
    for file in saved.map(Vec::from).into_iter().chain([utf16(&file)]) {
        import(&server, "", file).ok();
    }
    assert_eq!(get(&server, "a"), "éééé");
    import(&server, "", encode(&["SET b x\r\ny", "PING"]).replace('\r', "")).fails(3, "line 6");
}

#[test]
fn nothing_is_sent_unless_the_whole_file_passes() {
    let server = Server::redis();
    for (options, rest, code, cause) in [
        ("", "*3\r\n$3\r\nSET\r\n".into(), 3, "line 8: the file ends"),
        ("", "*1\r\n$99999999999\r\n".into(), 3, "line 9: the value is larger"),
        ("", "SET b 1\r\n".into(), 3, "line 8: a command must begin"),
        ("", encode(&["MULTI"]), 3, "line 8: this `multi` has no `exec`"),
        ("", encode(&["FLUSHALL"]), 2, "every database (line 8)"),
        ("", encode(&["SELECT 1"]), 2, "--all-databases"),
        ("", encode(&["MOVE a 1"]), 2, "line 8: this reaches database 1"),
        ("", encode(&["COPY a db REPLACE db 1"]), 2, "line 8: this reaches database 1"),
        ("--yes", encode(&["SWAPDB 0 1"]), 2, "line 8: this reaches database 1"),
        ("--dry-run", encode(&["COPY db 1 DB 0", "RESET"]), 0, "dry run"),
        ("--dry-run --all-databases", encode(&["MOVE a 1"]), 0, "dry run"),
        ("", encode(&["SUBSCRIBE c"]), 2, "line 8"),
        ("", encode(&["HSET h"]), 2, "line 8: wrong number"),
        ("--prefix p: --yes", encode(&["FLUSHDB"]), 2, "line 8: `FLUSHDB` could reach"),
        ("--read-only", String::new(), 2, "read-only"),
        ("--match a", String::new(), 2, "cannot be selected"),
        ("--dry-run", encode(&["FLUSHALL"]), 0, "every database (line 8)"),
    ] {
        import(&server, options, encode(&["SET a 1"]) + &rest).fails(code, cause);
    }
    let reset = server.cachectl().line("-n 2 import -").stdin(encode(&["RESET", "SET a 1"]));
    reset.run().fails(2, "line 1: this reaches database 0");
    assert!(keys(&server).is_empty());
    import(&Server::memcached(), "", encode(&["SET a 1"])).fails(2, "Redis commands");
}

#[test]
fn a_prefix_goes_before_every_key() {
    let server = Server::redis();
    import(&server, "--prefix p:", encode(&["MSET a 1 b 2", "RENAME a c"])).ok();
    assert_eq!(keys(&server), ["p:b", "p:c"]);
}

#[test]
fn a_failed_command_is_reported_and_only_a_failed_select_stops_the_rest() {
    let server = Server::redis();
    let outcome = import(&server, "", encode(&["SET a x", "INCR a", "SET b 1"]));
    outcome.fails(3, "line 8: ERR value is not an integer");
    import(&server, "", encode(&["MULTI", "INCR a", "EXEC"])).fails(3, "not an integer");
    import(&server, "--all-databases", encode(&["SELECT 99", "SET c 1"])).fails(3, "line 1");
    assert_eq!(keys(&server), ["a", "b"]);
}

#[test]
fn commands_reach_every_node_of_a_cluster() {
    let cluster = Cluster::start();
    let file: String = (0..3000).map(|number| encode(&[&format!("SET k{number} v")])).collect();
    import(cluster.seed(), "", file).ok();
    assert_eq!(keys(cluster.seed()).len(), 3000);
}

#[test]
fn it_stops_when_the_server_evicts() {
    let server = Server::redis_with(&["--maxmemory", "3mb", "--maxmemory-policy", "allkeys-lru"]);
    let value = "v".repeat(2000);
    let file: String =
        (0..3000).map(|number| encode(&[&format!("SET k{number} {value}")])).collect();
    import(&server, "", file).fails(4, "--allow-eviction");
}

#[test]
fn a_script_in_the_wire_protocol_points_to_import() {
    Server::redis().script(encode(&["SET a 1"])).fails(2, "`import`");
}

#[test]
fn a_transaction_that_a_watch_aborts_counts_as_failed() {
    let server = Server::redis();
    let file = encode(&["WATCH a", "SET a 1", "MULTI", "SET b 2", "EXEC"]);
    server.cachectl().line("import -").stdin(file).run().fails(3, "a watched key changed");
    assert_eq!(server.run("exists b").exits(1), "0\n");
}
