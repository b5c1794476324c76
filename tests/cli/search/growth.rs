//! `analyze --since`, and what a report says besides its keys.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Server, cachectl};

/// By default a server waits 5 seconds before it streams a dump.
fn redis() -> Server {
    Server::redis_with(&["--repl-diskless-sync-delay", "0"])
}

fn fill(server: &Server, key: &str, numbers: std::ops::Range<usize>) {
    let line = |number: usize| {
        format!("set {} {}\n", key.replace('#', &number.to_string()), "v".repeat(100))
    };
    server.script(numbers.map(line).collect::<String>()).ok();
}

fn save_report(server: &Server, options: &str) -> PathBuf {
    let path = server.path("report.json");
    std::fs::write(&path, server.run(&format!("analyze --json {options}")).ok()).unwrap();
    path
}

fn since(server: &Server, earlier: &Path, options: &str) -> Value {
    server.cachectl().line(&format!("analyze --json {options} --since")).arg(earlier).run().json()
}

/// Each prefix with its difference in keys.
fn changes(report: &Value) -> Value {
    report["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| json!([row["prefix"], row["keys"]]))
        .collect()
}

#[test]
fn growth_is_the_same_against_every_kind_of_earlier_state() {
    for server in [redis(), Server::memcached()] {
        for (key, count) in
            [("user:#:cart", 100), ("user:#:name", 50), ("old:#", 30), ("same:#", 200)]
        {
            fill(&server, key, 0..count);
        }
        let mut earlier = vec![save_report(&server, ""), server.path("keys.jsonl")];
        if server.is_redis() {
            earlier.push(server.path("keys.rdb"));
        }
        for path in &earlier[1..] {
            server.cachectl().arg("export").arg(path).run().ok();
        }
        let mut old: Value = serde_json::from_slice(&std::fs::read(&earlier[0]).unwrap()).unwrap();
        let fields_of_first_release =
            ["keys", "bytes", "estimate", "measured", "prefixes", "prefixes_pruned"];
        old.as_object_mut().unwrap().retain(|name, _| fields_of_first_release.contains(&&**name));
        earlier.push(server.path("old.json"));
        std::fs::write(server.path("old.json"), format!("\u{feff}{old:#}")).unwrap();

        fill(&server, "user:#:cart", 100..160);
        fill(&server, "new:#", 0..300);
        server.run("delete --match old:* --yes").ok();
        for path in earlier {
            let report = since(&server, &path, "");
            let mut rows = changes(&report);
            rows.as_array_mut().unwrap().retain(|row| row[1] != 0);
            rows.as_array_mut().unwrap()[1..3].sort_by_key(Value::to_string);
            let expected =
                json!([["new:*", 300], ["user:*", 60], ["user:*:cart", 60], ["old:*", -30]]);
            assert_eq!((&rows, &report["since"]["keys"]), (&expected, &json!(330)), "{path:?}");
            let is_comparable = server.is_redis() || path.extension().unwrap() == "json";
            assert_eq!(
                report["changes"][0]["bytes"].as_u64() > Some(30_000),
                is_comparable,
                "{path:?}"
            );
        }
    }
}

#[test]
fn what_a_saved_report_left_out_is_unknown_and_not_zero() {
    let server = redis();
    fill(&server, "large:#", 0..100);
    fill(&server, "small:#", 0..10);
    let (saved, archive) = (save_report(&server, "--top 1"), server.path("keys.jsonl"));
    let mut cut: Value = serde_json::from_slice(&std::fs::read(&saved).unwrap()).unwrap();
    cut["prefix_totals"] = cut["prefixes"].clone();
    std::fs::write(&saved, cut.to_string()).unwrap();
    server.cachectl().arg("export").arg(&archive).run().ok();
    server.run("delete --match large:?? --yes").ok();
    fill(&server, "small:#", 10..200);

    let report = since(&server, &saved, "--top 1");
    assert_eq!(changes(&report), json!([["small:*", null], ["large:*", -90]]));
    let grown = &report["changes"][0];
    assert!(grown["bytes"].is_null() && grown["bytes_at_least"].as_u64() > Some(19_000), "{grown}");
    assert_eq!(
        changes(&since(&server, &archive, "--top 1")),
        json!([["small:*", 190], ["large:*", -90]])
    );
    server.cachectl().line("analyze small:* --since").arg(&saved).run().fails(2, "is of `*`");
    std::fs::write(&saved, r#"{"keys": 1, "measured": 1"#).unwrap();
    server.cachectl().line("analyze --since").arg(&saved).run().fails(2, "not the output of");
}

#[test]
fn names_that_are_folded_on_one_side_only_are_no_false_change() {
    let server = Server::memcached();
    let name = |number: u8| {
        format!("set feed_{}{} v\n", (b'g' + number / 20) as char, (b'g' + number % 20) as char)
    };
    server.script((0..3).map(name).collect::<String>()).ok();
    let (saved, archive) = (save_report(&server, ""), server.path("keys.jsonl"));
    server.cachectl().arg("export").arg(&archive).run().ok();
    server.script((3..250).map(name).collect::<String>()).ok();
    assert_eq!(changes(&since(&server, &archive, "")), json!([["feed_*", 247]]));
    let report = since(&server, &saved, "");
    assert!(
        report["changes"].as_array().unwrap().iter().all(|row| row["keys"].is_null()),
        "{report}"
    );
}

#[test]
fn a_report_has_its_origin_other_databases_and_the_memory_outside_keys() {
    let server = redis();
    fill(&server, "app:v1:user:#", 0..20);
    fill(&server, "app:v1:cart:#", 0..10);
    let report = server.run("analyze --json").json();
    let rows = report["prefixes"].as_array().unwrap().iter();
    let rows: Value = rows.map(|row| json!([row["prefix"], row["depth"]])).collect();
    assert_eq!(rows, json!([["app:*", 1], ["app:v1:user:*", 2], ["app:v1:cart:*", 2]]));
    assert!(report["source"].as_str().unwrap().contains(&server.address()));
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    assert!(report["time"].as_u64().unwrap().abs_diff(now) < 60);
    let number = |name: &str| report[name].as_u64().unwrap();
    assert_eq!(number("bytes") + number("bytes_outside_keys"), number("used_memory"));
    assert_eq!(
        (&report["idle"][0]["range"], &report["idle"][0]["keys"]),
        (&json!("< 1m"), &json!(30))
    );

    server.raw("select 3\r\nmset a 1 b 2\r\n");
    let dump = server.path("keys.rdb");
    server.cachectl().arg("export").arg(&dump).run().ok();
    let of_dump = cachectl().arg(&dump).line("analyze --json").run().json();
    assert_eq!(of_dump["idle"], json!([]));
    for report in [server.run("analyze --json").json(), of_dump] {
        assert_eq!(report["other_databases"], json!([{"database": 3, "keys": 2}]));
        assert!(report["bytes_outside_keys"].is_null() && report["bytes_elsewhere"].is_u64());
    }
    let confined = server.run("analyze --json --prefix app:").json();
    assert!(confined["other_databases"].is_null() && confined["used_memory"].is_null());
}

#[test]
fn idle_times_of_a_large_redis_come_from_a_sample() {
    let server = redis();
    let fill = "for i = 1, 12000 do redis.call('set', 'k:' .. i, 'v') end return 1";
    server.cachectl().arg("eval").arg(fill).arg("0").run().ok();
    let report = server.run("analyze --json").json();
    assert_eq!(
        (&report["idle_measured"], &report["idle"][0]["keys"]),
        (&json!(10_000), &json!(12_000))
    );
}

#[test]
fn a_saved_report_carries_more_prefixes_than_it_shows() {
    let server = redis();
    for letter in 'g'..='z' {
        fill(&server, &format!("app{letter}:#:cart"), 0..5);
    }
    server.script("set greeting v\nset lone:1 v").ok();
    let saved = save_report(&server, "");
    fill(&server, "new:#", 0..30);
    fill(&server, "appz:#:name", 0..3);
    let report = since(&server, &saved, "");
    assert_eq!(report["prefix_totals_complete"], true);
    assert_eq!(changes(&report), json!([["new:*", 30], ["appz:*", 3], ["appz:*:name", 3]]));
    let table = server.cachectl().line("analyze --format table --since").arg(&saved).run().ok();
    assert!(table[..table.find("Types").unwrap()].contains("│ +30 "), "{table}");
}

#[test]
fn an_unchanged_server_has_not_grown_since_its_archive() {
    let server = redis();
    let words = |count: usize, word: fn(usize) -> String| (0..count).map(word).collect::<String>();
    let lines = [
        "xadd stream:# * field value".into(),
        "set number:# 123456".into(),
        format!("sadd tags:#{}", words(20, |n| format!(" tag-{n}"))),
        format!("sadd ids:#{}", words(200, |n| format!(" {n}"))),
        format!("rpush list:#{}", words(5, |n| format!(" item-{n}"))),
        format!("hset hash:#{}", words(20, |n| format!(" field-{n} {}", "v".repeat(60)))),
        format!("zadd ranks:#{}", words(200, |n| format!(" {n} player-{n}"))),
    ];
    let numbered = |n: usize| lines.join("\n").replace('#', &n.to_string()) + "\n";
    server.script((0..20).map(numbered).collect::<String>()).ok();
    let archive = server.path("keys.jsonl");
    server.cachectl().arg("export").arg(&archive).run().ok();
    let report = since(&server, &archive, "");
    for row in report["changes"].as_array().unwrap() {
        let [change, now] = ["bytes", "bytes_now"].map(|name| row[name].as_i64().unwrap());
        assert!(change.abs() < now / 4, "{}", report["changes"]);
    }
}

#[test]
fn the_error_of_an_estimate_is_no_growth_whichever_side_is_the_archive() {
    let server = redis();
    let line = |n: usize| format!("set session:{n} {} --ttl 1h\n", "v".repeat(8 + n % 33));
    server.script((0..300).map(line).collect::<String>()).ok();
    let [archive, dump] = ["keys.jsonl", "keys.rdb"].map(|name| server.path(name));
    for file in [&archive, &dump] {
        server.cachectl().arg("export").arg(file).run().ok();
    }
    let of_archive = |earlier: &Path| {
        let current = cachectl().arg(format!("file:{}", archive.display()));
        current.line("analyze --json --since").arg(earlier).run().json()
    };
    let saved = save_report(&server, "");
    for report in [since(&server, &archive, ""), of_archive(&dump), of_archive(&saved)] {
        assert_eq!((&report["since"]["bytes"], &report["changes"]), (&json!(0), &json!([])));
    }
    server
        .script(
            (0..300)
                .map(|n| format!("append session:{n} {}\n", "v".repeat(60)))
                .collect::<String>(),
        )
        .ok();
    assert!(since(&server, &archive, "")["changes"][0]["bytes"].as_u64() > Some(15_000));
}

#[test]
fn prefixes_and_big_keys_stand_out_among_endless_random_names() {
    let (server, mut random) = (redis(), fastrand::Rng::with_seed(3));
    let word = |_| (0..9).map(|_| random.char('g'..='z')).collect::<String>();
    let names: Vec<_> = (0..60_000).map(word).map(|word| format!("user:{word} v")).collect();
    server.raw(
        names.chunks(1000).map(|part| format!("mset {}\r\n", part.join(" "))).collect::<String>(),
    );
    fill(&server, "user:carts:#", 0..300);
    server.raw("setrange user:giant:1 100000 x\r\nsetrange user:giant:2 100000 x\r\n");
    let report = server.run("analyze --json").json();
    let rows = report["prefixes"].as_array().unwrap().iter();
    let rows: Value = rows.map(|row| json!([row["prefix"], row["keys"]])).collect();
    assert_eq!(rows, json!([["user:*", 60_302], ["user:giant:*", 2], ["user:carts:*", 300]]));
}

#[test]
fn growth_in_another_database_is_pointed_to_and_found() {
    let server = redis();
    fill(&server, "same:#", 0..50);
    server.raw("select 1\r\nrpush queue first\r\n");
    let (dump, archive) = (server.path("keys.rdb"), server.path("keys.jsonl"));
    server.cachectl().line("export --all-databases").arg(&dump).run().ok();
    server.cachectl().line("-n 0 export").arg(&archive).run().ok();
    let saved = save_report(&server, "--all-databases");
    server.raw(format!("select 1\r\nrpush queue {}\r\nset more:1 v\r\n", "x".repeat(50_000)));
    let page = server.cachectl().line("analyze --format table --since").arg(&dump).run().ok();
    assert!(page[..page.find("Types").unwrap()].contains("leaves out database 1"), "{page}");
    for earlier in [&dump, &saved] {
        let report = since(&server, earlier, "--all-databases");
        assert_eq!(changes(&report), json!([["queue", 0], ["more:*", 1]]));
        assert_eq!((&report["keys"], &report["biggest"][0]["database"]), (&json!(52), &json!(1)));
        assert!(report["bytes_outside_keys"].is_u64());
    }
    let partial = server.cachectl().line("analyze --all-databases --since").arg(&archive).run();
    partial.fails(2, "made without --all-databases");
}

#[test]
fn a_slash_in_a_base64_token_does_not_split_its_prefix() {
    let (server, mut random) = (redis(), fastrand::Rng::with_seed(4));
    let digits: Vec<_> = ('A'..='Z').chain('a'..='z').chain('0'..='9').chain(['+', '/']).collect();
    let token = |_| (0..22).map(|_| digits[random.usize(..64)]).collect::<String>();
    let lines = (0..2000).map(token).map(|token| format!("set flask_cache_{token} v\r\n"));
    server.raw(lines.collect::<String>());
    let first = &server.run("analyze --json").json()["prefixes"][0];
    assert!(first["prefix"] == "flask_cache_*" && first["keys"].as_u64() >= Some(1990), "{first}");
}
