use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::support::{Cluster, both};

#[test]
fn metrics_are_in_prometheus_format() {
    for mut server in both() {
        server.script("set k v\nget k\nget k\n").ok();
        let (text, node) = (
            server.run(&format!("{PATIENT} metrics")).ok(),
            format!("{{node=\"{}\"}}", server.address()),
        );
        assert!(
            text.contains(&format!(
                "# TYPE cachectl_hits_total counter\ncachectl_hits_total{node} 2\n"
            )),
            "{text}"
        );
        let mut family = "";
        for line in text.lines().filter(|line| !line.starts_with("# HELP ")) {
            match line.strip_prefix("# TYPE ") {
                Some(declared) => family = declared.split(' ').next().unwrap(),
                None => {
                    assert!(line.starts_with(&format!("{family}{{node=")), "{line}");
                    line.rsplit(' ').next().unwrap().parse::<f64>().unwrap();
                }
            }
        }
        let path = server.path("cache.prom");
        assert_eq!(server.run(&format!("{PATIENT} metrics --out cache.prom")).ok(), "");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o644);
        server.kill();
        server.run("metrics --out cache.prom").fails(4, "cannot connect");
        assert!(fs::read_to_string(path).unwrap().contains(&format!("cachectl_up{node} 0\n")));
    }
}

#[test]
fn sections_about_commands_are_sorted_rows() {
    let server = Server::redis();
    server.raw(slow_script(30, "") + "set k v\r\nlpop k\r\nlpop k\r\nnonesuch\r\n");
    let commands = server.run("stats commandstats --json").json();
    assert_eq!(find(&commands, "command", "lpop").unwrap()["failed_calls"], 2);
    assert!(commands.as_array().unwrap().iter().map(|row| row["usec"].as_u64()).rev().is_sorted());
    assert!(server.run("stats errorstats").ok().starts_with("WRONGTYPE\t2\n"));
    match server.has_command("function") {
        true => assert!(
            server.run("stats latencystats --json").json()[0]["p99_usec"].as_f64() > Some(20_000.0)
        ),
        false => server.run("stats latencystats").fails(2, "no section"),
    }
}

#[test]
fn hot_names_the_clients() {
    let server = Server::redis();
    let tracks = server.raw("hotkeys start metrics 2 cpu net\r\n") == "+OK\r\n";
    server.raw("set tracked v\r\n");
    let mut client = connection(&server, "client setname web\r\n");
    wait_for_answer(&server, "client list", "name=web");
    let hot = server.cachectl().line("hot --for 60s --json").spawn();
    hot.wait_for("Watching");
    client.write_all("incr busy\r\n".repeat(9).as_bytes()).unwrap();
    wait_for_answer(&server, "get busy", "9");
    thread::sleep(Duration::from_millis(500));
    hot.signal(rustix::process::Signal::INT);
    let report = parsed(&hot.finish());
    assert_eq!(find(&report["clients"], "client", "web").unwrap()["writes"], 9);
    assert_eq!(report["keys"][0]["client"], "web");
    assert_eq!(report["tracked"][0]["key"] == "tracked", tracks, "{report}");
}

#[test]
fn hot_counts_commands_without_a_key_for_their_clients() {
    let server = Server::redis();
    let mut clients = ["invalidator", "web"].map(|name| {
        let client = connection(&server, &format!("client setname {name}\r\n"));
        wait_for_answer(&server, "client list", &format!("name={name}"));
        client
    });
    let watchers = ["--prefix a: hot", "hot --match a:*", "hot"].map(|line| {
        let hot = server.cachectl().line(line).line("--for 60s --json").spawn();
        hot.wait_for("Watching");
        hot
    });
    doctor(&server);
    server.run("keys *").ok();
    clients[0].write_all(b"keys a:*\r\nscan 0\r\neval 'return 1' 0\r\n").unwrap();
    clients[1].write_all(b"get a:1\r\n").unwrap();
    thread::sleep(Duration::from_secs(1));
    let [prefixed, matched, all] = watchers.map(|hot| {
        hot.signal(rustix::process::Signal::INT);
        parsed(&hot.finish())
    });
    let [invalidator, web] =
        ["invalidator", "web"].map(|name| find(&all["clients"], "client", name).unwrap());
    assert!(invalidator["operations"] == 3 && web["share"] == 0.25, "{all}");
    assert!(all["operations"] == 1 && all["keyless_operations"] == 3, "{all}");
    for report in [matched, prefixed] {
        assert!(report["clients"][0]["client"] == "web" && report["clients"][1].is_null());
        assert_eq!(report["keyless_operations"], 0);
    }
}

#[test]
fn hot_does_not_take_all_clients_of_a_unix_socket_for_its_own() {
    let server = Server::redis_with(&["--unixsocket", "socket"]);
    let url = format!("redis+unix://{}", server.path("socket").display());
    let run = |line| cachectl().arg(&url).line(line).run().ok();
    let hot = server.cachectl().line("hot --for 60s --json").spawn();
    hot.wait_for("Watching");
    run("nodes");
    run("set k v");
    thread::sleep(Duration::from_secs(1));
    hot.signal(rustix::process::Signal::INT);
    let report = parsed(&hot.finish());
    assert!(report["keys"][0]["client"] == "unix" && report["keyless_operations"] != 0, "{report}");
}

#[test]
fn a_scripts_commands_count_once_and_a_listing_has_its_glob() {
    let server = Server::redis_with(&["--slowlog-log-slower-than", "0"]);
    server.raw(
        "eval \"for i = 1, 500 do redis.call('set', string.rep('a', 500) .. i, 1) end\" 0\r\n",
    );
    let glob = format!("*{}b", "a".repeat(200));
    server.raw(format!(
        "slowlog reset\r\neval \"redis.call('keys', '{glob}')\" 0\r\nkeys user:*\r\n"
    ));
    let slow = server.run("slow --json").json();
    assert_eq!(find(&slow, "pattern", "user:*").unwrap()["command"], "keys");
    // Valkey 9 logs a script's commands as its caller's.
    let is_told = !server.raw("info server\r\n").contains("valkey_version:9");
    assert_eq!(find(&slow, "clients", "(script)").is_some(), is_told, "{slow}");
    let report = doctor(&server);
    let message =
        find(&report["findings"], "kind", "slow_commands").unwrap()["message"].to_string();
    // On a loaded machine our own commands can be slow too.
    assert!(message.contains("5m: 1,") || message.contains("cachectl itself"), "{message}");
}

#[test]
fn a_quiet_doctor_prints_only_when_it_fails() {
    let server = Server::redis_with(&["--maxmemory", "100mb"]);
    let check = |options: &str| server.run(&format!("{PATIENT} doctor --for 1ms {options}"));
    assert!(check("").ok().contains("no_eviction"));
    assert_eq!(check("--quiet").ok(), "");
    assert!(check("-q --require items>0").exits(1).contains("items is 0"));
}

#[test]
fn large_replies_lead_to_the_large_key() {
    for server in both() {
        server.script(format!("set app:big {}\nset app:small v\n", "x".repeat(900_000))).ok();
        let mut client = connection(&server, "");
        let mut replies = std::io::BufReader::with_capacity(1 << 20, client.try_clone().unwrap());
        // This ends with the server.
        thread::spawn(move || {
            while client.write_all(b"get app:small\r\nget app:big\r\n").is_ok()
                && replies.read_exact(&mut vec![0; 900_000]).is_ok()
            {}
        });
        let mut report = Value::Null;
        wait_until("it shows", || {
            report = examine(server.cachectl(), "500ms");
            find(&report["findings"], "kind", "large_replies").is_some()
        });
        let fix = find(&report["findings"], "kind", "large_replies").unwrap()["fix"].as_str();
        let hot =
            parsed(&server.run(&format!("--prefix app: --read-only {} --json", fix.unwrap())));
        let bytes = |key| find(&hot["keys"], "key", key).unwrap()["bytes"].as_u64().unwrap();
        assert!(bytes("big") >= 900_000 && bytes("small") < 1000, "{hot}");
    }
}

#[test]
fn what_replicas_are_sent_is_no_large_reply() {
    let (primary, replica) =
        (Server::redis_with(&["--repl-diskless-sync-delay", "0"]), Server::redis());
    replica.raw(format!("replicaof 127.0.0.1 {}\r\n", primary.port));
    wait_for_answer(&primary, "info replication", "state=online");
    let write = format!("*3\r\n$3\r\nset\r\n$1\r\nk\r\n$4000000\r\n{}\r\n", "x".repeat(4_000_000));
    let report = doctor_during(&primary, "1s", || primary.raw(write.repeat(25)));
    assert!(find(&report["findings"], "kind", "large_replies").is_none(), "{report:#}");
}

#[test]
fn a_server_that_takes_no_more_clients_is_named_with_a_hint() {
    let servers = [
        (Server::redis_with(&["--maxclients", "5"]), "maxclients"),
        (Server::memcached_with(&["-c", "40", "-t", "1"]), "larger -c"),
    ];
    for (server, hint) in servers {
        let _clients = [(); 40].map(|()| connection(&server, ""));
        let outcome = server.run("doctor --quiet");
        outcome.fails(4, &format!("{} refused the connection", server.address()));
        outcome.fails(4, hint);
    }
}

#[test]
fn hot_measures_the_keys_of_every_node() {
    let cluster = Cluster::start();
    let hot = cluster.seed().cachectl().line("hot --for 3s --json").spawn();
    hot.wait_for("Watching");
    cluster.seed().script("set a v\nset b v\nset c v\n").ok();
    let report = hot.finish().json();
    assert!((0..3).all(|row| report["keys"][row]["bytes"].is_u64()), "{report}");
}
