use serde_json::json;

use super::{as_user, fill, row};
use crate::support::{Server, both};

fn stock(server: &Server) {
    fill(server, "user:#:cart", 300);
    fill(server, "user:#:profile", 100);
    let sessions = (0..50).map(|number| format!("set session|{number:x}0f3a9c v --ttl 2h\n"));
    server
        .script(sessions.collect::<String>() + &format!("set blob {}\n", "x".repeat(50_000)))
        .ok();
}

#[test]
fn the_report_adds_up() {
    for server in both() {
        stock(&server);
        let report = server.run("analyze --json --top 5").json();
        let listed = server.run("keys --long --json").json();
        let bytes: u64 =
            listed.as_array().unwrap().iter().map(|row| row["bytes"].as_u64().unwrap()).sum();
        assert_eq!(
            (&report["keys"], &report["bytes"], &report["no_ttl"]),
            (&json!(451), &json!(bytes), &json!(401))
        );
        assert_eq!(row(&report["types"], "type", "string")["keys"], 451);
        for (prefix, keys, no_ttl) in
            [("user:*", 400, 400), ("user:*:cart", 300, 300), ("session|*", 50, 0)]
        {
            let found = row(&report["prefixes"], "prefix", prefix);
            assert_eq!((&found["keys"], &found["no_ttl"]), (&json!(keys), &json!(no_ttl)));
        }
        assert_eq!(
            (&report["biggest"][0]["key"], report["biggest"].as_array().unwrap().len()),
            (&json!("blob"), 5)
        );
        assert_eq!(row(&report["sizes"], "range", "< 100 kB")["keys"], 1);
        assert_eq!(row(&report["expiries"], "range", "< 1d")["keys"], 50);
        assert!(server.run("analyze").ok().contains("\nprefix\tuser:*:cart\t300\t"));
        assert!(!server.run("analyze user:* --depth 1 --csv").ok().contains("user:*:cart"));
    }
}

#[test]
fn a_sample_is_scaled_and_marked() {
    for server in both() {
        stock(&server);
        let sampled = |line: &str| {
            let report = server.run(&format!("{line} --json")).json();
            (report["keys"].clone(), report["measured"].clone(), report["estimate"].clone())
        };
        assert_eq!(sampled("analyze --sample 40"), (json!(451), json!(40), json!(true)));
        assert_eq!(
            sampled("--prefix user: analyze --sample 40"),
            (json!(400), json!(40), json!(true))
        );
        assert_eq!(sampled("analyze --sample 451"), (json!(451), json!(451), json!(false)));
        server.run("analyze --sample 40").fails(0, "An estimate");
    }
}

#[test]
fn a_narrow_terminal_gets_whole_rows_and_bars() {
    let server = Server::redis();
    stock(&server);
    let screen = server.cachectl().line("analyze").on_terminal(60, 80).wait_for("never");
    assert!(screen.contains("└ user:*:cart") && screen.contains("████"), "{screen}");
}

#[test]
fn a_reader_needs_no_memory_command() {
    let server = Server::redis();
    assert_eq!(server.run("analyze --json").json()["bytes"], 0);
    stock(&server);
    assert!(as_user(&server, "~* +@read").line("analyze --json").run().json()["bytes"].is_u64());
    let report = as_user(&server, "~* +@read -memory").line("analyze --json").run().json();
    assert!(report["bytes"].is_null());
    assert_eq!(report["prefixes"][0]["keys"], 400);
}

#[test]
fn other_types_are_told_from_the_strings_around_them() {
    let server = Server::redis();
    fill(&server, "text:#", 9000);
    server.raw(
        (0..1000).map(|n| format!("hset hash:{n} f v\r\nsadd set:{n} m\r\n")).collect::<String>(),
    );
    let types = &server.run("analyze --json").json()["types"];
    for (name, keys) in [("string", 9000), ("hash", 1000), ("set", 1000)] {
        assert_eq!(row(types, "type", name)["keys"], keys);
    }
}

#[test]
fn keys_with_ids_inside_their_words_get_a_prefix() {
    let server = Server::memcached();
    let hash = "9e3779b97f4a7c159e3779b97f4a7c#";
    fill(&server, &format!(":1:views.cache_page..GET.{hash}.{hash}.en-us"), 300);
    fill(&server, "user_#_cart", 300);
    let mut random = fastrand::Rng::with_seed(1);
    let mut name = || (0..9).map(|_| random.char('g'..='z')).collect::<String>();
    server
        .script((0..300).map(|_| format!("set feed_{}_new v\n", name())).collect::<String>())
        .ok();
    let prefixes = &server.run("analyze --json").json()["prefixes"];
    for prefix in [":1:views.cache_page..GET.*.en-us", "user_*_cart", "feed_*"] {
        assert_eq!(row(prefixes, "prefix", prefix)["keys"], 300);
    }
}

#[test]
fn a_database_without_expiries_is_not_asked_for_each() {
    let server = Server::redis();
    fill(&server, "text:#", 9000);
    assert_eq!(server.run("analyze --json").json()["no_ttl"], 9000);
    let commands = server.run("stats commandstats --json").json();
    assert!(commands["cmdstat_pttl"].is_null(), "{commands}");

    // Another database's figures say nothing about this one, and a reader is denied them all.
    server.raw("select 1\r\nset other v\r\n");
    let listed = server.run("keys").ok();
    let last = listed.lines().last().unwrap();
    server.run(&format!("expire {last} 1h")).ok();
    assert_eq!(server.run("analyze --json").json()["no_ttl"], 8999);
    assert_eq!(as_user(&server, "~* +@read").line("analyze --json").run().json()["no_ttl"], 8999);
}
