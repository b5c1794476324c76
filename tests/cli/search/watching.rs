//! `monitor --decode` and `every --changes`.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Server, both};

fn documents(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn monitor_decodes_the_values_that_are_written() {
    let server = Server::redis();
    let monitors = ["--decode --json", "--decode=msgpack --json", "--json"].map(|option| {
        let monitor = server.cachectl().line("monitor --count 2 --match k*").line(option).spawn();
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

#[test]
fn every_prints_only_the_changes() {
    for server in both() {
        let every = server.cachectl().line("every 10ms get k --changes --json").spawn();
        every.wait_for("null");
        server.run("set k \"one\\ntwo\"").ok();
        every.wait_for("two");
        server.run("set k \"one\\nthree\"").ok();
        every.wait_for("three");
        every.signal(Signal::INT);
        let rows = documents(&every.finish().text());
        let changes: Value = rows.iter().map(|row| json!([row["change"], row["result"]])).collect();
        assert_eq!(
            changes,
            json!([
                ["+", null],
                ["-", null],
                ["+", "one"],
                ["+", "two"],
                ["-", "two"],
                ["+", "three"]
            ])
        );
        assert!(rows[5]["time"].as_f64() > rows[0]["time"].as_f64());
    }
}

#[test]
fn changes_are_rows_of_any_command_or_tool() {
    let server = Server::redis();
    server.run("hset h a 1 b \"x\\ty\"").ok();
    let without_times = |text: String| -> Vec<String> {
        text.lines()
            .map(|line| line.split_once('\t').map_or(line, |(_, rest)| rest).into())
            .collect()
    };
    assert_eq!(
        without_times(server.run("every --changes 1ms 5 hgetall h").ok()),
        ["+\ta\t1", "+\tb\t\"x\\ty\""]
    );
    let script = "every 1ms 3 keys --changes\nevery 1ms 2 echo '--changes'";
    assert_eq!(without_times(server.script(script).ok()), ["+\th", "--changes", "--changes"]);
    let failing = server.run("every 1ms 4 --changes get h");
    failing.fails(3, "WRONGTYPE");
    assert_eq!(failing.stderr.matches("WRONGTYPE").count(), 1);
}
