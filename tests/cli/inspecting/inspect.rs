use serde_json::json;

use super::as_user;
use crate::support::{Server, both};

#[test]
fn a_string_is_described_alike_on_both_backends() {
    for server in both() {
        server.script("set app|k hello --ttl 1h\nset forever v\n").ok();
        let found = server.run("--prefix app| --read-only inspect k --json").json();
        for (name, value) in [
            ("key", json!("k")),
            ("type", json!("string")),
            ("length", json!(5)),
            ("preview", json!("hello")),
            ("truncated", json!(false)),
        ] {
            assert_eq!(found[name], value, "{found}");
        }
        assert!((3500..=3600).contains(&found["ttl"].as_u64().unwrap()));
        assert_eq!(found["bytes"], server.run("keys app* --long --json").json()[0]["bytes"]);
        assert!(server.run("inspect forever --json").json()["ttl"].is_null());
        assert_eq!(server.run("inspect absent --json").exits(1), "null\n");
    }
}

#[test]
fn a_long_value_is_cut_between_characters() {
    for server in both() {
        server.script(format!("set long {}\n", "€".repeat(100_000))).ok();
        let found = server.run("inspect long --json").json();
        assert_eq!((&found["length"], &found["truncated"]), (&json!(300_000), &json!(true)));
        assert_eq!(found["preview"], "€".repeat(341));
    }
}

#[test]
fn every_collection_has_a_bounded_preview() {
    let server = Server::redis();
    let lines = |n| {
        format!(
            "hset hash f{n} v\r\nrpush list {n}\r\nsadd set m{n}\r\nzadd zset {n} m{n}\r\nxadd stream 1-{n} f v\r\n"
        )
    };
    server.raw((1..=2000).map(lines).collect::<String>());
    let inspect = |key| server.run(&format!("inspect {key} --limit 2 --json")).json();
    for key in ["hash", "list", "set", "zset", "stream"] {
        let found = inspect(key);
        assert_eq!(
            (&found["type"], &found["length"], &found["truncated"]),
            (&json!(key), &json!(2000), &json!(true))
        );
        let preview = &found["preview"];
        assert_eq!(
            preview.as_array().map(Vec::len).or(preview.as_object().map(|map| map.len())),
            Some(2)
        );
    }
    assert_eq!(inspect("zset")["preview"][1], json!({"member": "m2", "score": 2}));
    assert_eq!(inspect("stream")["preview"][0], json!({"id": "1-1", "fields": {"f": "v"}}));
}

#[test]
fn a_terminal_shows_the_value_decoded() {
    let server = Server::memcached();
    server.run(r#"set cart {"sku":"kettle"} --encode php --flags 4"#).ok();
    let screen = server.cachectl().line("inspect cart").on_terminal(60, 30).wait_for("kettle");
    assert!(
        screen.contains("flags") && screen.contains("no expiry") && !screen.contains("s:6:"),
        "{screen}"
    );
}

#[test]
fn denied_extras_are_null() {
    let server = Server::redis();
    server.run("set k v").ok();
    let found = as_user(&server, "~* +@read -memory -object").line("inspect k --json").run().json();
    assert!(found["bytes"].is_null() && found["idle"].is_null() && found["preview"] == "v");
}
