//! The registry's rows against the real server, and the shapes of their replies.

use cachectl::commands::{self, Action, Command};
use cachectl::model::{Bytes, Effect, Keys, Kind};
use cachectl::syntax::split;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Cluster, Server};

const DATA: &str = "hset h name Ada\nrpush l a b c\nsadd s x\nzadd z 1.5 a inf b\n\
    xadd x 1-1 item mug\nxgroup create x g 0\ngeoadd g 13.405 52.52 berlin\nset k 5 --ttl 2h5m30s\n";

fn filled() -> Server {
    let server = Server::redis();
    server.script(DATA).ok();
    server
}

/// The JSON of each line of a script.
fn documents(server: &Server, script: &str) -> Vec<Value> {
    let output = server.cachectl().arg("--json").stdin(script).run().text();
    output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn words(line: &str) -> Vec<Bytes> {
    split(line.as_bytes()).unwrap().into_iter().map(|word| word.bytes).collect()
}

fn redis_rows() -> impl Iterator<Item = &'static Command> {
    commands::available(Kind::Redis).filter(|row| matches!(row.action, Action::Native))
}

/// Each row that the server has, with what COMMAND INFO says of it.
fn described_rows(server: &Server) -> Vec<(&'static Command, Value)> {
    let script: String = redis_rows()
        .map(|row| format!("call command info {}\n", row.name.replace(' ', "|")))
        .collect();
    let rows =
        redis_rows().zip(documents(server, &script)).map(|(row, info)| (row, info[0].clone()));
    let rows: Vec<_> = rows.filter(|(_, info)| !info.is_null()).collect();
    assert!(rows.len() > 150, "only {} rows were recognised", rows.len());
    rows
}

#[test]
fn every_command_of_the_data_types_has_a_row() {
    let server = Server::redis();
    let internal_or_retired = [
        "restore-asking",
        "asking",
        "readonly",
        "readwrite",
        "pfdebug",
        "pfselftest",
        "trimslots",
        "clusterscan",
        "stralgo",
    ];
    for family in [
        "string",
        "bitmap",
        "hash",
        "list",
        "set",
        "sortedset",
        "keyspace",
        "geo",
        "hyperloglog",
        "transaction",
    ] {
        for name in server.run(&format!("acl cat {family}")).ok().lines() {
            let mut parts = name.split('|');
            let (first, second) = (parts.next().unwrap(), parts.next());
            let is_known = commands::find(first.as_bytes(), second.map(str::as_bytes)).is_some()
                || matches!(second, None | Some("help"))
                    && commands::all().any(|row| row.first_word() == first);
            assert!(
                is_known || first == "cluster" || internal_or_retired.contains(&name),
                "{name} has no row"
            );
        }
    }
}

#[test]
fn no_row_hides_another() {
    for row in commands::all() {
        for name in [row.first_word()].iter().chain(row.aliases) {
            let found = commands::find(name.as_bytes(), row.subcommand().map(str::as_bytes));
            assert_eq!(found.map(Command::synopsis), Some(row.synopsis()));
        }
    }
}

#[test]
fn effects_and_arities_agree_with_the_server() {
    for (row, info) in described_rows(&Server::redis()) {
        let (name, traits) = (row.name, row.info);
        let flagged = |flag: &str| info[2].as_array().unwrap().contains(&json!(flag));
        assert!(!flagged("write") || traits.effect == Effect::Write, "{name} writes");
        assert!(!flagged("blocking") || traits.blocking, "{name} blocks");
        if traits.effect == Effect::Read
            && !matches!(traits.keys, Keys::None)
            && name != "cluster keyslot"
        {
            assert!(flagged("readonly"), "the server does not call {name} a read");
        }
        let fewest = info[1].as_i64().unwrap().unsigned_abs() as usize;
        assert!(name.split(' ').count() + row.required <= fewest, "{name} demands too many words");
    }
}

#[test]
fn key_positions_agree_with_the_server() {
    let server = Server::redis();
    let mut lines: Vec<String> = [
        "sort a LIMIT 0 1 STORE b",
        "migrate host 1 \"\" 0 5 AUTH2 user secret KEYS a b",
        "xreadgroup GROUP streams c COUNT 1 STREAMS a b 0 0",
        "georadiusbymember a store 1 km COUNT 1 STORE b",
        "zunionstore a 2 b c WEIGHTS 1 2",
        "eval script 2 a b argument",
    ]
    .map(String::from)
    .into();
    for (row, info) in described_rows(&server) {
        let [first, last, step] = [3, 4, 5].map(|at| info[at].as_i64().unwrap());
        let is_movable = info[2].as_array().unwrap().contains(&json!("movablekeys"));
        match row.info.keys {
            // Its argument is a key's name, though the server looks no key up.
            _ if row.name == "cluster keyslot" => {}
            Keys::None => assert!(first == 0 && !is_movable, "{} has keys", row.name),
            // Redis 6.2 has a needless lookup for the `_ro` forms.
            Keys::Range { first: from, last: to, step: by }
                if !is_movable || row.name.ends_with("_ro") =>
            {
                assert_eq!(
                    [i64::from(from), to.into(), by.into()],
                    [first, last, step],
                    "{}",
                    row.name
                );
            }
            _ if row.info.effect == Effect::Feed => {}
            _ => lines
                .extend(row.examples.iter().map(|example| example.lines().last().unwrap().into())),
        }
    }
    for line in lines {
        let words = words(&line);
        let row = commands::find(&words[0], words.get(1).map(Vec::as_slice)).unwrap();
        let mut ours: Vec<_> = row
            .info
            .keys
            .positions(&words)
            .unwrap()
            .into_iter()
            .map(|at| String::from_utf8_lossy(&words[at]))
            .collect();
        let theirs = server.run(&format!("call command getkeys {line}")).text();
        let mut theirs: Vec<_> = theirs.lines().collect();
        ours.sort();
        theirs.sort();
        assert_eq!(ours, theirs, "{line}");
    }
}

#[test]
fn commands_that_can_reach_other_keys_are_refused_under_a_prefix() {
    let server = filled();
    for line in [
        "scan 0",
        "call keys *",
        "randomkey",
        "dbsize",
        "flushdb --yes",
        "flushall --yes",
        "swapdb 0 1",
        "eval_ro \"return 1\" 0",
        "sort l BY w*",
        "sort_ro l GET w*",
        "slowlog get",
        "call monitor",
        "psubscribe *",
        "shutdown --yes",
    ] {
        server.run(&format!("--prefix app: {line}")).fails(2, "outside the prefix");
    }
    let script = "rpush l 2 1\nsort l STORE sorted\nblpop none sorted 1\nxadd x 1-1 a b\nxread STREAMS x 0\n";
    let output = server.cachectl().line("--prefix app:").stdin(script).run().ok();
    assert_eq!(output, "2\n2\nsorted\t1\n1-1\nx\t1-1\ta\tb\n");
    assert_eq!(server.run("lrange app:sorted 0 -1").ok(), "2\n");
}

#[test]
fn replies_have_the_same_shape_in_both_protocols() {
    let cases = [
        ("hgetall", "h", json!({"name": "Ada"})),
        ("hgetall", "absent", json!({})),
        ("hmget", "h name age", json!({"name": "Ada", "age": null})),
        (
            "hrandfield",
            "h -2 withvalues",
            json!([{"field": "name", "value": "Ada"}, {"field": "name", "value": "Ada"}]),
        ),
        ("hscan", "h 0 MATCH n*", json!({"cursor": "0", "fields": {"name": "Ada"}})),
        ("hscan", "h 0 MATCH novalues", json!({"cursor": "0", "fields": {}})),
        ("hincrbyfloat", "h credit 0.1", json!(0.1)),
        ("httl", "h FIELDS 2 name age", json!({"name": -1, "age": -2})),
        ("hexpire", "h 60 NX FIELDS 1 name", json!({"name": 1})),
        ("lrange", "l 1 -1", json!(["b", "c"])),
        ("blpop", "absent l 1", json!([{"key": "l", "value": "a"}])),
        (
            "lmpop",
            "1 l RIGHT COUNT 2",
            json!([{"key": "l", "value": "c"}, {"key": "l", "value": "b"}]),
        ),
        ("smismember", "s x y", json!({"x": 1, "y": 0})),
        ("scan", "0 TYPE set COUNT 1000", json!({"cursor": "0", "keys": ["s"]})),
        ("zrange", "z 0 -1", json!(["a", "b"])),
        (
            "zrange",
            "z 0 -1 withscores",
            json!([{"member": "a", "score": 1.5}, {"member": "b", "score": "inf"}]),
        ),
        ("zunion", "2 z withscores", json!(["a", "b"])),
        ("zmscore", "z a c", json!({"a": 1.5, "c": null})),
        (
            "zscan",
            "z 0 MATCH a",
            json!({"cursor": "0", "members": [{"member": "a", "score": 1.5}]}),
        ),
        ("zpopmax", "z", json!([{"member": "b", "score": "inf"}])),
        ("bzpopmin", "z 1", json!([{"key": "z", "member": "a", "score": 1.5}])),
        ("zadd", "z INCR 2.5 a", json!(2.5)),
        ("zmpop", "1 z MIN", json!([{"key": "z", "member": "a", "score": 2.5}])),
        ("xrange", "x - +", json!([{"id": "1-1", "fields": {"item": "mug"}}])),
        (
            "xreadgroup",
            "GROUP g c STREAMS x >",
            json!([{"key": "x", "id": "1-1", "fields": {"item": "mug"}}]),
        ),
        (
            "xpending",
            "x g",
            json!({"pending": 1, "first": "1-1", "last": "1-1", "consumers": {"c": 1}}),
        ),
        ("xclaim", "x g d 0 1-1 JUSTID", json!(["1-1"])),
        (
            "geosearch",
            "g FROMMEMBER berlin BYRADIUS 1 km WITHHASH",
            json!([{"member": "berlin", "hash": 3673983950397063_u64}]),
        ),
        ("config", "get maxmemory", json!({"maxmemory": "0"})),
        ("pubsub", "numsub news", json!({"news": 0})),
    ];
    for protocol in [2, 3] {
        let server = filled();
        let cases: Vec<_> = cases.iter().filter(|(name, ..)| server.has_command(name)).collect();
        let script: String =
            cases.iter().map(|(name, arguments, _)| format!("{name} {arguments}\n")).collect();
        let replies = documents(&server, &format!("hello {protocol}\n{script}"));
        assert_eq!((&replies[0]["proto"], replies.len()), (&json!(protocol), cases.len() + 1));
        for ((name, arguments, expected), reply) in cases.iter().zip(&replies[1..]) {
            assert_eq!(reply, expected, "{name} {arguments} in RESP{protocol}");
        }
    }
}

#[test]
fn plain_and_csv_follow_the_shape() {
    let server = filled();
    for (line, plain, csv) in [
        ("hgetall h", "name\tAda\n", "field,value\r\nname,Ada\r\n"),
        ("zrange z 0 0 withscores", "a\t1.5\n", "member,score\r\na,1.5\r\n"),
        ("hget h name", "Ada", "value\r\nAda\r\n"),
        ("zscore z a", "1.5\n", "value\r\n1.5\r\n"),
        ("hkeys h", "name\n", "value\r\nname\r\n"),
    ] {
        assert_eq!(server.run(line).ok(), plain);
        assert_eq!(server.run(&format!("--csv {line}")).ok(), csv);
    }
}

#[test]
fn a_table_has_real_indexes_and_readable_times() {
    let server = filled();
    let table = |line: &str| server.run(&format!("--format table {line}")).ok().replace(' ', "");
    assert!(table("lrange l 1 1").contains("│1│b│"));
    assert!(table("lrange l -1 -1").contains("│2│c│"));
    assert!(table("lrange l -99 0").contains("│0│a│"));
    assert_eq!(table("pttl k"), "2h5m\n");
    assert_eq!(table("pttl h"), "noexpiry\n");
}

#[test]
fn the_servers_reports_are_maps_and_rows() {
    let server = Server::redis_with(&["--slowlog-log-slower-than", "0"]);
    let replies = documents(
        &server,
        "client setname 42\necho \"a b\"\nslowlog get 1\nclient list\ninfo\ntime\nmemory stats\n",
    );
    let [_, _, slow, clients, info, time, memory] = &replies[..] else { panic!("{replies:?}") };
    assert_eq!((&slow[0]["command"], &slow[0]["name"]), (&json!("echo \"a b\""), &json!("42")));
    let ours = clients.as_array().unwrap().iter().find(|client| client["name"] == "42").unwrap();
    assert!(ours["id"].is_u64() && ours["db"] == 0, "{ours}");
    assert_eq!((&info["tcp_port"], &info["role"]), (&json!(server.port), &json!("master")));
    assert!(
        info["redis_version"].is_string() && time["time"].is_u64() && memory["keys.count"] == 0
    );
    assert!(server.run("--csv client list").ok().starts_with("id,addr,name,user,db,"));
    assert!(server.run("call info server").ok().starts_with("# Server\r\n"));
}

#[test]
fn a_cluster_describes_itself() {
    let cluster = Cluster::start();
    let node = cluster.seed();
    assert_eq!(node.run("--json cluster info").json()["cluster_known_nodes"], 3);
    assert_eq!(node.run("cluster nodes").ok().lines().count(), 3);
    assert_eq!(node.run("--prefix f cluster keyslot oo").ok(), "12182\n");
}

#[test]
fn the_exit_code_is_1_when_the_answer_is_no() {
    let server = filled();
    for line in [
        "sismember s y",
        "smismember s x y",
        "hexists h age",
        "hget h age",
        "hmget h name age",
        "setnx k 1",
        "hdel h age",
        "unlink absent",
        "type absent",
        "pttl absent",
        "zpopmin absent",
        "linsert l BEFORE z y",
        "blpop absent 0.01",
        "renamenx k h",
    ] {
        assert_eq!(server.run(line).code, 1, "{line}");
    }
    for line in [
        "hgetall absent",
        "lrange absent 0 -1",
        "llen absent",
        "sadd s x",
        "zadd z 2 a",
        "pttl h",
        "getbit k 0",
    ] {
        assert_eq!(server.run(line).code, 0, "{line}");
    }
}

#[test]
fn wrong_arguments_show_the_usage() {
    let server = filled();
    server.run("hset h name").fails(2, "usage: hset key field value [field value ...]");
    server.run("hset h a 1 b").fails(2, "usage: hset key field value");
    server.run("llen l l").fails(2, "usage: llen key");
    server.run("config get").fails(2, "usage: config get parameter");
    server.run("zrange z 0 1 sideways").fails(3, "usage: zrange key start stop");
}

#[test]
fn a_wrong_type_names_the_real_one_and_its_reader() {
    let server = filled();
    for (line, found, reader) in [
        ("get h", "h holds a hash", "hgetall h"),
        ("hgetall l", "l holds a list", "lrange l 0 -1"),
        ("sunion s z", "z holds a zset", "zrange z 0 -1 withscores"),
        ("llen k", "k holds a string", "get k"),
    ] {
        let outcome = server.run(line);
        outcome.fails(3, found);
        outcome.fails(3, reader);
    }
}

#[test]
fn values_may_look_like_options_or_come_from_a_file() {
    let server = Server::redis();
    std::fs::write(server.path("value"), b"\xff\0\n").unwrap();
    server.run("hset h picture --file value").ok();
    assert_eq!(server.run("hget h picture").stdout, b"\xff\0\n");
    server.run("rpush l --json -5 --other").ok();
    server.run("rpush l a --json").fails(2, "could be an option or one of the values");
    server.run("call rpush l a --json").ok();
    assert_eq!(
        server.run("--json lrange l 0 -1").json(),
        json!(["--json", "-5", "--other", "a", "--json"])
    );
    server.run("dump l --out payload").ok();
    server.run("restore twin 0 --file payload").ok();
    assert_eq!(server.run("llen twin").ok(), "5\n");
}

#[test]
fn an_option_may_follow_pairs_where_it_cannot_be_data() {
    let server = Server::redis();
    std::fs::write(server.path("value"), "v").unwrap();
    for line in [
        "config set maxmemory 100mb --yes",
        "config set maxmemory 0 --yes",
        "config set maxmemory-policy noeviction --yes --format json",
        "config set maxmemory 0 --yes --json",
        "mset a 1 b 2 --yes",
        "hset h f v --yes --format json",
        "hset h g --file value --yes",
        "zadd z NX CH 1 a --format json",
        "geoadd g 10 50 a --yes",
        "xadd x MAXLEN ~ 5 * f v --yes",
    ] {
        server.run(line).ok();
    }
    assert_eq!(server.run("hgetall h --json").json(), json!({"f": "v", "g": "v"}));
    for line in
        ["hset h f v --format json", "mset a 1 b --yes", "zadd z NX 1 --yes", "sadd s a --yes"]
    {
        server.run(line).fails(2, "could be an option or one of the values");
    }
}

#[test]
fn other_commands_pass_through() {
    let server = filled();
    assert_eq!(server.run("--json command getkeys mset a 1 b 2").json(), json!(["a", "b"]));
    assert_eq!(
        server.run("--json eval \"return {1, {'a', {2}}}\" 0").json(),
        json!([1, ["a", [2]]])
    );
    assert_eq!(server.run("--json call hgetall h").json(), json!(["name", "Ada"]));
    server.run("hgetal h").fails(2, "did you mean `hgetall`?");
}

#[test]
fn a_transaction_shapes_each_result() {
    let replies =
        documents(&filled(), "multi\nhgetall h\nzscore z a\nclient info\ninfo server\nexec\n");
    assert_eq!(replies[1..5], ["QUEUED"; 4]);
    assert_eq!((&replies[5][0], &replies[5][1]), (&json!({"name": "Ada"}), &json!(1.5)));
    assert!(replies[5][2]["id"].is_u64() && replies[5][3]["tcp_port"].is_u64());
}

#[test]
fn a_watched_key_that_changes_stops_the_transaction() {
    let server = filled();
    let mut script = server.cachectl().arg("--json").spawn();
    script.send("watch k\nget k\n");
    script.wait_for("\"5\"");
    server.run("set k 100").ok();
    script.send("multi\nset k 6\nexec\n");
    assert!(script.finish().ok().ends_with("\"QUEUED\"\nnull\n"));
    assert_eq!(server.run("get k").ok(), "100");
}

#[test]
fn subscriptions_stream_in_every_format_until_interrupted() {
    let server = Server::redis();
    for (line, expected) in [
        ("--raw subscribe news", "news\thello\n"),
        ("--json subscribe news", "{\"channel\":\"news\",\"message\":\"hello\"}\n"),
        ("--csv psubscribe n*", "pattern,channel,message\r\nn*,news,hello\r\n"),
        ("--format table psubscribe n*", "hello"),
    ] {
        let listener = server.cachectl().line(line).spawn();
        listener.wait_for("Listening");
        server.run("publish news hello").ok();
        listener.wait_for(expected);
        listener.signal(Signal::INT);
        assert!(listener.finish().exits(130).contains(expected), "{line}");
    }
}
