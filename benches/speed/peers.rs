//! Each workload beside the tool that people use for it today.

use std::time::Duration;

use crate::data::{Files, KEYS, LINES, key, set_line, value};
use crate::measure::{Job, Sample, header, medians, row};
use crate::servers::Server;

pub const COLUMNS: &[&str] =
    &["Work", "cachectl", "Peer", "Its time", "Times faster", "Memory, ours / its"];

pub fn report(work: &str, ours: Sample, peer_name: &str, peer: Sample) {
    let ratio = format!("{:.2}", peer.time.div_duration_f64(ours.time));
    row(
        work,
        [
            ours.to_string(),
            format!("`{peer_name}`"),
            peer.to_string(),
            ratio,
            format!("{} / {}", ours.memory(), peer.memory()),
        ],
    );
}

pub fn compare(work: &str, ours: &Job, peer_name: &str, peer: &Job) -> Sample {
    let [ours, peer] = medians([&|| ours.run(), &|| peer.run()]);
    report(work, ours, peer_name, peer);
    peer
}

/// Half stores and half reads.
pub fn mixed_lines() -> impl Iterator<Item = String> {
    (0..LINES / 2).flat_map(|index| [set_line(index), format!("get {}", key(index))])
}

pub fn commands() {
    header(COLUMNS);
    let (files, redis, memcached) = (Files::new(), Server::redis(), Server::memcached());
    for server in [&redis, &memcached] {
        server.cachectl(&format!("set k {}", value(0))).run();
    }
    compare("One `get`", &redis.cachectl("get k"), "redis-cli", &redis.redis_cli("get k"));
    compare(
        "One `get`, memcached",
        &memcached.cachectl("get k"),
        "memccat",
        &Job::new(&format!("memccat --servers={} k", memcached.address())),
    );

    let ready = |job: Job| job.converse(files.folder(), &[]);
    let [ours, peer] = medians([&|| ready(redis.cachectl("")), &|| ready(redis.redis_cli(""))]);
    report("REPL ready", ours, "redis-cli", peer);
    if Job::shell("command -v iredis || true").output().contains("iredis") {
        let [peer] =
            medians([&|| ready(Job::new(&format!("iredis --no-greetings -p {}", redis.port)))]);
        report("REPL ready", ours, "iredis", peer);
    }

    let (script, resp) = (files.script("script", mixed_lines()), files.resp("resp", mixed_lines()));
    let run = |server: &Server| server.cachectl("").stdin(&script).printing(LINES);
    let one_by_one = compare(
        "Script of 100,000 lines",
        &run(&redis),
        "redis-cli < file",
        &redis.redis_cli("").stdin(&script),
    );
    compare(
        "Script of 100,000 lines",
        &run(&redis),
        "redis-cli --pipe",
        &redis.redis_cli("--pipe").stdin(&resp),
    );
    let evicting = Server::redis();
    evicting.redis_cli("config set maxmemory 256mb maxmemory-policy allkeys-lru").output();
    report(
        "The script on a server that can evict",
        run(&evicting).median(),
        "redis-cli < file",
        one_by_one,
    );
    let reads = files.script("reads", (0..LINES).map(|index| format!("get {}", key(index / 2))));
    compare(
        "Script of 100,000 `get`s",
        &redis.cachectl("").stdin(&reads).printing(LINES),
        "redis-cli < file",
        &redis.redis_cli("").stdin(&reads),
    );
    report("The script on memcached", run(&memcached).median(), "redis-cli < file", one_by_one);
    let cluster = Server::cluster::<3>(0);
    compare(
        "The script on a cluster of three",
        &run(&cluster[0]),
        "redis-cli -c < file",
        &cluster[0].redis_cli("-c").stdin(&script),
    );
    drop(cluster);

    redis
        .cachectl("")
        .stdin(&files.script(
            "hash",
            (0..KEYS).map(|index| format!("hset h field:{index} {}", value(index))),
        ))
        .run();
    compare(
        "`hgetall` of 1,000,000 fields",
        &redis.cachectl("hgetall h").printing(KEYS),
        "redis-cli",
        &redis.redis_cli("hgetall h"),
    );
    redis
        .cachectl("-x set large")
        .stdin(&files.write("large", std::iter::repeat_n([b'x'; 1000], 100_000)))
        .run();
    compare(
        "`get` of 100 MB",
        &redis.cachectl("get large"),
        "redis-cli",
        &redis.redis_cli("get large"),
    );
}

pub fn doctor() {
    header(COLUMNS);
    let cluster = Server::cluster::<6>(1);
    let check = Job::new(&format!("redis-cli --cluster check {}", cluster[0].address()));
    // The settings are read within the window, so one that is too short for that is timed too.
    for millis in [100, 1] {
        let doctor = cluster[0].cachectl(&format!("doctor --for {millis}ms"));
        // The peer too meets servers that have been idle for that long.
        let check = check.clone().after(&Job::new(&format!("sleep 0.{millis:03}")));
        let [mut ours, peer] = medians([&|| doctor.run(), &|| check.run()]);
        ours.time -= std::time::Duration::from_millis(millis);
        let work = format!("`doctor` on a cluster of six, less its window of {millis} ms");
        report(&work, ours, "redis-cli --cluster check", peer);
    }
}

pub fn keyspace() {
    header(COLUMNS);
    let (files, redis, memcached) = (Files::new(), Server::redis(), Server::memcached());
    let script = files.script("script", (0..KEYS).map(set_line));
    for server in [&redis, &memcached] {
        server.cachectl("").stdin(&script).run();
    }
    let memcached_tool =
        |mode: &str| Job::new(&format!("memcached-tool {} {mode}", memcached.address()));
    for peer in ["--scan", "--scan --count 1000"] {
        compare(
            "`keys`",
            &redis.cachectl("keys").printing(KEYS),
            &format!("redis-cli {peer}"),
            &redis.redis_cli(peer),
        );
    }
    compare(
        "`keys`, memcached",
        &memcached.cachectl("keys").printing(KEYS),
        "memcached-tool keys",
        &memcached_tool("keys"),
    );
    for peer in ["--keystats", "--keystats --count 1000", "--memkeys", "--memkeys --count 1000"] {
        compare(
            "`analyze`",
            &redis.cachectl("analyze"),
            &format!("redis-cli {peer}"),
            &redis.redis_cli(peer),
        );
    }
    compare(
        "`export`, memcached",
        &memcached.cachectl("export -").printing(KEYS + 2),
        "memcached-tool dump",
        &memcached_tool("dump"),
    );

    let (archive, other) = (files.folder().join("archive").display().to_string(), Server::redis());
    redis.cachectl(&format!("export {archive}")).run();
    let pipe = other
        .redis_cli("--pipe")
        .stdin(&files.resp("resp", (0..KEYS).map(set_line)))
        .after(&other.flush());
    compare(
        "`import`",
        &other.cachectl(&format!("import {archive}")).after(&other.flush()),
        "redis-cli --pipe",
        &pipe,
    );
    let transfer = redis.cachectl(&format!("transfer {}", other.url())).after(&other.flush());
    compare("`transfer`", &transfer, "redis-cli --pipe", &pipe);

    // With no expiry anywhere, `analyze` and `transfer` are spared a question per key.
    redis.cachectl("expire --match session:* 1d --yes").run();
    for peer in ["--keystats --count 1000", "--memkeys --count 1000"] {
        compare(
            "`analyze`, a quarter with a TTL",
            &redis.cachectl("analyze"),
            &format!("redis-cli {peer}"),
            &redis.redis_cli(peer),
        );
    }
    compare("`transfer`, a quarter with a TTL", &transfer, "redis-cli --pipe", &pipe);

    let refill =
        redis.cachectl("").stdin(&files.script("sessions", (0..KEYS).step_by(4).map(set_line)));
    for scan in ["--scan", "--scan --count 1000"] {
        let peer = Job::shell(&format!(
            "redis-cli -p {0} {scan} --pattern 'session:*' | xargs redis-cli -p {0} del",
            redis.port
        ));
        let ours = redis.cachectl("delete --match session:* --yes");
        compare(
            "`delete --match`, 250,000 keys",
            &ours.after(&refill),
            &format!("redis-cli {scan} \\| xargs redis-cli del"),
            &peer.after(&refill),
        );
    }
}

/// Both tools report their own throughput, which leaves out storing the keys beforehand.
pub fn load_test() {
    header(&["Load of 50 clients", "cachectl", "`redis-benchmark`", "Ratio"]);
    let (files, redis) = (Files::new(), Server::redis());
    redis
        .cachectl("")
        .stdin(&files.script(
            "keys",
            (0..10_000).map(|index| format!("set key:{index:012} {}", "x".repeat(100))),
        ))
        .run();
    for (depth, requests) in [(1, 200_000), (16, 1_600_000)] {
        let ours = redis.cachectl(&format!("bench --json --clients 50 --pipeline {depth} --requests {requests} --ratio 1:0 --keys 10000 --value-size 100"));
        let peer = Job::new(&format!(
            "redis-benchmark -p {} --csv -t get -c 50 -P {depth} -n {requests} -r 10000",
            redis.port
        ));
        let per_million = |rate: Option<f64>| Sample {
            time: Duration::from_secs_f64(1e6 / rate.unwrap()),
            peak_bytes: 0,
        };
        let rates = medians([
            &|| {
                per_million(serde_json::from_str::<serde_json::Value>(&ours.output()).unwrap()["throughput"].as_f64())
            },
            &|| {
                per_million(
                    peer.output()
                        .lines()
                        .last()
                        .and_then(|line| line.split('"').nth(3)?.parse().ok()),
                )
            },
        ]);
        let [ours, peer] = rates.map(|sample| 1e6 / sample.time.as_secs_f64());
        row(
            &format!("`bench`, pipeline {depth}"),
            [format!("{ours:.0}/s"), format!("{peer:.0}/s"), format!("{:.2}", ours / peer)],
        );
    }
}

pub fn decoding() {
    header(COLUMNS);
    let (files, redis) = (Files::new(), Server::redis());
    let document = |records: usize| {
        let record = |index| {
            format!(
                r#"{{"id":{index},"key":"{}","price":{index}.5,"tags":["a","b"],"open":true}},"#,
                key(index)
            )
        };
        files.write(
            "value.json",
            ["[".into()].into_iter().chain((0..records).map(record)).chain(["null]".into()]),
        )
    };
    let json = document(110_000).display().to_string();
    compare(
        "`decode`, 10 MB of JSON",
        &Job::new(&format!("cachectl decode {json}")),
        "jq .",
        &Job::new(&format!("jq . {json}")),
    );

    header(&["Decoding", "1 MB of JSON, stored as", "10 MB"]);
    let stored = files.folder().join("stored").display().to_string();
    let pickle = format!(
        "python3 -c 'import json, pickle, sys; sys.stdout.buffer.write(pickle.dumps(json.load(sys.stdin)))' < {json}"
    );
    let encoded = |format| {
        format!(
            "cachectl {0} set k --file {json} --encode {format} --force >/dev/null && cachectl {0} get k",
            redis.url()
        )
    };
    for (format, encode) in [
        ("JSON", format!("cat {json}")),
        ("gzip of JSON", format!("gzip < {json}")),
        ("MessagePack", encoded("msgpack")),
        ("PHP serialize", encoded("php")),
        ("pickle", pickle),
    ] {
        row(
            format,
            [11_000, 110_000].map(|records| {
                document(records);
                Job::shell(&format!("{{ {encode}; }} > {stored}")).output();
                Job::new(&format!("cachectl decode {stored}")).median().to_string()
            }),
        );
    }
}
