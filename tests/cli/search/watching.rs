//! `monitor --decode` and `every --changes`.

use serde_json::{Value, json};

use crate::support::Server;

fn documents(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn monitor_decodes_the_values_that_are_written() {
    let server = Server::redis();
    let monitors = ["--decode", "--decode=msgpack", "--json"].map(|option| {
        let monitor = server.cachectl().line("monitor --count 2 --match k*").arg(option).spawn();
        monitor.wait_for("Watching");
        monitor
    });
    server.script(r#"hset k a "\x81\xa2to\xa4mira" b "\x1f\x8b\x08damaged""#).ok();
    server.run("set k2 text EX 5").ok();
    let [guessed, named, plain] = monitors.map(|monitor| documents(&monitor.finish().ok()));
    for rows in [guessed, named] {
        assert_eq!(rows[0]["command"], r#"hset k a {"to":"mira"} b "\x1f\x8b\bdamaged""#);
        assert_eq!(rows[0]["values"], json!([{"to": "mira"}]));
        assert_eq!((&rows[1]["command"], &rows[1]["values"]), (&plain[1]["command"], &json!([])));
    }
    assert!(
        plain[0]["command"].as_str().unwrap().contains(r"\x81") && plain[0].get("values").is_none()
    );
}
