//! The archive as a file: its format, what other programs do to it, and what can go wrong with it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{HEADER, archive, counted, fill, import, number};
use crate::support::Server;

/// Every later release must import this file as it stands.
const FORMAT_1: &str = include_str!("format-1.jsonl");
const LENIENT: &str = "--drop-flags --drop-field-ttls";
const RECORD: &str = r#"{"key":"a","type":"string","value":"1"}"#;

#[track_caller]
fn assert_holds_format_1(server: &Server) {
    let reads = r#"get greeting
        get "\xff\x00 "
        get flagged
        exists session
        get lease
        hmget user name token old
        lrange queue 0 -1
        sismember tags 7
        zcount board 0.30000000000000004 0.30000000000000004
        zcount board 9007199254740994 9007199254740994
        zcount board (0 5e-324
        zcount board -inf -inf
        call xrange orders 3 3
        call xpending orders packers
        get dumped
        dbsize"#;
    let found = server.cachectl().arg("--json").stdin(reads).run().ok();
    let found: Value = found.lines().map(|line| line.parse::<Value>().unwrap()).collect();
    let expected = json!([
        "grüß dich\n", {"base64": "AAH+"}, "i:1;", 0, "", found[5], ["b", "c", "c", "d"], 1, 1, 1, 1, 1,
        [["3-0", ["item", "pot", "item", "lid"]]], [2, "1-0", "2-0", [["busy", "2"]]], "opaque", 10
    ]);
    assert_eq!(found, expected);
    assert_eq!(
        server.raw("hmget user name token old\r\n"),
        "*3\r\n$6\r\nuser-1\r\n$1\r\nt\r\n$-1\r\n"
    );
    assert!(number(server, "ttl lease") > 8_000_000_000_000_000);
}

#[test]
fn format_1_imports() {
    let server = Server::redis();
    let outcome = import(&server, &format!("{LENIENT} --json"), FORMAT_1);
    let summary =
        json!({"restored": 10, "existing": 0, "expired": 1, "left_out": 0, "other_databases": [3]});
    assert_eq!(outcome.json(), summary);
    outcome.fails(0, "the import does not cover the keys in database 3");
    assert_holds_format_1(&server);
}

#[test]
fn an_archive_imports_the_same_after_editors_and_json_tools() {
    let objects = || FORMAT_1.lines().map(|line| line.parse::<Value>().unwrap());
    let server = Server::redis();
    for variant in [
        format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n\r\n")),
        FORMAT_1
            .replace(r#""key":"tags","#, r#""key":"tags","flags":null,"part":null,"more":null,"#),
        FORMAT_1.trim_end().replace("\"list\"", "\"List\""),
        objects().map(|object| format!("{object:#}\n")).collect(),
        objects().map(|object| format!("  {object}")).collect(),
        FORMAT_1
            .replace("9000000000000000001", "9e+18")
            .replace("9007199254740994.0", "9007199254740994"),
    ] {
        server.raw("flushall\r\n");
        import(&server, LENIENT, variant).ok();
        assert_holds_format_1(&server);
    }
}

#[test]
fn fresh_ttl_restarts_the_ttls_of_keys_and_fields() {
    let server = Server::redis();
    assert_eq!(
        counted(&import(&server, &format!("{LENIENT} --fresh-ttl"), FORMAT_1), "expired"),
        0
    );
    assert!((3500..=3600).contains(&number(&server, "ttl session")));
    assert_eq!(server.run("hget user old").ok(), "o");
}

#[test]
fn field_ttls_are_kept_or_the_hash_is_listed() {
    let server = Server::redis();
    let outcome = import(&server, "--match user", FORMAT_1);
    if server.has_command("hexpiretime") {
        let expiry = number(&server, "call hexpiretime user fields 1 token");
        assert!(expiry.abs_diff(4_102_444_800) < 60);
    } else {
        outcome.fails(4, "left out user: this Redis cannot hold its fields' TTLs");
        assert_eq!(number(&server, "dbsize"), 0);
    }
}

#[test]
fn damage_is_named_by_line_with_what_was_restored() {
    let server = Server::redis();
    let first_part = r#"{"key":"l","type":"list","more":true,"items":["a"]}"#;
    for (rest, cause) in [
        ("", "line 3: the archive is truncated"),
        (r#"{"key":"b","type":"str"#, "line 3: the archive is truncated"),
        ("\n\ngarbage\n", "line 5: this is not a JSON object"),
        (r#"{"key":"b","type":"string","value":5}"#, "line 3: the record is malformed"),
        (r#"{"key":"b","type":"string","value":{"base64":"!"}}"#, "base64 is damaged"),
        (r#"{"key":"b","type":"string","value":"","expire_at":1}"#, "unknown field `expire_at`"),
        (r#"{"key":"b","type":"string","value":"","flags":4294967296}"#, "32 bits"),
        (r#"{"key":"b","type":"hash","value":""}"#, "`hash` needs `fields`"),
        (r#"{"key":"b","type":"set","members":["a"],"flags":1}"#, "cannot have `flags`"),
        (r#"{"key":"b","type":"zset","scores":[["a","nan"]]}"#, "not a score"),
        (r#"{"key":"b","type":"none","dump":""}"#, "no `type`"),
        (r#"{"key":"b","type":"stream","stream":{}}"#, "needs `state` or `entries`"),
        (
            r#"{"key":"b","type":"stream","stream":{"entries":[["1",["a","b"]],["1",["c","d"]]]}}"#,
            "must rise",
        ),
        (
            r#"{"key":"b","type":"stream","part":1,"stream":{"state":{"last_id":"1"}}}"#,
            "first part",
        ),
        (r#"{"key":"b","part":1,"withdrawn":true,"items":["a"]}"#, "cannot have `items`"),
        (r#"{"key":"b","type":"list","part":1,"items":["a"]}"#, "earlier parts"),
        (&format!("{first_part}\n{RECORD}"), "line 4: part 1 of the key before is missing"),
        (&format!("{first_part}\n{{\"end\":true}}"), "line 4: part 1 of the last key is missing"),
        (r#"{"end":true,"keys":2}"#, "line 3: the trailer counts 2 keys, but the archive has 1"),
        (&format!("{{\"end\":true}}\n{RECORD}"), "line 4: there is more after the trailer"),
    ] {
        let outcome = import(&server, "--replace", format!("{HEADER}\n{RECORD}\n{rest}"));
        outcome.fails(3, cause);
        outcome.fails(3, "restored 1 key before that");
        assert_eq!(number(&server, "dbsize"), 1);
    }
}

#[test]
fn a_file_that_is_no_archive_of_ours_restores_nothing() {
    let server = Server::redis();
    let good = archive(&[RECORD]);
    for (input, cause) in [
        (Vec::new(), "the archive is empty"),
        (RECORD.into(), "begins with the header"),
        (
            good.replace("\"version\":1", "\"version\":3,\"news\":[]").into(),
            "line 1: the archive has format version 3",
        ),
        (good.replace("\"version\":1", "\"version\":0").into(), "not a cachectl archive"),
        (good.encode_utf16().flat_map(u16::to_le_bytes).collect(), "UTF-16"),
    ] {
        let outcome = import(&server, "", input);
        outcome.fails(3, cause);
        outcome.fails(3, "no key was restored");
    }
}

#[test]
fn a_compressed_archive_that_is_cut_or_altered_never_passes() {
    let server = Server::redis();
    fill(&server, 3000, "set key:# value-#");
    for (name, magic) in [("a.GZ", 0x1f), ("a.zst", 0x28)] {
        server.run(&format!("export {name}")).ok();
        let mut bytes = fs::read(server.path(name)).unwrap();
        assert_eq!(bytes[0], magic);
        for length in [3, bytes.len() / 2, bytes.len() - 1] {
            import(&server, "", &bytes[..length]).fails(3, "stdin, ");
        }
        import(&server, "", &bytes[..bytes.len() - 1]).fails(3, "the archive is truncated");
        *bytes.last_mut().unwrap() ^= 1;
        import(&server, "", bytes).fails(3, "checksum");
    }
}

#[test]
fn the_file_is_private_and_replaced_only_on_request() {
    let server = Server::redis();
    server.script("set a 1\nset b 2\nselect 5\nset c 3").ok();
    let outcome = server.run("-n 0 export a.jsonl --match a");
    outcome.fails(0, "the keys in database 5");
    let saved = || fs::read_to_string(server.path("a.jsonl")).unwrap();
    assert!(saved().ends_with(&format!("\n{RECORD}\n{{\"end\":true,\"keys\":1}}\n")));
    assert_eq!(fs::metadata(server.path("a.jsonl")).unwrap().permissions().mode() & 0o777, 0o600);
    server.run("-n 0 export a.jsonl").fails(2, "--force");
    assert_eq!(saved().lines().count(), 3);
    server.run("-n 0 export a.jsonl --force").ok();
    assert_eq!(saved().lines().count(), 4);
}

#[test]
fn a_failed_write_leaves_no_half_file() {
    let server = Server::redis();
    fill(&server, 3000, "set key:# value-#");
    let line = "mkdir out; (ulimit -f 16; cachectl export out/a.jsonl)";
    server.cachectl().in_shell(line).fails(3, "cannot write out/a.jsonl");
    assert_eq!(fs::read_dir(server.path("out")).unwrap().count(), 0);
}

#[test]
fn a_name_that_promises_something_else_is_refused() {
    let server = Server::redis();
    for line in ["export @staging", "export redis+unix://:secret@/no/server", "import @staging"] {
        let outcome = server.run(line);
        outcome.fails(2, "`transfer` copies");
        assert!(!outcome.stderr.contains("secret"));
    }
    server.run("export a.jsonl.xz").fails(2, "cannot be written as .xz");
    assert!(!server.path("a.jsonl.xz").exists() && !server.path("@staging").exists());
    server.run("diff no-server:1").fails(3, "redis://HOST:PORT");
}

#[test]
fn the_header_remembers_the_prefix() {
    let server = Server::redis();
    server.run("set app:a 1").ok();
    let saved = server.run("--prefix app: export -").ok();
    assert!(saved.contains(r#","prefix":"app:"}"#) && saved.contains(RECORD));
    assert_eq!(counted(&import(&server, "", &*saved), "existing"), 1);
    assert_eq!(import(&server, "--prefix new:", saved).stderr, "");
    assert_eq!(server.run("get new:a").ok(), "1");
}

#[test]
fn line_ends_that_json_leaves_bare_are_not_written_as_text() {
    let server = Server::redis();
    server.run("rpush l \"a\u{85}\" \"a\u{2028}\" \"é\\n\"").ok();
    let items = r#"[{"base64":"YcKF"},{"base64":"YeKAqA=="},"é\n"]"#;
    assert!(server.run("export -").ok().contains(items));
}
