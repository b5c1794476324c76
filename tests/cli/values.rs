//! Decoding and encoding values, as the commands offer it.

use std::fs;
use std::io::Write;

use serde_json::json;

use crate::support::{Server, both, cachectl};

fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_terminal_decodes_and_a_pipe_stays_exact() {
    let stored = zlib(br#"a:1:{s:4:"plan";s:3:"pro";}"#);
    for server in both() {
        server.cachectl().line("-x set k").stdin(&*stored).run().ok();
        assert_eq!(server.run("get k").stdout, stored);
        assert_eq!(server.run("get k --decode").json(), json!({"plan": "pro"}));
        assert_eq!(server.run("--decode mget k").json(), json!({"k": {"plan": "pro"}}));
        assert!(server.run("get k --hex").ok().starts_with("789c"));
        let on_terminal = |line| server.cachectl().line(line).on_terminal(100, 20);
        assert!(on_terminal("get k").wait_for("\"pro\"").contains("zlib → PHP serialize"));
        on_terminal("get k --hex").wait_for("78 9c");
        on_terminal("get k --raw").wait_for("x\\x9c");
    }
}

#[test]
fn hash_fields_and_list_items_decode_too() {
    let server = Server::redis();
    fs::write(server.path("value"), zlib(br#"{"price":19.50}"#)).unwrap();
    server.script("hset h f --file value\nrpush l --file value\n").ok();
    for line in ["hget h f", "hgetall h", "lindex l 0", "lrange l 0 -1"] {
        server.cachectl().line(line).on_terminal(100, 20).wait_for("19.50");
    }
    assert_eq!(server.run("lrange l 0 -1 --decode").ok(), "[{\"price\":19.50}]\n");
}

#[test]
fn a_damaged_value_falls_back_on_a_terminal_and_fails_in_a_pipe() {
    let server = Server::memcached();
    server.run(r#"set k 'a:2:{s:1:"a";i:1;' --flags 4"#).ok();
    let screen = server.cachectl().line("get k").on_terminal(120, 20).wait_for("a:2:{");
    assert!(screen.contains("cannot decode"), "{screen}");
    assert_eq!(server.run("get k --decode").exits(3), "");
    server.run("get k --decode=nonsense").fails(2, "nonsense");
}

#[test]
fn encode_stores_json_in_another_format() {
    let server = Server::memcached();
    server.run(r#"set k {"a":[1,true]} --encode php --flags 4"#).ok();
    assert_eq!(server.run("get k").ok(), r#"a:1:{s:1:"a";a:2:{i:0;i:1;i:1;b:1;}}"#);
    server.run(r#"set k {"a":1} --encode msgpack --force"#).ok();
    server.run("set k {broken --encode json").fails(2, "--encode");
    assert_eq!(server.run("get k").stdout, b"\x81\xa1a\x01");
    assert_eq!(server.run("get k --decode=msgpack").json(), json!({"a": 1}));
}

#[test]
fn a_file_decodes_with_no_server() {
    assert_eq!(cachectl().line("decode -").stdin(zlib(b"[1,2]")).run().ok(), "[1,2]\n");
    assert_eq!(
        cachectl().line("decode - --flags 512").stdin([0x12, 0xd6, 0x87]).run().ok(),
        "1234567\n"
    );
    cachectl().line("decode missing").run().fails(3, "missing");
}

#[test]
fn a_value_that_was_taken_out_is_printed_even_if_it_does_not_decode() {
    let server = Server::redis();
    server.run("rpush jobs {broken").ok();
    assert_eq!(server.run("lpop jobs --decode=json").exits(3), "\"{broken\"\n");
}

#[test]
fn options_for_decoding_imply_it_and_add_up() {
    let server = Server::redis();
    fs::write(
        server.path("user.proto"),
        "syntax = 'proto3'; message User { string name = 1; } message Other {}",
    )
    .unwrap();
    let proto = format!("--proto {}", server.path("user.proto").display());
    server.script(r#"mset p "\x0a\x04mira" t "caf\xe9" n '["[1]"]'"#).ok();
    assert_eq!(server.run("get t --charset latin1").json(), json!("café"));
    assert_eq!(server.run("--deep get n --decode").json(), json!([[1]]));
    assert_eq!(
        server.run(&format!("{proto} get p --message User")).json(),
        json!({"name": "mira"})
    );
    server.run(&format!("get p {proto} --message Users")).fails(2, "User, Other");
    server.run("get p --proto absent.proto").fails(2, "absent.proto");
    server.run("get t --charset klingon").fails(2, "unknown character set");
}

#[test]
fn json_on_a_terminal_has_no_character_that_acts_on_it() {
    let server = Server::redis();
    server.run(r#"set k ["a\u202e\u009bz"]"#).ok();
    for line in ["get k --decode --json", "mget k --decode"] {
        let mut terminal = server.cachectl().line(line).on_terminal(80, 24);
        terminal.wait_for("z");
        terminal.finish();
        let shown = String::from_utf8(terminal.bytes()).unwrap();
        assert!(shown.contains('z') && !shown.contains(['\u{202e}', '\u{9b}']), "{shown:?}");
    }
}
