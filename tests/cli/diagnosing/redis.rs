use std::fs;
use std::io::Read;

use super::*;

#[test]
fn a_healthy_server_and_one_that_evicts_have_no_warning() {
    let server = Server::redis_with(&["--maxmemory", "3mb", "--maxmemory-policy", "allkeys-lru"]);
    assert_no_warning(&doctor(&server));
    let writes =
        |round| (0..20).map(|key| format!("setrange k{round}:{key} 20000 x\r\n")).collect();
    assert_no_warning(&under_load(&server, writes, "evicting", "info"));
    // On a server that is exactly full, any client's buffers can evict a key.
    server.raw("config set maxmemory 4mb\r\n");
    assert!(find(&doctor(&server)["findings"], "kind", "evicting").is_none());
}

#[test]
fn a_failed_save_is_the_cause_of_refused_writes() {
    let server = Server::redis();
    server.run("config set save '3600 1'").ok();
    fs::create_dir(server.path("dump.rdb")).unwrap();
    server.script("set k v\nbgsave\n").ok();
    wait_for_answer(&server, "info persistence", "rdb_last_bgsave_status:err");
    let report = doctor(&server);
    finding(&report, "save_failing", "critical", "background save");
    finding(&server.run("stats --json").json(), "writes_refused", "critical", "save failed");
    assert_eq!(server.run("nodes --json").json()[0]["health"], "critical");
    apply_fix(&server, finding(&report, "writes_refused", "critical", "save failed"));
    server.run("set k w").ok();
    assert!(find(&doctor(&server)["findings"], "kind", "writes_refused").is_none());
}

#[test]
fn the_other_causes_of_refused_writes_are_named() {
    let server = Server::redis_with(&["--min-replicas-to-write", "1"]);
    apply_fix(&server, finding(&doctor(&server), "writes_refused", "critical", "min-replicas"));
    server.raw("setrange big 4000000 x\r\nconfig set maxmemory 3mb\r\n");
    let report = doctor(&server);
    finding(&report, "writes_refused", "critical", "noeviction");
    finding(&report, "memory_limit", "warning", "no key may be evicted");
    finding(&report, "no_eviction", "info", "noeviction");
}

#[test]
fn the_clients_that_cause_trouble_are_named() {
    let server = Server::redis();
    let _workers =
        [(); 5].map(|()| connection(&server, "client setname worker\r\nblpop jobs 0\r\n"));
    let _reader = connection(&server, "client setname laggard\r\nsubscribe news\r\n");
    wait_for_answer(&server, "info clients", "blocked_clients:5");
    wait_for_answer(&server, "pubsub numsub news", ":1");
    server.raw(
        "eval \"for i = 1, 24 do redis.call('publish', 'news', string.rep('x', 1e6)) end\" 0\r\n",
    );
    server.raw(format!("client setname batch\r\n{}", slow_script(260, "")));
    let report = doctor(&server);
    finding(&report, "blocked_clients", "info", "5, such as worker in blpop");
    finding(&report, "slow_commands", "warning", "eval from");

    let clients = server.run("clients --sort memory --json").json();
    assert!(clients[0]["name"] == "laggard" && clients[0]["memory_bytes"].as_u64() > Some(8 << 20));
    let groups = server.run("clients --by name --state blocked --json").json();
    assert!(groups[0]["name"] == "worker" && groups[0]["connections"] == 5 && groups[1].is_null());
    for (filter, rows) in [
        ("--name 'lag*'", 1),
        ("--command blpop", 5),
        ("--min-memory 5mb", 1),
        ("--idle 1h", 0),
        ("--login nobody", 0),
        ("--address '127.*' --limit 2", 2),
    ] {
        assert_eq!(server.run(&format!("clients {filter}")).ok().lines().count(), rows, "{filter}");
    }
    apply_fix(&server, finding(&report, "client_buffer", "warning", "laggard"));
    assert!(!server.raw("client list\r\n").contains("laggard"));
}

#[test]
fn a_server_that_is_busy_with_quick_commands_names_them() {
    let server = Server::redis_with(&["--slowlog-log-slower-than", "-1"]);
    server.raw("eval \"for i = 1, 32000 do redis.call('set', 'shop:' .. i, 1) end\" 0\r\n");
    assert_no_warning(&examine(server.cachectl(), "500ms"));
    let mut client = connection(&server, "client setname invalidator\r\n");
    let mut replies = client.try_clone().unwrap();
    // These end with the server. Requests are always waiting, however slow this machine is.
    thread::spawn(move || std::io::copy(&mut replies, &mut std::io::sink()));
    let request = format!("keys shop:*:nope:{}\r\n", "x".repeat(1000));
    thread::spawn(move || while client.write_all(request.as_bytes()).is_ok() {});
    let mut report = Value::Null;
    wait_until("it shows", || {
        report = examine(server.cachectl(), "500ms");
        find(&report["findings"], "kind", "cpu_saturated").is_some()
    });
    finding(&report, "cpu_saturated", "warning", "the most time was keys");
    let found = finding(&report, "cpu_saturated", "warning", "such as invalidator");
    assert!(server.run(found["fix"].as_str().unwrap()).ok().contains("invalidator"));
}

#[test]
fn slow_commands_that_fill_the_window_are_a_warning() {
    let server = Server::redis();
    // Each is short, and with a new log for each try their total is small too.
    let mut report = Value::Null;
    wait_until("it shows", || {
        server.raw("slowlog reset\r\n");
        report = doctor_during(&server, "1s", || server.raw(slow_script(30, "").repeat(25)));
        report.to_string().contains("They filled")
    });
    finding(&report, "slow_commands", "warning", "They filled");
}

#[test]
fn time_on_other_threads_holds_up_no_other_client() {
    let server = Server::redis();
    server.raw("eval \"for i = 1, 6e5 do redis.call('set', i, 1) end\" 0\r\nslowlog reset\r\n");
    server.raw("config set lazyfree-lazy-user-flush no\r\nflushall\r\n");
    // Redis flushes on another thread since before it had vector sets.
    if !server.has_command("VSIM") {
        let report = doctor(&server);
        assert!(!report.to_string().contains("other threads"), "{report:#}");
        return;
    }
    finding(&doctor(&server), "slow_commands", "info", "other threads");

    server.raw("eval \"for i = 1, 3000 do local t = {} for j = 1, 128 do t[j] = math.random() end t[129] = 'e' .. i redis.call('vadd', 'v', 'values', 128, unpack(t)) end\" 0\r\nslowlog reset\r\n");
    for _ in 0..3 {
        let mut client = connection(&server, "");
        let mut reply = [0; 100];
        // These end with the server.
        thread::spawn(move || {
            while client.write_all(b"vsim v ele e1 count 1 ef 3000\r\n").is_ok()
                && client.read(&mut reply).is_ok()
            {}
        });
    }
    let report = examine(server.cachectl(), "1s");
    assert!(find(&report["findings"], "kind", "cpu_saturated").is_none(), "{report:#}");
}

#[test]
fn paused_writes_are_critical() {
    let server = Server::redis();
    let _workers = ["blpop jobs 0", "bzpopmin due 0", "xread block 0 streams log $", "wait 1 0"]
        .map(|request| connection(&server, &format!("{request}\r\n")));
    wait_for_answer(&server, "info clients", "blocked_clients:4");
    assert_no_warning(&doctor(&server));
    server.raw("client pause 600000 write\r\n");
    let _writer = connection(&server, "client setname web\r\nset k v\r\n");
    wait_for_answer(&server, "info clients", "blocked_clients:5");
    finding(&doctor(&server), "writes_paused", "critical", "such as web are waiting");

    // A pause that ends within the window is no finding.
    assert_no_warning(&doctor_during(&server, "2s", || server.raw("client unpause\r\n")));
}

#[test]
fn a_pause_that_begins_within_the_window_is_critical() {
    for window in ["2s", "3s"] {
        let server = Server::redis();
        let report = doctor_during(&server, window, || {
            server.raw("set k v\r\nclient pause 600000 write\r\n");
            connection(&server, "set k w\r\n")
        });
        finding(&report, "writes_paused", "critical", "are waiting");
    }
}

#[test]
fn the_pause_of_a_failover_is_critical_only_if_it_lasts() {
    let (primary, replica) =
        (Server::redis_with(&["--repl-diskless-sync-delay", "0"]), Server::redis());
    replica.raw(format!("replicaof 127.0.0.1 {}\r\n", primary.port));
    wait_for_answer(&primary, "info replication", "state=online");
    // The failover waits for the replica to apply this write.
    replica.signal(rustix::process::Signal::STOP);
    primary.raw("set k v\r\n");
    let doctor = || primary.cachectl().line(PATIENT).arg("--node").arg(primary.address());
    let running = doctor().line("doctor --for 3s --json").spawn();
    wait_for_answer(&primary, "info commandstats", "cmdstat_hello");
    let _writer = connection(&primary, "failover\r\nset k w\r\n");
    finding(&parsed(&running.finish()), "writes_paused", "info", "failover");
    let report = parsed(&doctor().line("doctor --for 1ms --json").run());
    finding(&report, "writes_paused", "critical", "failover");
}

#[test]
fn a_pause_among_many_clients_is_never_ok_and_the_fix_ends_it() {
    let server = Server::redis();
    let _idle = [(); 501].map(|()| connection(&server, ""));
    wait_for_answer(&server, "info clients", "connected_clients:502");
    let worker = connection(&server, "blpop jobs 0\r\n");
    wait_for_answer(&server, "info clients", "blocked_clients:1");
    assert_no_warning(&doctor(&server));
    drop(worker);
    wait_for_answer(&server, "info clients", "blocked_clients:0");

    // Nothing in the first sample calls for a list of the clients.
    let report = doctor_during(&server, "2s", || {
        connection(&server, "client pause 600000 write\r\nset k v\r\n")
    });
    if server.raw("info clients\r\n").contains("paused_actions") {
        finding(&report, "writes_paused", "critical", "CLIENT PAUSE");
    } else {
        assert_eq!(report["status"], "incomplete", "{report:#}");
        assert_eq!(report["unchecked"][0]["check"], "writes_paused");
    }
    server.raw("client unpause\r\n");

    let _worker = connection(&server, "blpop jobs 0\r\n");
    wait_for_answer(&server, "info clients", "blocked_clients:1");
    server.raw("client pause 600000 write\r\n");
    let _writer = connection(&server, "multi\r\nincr n\r\nexec\r\n");
    wait_for_answer(&server, "info clients", "blocked_clients:2");
    apply_fix(&server, finding(&doctor(&server), "writes_paused", "critical", "CLIENT PAUSE"));
    wait_for_answer(&server, "exists n", ":1");
}

#[test]
fn errors_count_only_while_they_happen() {
    let server = Server::redis();
    let report = under_load(
        &server,
        |_| "set k v\r\n".to_owned() + &"lpop k\r\n".repeat(20),
        "errors",
        "warning",
    );
    finding(&report, "errors", "warning", "WRONGTYPE");
    assert_no_warning(&doctor(&server));
    under_load(&server, |_| String::new(), "connection_churn", "info");
}

#[test]
fn memory_that_the_process_wastes_or_lacks_is_found() {
    let server = Server::redis();
    let each = |step: &str| server.raw(format!("eval \"for i = 1, 6e4 do {step} end\" 0\r\n"));
    each("redis.call('setrange', i, 950, 'x')");
    each("if i % 4 > 0 then redis.call('del', i) end");
    wait_until("it shows", || {
        find(&doctor(&server)["findings"], "kind", "fragmentation").is_some()
    });

    // Redis 6 trims an unused buffer at its next periodic task.
    let server = Server::redis_with(&["--hz", "1"]);
    wait_until("it shows", || {
        // The buffer for an argument that never comes is allocated but not in RAM, as after a swap.
        let _writer = connection(&server, "*3\r\n$3\r\nset\r\n$1\r\nk\r\n$300000000\r\n");
        find(&doctor(&server)["findings"], "kind", "swapping").is_some()
    });
}

#[test]
fn stalls_other_than_commands_are_found() {
    let server =
        Server::redis_with(&["--slowlog-log-slower-than", "1", "--latency-monitor-threshold", "1"]);
    server.run("bgsave").ok();
    assert!(find(&doctor(&server)["findings"], "kind", "slow_fork").is_some());
    server.raw("eval \"for i = 1, 1e5 do redis.call('sadd', 'big', 'm' .. i) end\" 0\r\n");
    server.raw("config set lazyfree-lazy-eviction no\r\n");
    server.raw("config set maxmemory-policy allkeys-lru\r\nconfig set maxmemory 2mb\r\nping\r\n");
    assert!(find(&doctor(&server)["findings"], "kind", "latency_spike").is_some());
}

#[test]
fn a_server_that_runs_no_commands_says_why() {
    let server = Server::redis_with(&["--lua-time-limit", "10"]);
    let _script = connection(&server, "eval \"while true do end\" 0\r\n");
    wait_until("it is busy", || server.run("ping").code == 3);
    apply_fix(&server, finding(&doctor(&server), "server_busy", "critical", "BUSY"));

    // A loading server answers each time that it has read this much, which is 2 MB in Redis 6.
    let interval = "--loading-process-events-interval-bytes";
    let (options, keys, size) =
        match server.raw(format!("config get {}\r\n", &interval[2..])).as_str() {
            "*0\r\n" => (&[][..], 30, 2_200_000),
            _ => (&[interval, "1024"][..], 300, 1100),
        };
    let mut server = Server::redis_with(
        &[&["--key-load-delay", "300000", "--rdbcompression", "no"], options].concat(),
    );
    server.raw(
        (0..keys).map(|key| format!("setrange k{key} {size} x\r\n")).collect::<String>()
            + "save\r\n",
    );
    server.restart();
    finding(&doctor(&server), "loading", "critical", "loading");
}

#[test]
fn what_is_denied_is_listed_as_unchecked() {
    let server = Server::redis();
    let as_user = |rights: &str| {
        server.raw(format!("acl setuser app reset on >secret ~* {rights}\r\n"));
        examine(server.cachectl().line("--user app").env("CACHECTL_PASSWORD", "secret"), "50ms")
    };
    let report = as_user("+@read +info");
    assert_eq!(report["status"], "incomplete");
    for check in ["slow_commands", "client_buffer, writes_paused", "config_drift, writes_refused"] {
        assert!(find(&report["unchecked"], "check", check).is_some(), "{report:#}");
    }
    assert!(find(&report["findings"], "kind", "errors").is_none());
    server.raw("acl setuser app reset on >secret ~* +@read +@connection\r\n");
    let doctor = server.cachectl().line("--user app doctor --for 50ms --json");
    let outcome = doctor.env("CACHECTL_PASSWORD", "secret").run();
    outcome.fails(4, "nothing could be checked");
    let report: serde_json::Value = serde_json::from_slice(&outcome.stdout).unwrap();
    assert_eq!(report["unchecked"][0]["check"], "all");
}

#[test]
fn it_serves_as_a_health_check() {
    let mut server = Server::redis_with(&["--maxclients", "40"]);
    let check = |options: &str| server.run(&format!("{PATIENT} doctor --for 20ms {options}"));
    assert!(check("--require hit_ratio>=0").exits(1).contains("has no value"));
    server.raw("set k v\r\nget k\r\nget absent\r\n");
    check("--require hit_ratio>=50% --require 'memory_bytes < 1gb' --require ops_per_second<1e6 --require status=ok").ok();
    assert!(check("--require hit_ratio>=0.9 --fail-on critical").exits(1).contains("is 50.0%"));
    check("--require hit_ration>1").fails(2, "hit_ratio");
    check("--require items").fails(2, "FIELD>=VALUE");
    check("--require items>nan").fails(2, "not a number");
    let _clients = [(); 33].map(|()| connection(&server, ""));
    assert!(check("").exits(1).contains("connection_limit"));
    check("--fail-on critical").ok();
    server.kill();
    server.run("doctor").fails(4, "cannot connect");
}
